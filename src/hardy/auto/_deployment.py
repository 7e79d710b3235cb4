"""A deployment table's part in the main job: measuring the shift, and adapting the model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hardy import shift, tables
from hardy._calibration import calibrated
from hardy._estimator import about_deployment, read_deployed
from hardy._features import Examples, Features
from hardy._progress import announce
from hardy._trials import Predictor, cross_predict
from hardy._types import Floats, Ints
from hardy.auto._aiming import Aiming
from hardy.auto._candidates import is_large
from hardy.shift import Recipe, Rows, Setting, Shift, Sides
from hardy.tables import Schema, Table, Target, Unused

MAX_ROWS = 50_000
DONE = {
    "em": "its chances were corrected for the deployment rows' class shares",
    "importance": "the training rows were weighted to resemble the deployment rows",
    "meda": "it also trained on the deployment rows, under labels that MEDA guessed",
    "self-training": "it also trained on its own surest guesses for the deployment rows",
}


@dataclass(frozen=True)
class Corrected:
    """A classifier's chances under other class shares."""

    model: Predictor
    correction: Floats

    def predict(self, features: Features) -> Floats:
        return calibrated(self.model.predict(features), self.correction)


@dataclass(frozen=True)
class Deployment:
    features: Features
    schema: Schema
    unused: Unused

    @classmethod
    def read(cls, table: Table, schema: Schema) -> Self:
        """Take the input columns of a sample of the rows. Any target column is never looked at."""
        drawn = np.random.default_rng(0).permutation(len(table)) < MAX_ROWS
        table, unused = replace(table, columns=tables.filter_rows(table.columns, drawn)), Unused()
        with about_deployment():
            return cls(read_deployed(schema, table, unused), schema, unused)

    def compare(self, features: Features, copies: Ints) -> Shift:
        """Measure the shift without a target."""
        rng = np.random.default_rng(0)
        source = replace(Examples.of(features, np.zeros(len(features))), groups=copies)
        here, there = (shift.sample_rows(len(rows), rng) for rows in (source, self.features))
        return self.describe(shift.Evidence(source[here], self.features[there], self.schema.layout))

    def describe(
        self,
        evidence: shift.Evidence,
        target: Target | None = None,
        correction: Floats | None = None,
    ) -> Shift:
        columns = shift.changed_columns(evidence, self.schema, self.unused, len(self.features))
        classes = [] if target is None or target.classes is None else list(target.classes)
        return shift.describe_shift(evidence, columns, classes, correction)


class Adapting:
    """The default model as a `Learner`, and the recipe that is chosen for it."""

    takes_weights = True

    def __init__(self, deployment: Deployment, aiming: Aiming) -> None:
        announce("Comparing with the deployment rows")
        self.deployment, self.aiming, self.learned = deployment, aiming, aiming.learned
        examples, lesson = self.learned.examples, self.learned.lesson
        belief = lesson.believe(examples, self.learned.opinions)
        y, weights = belief.drawn()
        stages = np.zeros(len(deployment.features), dtype=int)
        source, layout = replace(examples, y=y, weights=weights), deployment.schema.layout
        self.sides = Sides(source, deployment.features, layout, stages[:0], stages)
        self.setting = Setting(self.sides, self, 0)
        is_sound = not lesson.is_cleaned and len(belief.rows) == len(y)
        if aiming.has_goal:
            self.recipe = self.sides.as_given(reason="that would undo the goal")
        else:
            self.recipe = shift.choose(self.setting, may_retrain=is_sound and not is_large(source))

    def held_out(self, rows: Ints, weights: Floats) -> Floats:
        if np.array_equal(weights, self.sides.source.weights[rows]):
            return self.aiming.predicted[rows]
        examples = replace(self.sides.source[rows], weights=weights)
        return cross_predict(self._train, examples, shift.deal(examples))

    def fit(self, recipe: Recipe) -> Predictor:
        return (
            self.aiming.model
            if recipe.method == "none"
            else self._train(self.sides.examples(recipe))
        )

    def predict(self, model: Predictor, rows: Rows) -> Floats:
        return model.predict(self.sides.features(rows))

    def _train(self, examples: Examples) -> Predictor:
        return self.learned.lesson.fit(examples, self.learned.opinions)  # unused for sound targets

    @property
    def method(self) -> str:
        if self.recipe.method == "none":
            return f"It was not adapted to the deployment rows, as {self.recipe.reason}."
        return (
            f"It was then adapted, as {self.recipe.reason}: {DONE[self.recipe.method]}. The "
            "comparison with a plain model is from before that."
        )

    def describe(self, target: Target) -> Shift:
        return self.deployment.describe(self.setting.evidence, target, self.recipe.correction)

    def fit_all(self) -> Predictor:
        if self.recipe.correction is not None:
            return Corrected(self.aiming.fit_all(), self.recipe.correction)
        return self.aiming.fit_all() if self.recipe.method == "none" else self.fit(self.recipe)
