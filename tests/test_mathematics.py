"""Formulas against independent oracles."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

from hardy._features import Examples, Features
from hardy.diagnose import _curves, compare
from hardy.linear import _kernel, _penalised
from hardy.noise import Evidence, Flips, judge_labels
from hardy.noise._mixture import Fault, Mixture, Targets
from hardy.subgroups import clopper_pearson
from hardy.trees import Forest, _forest


@pytest.fixture
def evidence(rng):
    n = 300
    scores, place = rng.normal(size=(2, 3, n)), rng.normal(size=(2, n))
    return Evidence(
        scores, rng.integers(0, 3, n), rng.uniform(0.5, 2, n), rng.random(n) < 0.2, place
    )


@pytest.fixture
def flips():
    pairs = np.array([[0, 2], [1, 0]])
    parts = [0.8, 1.5], [0.1, -0.2, 0.3], [0.4], pairs, [0.2, 0.1], [1.0, -0.5]
    return Flips(*map(np.array, parts))


def test_flip_likelihood_and_gradient(flips, evidence):
    names = ["blend", "bias", "redraw", "pair_rates", "gate"]

    def loss(flat):
        model = replace(flips, **dict(zip(names, np.split(flat, [2, 5, 6, 8]), strict=True)))
        return model.losses(evidence).sum() + model.prior_loss

    at = np.concatenate([getattr(flips, name) for name in names])
    value, gradient = flips.loss_and_gradient(evidence)
    assert value == pytest.approx(loss(at))
    assert_allclose(gradient, optimize.approx_fprime(at, loss, 1e-4), rtol=5e-3, atol=0.02)


def test_label_chances_sum_to_one_and_credits_are_unbiased(flips, evidence):
    n = len(evidence.y)
    given = [replace(evidence, y=np.full(n, label)) for label in range(3)]
    chances = np.array([flips.label_chances(e) for e in given])  # given, true, row
    credits = np.array([judge_labels(flips, e).correction for e in given])  # given, row, predicted
    assert_allclose(chances.sum(axis=0), 1, rtol=1e-5)
    assert_allclose(
        np.einsum("gtr,grp->rtp", chances, credits), np.tile(np.eye(3), (n, 1, 1)), atol=1e-5
    )


FAULTS = (Fault("shift", -2, 1.5), Fault("factor", -3, 4.0), Fault("wild", -3, 3.0))


@pytest.mark.parametrize("fault", [None, *FAULTS])
def test_value_densities_integrate_to_one(fault):
    mixture = Mixture(np.array([0.2]), np.array([-0.5]), np.array([0.7]), 0.6)

    def density(y):
        targets = Targets(np.array([y]), np.array([1.0]), np.ones((1, 1)), np.ones(1))
        log = mixture.faulty(fault, targets)[0] if fault else mixture.sound(targets.y, targets)[0]
        return np.exp(log[0])

    assert integrate.quad(density, -np.inf, np.inf)[0] == pytest.approx(1, abs=1e-4)


def test_value_gradient(rng):
    basis = rng.dirichlet([1, 1], 200).T
    targets = Targets(rng.normal(2, 2, 200), rng.normal(2, 1, 200), basis, rng.uniform(0.5, 2, 200))

    def build(flat):
        faults = (replace(f, odds=flat[7 + i], size=flat[10 + i]) for i, f in enumerate(FAULTS))
        return Mixture(flat[:2], flat[2:4], flat[4:6], flat[6], tuple(faults))

    at = np.array([0.1, -0.2, 0.3, -0.4, 0.5, -0.3, 0.6, -2, -3, -3, 1.5, 4, 3])
    numeric = optimize.approx_fprime(
        at, lambda flat: -build(flat).posterior(targets)[0] @ targets.weights
    )
    assert_allclose(build(at).loss_and_gradient(targets)[1], numeric, rtol=1e-4, atol=1e-4)


def test_clopper_pearson_matches_the_exact_test():
    for right, rows in [(0, 5), (5, 5), (8, 11), (1, 1), (700, 1000)]:
        expected = stats.binomtest(right, rows).proportion_ci()
        assert_allclose(clopper_pearson(np.array(right), np.array(rows)), expected, atol=1e-9)


def test_auc_and_roc_match_scikit_learn(rng):
    positive, weights = rng.random(90) < 0.3, rng.uniform(0.5, 2, 90)
    scores = (positive + rng.normal(size=90)).round(1)
    expected = metrics.roc_auc_score(positive, scores, sample_weight=weights)
    curve = _curves.roc(positive, scores, weights)
    assert np.average(
        _curves.placements(positive, scores, weights), weights=weights
    ) == pytest.approx(expected)
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(expected)


def test_the_interval_is_the_paired_t_interval_and_copies_do_not_narrow_it(rng):
    y, ours, theirs = rng.normal(size=(3, 50))
    expected = stats.ttest_rel(abs(ours - y), abs(theirs - y)).confidence_interval()
    for rows in (np.arange(50), np.tile(np.arange(50), 4)):
        test = Examples.of(Features(y[:, None]), y)[rows]
        mae = compare(test, ours[rows], theirs[rows], None)[1]
        assert (mae.low, mae.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_the_stored_forest_predicts_as_scikit_learn_does(rng, classes):
    features = Features(np.where(rng.random((1500, 4)) < 0.05, np.nan, rng.normal(size=(1500, 4))))
    y = rng.choice([0, classes - 1], 1500) if classes else rng.normal(size=1500)
    bounds = features.usual_range()
    grown = _forest._grow(Examples.of(features, y, classes), bounds, 5, side_by_side=True)
    inputs, ours = (
        _forest._bounded(features, bounds),
        Forest.of(grown, bounds, classes).predict(features),
    )
    if classes:
        assert_allclose(ours[:, [0, -1]], np.mean([t.predict_proba(inputs) for t in grown], 0))
    else:
        assert_allclose(ours, np.mean([tree.predict(inputs) for tree in grown], 0))


def test_kernel_ridge_matches_scikit_learn(rng):
    features = Features(rng.normal(size=(200, 3)))
    y, weights = np.sin(features.values[:, 0]), rng.uniform(0.5, 2, 200)
    basis = _kernel._draw(features)
    examples = replace(Examples.of(features, y), weights=weights)
    solution = _kernel._solve(_kernel._moments(basis, examples, y[:, None]), 0.5)[:, 0]
    expected = Ridge(0.5).fit(basis.expand(features).astype(float), y, weights)
    assert_allclose(solution, [*expected.coef_, expected.intercept_], atol=1e-3)


def test_logistic_regression_matches_scikit_learn(rng):
    X, weights = rng.normal(size=(300, 3)), rng.uniform(0.5, 2, 300)
    y = (X + rng.normal(size=X.shape)).argmax(axis=1)
    ours = _penalised._minimise(X, np.eye(3)[y].T, weights, 2.0, np.zeros((4, 3)))
    assert_allclose(ours[:-1].T, LogisticRegression(C=0.5).fit(X, y, weights).coef_, atol=0.01)
