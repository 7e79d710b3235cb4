"""The default models under `worst-class` and `worst-subgroup`."""

import json
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import hardy
from hardy import RobustClassifier, RobustRegressor
from hardy.subgroups import evaluate


def unequal_rates(rng, n):
    """Classes two deviations apart, so that 84% is the best recall for both in each group."""
    group = rng.random(n) < 0.3
    y = rng.random(n) < np.where(group, 0.06, 0.35)
    return pl.DataFrame({"x": rng.normal(size=n) + 2 * y, "group": group}), y


def two_rules(rng, n, marked):
    """A minority has a rule of its own. The inputs mark it, or only hint at it."""
    X = rng.normal(size=(n, 8))
    minority = (X[:, 2:4] > 0.8).all(axis=1) if marked else rng.random(n) < 0.1
    X[:, 2:4] += 1.5 * minority[:, None] * (not marked)
    signal = np.where(minority, X[:, 4:].sum(axis=1) if marked else X[:, 1], X[:, 0])
    return X, signal + (0.5 if marked else 0.2) * rng.normal(size=n), minority


@pytest.mark.parametrize(("noise", "slack"), [(0, 0.03), (0.2, 0.06)])
def test_worst_class_nears_the_known_optimum(rng, noise, slack):
    (X, y), (X_new, y_new) = unequal_rates(rng, 12_000), unequal_rates(rng, 60_000)
    given = y ^ (rng.random(len(y)) < noise)
    model = RobustClassifier(goal="worst-class").fit(X, given, subgroups="group")
    worst = evaluate(y_new, model.predict(X_new), X_new["group"]).worst_class.value
    assert worst > stats.norm.cdf(1) - slack
    score, trade_off = model.report_.evaluation.scores[0], model.report_.evaluation.trade_off
    assert (score.metric, score.winner, score.corrected) == (
        "worst-class accuracy",
        "hardy",
        noise > 0,
    )
    assert score.hardy == pytest.approx(worst, abs=0.08)
    assert trade_off.cost > 0.02
    assert len(trade_off.cells) == 4


def test_worst_class_on_adult():
    adult = pl.read_parquet((files("hardy") / "data" / "adult.parquet").read_bytes())
    train, test = adult.with_columns(white=pl.col("race") == "White").partition_by(
        "split", include_key=False
    )
    model = RobustClassifier(goal="worst-class")
    model.fit(train.drop("income"), train["income"], subgroups=["sex", "white"])
    assert (
        evaluate(test["income"], model.predict(test), test["sex", "white"]).worst_class.value > 0.78
    )


def test_worst_class_without_groups_and_with_several_classes(rng):
    y = rng.choice(3, 9000, p=[0.85, 0.12, 0.03])
    X = rng.normal(size=(9000, 3)) + 1.5 * np.eye(3)[y]
    plain, levelled = (
        evaluate(y[3000:], RobustClassifier(goal=goal).fit(X[:3000], y[:3000]).predict(X[3000:]))
        for goal in ("average", "worst-class")
    )
    assert levelled.worst_class.value > 0.68 > 0.4 > plain.worst_class.value


@pytest.mark.parametrize("damage", [False, True])
@pytest.mark.parametrize("kind", [RobustClassifier, RobustRegressor])
def test_worst_subgroup_lifts_a_minority_that_the_average_gives_up(rng, kind, damage):
    (X, y, minority), (X_new, y_new, minority_new) = (two_rules(rng, 6000, False) for _ in range(2))
    wrong = (rng.random(len(y)) < 0.1) & damage
    if kind is RobustClassifier:
        y, y_new = (y > 0) ^ wrong, y_new > 0
    else:
        y = np.where(wrong, -999, y)
    plain, aimed = (
        evaluate(y_new, kind(goal=goal).fit(X, y, subgroups=minority).predict(X_new), minority_new)
        for goal in ("average", "worst-subgroup")
    )
    if kind is RobustClassifier:
        assert aimed.worst_group.value > plain.worst_group.value + 0.06
    else:
        assert aimed.worst_group.value < 0.8 * plain.worst_group.value


