"""What cross-validation on the training rows teaches, whatever the task."""

from typing import NamedTuple, Protocol

import numpy as np

from hardy._features import Examples, Features
from hardy._trials import Predictor, Trial
from hardy._types import Array, Floats, Ints
from hardy.noise import Judgement


def leashed(predictions: Array, leash: float) -> Array:
    """Let each member (first axis) defer to the first, the boosted trees, where they differ widely.

    Smooth models help on average but miss a small group with its own rule, where trees do not. On a
    leash they still refine the trees, but cannot overrule them.
    """
    if np.isinf(leash):
        return predictions
    gaps = predictions - predictions[0]
    return predictions[0] + gaps * np.exp(-((gaps.clip(-3 * leash, 3 * leash) / leash) ** 4))


class Belief(NamedTuple):
    """Targets as hardy believes them. A row that may have either of two classes appears twice."""

    rows: Ints
    y: Array
    weights: Floats

    @classmethod
    def spread(cls, credits: Floats, weights: Floats) -> "Belief":
        """Take how much each row counts as each class."""
        rows, y = np.nonzero(credits)
        return cls(rows, y, credits[rows, y] * weights[rows])

    def drawn(self) -> tuple[Array, Array]:
        """Return one target for each row, drawn as it is believed, and the rows' weights."""
        luck = np.random.default_rng(0).exponential(size=len(self.rows)) / self.weights
        order = np.lexsort((luck, self.rows))
        first = order[np.unique(self.rows[order], return_index=True)[1]]
        return self.y[first], np.bincount(self.rows, self.weights)


class Blend(Protocol):
    @property
    def members(self) -> list[Predictor]: ...

    def opinions(self, features: Features) -> Array:
        """Return what the members make of each row, in the form that `Lesson.judge` takes."""

    def predict(self, features: Features) -> Floats: ...


class Lesson(Protocol):
    plain: Trial  # boosted trees on the targets as given
    trials: list[Trial]  # the members
    opinions: Array  # of the training rows, each held out
    is_cleaned: bool  # whether the members train on reweighted or repaired rows

    @property
    def shares(self) -> Floats:
        """Each member's share of the blend."""

    def judge(self, examples: Examples, opinions: Array) -> Judgement: ...

    def believe(self, examples: Examples, opinions: Array) -> Belief: ...

    def predictions(self, examples: Examples, opinions: Array) -> Floats:
        """Turn opinions into what the blend would predict."""

    def fit(self, examples: Examples, opinions: Array) -> Blend: ...
