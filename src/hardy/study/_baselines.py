"""The study's models that are made of several parts, or need another library's calling style."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, LinearSVR

from hardy._choices import check_choice
from hardy._types import Array
from hardy.subgroups import FairRepresentation


def kernel_classifier(n_components: int = 256, gamma: float | None = None, **params: Any) -> Any:
    """A linear SVM on approximate RBF features."""
    return make_pipeline(Nystroem(gamma=gamma, n_components=n_components), LinearSVC(**params))


def kernel_regressor(n_components: int = 256, gamma: float | None = None, **params: Any) -> Any:
    svm = TransformedTargetRegressor(LinearSVR(**params), transformer=StandardScaler())
    return make_pipeline(Nystroem(gamma=gamma, n_components=n_components), svm)


def _base(estimator: Any) -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1, n_jobs=1) if estimator is None else clone(estimator)


def _is_parity(constraint: str) -> bool:
    check_choice("constraint", constraint, "demographic-parity", "equalised-odds")
    return constraint == "demographic-parity"


class Represented:
    """An estimator trained on LFR's mixtures."""

    def __init__(self, estimator: Any = None, **params: Any) -> None:
        self.representation, self.estimator = FairRepresentation(**params), _base(estimator)

    def fit(self, X: Array, y: Array, subgroups: Array) -> Self:
        self.estimator.fit(self.representation.fit_transform(X, y, subgroups=subgroups), y)
        self.classes_ = self.estimator.classes_
        return self

    def predict(self, X: Array) -> Array:
        return self.estimator.predict(self.representation.transform(X))

    def predict_proba(self, X: Array) -> Array:
        return self.estimator.predict_proba(self.representation.transform(X))


class Reduction:
    """fairlearn's exponentiated gradient. `bound` is the gap that the constraint allows."""

    def __init__(
        self,
        estimator: Any = None,
        constraint: str = "equalised-odds",
        bound: float = 0.01,
        **params: Any,
    ) -> None:
        from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient

        moment = DemographicParity if _is_parity(constraint) else EqualizedOdds
        self.model = ExponentiatedGradient(
            _base(estimator), moment(difference_bound=bound), **params
        )

    def fit(self, X: Array, y: Array, subgroups: Array) -> Self:
        self.model.fit(X, y, sensitive_features=subgroups)
        return self

    def predict(self, X: Array, random_state: int) -> Array:
        return self.model.predict(X, random_state=random_state)


class Thresholds:
    """fairlearn's threshold post-processing, fitted on a quarter that the estimator did not see."""

    def __init__(
        self, estimator: Any = None, constraint: str = "equalised-odds", **params: Any
    ) -> None:
        from fairlearn.postprocessing import ThresholdOptimizer

        self.model = ThresholdOptimizer(
            estimator=_base(estimator),
            constraints="demographic_parity" if _is_parity(constraint) else "equalized_odds",
            prefit=True,
            **params,
        )

    def fit(self, X: Array, y: Array, subgroups: Array) -> Self:
        held = np.zeros(len(y), dtype=bool)
        held[np.lexsort((y, subgroups))[::4]] = True  # so that it has each class of each group
        self.model.estimator.fit(X[~held], y[~held])
        self.model.fit(X[held], y[held], sensitive_features=subgroups[held])
        return self

    def predict(self, X: Array, subgroups: Array, random_state: int) -> Array:
        return self.model.predict(X, sensitive_features=subgroups, random_state=random_state)
