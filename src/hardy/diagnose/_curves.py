"""The figures behind the report's plots and tables: ROC, calibration, thresholds, residuals."""

from dataclasses import dataclass

import numpy as np

from hardy._types import Floats, Ints, Mask

CURVE_POINTS = 100
SCATTER_POINTS = 600


@dataclass(frozen=True)
class Curve:
    x: list[float]
    y: list[float]


@dataclass(frozen=True)
class Cut:
    """How well the rows that the model picks for a class match the rows that have it."""

    name: str  # a threshold, or a class
    picked: float  # the share of all rows
    precision: float
    recall: float


def placements(positive: Mask, scores: Floats, weights: Floats) -> Floats:
    """Return each row's contribution to the AUC: their mean is the AUC, their spread DeLong's."""
    level = np.unique(scores, return_inverse=True)[1]
    below = []
    for members in (~positive, positive):
        mass = np.bincount(level, weights * members) / weights[members].sum()
        below.append((np.cumsum(mass) - mass / 2)[level])
    beats = np.where(positive, below[0], 1 - below[1])
    auc = np.average(beats, weights=weights)
    share = np.average(positive, weights=weights)
    return auc + (beats - auc) / np.where(positive, share, 1 - share)


def roc(positive: Mask, scores: Floats, weights: Floats) -> Curve:
    level = np.unique(-scores, return_inverse=True)[1]
    x, y = (np.r_[0, np.cumsum(np.bincount(level, weights * m))] for m in (~positive, positive))
    kept = np.unique(np.linspace(0, len(x) - 1, CURVE_POINTS).astype(int))
    return Curve((x[kept] / x[-1]).tolist(), (y[kept] / y[-1]).tolist())


def calibration(happened: Floats, chances: Floats, weights: Floats) -> Curve:
    """Compare predicted and observed frequencies in up to ten equally full bins."""
    bins = np.array_split(np.argsort(chances), np.clip(len(chances) // 25, 1, 10))
    x, y = (
        [np.average(v[b], weights=weights[b]).clip(0, 1).item() for b in bins]
        for v in (chances, happened)
    )
    return Curve(x, y)


def residuals(y: Floats, predicted: Floats) -> Curve:
    shown = slice(None, None, len(y) // SCATTER_POINTS + 1)
    return Curve(predicted[shown].tolist(), (y - predicted)[shown].tolist())


def thresholds(positive: Floats, chances: Floats, weights: Floats) -> list[Cut]:
    levels = np.arange(1, 10) / 10
    if np.average(positive, weights=weights) < 0.1:
        levels = np.r_[0.01, 0.02, 0.05, levels[:7]]
    return [_cut(f"{level:g}", chances >= level, positive, weights) for level in levels]


def by_class(labels: list[str], truth: Floats, predicted: Ints, weights: Floats) -> list[Cut]:
    return [_cut(label, predicted == k, truth[:, k], weights) for k, label in enumerate(labels)]


def _cut(name: str, picked: Mask, positive: Floats, weights: Floats) -> Cut:
    hits, chosen, present = (weights @ part for part in (picked * positive, picked, positive))
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = np.clip([chosen / weights.sum(), hits / chosen, hits / present], 0, 1)
    return Cut(name, *shares.tolist())
