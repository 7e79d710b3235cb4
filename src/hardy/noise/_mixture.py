"""The likelihood of a numeric target as a mixture of sound rows and faults, and its maximisation.

A sound target has a skewed, heavy-tailed, single-peaked law around its held-out prediction. With
u = (y - centre) / scale, it is Johnson's logistic family:

    (asinh(tail * u * cosh(skew) + sinh(skew)) - skew) / tail  is standard logistic.

Written so, centre and scale fix the median and the density there, whatever the skew and tail.
Centre, scale and skew vary with the prediction. The family covers incomes and claims, so a fault
has to be a second peak, or a spread that no tail explains.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from hardy._solver import minimise
from hardy._types import Floats

Kind: TypeAlias = Literal["shift", "factor", "shuffled", "wild"]

MIN_TAIL = 0.32  # real errors have tails, which must not all be put down to faults
MAX_TAIL = 1.2  # the chance of a residual beyond r falls at least as fast as r ** (-1 / MAX_TAIL)


@dataclass(frozen=True)
class Targets:
    """Standardised targets, with what is needed to say how likely each is."""

    y: Floats
    predicted: Floats
    basis: Floats  # (knots, rows): how far each prediction is at each knot
    weights: Floats


@dataclass(frozen=True)
class Fault:
    kind: Kind
    odds: float  # log-odds against a sound row
    size: float = 0.0  # the shift, the factor, or the scale of wild values
    law: tuple[Floats, Floats] | None = None  # shuffled values' log-density, on a grid

    def undo(self, y: Floats) -> Floats | None:
        """Return the sound value, unless the fault has destroyed it."""
        if self.kind == "shift":
            return y - self.size
        return y / self.size if self.kind == "factor" else None


@dataclass(frozen=True)
class Mixture:
    centre: Floats  # these three at each knot
    log_scale: Floats
    skew: Floats
    tail: float
    faults: tuple[Fault, ...] = ()

    @property
    def rates(self) -> Floats:
        """The share of sound rows, then of each fault."""
        return special.softmax([0, *(fault.odds for fault in self.faults)])

    def sound(self, values: Floats, targets: Targets) -> tuple[Floats, Floats]:
        """Return the log-density, and its slopes by centre, log-scale, skew and tail."""
        centre, log_scale, skew = np.array([self.centre, self.log_scale, self.skew]) @ targets.basis
        scale, cosh, sinh = np.exp(log_scale), np.cosh(skew), np.sinh(skew)
        stretched = self.tail * (values - targets.predicted - centre) / scale
        x = (stretched * cosh + sinh).clip(-1e100, 1e100)
        root = np.sqrt(1 + x * x)
        z = (np.arcsinh(x) - skew) / self.tail
        decay = np.exp(-np.abs(z))
        density = np.log(cosh / (root * (1 + decay) ** 2)) - log_scale - np.abs(z)
        by_z = np.copysign((1 - decay) / (1 + decay), -z)
        by_x = (by_z / self.tail - x / root) / root
        by_stretch = by_x * (x - sinh)
        return density, np.array(
            [
                -by_x * cosh * self.tail / scale,
                -by_stretch - 1,
                (by_stretch + 1) * sinh / cosh + by_x * cosh - by_z / self.tail,
                (by_stretch - by_z * z) / self.tail,
            ]
        )

    def marginal(self, targets: Targets) -> tuple[Floats, Floats]:
        """Return a grid, and on it the log-density of a sound target whose row is unknown."""
        grid = np.unique(np.quantile(targets.y, np.linspace(0, 1, 80)))
        rows = np.argsort(targets.predicted)[np.linspace(0, len(targets.y) - 1, 120).astype(int)]
        each = np.repeat(rows, len(grid))
        pairs = replace(
            targets,
            predicted=targets.predicted[each],
            basis=targets.basis[:, each],
        )
        densities = self.sound(np.tile(grid, len(rows)), pairs)[0].reshape(len(rows), -1)
        return grid, special.logsumexp(densities, axis=0) - np.log(len(rows))

    def faulty(
        self, fault: Fault, targets: Targets
    ) -> tuple[Floats, Floats | float, Floats | float]:
        """Return the log-density, its slopes as in `sound`, and its slope by the fault's size."""
        restored = fault.undo(targets.y)
        if restored is not None:
            density, slopes = self.sound(restored, targets)
            if fault.kind == "shift":
                return density, slopes, slopes[0]
            density = np.where(targets.y == 0, -1e3, density - np.log(abs(fault.size)))
            return density, slopes, (slopes[0] * restored - 1) / fault.size
        if fault.law is not None:
            return np.interp(targets.y, *fault.law), 0.0, 0.0
        spread = np.hypot(fault.size, targets.y - targets.predicted)  # Cauchy
        by_size = 1 / fault.size - 2 * fault.size / spread / spread
        return np.log(fault.size / np.pi) - 2 * np.log(spread), 0.0, by_size

    def posterior(self, targets: Targets) -> tuple[Floats, Floats]:
        """Return each row's log-likelihood, and its chances of being sound and of each fault."""
        densities = [
            self.sound(targets.y, targets)[0],
            *(self.faulty(f, targets)[0] for f in self.faults),
        ]
        return self._mix(densities)

    def _mix(self, densities: list[Floats]) -> tuple[Floats, Floats]:
        joint = np.array(densities) + np.log(self.rates)[:, None]
        peak = joint.max(axis=0)
        joint = np.exp(joint - peak)
        total = joint.sum(axis=0)
        return peak + np.log(total), joint / total

    def loss_and_gradient(self, targets: Targets) -> tuple[float, Floats]:
        density, slopes = self.sound(targets.y, targets)
        faulty = [self.faulty(fault, targets) for fault in self.faults]
        likelihood, shares = self._mix([density, *(part[0] for part in faulty)])
        shares *= targets.weights
        slopes = shares[0] * slopes + sum(
            s * part[1] for s, part in zip(shares[1:], faulty, strict=True)
        )
        gradient = [
            (slopes[:3] @ targets.basis.T).ravel(),
            [slopes[3].sum()],
            (shares.sum(axis=1) - self.rates * targets.weights.sum())[1:],
            [np.sum(s * part[2]) for s, part in zip(shares[1:], faulty, strict=True)],
        ]
        return -float(likelihood @ targets.weights), -np.concatenate(gradient)

    def fitted(self, targets: Targets) -> "Mixture":
        """Maximise the likelihood over all parameters, starting from these."""
        knots, scale = len(self.centre), np.exp(self.log_scale)
        # For each parameter: its start, the size of a step that matters, and its bounds.
        layout = [
            *(
                (c, 1.7 * s * knots**0.5, c - 2.5 * s, c + 2.5 * s)
                for c, s in zip(self.centre, scale, strict=True)
            ),
            *((s, knots**0.5, s - 3, s + 3) for s in self.log_scale),
            *((s, 2 * knots**0.5, -3, 3) for s in self.skew),
            (self.tail, 1, MIN_TAIL, MAX_TAIL),
            *((fault.odds, 3, -14, 0) for fault in self.faults),
            *(_size_layout(fault, float(np.median(scale))) for fault in self.faults),
        ]
        start, step, low, high = np.array(layout).T
        step /= np.sqrt(len(targets.y))

        def unpack(flat: Floats) -> Mixture:
            curves, (tail,), rest = np.split(flat, [3 * knots, 3 * knots + 1])
            centre, log_scale, skew = curves.reshape(3, -1)
            faults = tuple(
                replace(fault, odds=odds, size=size)
                for fault, odds, size in zip(self.faults, *rest.reshape(2, -1), strict=True)
            )
            return Mixture(centre, log_scale, skew, tail, faults)

        return unpack(
            minimise(lambda x: unpack(x).loss_and_gradient(targets), start, step, (low, high))
        )


def _size_layout(fault: Fault, scale: float) -> tuple[float, float, float, float]:
    size = fault.size
    if fault.kind == "shuffled":
        return size, 1, size, size
    if fault.kind == "wild":
        return size, 5 * size, 1.5, np.inf
    step = 3 * scale if fault.kind == "shift" else abs(size)
    low, high = sorted([size / 2.5, size * 2.5])
    return size, step, low, high
