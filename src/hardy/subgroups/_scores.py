"""Accuracy or error within groups, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hardy._groups import MIN_GROUP_ROWS, Grouping
from hardy.subgroups._means import Means
from hardy.subgroups._outcomes import Outcomes


@dataclass(frozen=True)
class GroupScore:
    """A group's accuracy or RMSE with its 95% interval; NaN where these are undefined."""

    name: str
    rows: int
    score: float
    low: float
    high: float

    @property
    def is_tiny(self) -> bool:
        return self.rows < MIN_GROUP_ROWS


def mean_errors(outcomes: Outcomes, *groupings: Grouping) -> Means:
    is_share = bool(outcomes.n_classes)
    return Means.within(groupings, outcomes.errors, outcomes.weights, is_share=is_share)


def score_groups(outcomes: Outcomes, groupings: Sequence[Grouping]) -> list[GroupScore]:
    """Score the groups of each grouping in turn."""
    errors = mean_errors(outcomes, *groupings).interval()
    low, score, high = (1 - errors[::-1] if outcomes.n_classes else errors).tolist()
    names = [name for grouping in groupings for name in grouping.names]
    rows = np.concatenate([np.bincount(g.codes, minlength=len(g.names)) for g in groupings])
    return [GroupScore(*row) for row in zip(names, rows.tolist(), score, low, high, strict=True)]


def score_all(outcomes: Outcomes, name: str = "all") -> GroupScore:
    return score_groups(outcomes, [Grouping.whole(len(outcomes), name)])[0]
