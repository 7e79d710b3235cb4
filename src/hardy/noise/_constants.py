"""Repeated target values: true spikes, such as a zero claim, and values written over the target."""

from dataclasses import dataclass

import numpy as np

from hardy._types import Floats, Mask

MAX_CONSTANTS = 4
MIN_ROWS = 5
MAX_RATE = 0.45
TRUE_SPIKE = 0.03  # the share of rows from which a true spike would distort the law of the rest
HEAP = 0.02  # the share of rows that an ordinary round number may well have
FAR = 2.0  # standard deviations
MIN_FAR_SHARE = 0.3


@dataclass(frozen=True)
class Constant:
    value: float
    rate: float = 0.0  # of being written over a target; 0 for a true spike
    reach: float = 0.0  # how near to a prediction the value is plausible
    near_suspicion: float = 0.0

    def suspicion(self, predicted: Floats) -> Floats:
        is_near = np.abs(predicted - self.value) <= self.reach
        return np.where(is_near, self.near_suspicion, float(self.rate > 0))


def find_constants(y: Floats, predicted: Floats, trusted: Mask) -> list[Constant]:
    """Find the values that tower over their neighbours, and judge each.

    A value counts as written over the target only if it is implausible for many rows, and yet about
    as common among those as among all.
    """
    values, counts = np.unique(y, return_counts=True)
    gaps = np.diff(values)
    adjoins = gaps <= 20 * np.median(gaps) if len(gaps) else gaps
    neighbours = np.maximum(np.r_[0, counts[:-1] * adjoins], np.r_[counts[1:] * adjoins, 0])
    towers = np.flatnonzero(counts >= np.maximum(5 * neighbours, max(MIN_ROWS, 0.005 * len(y))))
    constants = []
    for value in values[towers[np.argsort(-counts[towers])][:MAX_CONSTANTS]].tolist():
        has_it = y == value
        share, rest = has_it.mean(), ~has_it
        reach = FAR * 1.48 * np.median(np.abs(y - predicted)[rest]) if rest.any() else np.inf
        is_far = np.abs(predicted - value) > reach
        rate = has_it[is_far].mean() if is_far.mean() >= MIN_FAR_SHARE else 0.0
        is_verified = has_it[trusted].sum() >= max(2, 0.5 * share * trusted.sum())
        farthest = has_it[np.argsort(-np.abs(predicted - value))[: len(y) // 3]]
        expected = share * len(farthest)
        is_flat = farthest.sum() >= 0.7 * expected - np.sqrt(expected)
        is_heap = share < HEAP and 0.05 < np.mean(y < value) < 0.95  # people round their answers
        if is_flat and not is_heap and 0.7 * share <= rate <= MAX_RATE and not is_verified:
            near = has_it[~is_far].mean() if not is_far.all() else 0.0
            near_suspicion = 1.0 if near < 1.3 * rate else rate / near
            constants.append(Constant(value, float(rate), float(reach), float(near_suspicion)))
        elif share >= TRUE_SPIKE:
            constants.append(Constant(value))
    return constants
