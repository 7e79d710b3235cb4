"""The standard units of a stream, learned again from time to time on the rows that it remembers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from hardy._types import Floats, Mask
from hardy.linear import Scaling
from hardy.moments import median_units
from hardy.online._feedback import Feedback
from hardy.online._memory import INPUTS, TARGET, WEIGHT

FARTHEST = 1e30
LONGEST = 12.0  # standard units a column: the longer a row is past this, the less it pulls
HEAVIEST = 100.0  # median weights
WILD = 20.0  # median deviations
FEW = 5
CHANCE = 1e-4
RESCALED = 100.0  # a unit that shrinks by more than this was wrong


@dataclass(frozen=True)
class Survey:
    centre: Floats
    scale: Floats
    is_constant: Mask  # the scale of such a column is a guess
    is_thin: Mask  # that of such a column rests on a few values at most
    weight: float
    feedback: Feedback

    @classmethod
    def learn(cls, samples: list[Floats], before: Self | None, only_ranks: bool) -> Self:
        """Survey one sample for each action.

        A lone repeated value cannot change how actions rank unless it depends on them, and then it
        is an outcome. So if `only_ranks`, it always counts.
        """
        events = np.concatenate(samples)
        centre, scale = median_units(events[:, INPUTS])
        is_constant = np.isinf(scale)
        scale[is_constant] = np.where(centre, np.abs(centre), 1)[is_constant]
        bounded = ((events[:, INPUTS] - centre) / scale).clip(-WILD, WILD)
        scale *= np.maximum(np.vecdot(bounded.T, bounded.T) / len(events), 1) ** 0.5
        if before is not None:
            known = np.flatnonzero(is_constant & ~before.is_constant)
            scale[known], is_constant[known] = before.scale[known], False

        def are_outcomes(marked: Mask, count: int) -> bool:
            if only_ranks and count == 1:
                return True
            return _depends(marked, [_design(rows[:, INPUTS], centre, scale) for rows in samples])

        weight = float(np.sort(events[:, WEIGHT])[(len(events) - 1) // 2])
        feedback = Feedback.learn(events[:, TARGET], are_outcomes)
        return cls(
            centre, scale, is_constant, np.count_nonzero(bounded, axis=0) < FEW, weight, feedback
        )

    @property
    def spread(self) -> float:
        return self.feedback.spread or 1.0

    def __call__(self, events: Floats) -> tuple[Floats, Floats]:
        """Return the standard columns, then ones, then the target; and each row's weight."""
        table = _design(events[:, INPUTS], self.centre, self.scale, spare=1)
        table[:, -1] = (events[:, TARGET] - self.feedback.centre) / self.spread
        weights = np.minimum(events[:, WEIGHT] / self.weight, HEAVIEST)
        lengths = np.vecdot(table[:, :-1], table[:, :-1]) / (LONGEST**2 * (len(self.scale) + 1))
        if np.vdot(table, table) > FARTHEST:
            table.clip(-FARTHEST, FARTHEST, out=table)
        return table, weights / np.maximum(lengths, 1).clip(0, FARTHEST**4) ** 2

    def is_surprised_by(self, events: Floats) -> bool:
        if self.is_thin.any():
            moves = np.abs(events[:, INPUTS] - self.centre)[:, self.is_thin]
            usual = np.where(self.is_constant, np.inf, self.scale / RESCALED)[self.is_thin]
            if np.any((moves > 0) & (moves < usual)):
                return True
        return self.feedback.is_surprised_by(events[:, TARGET])

    def raw(self, coef: Floats) -> Floats:
        """Return coefficients for the raw columns. The intercept is last on the first axis."""
        return Scaling(self.centre, self.scale, has_intercept=True).restore(coef)

    def converter(self, old: Self) -> Floats | None:
        """Return the matrix that takes rows of the old standard table to rows of this one.

        None if a wild value had set the old units, so that nothing learned in them is of use.
        """
        (centre, scale), (old_centre, old_scale) = self._units(), old._units()
        was_measured = np.append(~old.is_constant, (True, old.feedback.spread > 0))
        ratio = old_scale / scale
        if ratio[was_measured].max() > RESCALED:
            return None
        matrix = np.diag(ratio.clip(1 / FARTHEST, FARTHEST))
        matrix[-2] += ((old_centre - centre) / scale).clip(-FARTHEST, FARTHEST)
        return matrix

    def _units(self) -> tuple[Floats, Floats]:
        return np.append(self.centre, (0, self.feedback.centre)), np.append(
            self.scale, (1, self.spread)
        )

    def widened(self, width: int) -> Self:
        """Add columns that have been 0 so far."""
        more = (0, width - len(self.scale))
        return replace(
            self,
            centre=np.pad(self.centre, more),
            scale=np.pad(self.scale, more, constant_values=1),
            is_constant=np.pad(self.is_constant, more, constant_values=True),
            is_thin=np.pad(self.is_thin, more, constant_values=True),
        )


def _design(inputs: Floats, centre: Floats, scale: Floats, spare: int = 0) -> Floats:
    n, d = inputs.shape
    table = np.empty((n, d + 1 + spare))
    standard = inputs - centre
    standard *= 1 / scale
    table[:, :d] = standard
    table[:, d] = 1
    return table


def _depends(marked: Mask, tables: list[Floats]) -> bool:
    """Say whether the inputs or the action tell which rows are marked, by a chi-square test."""
    scores = (marked - marked.mean()) / marked.std()
    ends = np.cumsum([len(table) for table in tables])
    explained, freedom = 0.0, -1
    for table, part in zip(tables, np.split(scores, ends[:-1]), strict=True):
        bounded = table.clip(-LONGEST, LONGEST)
        coef, _, rank, _ = np.linalg.lstsq(bounded.T @ bounded, part @ bounded)
        explained, freedom = explained + part @ bounded @ coef, freedom + rank
    return bool(special.chdtrc(max(freedom, 1), max(explained, 0)) < CHANCE)
