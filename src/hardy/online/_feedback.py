"""What a stream's feedback is like, apart from any fit: measurements, or events such as clicks.

Residuals cannot judge everything. A click is far from its expected value and honest, while a zero
written by a dropped connection can lie well within the noise. Repeated values tell these apart.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from hardy._types import Floats, Ints, Mask

FEW_LEVELS = 12
MIN_REPEATS, MIN_REPEATED_SHARE = 5, 0.01
SPIKE = 4  # times as common as the values beside it
WILD = 50  # times the median deviation
WILD_FOR_THE_SMALL = 1000  # times the small deviations, as wild ones may outnumber rare events
EDGE = 0.01  # the share of other values that may lie beyond an outcome


@dataclass(frozen=True)
class Feedback:
    centre: float
    spread: float  # 0 while all feedback is the same
    reach: float  # how far from the centre a value that is not wild can be
    repeated: list[float]
    fills: list[float]  # values written over the feedback, whatever the inputs
    is_events: bool  # all that is not wild counts, however far it is from the fit
    low: float = -np.inf  # outcomes that the feedback does not pass
    high: float = np.inf

    @classmethod
    def learn(cls, y: Floats, are_outcomes: Callable[[Mask, int], bool]) -> Self:
        """`are_outcomes(rows, count)` says if so many values, repeated in those rows, are real."""
        centre, spread, reach = location(y)
        is_tame = np.abs(y - centre) <= reach
        values, counts = np.unique(y, return_counts=True)
        is_repeated = counts >= max(MIN_REPEATS, MIN_REPEATED_SHARE * len(y))
        repeated, tame = values[is_repeated].tolist(), values[np.abs(values - centre) <= reach]
        if len(tame) == 2 and repeated:
            low, high = tame.tolist()
            middle, half = (low + high) / 2, (high - low) / 2
            return cls(middle, half, reach + half, repeated, [], True, low, high)
        is_common = 2 * counts >= is_tame.sum()
        spikes = values[(is_repeated & _stands_out(counts)) | is_common]
        marked = np.isin(y, spikes)
        low, high = _edges(spikes, y[is_tame & ~marked])
        is_events = len(tame) <= FEW_LEVELS or 2 * np.sum(marked & is_tame) >= is_tame.sum()
        if not is_events and (edges := np.isfinite([low, high]).sum()):
            is_events = are_outcomes(marked, int(edges))
        if is_events:
            return cls(centre, spread, reach, repeated, [], True, low, high)
        if len(spikes):
            centre, spread, reach = location(y[~marked])
        return cls(centre, spread, reach, repeated, spikes.tolist(), False)

    def is_eligible(self, y: Floats, has_fit: bool) -> Mask:
        """Mark the values that may count. A fit can vouch for one that looks wild."""
        eligible = np.ones(len(y), bool) if has_fit else np.abs(y - self.centre) <= self.reach
        for fill in self.fills:
            eligible &= y != fill
        return eligible

    def is_surprised_by(self, y: Floats) -> bool:
        """Say whether these values vary or repeat in a way that the surveyed ones did not."""
        if not self.spread:
            return bool(np.any(y != self.centre))
        ordered, run = np.sort(y), max(MIN_REPEATS, int(3 * MIN_REPEATED_SHARE * len(y)))
        runs = ordered[run:][ordered[run:] == ordered[:-run]]
        return not set(runs.tolist()) <= set(self.repeated)


def location(y: Floats) -> tuple[float, float, float]:
    """Return the centre, spread and reach. For rare events the spread is their deviation's."""
    centre = float(np.partition(y, len(y) // 2)[len(y) // 2])
    sizes = np.sort(np.abs(y[y != centre] - centre))
    if not len(sizes):
        return centre, 0.0, 0.0
    reach = min(WILD * sizes[(len(sizes) - 1) // 2], WILD_FOR_THE_SMALL * sizes[len(sizes) // 20])
    count = int(sizes.searchsorted(reach, "right"))
    share = count / (len(y) - len(sizes) + count)
    return centre, float(sizes[(count - 1) // 2] * share**0.5), float(reach)


def _stands_out(counts: Ints) -> Mask:
    return counts >= SPIKE * ndimage.median_filter(counts, 7, mode="mirror")


def _edges(spikes: Floats, others: Floats) -> tuple[float, float]:
    """Return the spikes just below and above the other values, such as the 0 of "no sale"."""
    if not len(spikes) or not len(others):
        return -np.inf, np.inf
    least, middle, most = np.quantile(others, [EDGE, 0.5, 1 - EDGE])
    near = spikes[np.abs(spikes - middle) <= abs(middle) + 2 * (most - least)]
    below, above = near[near < least].tolist(), near[near > most].tolist()
    return max(below, default=-np.inf), min(above, default=np.inf)
