"""What every adaptation method returns: how to train, whatever the estimator."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from hardy._features import Examples, Features
from hardy._layout import Layout
from hardy._types import Array, Floats, Ints
from hardy.shift._evidence import Evidence, sample_rows

if TYPE_CHECKING:
    from hardy.shift._subspaces import Embedding


@dataclass(frozen=True)
class Rows:
    """Positions among the training rows followed by the deployment rows."""

    at: Ints
    values: Floats | None = None  # in place of those rows' `Features.values`
    embedding: "Embedding | None" = None  # through which the estimator sees them


@dataclass(frozen=True)
class Recipe:
    method: str
    rows: Rows
    y: Array
    weights: Floats
    correction: Floats | None = None  # a calibration of the trained model's chances
    reason: str = ""


class Learner(Protocol):
    """The estimator that is being adapted."""

    @property
    def takes_weights(self) -> bool: ...

    def held_out(self, rows: Ints, weights: Floats) -> Floats:
        """Cross-validate on those training rows."""

    def fit(self, recipe: Recipe) -> Any: ...

    def predict(self, model: Any, rows: Rows) -> Floats:
        """Return a number for each row, or a row of class probabilities."""


@dataclass(frozen=True)
class Sides:
    source: Examples
    deploy: Features
    layout: Layout
    numeric: Ints  # the features that a method may move
    stages: Ints  # each deployment row's domain, in order from 0

    @cached_property
    def pooled(self) -> Features:
        return self.source.features.stack(self.deploy)

    @property
    def deployed(self) -> Ints:
        return len(self.source) + np.arange(len(self.deploy))

    def features(self, rows: Rows) -> Features:
        is_source = rows.at.max(initial=0) < len(self.source)
        features = (self.source.features if is_source else self.pooled)[rows.at]
        features = features if rows.values is None else replace(features, values=rows.values)
        return features if rows.embedding is None else Features(rows.embedding(features))

    def examples(self, recipe: Recipe) -> Examples:
        examples = Examples.of(self.features(recipe.rows), recipe.y, self.source.n_classes)
        return replace(examples, weights=recipe.weights)

    def as_given(self, method: str = "none", **changes: Any) -> Recipe:
        source = self.source
        return replace(
            Recipe(method, Rows(np.arange(len(source))), source.y, source.weights), **changes
        )

    def with_guesses(self, method: str, rows: Ints, labels: Ints) -> Recipe:
        """Train on the training rows, and on those deployment rows under guessed labels."""
        at = Rows(np.r_[np.arange(len(self.source)), self.deployed[rows]])
        weights = np.r_[self.source.weights, np.full(len(rows), self.source.weights.mean())]
        return Recipe(method, at, np.r_[self.source.y, labels], weights)


@dataclass(frozen=True)
class Setting:
    sides: Sides
    learner: Learner
    seed: int

    @property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @cached_property
    def plain(self) -> Any:
        return self.learner.fit(self.sides.as_given())

    @cached_property
    def probes(self) -> tuple[Ints, Ints]:
        """The rows of each table that `evidence` holds."""
        rng = self.rng
        return sample_rows(len(self.sides.source), rng), sample_rows(len(self.sides.deploy), rng)

    @cached_property
    def evidence(self) -> Evidence:
        sides, (here, there) = self.sides, self.probes
        held_out = self.learner.held_out(here, sides.source.weights[here])
        predicted = self.learner.predict(self.plain, Rows(sides.deployed[there]))
        return Evidence(sides.source[here], sides.deploy[there], sides.layout, held_out, predicted)
