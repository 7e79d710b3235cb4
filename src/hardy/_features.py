"""A table's inputs as numbers: what `tables` makes and the numerical code takes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from hardy._types import Array, Floats, Ints, Mask


@dataclass(frozen=True)
class Features:
    values: Floats  # (rows, features): numbers and category codes, NaN where missing
    categorical: tuple[int, ...] = ()  # the features of `values` that are codes
    terms: Any = None  # free text as a CSR matrix of TF-IDF weights, if there is any

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> Self:
        terms = None if self.terms is None else self.terms[rows]
        return replace(self, values=self.values[rows], terms=terms)

    def stacked(self) -> Any:
        """Return values and terms side by side; sparse if there are terms."""
        if self.terms is None:
            return self.values
        return sparse.hstack([sparse.csr_matrix(self.values), self.terms], format="csr")

    def stack(self, *others: Self) -> Self:
        """Return these rows followed by the others'."""
        parts = (self, *others)
        terms = None if self.terms is None else sparse.vstack([p.terms for p in parts], "csr")
        return replace(self, values=np.vstack([part.values for part in parts]), terms=terms)

    def only(self, kept: Mask) -> Self:
        """Keep the marked features of `values`."""
        if kept.all():
            return self
        categorical = np.flatnonzero(np.isin(np.flatnonzero(kept), self.categorical))
        return replace(self, values=self.values[:, kept], categorical=tuple(categorical.tolist()))

    def usual_range(self) -> Floats:
        """Return each feature's lowest and highest value that is not wild, as two rows.

        The range is that of the central values, widened on each side by its own length.
        """
        some = np.sort(self.values[:: len(self) // 20_000 + 1], axis=0)  # gaps sort last
        last = np.maximum(np.sum(~np.isnan(some), axis=0) - 1, 0)
        at = np.array([0, 0.05, 0.95, 1])[:, None] * last
        least, low, high, most = np.nan_to_num(np.take_along_axis(some, at.round().astype(int), 0))
        reach = np.where(high > low, high - low, np.inf)
        return np.array([np.maximum(least, low - reach), np.minimum(most, high + reach)])

    def borrow(self, features: Mask, other: Self) -> Self:
        """Take the marked ones of the stacked features from `other`, which has as many rows."""
        dense, sparse_part = np.split(features, [self.values.shape[1]])
        terms = self.terms
        if sparse_part.any():
            terms = (terms.multiply(~sparse_part) + other.terms.multiply(sparse_part)).tocsr()
        return replace(self, values=np.where(dense, other.values, self.values), terms=terms)


@dataclass(frozen=True)
class Examples:
    """Labelled rows."""

    features: Features
    y: Array  # class codes, or numbers
    n_classes: int  # 0 for regression; some classes may have no rows here
    weights: Floats
    trusted: Mask
    groups: Ints  # rows of one entity, and duplicates, share a number

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> Self:
        parts = ("features", "y", "weights", "trusted", "groups")
        return replace(self, **{part: getattr(self, part)[rows] for part in parts})

    @classmethod
    def of(cls, features: Features, y: Array, n_classes: int = 0) -> Self:
        """Make independent examples that all count equally, none of them verified."""
        return cls(
            features, y, n_classes, np.ones(len(y)), np.zeros(len(y), dtype=bool), np.arange(len(y))
        )

    def information(self, errors: Floats) -> Floats:
        """Scale the weights to add up to the number of independent rows that they are worth.

        That is fewer than there are if weights differ, or if the rows of a group err together.
        """
        errors = self.weights * (errors - np.average(errors, weights=self.weights))
        together = np.sum(np.bincount(self.groups, errors) ** 2) / (errors @ errors or 1)
        return self.weights * self.weights.sum() / (self.weights @ self.weights) / max(together, 1)

    def target_units(self) -> tuple[float, float]:
        """Return the centre and the scale of a numeric target; for classes, 0 and 1."""
        if self.n_classes:
            return 0.0, 1.0
        centre = float(np.median(self.y))
        return centre, float(np.average(np.abs(self.y - centre), weights=self.weights)) or 1.0

    def outcomes(self) -> Floats:
        """Return what an ideal predictor would: the numbers, or one-hot rows."""
        return np.eye(self.n_classes)[self.y] if self.n_classes else self.y


def from_raw(raw: Floats, n_classes: int, centre: float = 0.0, scale: float = 1.0) -> Floats:
    """Turn a model's scores into chances of each class, or into numbers in the target's units."""
    if not n_classes:
        return centre + scale * raw
    raw = np.column_stack([np.zeros_like(raw), raw]) if raw.ndim == 1 else raw
    odds = np.exp(raw - raw.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
