"""Risks that lean towards the rows with the largest losses, without knowing any groups."""

import numpy as np

from hardy._types import Floats
from hardy.risks._base import Batch, Risk, upper_tail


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

    def weigh(self, batch: Batch) -> Floats:
        self._require(0 < self.alpha <= 1, "0 < alpha <= 1")
        return upper_tail(batch.losses, batch.mass, self.alpha) / self.alpha


class ChiSquare(Risk):
    """The worst mean loss over reweightings that are near the data in chi-square divergence.

    The divergence of weights q from the data's p is sum(p * (q / p - 1) ** 2) / 2. It is held to
    `radius` or, if `penalty` is given, charged at that price. Either way the solution is
    q proportional to p * max(loss - threshold, 0), and the threshold is found exactly by sorting.
    """

    def __init__(self, radius: float = 0.5, penalty: float | None = None) -> None:
        self.radius = radius
        self.penalty = penalty

    def weigh(self, batch: Batch) -> Floats:
        self._require(self.radius >= 0, "radius >= 0")
        self._require(self.penalty is None or self.penalty > 0, "penalty > 0")
        if self.penalty is None and self.radius == 0:
            return batch.mass
        order = np.flatnonzero(batch.mass)
        order = order[np.argsort(-batch.losses[order])]
        shifted = batch.losses - batch.losses[order[0]]  # keeps the running variance accurate
        losses, mass = shifted[order], batch.mass[order]

        # For each k, the threshold if exactly the top k rows had weight.
        total = np.cumsum(mass)
        mean = np.cumsum(mass * losses) / total
        if self.penalty is not None:
            thresholds = mean - self.penalty / total
        else:
            room = (1 + 2 * self.radius) * total - 1
            variance = np.maximum(np.cumsum(mass * losses**2) / total - mean**2, 0)
            thresholds = np.where(room > 0, mean - np.sqrt(variance / room.clip(1e-300)), -np.inf)
        threshold = thresholds[np.argmax(thresholds >= np.r_[losses[1:], -np.inf])]
        weights = batch.mass * (
            np.maximum(shifted - threshold, 0) if threshold < 0 else shifted == 0
        )
        return weights / weights.sum()


class LossVariance(Risk):
    """The mean loss plus `penalty` times its variance (Khani, Raghunathan and Liang, 2019).

    The weights are that objective's gradient, so those of the smallest losses can be negative.
    """

    def __init__(self, penalty: float = 0.1) -> None:
        self.penalty = penalty

    def weigh(self, batch: Batch) -> Floats:
        self._require(self.penalty >= 0, "penalty >= 0")
        return batch.mass * (1 + 2 * self.penalty * (batch.losses - batch.mass @ batch.losses))
