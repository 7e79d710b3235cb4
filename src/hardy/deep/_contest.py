"""Training a method and its plain rival from one start."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hardy._errors import InputError
from hardy._types import Mask
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data, shuffled_groups
from hardy.deep._inputs import Inputs
from hardy.deep._recipes import run_stages, title
from hardy.deep._training import Training
from hardy.deep._verdict import Showing
from hardy.deep.objectives import Objective

HELD_OUT, MOST_HELD_OUT = 10, 1000  # one in ten of each class


class Entry(NamedTuple):
    title: str
    model: Classifier
    showing: Showing


@dataclass(frozen=True)
class Contest:
    inputs: Inputs
    is_held: Mask
    training: Training

    def run(
        self, blank: Classifier, baseline: Objective, stages: list[Objective], wise: float
    ) -> tuple[Entry, Entry]:
        """Return the plain entry and the method's. A probe that both begin with is fitted once."""
        begins_alike = repr(stages[0]) == repr(baseline)
        if begins_alike and len(stages) == 1:
            return (plain := self._enter(blank, stages, wise)), plain
        if begins_alike and not baseline.moves_encoder:
            plain = self._enter(blank, stages[:1], 1)
            rest = self._enter(plain.model, stages[1:], wise)
            return plain, rest._replace(title=title(stages, wise))
        adapted = self._enter(blank, stages, wise)  # first, as it may refuse the inputs
        return self._enter(blank, [baseline], 1), adapted

    def _enter(self, start: Classifier, stages: list[Objective], wise: float) -> Entry:
        source, deploy = self.inputs.source, self.inputs.deploy
        taught, held = source[~self.is_held], source[self.is_held]
        model = run_stages(
            start, stages, taught, deploy, self.inputs.unlabelled, self.training, wise
        )
        chances = (model.chances(data).double().numpy() for data in (held, deploy or held))
        return Entry(title(stages, wise), model, Showing(held.classes.numpy(), *chances))


def held_out(source: Data) -> Mask:
    """A class keeps its only example."""
    held, every = np.zeros(len(source), bool), max(HELD_OUT, len(source) // MOST_HELD_OUT)
    for rows in shuffled_groups(source.classes):
        held[rows[1::every].numpy()] = True
    if not held.any():
        raise InputError("Every class has just one example; give at least two of some.")
    return held
