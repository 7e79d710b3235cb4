"""How a model did on each row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hardy._types import Array, Floats

SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Outcomes:
    y: Array  # class codes, or numbers
    predicted: Array  # likewise
    n_classes: int  # 0 for regression
    weights: Floats
    chances: Floats | None = None

    @classmethod
    def of(cls, y: Array, predicted: Floats, weights: Floats | None = None) -> Self:
        """Take a number for each row, or a row of class probabilities."""
        weights = np.ones(len(y)) if weights is None else weights
        if predicted.ndim == 1:
            return cls(y, predicted, 0, weights)
        return cls(y, predicted.argmax(axis=1), predicted.shape[1], weights, predicted)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> Self:
        arrays = {name: part[rows] for name, part in vars(self).items() if np.ndim(part)}
        return replace(self, **arrays)

    @property
    def metric(self) -> str:
        return "accuracy" if self.n_classes else "RMSE"

    @property
    def errors(self) -> Floats:
        """1 for a wrong class and 0 for the right one, or the squared error."""
        return (
            1.0 * (self.predicted != self.y) if self.n_classes else (self.predicted - self.y) ** 2
        )

    @property
    def losses(self) -> Floats | None:
        """The log-loss or squared error; None for classes without probabilities."""
        if self.chances is None:
            return None if self.n_classes else self.errors
        return -np.log(self.chances[np.arange(len(self)), self.y].clip(SMALLEST_PROBABILITY))

    def score(self, mean_error: Array) -> Floats:
        """Turn mean errors into accuracies or RMSEs."""
        return 1 - mean_error if self.n_classes else np.sqrt(mean_error)
