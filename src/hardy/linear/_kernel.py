"""Ridge regression on random Fourier features: a smooth model that keeps no training rows.

It averages over neighbourhoods, so wrong labels hurt it far less than they hurt trees.
Rahimi and Recht (2007), Random features for large-scale kernel machines.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy import linalg

from hardy._features import Examples, Features
from hardy._trials import Trial, assemble, each_fold, in_parallel
from hardy._types import Array, Floats, Ints, Mask
from hardy.linear._design import Design

MAX_WAVES = 768
MAX_WIDTH = 1500
FREQUENCY = 1.5  # radians across the spread of the data
PENALTIES = (0.01, 0.05, 0.25, 1.25, 6.0, 30.0, 150.0)
CHUNK_ROWS = 5000


@dataclass(frozen=True)
class KernelRidge:
    design: Design
    projection: Array  # (design columns, waves)
    phase: Array
    spread: float
    coef: Array
    intercept: Floats
    scale: float = 1.0  # of the target, which single precision may not hold

    def expand(self, features: Features) -> Array:
        inputs = self.design(features)
        waves = inputs @ self.projection + self.phase
        np.cos(waves, out=waves)
        waves *= (2 / len(self.phase)) ** 0.5
        return np.hstack([waves, inputs / self.spread])

    def predict(self, features: Features) -> Floats:
        chunks = [features[at : at + CHUNK_ROWS] for at in range(0, len(features), CHUNK_ROWS)]
        scores = np.concatenate(in_parallel(lambda chunk: self.expand(chunk) @ self.coef, chunks))
        return self.scale * scores.astype(float) + self.intercept


def _draw(features: Features) -> KernelRidge:
    """Draw the waves, half whitening the inputs so that correlated columns do not dominate."""
    design = Design.learn(features)
    inputs = design(features)
    variances, axes = linalg.eigh((inputs.T @ inputs / len(inputs)).astype(float))
    variances = variances.clip(0) + 1e-12
    stretch = (variances + 0.05 * variances.mean()) ** -0.25
    root = (axes * stretch) @ axes.T / np.sqrt(variances @ stretch**2)
    rng = np.random.default_rng(0)
    waves = min(MAX_WAVES, 100 + len(inputs) // 2)
    projection = FREQUENCY * root @ rng.standard_normal((len(root), waves))
    phase = rng.uniform(0, 2 * np.pi, waves).astype(np.float32)
    spread, unset = float(np.sqrt(variances.sum())), np.empty(0)
    return KernelRidge(design, projection.astype(np.float32), phase, spread, unset, unset)


def _moments(basis: KernelRidge, examples: Examples, outcomes: Floats) -> Floats:
    """Return the weighted products of the features and a constant with these and the outcomes."""

    def of_chunk(rows: slice) -> Floats:
        expanded = basis.expand(examples.features[rows])
        joined = np.column_stack([expanded, np.ones(len(expanded), np.float32), outcomes[rows]])
        joined *= np.sqrt(examples.weights[rows], dtype=np.float32)[:, None]
        return (joined.T @ joined)[: expanded.shape[1] + 1].astype(float)

    chunks = (slice(at, at + CHUNK_ROWS) for at in range(0, len(examples), CHUNK_ROWS))
    return reduce(np.add, map(of_chunk, chunks))


def _solve(moments: Floats, penalty: float) -> Floats:
    size = len(moments)
    # The second term outweighs the rounding of single-precision sums.
    ridge = np.r_[np.full(size - 1, penalty), 0] + 1e-6 * moments.diagonal().mean()
    factor = linalg.cho_factor(moments[:, :size] + np.diag(ridge), check_finite=False)
    return linalg.cho_solve(factor, moments[:, size:], check_finite=False)


def try_kernel(examples: Examples, folds: Ints) -> Trial | None:
    if not 0 < examples.features.values.shape[1] <= MAX_WIDTH:
        return None
    basis, held = _draw(examples.features), each_fold(folds)
    centre = np.average(examples.outcomes(), axis=0, weights=examples.weights)
    scale = float(np.abs(examples.outcomes() - centre).mean()) or 1.0

    def moments_of(some: Examples) -> Floats:
        outcomes = ((some.outcomes() - centre) / scale).reshape(len(some), -1)
        return _moments(basis, some, outcomes.astype(np.float32))

    def model(solution: Floats) -> KernelRidge:
        solution = solution if examples.n_classes else solution[:, 0]
        coef, intercept = solution[:-1].astype(np.float32), scale * solution[-1] + centre
        return replace(basis, coef=coef, intercept=intercept, scale=scale)

    parts = in_parallel(lambda fold: moments_of(examples[fold]), held)
    total = np.sum(parts, axis=0)

    def held_out_loss(penalty: float) -> float:
        """Return the squared error on two folds, up to a constant, from their moments alone."""
        loss = 0.0
        for part in parts[:2]:
            solution = _solve(total - part, penalty)
            loss += np.sum(solution * (part[:, : len(part)] @ solution - 2 * part[:, len(part) :]))
        return loss

    penalty = PENALTIES[np.argmin(in_parallel(held_out_loss, PENALTIES))]

    def predict(pair: tuple[Floats, Mask]) -> Floats:
        return model(_solve(total - pair[0], penalty)).predict(examples.features[pair[1]])

    def refit(more: Examples) -> KernelRidge:
        halves = np.array_split(np.arange(len(more)), 2)
        return model(
            _solve(np.sum(in_parallel(lambda h: moments_of(more[h]), halves), axis=0), penalty)
        )

    held_out = assemble(folds, in_parallel(predict, zip(parts, held, strict=True)))
    return Trial("a kernel model", held_out, refit, resolution=0.2)
