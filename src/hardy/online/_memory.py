"""The rows that a stream remembers: the latest ones, and a random sample of those before."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hardy._types import Floats

TARGET, WEIGHT, TIME, INPUTS = 0, 1, 2, slice(3, None)  # an event's columns
LARGEST = 1e60  # values are clipped here, so that their squares stay finite in any units

BUFFER, BUFFER_PER_COLUMN = 512, 4
SAMPLE, SAMPLE_PER_COLUMN = 1536, 12
HORIZON = 2  # in half-lives: older rows get no vote on which fit is right


@dataclass
class Memory:
    buffer: Floats
    sample: Floats
    priority: Floats  # the sample holds the rows with the highest
    filled: int = 0
    passed: int = 0  # the rows that have left the buffer

    @classmethod
    def empty(cls, width: int) -> Self:
        rows = np.zeros((0, INPUTS.start + width))
        memory = cls(rows, rows, np.zeros(0))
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
        return self.pending.clip(-LARGEST, LARGEST, out=self.pending)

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
        """Empty the buffer. A row's chance to be in the sample halves with each half-life."""
        rows, size = self.pending, max(SAMPLE, SAMPLE_PER_COLUMN * self.width)
        luck = np.random.default_rng([seed, self.passed]).gumbel(size=len(rows))
        priority = luck + np.log(2) * rows[:, TIME] / half_life
        if room := size - len(self.sample):
            self.sample = np.concatenate([self.sample, rows[:room]])
            self.priority = np.append(self.priority, priority[:room])
        rivals = room + np.flatnonzero(priority[room:] > self.priority.min())
        if len(rivals):
            weakest = np.argpartition(self.priority, len(rivals))[: len(rivals)]
            weakest, rivals = (
                weakest[self.priority[weakest].argsort()],
                rivals[(-priority[rivals]).argsort()],
            )
            wins = priority[rivals] > self.priority[weakest]
            self.sample[weakest[wins]], self.priority[weakest[wins]] = (
                rows[rivals[wins]],
                priority[rivals[wins]],
            )
        self.passed, self.filled = self.passed + self.filled, 0
