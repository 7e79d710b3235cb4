"""Invariant-feature subspace recovery (Wang et al., 2022)."""

from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._estimator import read_labels, training_groups
from hardy._types import Floats, Ints

SHUFFLES, MARGIN = 5, 1.5
MIN_CELL_ROWS = 3


def _means(rows: Floats, cells: Ints) -> Floats:
    shares = 1 / np.bincount(cells)[cells]
    return sparse.csc_array((shares, cells, np.arange(len(cells) + 1))) @ rows


class InvariantSubspace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Remove the directions in which a class looks different from one domain to another.

    Put it before a classifier in a `Pipeline`. It assumes that the inputs mix, linearly, features
    that behave alike in every domain with spurious ones that do not.

    Parameters
    ----------
    method
        ``"mean"`` compares the classes' means, and needs more domains than spurious directions.
        ``"cov"`` compares their covariances; two domains do, if the spurious variances differ.
    n_spurious
        How many directions to remove. ``"auto"`` takes those that differ by clearly more than they
        do when the domains are shuffled.

    Attributes
    ----------
    components_ : ndarray of shape (columns - n_spurious_, columns)
    n_spurious_ : int
    """

    def __init__(
        self, method: Literal["mean", "cov"] = "mean", n_spurious: int | Literal["auto"] = "auto"
    ) -> None:
        self.method = method
        self.n_spurious = n_spurious

    def fit(self, X: Any, y: Any, *, domains: Any = None) -> Self:
        """Learn from numbers and classes. Without `domains`, nothing is found to be spurious."""
        check_choice("method", self.method, "mean", "cov")
        given, (X, y) = X, validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        codes, d = read_labels(self, y)[1], X.shape[1]
        if self.n_spurious != "auto" and self.n_spurious not in range(d):
            raise InputError(f"n_spurious must be 'auto' or from 0 to {d - 1}.")
        groups = training_groups(domains, given, np.ones(len(y), dtype=bool), "domains")
        groups = 0 * codes if groups is None else groups

        self.mean_ = X.mean(axis=0)
        rows, cells = X - self.mean_, codes + (codes.max() + 1) * groups
        scale = np.where(
            (X[0] == X).all(axis=0), 1, np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(X))
        )
        rows /= scale
        if is_wide := len(rows) < d:  # so work within the span of the rows
            basis, triangle = np.linalg.qr(rows.T, "complete")
            rows = triangle[: len(rows)].T
        residuals = rows - _means(rows, cells)[cells]
        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(rows))
        whitening = axes / np.sqrt(variances.clip(0) + 1e-6)

        sizes, axes = np.linalg.eigh(self._scatter(rows, whitening, codes, groups))
        if self.n_spurious == "auto":
            rng = np.random.default_rng(0)
            shuffled = (
                self._scatter(residuals, whitening, codes, rng.permutation(groups))
                for _ in range(SHUFFLES)
            )
            noise = max(np.linalg.eigvalsh(scatter)[-1] for scatter in shuffled)
            self.n_spurious_ = min(int(np.sum(sizes > MARGIN * noise + 1e-12)), d - 1)
        else:
            self.n_spurious_ = self.n_spurious
        directions = whitening @ axes
        if is_wide:
            directions = np.hstack([basis[:, len(X) :], basis[:, : len(X)] @ directions])
        self.components_ = directions[:, : d - self.n_spurious_].T / scale
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _scatter(self, rows: Floats, whitening: Floats, y: Ints, domains: Ints) -> Floats:
        """Sum the squared departures of each domain's whitened moments from its class's."""
        total, k = np.zeros((rows.shape[1],) * 2), y.max() + 1
        sizes = np.bincount(cells := y + k * domains)
        means, large = _means(rows, cells), np.flatnonzero(sizes >= MIN_CELL_ROWS)
        for label in np.unique(large % k):
            own = large[large % k == label]
            if self.method == "mean":
                moments = (means[own] @ whitening)[:, :, None]
            else:
                covariances = [np.atleast_2d(np.cov(rows[cells == cell].T)) for cell in own]
                moments = whitening.T @ np.array(covariances) @ whitening
            gaps = moments - np.average(moments, 0, sizes[own])
            for size, gap in zip(sizes[own], gaps, strict=True):
                total += size * gap @ gap.T
        return total

    def transform(self, X: Any) -> Floats:
        """Return each row in the directions that remain."""
        check_is_fitted(self)
        return (validate_data(self, X, dtype=float, reset=False) - self.mean_) @ self.components_.T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
