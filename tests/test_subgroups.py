"""Metrics, slices and selection rules."""

from datetime import date, timedelta
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import hardy
from hardy.subgroups import evaluate, find_slices, selection_scorer


@pytest.fixture
def scored(rng):
    groups = pd.DataFrame({"sex": rng.choice(["f", "m"], 2000), "old": rng.random(2000) < 0.3})
    y = (rng.random(2000) < 0.3 + 0.2 * groups["old"]).to_numpy()
    return y, y ^ (rng.random(2000) < 0.1 + 0.15 * (groups["sex"] == "f")).to_numpy(), groups


def test_figures_match_other_libraries(scored):
    y, predicted, groups = scored
    metrics = evaluate(y, predicted, groups)
    accuracies = groups.assign(right=y == predicted).groupby(["sex", "old"])["right"].mean()
    recalls = groups.assign(y=y, right=y == predicted).groupby(["sex", "old", "y"])["right"].mean()
    assert metrics.worst_group.value == pytest.approx(accuracies.min())
    assert metrics.disparity.value == pytest.approx(np.ptp(accuracies))
    assert metrics.worst_class.value == pytest.approx(recalls.min())
    parity = demographic_parity_difference(y, predicted, sensitive_features=groups)
    odds = equalized_odds_difference(y, predicted, sensitive_features=groups)
    assert (metrics.parity_gap.value, metrics.odds_gap.value) == pytest.approx((parity, odds))
    assert "worst_group" in repr(metrics)


def test_overlapping_groups(scored):
    y, predicted, groups = scored
    metrics = evaluate(y, predicted, groups, overlap=True)
    assert {g.name for g in metrics.groups} == {"sex: f", "sex: m", "old: true", "old: false"}
    assert sum(g.rows for g in metrics.groups) == 2 * len(y)
    assert metrics.worst_group.value == pytest.approx((y == predicted)[groups["sex"] == "f"].mean())


def test_several_classes_and_weights(rng):
    y, predicted = rng.choice(["a", "b", "c"], (2, 900))
    groups, copies = rng.integers(0, 2, 900), rng.integers(1, 4, 900)
    weighted = evaluate(y, predicted, groups, sample_weight=copies)
    repeated = evaluate(*(column.repeat(copies) for column in (y, predicted, groups)))
    for name in ("worst_group", "worst_class", "disparity", "parity_gap", "odds_gap"):
        assert getattr(weighted, name).value == pytest.approx(getattr(repeated, name).value)
    rates = [pd.crosstab(y[groups == g], predicted[groups == g], normalize="index") for g in (0, 1)]
    assert evaluate(y, predicted, groups).odds_gap.value == pytest.approx(
        abs(rates[0] - rates[1]).max(axis=None)
    )


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_gaps_are_a_group_and_tiny_groups_decide_nothing(wrap):
    groups = wrap(["a"] * 50 + [None] * 49 + ["alone"])
    metrics = evaluate([1] * 100, [1] * 90 + [0] * 10, groups)
    assert {g.name: g.rows for g in metrics.groups} == {"a": 50, "(missing)": 49, "alone": 1}
    assert metrics.worst_group.value == pytest.approx(40 / 49)
    assert np.isnan(evaluate([0, 1], [0, 1], ["a", "b"]).worst_group.value)


@pytest.mark.parametrize("rates", [(0.2, 0.2, 0.2, 0.2), (0.1, 0.15, 0.3, 0.32)])
def test_intervals_cover_the_truth(rates, rng):
    groups, covered = np.repeat(range(4), [60, 100, 200, 80]), []
    for _ in range(150):
        metrics = evaluate(0 * groups, 1 * (rng.random(440) < np.take(rates, groups)), groups)
        truths = ((metrics.worst_group, 1 - max(rates)), (metrics.disparity, np.ptp(rates)))
        covered.append([e.low <= truth <= e.high for e, truth in truths])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_tail_risks_and_their_intervals(rng):
    assert evaluate(np.sqrt(range(1, 11)), np.zeros(10), alpha=0.25).cvar.value == pytest.approx(
        9.2
    )
    doro = evaluate(np.sqrt(range(1, 11)), np.zeros(10), alpha=0.5, contamination=0.2).doro
    assert doro.value == pytest.approx(6.5)
    draws = [evaluate(rng.exponential(size=1000) ** 0.5, np.zeros(1000)).cvar for _ in range(150)]
    assert 0.9 < np.mean([e.low < 1 + np.log(5) < e.high for e in draws]) < 0.99


