"""Boosting in which a risk reweights the rows as the trees grow."""

from typing import Any

import lightgbm
import numpy as np

from hardy._features import Examples
from hardy._trials import single_threaded_blas
from hardy._types import Array, Floats, Ints, Mask
from hardy.risks import Batch, Risk, Weighing
from hardy.trees._boosting import (
    MAX_ROUNDS,
    MIN_GAIN,
    PATIENCE,
    BoostedTrees,
    as_dataset,
    settings,
    split_dataset,
)

PERIOD = 4  # rounds between reweightings; a round moves the losses little
MEMORY = 0.6  # of the past weights: a risk that jumps between rows would make boosting chase it


class _Objective:
    """The weighted loss of some rows, as a function of LightGBM's raw scores.

    It works in single precision with outputs along the first axis, which is how LightGBM takes
    gradients.
    """

    def __init__(
        self, risk: Risk, examples: Examples, groups: Ints | None, units: tuple[float, float]
    ) -> None:
        self.risk, self.groups, self.n_classes = risk, groups, examples.n_classes
        self.classes = examples.y if self.n_classes else None
        self.mass = examples.weights / examples.weights.sum()
        goal = (examples.outcomes().T - units[0]) / units[1]
        self.goal = np.ascontiguousarray(goal[1] if self.n_classes == 2 else goal, np.float32)
        self.state: Floats | None = None
        self.rounds = 0

    def predict(self, raw: Floats) -> Array:
        scores = raw.T.astype(np.float32)
        if self.n_classes == 2:
            return np.tanh(scores / 2) / 2 + 0.5
        if self.n_classes:
            scores = np.exp(scores - scores.max(axis=0))
            scores /= scores.sum(axis=0)
        return scores

    def weigh(self, predicted: Array) -> Weighing:
        if self.n_classes == 2:
            losses = -np.log(np.maximum(1 - np.abs(predicted - self.goal), 1e-7))
        elif self.n_classes:
            losses = -np.log(np.maximum((predicted * self.goal).sum(axis=0), 1e-7))
        else:
            losses = np.square(predicted - self.goal, dtype=float) / 2
        batch = Batch(losses.astype(float), self.mass, self.groups, self.classes, self.state)
        return self.risk.weigh(batch)

    def __call__(self, raw: Floats, _: Any) -> tuple[Array, Array]:
        predicted = self.predict(raw)
        if self.rounds % PERIOD == 0:
            weights, _, self.state = self.weigh(predicted)
            fresh = (len(weights) * weights).astype(np.float32)
            self.weights: Array = fresh + MEMORY * (self.weights - fresh) if self.rounds else fresh
            self.sizes = np.abs(self.weights)  # a negative weight still needs a positive curvature
        self.rounds += 1
        slope = self.weights * (predicted - self.goal)
        curvature = self.sizes * predicted * (1 - predicted) if self.n_classes else self.sizes
        return slope.T, curvature.T

    def boost(self, booster: lightgbm.Booster, rounds: int) -> None:
        with single_threaded_blas():  # idle BLAS threads spin, and would starve LightGBM's
            for _ in range(rounds):
                booster.update(fobj=self)


def fit_under_risk(
    risk: Risk, examples: Examples, groups: Ints | None, rounds: int, **changes: Any
) -> BoostedTrees:
    params = settings(examples, **changes) | {"objective": "none"}
    booster = lightgbm.Booster(params, as_dataset(examples, params))
    descend = _Objective(risk, examples, groups, examples.target_units())
    descend.boost(booster, rounds)
    return BoostedTrees.of(booster, examples)


def rounds_under_risk(
    risk: Risk, examples: Examples, groups: Ints | None, held_out: Mask, **changes: Any
) -> int:
    """Return the number of rounds at which the risk on the `held_out` rows is least."""
    params, units = settings(examples, **changes) | {"objective": "none"}, examples.target_units()
    train, valid = split_dataset(as_dataset(examples, params), held_out)
    booster = lightgbm.Booster(params, train).add_valid(valid, "held out")
    descend, watch = (
        _Objective(risk, examples[rows], None if groups is None else groups[rows], units)
        for rows in (~held_out, held_out)
    )

    def held_out_risk(raw: Floats, _: Any) -> tuple[str, float, bool]:
        return "risk", watch.weigh(watch.predict(raw)).value, False

    best, best_at = np.inf, 0
    while descend.rounds < min(MAX_ROUNDS, best_at + PATIENCE):
        descend.boost(booster, PERIOD)
        with single_threaded_blas():
            value = booster.eval_valid(held_out_risk)[-1][2]
        if value < best * (1 - MIN_GAIN):
            best, best_at = value, descend.rounds
    return best_at or PERIOD
