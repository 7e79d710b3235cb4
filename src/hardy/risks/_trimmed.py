"""Dropping the largest losses before another risk looks at the rest."""

from dataclasses import replace
from typing import Literal

import numpy as np

from hardy._types import Floats
from hardy.risks._base import Average, Batch, Risk, upper_tail

FENCE = 10  # upper quartiles; for squared Gaussian errors, 3.6 standard deviations


class Trimmed(Risk):
    """Apply `risk` to the rows that remain once the largest losses are dropped.

    Over `CVaR` or `ChiSquare` this is DORO (Zhai et al., 2021); over `Average`, the default, it is
    least trimmed loss. `contamination` is the share to drop. With ``"auto"``, the losses above ten
    times the upper quartile are dropped, which is never more than a quarter.

    Examples
    --------
    >>> Trimmed().weights([1, 2, 1, 2, 900])
    array([0.25, 0.25, 0.25, 0.25, 0.  ])
    """

    def __init__(
        self, risk: Risk | None = None, contamination: float | Literal["auto"] = "auto"
    ) -> None:
        self.risk = risk
        self.contamination = contamination

    def weigh(self, batch: Batch) -> Floats:
        share = self.contamination
        is_valid = share == "auto" if isinstance(share, str) else 0 <= share < 1
        self._require(is_valid, "contamination='auto' or 0 <= contamination < 1")
        kept = batch.mass.copy()
        classes = np.zeros(len(kept), dtype=int) if batch.classes is None else batch.classes
        for k in np.flatnonzero(np.bincount(classes, kept)):
            members = np.flatnonzero(classes == k)
            kept[members] -= self._dropped(batch.losses[members], batch.mass[members])
        return (self.risk or Average()).weigh(replace(batch, mass=kept / kept.sum()))

    def _dropped(self, losses: Floats, mass: Floats) -> Floats:
        if self.contamination != "auto":
            return upper_tail(losses, mass, self.contamination * mass.sum())
        quartile = np.quantile(losses, 0.75, weights=mass, method="inverted_cdf")
        return mass * (losses > FENCE * quartile) if quartile > 0 else 0 * mass
