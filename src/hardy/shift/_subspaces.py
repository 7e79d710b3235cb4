"""A few directions in which the two tables have the same means, overall or class by class."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from hardy._features import Features
from hardy._types import Array, Floats, Ints
from hardy.linear import Design
from hardy.shift._recipe import Recipe, Rows, Setting

DIMENSIONS, SEARCHED_DIMENSIONS = 32, 64
WIDE = 50  # inputs; from here on, a row's direction says more than its length
MAX_ROWS = 10_000
JDA_STEPS, JDA_PENALTY = 6, 0.01


@dataclass(frozen=True)
class Embedding:
    design: Design
    axes: Array  # (inputs, dimensions)
    centre: Array

    @classmethod
    def learn(cls, features: Features, dimensions: int) -> Self:
        """Take the principal axes of a sample of the rows."""
        features = features[:: len(features) // MAX_ROWS + 1]
        design = Design.learn(features)
        inputs = _inputs(design, features)
        centred = inputs if sparse.issparse(inputs) else inputs - inputs.mean(axis=0)
        axes = randomized_svd(centred, min(dimensions, *inputs.shape), n_iter=3, random_state=0)[
            2
        ].T
        return cls(design, axes, np.asarray(inputs @ axes).mean(axis=0))

    def __call__(self, features: Features) -> Floats:
        return (_inputs(self.design, features) @ self.axes - self.centre).astype(float)

    @property
    def is_wide(self) -> bool:
        return len(self.axes) >= WIDE


def _inputs(design: Design, features: Features) -> Any:
    dense = design(features)
    if features.terms is not None:
        dense /= np.sqrt(max(dense.shape[1], 1))
        return sparse.hstack([dense, features.terms], format="csr", dtype=np.float32)
    return normalize(dense, copy=False) if dense.shape[1] >= WIDE else dense


def mean_gaps(y: Ints, guesses: Ints | None, deployed: int, k: int) -> Floats:
    """Return weights on the pooled rows that give the gap in the mean, then each class's."""
    gaps = [np.r_[np.full(len(y), 1 / len(y)), np.full(deployed, -1 / deployed)]]
    for label in range(k) if guesses is not None else ():
        here, there = y == label, np.asarray(guesses) == label
        if here.any() and there.any():
            gaps.append(np.r_[here / here.sum(), there / -there.sum()])
    return np.column_stack(gaps)


def ridge_labels(rows: Floats, y: Ints, k: int, others: Floats) -> Ints:
    """Label `others` by least squares on the classes of `rows`."""
    centre, targets = rows.mean(axis=0), np.eye(k)[y]
    gram = (rows - centre).T @ (rows - centre)
    ridge = (0.1 * np.trace(gram) / len(gram) + 1e-12) * np.eye(len(gram))
    coef = np.linalg.solve(gram + ridge, (rows - centre).T @ targets)
    return ((others - centre) @ coef + targets.mean(axis=0)).argmax(axis=1)


def align_means(setting: Setting, method: str) -> Recipe:
    """Keep the directions with the most variance for their linear MMD.

    For ``"mmd"`` that is the overall gap, as in TCA (Pan et al., 2011). ``"jda"`` (Long et al.,
    2013) adds each class's, under guessed labels, and alternates with guessing again.
    """
    sides, (here, there) = setting.sides, setting.probes
    embedding, y, k = (
        Embedding.learn(sides.pooled, SEARCHED_DIMENSIONS),
        sides.source.y[here],
        sides.source.n_classes,
    )
    rows = embedding(sides.pooled[np.r_[here, sides.deployed[there]]])
    spread, guesses = rows.T @ rows / len(rows), None
    kept = max(min(DIMENSIONS, len(spread) - 1), 1)
    penalty = (JDA_PENALTY * np.trace(spread) + 1e-12) * np.eye(len(spread))
    for _ in range(JDA_STEPS if method == "jda" else 1):
        gaps = rows.T @ mean_gaps(y, guesses, len(there), k)
        axes = linalg.eigh(spread, gaps @ gaps.T + penalty)[1][:, -kept:]
        axes /= np.sqrt(np.mean((rows @ axes) ** 2)) or 1
        if method == "jda":
            guesses = ridge_labels(rows[: len(here)] @ axes, y, k, rows[len(here) :] @ axes)
    aligned = replace(embedding, axes=embedding.axes @ axes, centre=embedding.centre @ axes)
    return sides.as_given(method, rows=Rows(np.arange(len(sides.source)), embedding=aligned))
