"""What cross-validation on the training rows teaches, whatever the task."""

from typing import Protocol

from hardy._features import Examples, Features
from hardy._trials import Predictor, Trial
from hardy._types import Array, Floats
from hardy.noise import Judgement


class Blend(Protocol):
    @property
    def members(self) -> list[Predictor]: ...

    def opinions(self, features: Features) -> Array:
        """Return what the members make of each row, in the form that `Lesson.judge` takes."""

    def predict(self, features: Features) -> Floats: ...


class Lesson(Protocol):
    plain: Trial  # boosted trees on the targets as given
    trials: list[Trial]  # the members
    shares: Floats  # of the members in the blend
    opinions: Array  # of the training rows, each held out
    is_cleaned: bool  # whether the members train on reweighted or repaired rows

    def judge(self, examples: Examples, opinions: Array) -> Judgement: ...

    def predictions(self, examples: Examples, opinions: Array) -> Floats:
        """Turn opinions into what the blend would predict."""

    def fit(self, examples: Examples, opinions: Array) -> Blend: ...
