"""Measuring shift, forecasting the score, and adapting.

    python benchmarks/adaptation.py DATA [office] [real] [forecasts] [label-shift] [both] [alarms]

DATA holds the Parquet files that shifts.py names, in any subfolder. No deployment label steers a
fit; they only score the results.
"""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from rivals import run_parts
from shifts import Pair, office_caltech, other_shifts, real_shifts
from sklearn.linear_model import LogisticRegression
from tables import TABLES, load

from hardy.shift import AdaptedClassifier, AdaptedRegressor, measure_shift

METHODS = ("none", "auto", "meda", "jda", "mmd", "coral", "transport", "sinkhorn", "self-training")


def office(folder: Path) -> None:
    pairs = list(office_caltech(folder))
    runs = [(None, "none"), (None, "auto"), *product([LogisticRegression(max_iter=1000)], METHODS)]
    for estimator, method in runs:
        model = AdaptedClassifier(estimator, method)
        errors = [
            p.errors(model.fit(p.X, p.y, X_deploy=p.X_deploy).predict(p.X_deploy)).mean()
            for p in pairs
        ]
        kind = "logistic" if estimator else "default"
        print(f"{kind:9}{method:14}{100 - 100 * np.mean(errors):.1f}", flush=True)


def real(folder: Path) -> None:
    """Gains are points of accuracy, or percent of RMSE."""
    records = []
    for pair in (*real_shifts(folder), *other_shifts(folder)):
        kind = AdaptedClassifier if pair.classifies else AdaptedRegressor
        models = [
            kind(method=m).fit(pair.X, pair.y, X_deploy=pair.X_deploy) for m in ("none", "auto")
        ]
        plain, adapted = (pair.errors(model.predict(pair.X_deploy)) for model in models)
        gains = 100 * (plain - adapted) / (1 if pair.classifies else 2 * plain.mean())
        margin = 1.96 * gains.std() / len(gains) ** 0.5
        records.append((pair.family, pair.name, models[1].method_, gains.mean(), margin))
    results = pd.DataFrame(records, columns=["family", "pair", "method", "gain", "margin"])
    print(results.round(2).to_string(index=False))
    print(results.groupby("family", sort=False)["gain"].agg(["mean", "min"]).round(2))


def forecasts(folder: Path) -> None:
    """Misses are relative to the true error rate or RMSE."""
    for shifts in (real_shifts, other_shifts):
        results = pd.DataFrame(_forecasts(shifts(folder)))
        print(results.round(3).to_string(index=False))
        figures = ["validation miss", "miss", "covered", "trusted"]
        families = results.groupby("family", sort=False)[figures].mean()
        print(families.round(3))
        rates = results[results["classifies"]]
        quoted, ours = ((rates[c] - rates["true"]).abs().mean() for c in ("validation", "estimate"))
        print(f"Accuracy is missed by {ours:.3f}, against {quoted:.3f}: x{ours / quoted:.2f}")
        for name, means in (("pairs", results[figures].mean()), ("families", families.mean())):
            print(f"Over {name}: {means.round(3).to_dict()}, x{means.iloc[1] / means.iloc[0]:.2f}")


def _forecasts(pairs: Iterator[Pair]) -> Iterator[dict]:
    for pair in pairs:
        model = (AdaptedClassifier if pair.classifies else AdaptedRegressor)().fit(pair.X, pair.y)
        true = pair.errors(model.predict(pair.X_deploy)).mean() ** (1 if pair.classifies else 0.5)
        task = "classify" if pair.classifies else "regress"
        shift = measure_shift(pair.X, pair.X_deploy, pair.y, task=task)
        told = shift.estimate
        figures = (told.validation, told.value, told.low, told.high)
        validation, value, *ends = (1 - x if pair.classifies else x for x in figures)
        yield {
            **{"family": pair.family, "pair": pair.name, "outside": shift.outside, "true": true},
            **{"validation": validation, "estimate": value, "classifies": pair.classifies},
            **{"validation miss": abs(validation / true - 1), "miss": abs(value / true - 1)},
            **{"covered": min(ends) <= true <= max(ends), "trusted": told.trusted},
        }


