"""Class shares where there are no labels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from hardy._features import Examples, Features
from hardy._types import Floats

MAX_EM_STEPS = 2000
FEW_ROWS = 200
MIN_PRESENT = 20
SMOOTHING_ROWS = 20
WILD = 3.0  # usual ranges; a cell further out than this counts no more


def bbse(confusion: ArrayLike, predicted: ArrayLike) -> Floats:
    """Return each class's deployment share over its training share (Lipton et al., 2018).

    `confusion[i, j]` is the share of held-out rows of class j that are predicted as i, among all
    rows; `predicted[i]` is the share of deployment rows predicted as i. No ratio is negative. They
    are unreliable if the matrix has a singular value near zero.

    Examples
    --------
    >>> bbse([[0.45, 0.1], [0.05, 0.4]], [0.34, 0.66]).round(6)
    array([0.4, 1.6])
    """
    joint, k = np.asarray(confusion, dtype=float), len(np.asarray(predicted))
    # The faint last rows leave at 1 whatever the predictions cannot tell apart.
    system = np.vstack([joint, 1e3 * joint.sum(axis=0), 1e-6 * np.eye(k)])
    return optimize.nnls(system, np.r_[np.asarray(predicted), 1e3, np.full(k, 1e-6)])[0]


def em_shares(chances: ArrayLike, training_shares: ArrayLike) -> Floats:
    """Return the likeliest class shares of rows with these calibrated chances (Saerens, 2002)."""
    shares = np.asarray(training_shares, dtype=float)
    evidence = np.ascontiguousarray((np.asarray(chances) / np.maximum(shares, 1e-12)).T)
    for _ in range(MAX_EM_STEPS):
        before, shares = shares, shares * (evidence @ (1 / (shares @ evidence))) / evidence.shape[1]
        if np.abs(shares - before).max() < 1e-7:
            break
    return shares


def mean_change(held_out: Floats, weights: Floats, predicted: Floats) -> tuple[float, float]:
    """Return Hotelling's statistic for a change in the mean chances, and its p-value."""
    mass = weights / weights.sum()
    gap = (predicted.mean(axis=0) - mass @ held_out)[1:]
    spread = np.atleast_2d(np.cov(held_out[:, 1:].T, aweights=weights, ddof=0))
    # The two sets of chances come from different fits, which adds an error of its own.
    rows = 1 / (mass @ mass)
    spread = spread * ((2 + FEW_ROWS / rows) / rows + 1 / len(predicted)) + 1e-12 * np.eye(len(gap))
    statistic = float(gap @ np.linalg.solve(spread, gap))
    return statistic, float(special.chdtrc(len(gap), statistic))


def column_moves(source: Examples, deploy: Features) -> tuple[Floats, Floats]:
    """Return how far each feature's mean moved, and where each class's mean lies, in deviations.

    A change of class shares moves every feature by the same mix of the classes' means. Other shifts
    move some features and not others.
    """
    mass = source.outcomes() * source.weights[:, None]
    moves, places = [], []
    for j, (before, after) in enumerate(
        zip(source.features.values.T, deploy.values.T, strict=True)
    ):
        present, after = ~np.isnan(before), after[~np.isnan(after)]
        if min(present.sum(), len(after)) < MIN_PRESENT:
            continue
        before, own = before[present], mass[present]
        if j in source.features.categorical:
            before, after = _by_class_rate(before, after, own)
        else:
            (low,), (high,) = Features(before[:, None]).usual_range()
            reach = WILD * (high - low)
            before, after = (cells.clip(low - reach, high + reach) for cells in (before, after))
        centre = np.average(before, weights=own.sum(axis=1))
        if (spread := before.std()) > 1e-12 * abs(centre):
            moves.append([(after.mean() - centre) / spread])
            places.append([(before - centre) @ own / (own.sum(axis=0) + 1e-12) / spread])
    if source.features.terms is not None:
        used, totals = (f.terms.sign() for f in (source.features, deploy)), mass.sum(axis=0)
        counts, share = next(used).T @ mass, np.asarray(next(used).mean(axis=0)).ravel()
        centre = counts.sum(axis=1) / totals.sum()
        common = np.abs(centre - 0.5) < 0.49
        spread = np.sqrt(centre * (1 - centre), where=common, out=np.ones_like(centre))
        moves.append(((share - centre) / spread)[common])
        places.append(((counts / (totals + 1e-12) - centre[:, None]) / spread[:, None])[common])
    return np.concatenate([np.empty(0), *moves]), np.vstack([np.empty((0, mass.shape[1])), *places])


def _by_class_rate(before: Floats, after: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Replace each category by how common the commonest class is within it."""
    first, second, totals = before.astype(int), after.astype(int), mass.sum(axis=0)
    size, usual = max(first.max(), second.max()) + 1, totals.max() / totals.sum()
    within = np.bincount(first, mass[:, totals.argmax()], size) + SMOOTHING_ROWS * usual
    rates = within / (np.bincount(first, mass.sum(axis=1), size) + SMOOTHING_ROWS)
    return rates[first], rates[second]
