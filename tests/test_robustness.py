"""Planted damage is named and undone; data that only looks damaged is left alone."""

import numpy as np
import pytest
from scipy.special import expit

from hardy import RobustClassifier, RobustRegressor, corrupt
from hardy.trees import BoostedClassifier

TRAIN = 3000


def simulate(rng, rows=TRAIN + 5000):
    X = rng.normal(size=(rows, 4))
    return X, X[:, 0] + np.tanh(2 * X[:, 1]) + 0.5 * X[:, 2] * (X[:, 3] > 0)


def verdict(model):
    return next(f for f in model.report_.findings if f.kind.startswith("suspect"))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (corrupt.Uniform(0.2), "flipped at random"),
        (corrupt.OneSided(0.35), "are labelled"),
        (corrupt.Regional(0.35), "one region"),
    ],
)
def test_label_damage(rng, classes, damage, named):
    X, signal = simulate(rng)
    true = np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)
    given = damage(true[:TRAIN], X[:TRAIN], rng)
    model = RobustClassifier().fit(X[:TRAIN], given)
    wrong = given != true[:TRAIN]
    assert named in verdict(model).message
    assert model.score(X[TRAIN:], true[TRAIN:]) > (0.93 if classes == 2 else 0.86)
    assert model.suspicion_.mean() == pytest.approx(wrong.mean(), abs=0.035)
    assert wrong[model.suspicion_ > 0.9].mean() > 0.9


def test_suspicion_is_calibrated_and_probabilities_are_of_true_labels(rng):
    X, signal = simulate(rng, 12_000)
    chance = expit(3 * signal)
    true = (rng.random(len(X)) < chance).astype(int)
    given = corrupt.Uniform(0.2)(true, X, rng)
    model = RobustClassifier().fit(X, given)
    for low in (0.1, 0.4, 0.7):
        rows = (low < model.suspicion_) & (model.suspicion_ < low + 0.2)
        assert np.mean((given != true)[rows]) == pytest.approx(low + 0.1, abs=0.1)
    assert np.abs(model.predict_proba(X)[:, 1] - chance).mean() < 0.06


def test_corrected_scores_estimate_the_true_ones(rng):
    X, signal = simulate(rng, 8000)
    true = (signal > 0.3).astype(int)
    model = RobustClassifier().fit(X, corrupt.OneSided(0.4)(true, X, rng))
    corrected, raw, *_ = model.report_.evaluation.scores
    assert corrected.corrected and raw.hardy < 0.87
    assert corrected.hardy == pytest.approx(model.score(X, true), abs=0.04)
    assert corrected.hardy > corrected.plain


def test_trusted_rows_settle_what_the_labels_cannot(rng):
    X, signal = simulate(rng, 6000)
    true = (rng.random(len(X)) < expit(0.6 * signal)).astype(int)
    trusted = np.arange(len(X)) < 400
    given = np.where(trusted | (rng.random(len(X)) > 0.4), true, 0)
    blind, told = (RobustClassifier().fit(X, given, trusted=t) for t in (None, trusted))
    assert blind.predict_proba(X)[:, 1].mean() < true.mean() - 0.12
    assert told.predict_proba(X)[:, 1].mean() == pytest.approx(true.mean(), abs=0.06)
    assert told.score(X, true) > blind.score(X, true) + 0.04
    assert not told.suspicion_[trusted].any()


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (corrupt.WrongUnit(0.05, 1000), "multiplied by about 1,000"),
        (corrupt.WrongUnit(0.1, 1 / 12), "divided by about 12"),
        (corrupt.Overwritten(0.2), "overwritten with 0"),
        (corrupt.Overwritten(0.03, -999), "overwritten with -999"),
        (lambda y, X, rng: y + 3 * (rng.random(len(y)) < 0.2), "too high by about 3"),
        (corrupt.Shuffled(0.2), "other rows"),
        (
            lambda y, X, rng: np.where(np.arange(len(y)) < 3, [1e12, -1e9, 1e15] * 1000, y),
            "far off",
        ),
    ],
)
def test_value_damage(rng, damage, named):
    X, signal = simulate(rng)
    true = 10 + signal + 0.3 * rng.normal(size=len(X))
    model = RobustRegressor().fit(X[:TRAIN], damage(true[:TRAIN], X[:TRAIN], rng))
    assert named in verdict(model).message
    assert np.sqrt(np.mean((model.predict(X[TRAIN:]) - true[TRAIN:]) ** 2)) < 0.35
    top = model.report_.suspects[:3]
    assert np.abs(top["suggested"].to_numpy() - true[top["row"] - 1]).max() < 1.5


