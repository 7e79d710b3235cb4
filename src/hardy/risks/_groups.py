"""The risk of the worst of some known groups."""

import numpy as np

from hardy._types import Floats
from hardy.risks._base import Batch, Risk


class GroupDRO(Risk):
    """The largest mean loss among the subgroups, approached step by step (Sagawa et al., 2020).

    Each call multiplies every group's weight in `previous` by exp(`step` * its mean loss). Without
    `previous` the groups start out equal, whatever their sizes.
    """

    def __init__(self, step: float = 0.1) -> None:
        self.step = step

    def weigh(self, batch: Batch) -> Floats:
        self._require(self.step >= 0, "step >= 0")
        self._require(batch.subgroups is not None, "subgroups")
        groups = np.asarray(batch.subgroups)
        mass = np.bincount(groups, batch.mass)
        within = batch.mass / mass.clip(1e-300)[groups]
        logs = self.step * np.bincount(groups, within * batch.losses)
        if batch.previous is not None:
            logs += np.log(np.bincount(groups, batch.previous).clip(1e-300))
        shares = np.exp(np.where(mass > 0, logs - logs[mass > 0].max(), -np.inf))
        return within * (shares / shares.sum())[groups]
