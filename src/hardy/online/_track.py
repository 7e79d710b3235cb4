"""One linear fit that follows a stream.

A step is cheap: it admits the pending rows that the fit can explain, and solves. A review runs the
trimmed solver on the remembered rows, and so can overturn the fit and all that it has admitted.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dtrtri

from hardy._types import Floats, Mask
from hardy.linear import DenseSquares, outnumbers, retrim
from hardy.online._memory import HORIZON, TARGET, TIME, Memory
from hardy.online._survey import Survey

RIDGE = 0.25  # for each column, in rows, if the noise were as wide as the feedback
JITTER = 1e-11
SMALL = 128  # past this, SciPy's BLAS starts threads, which fight NumPy's
HINGE_PASSES = 3
MORE_REFUSED = 5  # standard errors
CONFLICT, CONFLICT_PER_COLUMN = 30, 4  # an excess squared error, in units of the noise
MIN_PERSISTENCE, PERSISTENCE_ERRORS = 0.2, 5


@dataclass
class Track:
    """Everything here but the memory is in the standard units of the stream's survey."""

    memory: Memory
    settled: Floats  # the Gram matrix of the admitted rows that have left the buffer
    refused: Floats  # that of the other rows, since the last review
    admitted: Floats  # with the pending rows
    coef: Floats
    root: Floats  # `|row @ root|^2` is the row's leverage
    lags: Floats  # over consecutive admitted residuals: their count, products and squares
    noise: float = 1.0
    limit: float = np.inf  # how many times the noise an admitted residual may be
    refusal: float | None = None  # the share of rows refused just after the last review
    persistence: float = 0.0  # how much of a residual the next one repeats
    clock: int = 0  # the time up to which the matrices have faded
    due: int = 1  # how full the buffer is at the next step

    @classmethod
    def empty(cls, width: int) -> Self:
        p = width + 1
        settled, refused, admitted = np.zeros((3, p + 1, p + 1))
        root = np.eye(p) / (RIDGE * p) ** 0.5
        return cls(Memory.empty(width), settled, refused, admitted, np.zeros(p), root, np.zeros(3))

    def widen(self, width: int) -> None:
        """Add columns that have been 0 so far."""
        blank, known = Track.empty(width), np.r_[: self.memory.width, width, width + 1]
        both, inputs = np.ix_(known, known), np.ix_(known[:-1], known[:-1])
        blank.settled[both], blank.refused[both] = self.settled, self.refused
        blank.coef[known[:-1]], blank.root[inputs] = self.coef, self.root
        self.settled, self.refused = blank.settled, blank.refused
        self.coef, self.root = blank.coef, blank.root
        self.memory.widen(width)

    def convert(self, converter: Floats | None, old: Survey, new: Survey) -> None:
        """Move to the new survey's units, or start again if there is no converter."""
        blank = Track.empty(len(new.scale))
        self.refused, self.refusal, self.root = blank.refused, None, blank.root
        if converter is None:
            self.settled, self.coef, self.noise, self.limit = blank.settled, blank.coef, 1.0, np.inf
            return
        self.settled = converter.T @ self.settled @ converter * (old.weight / new.weight)
        self.noise *= old.spread / new.spread if self.limit < np.inf else 1
        coef = self.coef * converter[-1, -1] / converter.diagonal()[:-1]
        coef[-1] += converter[-2, -1] - converter[-2, :-2] @ coef[:-1]
        self.coef = coef

    def fade(self, now: int, half_life: float) -> None:
        if half_life < np.inf:
            share = 0.5 ** ((now - self.clock) / half_life)
            self.settled, self.refused = self.settled * share, self.refused * share
        self.clock = now

    def step(self, survey: Survey, half_life: float, seed: int) -> bool:
        """Refit with the pending rows. Return whether the refused ones call the fit in doubt."""
        events = self.memory.pending
        table, weights = self._standard(events, survey, half_life)
        residuals = table @ np.append(-self.coef, 1)
        eligible = survey.feedback.is_eligible(events[:, TARGET], self.limit < np.inf)
        kept = eligible & self._is_admitted(table, residuals, events[:, TARGET], survey)
        admitted, refused = self.settled + _gram(table, weights * kept), self.refused
        self._adopt(admitted)
        if is_gated := self.limit < np.inf:
            refused = refused + _gram(table, weights * (eligible & ~kept))
        lags = self.lags + _lags(residuals * survey.spread, kept)
        self.persistence = _persistence(*lags.tolist())
        if len(events) == len(self.memory.buffer):
            self.settled, self.refused, self.lags = admitted, refused, lags / 2
            self.memory.flush(half_life, seed)
        return is_gated and (
            self._refuses_more(eligible & ~kept)
            or outnumbers(refused[:-1, :-1], admitted[:-1, :-1])
        )

    def _refuses_more(self, is_refused: Mask) -> bool:
        """The noise may have grown, or the level drifted."""
        share = np.count_nonzero(is_refused) / len(is_refused)
        self.refusal = share if self.refusal is None else self.refusal
        return bool(share > self.refusal + MORE_REFUSED * (share / len(is_refused)) ** 0.5)

    def review(self, survey: Survey, half_life: float, share: float) -> bool:
        """Fit the remembered rows afresh. Return whether that overturned the settled ones."""
        events, older = self.memory.voters(self.clock - HORIZON * half_life)
        table, weights = self._standard(events, survey, half_life)
        kept = self._trusted(table, weights, events[:, TARGET], survey, share)
        own, pending = (_gram(table[s], (weights * kept)[s]) for s in (np.s_[:], np.s_[older:]))
        self._adopt(own)
        is_whole = older == self.memory.passed
        is_overturned = not is_whole and self._conflicts(self.settled + pending, own, table[kept])
        if is_whole or is_overturned or not self.settled.any():
            self.settled = _gram(table[:older], (weights * kept)[:older])
        self._adopt(self.settled + pending)
        return is_overturned

    def _standard(self, events: Floats, survey: Survey, half_life: float) -> tuple[Floats, Floats]:
        table, weights = survey(events)
        if half_life < np.inf:
            weights *= 0.5 ** ((self.clock - events[:, TIME]) / half_life)
        return table, weights

    def _is_admitted(self, table: Floats, residuals: Floats, y: Floats, survey: Survey) -> Mask:
        if self.limit == np.inf:
            # Past an outcome that bounds the feedback, the prediction is that outcome: no error.
            is_below = (y == survey.feedback.low) & (residuals > 0)
            return ~(is_below | ((y == survey.feedback.high) & (residuals < 0)))
        sizes = np.abs(residuals) / (self.limit * self.noise)
        doubtful = np.flatnonzero(sizes > 1)
        along = table[doubtful, :-1] @ self.root
        sizes[doubtful] /= np.sqrt(1 + np.vecdot(along, along))
        return sizes <= 1

    def _trusted(
        self, table: Floats, weights: Floats, y: Floats, survey: Survey, share: float
    ) -> Mask:
        """Choose the rows to believe, and set the noise and the limit for the steps to come."""
        p, kept = len(self.coef), survey.feedback.is_eligible(y, has_fit=True)
        if share and not survey.feedback.is_events and kept.sum() >= 2 * p + 8:
            problem = DenseSquares(table[kept], weights[kept], np.zeros(p))
            solution = retrim(problem.adopt(self.coef), share)
            self.noise, self.limit = solution.noise, solution.limit
            kept[kept] = solution.kept
            return kept
        self.noise, self.limit = 1.0, np.inf
        kept = eligible = survey.feedback.is_eligible(y, has_fit=False)
        for _ in range(
            HINGE_PASSES * np.isfinite([survey.feedback.low, survey.feedback.high]).any()
        ):
            kept = eligible & self._is_admitted(table, table @ np.append(-self.coef, 1), y, survey)
            self.coef = self._solve(_gram(table, weights * kept))[0]
        return kept

    def _conflicts(self, history: Floats, own: Floats, rows: Floats) -> bool:
        """Say whether the fit of all history does worse on the sample than chance explains."""
        if len(rows) <= 2 * len(self.coef):
            return False
        gap, squares = self._solve(history)[0] - self.coef, (rows @ np.append(-self.coef, 1)) ** 2
        chance = (CONFLICT + CONFLICT_PER_COLUMN * len(gap)) * squares.mean() + 3 * squares.max()
        return bool(gap @ own[:-1, :-1] @ gap > chance * own[-2, -2] / len(rows))

    def _adopt(self, gram: Floats) -> None:
        self.admitted, (self.coef, self.root) = gram, self._solve(gram)

    def _solve(self, gram: Floats) -> tuple[Floats, Floats]:
        system = gram[:-1, :-1].copy()
        diagonal = np.einsum("ii->i", system)
        diagonal += RIDGE * len(system) * min(self.noise, 1) ** 2 + JITTER * (1 + diagonal)
        upper = np.linalg.cholesky(system).T
        root = (
            np.ascontiguousarray(dtrtri(upper)[0]) if len(upper) <= SMALL else np.linalg.inv(upper)
        )
        return root @ (gram[:-1, -1] @ root), root


def _gram(table: Floats, weights: Floats) -> Floats:
    (used,) = weights.nonzero()
    rows, factors = table.take(used, axis=0), weights[used]
    if (factors != 1).any():
        rows *= np.sqrt(factors[:, None])
    return rows.T @ rows


def _lags(residuals: Floats, kept: Mask) -> Floats:
    counted, pairs = residuals * kept, np.count_nonzero(kept[1:] & kept[:-1])
    squares = counted @ counted * pairs / (np.count_nonzero(kept) or 1)
    return np.array([pairs, counted[1:] @ counted[:-1], squares])


def _persistence(count: float, products: float, squares: float) -> float:
    correlation = products / squares if squares else 0.0
    is_clear = correlation > MIN_PERSISTENCE and correlation * count**0.5 > PERSISTENCE_ERRORS
    return min(correlation, 1) if is_clear else 0.0
