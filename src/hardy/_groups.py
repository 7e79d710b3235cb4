"""Rows sorted into named groups."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hardy._types import Array, Ints

MIN_GROUP_ROWS = 30  # for a group to be judged, or trained for


class Grouping(NamedTuple):
    names: list[str]
    codes: Ints  # each row's position among the names

    @classmethod
    def whole(cls, rows: int, name: str = "all") -> "Grouping":
        return cls([name], np.zeros(rows, dtype=int))

    def among(self, rows: Array) -> "Grouping":
        return Grouping(self.names, self.codes[rows])


def cross(groupings: Sequence[Grouping]) -> Grouping:
    """Combine groupings into the combinations that occur."""
    names, codes = [""], np.zeros(len(groupings[0].codes), dtype=int)
    for more, within in groupings:
        present, codes = np.unique(codes * len(more) + within, return_inverse=True)
        pairs = zip(*np.divmod(present, len(more)), strict=True)
        names = [f"{names[i]}, {more[j]}" if names[i] else more[j] for i, j in pairs]
    return Grouping(names, codes)


def overlapping(groupings: Mapping[str, Grouping]) -> list[Grouping]:
    """Keep the columns' groupings side by side, with each group named after its column."""
    return [
        Grouping([f"{column}: {name}" for name in names], codes)
        for column, (names, codes) in groupings.items()
    ]


def pool_tiny(grouping: Grouping) -> Grouping:
    """Leave no group too small to train for.

    The tiny ones become one group or, if that is tiny too, join the largest.
    """
    sizes = np.bincount(grouping.codes, minlength=len(grouping.names))
    is_tiny = sizes < (least := min(MIN_GROUP_ROWS, len(grouping.codes) / 20))
    pool = len(sizes) if sizes[is_tiny].sum() >= least else sizes.argmax()
    kept, merged = np.unique(np.where(is_tiny, pool, np.arange(len(sizes))), return_inverse=True)
    names = [*grouping.names, "(small groups)"]
    return Grouping([names[group] for group in kept], merged[grouping.codes])
