"""Offsets to a classifier's log-probabilities that raise its worst recall in any group."""

import numpy as np
from scipy import special

from hardy._groups import MIN_GROUP_ROWS
from hardy._solver import minimise
from hardy._types import Array, Floats, Ints

SOFTNESS = 0.2  # in log-odds: decisions are blurred, so that recall is smooth in the offsets
MIN_POOLED_ROWS = 10
DOUBT = 0.01  # in any cell's recall, however large the cell
PRIOR_ROWS = 10
ACCURACY_PRICE = 0.03  # what the average counts for, once the worst cell is served
ANCHOR = 0.002


def class_cells(y: Ints, groups: Ints, weights: Floats, shape: tuple[int, int]) -> Ints:
    """Number the cells to train for, as a (groups, classes) table. An ordinary row weighs 1.

    A class's cells of under 30 rows share a number, which is -1 if they are too few together.
    """
    counts = _counts(y, groups, weights, shape)
    is_own, classes = counts >= MIN_GROUP_ROWS, np.arange(shape[1])
    pooled = np.where((counts * ~is_own).sum(axis=0) >= MIN_POOLED_ROWS, counts.size + classes, -1)
    cells = np.where(is_own, np.arange(counts.size).reshape(shape), pooled)
    return np.unique(np.r_[-1, cells.ravel()], return_inverse=True)[1][1:].reshape(shape) - 1


def _counts(y: Ints, groups: Ints, weights: Floats, shape: tuple[int, int]) -> Array:
    return np.bincount(groups * shape[1] + y, weights, shape[0] * shape[1]).reshape(shape)


def level_recalls(
    logs: Floats, membership: Floats, y: Ints, groups: Ints, weights: Floats
) -> Floats:
    """Return the (groups, classes) offsets for deciding by `logs + membership @ offsets`.

    They minimise the worst error that a fresh sample is expected to show, bounded as
    min over t of t + sum over cells of E[max(error - t, 0)]. A small cell's error is less certain,
    so it is held further below the rest. The search starts from, and is lightly tied to, the
    offsets that make every class equally likely in every group.
    """
    k, mass = logs.shape[1], weights / weights.sum()
    counts = _counts(y, groups, weights, shape := (membership.shape[1], k))
    cells = class_cells(y, groups, weights, shape)[groups, y]
    shares = (counts.sum(axis=0) + 1) / (counts.sum() + k)
    balanced = -np.log(counts + PRIOR_ROWS * shares)
    balanced -= balanced.mean(axis=1, keepdims=True)
    is_judged = np.unique(cells) >= 0
    if not is_judged.any():
        return balanced

    cells = np.unique(cells, return_inverse=True)[1]
    within = mass / np.bincount(cells, mass)[cells]
    doubts = np.hypot(DOUBT, 0.5 / np.sqrt(np.bincount(cells, weights)))
    scores, members = (np.ascontiguousarray(a.T, dtype=np.float32) for a in (logs, membership))
    is_own = np.arange(k)[:, None] == y

    def objective(point: Floats) -> tuple[float, Floats]:
        level, offsets = point[0], point[1:].reshape(balanced.shape)
        picked = special.softmax((scores + offsets.T.astype(np.float32) @ members) / SOFTNESS, 0)
        right = (picked * is_own).sum(axis=0)
        z = (1 - np.bincount(cells, within * right) - level) / doubts
        above = special.ndtr(z) * is_judged
        excess = doubts * (z * above + is_judged * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
        pull = (above[cells] * within + ACCURACY_PRICE * mass) * right / SOFTNESS
        by_offset = members @ ((picked - is_own) * pull.astype(np.float32)).T
        drift = (offsets - balanced).ravel()
        value = level + excess.sum() - ACCURACY_PRICE * mass @ right + ANCHOR * drift @ drift / 2
        return value, np.r_[1 - above.sum(), by_offset.ravel() + ANCHOR * drift]

    start = np.r_[0.25, balanced.ravel()]
    step = np.r_[0.05, np.ones(balanced.size)]
    return minimise(objective, start, step)[1:].reshape(balanced.shape)
