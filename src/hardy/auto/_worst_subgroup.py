"""The goal `worst-subgroup`: mix in trees boosted under Group DRO, as far as that surely helps.

They train on the targets that hardy believes, so a group with wrong labels draws no weight.
"""

from dataclasses import dataclass, replace

import numpy as np

from hardy._features import Examples, Features
from hardy._trials import assemble, each_fold, in_parallel
from hardy._types import Floats, Ints, Mask
from hardy.auto._goal import STRENGTHS, Sample
from hardy.risks import GroupDRO
from hardy.subgroups import Outcomes, Selection, selection_loss, worst_scores
from hardy.trees import BoostedTrees, fit_under_risk, rounds_under_risk

RISK = GroupDRO()
CAUTION = 1.5  # standard errors that are taken off a gain


@dataclass(frozen=True)
class Specialist:
    trees: BoostedTrees

    def pull(self, features: Features, predicted: Floats) -> Floats:
        return self.trees.predict(features)


def try_specialist(sample: Sample, folds: Ints) -> tuple[int, Floats]:
    """Return the number of rounds, and each row's prediction by trees that did not train on it."""
    believed, groups, held = _believed(sample), sample.believed_groups, each_fold(folds)
    rounds = rounds_under_risk(RISK, believed, groups, held[0][sample.belief.rows])

    def predict(fold: Mask) -> Floats:
        rows = ~fold[sample.belief.rows]
        trees = fit_under_risk(RISK, believed[rows], groups[rows], rounds)
        return trees.predict(sample.examples.features[fold])

    return rounds, assemble(folds, in_parallel(predict, held))


def fit_specialist(sample: Sample, rounds: int) -> Specialist:
    return Specialist(fit_under_risk(RISK, _believed(sample), sample.believed_groups, rounds))


def strength_by_groups(path: list[Outcomes], groups: Ints, entities: Ints) -> float:
    scores, errors = worst_scores(path, groups, entities)
    gains = (scores - scores[0]) * (1 if path[0].n_classes else -1)
    return float(STRENGTHS[np.argmax(gains - CAUTION * errors)])


def strength_by_rule(rule: Selection, path: list[Outcomes]) -> float:
    return float(STRENGTHS[np.argmin([selection_loss(rule, outcomes) for outcomes in path])])


def _believed(sample: Sample) -> Examples:
    rows, y, weights = sample.belief
    is_whole = len(rows) == len(sample.examples)  # and then a copy would only cost memory
    return replace(sample.examples if is_whole else sample.examples[rows], y=y, weights=weights)
