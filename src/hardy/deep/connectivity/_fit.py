"""Deployment accuracy as a power law in the two ratios of connectivity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hardy._errors import InputError
from hardy._types import Floats
from hardy.deep.connectivity._estimate import Connectivity

FEWEST = 5


@dataclass(frozen=True)
class AccuracyFit:
    """`accuracy = scale * (alpha / gamma)^across_domains * (beta / gamma)^across_classes`.

    `r2` is of the logarithms, and `left_out_r2` that of each pair predicted from the others.
    """

    scale: float
    across_domains: float
    across_classes: float
    r2: float
    left_out_r2: float

    def predict(self, connectivity: Connectivity) -> float:
        powers = [np.log(self.scale), self.across_domains, self.across_classes]
        return float(np.exp(_logs([connectivity])[0] @ powers))


def fit_accuracy(connectivities: Sequence[Connectivity], accuracies: ArrayLike) -> AccuracyFit:
    """Fit by least squares in logarithms, over pairs of domains."""
    values, rows = np.asarray(accuracies, dtype=float), _logs(connectivities)
    if values.shape != (len(rows),) or len(rows) < FEWEST or not values.min() > 0:
        raise InputError(f"Give {FEWEST} or more connectivities, and a positive accuracy for each.")
    y, inverse = np.log(values), np.linalg.pinv(rows)
    level, first, second = coef = inverse @ y
    residuals, total = y - rows @ coef, np.sum((y - y.mean()) ** 2)
    left_out = residuals / (1 - np.vecdot(rows, inverse.T))
    scores = [float(1 - errors @ errors / total) for errors in (residuals, left_out)]
    return AccuracyFit(float(np.exp(level)), float(first), float(second), *scores)


def _logs(connectivities: Sequence[Connectivity]) -> Floats:
    return np.log([[math.e, c.alpha / c.gamma, c.beta / c.gamma] for c in connectivities])
