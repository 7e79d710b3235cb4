"""Each column's own origin, spread and resolution, so that its unit changes nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hardy._types import Array, Floats

FEWEST_ROWS, SURVEYED_ROWS, SURVEYED_CELLS = 256, 2048, 2**21
FEW_VALUES = 5
FINEST_GRAIN = 1e-6
FARTHEST = 1e15  # keeps fourth powers finite


@dataclass(frozen=True)
class Units:
    centre: Floats
    scale: Floats  # infinite for a constant column, which then reads as zero
    grain: Floats  # the least difference that means anything, as a share of the scale
    turn: Floats | None = None  # whitens the scaled columns, if their correlation is known

    @classmethod
    def learn(cls, rows: Array) -> Self:
        count = min(len(rows), SURVEYED_ROWS, max(SURVEYED_CELLS // rows.shape[1], FEWEST_ROWS))
        some = rows[np.linspace(0, len(rows) - 1, count).astype(int)]
        centre, scale, grain = figures = _survey(some)
        if len(some) < len(rows) and (tied := _is_nearly_constant(some, centre)).any():
            figures[:, tied] = _survey(rows[:, tied])
        return cls(centre, scale, grain)

    def __call__(self, rows: Array) -> Floats:
        with np.errstate(over="ignore"):
            standard = rows - self.centre
            standard /= self.scale
        standard.clip(-FARTHEST, FARTHEST, out=standard)
        return standard if self.turn is None else standard @ self.turn

    def __getitem__(self, columns: Array) -> Self:
        return type(self)(self.centre[columns], self.scale[columns], self.grain[columns])


def _is_nearly_constant(rows: Array, centre: Floats) -> Array:
    """Mark the columns of which a sample holds too few other values to judge by."""
    return np.count_nonzero(rows != centre, axis=0) < FEW_VALUES


def median_units(rows: Array) -> tuple[Floats, Floats]:
    """Return each column's median, and the median of its nonzero deviations or else infinity."""
    return _medians(_sorted_columns(rows))[:2]


def _sorted_columns(rows: Array) -> Floats:
    ordered = np.array(rows.T, dtype=float, order="C")
    ordered.sort()
    return ordered


def _medians(ordered: Floats) -> tuple[Floats, Floats, Floats]:
    d, n = ordered.shape
    centre = ordered[:, (n - 1) // 2] / 2 + ordered[:, n // 2] / 2
    deviations = np.abs(ordered - centre[:, None])
    deviations.sort()
    scale = deviations[np.arange(d), n - 1 - np.count_nonzero(deviations, axis=1) // 2]
    scale[scale <= 1e-14 * np.abs(centre)] = np.inf
    return centre, scale, deviations


def _survey(rows: Array) -> Floats:
    """Return each column's median, the median of its nonzero deviations, and its grain.

    The grain is the smallest gap between values. It grows with the share of rows that a typical
    row ties with, up to the whole scale for a flag or a column that is mostly one value.
    """
    n, ordered = len(rows), _sorted_columns(rows)
    centre, scale, deviations = _medians(ordered)
    gaps = np.diff(ordered)
    grain = np.min(gaps, axis=1, where=gaps > 0, initial=np.finfo(float).max) / scale
    for column in np.flatnonzero(np.count_nonzero(gaps, axis=1) < 0.75 * n):
        _, counts = np.unique(ordered[column], return_counts=True)
        tied_with = np.median(np.repeat(counts, counts)) - 1
        grain[column] = max(grain[column], 5 * tied_with / n)
    if (tied := 2 * np.count_nonzero(deviations, axis=1) < n).any():
        # Noise in a few rows must not make such a column's other values look wild.
        scale[tied] *= np.sqrt(_mean_square(deviations[tied] / scale[tied, None]))
    return np.array([centre, scale, grain.clip(FINEST_GRAIN, 1)])


def _mean_square(deviations: Floats) -> Floats:
    """Return that of each row's nonzero entries, or 1 if that is more."""
    squares = np.minimum(deviations, FARTHEST) ** 2
    return np.maximum(squares.sum(axis=1) / np.maximum(np.count_nonzero(squares, axis=1), 1), 1)
