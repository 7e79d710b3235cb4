"""The goal `worst-class`: shift each group's odds until no class in it lags.

Nothing is retrained on the hard rows, so wrong labels cannot draw weight as they do under DRO. The
shifts are fitted to held-out chances of the true class, and to the labels that hardy believes.
"""

from dataclasses import dataclass, replace

import numpy as np

from hardy._features import Examples, Features, from_raw
from hardy._types import Floats, Ints
from hardy.auto._goal import Sample, logs
from hardy.subgroups import level_recalls
from hardy.trees import BoostedTrees, fit_trees

ROWS_A_GROUP, ROUNDS = 2000, 12  # for the trees that recognise the groups


@dataclass(frozen=True)
class Offsets:
    recogniser: BoostedTrees | None  # each row's chance of each group; None for a single group
    offsets: Floats  # (groups, classes)

    def pull(self, features: Features, predicted: Floats) -> Floats:
        shifts = _membership(self.recogniser, features) @ self.offsets
        return from_raw(logs(predicted) + shifts, predicted.shape[1])


def recognise_groups(examples: Examples, groups: Ints, count: int) -> BoostedTrees | None:
    """Learn the groups from the inputs, which are all that the model is given at prediction."""
    if count == 1:
        return None
    drawn = np.minimum(ROWS_A_GROUP / np.bincount(groups)[groups], 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(groups)) < drawn)
    some = examples[rows]
    some = replace(some, y=groups[rows], n_classes=count, weights=some.weights / drawn[rows])
    return fit_trees(some, ROUNDS, learning_rate=0.5, num_leaves=8, min_data_per_group=10)


def fit_offsets(sample: Sample, recogniser: BoostedTrees | None) -> Offsets:
    rows, y, weights = sample.belief
    groups, membership = sample.believed_groups, _membership(recogniser, sample.examples.features)
    offsets = level_recalls(logs(sample.predicted)[rows], membership[rows], y, groups, weights)
    return Offsets(recogniser, offsets)


def _membership(recogniser: BoostedTrees | None, features: Features) -> Floats:
    return np.ones((len(features), 1)) if recogniser is None else recogniser.predict(features)
