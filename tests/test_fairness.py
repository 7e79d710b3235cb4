"""Post-processing and fair representations."""

import cvxpy as cp
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import hardy
from hardy.subgroups import FairRepresentation, PostProcessedClassifier, evaluate
from hardy.subgroups._parity import decide, fair_prices
from hardy.subgroups._representation import Prototypes


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("is_odds", [False, True])
@pytest.mark.parametrize("tolerance", [0, 0.05])
@pytest.mark.parametrize("is_tied", [False, True])
def test_the_rule_solves_the_linear_programme(rng, k, is_odds, tolerance, is_tied):
    n, groups = 300, rng.integers(0, 3, 300)
    logits = rng.normal(size=(n, k)) * (1 + groups[:, None]) + np.eye(k)[0] * groups[:, None]
    chances = special.softmax(np.sign(logits) if is_tied else logits, axis=1)
    events = np.eye(3)[groups][:, None] * (chances[:, :, None] if is_odds else 1)
    weights = (events / events.sum(axis=0)).transpose(1, 2, 0)

    best = cp.Variable((n, k), nonneg=True)
    limits = [cp.max(w @ best, 0) - cp.min(w @ best, 0) <= tolerance for w in weights]
    accuracy = cp.sum(cp.multiply(best, chances)) / n
    optimum = cp.Problem(cp.Maximize(accuracy), [*limits, cp.sum(best, 1) == 1]).solve("CLARABEL")

    prices = fair_prices(chances, events, np.full(n, 1 / n), tolerance)
    ours = decide(chances, events.reshape(n, -1), prices)
    assert np.ptp(weights @ ours, axis=1).max() < tolerance + 1e-3
    assert np.vdot(ours, chances) / n == pytest.approx(optimum, abs=1e-3)


def population(rng, n, k=2):
    group = rng.choice(["a", "b"], n, p=[0.7, 0.3])
    X = rng.normal(size=(n, k)) + 1.2 * np.eye(k)[0] * (group == "b")[:, None]
    y = (2 * X + rng.gumbel(size=(n, k))).argmax(axis=1)
    return np.column_stack([X, (group == "b") + 0.4 * rng.normal(size=n)]), y, group


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize(
    ("constraint", "gap"), [("demographic-parity", "parity_gap"), ("equalised-odds", "odds_gap")]
)
def test_gaps_close_on_new_rows(rng, k, blind, constraint, gap):
    (X, y, group), (X_new, y_new, group_new) = (population(rng, 20_000, k) for _ in range(2))
    model = PostProcessedClassifier(LogisticRegression(), constraint=constraint, blind=blind)
    model.fit(X, y, subgroups=group)
    predicted = model.predict(X_new, subgroups=None if blind else group_new, random_state=0)
    plain = LogisticRegression().fit(X, y).predict(X_new)
    before, after = (evaluate(y_new, p, group_new) for p in (plain, predicted))
    assert getattr(after, gap).value < 0.05 < getattr(before, gap).value / 2
    assert after.overall.value > before.overall.value - 0.08


def test_exact_parity_costs_the_known_amount(rng):
    group = rng.random(20_000) < 0.25
    y = rng.random(20_000) < np.where(group, 0.7, 0.3)
    X = 10.0 * y[:, None]
    model = PostProcessedClassifier(LogisticRegression(), tolerance=0).fit(X, y, subgroups=group)
    error = 1 - model.predict_proba(X, subgroups=group)[np.arange(len(y)), 1 * y].mean()
    assert error == pytest.approx(group.mean() * (y[group].mean() - y[~group].mean()), abs=2e-3)


def test_a_loose_tolerance_keeps_a_trained_models_decisions(rng):
    X, y, group = population(rng, 5000)
    trained = LogisticRegression().fit(X, y)
    model = PostProcessedClassifier(FrozenEstimator(trained), tolerance=1).fit(
        X, y, subgroups=group
    )
    assert np.mean(model.predict(X, subgroups=group, random_state=0) == trained.predict(X)) > 0.98


def test_named_groups_are_found_again_after_loading(loans, tmp_path):
    X = loans.drop("repaid", "loan_id")
    model = PostProcessedClassifier().fit(X, loans["repaid"], subgroups="region")
    hardy.save(model, tmp_path / "m.hardy")
    retyped = X.with_columns(pl.col("region").str.to_uppercase()).select(reversed(X.columns))
    assert_array_equal(
        hardy.load(tmp_path / "m.hardy").predict_proba(retyped), model.predict_proba(X)
    )
    assert (
        evaluate(loans["repaid"], model.predict(X, random_state=0), X["region"]).parity_gap.value
        < 0.1
    )


def test_what_post_processing_cannot_do_is_said(rng):
    X, y, group = population(rng, 300)
    model = PostProcessedClassifier(LogisticRegression())
    with pytest.raises(hardy.InputError, match="pass subgroups"):
        model.fit(X, y, subgroups=group).predict(X)
    with pytest.warns(UserWarning, match="new groups, such as 'z'"):
        model.predict(X[:1], subgroups=np.array(["z"]))
    with pytest.warns(UserWarning, match="'c' has under 30 rows"):
        model.fit(X, y, subgroups=["c", *group[1:]])
    with pytest.raises(hardy.InputError, match="too many values"):
        model.fit(X, y, subgroups=X[:, 0])
    with pytest.raises(hardy.InputError, match="predict_proba"):
        PostProcessedClassifier(LinearSVC()).fit(X, y)


def test_the_representations_gradient(rng):
    rows = rng.normal(size=(40, 3))
    fit = Prototypes(rows, rng.integers(0, 3, 40), rng.integers(0, 3, 40), (0.3, 1, 2))
    point = rng.normal(size=(5, 6))
    numeric = optimize.approx_fprime(
        point.ravel(), lambda p: fit.objective(p.reshape(5, 6), 0.01)[0]
    )
    assert_allclose(fit.objective(point, 0.01)[1].ravel(), numeric, atol=1e-5)


def test_a_high_price_on_parity_closes_the_gap(rng):
    X, y, group = population(rng, 2000)

    def result(parity):
        model = FairRepresentation(parity=parity).fit(X, y, subgroups=group)
        shares, mixed = model.shares(X), model.transform(X)
        gap = np.abs(shares[group == "a"].mean(axis=0) - shares[group == "b"].mean(axis=0)).sum()
        return gap, LogisticRegression().fit(mixed, y).score(mixed, y)

    (free_gap, free_accuracy), (gap, accuracy) = result(0), result(5)
    assert gap < 0.01 < 0.5 < free_gap
    assert free_accuracy > accuracy > 0.7
