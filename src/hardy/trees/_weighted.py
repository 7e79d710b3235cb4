"""Boosting in which a risk reweights the rows before every round."""

from typing import Any

import lightgbm
import numpy as np

from hardy._features import Examples
from hardy._types import Floats, Ints, Mask
from hardy.risks import Risk
from hardy.trees._boosting import (
    MAX_ROUNDS,
    PATIENCE,
    BoostedTrees,
    as_dataset,
    from_raw,
    settings,
    split_dataset,
    target_units,
)

MEMORY = 0.7  # of past rounds' weights: a risk that jumps between rows would make boosting chase it
# Added to log-losses. No ranking changes, but `Trimmed` then measures "ten times the usual loss"
# from a floor, and does not drop every mistake on an easy table.
LOG_LOSS_FLOOR = 0.3


class _Objective:
    """The weighted loss of some rows, as a function of LightGBM's raw scores."""

    def __init__(
        self, risk: Risk, examples: Examples, groups: Ints | None, units: tuple[float, float]
    ) -> None:
        self.risk, self.examples, self.groups = risk, examples, groups
        self.goal = (examples.outcomes() - units[0]) / units[1]
        self.last: Floats | None = None
        self.weights = examples.weights / examples.weights.sum()

    def update(self, raw: Floats) -> tuple[Floats, Floats]:
        """Reweight the rows, and return their predictions and losses."""
        k, y = self.examples.n_classes, self.examples.y
        predicted = from_raw(raw, k)
        if k:
            losses = LOG_LOSS_FLOOR - np.log(predicted[np.arange(len(y)), y].clip(1e-12))
        else:
            losses = (predicted - self.goal) ** 2 / 2
        classes = y if k else None
        self.last = self.risk.weights(
            losses,
            self.examples.weights,
            subgroups=self.groups,
            classes=classes,
            previous=self.last,
        )
        return predicted, losses

    def __call__(self, raw: Floats, _: Any) -> tuple[Floats, Floats]:
        is_first = self.last is None
        predicted, k = self.update(raw)[0], self.examples.n_classes
        assert self.last is not None
        self.weights = self.last if is_first else MEMORY * self.weights + (1 - MEMORY) * self.last
        slope = predicted - self.goal
        curvature = predicted * (1 - predicted) if k else np.ones_like(slope)
        if k == 2:
            slope, curvature = slope[:, 1], curvature[:, 1]
        weights = len(slope) * (self.weights[:, None] if k > 2 else self.weights)
        return weights * slope, np.abs(weights) * curvature  # a negative weight has no curvature


def fit_under_risk(
    risk: Risk, examples: Examples, groups: Ints | None, held_out: Mask, **changes: Any
) -> BoostedTrees:
    """Find the number of rounds by the risk on the `held_out` rows, then boost on all rows."""
    params, units = settings(examples, **changes) | {"objective": "none"}, target_units(examples)
    data = as_dataset(examples, params)

    def objective(rows: Mask) -> _Objective:
        return _Objective(risk, examples[rows], None if groups is None else groups[rows], units)

    train, valid = split_dataset(data, held_out)
    booster = lightgbm.Booster(params, train).add_valid(valid, "held out")
    descend, watch = objective(~held_out), objective(held_out)

    def held_out_risk(raw: Floats, _: Any) -> tuple[str, float, bool]:
        losses = watch.update(raw)[1]
        return "risk", float(losses @ np.asarray(watch.last)), False

    risks: list[float] = []
    while len(risks) < min(MAX_ROUNDS, int(np.argmin(risks or [0])) + 2 * PATIENCE):
        booster.update(fobj=descend)
        risks.append(booster.eval_valid(held_out_risk)[-1][2])

    booster, descend = lightgbm.Booster(params, data), objective(np.ones(len(examples), dtype=bool))
    for _ in range(np.argmin(risks) + 1):
        booster.update(fobj=descend)
    return BoostedTrees.of(booster, examples)
