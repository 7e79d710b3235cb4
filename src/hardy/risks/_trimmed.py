"""Dropping the largest losses before another risk looks at the rest."""

from dataclasses import replace
from typing import Literal

import numpy as np

from hardy._types import Floats
from hardy.risks._base import Batch, Risk, Weighing, checked_risk, quantile, upper_tail

FENCE = 10  # upper quartiles; for squared Gaussian errors, 3.6 standard deviations
LOG_LOSS_ALLOWANCE = 2.7  # beyond the fence, or an easy table would lose its every mistake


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

    @property
    def uses_subgroups(self) -> bool:  # type: ignore[override]
        return checked_risk(self.risk).uses_subgroups

    def weigh(self, batch: Batch) -> Weighing:
        return checked_risk(self.risk).weigh(replace(batch, mass=self.kept(batch)))

    def kept(self, batch: Batch) -> Floats:
        """Return the mass that remains, summing to 1. No class or group in use is emptied."""
        share = self.contamination
        is_valid = share == "auto" if isinstance(share, str) else 0 <= share < 1
        self._require(is_valid, "contamination='auto' or 0 <= contamination < 1")
        strata = np.zeros(len(batch.mass), dtype=int) if batch.classes is None else batch.classes
        if self.uses_subgroups and batch.subgroups is not None:
            strata = strata + (strata.max() + 1) * batch.subgroups
        allowance = 0 if batch.classes is None else LOG_LOSS_ALLOWANCE
        kept = batch.mass.copy()
        for k in np.flatnonzero(np.bincount(strata, kept)):
            members = np.flatnonzero(strata == k)
            kept[members] -= self._dropped(batch.losses[members], batch.mass[members], allowance)
        return kept / kept.sum()

    def _dropped(self, losses: Floats, mass: Floats, allowance: float) -> Floats:
        if self.contamination != "auto":
            return upper_tail(losses, mass, self.contamination * mass.sum())
        fence = FENCE * quantile(losses, mass, mass.sum() * (0.25 + 1e-9)) + allowance
        return mass * (losses > fence) if fence > 0 else 0 * mass
