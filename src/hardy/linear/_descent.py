"""Minimising a risk of a linear model's losses.

The risk solves its own inner problem at every step, so this needs no dual variables. Corners, of
the risk and of the loss, are rounded over a width that shrinks until the exact objective stalls.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from hardy._solver import minimise
from hardy._types import Floats
from hardy.linear._transport import Transport
from hardy.risks import Average, Batch, Risk, Trimmed, checked_risk

# From scores and a width to round corners over, to each row's loss and its slopes in the scores.
RowLoss: TypeAlias = Callable[[Floats, float], tuple[Floats, Floats]]

WIDTHS = 10.0 ** -np.arange(1, 8)  # relative to the objective
STALLED, MAX_STEPS = 1e-5, 1000
TOLERANCE, SMOOTH_ROWS = 1e-7, 20_000  # with fewer rows the objective is jagged, and needs finer
MAX_WHITENED_COLUMNS = 1000
MAX_TRIMMINGS = 20


@dataclass
class Descent:
    """The last column of `rows` is for the intercept. `penalty` is each column's `l2`."""

    rows: Any
    loss: RowLoss
    penalty: Floats
    batch: Batch  # all but the losses
    coef: Floats  # (columns, outputs)
    transport: Transport | None = None

    def __post_init__(self) -> None:
        self._basis = whitening(self.rows, self.batch.mass, self.penalty)

    def run(self, risk: Risk) -> Floats:
        if not isinstance(risk, Trimmed):
            self._solve(risk, self.batch)
            return self.coef
        # Alternate between choosing the rows and fitting them. The average goes first, as a risk
        # that leans on the largest losses would be held by the very rows that it should drop.
        self._solve(Average(), self.batch)
        self._alternate(risk, Average())
        if risk.risk is not None:
            self._alternate(risk, checked_risk(risk.risk))
        return self.coef

    def _alternate(self, trimmed: Trimmed, inner: Risk) -> None:
        least, best = np.inf, self.coef
        for _ in range(MAX_TRIMMINGS):
            losses = self.loss(self.rows @ self.coef, 0)[0]
            kept = trimmed.kept(replace(self.batch, losses=losses))
            value = self._solve(inner, replace(self.batch, mass=kept))
            if value > least * (1 - 10 * STALLED):
                break
            least, best = value, self.coef
        self.coef = self.coef if value < least else best

    def _solve(self, risk: Risk, batch: Batch) -> float:
        """Move `coef` to the optimum, and return the objective there."""
        value = self._objective(risk, batch, self.coef)[0]
        for width in WIDTHS:
            if value <= 0:
                break
            smoothed, before = replace(batch, smoothing=width * value), value
            self._descend(risk, smoothed, value)
            while self.transport and self.transport.extend():
                self._descend(risk, smoothed, value)
            value = self._objective(risk, batch, self.coef)[0]
            if abs(before - value) < STALLED * value and width < WIDTHS[1]:
                break
        return value

    def _descend(self, risk: Risk, batch: Batch, unit: float) -> None:
        size, origin, transport = self.coef.size, self.coef, self.transport

        def moved(point: Floats) -> Floats:
            if transport:
                transport.flows = point[size:]
            return origin + self._basis @ point[:size].reshape(origin.shape)

        def objective(point: Floats) -> tuple[float, Floats]:
            value, gradient = self._objective(risk, batch, moved(point))
            whitened = (self._basis.T @ gradient).ravel()
            return value / unit, np.r_[whitened, transport.slopes() if transport else []] / unit

        flows = transport.flows if transport else np.empty(0)
        sizes = [size, len(flows)]
        step = np.repeat([1, 0.2 * len(batch.mass) ** -0.5], sizes) * min(unit, 1) ** 0.5
        bounds = (np.repeat([-np.inf, 0], sizes), np.full(sum(sizes), np.inf))
        tolerance = TOLERANCE * min(len(batch.mass) / SMOOTH_ROWS, 1)
        descend = partial(minimise, tolerance=tolerance, max_steps=MAX_STEPS)
        start = np.r_[np.zeros(size), flows]
        self.coef = moved(descend(objective, start, step, bounds if transport else None))

    def _objective(self, risk: Risk, batch: Batch, coef: Floats) -> tuple[float, Floats]:
        losses, slopes = self.loss(self.rows @ coef, batch.smoothing)
        weigh = partial(self.transport.weigh, risk) if self.transport else risk.weigh
        weights, value, _ = weigh(replace(batch, losses=losses))
        shrinkage = self.penalty[:, None] * coef
        gradient = self.rows.T @ (slopes * weights[:, None]) + shrinkage
        return value + np.vdot(shrinkage, coef) / 2, gradient


def whitening(rows: Any, mass: Floats, penalty: Floats) -> Any:
    """Return a basis of coefficients in which the squared loss is about equally curved."""
    if sparse.issparse(rows) or rows.shape[1] > MAX_WHITENED_COLUMNS:
        squares = rows.power(2) if sparse.issparse(rows) else rows**2
        return sparse.diags_array((squares.T @ mass + penalty + 1e-12) ** -0.5)
    curvature = rows.T @ (rows * mass[:, None]) + np.diag(penalty)
    scale = (curvature.diagonal() + 1e-12) ** -0.5
    values, vectors = np.linalg.eigh(scale[:, None] * curvature * scale)
    return scale[:, None] * vectors * np.where(values > 1e-11, values.clip(1e-11) ** -0.5, 0)