def test_mwld_is_the_worst_of_all_subsets(rng):
    errors = rng.normal(size=10)
    subsets = np.array(list(product([False, True], repeat=10))[1:])
    brute = max(
        s.mean() ** 0.5 * abs(np.mean(errors[s] ** 2) - np.mean(errors**2)) for s in subsets
    )
    assert evaluate(errors, np.zeros(10)).mwld.value == pytest.approx(brute)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predicted": [0]}, "y has 2 rows but predicted has 1"),
        ({"predicted": ["0", "1"]}, "numbers and the other text"),
        ({"predicted": [0, None]}, "missing"),
        ({"subgroups": ["a"]}, "subgroups has 1"),
        ({"probabilities": np.ones((2, 3))}, "classes_"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(hardy.InputError, match=message):
        evaluate(**{"y": [0, 1], "predicted": [0, 1]} | arguments)


@pytest.fixture
def people(rng):
    n = 8000
    return pl.DataFrame(
        {
            "age": rng.integers(20, 45, n),
            "income": pl.Series(rng.lognormal(10, 1, n)).scatter(range(0, n, 9), None),
            "city": rng.choice(["Oslo", "Lima", "Pune", "Kyiv"], n),
            "day": [date(2024, 1, 1) + timedelta(int(d)) for d in rng.integers(0, 28, n)],
        }
    )


@pytest.mark.parametrize(
    ("inside", "conditions"),
    [
        ((pl.col("age") > 37) & (pl.col("city") == "Lima"), {"age > 37", "city is Lima"}),
        (pl.col("income").is_null(), {"income is missing"}),
        (pl.col("age").is_between(30, 33), {"age > 29", "age <= 33"}),
        (pl.col("day") > date(2024, 1, 24), {"day > 2024-01-24"}),
    ],
)
@pytest.mark.parametrize("task", ["classify", "regress"])
def test_a_planted_slice_is_found_and_stated(people, rng, inside, conditions, task):
    inside, y = people.select(inside).to_series().to_numpy(), rng.integers(0, 2, len(people))
    if task == "classify":
        predicted = y ^ (rng.random(len(y)) < np.where(inside, 0.5, 0.08))
    else:
        predicted = y + rng.normal(size=len(y)) * np.where(inside, 3, 1)
    slices = find_slices(people, y, predicted)
    assert [set(s.name.split(" and ")) for s in slices.scores] == [conditions]
    assert np.array_equal(slices.members(people)[:, 0], inside)
    assert slices.scores[0].rows < 0.6 * inside.sum()  # only the rows that were not searched


def test_no_slice_is_confirmed_in_noise(rng):
    X, alarms = rng.normal(size=(1500, 60)), 0
    for _ in range(15):
        alarms += bool(find_slices(X, np.zeros(1500), 1 * (rng.random(1500) < 0.2)).scores)
        alarms += bool(find_slices(X, np.zeros(1500), rng.standard_t(2, 1500)).scores)
    assert alarms <= 1


def test_copies_of_a_row_cannot_confirm_each_other(rng):
    X, wrong = rng.normal(size=(200, 10)).repeat(20, axis=0), (rng.random(200) < 0.2).repeat(20)
    assert not find_slices(X, 0 * wrong, 1 * wrong).scores


def test_the_report_shows_slices(people, rng, found):
    is_hard = (people["city"] == "Pune").to_numpy()
    y = np.where(is_hard, rng.random(len(people)) < 0.5, people["age"] > 30)
    report = hardy.audit(people.drop("day").with_columns(y=y)[:3000], "y")
    assert found(report, "weak-slice")[0].columns == ("city",)
    assert report.to_dict()["slices"]["groups"][0]["name"] == "city is Pune"
    assert "city is Pune" in report.to_html()


def test_scorers_choose_what_they_promise(rng):
    X = rng.normal(size=(3000, 1))
    y = X[:, 0] + rng.normal(size=3000) > 1.5

    def chosen(rule):
        grid = {"class_weight": [None, "balanced"]}
        search = GridSearchCV(LogisticRegression(), grid, scoring=selection_scorer(rule), cv=2)
        return search.fit(X, y).best_params_["class_weight"]

    assert (chosen("average"), chosen("worst-class")) == (None, "balanced")
    model = LogisticRegression().fit(X, y)
    assert selection_scorer("worst-class")(model, X, y) == pytest.approx(
        recall_score(y, model.predict(X)) - 1
    )
    assert selection_scorer("cvar")(model, X, y) < selection_scorer("doro")(model, X, y) < 0


def test_the_slice_scorer_sees_a_minority_that_the_average_gives_up(rng):
    X = rng.normal(size=(4000, 3))
    y = np.where(X[:, 2] > 1.5, X[:, 1], X[:, 0]) > 0
    simple = DecisionTreeClassifier(max_depth=1).fit(X, y)
    thorough = DecisionTreeClassifier(min_samples_leaf=3).fit(X, y ^ (rng.random(4000) < 0.15))
    by_slices = selection_scorer(find_slices(X, y, simple.predict(X)))
    assert simple.score(X, y) > thorough.score(X, y)
    assert by_slices(simple, X, y) < by_slices(thorough, X, y) - 0.2
