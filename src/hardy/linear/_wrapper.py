"""Sever, and other rules that drop rows by their gradients, around any estimator."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from hardy._errors import InputError
from hardy._types import Array, Floats, Ints, Mask
from hardy.linear._sever import set_aside, sever
from hardy.moments import Contamination, sound_rows


def _inner_has(name: str) -> Callable[["Refitter"], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), name)


class Refitter(MetaEstimatorMixin, BaseEstimator):
    """Fits a copy of `estimator` on the rows that `_trusted` picks, and predicts through it."""

    estimator: Any

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on anything that the estimator takes."""
        X, y = indexable(X, column_or_1d(y, warn=True))
        if not len(y):
            raise InputError("There are no rows.")
        classes = np.zeros(len(y), dtype=int)
        if is_classifier(self.estimator):
            self.classes_, classes = np.unique(y, return_inverse=True)
        self.support_ = self._trusted(X, y, classes)
        self.estimator_ = self._fitted(X, y, self.support_)
        for name in ("coef_", "intercept_", "n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def _trusted(self, X: Any, y: Any, classes: Ints) -> Mask:
        raise NotImplementedError

    def _fitted(self, X: Any, y: Any, kept: Mask) -> Any:
        return clone(self.estimator).fit(_safe_indexing(X, kept), _safe_indexing(y, kept))

    def _call(self, method: str, *arguments: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.estimator_, method)(*arguments)

    def predict(self, X: Any) -> Array:
        return self._call("predict", X)

    def score(self, X: Any, y: Any) -> float:
        return self._call("score", X, y)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        return self._call("predict_proba", X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Any) -> Floats:
        return self._call("decision_function", X)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)


class Sever(Refitter):
    """Sever around any estimator whose rows have gradients.

    It sets aside the rows that dominate the gradients' top directions, within each class for a
    classifier, and refits. Those rows come back unless their gradients still stand apart.

    Parameters
    ----------
    estimator
        Any scikit-learn estimator.
    gradients
        A function of a fitted copy, `X` and `y` that returns the gradient of each row's loss in the
        parameters, as a dense matrix with a row for each.
    contamination
        Twice this share is set aside before any are given back. ``"auto"`` is 0.16.

    Attributes
    ----------
    estimator_
        The copy that was fitted on the trusted rows.
    support_ : ndarray of shape (rows,)
        False for the rows that were distrusted.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import PoissonRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((2000, 3))
    >>> y = rng.poisson(np.exp(1 + X[:, 0] / 2))
    >>> X[:100], y[:100] = [-1, 1, 0], 60
    >>> def gradients(model, X, y):
    ...     return (model.predict(X) - y)[:, None] * np.c_[X, np.ones(len(X))]
    >>> Sever(PoissonRegressor(alpha=0), gradients).fit(X, y).coef_.round(1) + 0
    array([0.5, 0. , 0. ])
    """

    def __init__(
        self,
        estimator: Any,
        gradients: Callable[[Any, Any, Any], Any],
        *,
        contamination: Contamination = "auto",
    ) -> None:
        self.estimator = estimator
        self.gradients = gradients
        self.contamination = contamination

    def _trusted(self, X: Any, y: Any, classes: Ints) -> Mask:
        n = len(classes)

        def gradients(kept: Mask) -> tuple[Floats, Floats]:
            matrix = self.gradients(self._fitted(X, y, kept), X, y)
            matrix = check_array(matrix, dtype=float, input_name="gradients")
            if len(matrix) != n:
                raise InputError(f"gradients returned {len(matrix):,} rows, and X has {n:,}.")
            return matrix, np.ones(n)

        kept = sever(gradients, np.ones(n, dtype=bool), classes, set_aside(self.contamination, n))
        return kept | sound_rows(gradients(kept)[0])
