"""The training rows' lesson, with a held-out prediction for every row."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hardy._features import Examples
from hardy._progress import announce
from hardy._types import Array, Floats
from hardy.auto._candidates import affordable
from hardy.auto._classify import learn_classes
from hardy.auto._lesson import Blend, Lesson
from hardy.auto._regress import learn_values
from hardy.tables import Split
from hardy.trees import BoostedTrees

CHUNK_ROWS = 250_000


@dataclass(frozen=True)
class Learned:
    examples: Examples
    split: Split
    lesson: Lesson
    blend: Blend  # this and the next are fitted on the training rows
    plain: BoostedTrees
    opinions: Array
    predicted: Floats

    @classmethod
    def of(cls, examples: Examples, split: Split) -> Self:
        """Make every choice on the training rows alone."""
        train, folds = examples[split.train], split.folds[split.train]
        learn = learn_classes if examples.n_classes else learn_values
        lesson: Lesson = learn(train, affordable(train, folds))

        announce("Training for the held-out test")
        blend = lesson.fit(train, lesson.opinions)
        is_shared = lesson.trials[0] is lesson.plain
        plain = blend.members[0] if is_shared else lesson.plain.refit(train)
        assert isinstance(plain, BoostedTrees)
        del train
        opinions = np.empty((len(examples), *lesson.opinions.shape[1:]), lesson.opinions.dtype)
        opinions[split.train] = lesson.opinions
        others = np.flatnonzero(~split.train)
        for start in range(0, len(others), CHUNK_ROWS):
            rows = others[start : start + CHUNK_ROWS]
            opinions[rows] = blend.opinions(examples.features[rows])
        predicted = lesson.predictions(examples, opinions)
        return cls(examples, split, lesson, blend, plain, opinions, predicted)

    def fit_all(self) -> Blend:
        return self.lesson.fit(self.examples, self.opinions)
