"""Telling deployment rows from training rows, and what that says about them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special
from sklearn.linear_model import Ridge

from hardy._calibration import calibrate, calibrated
from hardy._features import Examples, Features, from_raw
from hardy._trials import assemble, each_fold
from hardy._types import Floats, Ints, Mask
from hardy.linear import Design, linear_inputs
from hardy.shift._columns import without_rare_levels
from hardy.trees import try_trees

MIN_ROWS = 10
MATERIAL_AUC = 0.6
FALSE_ALARMS = 0.005
REACH = 0.99  # of the training rows; deployment rows beyond them are outside
MAX_TREE_WIDTH, ROWS_A_COLUMN = 100, 10


@dataclass(frozen=True)
class Discriminator:
    """Each row's held-out log-odds of being a deployment row, were the two tables equally large."""

    source: Floats
    deploy: Floats

    @classmethod
    def learn(cls, source: Examples, deploy: Features) -> Self:
        """Cross-fit a linear model and small boosted trees, and keep the better."""
        n, m = len(source), len(deploy)
        pooled, side = (
            Features.stack(*without_rare_levels(source.features, deploy)),
            np.repeat([0, 1], [n, m]),
        )
        if min(n, m) < MIN_ROWS or not (pooled.values.size or pooled.terms is not None):
            return cls(np.zeros(n), np.zeros(m))
        weights = np.r_[source.weights / source.weights.sum(), np.full(m, 1 / m)] * (n + m) / 2
        examples, folds = replace(Examples.of(pooled, side, 2), weights=weights), _folds(source, m)
        opinions = [_linear(examples, folds)]
        if 0 < (width := pooled.values.shape[1]) <= max((n + m) / ROWS_A_COLUMN, MAX_TREE_WIDTH):
            share = min(1, MAX_TREE_WIDTH / width)
            small = {
                "learning_rate": 0.3,
                "num_leaves": 8,
                "max_bin": 63,
                "feature_fraction": share,
            }
            dense = replace(examples, features=replace(pooled, terms=None))
            opinions.append(try_trees(dense, folds, most=40, **small).held_out)
        odds = [_log_odds(chances, side, weights) for chances in opinions]
        logs = min(odds, key=lambda logs: weights @ np.logaddexp(0, (1 - 2 * side) * logs))
        return cls(logs[:n], logs[n:])

    @property
    def auc(self) -> float:
        ranked = np.sort(self.source)
        below = ranked.searchsorted(self.deploy) + ranked.searchsorted(self.deploy, "right")
        return float(np.mean(below) / (2 * len(ranked)))

    @property
    def tells_apart(self) -> bool:
        error = np.sqrt((1 / len(self.source) + 1 / len(self.deploy)) / 12)
        return bool(self.auc > max(MATERIAL_AUC, 0.5 - 1.2 * special.ndtri(FALSE_ALARMS) * error))

    @property
    def separation(self) -> float:
        """One minus twice the balanced error: an estimate, from below, of the total variation."""
        return max(float(np.mean(self.deploy > 0) - np.mean(self.source > 0)), 0.0)

    @property
    def outside(self) -> float:
        """The share of deployment rows in a region that holds next to no training rows."""
        if not self.tells_apart:
            return 0.0
        beyond = np.mean(self.deploy > np.quantile(self.source, REACH))
        return max(float(beyond - (1 - REACH)) / REACH, 0.0)

    def weights(self) -> Floats:
        """Return the training rows' density ratios, with a mean of 1 and none above root n."""
        ratios = np.exp(self.source - self.source.max())
        ratios = np.minimum(ratios, ratios.mean() * len(ratios) ** 0.5)
        return ratios / ratios.mean()


def _linear(examples: Examples, folds: Ints) -> Floats:
    """Return held-out chances from a shrunken linear discriminant, which one solve gives."""
    inputs = linear_inputs(Design.learn(examples.features), examples.features)

    def score(fold: Mask) -> Floats:
        model = Ridge(alpha=1.0, tol=1e-2).fit(
            inputs[~fold], examples.y[~fold], examples.weights[~fold]
        )
        return model.predict(inputs[fold])

    scores = assemble(folds, [score(fold) for fold in each_fold(folds)]).astype(float)
    return from_raw(4 * (scores - 0.5), 2)


def _log_odds(chances: Floats, side: Ints, weights: Floats) -> Floats:
    fitted = calibrate(chances, side, weights)
    fitted[0] = max(fitted[0], 0)  # copies on both sides make a model worse than chance
    return np.log(calibrated(chances, fitted) + 1e-300) @ [-1, 1]


def _folds(source: Examples, deployed: int) -> Ints:
    """Deal each side into two folds, keeping the copies of a training row together."""
    rng, entities = np.random.default_rng(0), np.unique(source.groups, return_inverse=True)[1]
    return np.r_[rng.permutation(entities.max() + 1)[entities], rng.permutation(deployed)] % 2
