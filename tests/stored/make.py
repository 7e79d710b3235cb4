"""Write the present format's files, and what each model predicts, from simulated rows."""

import json
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

import hardy
from hardy import deep, linear, moments, online, risks, shift, subgroups, trees
from hardy.store._archive import FORMAT
from hardy.study import run_study

STUDY = """[tables.rows]
path = "../rows.csv"
target = "class"
subgroups = "site"
ignore = ["amount", "note"]

[methods.logistic]
C = [0.1, 1]
"""


def inputs(folder):
    table = hardy.read_table(folder / "rows.csv")
    numbers = table.select("a", "b", "c").to_numpy()
    wide = sparse.csr_matrix(
        (numbers[:, 0], (range(len(table)), np.arange(len(table)) % 9)), (len(table), 600)
    )
    return table, {"table": table.drop("class", "amount"), "numbers": numbers, "sparse": wide}


def answers(model, X):
    """What a model makes of the first rows. A stream learns first, to show that it can go on."""
    if isinstance(model, online.Bandit):
        for rows in np.split(X[:60], 20):
            model.learn(decision := model.choose(rows), float(rows[decision.action, 0]))
        return model.predict(X[:5])
    if isinstance(model, online.OnlineRegressor):
        model.partial_fit(X, X[:, 1])
    name = next(
        m for m in ("predict_proba", "predict", "transform", "mahalanobis") if hasattr(model, m)
    )
    return getattr(model, name)(X[:5])


def fitted(table, X):
    y, amount, numbers = table["class"].to_numpy(), table["amount"].to_numpy(), X["numbers"]
    few, sites = {"n_estimators": 3, "max_leaves": 4}, table["site"].to_numpy()
    aimed = hardy.RobustClassifier(goal="worst-class")
    yield "table", aimed.fit(X["table"][:80], y[:80], subgroups="site")
    yield "table", hardy.RobustRegressor().fit(X["table"][:80], amount[:80])
    risk = risks.Trimmed(risks.CVaR(0.8))
    yield "table", trees.BoostedClassifier(risk, **few).fit(X["table"], sites)
    yield "sparse", trees.BoostedRegressor(**few).fit(X["sparse"], amount)
    yield "table", deep.MLPClassifier(hidden=[4], epochs=2).fit(X["table"], y)
    fair = subgroups.PostProcessedClassifier(trees.BoostedClassifier(**few))
    yield "table", fair.fit(X["table"], y, subgroups="site")
    yield "numbers", subgroups.FairRepresentation(2).fit(numbers, y, subgroups=sites)
    yield "numbers", shift.AdaptedClassifier(method="em").fit(numbers, y, X_deploy=numbers + 0.3)
    yield "numbers", shift.AdaptedRegressor(method="mmd").fit(numbers, amount, X_deploy=numbers + 1)
    yield "numbers", shift.InvariantSubspace().fit(numbers, y, domains=sites)
    for kind in (linear.SeverClassifier, linear.MassartClassifier, linear.DROClassifier):
        yield "numbers", kind().fit(numbers, y)
    for kind in (linear.SeverRegressor, linear.TrimmedRegressor, online.OnlineRegressor):
        yield "numbers", kind().fit(numbers, amount)
    yield "numbers", linear.InvariantRegressor().fit(numbers, amount, domains=sites)
    for kind in (moments.FilterCovariance, moments.FilterDetector, moments.FilterPCA):
        yield "numbers", kind().fit(numbers)
    answers(bandit := online.Bandit(), numbers)
    yield "numbers", bandit
    yield "numbers", deep.AdaptedNetwork(deep.MLPEncoder(3, [4]), steps=5).fit(numbers, y)


def main():
    (folder := Path(__file__).with_name(f"format-{FORMAT}")).mkdir()
    rng, n = np.random.default_rng(0), 150
    a, b, c = rng.normal(size=(3, n)).round(2)
    site = rng.choice(["east", "north", "west"], n)
    columns = {"a": a, "b": b, "c": c, "site": site}
    columns["born"] = np.datetime64("1990-01-01") + rng.integers(999, size=n)
    columns["note"] = [" ".join(rng.choice(["red", "old", "big", "van", "car"], 4)) for _ in a]
    columns["amount"] = (a + abs(b) + (site == "east") + 50 * (np.arange(n) % 12 == 0)).round(2)
    columns["class"] = 1 * (a + b * c + (site == "east") + rng.normal(size=n) / 2 > 0.5)
    pl.DataFrame(columns).write_csv(folder / "rows.csv")
    table, X = inputs(folder)
    expected = {}
    for kind, model in fitted(table, X):
        hardy.save(model, folder / (name := f"{type(model).__name__}.hardy"))
        expected[name] = {"inputs": kind, "answers": np.asarray(answers(model, X[kind])).tolist()}
    (folder / "expected.json").write_text(json.dumps(expected))
    (folder / "study").mkdir()
    (folder / "study" / "study.toml").write_text(STUDY)
    run_study(folder / "study" / "study.toml", folder / "study", jobs=1)
    for name in ("report.html", "report.json"):
        (folder / "study" / name).unlink()


if __name__ == "__main__":
    main()
