"""Rows sorted into named groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hardy._types import Ints

MIN_GROUP_ROWS = 30  # for a group to be judged, or trained for


class Grouping(NamedTuple):
    names: list[str]
    codes: Ints  # each row's position among the names


def cross(groupings: Sequence[Grouping]) -> Grouping:
    """Combine groupings into the combinations that occur."""
    names, codes = [""], np.zeros(len(groupings[0].codes), dtype=int)
    for more, within in groupings:
        present, codes = np.unique(codes * len(more) + within, return_inverse=True)
        pairs = zip(*np.divmod(present, len(more)), strict=True)
        names = [f"{names[i]}, {more[j]}" if names[i] else more[j] for i, j in pairs]
    return Grouping(names, codes)


def pool_tiny(groups: Ints) -> Ints:
    """Renumber groups so that none is too small to train for.

    The tiny ones become one group or, if that is tiny too, join the largest.
    """
    sizes = np.bincount(groups)
    is_tiny = sizes < (least := min(MIN_GROUP_ROWS, len(groups) / 20))
    pool = is_tiny.argmax() if sizes[is_tiny].sum() >= least else sizes.argmax()
    merged = np.where(is_tiny, pool, np.arange(len(sizes)))
    return np.unique(merged, return_inverse=True)[1][groups]
