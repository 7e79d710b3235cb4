"""Sever (Diakonikolas et al., 2019): the filter loop, run on the rows' gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from hardy._types import Floats, Ints, Mask
from hardy.moments import Contamination, checked_share, run_filter

# Given the rows to fit on: a matrix, and the factor by which each of its rows is a gradient.
Gradients: TypeAlias = Callable[[Mask], tuple[Any, Floats]]
Method: TypeAlias = Literal["refit", "descent"]

AUTO_SHARE = 0.16  # twice as many rows are set aside, and most are then given back
ROUNDS = 4
DIRECTIONS = 8
POWER_STEPS = 4
EXACT_WIDTHS = 6  # up to this many columns for each direction, the exact answer is the quicker
MOST_OF_A_CLASS = 0.15  # in one round
DESCENT_STEPS = 12


def set_aside(contamination: Contamination, rows: int) -> int:
    return int(np.ceil(min(2 * checked_share(contamination, AUTO_SHARE), 0.5) * rows))


def top_singular(rows: Any, factors: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the centred gradients' positions along their top singular directions, and those.

    The directions ascend, and the last `count` are accurate. The gradients, `factors[i] * rows[i]`,
    are formed only if they are few and dense, so sparse rows stay sparse.
    """
    width = min(2 * count + 2, rows.shape[1])
    if isinstance(rows, np.ndarray) and rows.shape[1] <= min(EXACT_WIDTHS * width, len(rows)):
        centred = factors[:, None] * rows
        centred -= np.full(len(rows), 1 / len(rows)) @ centred
        directions = np.linalg.eigh(centred.T @ centred)[1][:, -width:]
        return centred @ directions, directions
    along = np.random.default_rng(0).standard_normal((len(factors), width))
    along -= along.mean(axis=0)
    for _ in range(POWER_STEPS if width < rows.shape[1] else 1):
        directions = np.linalg.qr(rows.T @ (factors[:, None] * along))[0]
        along = factors[:, None] * (rows @ directions)
        along -= along.mean(axis=0)
    turn = np.linalg.eigh(along.T @ along)[1]
    return along @ turn, directions @ turn


def spectral_scores(rows: Any, factors: Floats, directions: int = DIRECTIONS) -> Floats:
    """Return each centred gradient's squared length within the top singular directions.

    Each direction counts by how far it exceeds the first one left out.
    """
    squares = top_singular(rows, factors, directions)[0] ** 2
    totals = squares.sum(axis=0)
    floor = totals[-directions - 1] if len(totals) > directions else 0
    return squares @ (np.maximum(totals - floor, 0) / (totals + 1e-300))


@dataclass
class _Training:
    """The filter's subject. Its rows are numbers, since their gradients change with every fit."""

    kept: Mask

    @property
    def rows(self) -> Ints:
        return np.arange(len(self.kept))

    def drop(self, outside: Mask) -> None:
        self.kept = self.kept & ~outside


@dataclass(frozen=True)
class _Ranking:
    reaches: Floats

    def reach(self, rows: Ints) -> Floats:
        return self.reaches[rows]


def sever(
    gradients: Gradients,
    kept: Mask,
    classes: Ints,
    budget: int,
    score: Callable[[Any, Floats], Floats] = spectral_scores,
) -> Mask:
    """Refit and drop the top scorers in turn, within each class, until `budget` rows are gone.

    All the poison may share one label, so with many classes each may still lose half the budget.
    """
    groups = [classes == label for label in np.unique(classes)]
    each = np.ceil(budget / min(len(groups), 2) / ROUNDS)

    def rank(training: _Training) -> _Ranking:
        rows, factors = gradients(training.kept)
        reaches = np.zeros(len(classes))
        for members in (np.flatnonzero(group & training.kept) for group in groups):
            quota = int(min(each, MOST_OF_A_CLASS * len(members)))
            if quota:
                reaches[members] = _over_quota(score(rows[members], factors[members]), quota)
        return _Ranking(reaches)

    training = _Training(kept)
    run_filter(training, [rank], budget * max(len(groups), 2) // 2, ROUNDS)
    return training.kept


def _over_quota(scores: Floats, quota: int) -> Floats:
    """Scale scores so that the top `quota` pass 1, with their ties unless those are very many."""
    least = np.partition(scores, -quota)[-quota]
    takes_ties = np.mean(scores >= least * (1 - 1e-9)) < 0.5
    return scores / (least * (1 - 1e-9 if takes_ties else 1 + 1e-9) + 1e-300)


def descend(step: Gradients, kept: Mask, classes: Ints, budget: int) -> Mask:
    """Robust gradient descent: before each step, filter the gradients of all `kept` rows afresh.

    `step` moves the model a little on the rows that it is given, and returns the new gradients.
    """
    trusted = np.zeros_like(kept)
    for _ in range(DESCENT_STEPS):
        present = step(trusted)
        trusted = sever(partial(_unchanged, present), kept, classes, budget)
    return trusted


def _unchanged(gradients: tuple[Any, Floats], kept: Mask) -> tuple[Any, Floats]:
    return gradients


SEARCHES: dict[Method, Callable[[Gradients, Mask, Ints, int], Mask]] = {
    "refit": sever,
    "descent": descend,
}
