"""A deployment table's part in the main job: measuring the shift, and adapting the model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hardy import shift, tables
from hardy._calibration import calibrated
from hardy._estimator import about_deployment, read_deployed
from hardy._features import Examples, Features
from hardy._progress import announce
from hardy._trials import Predictor, cross_predict
from hardy._types import Array, Floats, Ints
from hardy.auto._candidates import is_large
from hardy.auto._lesson import Lesson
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


@dataclass
class Adapting:
    """The lesson as a `Learner`. `model` trained on most rows; `predicted` is held out for all."""

    deployment: Deployment
    lesson: Lesson
    examples: Examples
    opinions: Array
    predicted: Floats
    model: Predictor
    takes_weights = True

    def __post_init__(self) -> None:
        announce("Comparing with the deployment rows")
        belief, deploy = self.lesson.believe(self.examples, self.opinions), self.deployment.features
        y, weights = belief.drawn()
        self.is_sound = not self.lesson.is_cleaned and len(belief.rows) == len(y)
        source = replace(self.examples, y=y, weights=weights)
        stages = np.zeros(len(deploy), dtype=int)
        self.sides = Sides(source, deploy, self.deployment.schema.layout, stages[:0], stages)
        self.setting, self.recipe = Setting(self.sides, self, 0), self.sides.as_given()

    def held_out(self, rows: Ints, weights: Floats) -> Floats:
        if np.array_equal(weights, self.sides.source.weights[rows]):
            return self.predicted[rows]
        examples = replace(self.examples[rows], weights=weights)
        return cross_predict(self._train, examples, shift.deal(examples))

    def fit(self, recipe: Recipe) -> Predictor:
        if recipe.method == "none":
            return self.model
        examples = Examples.of(self.sides.features(recipe.rows), recipe.y, self.examples.n_classes)
        return self._train(replace(examples, weights=recipe.weights))

    def predict(self, model: Predictor, rows: Rows) -> Floats:
        return model.predict(self.sides.features(rows))

    def _train(self, examples: Examples) -> Predictor:
        return self.lesson.fit(examples, self.opinions)  # which sound targets make no use of

    def choose(self) -> str:
        """Decide how to adapt, and say so."""
        may_retrain = self.is_sound and not is_large(self.examples)
        self.recipe = shift.choose(self.setting, may_retrain=may_retrain)
        if self.recipe.method == "none":
            return f"It was not adapted to the deployment rows, as {self.recipe.reason}."
        return (
            f"It was then adapted, as {self.recipe.reason}: {DONE[self.recipe.method]}. The "
            "comparison with a plain model is from before that."
        )

    def describe(self, target: Target) -> Shift:
        return self.deployment.describe(self.setting.evidence, target, self.recipe.correction)

    def adapted(self, fit_all: Callable[[], Predictor]) -> Predictor:
        if self.recipe.correction is not None:
            return Corrected(fit_all(), self.recipe.correction)
        return fit_all() if self.recipe.method == "none" else self.fit(self.recipe)
