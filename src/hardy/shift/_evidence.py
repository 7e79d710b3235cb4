"""What can be known about a deployment table without its labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hardy._calibration import calibrate, calibrated
from hardy._features import Examples, Features
from hardy._layout import Layout
from hardy._types import Array, Floats, Ints, Mask
from hardy.shift._columns import FALSE_ALARMS, MATERIAL_DISTANCE, distance, without_rare_levels
from hardy.shift._discriminator import Discriminator
from hardy.shift._shares import column_moves, em_shares, mean_change
from hardy.trees import fit_trees

MAX_ROWS = 20_000  # of each table; more would only make smaller differences significant
MIN_IMPORTANCE = 0.1  # of an even share among the columns
MAX_RANKED = 50  # features; with more, each counts as important
SURE_SPLIT = 25  # a chi-square statistic
MIN_VOTERS, MAJORITY = 6.0, 0.65
STEADY = 0.1  # the share of rows that may change class


def mistakes(predicted: Floats, y: Array) -> Floats:
    return 1.0 * (predicted.argmax(axis=1) != y) if predicted.ndim == 2 else (predicted - y) ** 2


def sample_rows(rows: int, rng: np.random.Generator) -> Ints:
    return (
        np.arange(rows) if rows <= MAX_ROWS else np.sort(rng.choice(rows, MAX_ROWS, replace=False))
    )


@dataclass(frozen=True)
class Evidence:
    """Samples of both tables and, if there is a target, one model's predictions for each."""

    source: Examples
    deploy: Features
    layout: Layout
    held_out: Floats | None = None
    predicted: Floats | None = None

    @cached_property
    def importance(self) -> Floats:
        """Each column's share in foretelling the target and the model's errors; NaN without one."""
        columns, width = len(self.layout.names), self.deploy.values.shape[1]
        if self.held_out is None:
            return np.full(columns, np.nan)
        if self.deploy.terms is not None or width > MAX_RANKED or self.source.n_classes > 10:
            return np.full(columns, 1 / columns)
        sizes = np.sqrt(mistakes(self.held_out, self.source.y))
        errors = replace(self.source, y=sizes, n_classes=0)
        by_chance = sizes.var() / errors.target_units()[1] ** 2
        small = {"learning_rate": 0.2, "num_leaves": 8, "max_bin": 63}
        target, error = (
            np.bincount(self.layout.owners, trees.gains(), columns)
            for trees in (
                fit_trees(self.source, 30, **small),
                fit_trees(errors, 10, min_gain_to_split=SURE_SPLIT * by_chance, **small),
            )
        )
        both = 3 * target / (target.sum() or 1) + error / (error.sum() or 1)
        return both / both.sum() if both.any() else np.full(columns, 1 / columns)

    @cached_property
    def matters(self) -> Mask:
        return ~(self.importance < MIN_IMPORTANCE / len(self.importance))

    @cached_property
    def compared(self) -> Mask:
        """Mark the features of `values` in which a change would matter."""
        compared = self.matters[self.layout.owners[: self.deploy.values.shape[1]]]
        compared[list(self.layout.clocks)] = False
        return compared

    @cached_property
    def discriminator(self) -> Discriminator:
        source = replace(self.source, features=self.source.features.only(self.compared))
        return Discriminator.learn(source, self.deploy.only(self.compared))

    def changes(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return each feature's distance and p-value, with the training rows so weighted."""
        first, second = without_rare_levels(self.source.features, self.deploy)
        pairs = enumerate(zip(first.values.T, second.values.T, strict=True))
        found = [distance(a, weights, b, j in self.deploy.categorical) for j, (a, b) in pairs]
        sizes, chances = np.reshape(found, (-1, 2)).T
        return sizes, chances

    @cached_property
    def distances(self) -> Floats:
        """Each feature's distance; 0 unless it is material and beyond chance."""
        sizes, chances = self.changes(self.source.weights)
        return sizes * (sizes >= MATERIAL_DISTANCE) * (chances * len(sizes) < FALSE_ALARMS)

    @property
    def differs(self) -> bool:
        return bool(self.distances[self.compared].any()) or self.discriminator.tells_apart

    # The rest is for classes.

    @cached_property
    def shares(self) -> Floats:
        source = self.source
        return np.bincount(source.y, source.weights, source.n_classes) / source.weights.sum()

    @cached_property
    def calibration(self) -> Floats:
        return calibrate(np.asarray(self.held_out), self.source.y, self.source.weights)

    @cached_property
    def chances(self) -> tuple[Floats, Floats]:
        """The calibrated chances of the training rows and of the deployment rows."""
        before, after = (np.asarray(chances) for chances in (self.held_out, self.predicted))
        return calibrated(before, self.calibration), calibrated(after, self.calibration)

    @cached_property
    def pure_shares(self) -> Floats | None:
        """The deployment shares, if a change in them alone explains the two tables; else None."""
        before, after = self.chances
        statistic, chance = mean_change(before, self.source.weights, after)
        if chance > FALSE_ALARMS:
            return None
        shares = em_shares(after, self.source.weights @ before / self.source.weights.sum())
        weights = self.source.weights * (shares / np.maximum(self.shares, 1e-12))[self.source.y]
        if weights.sum() < 1e-6 * len(weights) or not self._is_explained(weights):
            return None
        trust = 1 - (len(shares) - 1) / statistic  # James and Stein's shrinkage
        return self.shares + trust * (shares - self.shares)

    def _is_explained(self, weights: Floats) -> bool:
        """Say whether the training rows, so weighted, look like the deployment rows.

        The leftover must be small beside what was explained, or else within chance.
        """
        scores = (self.discriminator.source, self.discriminator.deploy)
        sizes, chances = (part[self.compared] for part in self.changes(weights))
        left, chance = distance(scores[0], weights, scores[1], False)
        whole = distance(scores[0], self.source.weights, scores[1], False)[0]
        is_left = (np.r_[sizes, left] > whole / 5) & (
            np.r_[chances * len(sizes), chance] < FALSE_ALARMS
        )
        return not is_left.any()

    @cached_property
    def _moves(self) -> tuple[Floats, Floats]:
        return column_moves(self.source, self.deploy)

    @cached_property
    def shares_are_steady(self) -> bool:
        """Say whether the predictions, or else the columns' means, rule out a change of shares.

        The means understate a change, so they must show none. Those of terms are no use, since they
        all move with the length of the text.
        """
        by_chance = np.sqrt(self.shares * (1 - self.shares) / len(self.deploy)).sum() / 2
        predicted = em_shares(self.chances[1], self.shares) - self.shares
        if np.abs(predicted).sum() / 2 < STEADY + by_chance:
            return True
        moves, places = self._moves
        implied = np.linalg.lstsq(places - places.mean(axis=1, keepdims=True), moves, 1e-8)[0]
        return self.deploy.terms is None and bool(np.abs(implied).sum() / 2 < by_chance)

    @cached_property
    def columns_agree(self) -> bool:
        """Say whether most informative columns moved as the predicted class shares did."""
        moves, places = self._moves
        expected = places @ (self.chances[1].mean(axis=0) - self.shares)
        votes = np.abs(expected)
        if not votes.any() or votes.sum() ** 2 / (votes @ votes) < MIN_VOTERS:
            return False
        return bool(votes @ (moves * np.sign(expected) > votes) > MAJORITY * votes.sum())

    @cached_property
    def moved_shares(self) -> Floats | None:
        """The deployment shares, if there is sound evidence that they moved; else None.

        Where more than the shares changed, EM runs away. The mean chance is its first step, and
        errs towards the training shares.
        """
        if self.pure_shares is not None:
            return self.pure_shares
        before, after = self.chances
        is_beyond_chance = mean_change(before, self.source.weights, after)[1] < FALSE_ALARMS
        return after.mean(axis=0) if is_beyond_chance and self.columns_agree else None

    def correction(self, shares: Floats) -> Floats:
        """Return the calibration that turns the model's chances into those under these shares."""
        return self.calibration + np.r_[0, np.log((shares + 1e-4) / (self.shares + 1e-4))]