def test_slices_stand_in_for_groups_and_never_see_them(rng):
    (X, y, minority), (X_new, y_new, minority_new) = (
        two_rules(rng, 12_000, True) for _ in range(2)
    )
    blind = RobustClassifier(goal="worst-subgroup").fit(X, y > 0)
    plain = RobustClassifier().fit(X, y > 0)
    ours, theirs = (m.score(X_new[minority_new], y_new[minority_new] > 0) for m in (blind, plain))
    assert ours > theirs + 0.04
    told = RobustClassifier(goal="worst-subgroup", selection="slices")
    told.fit(X, y > 0, subgroups=rng.permutation(minority))
    assert_array_equal(told.predict_proba(X_new), blind.predict_proba(X_new))
    shortfalls = told.report_.evaluation.trade_off.shortfalls
    assert set(shortfalls) == {"slices", "average", "worst-class", "cvar", "doro"}


def test_worst_subgroup_changes_nothing_where_groups_are_alike(loans):
    X, y = loans.drop("repaid"), loans["repaid"]
    aimed = RobustClassifier(goal="worst-subgroup").fit(X, y, subgroups=np.arange(400) % 3)
    assert_array_equal(aimed.predict_proba(X), RobustClassifier().fit(X, y).predict_proba(X))
    assert "The goal made no difference" in aimed.report_.verdict


@pytest.mark.parametrize("goal", ["worst-class", "worst-subgroup"])
def test_held_out_labels_steer_no_choice(rng, goal, monkeypatch):
    X, y, minority = two_rules(rng, 1500, False)
    split = hardy.tables.Split(np.arange(1500) % 5 - 1)
    monkeypatch.setattr("hardy.auto._holdout.split_rows", lambda *_: split)
    first, second = (
        RobustClassifier(goal=goal)
        .fit(X, (y > 0) ^ (split.test & flip), subgroups=minority)
        .report_
        for flip in (False, True)
    )
    assert first.method == second.method
    averages = (report.evaluation.trade_off.path.x for report in (first, second))
    assert np.add(*averages) == pytest.approx(1)


@pytest.mark.parametrize("goal", ["worst-class", "worst-subgroup"])
@pytest.mark.parametrize("rows", [6, 25, 120])
@pytest.mark.parametrize("groups", [None, "region", ["region", "owner", "age"]])
def test_small_tables_and_tiny_groups(loans, goal, rows, groups):
    model = RobustClassifier(goal=goal).fit(
        loans[:rows].drop("repaid"), loans["repaid"][:rows], subgroups=groups
    )
    assert np.isfinite(model.predict_proba(loans[:rows])).all()
    assert (
        "nan"
        not in model.report_.verdict + model.report_.to_html().split("<body>")[1].split("<img")[0]
    )


def test_the_command_line_needs_no_groups_at_prediction(fitted, loans, run, tmp_path):
    options = ["--target", "repaid", "--subgroups", "region", "--goal", "worst-class"]
    result = run("fit", fitted / "loans.csv", *options, "-o", tmp_path)
    assert "worst-class accuracy" in result.output
    assert "What the goal costs" in (tmp_path / "report.html").read_text("utf-8")
    assert (
        json.loads((tmp_path / "report.json").read_text())["evaluation"]["trade_off"]["chosen"]
        == 10
    )
    loans.drop("region").write_csv(tmp_path / "new.csv")
    run("predict", tmp_path / "model.hardy", tmp_path / "new.csv", "-o", tmp_path / "p.csv")
    assert (hardy.read_table(tmp_path / "p.csv")["prediction"] == loans["repaid"]).mean() > 0.75
    assert hardy.load(tmp_path / "model.hardy").goal == "worst-class"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RobustRegressor(goal="worst-class"), "needs classes"),
        (RobustRegressor(goal="fair"), "goal must be one of"),
        (RobustRegressor(selection="cvar"), "'worst-subgroup'"),
    ],
)
def test_bad_goals(loans, model, message):
    with pytest.raises(hardy.InputError, match=message):
        model.fit(loans.drop("income"), loans["income"])
