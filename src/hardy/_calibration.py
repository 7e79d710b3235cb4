"""Making a classifier's chances mean what they say."""

import numpy as np
from scipy import special

from hardy._solver import minimise
from hardy._types import Floats, Ints

PRIOR_ROWS = 2.0
SMALLEST_PROBABILITY = 1e-4


def calibrate(chances: Floats, y: Ints, weights: Floats) -> Floats:
    """Fit a slope on the log-probabilities, then a bias for each class, to held-out labels."""
    k, logs = chances.shape[1], np.log(chances.T + SMALLEST_PROBABILITY, order="C")
    unchanged, is_own = np.r_[1, np.zeros(k)], np.arange(k)[:, None] == y

    def objective(point: Floats) -> tuple[float, Floats]:
        fitted, drift = special.log_softmax(point[0] * logs + point[1:, None], 0), point - unchanged
        slopes = (np.exp(fitted) - is_own) * weights
        value = PRIOR_ROWS * drift @ drift / 2 - (fitted * is_own).sum(axis=0) @ weights
        return value, np.r_[np.vdot(slopes, logs), slopes.sum(axis=1)] + PRIOR_ROWS * drift

    step = np.full(k + 1, (weights.sum() / k + PRIOR_ROWS) ** -0.5)
    return minimise(objective, unchanged, step, tolerance=1e-9)


def calibrated(chances: Floats, fitted: Floats) -> Floats:
    """Apply what `calibrate` returned: one such fit, or one for each row."""
    logits = fitted[..., :1] * np.log(chances + SMALLEST_PROBABILITY) + fitted[..., 1:]
    return special.softmax(logits, axis=1)
