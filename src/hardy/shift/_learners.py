"""The estimator under adaptation: a user's, or hardy's own choice of a plain one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from hardy._errors import InputError
from hardy._estimator import stack, take, with_numbers
from hardy._features import Examples
from hardy._trials import Predictor, Trial, assemble, cross_predict, each_fold
from hardy._types import Array, Floats, Ints
from hardy.linear import for_each_class, try_linear
from hardy.shift._recipe import Recipe, Rows, Sides
from hardy.trees import try_trees

FOLDS = 3
ROWS_A_COLUMN = 10  # with fewer, trees are not worth trying
TRIAL_ROWS = 20_000


def deal(examples: Examples) -> Ints:
    """Deal rows into folds, keeping copies together and spreading each class evenly."""
    _, first, entities = np.unique(examples.groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(0).random(len(first)), examples.y[first]))
    return (
        np.argsort(order)[entities] % FOLDS if len(first) > 1 else np.arange(len(entities)) % FOLDS
    )


def best_trial(examples: Examples, folds: Ints) -> Trial:
    """Cross-validate a linear model and boosted trees, and return the better."""
    trials, width = [try_linear(examples, folds)], examples.features.values.shape[1]
    if 0 < width <= max(len(examples) / ROWS_A_COLUMN, 50):
        trials.append(try_trees(examples, folds))
    misses = [
        examples.weights @ np.reshape((t.held_out - examples.outcomes()) ** 2, (len(examples), -1))
        for t in trials
    ]
    return trials[int(np.argmin(np.sum(misses, axis=1)))]


@dataclass
class OwnLearner:
    sides: Sides
    takes_weights = True

    @cached_property
    def _sample(self) -> Examples:
        source = self.sides.source
        return source if len(source) <= TRIAL_ROWS else source[:: len(source) // TRIAL_ROWS + 1]  # type: ignore[index]

    @cached_property
    def trial(self) -> Trial:
        return best_trial(self._sample, deal(self._sample))

    def held_out(self, rows: Ints, weights: Floats) -> Floats:
        if self._sample is self.sides.source and np.array_equal(weights, self._sample.weights):
            return self.trial.held_out
        examples = replace(self.sides.source[rows], weights=weights)
        return cross_predict(self.trial.refit, examples, deal(examples))

    def fit(self, recipe: Recipe) -> Predictor:
        examples = self.sides.examples(recipe)
        is_new = recipe.rows.values is not None or recipe.rows.embedding is not None
        return (best_trial(examples, deal(examples)) if is_new else self.trial).refit(examples)

    def predict(self, model: Predictor, rows: Rows) -> Floats:
        return model.predict(self.sides.features(rows))


@dataclass
class UserLearner:
    """Hands the estimator rows in the user's own container, under the user's own labels."""

    sides: Sides
    estimator: Any
    tables: list[Any]  # the training table, then the deployment ones
    places: Ints  # of `sides.numeric`, among the tables' columns
    classes: Array | None

    @cached_property
    def _pooled(self) -> Any:
        return stack(*self.tables)

    @cached_property
    def _weight_name(self) -> str | None:
        steps, final = [], self.estimator
        while isinstance(final, Pipeline):
            steps.append(final.steps[-1][0])
            final = final.steps[-1][1]
        if not has_fit_parameter(final, "sample_weight"):
            return None
        return "__".join(
            [*([] if get_config()["enable_metadata_routing"] else steps), "sample_weight"]
        )

    @property
    def takes_weights(self) -> bool:
        return self._weight_name is not None

    def held_out(self, rows: Ints, weights: Floats) -> Floats:
        examples = self.sides.source[rows]
        folds, parts = deal(examples), []
        for fold in each_fold(folds):
            if self.classes is not None and np.ptp(examples.y[~fold]) == 0:
                parts.append(examples.outcomes()[~fold][:1].repeat(fold.sum(), axis=0))
                continue
            model = self.fit(Recipe("none", Rows(rows[~fold]), examples.y[~fold], weights[~fold]))
            parts.append(self.predict(model, Rows(rows[fold])))
        return assemble(folds, parts)

    def fit(self, recipe: Recipe) -> Any:
        params = {}
        if np.ptp(recipe.weights) > 0:
            if self._weight_name is None:
                raise InputError(
                    f"{self.estimator!r} takes no sample_weight, and this needs it to."
                )
            params[self._weight_name] = recipe.weights
        y = recipe.y if self.classes is None else self.classes[recipe.y]
        return clone(self.estimator).fit(self._inputs(recipe.rows), y, **params)

    def predict(self, model: Any, rows: Rows) -> Floats:
        return predictions(model, self._inputs(rows), self.classes)

    def _inputs(self, rows: Rows) -> Any:
        if rows.embedding is not None:
            return self.sides.features(rows).values
        is_source = rows.at.max(initial=0) < len(self.sides.source)
        X = take(self.tables[0] if is_source else self._pooled, rows.at)
        if rows.values is None:
            return X
        is_whole = len(self.places) == rows.values.shape[1]
        return with_numbers(
            X, self.places, rows.values if is_whole else rows.values[:, self.sides.numeric]
        )


def predictions(model: Any, X: Any, classes: Array | None) -> Floats:
    """Return any estimator's numbers, or its chances of all the classes as near as it has them."""
    if classes is None:
        return np.asarray(model.predict(X), dtype=float).ravel()
    if hasattr(model, "predict_proba"):
        own = model.predict_proba(X)
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X))
        own = special.softmax(for_each_class(scores.reshape(len(scores), -1)), axis=1)
    else:
        own = np.asarray(model.predict(X))[:, None] == model.classes_
    chances = np.zeros((len(own), len(classes)))
    chances[:, np.searchsorted(classes, model.classes_)] = own
    return chances
