"""Simulated tables of each shape and size, with a twentieth of the targets damaged."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

SIZES = ("small", "large", "tenfold")
SHAPES = {  # rows and columns at each size
    "tall": ((500, 20), (20_000, 20), (200_000, 20)),
    "float32": ((500, 60), (10_000, 60), (100_000, 60)),
    "wide": ((100, 100), (400, 400), (400, 4000)),
    "sparse": ((500, 20_000), (4000, 20_000), (40_000, 20_000)),
    "classes": ((500, 20), (3000, 20), (30_000, 20)),
    "categories": ((500, 12), (20_000, 12), (200_000, 12)),
}
CLASSES, WORDS_A_ROW = 40, 30


@dataclass(frozen=True)
class Simulated:
    X: Any
    amounts: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    @property
    def deployed(self) -> Any:
        """A third of the rows, with other class shares."""
        rows = np.flatnonzero(np.arange(len(self.labels)) % np.where(self.labels % 2, 2, 5) == 0)
        return self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]


def simulate(shape: str, rows: int, columns: int) -> Simulated:
    rng = np.random.default_rng(7)
    if shape == "sparse":
        words = (columns ** rng.random(rows * WORDS_A_ROW)).astype(int) - 1
        places = (np.arange(rows).repeat(WORDS_A_ROW), words)
        X = sparse.csr_matrix((np.full(len(words), WORDS_A_ROW**-0.5), places), (rows, columns))
        signal = X @ rng.standard_normal(columns)
    elif shape == "categories":
        levels = np.geomspace(2, 3000, columns)
        codes = (levels ** rng.random((rows, columns))).astype(int)
        signal = rng.standard_normal((3001, columns))[codes, np.arange(columns)].sum(axis=1)
        X = pd.DataFrame(
            {
                f"c{j}": pd.Categorical(np.char.add("v", c.astype(str)))
                for j, c in enumerate(codes.T)
            }
        )
    else:
        X = rng.standard_normal((rows, columns), np.float32 if shape == "float32" else float)
        signal = X[:, :10] @ rng.standard_normal(10) + X[:, 0] * X[:, 1] / 2
    signal = (signal - signal.mean()) / signal.std() + rng.standard_normal(rows) / 3
    k, is_hit = CLASSES if shape == "classes" else 2, rng.random(rows) < 0.05
    labels = (X @ rng.standard_normal((columns, k))).argmax(axis=1) if k > 2 else 1 * (signal > 0)
    labels = np.where(is_hit, rng.integers(k, size=rows), labels)
    return Simulated(X, signal + 12 * is_hit, labels, rng.choice(3, rows, p=[0.6, 0.3, 0.1]))
