"""Means within groups, and intervals for the largest of them and for their spread."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, stdtrit

from hardy._groups import Grouping
from hardy._types import Array, Floats

TAIL = 0.025  # on each side of a 95% interval
CONTENDERS = 10  # groups at each end, among which the widest gap is sought


class Estimate(NamedTuple):
    """A figure and its 95% interval; NaN where these are undefined."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def clopper_pearson(successes: Array, trials: Array, level: float = 0.95) -> tuple[Floats, Floats]:
    """Return the exact binomial interval for each proportion."""
    failures, tail = trials - successes, (1 - level) / 2
    low = np.where(successes > 0, betaincinv(successes, failures + 1, tail), 0.0)
    high = np.where(failures > 0, betaincinv(successes + 1, failures, 1 - tail), 1.0)
    return low, high


@dataclass(frozen=True)
class Means:
    """Each group's mean: a proportion or, if it has a `variance`, the mean of squared errors."""

    mean: Floats
    size: Floats  # the number of equally weighted rows that the group is worth
    variance: Floats | None = None

    @classmethod
    def within(
        cls, groupings: Sequence[Grouping], values: Floats, weights: Floats, *, is_share: bool
    ) -> Self:
        """Average over the groups of each grouping in turn, so that groups may overlap."""

        def total(amounts: Floats) -> Floats:
            return np.concatenate([np.bincount(g.codes, amounts, len(g.names)) for g in groupings])

        mass = total(weights)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean, size = total(weights * values) / mass, np.nan_to_num(mass**2 / total(weights**2))
            if is_share:
                return cls(mean.clip(0, 1), size)
            spread = np.maximum(total(weights * values**2) / mass - mean**2, 0)
            return cls(mean, size, spread * size / (size - 1))

    def __getitem__(self, groups: Array) -> "Means":
        variance = None if self.variance is None else self.variance[groups]
        return Means(self.mean[groups], self.size[groups], variance)

    def of_at_least(self, rows: float) -> "Means":
        return self[self.size >= max(rows, 1) - 1e-6]

    def interval(self, tail: float = TAIL) -> Floats:
        """Return the lower ends, the means and the upper ends; roots, for squared errors."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.variance is None:
                low, high = clopper_pearson(self.mean * self.size, self.size, 1 - 2 * tail)
                return np.array([low, self.mean, high])
            margin = stdtrit(self.size - 1, 1 - tail) * np.sqrt(self.variance / self.size)
            return np.sqrt([np.maximum(self.mean - margin, 0), self.mean, self.mean + margin])

    def largest(self) -> Estimate:
        """Estimate the largest mean. Only the lower end must allow for having looked at many."""
        if not (groups := len(self.mean)):
            return Estimate()
        _, value, high = self.interval().max(axis=1).tolist()
        return Estimate(value, float(self.interval(TAIL / groups)[0].max()), high)


def widest_gap(families: Sequence[Means]) -> Estimate:
    """Estimate the largest difference between two means of one family.

    A pair's interval combines the two groups' own, as in Newcombe's method.
    """
    families = [means for means in families if len(means.mean) > 1]
    if not families:
        return Estimate()
    pairs = sum(len(means.mean) * (len(means.mean) - 1) for means in families)
    lows = [_gaps(means, 2 * TAIL / pairs)[0] for means in families]
    _, value, high = np.max([_gaps(means, TAIL) for means in families], axis=0).tolist()
    return Estimate(value, max(*lows, 0.0), high)


def _gaps(means: Means, tail: float) -> list[float]:
    """Return the largest lower end, value and upper end among the pairs' differences."""
    low, mean, high = means.interval(tail)
    ends = [np.argsort(side)[at] for side in (low, mean, high) for at in _BOTH_ENDS]
    low, mean, high = (side[np.unique(np.concatenate(ends))] for side in (low, mean, high))
    gaps = np.where(np.eye(len(mean)), -np.inf, mean[:, None] - mean)
    margins = np.hypot((mean - low)[:, None], high - mean)
    return [float(np.max(gaps + margin)) for margin in (-margins, 0, margins.T)]


_BOTH_ENDS = (slice(CONTENDERS), slice(-CONTENDERS, None))
