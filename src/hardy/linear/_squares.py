"""Least squares on changing subsets of the same rows."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from hardy._types import Array, Floats, Mask

JITTER = 1e-12  # settles collinear columns
MAX_CANCELLATION = 1e5


class Squares(Protocol):
    """A regression problem, and its fit under the latest shares."""

    y: Floats
    coef: Floats  # the intercept last
    residuals: Floats  # of every row, kept or not

    @property
    def rows(self) -> Any: ...

    @property
    def kept(self) -> Mask: ...

    @property
    def freedom(self) -> float:
        """How many parameters the fit has, in effect."""

    def fit(self, shares: Array) -> Self:
        """Refit with each row's weight multiplied by its share, from 0 to 1."""

    def leverage(self, chosen: Mask, ridge: float = 0) -> Floats:
        """Return the variance of the prediction for those rows, over that of the noise.

        A `ridge` bounds it in directions that the kept rows do not span.
        """


class DenseSquares:
    """Keeps the Gram matrix, and updates it by the rows whose share has changed.

    `table` holds the columns, then a column for the intercept (of zeros, if there is none), then
    the target. Half of `penalty @ coef**2` is added to half the mean squared error.
    """

    def __init__(self, table: Floats, weights: Floats, penalty: Floats) -> None:
        self.table, self.weights, self.penalty = table, weights, penalty
        self.y = np.ascontiguousarray(table[:, -1])
        self.shares = np.zeros(len(table))
        self.gram = np.zeros((table.shape[1],) * 2)
        self._peak = np.zeros(table.shape[1])

    def __getitem__(self, chosen: Array) -> Self:
        return type(self)(self.table[chosen], self.weights[chosen], self.penalty)

    @property
    def rows(self) -> Floats:
        return self.table[:, :-1]

    @property
    def kept(self) -> Mask:
        return self.shares > 0

    def gram_of(self, shares: Floats) -> Floats:
        """Return the table's Gram matrix under those shares, at the cost of the positive ones."""
        used = np.flatnonzero(shares)
        factors = np.sqrt(shares[used] * self.weights[used])
        rows = self.table if len(used) == len(shares) else self.table[used]
        rows = rows if np.all(factors == 1) else rows * factors[:, None]
        return rows.T @ rows

    def share_out(self, shares: Array) -> None:
        """Bring the Gram matrix up to date, without solving."""
        change, self.shares = shares - self.shares, shares.astype(float)
        if not change.any():
            return
        if is_updated := np.count_nonzero(change) < np.count_nonzero(shares):
            grown = self.gram + self.gram_of(change.clip(0))
            self._peak = np.maximum(self._peak, grown.diagonal())
            self.gram = grown - self.gram_of((-change).clip(0))
        if not is_updated or np.any(self.gram.diagonal() * MAX_CANCELLATION < self._peak):
            self.gram = self.gram_of(self.shares)
            self._peak = self.gram.diagonal().copy()
        vars(self).pop("inverse", None)

    def fit(self, shares: Array) -> Self:
        self.share_out(shares)
        size, system = self._system()
        return self.adopt(np.linalg.solve(system, self.gram[:-1, -1] / size) / size)

    def adopt(self, coef: Floats) -> Self:
        self.coef, self.residuals = coef, self.table @ np.r_[-coef, 1]
        return self

    def _system(self) -> tuple[Floats, Floats]:
        """Return each column's length, and the penalised Gram matrix of columns of length 1."""
        gram = self.gram[:-1, :-1]
        squares, total = gram.diagonal(), self.shares @ self.weights
        size = np.sqrt(np.where(squares > 0, squares, 1))
        penalty = self.penalty * total / size**2
        return size, gram / size / size[:, None] + np.diag(penalty + JITTER)

    @cached_property
    def inverse(self) -> Floats:
        return self._inverse(0)

    def _inverse(self, ridge: float) -> Floats:
        size, system = self._system()
        return np.linalg.inv(system + np.diag(ridge / size**2)) / size / size[:, None]

    def whitening(self) -> Floats:
        """Return a matrix that makes the kept rows' columns orthonormal, where they have spread."""
        size, system = self._system()
        values, axes = np.linalg.eigh(system)
        return axes / np.sqrt(values.clip(MAX_CANCELLATION * JITTER)) / size[:, None]

    @property
    def freedom(self) -> float:
        return float(np.vdot(self.inverse, self.gram[:-1, :-1]))

    def leverage(self, chosen: Mask, ridge: float = 0) -> Floats:
        rows = self.rows[chosen]
        return np.abs(np.vecdot(rows @ (self._inverse(ridge) if ridge else self.inverse), rows))


@dataclass
class SparseSquares:
    """Solves by conjugate gradients. The last column of `rows` is for the intercept.

    The degrees of freedom come from one random probe. They set the average leverage, and a row's
    own is in proportion to what it would be if the columns were uncorrelated.
    """

    rows: sparse.csr_array
    y: Floats
    weights: Floats
    penalty: Floats

    def __post_init__(self) -> None:
        self.coef = self._probed = np.zeros(self.rows.shape[1])
        self._probe = np.random.default_rng(0).choice([-1.0, 1.0], len(self.y))
        self._squares = self.rows.power(2)

    def fit(self, shares: Array) -> Self:
        self.kept, weights, rows = shares > 0, shares * self.weights, self.rows
        squares = self._squares.T @ weights
        penalty = self.penalty * weights.sum() + JITTER * (1 + squares)
        self._curvature = squares + penalty
        system = LinearOperator(
            (len(penalty),) * 2, lambda w: rows.T @ (weights * (rows @ w)) + penalty * w
        )
        solve = partial(cg, system, M=sparse.diags_array(1 / self._curvature))
        self.coef = solve(rows.T @ (weights * self.y), self.coef, rtol=1e-8)[0]
        self.residuals = self.y - rows @ self.coef
        probe = rows.T @ (np.sqrt(weights) * self._probe)
        self._probed = solve(probe, self._probed, rtol=1e-3)[0]
        self.freedom = float(np.clip(probe @ self._probed, 0, self.kept.sum() - 0.5))
        return self

    def leverage(self, chosen: Mask, ridge: float = 0) -> Floats:
        rough = self._squares @ (1 / (self._curvature + ridge))
        average = self.freedom / (self.kept.sum() - self.freedom)
        return rough[chosen] * max(average / (rough[self.kept].mean() + JITTER), 1)
