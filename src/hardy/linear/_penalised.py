"""Logistic and least-squares regression with an L2 penalty, on columns and free text together."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse, special

from hardy._features import Examples, Features
from hardy._solver import minimise
from hardy._trials import Trial, assemble, each_fold, in_parallel
from hardy._types import Floats, Ints
from hardy.linear._design import Design

PENALTIES = tuple(4.0 ** np.arange(3, -6, -1))  # from strong to weak, for rows of unit length


@dataclass(frozen=True)
class LinearModel:
    design: Design
    coef: Floats  # (inputs + 1, outputs), the intercept last
    is_classifier: bool

    def predict(self, features: Features) -> Floats:
        return _link(
            linear_inputs(self.design, features) @ self.coef[:-1] + self.coef[-1],
            self.is_classifier,
        )


def _link(scores: Floats, is_classifier: bool) -> Floats:
    return special.softmax(scores, axis=1) if is_classifier else scores[:, 0]


def linear_inputs(design: Design, features: Features) -> Any:
    dense = design(features)
    dense /= np.sqrt(max(1, features.values.shape[1]))
    if features.terms is None:
        return dense
    return sparse.hstack([dense, features.terms], format="csr", dtype=np.float32)


def _loss(scores: Floats, outcomes: Floats, weights: Floats) -> tuple[float, Floats]:
    """Return the weighted loss and its gradient. Outputs run along the first axis."""
    if len(outcomes) == 1:
        errors = scores - outcomes
        return 0.5 * float(errors[0] ** 2 @ weights), errors * weights
    scores = scores - scores.max(axis=0)
    odds = np.exp(scores)
    total = odds.sum(axis=0)
    losses = np.log(total) - (scores * outcomes).sum(axis=0)
    return float(losses.astype(float) @ weights), (odds / total - outcomes) * weights.astype(
        np.float32
    )


def _scores(inputs: Any, coef: Floats) -> Floats:
    single = coef.astype(np.float32)
    return np.ascontiguousarray((inputs @ single[:-1] + single[-1]).T)


def _minimise(
    inputs: Any, outcomes: Floats, weights: Floats, penalty: float, start: Floats
) -> Floats:
    if sparse.issparse(inputs):
        squares = weights @ inputs.power(2)
    else:
        squares = np.einsum("i,ij,ij->j", weights.astype(np.float32), inputs, inputs)
    curvature = np.r_[squares / len(outcomes) + penalty, weights.sum() / len(outcomes)]

    def objective(coef: Floats) -> tuple[float, Floats]:
        loss, slopes = _loss(_scores(inputs, coef), outcomes, weights)
        by_row = slopes.astype(np.float32, copy=False).T
        gradient = np.vstack([inputs.T @ by_row + penalty * coef[:-1], by_row.sum(axis=0)])
        return loss + penalty / 2 * np.sum(coef[:-1] ** 2), gradient

    return minimise(objective, start, curvature[:, None] ** -0.5, tolerance=1e-5)


def try_linear(examples: Examples, folds: Ints) -> Trial:
    """Weaken the penalty until held-out loss on two folds stalls, then fit the other folds."""
    design, is_classifier = Design.learn(examples.features), bool(examples.n_classes)
    centre = 0.0 if is_classifier else float(np.average(examples.y, weights=examples.weights))
    scale = 1.0 if is_classifier else float(np.abs(examples.y - centre).mean()) or 1.0

    def arrays(some: Examples) -> tuple[Any, Floats, Floats]:
        outcomes = ((some.outcomes() - centre) / scale).reshape(len(some), -1)
        return (
            linear_inputs(design, some.features),
            np.ascontiguousarray(outcomes.T, np.float32),
            some.weights,
        )

    def model(coef: Floats) -> LinearModel:
        return LinearModel(
            design, np.vstack([scale * coef[:-1], scale * coef[-1] + centre]), is_classifier
        )

    held = each_fold(folds)
    parts = [(arrays(examples[~fold]), arrays(examples[fold])) for fold in held]
    inputs, outcomes, _ = parts[0][0]
    coefs = [np.zeros((inputs.shape[1] + 1, len(outcomes)))] * len(parts)
    best, penalty = np.inf, PENALTIES[0]

    def advance(weaker: float, i: int) -> tuple[Floats, float]:
        train, (inputs, outcomes, weights) = parts[i]
        coef = _minimise(*train, weaker, coefs[i])
        return coef, _loss(_scores(inputs, coef), outcomes, weights)[0]

    for weaker in PENALTIES:
        tried, losses = zip(*in_parallel(partial(advance, weaker), range(2)), strict=True)
        if sum(losses) > best:
            break
        stalled = sum(losses) > 0.998 * best and weaker < 1
        coefs[:2], best, penalty = tried, sum(losses), weaker
        if stalled:
            break
    coefs[2:] = in_parallel(lambda i: advance(penalty, i)[0], range(2, len(parts)))
    predictions = [model(c).predict(examples.features[f]) for c, f in zip(coefs, held, strict=True)]

    def refit(more: Examples) -> LinearModel:
        return model(_minimise(*arrays(more), penalty, np.mean(coefs, axis=0)))

    return Trial("a linear model", assemble(folds, predictions), refit)
