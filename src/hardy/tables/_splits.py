"""Splits on which a model cannot score well by remembering rows or seeing the future."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hardy._types import Floats, Ints, Mask
from hardy.tables._frames import Columns

TEST_SHARE = 0.2
FOLDS = 4
MIN_GROUPS_TO_TEST = 10
TEST, SPARE = -1, -2


@dataclass(frozen=True)
class Split:
    """Each row's fold for cross-validation, or `TEST`, or `SPARE` for neither.

    Spare rows would carry an entity across the boundary in time, or are more than choosing needs.
    """

    folds: Ints

    @property
    def train(self) -> Mask:
        return self.folds >= 0

    @property
    def test(self) -> Mask:
        return self.folds == TEST

    def thinned(self, groups: Ints, most: int, rng: np.random.Generator) -> "Split":
        """Leave about `most` training rows, as whole groups, and some in each fold."""
        if (rows := np.count_nonzero(self.train)) <= most:
            return self
        is_spared = rng.random(groups.max() + 1) > most / rows
        is_spared[[groups[np.argmax(self.folds == fold)] for fold in range(FOLDS)]] = False
        return Split(np.where(self.train & is_spared[groups], SPARE, self.folds))


def number_rows(columns: Columns) -> Ints:
    """Number the distinct rows in order of first appearance."""
    frame = pl.DataFrame({str(j): cells for j, cells in enumerate(columns.values())})
    first = frame.hash_rows().to_frame("row").with_row_index()
    ranks = first.select(pl.col("index").min().over("row").rank("dense")).to_series()
    return ranks.to_numpy().astype(int) - 1


def repeats_by_chance(columns: Columns, copies: Ints) -> bool:
    """Say whether the columns are so coarse that unrelated rows would mostly coincide too."""
    if copies.max() + 1 > len(copies) / 2:
        return False
    rng = np.random.default_rng(0)
    shuffled = {name: cells.gather(rng.permutation(len(cells))) for name, cells in columns.items()}
    return bool(number_rows(shuffled).max() + 1 <= len(copies) / 2)


def link(first: Ints, second: Ints) -> Ints:
    """Merge two groupings: rows that share a group in either one end up together."""
    size = first.max() + second.max() + 2
    edges = sparse.coo_matrix(
        (np.ones(len(first)), (first, first.max() + 1 + second)), (size, size)
    )
    return np.unique(connected_components(edges, directed=False)[1][first], return_inverse=True)[1]


def split_rows(groups: Ints, strata: Ints, times: Floats | None, rng: np.random.Generator) -> Split:
    """Hold out a fifth of the rows and deal the rest into folds, keeping each group whole.

    With `times` the test rows are the latest and the folds are periods. Otherwise each part gets
    its share of every stratum.
    """
    if times is not None:
        return _split_in_time(groups, times, rng)
    sizes = np.bincount(groups)
    stratum = np.zeros(len(sizes), dtype=int)
    stratum[groups] = strata
    parts = np.empty(len(sizes), dtype=int)
    hands = [*range(FOLDS), TEST] if len(sizes) >= MIN_GROUPS_TO_TEST else list(range(FOLDS))
    parts[np.lexsort((rng.random(len(sizes)), -sizes, stratum))] = np.resize(hands, len(sizes))
    return Split(parts[groups])


def _split_in_time(groups: Ints, times: Floats, rng: np.random.Generator) -> Split:
    times = np.where(np.isnan(times), np.nanmin(times), times)
    starts, earlier = np.unique(np.sort(times), return_index=True)
    cutoff = starts[1:][np.argmin(np.abs(earlier[1:] / len(times) - (1 - TEST_SHARE)))]
    late = times >= cutoff

    # A group on both sides of the cutoff gives its rows to one side; the others are spare.
    has_late, has_early = np.bincount(groups, late) > 0, np.bincount(groups, ~late) > 0
    is_tested = has_late & ~has_early
    is_tested[rng.permutation(np.flatnonzero(has_late & has_early))[::3]] = True
    folds = np.where(late & is_tested[groups], TEST, SPARE)

    train = np.flatnonzero(~late & ~is_tested[groups])
    members, member = np.unique(groups[train], return_inverse=True)
    first = np.full(len(members), np.inf)
    np.minimum.at(first, member, times[train])
    rank = np.argsort(np.lexsort((rng.random(len(members)), first)))
    folds[train] = rank[member] * min(FOLDS, len(members)) // max(len(members), 1)
    return Split(folds)
