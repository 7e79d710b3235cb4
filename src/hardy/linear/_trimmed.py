"""Regression by trimming the largest residuals."""

from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._types import Floats, Mask
from hardy.linear._inference import Summary, sandwich, shrunk
from hardy.linear._readmit import Solution, best_of, readmit, without_fill
from hardy.linear._regressor import LinearRegressor
from hardy.linear._scaling import RegressionScaling
from hardy.linear._scram import trim
from hardy.linear._squares import DenseSquares
from hardy.linear._starts import among, central_start, elemental_start, has_few_columns, sample_of
from hardy.moments import Contamination, checked_share

LARGE_SAMPLE = 20_000  # rare features must be in it


class TrimmedRegressor(LinearRegressor):
    """Least trimmed squares, then least squares on every row that the result can explain.

    It withstands wrong targets and bad leverage points in about 40% of the rows, is nearly as
    efficient as least squares on sound data, and gives standard errors.

    Parameters
    ----------
    method
        ``"scram"`` may trim no more of any direction than a random subset would hold (Chen,
        Koehler, Moitra and Yau, 2021), so rare features keep their rows. ``"lts"`` has no such
        constraint. Either way, unconstrained starts that leave out rows of high leverage compete.
    contamination
        The share of rows to trim before giving any back. ``"auto"`` is just under half.
    l2
        The penalty `l2 / 2 * |coef|^2` beside half the mean squared error. ``"auto"`` is 0,
        unless there are under two rows for each column.
    shrink
        If 30 or more columns show no effect alone, shrink them as far as they show none together.
    init
        Coefficients to start from, with an intercept of 0, in place of all the usual starts.
    fit_intercept
        Whether there is an intercept.
    random_state
        Seeds the subsets on which starts are sought.

    Attributes
    ----------
    coef_, intercept_
    support_ : ndarray of shape (rows,)
        False for the rows that were distrusted.
    scale_ : float
        The standard deviation of the noise.
    estimates_ : ndarray of shape (columns + 1,)
        The coefficients before any shrinking, with the intercept last.
    coef_covariance_, freedom_
        Their covariance, and the residual degrees of freedom.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((200, 2))
    >>> y = X @ [1, -2] + 0.1 * rng.standard_normal(200)
    >>> X[:40] += 10
    >>> model = TrimmedRegressor().fit(X, y)
    >>> print(model.coef_.round(1), model.support_[:40].sum())
    [ 1. -2.] 0
    """

    _takes_sparse = False

    def __init__(
        self,
        method: Literal["scram", "lts"] = "scram",
        *,
        contamination: Contamination = "auto",
        l2: float | Literal["auto"] = "auto",
        shrink: bool = True,
        init: Any = None,
        fit_intercept: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.contamination = contamination
        self.l2 = l2
        self.shrink = shrink
        self.init = init
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def _solve(
        self,
        problem: DenseSquares,
        tied: Mask,
        rng: np.random.Generator,
        scaling: RegressionScaling,
    ) -> Solution:
        check_choice("method", self.method, "scram", "lts")
        share = checked_share(self.contamination, auto=0.5)
        if not share or problem.fit(np.ones(len(tied))).freedom > len(tied) - 3:
            return Solution.plain(problem)

        def settled(chosen: Mask, trimmed: DenseSquares) -> Solution:
            return readmit(problem.fit(among(chosen, trimmed.kept)), tied)

        chosen = sample_of(problem, rng, LARGE_SAMPLE)
        start = problem.coef if self.init is None else scaling.standardise(self._checked_init())
        sample = problem if chosen.all() else problem[chosen]
        sample = trim(sample.adopt(start), share, spectral=self.method == "scram")
        solutions = [settled(chosen, sample)]
        if self.init is not None:
            return solutions[0]
        sample = problem[chosen := sample_of(problem, rng)]
        solutions.append(settled(chosen, trim(central_start(sample), share)))
        if has_few_columns(sample):
            solutions.append(settled(chosen, trim(elemental_start(sample, rng), share)))
        # Trimming can take a constant that was written over the targets for the fit itself.
        if 0 < tied.mean() < 0.5:
            solutions.append(readmit(problem.fit(~tied), tied))
        return without_fill(problem, best_of(solutions), tied)

    def _checked_init(self) -> Floats:
        coef = np.asarray(self.init, dtype=float)
        if coef.shape not in {(), (self.n_features_in_,)} or not np.isfinite(coef).all():
            raise InputError(f"init must be one number or {self.n_features_in_}, all finite.")
        return np.broadcast_to(coef, self.n_features_in_)

    def _conclude(
        self, problem: DenseSquares, solution: Solution, scaling: RegressionScaling
    ) -> Floats:
        covariance = sandwich(problem, solution.limit * solution.noise)
        self.coef_covariance_ = scaling.restore_covariance(covariance)
        self.estimates_ = scaling.restore(problem.coef)
        self.freedom_ = max(float(solution.kept.sum() - problem.freedom), 1)
        return (
            shrunk(problem, solution.noise)
            if self.shrink and not problem.penalty.any()
            else problem.coef
        )

    def summary(self, level: float = 0.95) -> Summary:
        """Return estimates with standard errors, tests and intervals, before any shrinking."""
        check_is_fitted(self)
        if not 0 < level < 1:
            raise InputError(f"level must be between 0 and 1, not {level!r}.")
        unnamed = (f"x{i}" for i in range(self.n_features_in_))
        terms = [
            *getattr(self, "feature_names_in_", unnamed),
            *["(intercept)"] * self.fit_intercept,
        ]
        errors = np.sqrt(np.abs(self.coef_covariance_.diagonal()))
        return Summary(
            terms,
            self.estimates_[: len(terms)],
            errors[: len(terms)],
            self.freedom_,
            level,
            int(self.support_.sum()),
            len(self.support_),
            self.scale_,
        )