@pytest.mark.parametrize(
    "draw",
    [
        lambda s, rng: rng.lognormal(0.5 * s, 1),
        lambda s, rng: rng.poisson(0.2 * np.exp(0.4 * s)) * rng.gamma(2, 500, len(s)),
        lambda s, rng: rng.poisson(1.5 * np.exp(0.4 * s)) * rng.gamma(4, 250, len(s)),
        lambda s, rng: 1.0 * rng.poisson(np.exp(0.7 * s)),
        lambda s, rng: np.minimum(10 + s + rng.normal(size=len(s)), 12),
    ],
    ids=["lognormal", "rare claims", "frequent claims", "counts", "capped"],
)
def test_awkward_but_true_targets_keep_their_mean(rng, draw):
    X, signal = simulate(rng, TRAIN)
    y = draw(signal, rng)
    model = RobustRegressor().fit(X, y)
    assert verdict(model).severity == "info"
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.03)


def test_small_misses_of_a_near_perfect_model_are_not_damage(rng):
    X = rng.lognormal(size=(TRAIN, 2)).clip(max=12)
    assert verdict(RobustRegressor().fit(X, X.sum(axis=1))).severity == "info"


@pytest.mark.parametrize(
    "chance", [lambda s: 0.03 + 0.4 * expit(s - 2.5), lambda s: 0.78 * expit(2.2 * s - 4)]
)
def test_a_rare_hard_outcome_keeps_its_base_rate(rng, chance):
    X, signal = simulate(rng, 8000)
    y = rng.random(len(X)) < chance(signal)
    model = RobustClassifier().fit(X, y)
    assert verdict(model).severity == "info"
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.03)


def test_a_minority_with_its_own_rule_is_learned_even_beside_damage(rng):
    X, signal = simulate(rng)
    minority = X[:, 3] > 1.9
    y = 10 + signal + 6 * minority + 0.3 * rng.normal(size=len(X))
    model = RobustRegressor().fit(X[:TRAIN], corrupt.Overwritten(0.1)(y[:TRAIN], X, rng))
    errors = (model.predict(X) - y)[TRAIN:][minority[TRAIN:]]
    assert np.median(np.abs(errors)) < 0.6


def test_smooth_models_do_not_overrule_a_minority_that_trees_see(rng):
    X, signal = simulate(rng, 30_000)
    minority = X[:, 3] > 1.85
    y = np.where(minority, -signal, signal) + 0.4 * rng.normal(size=len(X)) > 0
    scored = minority & (np.arange(len(X)) >= 10_000)
    ours, plain = (
        model.fit(X[:10_000], y[:10_000]).score(X[scored], y[scored])
        for model in (RobustClassifier(), BoostedClassifier())
    )
    assert ours > plain - 0.015


def test_large_tables_take_the_quick_path(rng, monkeypatch):
    monkeypatch.setattr("hardy.auto._candidates.LARGE_ROWS", 1000)
    X, signal = simulate(rng)
    y = 10 + signal + 0.3 * rng.normal(size=len(X))
    model = RobustRegressor().fit(X, corrupt.WrongUnit(0.05)(y, X, rng))
    assert "boosted trees (100%)" in model.report_.method[1]
    assert np.std(model.predict(X) - y) < 0.35
