"""Giving rows back to a regression. A robust start sets aside too many; only wrong ones stay out.

That is also how the share of bad rows is found without being told.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from hardy._types import Floats, Mask
from hardy.linear._squares import Squares

MAX_PASSES = 6
CAP = 2.0
LARGE_COEF = 2.0  # in standard units: the doubt about a coefficient that no kept row informs
FALSE_DISCOVERIES = 0.05
MAX_CHANCE = 0.005  # of a sound row's residual: no likelier one is ever left out
SPIKE = 10  # a fill is this many times as common as any other value
EDGE = 0.05  # and has at least this share of the others on each side
ROUNDING = 1e-8  # residuals below this, in units of the target's spread, are an exact fit


@dataclass(frozen=True)
class Solution:
    kept: Mask
    residuals: Floats
    noise: float  # its standard deviation
    limit: float  # how many times the noise a kept residual may be

    @classmethod
    def plain(cls, problem: Squares, kept: Mask | None = None) -> Self:
        """Fit those rows, or all, without judging any by its residual."""
        problem.fit(np.ones(len(problem.y), dtype=bool) if kept is None else kept)
        noise = _noise(problem, np.zeros_like(problem.kept), np.inf)
        return cls(problem.kept, problem.residuals, noise, np.inf)


def best_of(solutions: list[Solution]) -> Solution:
    """Choose by squared error, with each residual capped on the scale of the tightest fit."""
    cap = CAP * min(solution.noise for solution in solutions)
    return min(solutions, key=lambda solution: np.sum(solution.residuals.clip(-cap, cap) ** 2))


def without_fill(problem: Squares, solution: Solution, tied: Mask) -> Solution:
    """Leave out all the `tied` rows, if their value was written over the targets.

    Those that lie within the noise pass any test of residuals, yet together they pull the fit. A
    value at either end of the targets may be an outcome, as "no sale" is, and is not taken for one.
    """
    if not 0 < tied.mean() < 0.5 or not np.any(solution.kept & tied):
        return solution
    others, count = problem.y[~tied], np.count_nonzero(tied)
    is_inside = EDGE < np.mean(others < problem.y[tied][0]) < 1 - EDGE
    if not is_inside or count < SPIKE * np.unique(others, return_counts=True)[1].max():
        return solution
    apart = readmit(problem.fit(solution.kept & ~tied), tied, bars_tied=True)
    spread = np.mean(apart.residuals[tied] ** 2 / (1 + problem.leverage(tied))) / apart.noise**2
    return apart if spread > 1 + 4 * np.sqrt(2 / count) else solution


def readmit(problem: Squares, tied: Mask, *, bars_tied: bool = False) -> Solution:
    """Refit on every row that the present fit can explain, until that settles.

    Rows are left out by the Benjamini-Hochberg rule on their residuals, so sound data loses almost
    none. The `tied` rows share one target value, and say nothing about the noise.
    """
    n, eligible = len(problem.y), ~(tied & bars_tied)
    noise = np.median(np.abs(problem.residuals)) / 0.6745 * (1 + 5 / max(n - problem.freedom, 1))
    # Rows far from the rest get the benefit of the doubt last, as they would capture a loose fit.
    for is_last in (False, True):
        for passes in range(MAX_PASSES):
            sizes = np.abs(problem.residuals) / max(noise, ROUNDING)
            doubtful = ~problem.kept & (sizes > 2)
            leverage = problem.leverage(doubtful, is_last * (noise / LARGE_COEF) ** 2)
            sizes[doubtful] /= np.sqrt(1 + (leverage if is_last else leverage.clip(0, 1)))
            limit = _limit(sizes[eligible], max(problem.kept.sum() - problem.freedom, 1))
            kept = eligible & (sizes <= max(limit, np.median(sizes[eligible])))
            changed = np.count_nonzero(kept != problem.kept)
            noise = _noise(problem.fit(kept) if changed else problem, tied, limit)
            if changed <= n // 2000 and (passes or is_last):
                break
    return Solution(problem.kept, problem.residuals, noise, limit)


def _limit(sizes: Floats, spare: float) -> float:
    """Return the t statistic beyond which rows are left out."""
    large = np.sort(sizes[sizes > -special.stdtrit(spare, MAX_CHANCE / 2)])[::-1]
    allowed = np.minimum(FALSE_DISCOVERIES * np.arange(1, len(large) + 2) / len(sizes), MAX_CHANCE)
    found = np.flatnonzero(2 * special.stdtr(spare, -large) <= allowed[:-1])
    return -float(special.stdtrit(spare, allowed[found[-1] if len(found) else 0] / 2))


def _noise(problem: Squares, tied: Mask, limit: float) -> float:
    """Return the kept rows' root mean square residual, corrected for the fit and the cut."""
    kept = problem.kept
    telling = kept & ~tied if np.sum(kept & ~tied) > kept.sum() / 4 else kept
    spare = max(kept.sum() - problem.freedom, 1) / kept.sum()
    retained = special.chdtr(3, limit**2) / special.chdtr(1, limit**2)
    return max(float(np.mean(problem.residuals[telling] ** 2) / spare / retained) ** 0.5, ROUNDING)
