"""Rules for choosing among models when nobody has named the groups."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np

from hardy._groups import Grouping
from hardy._types import Mask
from hardy.risks import CVaR, Trimmed
from hardy.subgroups._metrics import ALPHA, CONTAMINATION
from hardy.subgroups._outcomes import Outcomes
from hardy.subgroups._scores import mean_errors

Selection: TypeAlias = Literal["slices", "average", "worst-class", "cvar", "doro"]
SELECTIONS: tuple[Selection, ...] = get_args(Selection)


def selection_loss(rule: Selection, outcomes: Outcomes, slices: Sequence[Mask] = ()) -> float:
    """Return what `rule` minimises; NaN if it does not apply. `slices` mark their rows."""
    errors, weights = outcomes.errors, outcomes.weights
    if rule in ("cvar", "doro"):
        risk = CVaR(ALPHA) if rule == "cvar" else Trimmed(CVaR(ALPHA), CONTAMINATION)
        return np.nan if (losses := outcomes.losses) is None else risk.value(losses, weights)
    if rule == "worst-class":
        if not outcomes.n_classes:
            return np.nan
        classes = Grouping([""] * outcomes.n_classes, outcomes.y)
        return float(np.nanmax(mean_errors(outcomes, classes).mean))
    parts = [np.ones(len(errors), dtype=bool), *(slices if rule == "slices" else ())]
    return max(float(np.average(errors[m], weights=weights[m])) for m in parts if weights[m].any())