def label_shift(folder: Path) -> None:
    """The oracle applies the true deployment shares to the same calibrated model."""
    totals = []
    for name in (
        "adult",
        "bank_marketing",
        "electricity",
        "german_credit",
        "vehicle_silhouettes",
        "letter_recognition",
    ):
        X, y = load(folder / "tabular" if (folder / "tabular").is_dir() else folder, TABLES[name])
        scores = []
        for seed in range(4):
            rng, k = np.random.default_rng(seed), y.max() + 1
            train, rest = np.split(rng.permutation(len(y)), [min(len(y) // 2, 5000)])
            wanted = (
                rng.dirichlet(np.ones(k))
                if k > 2
                else np.array([[0.2, 0.8], [0.5, 0.5], [0.35, 0.65], [0.97, 0.03]][seed])
            )
            odds = (wanted / np.bincount(y[rest]))[y[rest]]
            test = rest[rng.random(len(rest)) < odds / odds.max()][:3000]
            plain, auto = (
                AdaptedClassifier(method=m).fit(X.iloc[train], y[train], X_deploy=X.iloc[test])
                for m in ("none", "auto")
            )
            ratios = np.bincount(y[test], minlength=k) / np.bincount(y[train])
            oracle = (plain.predict_proba(X.iloc[test]) * ratios).argmax(axis=1)
            predictions = (plain.predict(X.iloc[test]), auto.predict(X.iloc[test]), oracle)
            scores.append([np.mean(predicted == y[test]) for predicted in predictions])
        plain, auto, oracle = np.mean(scores, axis=0)
        totals.append([auto - plain, oracle - plain])
        print(f"{name:20} plain {plain:.3f} auto {auto:.3f} oracle {oracle:.3f}", flush=True)
    print(f"Share of the oracle's gain: {np.divide(*np.sum(totals, axis=0)):.2f}")


def both(folder: Path) -> None:
    """Another domain, from which most rows of some classes are also dropped."""
    rng, records = np.random.default_rng(0), []
    reviews = [pair for pair in real_shifts(folder) if pair.family == "amazon"]
    for pair in (*reviews, *reviews, *office_caltech(folder)):
        k = pair.y.max() + 1
        kept = np.where(rng.permutation(k) < 0.3 * k, 1, 0.25)[pair.y_deploy]
        rows = np.flatnonzero(rng.random(len(kept)) < kept)
        X, y = pair.X_deploy[rows], pair.y_deploy[rows]
        plain, auto = (
            AdaptedClassifier(method=m).fit(pair.X, pair.y, X_deploy=X) for m in ("none", "auto")
        )
        records.append((pair.family, auto.method_, 100 * (auto.score(X, y) - plain.score(X, y))))
    results = pd.DataFrame(records, columns=["family", "method", "gain"])
    print(results.groupby(["family", "method"])["gain"].agg(["size", "mean", "min"]).round(1))


def alarms(folder: Path) -> None:
    folder = folder / "tabular" if (folder / "tabular").is_dir() else folder

    def rate(name: str, rows: int, trials: int, holds: Callable, column: str | None = None) -> None:
        X, y = load(folder, TABLES[name])
        hits = []
        for seed in range(trials):
            drawn = np.random.default_rng(seed).choice(len(y), rows, replace=rows > len(y))
            first, second = np.split(drawn, 2)
            deployed = X.iloc[second]
            if column:
                deployed = deployed.assign(**{column: deployed[column] + X[column].std() / 2})
            hits.append(
                holds(measure_shift(X.iloc[first], deployed, y[first] if seed % 2 else None))
            )
        print(f"{name:24}{rows:8,} rows, shifted {column}: {sum(hits)} of {trials}", flush=True)

    for name in ("adult", "california_housing", "communities_crime", "diabetes_130_hospitals"):
        rate(name, 500, 50, lambda shift: shift.matters)
    rate("brfss2015", 500_000, 20, lambda shift: shift.matters)
    for name, column in (("adult", "age"), ("california_housing", "median_income")):
        rate(name, 2000, 30, lambda s, c=column: s.matters and s.columns[0].column == c, column)


if __name__ == "__main__":
    run_parts(__doc__, office, real, forecasts, label_shift, both, alarms)
