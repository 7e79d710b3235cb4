"""Columns in standard units with a column for the intercept, and coefficients back from them."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from hardy._errors import InputError
from hardy._types import Floats
from hardy.moments import Units

FARTHEST = 1e30
LONGEST = 200.0  # median lengths; a classifier learns nothing more from a longer row
WILD = 20.0  # median deviations


@dataclass(frozen=True)
class Scaling:
    """Dense columns are centred and scaled by medians. Sparse ones stay as they are."""

    centre: Floats
    scale: Floats  # infinite for a column that the intercept stands in for
    has_intercept: bool

    @classmethod
    def learn(cls, X: Any, has_intercept: bool) -> Self:
        if sparse.issparse(X):
            return cls.identity(X, has_intercept)
        units = Units.learn(X)
        if has_intercept:
            return cls(units.centre, units.scale, True)
        size = np.abs(units.centre) + np.nan_to_num(units.scale, posinf=0)
        return cls(np.zeros(len(size)), np.where(size > 0, size, np.inf), False)

    @classmethod
    def identity(cls, X: Any, has_intercept: bool) -> Self:
        return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]), has_intercept)

    def by_deviation(self, X: Any) -> Self:
        """Rescale dense columns to a standard deviation of 1, not counting wild values in full."""
        if sparse.issparse(X):
            return self
        bounded = self(X)[:, :-1].clip(-WILD, WILD)
        deviation = (
            bounded.std(axis=0) if self.has_intercept else np.mean(bounded**2, axis=0) ** 0.5
        )
        return replace(self, scale=self.scale * np.where(deviation > 0, deviation, 1))

    def __call__(self, X: Any, *more: Floats) -> Any:
        """Return the standard columns, the intercept's (zeros if there is none), then `more`."""
        n, d = X.shape
        last = np.column_stack([np.full(n, float(self.has_intercept)), *more])
        if sparse.issparse(X):
            rows = sparse.hstack([sparse.csr_array(X), last], format="csr", dtype=float)
            rows.data.clip(-FARTHEST, FARTHEST, out=rows.data)
            return rows
        table = np.empty((n, d + last.shape[1]))
        with np.errstate(over="ignore"):
            np.subtract(X, self.centre, out=table[:, :d])
            table[:, :d] /= self.scale
        table[:, d:] = last
        return table.clip(-FARTHEST, FARTHEST, out=table)

    def penalty(self, l2: Any, auto: float) -> Floats:
        """Return each standard coefficient's penalty. A number `l2` is for the columns as given."""
        if l2 == "auto":
            return np.r_[np.full(len(self.scale), auto), 0]
        if not isinstance(l2, Real) or not 0 <= float(l2) < np.inf:
            raise InputError(f"l2 must be 'auto' or a number from 0 up, not {l2!r}.")
        return np.r_[float(l2) * self.scale**-2.0, 0]

    def restore(self, coef: Floats) -> Floats:
        """Return coefficients for the columns as given. The intercept is last on the first axis."""
        slopes = (coef[:-1].T / self.scale).T
        return np.concatenate([slopes, [coef[-1] * self.has_intercept - self.centre @ slopes]])

    def standardise(self, slopes: Floats) -> Floats:
        return slopes * np.nan_to_num(self.scale, posinf=0)


@dataclass(frozen=True)
class SpanScaling(Scaling):
    """A wide table in the span of its rows, where any ridge fit lies: one column for each row."""

    axes: Floats
    ridge: float

    @classmethod
    def of(cls, columns: Scaling, X: Floats, penalty: Floats) -> Self:
        ridge = penalty.max()
        # The turn keeps the penalty only if every column has the same one.
        stretch = np.sqrt(np.where(penalty[:-1] > 0, penalty[:-1] / (ridge or 1), 1))
        even = replace(columns, scale=columns.scale * stretch)
        rows = even(X)[:, :-1]
        longest_first = np.argsort(-row_norms(rows))  # so that a wild row takes up one column alone
        span, within = np.linalg.qr(rows[longest_first].T)
        axes = span @ np.linalg.svd(within)[0]  # a triangle's columns would be mostly zeros
        return cls(even.centre, even.scale, even.has_intercept, axes, ridge)

    def __call__(self, X: Any, *more: Floats) -> Floats:
        table, d = super().__call__(X, *more), len(self.axes)
        return np.hstack([table[:, :d] @ self.axes, table[:, d:]])

    def penalty(self, l2: Any, auto: float) -> Floats:
        return np.r_[np.full(self.axes.shape[1], self.ridge), 0]

    def restore(self, coef: Floats) -> Floats:
        return super().restore(np.concatenate([self.axes @ coef[:-1], coef[-1:]]))

    def standardise(self, slopes: Floats) -> Floats:
        return super().standardise(slopes) @ self.axes


def shortened(rows: Any, most: float) -> Any:
    """Scale down rows longer than `most` times the median. Each keeps its side of any plane."""
    lengths = row_norms(rows)
    limit = most * (np.median(lengths) or lengths.mean())
    if lengths.max() <= limit:
        return rows
    return sparse.diags_array(limit / np.maximum(lengths, limit), dtype=rows.dtype) @ rows


@dataclass(frozen=True)
class RegressionScaling:
    """The columns' scaling, with the target's."""

    columns: Scaling
    centre: float
    spread: float

    @classmethod
    def learn(cls, X: Any, y: Floats, has_intercept: bool) -> Self:
        target = Scaling.learn(y[:, None], has_intercept)
        spread = float(np.nan_to_num(target.scale[0], posinf=1))
        return cls(Scaling.learn(X, has_intercept), float(target.centre[0]), spread)

    def by_deviation(self, X: Any) -> Self:
        return replace(self, columns=self.columns.by_deviation(X))

    def within_span(self, X: Floats, penalty: Floats) -> Self:
        return replace(self, columns=SpanScaling.of(self.columns, X, penalty))

    def target(self, y: Floats) -> Floats:
        return ((y - self.centre) / self.spread).clip(-FARTHEST, FARTHEST)

    def restore(self, coef: Floats) -> Floats:
        restored = self.columns.restore(coef) * self.spread
        restored[-1] += self.centre
        return restored

    def restore_covariance(self, covariance: Floats) -> Floats:
        return self.columns.restore(self.columns.restore(covariance).T) * self.spread**2

    def standardise(self, slopes: Floats) -> Floats:
        """Return the standard coefficients of a fit with those slopes and no intercept."""
        intercept = self.columns.centre @ slopes - self.centre
        return np.r_[self.columns.standardise(slopes), intercept] / self.spread
