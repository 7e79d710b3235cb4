"""What can be known about a deployment table without its labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hardy._features import Examples, Features
from hardy._layout import Layout
from hardy._types import Array, Floats, Ints, Mask
from hardy.shift._class_shares import ClassShares
from hardy.shift._columns import FALSE_ALARMS, MATERIAL_DISTANCE, distance, without_rare_levels
from hardy.shift._discriminator import Discriminator
from hardy.trees import fit_trees

MAX_ROWS = 20_000  # of each table; more would only make smaller differences significant
MIN_IMPORTANCE = 0.1  # of an even share among the columns
MAX_RANKED = 50  # features; with more, each counts as important
SURE_SPLIT = 25  # a chi-square statistic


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

    @cached_property
    def classes(self) -> ClassShares:
        return ClassShares(self)
