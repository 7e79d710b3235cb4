import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn.base import clone

import hardy
from hardy import corrupt
from hardy.risks import Average, Batch, ChiSquare, CVaR, GroupDRO, LossVariance, Trimmed, VREx
from hardy.trees import BoostedClassifier, BoostedRegressor
from hardy.trees._boosting import threads

TEN = np.arange(1.0, 11)
RISKS = [
    *(Average(), CVaR(0.3), ChiSquare(), ChiSquare(penalty=1), LossVariance(), GroupDRO(), VREx(1)),
    *(Trimmed(), Trimmed(CVaR(), 0.15), Trimmed(ChiSquare(), 0.15)),
]


@pytest.mark.parametrize(
    ("risk", "value"),
    [
        (Average(), 5.5),
        (CVaR(0.25), 9.2),
        (CVaR(0.01), 10),
        (ChiSquare(0), 5.5),
        (ChiSquare(0.05), 6.408295),
        (ChiSquare(0.5), 8.264911),
        (ChiSquare(4.5), 10),
        (ChiSquare(99), 10),
        (ChiSquare(penalty=1), 8),
        (ChiSquare(penalty=10), 5.9125),
        (LossVariance(2), 22),
        (Trimmed(CVaR(0.5), 0.2), 6.5),
        (Trimmed(ChiSquare(0.5), 0.2), 6.707107),
    ],
)
def test_known_values(risk, value):
    assert risk.value(TEN) == pytest.approx(value)
    assert risk.weights(TEN).sum() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(5))
def test_weights_solve_their_programmes(seed):
    rng = np.random.default_rng(seed)
    losses, p = rng.exponential(size=12), rng.dirichlet(np.full(12, 5))
    bounds = [(0, mass / 0.3) for mass in p]
    best = optimize.linprog(-losses, A_eq=np.ones((1, 12)), b_eq=[1], bounds=bounds)
    assert_allclose(CVaR(0.3).weights(losses, p), best.x, atol=1e-9)

    def divergence(q):
        return p @ (q / p - 1) ** 2 / 2

    def maximise(objective, *limits):
        rules = [{"type": "eq", "fun": lambda q: q.sum() - 1}]
        rules += [{"type": "ineq", "fun": limit} for limit in limits]
        return optimize.minimize(
            lambda q: -objective(q), p, bounds=[(0, 1)] * 12, constraints=rules, tol=1e-12
        ).x

    within = maximise(lambda q: q @ losses, lambda q: 0.7 - divergence(q))
    assert_allclose(ChiSquare(0.7).weights(losses, p), within, atol=1e-4)
    priced = maximise(lambda q: q @ losses - 0.5 * divergence(q))
    assert_allclose(ChiSquare(penalty=0.5).weights(losses, p), priced, atol=1e-4)

    slope = optimize.approx_fprime(losses, lambda x: p @ x + 2 * p @ (x - p @ x) ** 2)
    assert_allclose(LossVariance(2).weights(losses, p), slope, atol=1e-5)


