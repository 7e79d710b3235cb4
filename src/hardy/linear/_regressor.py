"""What the robust regressors share: standard units, tied targets, and the fitted attributes."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin

from hardy._errors import InputError
from hardy._random import as_generator
from hardy._types import Floats, Mask
from hardy._words import number, percent
from hardy.linear._base import LinearEstimator, checked_weights
from hardy.linear._readmit import Solution
from hardy.linear._scaling import RegressionScaling
from hardy.linear._squares import DenseSquares, SparseSquares, Squares

GRAM_COLUMNS = 2000  # past this, conjugate gradients are quicker
MAX_GRAM_COLUMNS = 5000
MIN_TIE = 0.05
FLAT = 0.8  # a value other than zero that this share of the targets have is the fit itself


class LinearRegressor(RegressorMixin, LinearEstimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on the rows that can be trusted. Weights count in the fit, but not in that choice."""
        X, y = self._validated(X, y, y_numeric=True, ensure_min_samples=2)
        if X.shape[1] > MAX_GRAM_COLUMNS and not self._takes_sparse:
            raise InputError(
                f"{type(self).__name__} takes up to {MAX_GRAM_COLUMNS:,} columns, and X has "
                f"{X.shape[1]:,}; use SeverRegressor."
            )
        weights = checked_weights(sample_weight, len(y))
        self.support_ = used = weights > 0
        X, y, weights = (X, y, weights) if used.all() else (X[used], y[used], weights[used])
        scaling = RegressionScaling.learn(X, y, self.fit_intercept)
        (n, d), is_dense = X.shape, not sparse.issparse(X)
        auto = 0 if is_dense and n > 2 * d else 1 / n
        has_gram = is_dense and (d <= GRAM_COLUMNS or not self._takes_sparse)
        if d > 2 * n and not self._takes_sparse:
            scaling = scaling.within_span(X, scaling.columns.penalty(self.l2, auto))
        columns, standard = scaling.columns, scaling.target(y.astype(float))
        penalty = columns.penalty(self.l2, auto)

        def pose(rows: Mask | slice) -> Squares:
            if has_gram:
                return DenseSquares(columns(X[rows], standard[rows]), weights[rows], penalty)
            table = sparse.csr_array(columns(X[rows]))
            return SparseSquares(table, standard[rows], weights[rows], penalty)

        problem, tied, rng = pose(slice(None)), _commonest(y), as_generator(self.random_state)
        if _is_inflated(y, tied, d):
            kept = tied.copy()
            kept[~tied] = self._solve(pose(~tied), tied[~tied], rng, scaling).kept
            solution = Solution.plain(problem, kept)
        else:
            solution = self._solve(problem, tied, rng, scaling)
        coef = scaling.restore(self._conclude(problem.fit(solution.kept), solution, scaling))
        self.coef_, self.intercept_ = coef[:-1], float(coef[-1])
        self.support_[used.copy()], self.scale_ = solution.kept, solution.noise * scaling.spread
        return self

    def _solve(
        self, problem: Any, tied: Mask, rng: np.random.Generator, scaling: RegressionScaling
    ) -> Solution:
        raise NotImplementedError

    def _conclude(self, problem: Any, solution: Solution, scaling: RegressionScaling) -> Floats:
        """Return the final coefficients, in standard units."""
        return problem.coef

    def predict(self, X: Any) -> Floats:
        """Return each row's expected target."""
        return self._scores(X)


def _commonest(y: Floats) -> Mask:
    """Mark the rows with the commonest target, if there are many of them."""
    values, counts = np.unique(y, return_counts=True)
    return (y == values[counts.argmax()]) & (counts.max() > max(MIN_TIE * len(y), 2))


def _is_inflated(y: Floats, tied: Mask, columns: int) -> bool:
    """Say, and warn, if most targets are one value that is an outcome rather than the fit."""
    share, others = tied.mean(), np.count_nonzero(~tied)
    if share < 0.5 or (share >= FLAT and (y[tied][0] != 0 or others < 2 * columns + 4)):
        return False
    warnings.warn(
        f"The target is exactly {number(y[tied][0])} in {percent(share)} of the rows. That was "
        "taken for a real outcome, so those rows all count, and the others were judged among "
        "themselves. A two-part model may suit such a target better.",
        stacklevel=3,
    )
    return True
