"""A goal's part in the main job: whom to train for, and the verdict of the held-out rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hardy import diagnose
from hardy._groups import Grouping
from hardy._trials import Predictor
from hardy._types import Floats, Mask
from hardy.auto._goal import STRENGTHS, Goal, Sample, between
from hardy.auto._learned import Learned
from hardy.auto._lesson import Belief
from hardy.auto._pursuit import Pursuit, pursue
from hardy.auto._worst_subgroup import strength_by_groups, strength_by_rule
from hardy.subgroups import SELECTIONS, Outcomes, class_cells, state_rule, weak_rules
from hardy.tables import Schema, Target

MIN_TEST_ROWS = 10


@dataclass
class Aiming:
    goal: Goal
    named: Grouping | None  # the user's subgroups, crossed
    learned: Learned
    schema: Schema

    def __post_init__(self) -> None:
        self.examples, self.split = self.learned.examples, self.learned.split
        self.has_goal = self.goal.name != "average"

    @property
    def model(self) -> Predictor:
        """The model of the training rows."""
        return self.pursuit.aim(self.learned.blend)

    @cached_property
    def predicted(self) -> Floats:
        """Every row's prediction under the goal, by models that did not train on it."""
        return between(self.learned.predicted, self.pulled, self.pursuit.strength)

    def fit_all(self) -> Predictor:
        return self.pursuit.refitted(self.sample).aim(self.learned.fit_all())

    @cached_property
    def slices(self) -> Grouping:
        """Put each row in the first of the training rows' weak slices that holds it."""
        train = self.examples[self.split.train]
        outcomes = Outcomes.of(train.y, self.learned.predicted[self.split.train])
        rules = weak_rules(train.features, outcomes, train.groups)
        inside = [rule.holds(self.examples.features) for rule in rules]
        names = [*(state_rule(rule, self.schema) for rule in rules), "(the rest)"]
        return Grouping(names, np.argmax([*inside, np.ones(len(self.examples), bool)], axis=0))

    @cached_property
    def trained_for(self) -> Grouping:
        if self.goal.name == "worst-class":
            return self.named or Grouping.whole(len(self.examples), "")
        return self.named if self.named and self.goal.selection == "auto" else self.slices

    @cached_property
    def train(self) -> Sample:
        return self.sample(self.split.train)

    @cached_property
    def pursuit(self) -> Pursuit:
        if not self.has_goal:
            return Pursuit(None, np.empty(0), 0.0, "")
        folds, groups = self.split.folds[self.split.train], len(self.trained_for.names)
        return pursue(self.goal, self.train, folds, groups, self.trained_for is self.named)

    @cached_property
    def pulled(self) -> Floats:
        if not self.pursuit.pull:
            return self.learned.predicted
        pulled, others = self.learned.predicted.copy(), ~self.split.train
        pulled[~others] = self.pursuit.pulled
        if others.any():
            pulled[others] = self.pursuit.pull.pull(self.examples.features[others], pulled[others])
        return pulled

    def sample(self, rows: Mask | None = None) -> Sample:
        examples, at = (self.examples, slice(None)) if rows is None else (self.examples[rows], rows)
        belief = self.learned.lesson.believe(examples, self.learned.opinions[at])
        return Sample(examples, self.learned.predicted[at], belief, self.trained_for.codes[at])

    def test(
        self, plain: Floats, correction: Floats | None, target: Target
    ) -> tuple[diagnose.Score, diagnose.TradeOff]:
        """Score the held-out rows. `correction` is theirs, as `diagnose.compare` takes it."""
        judged = self.named or self.trained_for
        test = replace(self.sample(self.split.test), groups=judged.codes[self.split.test])
        if target.classes is not None and self.goal.name == "worst-class":
            cells = self._class_cells(test, [str(label) for label in target.classes])
        else:
            if correction is not None and target.n_classes:  # it owes nothing to either model
                test = replace(test, belief=Belief.spread(correction, test.examples.weights))
            cells = Grouping(judged.names, test.believed_groups)
        score, trade_off = diagnose.weigh_goal(
            self.goal.name,
            test.path(self.pulled[self.split.test]),
            _place(self.pursuit.strength),
            test.outcomes(plain),
            cells,
            test.entities,
            self._picks(),
        )
        return replace(score, corrected=correction is not None), trade_off

    def _class_cells(self, test: Sample, classes: list[str]) -> Grouping:
        groups, belief = self.trained_for.names, self.train.belief
        shape = (len(groups), len(classes))
        table = class_cells(belief.y, self.train.believed_groups, belief.weights, shape)
        names = []
        for cell in range(table.max() + 1):
            (group, *others), (label, *_) = np.nonzero(table == cell)
            where = "(small groups)" if others else groups[group]
            names.append(f"{where}: {classes[label]}" if where else classes[label])
        cells, y = table[test.believed_groups, test.belief.y], test.belief.y
        # A few held-out rows must not decide the verdict, unless their class has no others.
        is_large = np.bincount(cells + 1, test.belief.weights)[cells + 1] >= MIN_TEST_ROWS
        has_large = np.isin(y, y[is_large & (cells >= 0)])
        return Grouping(names, np.where(is_large | ~has_large, cells, -1))

    def _picks(self) -> dict[str, int]:
        """Say where each selection rule would stop, if the groups are there to compare them on."""
        if not self.named or self.goal.name != "worst-subgroup" or not self.pursuit.pull:
            return {}
        path, entities = self.train.path(self.pursuit.pulled), self.train.entities
        rows = np.flatnonzero(self.split.train)[self.train.belief.rows]
        strengths = {
            rule: strength_by_groups(path, grouping.codes[rows], entities)
            for rule, grouping in (("groups", self.named), ("slices", self.slices))
        }
        for rule in SELECTIONS:
            if rule != "slices" and (rule != "worst-class" or self.examples.n_classes):
                strengths[rule] = strength_by_rule(rule, path)
        return {rule: _place(strength) for rule, strength in strengths.items()}


def _place(strength: float) -> int:
    return int(np.searchsorted(STRENGTHS, strength))
