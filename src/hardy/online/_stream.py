"""When to step and when to review, for one fit or for one fit an action."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from hardy._types import Floats
from hardy.online._memory import HORIZON, INPUTS, TARGET, TIME, WEIGHT, Memory
from hardy.online._survey import Survey
from hardy.online._track import Track

REVIEW_GROWTH, YOUNG = 6, 100  # reviews come at doubling ages until then
LONGEST_WAIT = 32  # for a review, in buffers


@dataclass
class Stream:
    """Steps and reviews fall at fixed counts of rows, so batches change no result.

    Both grow rarer as the fit ages, up to a fixed interval, and a fit that is overturned is young
    again. `pace` is the number of steps in which its age grows by about e times.
    """

    width: int
    share: float
    half_life: float
    seed: int
    pace: int
    only_ranks: bool = False
    tracks: list[Track] = field(default_factory=list)
    survey: Survey | None = None
    time: int = 0
    born: int = 0
    reviewed: int = 0
    is_in_doubt: bool = False

    def add_track(self) -> None:
        self.tracks.append(Track.empty(self.width))

    def widen(self, width: int) -> None:
        """Add columns that have been 0 so far."""
        for track in self.tracks:
            track.widen(width)
        self.width, self.survey = width, self.survey and self.survey.widened(width)

    def add(self, which: int, row: Floats, y: float, weight: float) -> list[int] | None:
        """Take one event. Return the tracks whose fit has changed, if any has."""
        track = self.tracks[which]
        memory = track.memory
        event = memory.buffer[memory.filled]
        self.time += 1
        event[TARGET], event[WEIGHT], event[TIME], event[INPUTS] = y, weight, self.time, row
        memory.filled += 1
        return self._advance(which) if memory.filled == track.due else None

    def extend(self, X: Floats, y: Floats, weights: Floats) -> tuple[int, bool]:
        """Take the first of these events, up to the next step. Return how many, and if it came."""
        (track,) = self.tracks
        count = min(len(y), track.due - track.memory.filled)
        events = track.memory.buffer[track.memory.filled :][:count]
        events[:, TARGET], events[:, WEIGHT] = y[:count], weights[:count]
        events[:, TIME], events[:, INPUTS] = np.arange(1, count + 1) + self.time, X[:count]
        self.time += count
        track.memory.filled += count
        return count, track.memory.filled == track.due and bool(self._advance(0))

    def plane(self, which: int) -> Floats:
        """Return a track's coefficients for the raw columns, with the intercept last."""
        if self.survey is None:
            return np.zeros(self.width + 1)
        plane = self.survey.raw(self.tracks[which].coef * self.survey.spread)
        plane[-1] += self.survey.feedback.centre
        return plane

    def trusts(self, which: int, y: float, residual: float) -> bool:
        """Say whether such an event would count, if its inputs were of a usual kind."""
        if self.survey is None:
            return False
        track, feedback = self.tracks[which], self.survey.feedback
        if y in feedback.fills:
            return False
        if track.limit == inf:
            return abs(y - feedback.centre) <= feedback.reach
        return abs(residual) <= track.limit * track.noise * self.survey.spread

    def bounds(self) -> tuple[float, float]:
        return (self.survey.feedback.low, self.survey.feedback.high) if self.survey else (-inf, inf)

    def _advance(self, which: int) -> list[int]:
        track, changed = self.tracks[which], [which]
        pending = track.memory.tamed()
        self.is_in_doubt = (
            self.is_in_doubt or not self.survey or self.survey.is_surprised_by(pending)
        )
        if self._is_review_due(track.memory):
            changed = self.review()
        assert self.survey is not None
        track.fade(self.time, self.half_life)
        self.is_in_doubt |= track.step(self.survey, self.half_life, self.seed)
        rows = track.memory.passed + track.memory.filled
        wait = min(rows, self.time - self.born + self.width, self.half_life) // self.pace
        track.due = min(track.memory.filled + max(int(wait), 1), len(track.memory.buffer))
        return changed

    def _is_review_due(self, memory: Memory) -> bool:
        waited, age = self.time - self.reviewed, self.reviewed - self.born
        buffers = len(memory.buffer) * len(self.tracks)
        if self.is_in_doubt:
            return waited >= min(age / 4, self.half_life / 4, buffers / 2)
        longest = min(self.half_life / 2, LONGEST_WAIT * buffers)
        return waited >= min(age if age < YOUNG else (REVIEW_GROWTH - 1) * age, longest)

    def review(self) -> list[int]:
        """Survey the remembered rows, and fit every track afresh."""
        since = self.time - HORIZON * self.half_life
        samples = [track.memory.voters(since)[0] for track in self.tracks]
        old = self.survey
        self.survey = survey = Survey.learn(samples, old, self.only_ranks)
        converter = survey.converter(old) if old else None
        is_overturned = False
        for track in self.tracks:
            track.fade(self.time, self.half_life)
            track.convert(converter, old or survey, survey)
            is_overturned |= track.review(survey, self.half_life, self.share)
        if is_overturned:
            self.born = max(self.born, self.time - len(self.tracks[0].memory.buffer) // 4)
        self.reviewed, self.is_in_doubt = self.time, False
        return list(range(len(self.tracks)))
