"""Penalised logistic and hinge classifiers on changing subsets of the same rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse, special

from hardy._solver import minimise
from hardy._types import Array, Floats, Ints
from hardy.linear._base import for_each_class

Loss = Literal["logistic", "hinge"]

HINGE_WIDTHS = (0.5, 0.05, 0.005)
HINGE_TO_LOGIT = 3.0  # a margin of 1 is taken for odds of about 20 to 1
ROUGH, EXACT = (40, 1e-5), (500, 1e-9)  # the most steps, and the tolerance


def as_targets(y: Ints) -> Floats:
    """Return a column of 0 and 1 for each class; with two classes, for the second alone."""
    one_hot = np.eye(y.max() + 1)[y]
    return one_hot[:, 1:].copy() if one_hot.shape[1] == 2 else one_hot


def logistic(scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Return each row's loss and its slope in each score. `targets` are 0 or 1."""
    if scores.shape[1] == 1:
        losses = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - targets * scores
        return losses[:, 0], np.tanh(scores / 2) / 2 + 0.5 - targets
    logs = special.log_softmax(scores, axis=1)
    return -np.vecdot(logs, targets), np.exp(logs) - targets


def hinge(scores: Floats, targets: Floats, width: float) -> tuple[Floats, Floats]:
    """The same for each class against the rest, with the corner rounded over `width`."""
    signs = 2 * targets - 1
    short = 1 - signs * scores + width / 2
    active = np.clip(short / width, 0, 1)
    return np.vecdot(active, short - width / 2 * active), -signs * active


@dataclass
class Margins:
    """The last column of `rows` is for the intercept. `penalty` is each column's `l2`."""

    rows: Any
    y: Ints
    weights: Floats
    loss: Loss
    penalty: Floats

    def __post_init__(self) -> None:
        self._targets = as_targets(self.y)
        self.coef = np.zeros((self.rows.shape[1], self._targets.shape[1]))
        self._squares = self.rows.power(2) if sparse.issparse(self.rows) else self.rows**2

    def fit(self, kept: Array, effort: tuple[int, float] = ROUGH) -> Self:
        weights = kept * self.weights / (kept @ self.weights)
        penalty = self.penalty[:, None]
        curvature = (self._squares.T @ weights)[:, None] / 10 + penalty + 1e-12

        def objective(loss: Any, coef: Floats) -> tuple[float, Floats]:
            losses, slopes = loss(self.rows @ coef, self._targets)
            gradient = self.rows.T @ (slopes * weights[:, None]) + penalty * coef
            return losses @ weights + np.vdot(penalty * coef, coef) / 2, gradient

        widths = HINGE_WIDTHS if effort == EXACT else HINGE_WIDTHS[:1]
        losses = (
            [logistic] if self.loss == "logistic" else [partial(hinge, width=w) for w in widths]
        )
        for loss in losses:
            self.coef = minimise(
                partial(objective, loss), self.coef, curvature**-0.5, None, effort[1], effort[0]
            )
        return self

    def logits(self) -> Floats:
        """Return a score for each row and class, on about the scale of log-odds."""
        scores = for_each_class(self.rows @ self.coef)
        return scores if self.loss == "logistic" else scores * HINGE_TO_LOGIT

    def slopes(self) -> Floats:
        """Return the size of each row's gradient in its own class's score.

        The hinge's is smoothed, or rows that sit on the margin, as poison does, would have none.
        """
        return 1 - special.softmax(self.logits(), axis=1)[np.arange(len(self.y)), self.y]
