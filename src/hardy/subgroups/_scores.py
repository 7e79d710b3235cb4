"""Accuracy or error within groups, with intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtrit

from hardy._types import Array, Floats, Ints

MIN_ROWS_TO_JUDGE = 30


@dataclass(frozen=True)
class GroupScore:
    """A group's accuracy or RMSE with its 95% interval; NaN where these are undefined."""

    name: str
    rows: int
    score: float
    low: float
    high: float

    @property
    def is_tiny(self) -> bool:
        return self.rows < MIN_ROWS_TO_JUDGE


def clopper_pearson(successes: Array, trials: Array, level: float = 0.95) -> tuple[Floats, Floats]:
    """Return the exact binomial interval for each proportion."""
    failures, tail = trials - successes, (1 - level) / 2
    low = np.where(successes > 0, betaincinv(successes, failures + 1, tail), 0.0)
    high = np.where(failures > 0, betaincinv(successes + 1, failures, 1 - tail), 1.0)
    return low, high


def score_groups(names: list[str], groups: Ints, outcomes: Array) -> list[GroupScore]:
    """Score each group: accuracy if `outcomes` are booleans, RMSE if they are residuals."""
    rows = np.bincount(groups, minlength=len(names))
    with np.errstate(divide="ignore", invalid="ignore"):
        if outcomes.dtype == bool:
            right = np.bincount(groups, outcomes, len(names))
            score, (low, high) = right / rows, clopper_pearson(right, rows)
        else:
            mean = np.bincount(groups, outcomes**2, len(names)) / rows
            spread = np.bincount(groups, (outcomes**2 - mean[groups]) ** 2, len(names)) / (rows - 1)
            margin = stdtrit(rows - 1, 0.975) * np.sqrt(spread / rows)
            score, low, high = np.sqrt([mean, np.maximum(mean - margin, 0), mean + margin])
    columns = (rows.tolist(), score.tolist(), low.tolist(), high.tolist())
    return [GroupScore(*figures) for figures in zip(names, *columns, strict=True)]
