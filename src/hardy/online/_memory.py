"""The rows that a stream remembers: the latest ones, and a random sample of those before."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hardy._types import Floats

TARGET, WEIGHT, TIME, INPUTS = 0, 1, 2, slice(3, None)  # an event's columns
LARGEST = 1e60  # values are clipped here, so that their squares stay finite in any units

BUFFER, BUFFER_PER_COLUMN = 768, 4
SAMPLE, SAMPLE_PER_COLUMN = 1792, 12
HORIZON = 2  # in half-lives: older rows get no vote on which fit is right


@dataclass
class Memory:
    buffer: Floats
    sample: Floats
    filled: int = 0
    passed: int = 0  # the rows that have left the buffer

    @classmethod
    def empty(cls, width: int) -> Self:
        rows = np.zeros((0, INPUTS.start + width))
        memory = cls(rows, rows)
        memory.widen(width)
        return memory

    @property
    def width(self) -> int:
        return self.buffer.shape[1] - INPUTS.start

    @property
    def pending(self) -> Floats:
        return self.buffer[: self.filled]

    def tamed(self) -> Floats:
        """Return the pending rows, clipped now since that is too slow as each comes."""
        rows = self.pending
        return rows if np.vdot(rows, rows) < LARGEST**2 else rows.clip(-LARGEST, LARGEST, out=rows)

    def widen(self, width: int) -> None:
        more = (0, width - self.width)
        longer = (0, max(BUFFER, BUFFER_PER_COLUMN * width) - len(self.buffer))
        self.buffer, self.sample = (
            np.pad(self.buffer, (longer, more)),
            np.pad(self.sample, ((0, 0), more)),
        )

    def voters(self, since: float) -> tuple[Floats, int]:
        """Return the rows from that time on, and how many of them come before the pending ones."""
        events = np.concatenate([self.sample, self.tamed()])
        is_recent = events[:, TIME] >= since
        settled = np.count_nonzero(is_recent[: len(self.sample)])
        return events if is_recent.all() else events[is_recent], int(settled)

    def flush(self, half_life: float, seed: int) -> None:
        """Empty the buffer into a reservoir sample, where rows last as long as they count."""
        rows, size = self.pending, max(SAMPLE, SAMPLE_PER_COLUMN * self.width)
        if room := size - len(self.sample):
            self.sample, rows = np.concatenate([self.sample, rows[:room]]), rows[room:]
        self.passed, self.filled = self.passed + self.filled, 0
        span = max(min(self.passed, half_life / np.log(2)), size)
        places = (np.random.default_rng(seed + self.passed).random(len(rows)) * span).astype(int)
        self.sample[places[places < size]] = rows[places < size]
