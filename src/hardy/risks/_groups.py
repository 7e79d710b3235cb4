"""Risks of some known groups."""

import numpy as np

from hardy.risks._base import Batch, Risk, Weighing
from hardy.risks._tails import LossVariance


class GroupDRO(Risk):
    """The largest mean loss among the subgroups, approached step by step (Sagawa et al., 2020).

    The groups start out equal, whatever their sizes, and each step multiplies every group's weight
    by exp(`step` * its mean loss). So a `step` of 0 is plain reweighting by group. A group that is
    absent from a batch keeps its weight for the next.

    Examples
    --------
    >>> GroupDRO().value([1, 2, 6], subgroups=["a", "a", "b"])
    6.0
    """

    uses_subgroups = True

    def __init__(self, step: float = 0.1) -> None:
        self.step = step

    def weigh(self, batch: Batch) -> Weighing:
        self._require(self.step >= 0, "step >= 0")
        self._require(batch.subgroups is not None, "subgroups")
        groups = np.asarray(batch.subgroups)
        known = np.zeros(0) if batch.state is None else batch.state
        mass = np.bincount(groups, batch.mass, len(known))
        present = mass > 0
        means = np.bincount(groups, batch.mass * batch.losses, len(mass))[present] / mass[present]

        logs = np.r_[known, np.full(len(mass) - len(known), known.mean() if len(known) else 0)]
        rate = 1 / batch.smoothing if batch.smoothing and self.step else self.step
        moved = logs[present] + rate * means
        growth = np.logaddexp.reduce(moved) - np.logaddexp.reduce(logs[present])
        logs[present] = moved - growth
        scale = np.zeros(len(mass))
        scale[present] = np.exp(moved - np.logaddexp.reduce(moved)) / mass[present]

        value = means.mean() if not rate else growth / rate if batch.smoothing else means.max()
        return Weighing(batch.mass * scale[groups], float(value), logs)


class VREx(Risk):
    """The mean of the groups' mean losses, plus `penalty` times their variance.

    With domains for groups this is risk extrapolation (Krueger et al., 2021). A domain that does
    much better than the others gets a negative weight. Unequal label noise misleads it.

    Examples
    --------
    >>> VREx(penalty=1).value([1, 3], subgroups=["a", "b"])
    3.0
    """

    uses_subgroups = True

    def __init__(self, penalty: float = 10.0) -> None:
        self.penalty = penalty

    def weigh(self, batch: Batch) -> Weighing:
        self._require(self.penalty >= 0, "penalty >= 0")
        self._require(batch.subgroups is not None, "domains or subgroups")
        groups = np.asarray(batch.subgroups)
        mass = np.bincount(groups, batch.mass)
        present, scale = mass > 0, np.zeros(len(mass))
        means = np.bincount(groups, batch.mass * batch.losses)[present] / mass[present]
        across = LossVariance(self.penalty).weigh(Batch(means, np.full(len(means), 1 / len(means))))
        scale[present] = across.weights / mass[present]
        return Weighing(batch.mass * scale[groups], across.value)