@pytest.mark.parametrize("risk", RISKS, ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_laws(risk, seed):
    rng = np.random.default_rng(seed)
    losses, groups = rng.exponential(size=30).round(1), rng.integers(0, 3, 30)
    copies, order = rng.integers(0, 4, 30), rng.permutation(30)
    weights = clone(risk).weights(losses, copies, subgroups=groups)
    assert weights.sum() == pytest.approx(1)
    assert_allclose(
        risk.weights(losses[order], copies[order], subgroups=groups[order]),
        weights[order],
        atol=1e-12,
    )
    rows = np.repeat(np.arange(30), copies)
    assert_allclose(
        np.bincount(rows, risk.weights(losses[rows], subgroups=groups[rows]), 30),
        weights,
        atol=1e-12,
    )
    assert risk.weights(np.ones(4), subgroups=list("abab")) == pytest.approx(0.25)


@pytest.mark.parametrize("risk", RISKS, ids=repr)
@pytest.mark.parametrize("smoothing", [0.01, 1])
def test_smoothed_weights_are_the_gradient_of_a_value_just_below_the_risk(risk, smoothing, rng):
    exact = Batch.checked(rng.exponential(size=20), rng.random(20), rng.integers(0, 3, 20))
    smooth = replace(exact, smoothing=smoothing)
    weights, value, _ = risk.weigh(smooth)
    slope = optimize.approx_fprime(
        exact.losses, lambda x: risk.weigh(replace(smooth, losses=x)).value
    )
    assert_allclose(weights, slope, atol=1e-5)
    assert 0 <= risk.weigh(exact).value - value <= 1.1 * smoothing


def test_group_weights_accumulate():
    first = GroupDRO(0.1).weights([1, 2], subgroups=["a", "b"])
    assert_allclose(first, [0.47502, 0.52498], atol=1e-5)
    second = GroupDRO(0.1).weights([1, 2], subgroups=["a", "b"], previous=first)
    assert_allclose(second, GroupDRO(0.2).weights([1, 2], subgroups=["a", "b"]))


def test_trimming_empties_no_class():
    weights = Trimmed(contamination=0.2).weights(TEN, classes=TEN > 8)
    assert weights[8:].sum() == pytest.approx(0.2)


@pytest.mark.parametrize("risk", [CVaR(0), ChiSquare(-1), Trimmed(contamination=1), GroupDRO()])
def test_bad_parameters(risk):
    with pytest.raises(hardy.InputError, match="needs"):
        risk.weights(TEN)


@pytest.mark.parametrize("risk", [None, *RISKS], ids=repr)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_boosting_learns_under_every_risk(rng, risk, classes):
    X = rng.normal(size=(900, 3))
    y = X[:, :classes].argmax(axis=1) if classes else X[:, 0] + X[:, 1] + 0.2 * rng.normal(size=900)
    model = (BoostedClassifier if classes else BoostedRegressor)(risk)
    assert model.fit(X[:600], y[:600], subgroups=X[:600, 2] > 0).score(X[600:], y[600:]) > 0.85


def test_trimmed_boosting_ignores_wrong_units(rng):
    X = rng.normal(size=(2000, 3))
    y = 10 + X[:, 0] + 0.2 * rng.normal(size=2000)
    given = corrupt.WrongUnit(0.05)(y, X, rng)
    assert BoostedRegressor(Trimmed()).fit(X, given).score(X, y) > 0.9
    assert BoostedRegressor().fit(X, given).score(X, y) < 0


def test_group_boosting_lifts_the_worst_group(rng):
    X = rng.normal(size=(6000, 2))
    y = X[:, 0] + rng.normal(size=6000) > 1.8

    def worst(model):
        right = model.fit(X[:4000], y[:4000], subgroups=y[:4000]).predict(X[4000:]) == y[4000:]
        return min(right[y[4000:]].mean(), right[~y[4000:]].mean())

    assert worst(BoostedClassifier(GroupDRO())) > worst(BoostedClassifier()) + 0.3


def test_a_tiny_group_does_not_stop_the_boosting(rng):
    X = rng.normal(size=(2000, 2))
    y, groups = X[:, 0] + 0.1 * rng.normal(size=2000), np.arange(2000) % 2
    y[:10], groups[:10] = rng.normal(size=10) * 3, 2
    assert BoostedRegressor(GroupDRO()).fit(X, y, subgroups=groups).score(X[10:], y[10:]) > 0.95


def test_lightgbm_keeps_to_one_thread_beside_torch_on_macos(monkeypatch):
    monkeypatch.setattr("hardy.trees._boosting.cores", lambda: 8)
    monkeypatch.setitem(sys.modules, "torch", sys.modules.get("torch"))
    assert threads(4) == 4
    monkeypatch.setattr(sys, "platform", "darwin")
    assert threads(4) == 1
