"""Comparing two samples, one feature at a time."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from hardy._features import Features
from hardy._types import Array, Floats

MATERIAL_DISTANCE = 0.1  # a quarter of a standard deviation, for a bell curve
FALSE_ALARMS = 0.01  # for each of the three kinds of change, across all the columns
MIN_PRESENT = 10
MAX_LEVELS, MIN_LEVEL_ROWS = 20, 15


@dataclass(frozen=True)
class ColumnShift:
    """One way in which a column changed by more than chance, and by enough to matter.

    Attributes
    ----------
    kind
        ``"values"``, ``"missing"`` or ``"new-categories"``.
    size
        The share of rows that moved: for values, the Kolmogorov-Smirnov distance, or the total
        variation for categories.
    before, after
        In each table: the median, or else the share of the value that changed most, of the missing
        cells, or of the new categories. NaN if no such figure shows the change.
    level
        That value, or an example of a new one.
    importance
        The column's share in predicting the target; NaN without one.
    """

    column: str
    kind: Literal["values", "missing", "new-categories"]
    size: float
    before: float
    after: float
    level: str | None = None
    importance: float = np.nan


def effective_rows(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def distance(
    first: Floats, weights: Floats, second: Floats, is_category: bool
) -> tuple[float, float]:
    """Return the distance between two samples' cells, gaps aside, and its p-value."""
    present = ~np.isnan(first)
    first, weights, second = first[present], weights[present], second[~np.isnan(second)]
    if min(rows := effective_rows(weights), len(second)) < MIN_PRESENT:
        return 0.0, 1.0
    size, mass = 1 / (1 / rows + 1 / len(second)), weights / weights.sum()
    if not is_category:
        gap = _largest_gap(first, mass, second)
        return gap, float(special.kolmogorov(size**0.5 * gap))
    before, after = level_shares(first, mass, second)
    pooled = (rows * before + len(second) * after) / (rows + len(second))
    ranks = np.argsort(np.argsort(-pooled)).clip(max=int(np.clip(size // 10, 2, MAX_LEVELS)))
    before, after, pooled = (np.bincount(ranks, shares) for shares in (before, after, pooled))
    statistic = size * np.sum((before - after)[pooled > 0] ** 2 / pooled[pooled > 0])
    chance = special.chdtrc(max(np.count_nonzero(pooled) - 1, 1), statistic)
    return float(np.abs(before - after).sum() / 2), float(chance)


def level_shares(first: Array, mass: Floats, second: Array) -> tuple[Array, Array]:
    """Return each sample's share of every code."""
    size = int(max(first.max(), second.max())) + 1
    before, after = (
        np.bincount(first.astype(int), mass, size),
        np.bincount(second.astype(int), None, size),
    )
    return before, after / len(second)


def without_rare_levels(first: Features, second: Features) -> tuple[Features, Features]:
    """Make gaps of the categories that both tables together hardly hold.

    Codes were given to what the first table happened to show, so its rare ones would give it away.
    """
    if not first.categorical:
        return first, second
    pooled = np.vstack([first.values, second.values])
    for j in first.categorical:
        codes = np.nan_to_num(pooled[:, j], nan=-1).astype(int) + 1
        pooled[np.bincount(codes)[codes] < MIN_LEVEL_ROWS, j] = np.nan
    return replace(first, values=pooled[: len(first)]), replace(second, values=pooled[len(first) :])


def _largest_gap(first: Floats, mass: Floats, second: Floats) -> float:
    if mass.min() == mass.max():
        first = np.sort(first)
    else:
        order = np.argsort(first)
        first, mass = first[order], mass[order]
    second = np.sort(second)
    cuts = np.concatenate([cells[:: len(cells) // 200 + 1] for cells in (first, second)])
    below = np.r_[0, np.cumsum(mass)][np.searchsorted(first, cuts, "right")]
    return float(np.abs(below - np.searchsorted(second, cuts, "right") / len(second)).max())


def share_changed(before: float, rows: float, after: float, others: float) -> float:
    """Return the p-value for two shares being alike, with a correction for continuity."""
    pooled, inverse = (before * rows + after * others) / (rows + others), 1 / rows + 1 / others
    gap = max(abs(after - before) - inverse / 2, 0)
    return float(2 * special.ndtr(-gap / (np.sqrt(max(pooled * (1 - pooled), 0) * inverse) or 1)))
