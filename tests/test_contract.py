"""Every public estimator keeps scikit-learn's contract, and survives the model file."""

import warnings
from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import hardy
from hardy import corrupt, deep, linear, moments, online, shift, subgroups, trees
from hardy.risks import CVaR, Trimmed

PACKAGES = ("corrupt", "deep", "linear", "moments", "online", "shift", "subgroups", "trees")


@dataclass(frozen=True)
class Gradients:
    """A function would put its address into the tests' names."""

    def __call__(self, model, X, y):
        X = X.toarray() if hasattr(X, "toarray") else np.asarray(X, dtype=float)
        return (X @ model.coef_ + model.intercept_ - np.ravel(y).astype(float))[:, None] * X


STORED = [
    *(hardy.RobustClassifier(), hardy.RobustRegressor()),
    *(trees.BoostedClassifier(), trees.BoostedRegressor(Trimmed())),
    *(linear.SeverRegressor(), linear.TrimmedRegressor()),
    *(linear.SeverClassifier(), linear.MassartClassifier()),
    *(linear.DROClassifier(), linear.DROClassifier(CVaR(0.8), loss="hinge"), linear.DRORegressor()),
    *(linear.InvariantClassifier(), linear.InvariantRegressor("irm")),
    *(moments.FilterCovariance(), moments.FilterPCA(), moments.FilterDetector(contamination=0.1)),
    *(subgroups.FairRepresentation(3), shift.AdaptedClassifier(), shift.InvariantSubspace()),
    *(online.OnlineRegressor(), corrupt.Defence(linear.DRORegressor())),
    deep.MLPClassifier(hidden=[16], learning_rate=0.03),
    deep.MLPRegressor(epochs=40, learning_rate=0.02),
    deep.AdaptedNetwork(steps=20),
]
WRAPPING = [
    subgroups.PostProcessedClassifier(LogisticRegression()),
    shift.AdaptedRegressor(LinearRegression()),
    linear.Sever(linear.DRORegressor(), Gradients()),
]


def excused(estimator):
    """A weight counts in the fit. Copies also change splits, batches, trimming and scales."""
    if isinstance(estimator, subgroups.PostProcessedClassifier | shift.AdaptedRegressor):
        return {}
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": excused.__doc__
        for kind in ("dense", "sparse")
    }


def test_no_estimator_is_left_out():
    modules = [hardy, *(import_module(f"hardy.{name}") for name in PACKAGES)]
    public = [getattr(module, name) for module in modules for name in module.__all__]
    kinds = {k for k in public if isinstance(k, type) and issubclass(k, BaseEstimator)}
    # One is a base class, and the other has no `fit`.
    assert kinds - set(map(type, STORED + WRAPPING)) == {linear.Refitter, online.Bandit}


@parametrize_with_checks(STORED + WRAPPING, expected_failed_checks=excused)
def test_scikit_learn_checks(estimator, check):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The target is exactly")
        check(estimator)


@pytest.mark.parametrize(
    "estimator", [*STORED, subgroups.PostProcessedClassifier(), shift.AdaptedRegressor()], ids=repr
)
def test_saving_and_loading_changes_nothing(estimator, rng, tmp_path):
    X = rng.normal(size=(120, 3))
    y = X[:, 0] + X[:, 1] ** 2
    model = clone(estimator).fit(X, y if is_regressor(estimator) else y > 1)
    hardy.save(model, tmp_path / "m.hardy")
    loaded = hardy.load(tmp_path / "m.hardy")
    assert repr(loaded) == repr(model)
    methods = ("predict", "predict_proba", "decision_function", "transform", "mahalanobis")
    answers = [[getattr(m, k)(X) for k in methods if hasattr(model, k)] for m in (model, loaded)]
    assert answers[0] and all(map(np.array_equal, *answers))
