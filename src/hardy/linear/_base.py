"""What the robust linear estimators share: checking their inputs, and predicting."""

from typing import Any

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from hardy._errors import InputError
from hardy._types import Array, Floats, Ints
from hardy._words import count, names


class LinearEstimator(BaseEstimator):
    _takes_sparse = True

    def _validated(self, X: Any, y: Any = "no_validation", **rules: Any) -> Any:
        sparse = "csr" if self._takes_sparse else False
        return validate_data(
            self, X, y, accept_sparse=sparse, dtype=[np.float64, np.float32], **rules
        )

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._validated(X, reset=False) @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        return tags


class LinearClassifier(ClassifierMixin, LinearEstimator):
    def _encode(self, y: Array) -> Ints:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(
                f"y has only one class, {names(self.classes_)}; at least 2 are needed."
            )
        return codes

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score for each class; with two classes, for the second alone."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _chances(self, X: Any) -> Floats:
        return special.softmax(for_each_class(self._scores(X)), axis=1)

    def predict(self, X: Any) -> Array:
        """Return each row's class."""
        best = for_each_class(self._scores(X)).argmax(axis=1)
        return self.classes_[best]


def for_each_class(scores: Floats) -> Floats:
    """Turn the single score of a two-class model into one for each class."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def checked_weights(sample_weight: Any, rows: int) -> Floats:
    """Return weights whose positive ones average 1."""
    if sample_weight is None:
        return np.ones(rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(
            f"X has {count(rows, 'row')}, but sample_weight has shape {weights.shape}."
        )
    if weights.min() < 0 or not weights.any():
        raise InputError("No sample weight may be negative, and they cannot all be zero.")
    return weights / weights[weights > 0].mean()
