"""Risks that lean towards the rows with the largest losses, without knowing any groups."""

import numpy as np

from hardy._types import Floats
from hardy.risks._base import Average, Batch, Risk, Weighing, quantile, upper_tail


class CVaR(Risk):
    """The mean loss of the worst share `alpha` of the rows.

    It bounds the mean loss of every group that holds at least that share.

    Examples
    --------
    >>> CVaR(alpha=0.5).weights([1, 2, 3, 4])
    array([0. , 0. , 0.5, 0.5])
    """

    def __init__(self, alpha: float = 0.5) -> None:
        self.alpha = alpha

    def weigh(self, batch: Batch) -> Weighing:
        self._require(0 < self.alpha <= 1, "0 < alpha <= 1")
        if self.alpha == 1:
            return Average().weigh(batch)
        if batch.smoothing:
            return self._smoothed(batch)
        weights = upper_tail(batch.losses, batch.mass, self.alpha) / self.alpha
        return Weighing(weights, float(weights @ batch.losses))

    def _smoothed(self, batch: Batch) -> Weighing:
        """Let rows enter the tail along a ramp, whose foot is placed so that it holds `alpha`."""
        from scipy.optimize import brentq

        steps = (batch.losses - quantile(batch.losses, batch.mass, self.alpha)) / batch.smoothing
        near = np.flatnonzero(np.abs(steps) < 2)
        mass, among = batch.mass[near], steps[near]

        def held(foot: float) -> float:
            return mass @ (among - foot).clip(0, 1)

        wanted = np.clip(self.alpha - batch.mass @ (steps >= 2), held(1), held(-2))
        foot = brentq(lambda at: held(at) - wanted, -2, 1)
        inside = (steps - foot).clip(0, 1)
        weights = batch.mass * inside / self.alpha
        return Weighing(weights, float(weights @ (batch.losses - batch.smoothing / 2 * inside)))


class ChiSquare(Risk):
    """The worst mean loss over reweightings that are near the data in chi-square divergence.

    The divergence of weights q from the data's p is sum(p * (q / p - 1) ** 2) / 2. It is held to
    `radius` or, if `penalty` is given, charged at that price. Either way the solution is
    q proportional to p * max(loss - threshold, 0), and the threshold is found exactly.
    """

    def __init__(self, radius: float = 0.5, penalty: float | None = None) -> None:
        self.radius = radius
        self.penalty = penalty

    def weigh(self, batch: Batch) -> Weighing:
        self._require(self.radius >= 0, "radius >= 0")
        self._require(self.penalty is None or self.penalty > 0, "penalty > 0")
        if self.penalty is None and self.radius == 0:
            return Average().weigh(batch)
        price = self.penalty or batch.smoothing
        present = batch.mass > 0
        shifted = batch.losses - batch.losses.max(where=present, initial=-np.inf)
        threshold = self._threshold(shifted[present], batch.mass[present], price)
        ratios = np.maximum(shifted - threshold, 0) if threshold < 0 else 1.0 * (shifted == 0)
        ratios /= batch.mass @ ratios
        weights = batch.mass * ratios
        return Weighing(weights, float(weights @ batch.losses - price * (weights @ ratios - 1) / 2))

    def _threshold(self, losses: Floats, mass: Floats, price: float) -> float:
        """Solve as if all rows had weight, drop those that then have none, and repeat.

        The threshold only rises, so this ends, and in practice within ten rounds.
        """
        while True:
            total = mass.sum()
            mean = mass @ losses / total
            depth = price / total
            if self.penalty is None and (room := (1 + 2 * self.radius) * total - 1) > 0:
                depth = max(depth, np.sqrt(mass @ (losses - mean) ** 2 / total / room))
            above = np.flatnonzero(losses >= mean - depth)
            if len(above) in (0, len(losses)):
                return float(mean - depth)
            losses, mass = losses[above], mass[above]


class LossVariance(Risk):
    """The mean loss plus `penalty` times its variance (Khani, Raghunathan and Liang, 2019).

    That bounds the maximum weighted loss discrepancy (MWLD) of every subgroup at once. The weights
    are the objective's gradient, so those of the smallest losses can be negative.
    """

    def __init__(self, penalty: float = 0.1) -> None:
        self.penalty = penalty

    def weigh(self, batch: Batch) -> Weighing:
        self._require(self.penalty >= 0, "penalty >= 0")
        mean = batch.mass @ batch.losses
        gaps = batch.losses - mean
        tilt = self.penalty * batch.mass * gaps
        return Weighing(batch.mass + 2 * tilt, float(mean + tilt @ gaps))
