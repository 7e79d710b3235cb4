"""Learning fair representations (LFR)."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hardy._choices import check_count
from hardy._errors import InputError
from hardy._estimator import read_labels, training_groups
from hardy._random import as_generator
from hardy._solver import minimise
from hardy._trials import single_threaded_blas
from hardy._types import Floats, Ints

ROUNDINGS = (1e-2, 1e-3)  # of the corner in a gap's absolute value
MAX_STEPS = 150
MAX_ROWS, ROWS_A_CELL = 20_000, 200  # a sample places a few prototypes as well as all rows do


class FairRepresentation(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Rewrite rows as mixtures of prototypes that all groups use alike (Zemel et al., 2013).

    A row's share in each prototype falls with its weighted squared distance from it. The prototypes
    and the columns' weights are learned so that the mixtures resemble the rows, foretell the class,
    and have the same mean in every group. Train any model on the result. Equal means do not stop a
    flexible model from telling the groups apart, so measure the gaps that it leaves.

    Parameters
    ----------
    n_prototypes
        How many there are.
    reconstruction, prediction, parity
        The weights of the mean squared distance between a standardised row and its mixture; of the
        mean log-loss; and of the groups' gaps in mean share, summed over the prototypes.
    random_state
        Picks the rows from which the prototypes start, and the sample of a large table.

    Attributes
    ----------
    prototypes_ : ndarray of shape (n_prototypes, columns)
    """

    def __init__(
        self,
        n_prototypes: int = 10,
        *,
        reconstruction: float = 0.01,
        prediction: float = 1.0,
        parity: float = 1.0,
        random_state: Any = 0,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.reconstruction = reconstruction
        self.prediction = prediction
        self.parity = parity
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, subgroups: Any = None) -> Self:
        """Learn from numbers and classes. `subgroups` is columns, or their names in `X`."""
        check_count("n_prototypes", self.n_prototypes)
        prices = (self.reconstruction, self.prediction, self.parity)
        if not all(0 <= price < np.inf for price in prices):
            raise InputError("reconstruction, prediction and parity must be numbers from 0 up.")
        given, (X, y) = X, validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        codes, (n, d) = read_labels(self, y)[1], X.shape
        groups = training_groups(subgroups, given, np.ones(n, dtype=bool))
        self.centre_, self.scale_ = X.mean(axis=0), np.where(np.ptp(X, 0) > 0, X.std(axis=0), 1)
        rng, groups = as_generator(self.random_state), 0 * codes if groups is None else groups
        if n > MAX_ROWS:
            cells = codes + (codes.max() + 1) * groups
            used = rng.random(n) < np.maximum(MAX_ROWS / n, ROWS_A_CELL / np.bincount(cells)[cells])
            X, codes, groups, n = X[used], codes[used], groups[used], int(used.sum())
        rows = (X - self.centre_) / self.scale_
        fit = Prototypes(rows, codes, groups, prices)

        drawn = rng.choice(n, self.n_prototypes, n < self.n_prototypes)
        # One row for each prototype, its place then its class scores; the last has log-weights.
        point = np.zeros((self.n_prototypes + 1, d + codes.max() + 1))
        point[:-1, :d], point[-1] = rows[drawn].clip(-2, 2) / 2, -np.log(d) / 2
        with single_threaded_blas():
            for rounding in ROUNDINGS:
                objective = partial(fit.objective, rounding=rounding)
                point = minimise(objective, point, np.ones(point.shape), None, 1e-5, MAX_STEPS)
        self.prototypes_ = self.centre_ + self.scale_ * point[:-1, :d]
        self.column_weights_ = _weights(point[-1, :d])
        return self

    def shares(self, X: Any) -> Floats:
        """Return each row's share in each prototype."""
        check_is_fitted(self)
        rows = (validate_data(self, X, dtype=float, reset=False) - self.centre_) / self.scale_
        return _shares(
            rows, (self.prototypes_ - self.centre_) / self.scale_, self.column_weights_
        ).T

    def transform(self, X: Any) -> Floats:
        """Return each row's mixture of the prototypes, in the columns' own units."""
        return self.shares(X) @ self.prototypes_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@dataclass(frozen=True)
class Prototypes:
    """The objective. Arrays have prototypes along their first axis, and rows along their last."""

    rows: Floats
    y: Ints
    groups: Ints
    prices: tuple[float, float, float]

    def objective(self, point: Floats, rounding: float) -> tuple[float, Floats]:
        (n, d), (a_x, a_y, a_z) = self.rows.shape, self.prices
        places, weights = point[:-1, :d], _weights(point[-1, :d])
        votes, shares = special.softmax(point[:-1, d:], axis=1), _shares(self.rows, places, weights)

        overlap, mixed = places @ self.rows.T, places @ places.T @ shares
        distance = d + np.vdot(shares, mixed - 2 * overlap) / n
        own = votes[:, self.y]
        chance = (shares * own).sum(axis=0) + 1e-12
        sizes = np.bincount(self.groups)
        gaps = np.array([np.bincount(self.groups, share) for share in shares]) / sizes
        gaps -= gaps.mean(axis=1, keepdims=True)
        size = np.hypot(gaps, rounding)
        value = a_x * distance - a_y * np.log(chance).mean() + a_z * size.sum()

        by_gap = (gaps / size - (gaps / size).mean(axis=1, keepdims=True)) / sizes
        by_share = (2 * a_x * (mixed - overlap) - a_y * own / chance) / n
        by_share += a_z * by_gap[:, self.groups]
        by_logit = shares * (by_share - (shares * by_share).sum(axis=0))
        pulled, drawn = np.split(np.vstack([by_logit, shares]) @ self.rows, 2)
        held = by_logit.sum(axis=1, keepdims=True) * places
        credit = np.array([np.bincount(self.y, row) for row in shares * own / chance]) / n

        gradient = np.zeros_like(point)
        gradient[:-1, :d] = 2 * weights * (pulled - held)
        gradient[:-1, :d] += 2 * a_x * (shares @ shares.T @ places - drawn) / n
        gradient[:-1, d:] = a_y * (votes * credit.sum(axis=1, keepdims=True) - credit)
        gradient[-1, :d] = (places * (2 * pulled - held)).sum(axis=0) * special.expit(point[-1, :d])
        return float(value), gradient


def _weights(raw: Floats) -> Floats:
    return np.logaddexp(0, raw)


def _shares(rows: Floats, places: Floats, weights: Floats) -> Floats:
    logits = 2 * (places * weights) @ rows.T - (places**2 @ weights)[:, None]
    return special.softmax(logits, axis=0)
