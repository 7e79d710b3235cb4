"""Sever for least squares and ridge regression."""

from typing import Any, Literal

import numpy as np

from hardy._choices import check_choice
from hardy._types import Floats, Mask
from hardy.linear._readmit import Solution, best_of, readmit, without_fill
from hardy.linear._regressor import LinearRegressor
from hardy.linear._scaling import RegressionScaling
from hardy.linear._scram import trim
from hardy.linear._sever import SEARCHES, Method, set_aside
from hardy.linear._squares import DenseSquares, Squares
from hardy.linear._starts import among, elemental_start, has_few_columns, sample_of
from hardy.moments import Contamination, sound_rows

FEW_ROWS = 300


class SeverRegressor(LinearRegressor):
    """Least squares or ridge regression that drops the rows whose gradients conspire.

    It sets aside the rows that dominate the gradients' top directions, refits, and then gives back
    every row that the fit can explain. Poison that a fit absorbs has small residuals, so trimming
    misses it; its gradients still point one way.

    Parameters
    ----------
    l2
        The penalty `l2 / 2 * |coef|^2` beside half the mean squared error. ``"auto"`` is 0 for a
        dense table with over two rows for each column, and otherwise as for `SeverClassifier`.
    method
        ``"refit"`` fits anew between cuts. ``"descent"`` is robust gradient descent, which starts
        from zero and filters all the gradients before each step; it is slower.
    contamination
        Twice this share is set aside before any are given back. ``"auto"`` is 0.16.
    fit_intercept
        Whether there is an intercept.
    random_state
        Seeds the sample of a large table on which the filter runs.

    Attributes
    ----------
    coef_, intercept_
    support_ : ndarray of shape (rows,)
        False for the rows that were distrusted.
    scale_ : float
        The standard deviation of the noise.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((1000, 3))
    >>> y = X @ [1, 0, -1] + 0.1 * rng.standard_normal(1000)
    >>> X[:100], y[:100] = [2, 0, -2], -4
    >>> SeverRegressor().fit(X, y).coef_.round(1) + 0
    array([ 1.,  0., -1.])
    """

    def __init__(
        self,
        l2: float | Literal["auto"] = "auto",
        *,
        method: Method = "refit",
        contamination: Contamination = "auto",
        fit_intercept: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.l2 = l2
        self.method = method
        self.contamination = contamination
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def _solve(
        self, problem: Squares, tied: Mask, rng: np.random.Generator, scaling: RegressionScaling
    ) -> Solution:
        check_choice("method", self.method, *SEARCHES)
        chosen, sample = np.ones(len(tied), dtype=bool), problem
        ordinary, rows = chosen, problem.rows
        if isinstance(problem, DenseSquares):
            sample = problem[chosen := sample_of(problem, rng)]
            # A far cluster bends a fit while its gradients stay small, so Sever alone can miss it.
            ordinary = sound_rows(sample.table)
            rows = sample.rows / np.sqrt(np.mean(sample.rows[ordinary] ** 2, axis=0)).clip(1e-3)
        spare = int(ordinary.sum() - sample.fit(ordinary).freedom - 1) // 2
        if (budget := min(set_aside(self.contamination, len(ordinary)), spare)) <= 0:
            return Solution.plain(problem)

        def gradients(kept: Mask) -> tuple[Any, Floats]:
            return rows, sample.fit(kept).residuals if kept.any() else sample.y

        one_class = np.zeros(len(ordinary), dtype=int)
        kept = among(chosen, SEARCHES[self.method](gradients, ordinary, one_class, budget))
        solutions = [readmit(problem.fit(kept), tied)]
        if isinstance(problem, DenseSquares) and len(tied) <= FEW_ROWS:
            # So few rows show no spectrum. Look for outliers that mask each other among those kept.
            rest = problem[kept := problem.kept]
            if has_few_columns(rest):
                kept = among(kept, trim(elemental_start(rest, rng)).kept)
                solutions.append(readmit(problem.fit(kept), tied))
        return without_fill(problem, best_of(solutions), tied)
