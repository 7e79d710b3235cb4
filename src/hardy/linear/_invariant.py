"""Linear models that lean only on what predicts alike in every training domain."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._estimator import training_groups
from hardy._solver import minimise
from hardy._trials import single_threaded_blas
from hardy._types import Array, Floats, Ints
from hardy.linear._base import LinearClassifier, LinearEstimator
from hardy.linear._descent import whitening
from hardy.linear._margins import as_targets, logistic
from hardy.linear._scaling import RegressionScaling, Scaling
from hardy.risks import Batch, VREx

# From scores to each row's loss, its slopes, and its curvature applied to the scores themselves.
Loss: TypeAlias = Callable[[Floats], tuple[Floats, Floats, Floats]]


def logistic_loss(targets: Floats, scores: Floats) -> tuple[Floats, Floats, Floats]:
    losses, slopes = logistic(scores, targets)
    chances = slopes + targets
    return losses, slopes, chances * (scores - np.vecdot(chances, scores)[:, None])


def squared_loss(targets: Floats, scores: Floats) -> tuple[Floats, Floats, Floats]:
    return (scores - targets)[:, 0] ** 2 / 2, scores - targets, scores


def penalised(
    method: str, price: float, loss: Loss, scores: Floats, domains: Ints
) -> tuple[float, Floats]:
    """Return the domains' mean loss plus `price` times the penalty, and its slopes."""
    losses, slopes, bends = loss(scores)
    batch = Batch(losses, np.full(len(losses), 1 / len(losses)), domains)
    weights, value, _ = VREx(price if method == "vrex" else 0).weigh(batch)
    if method == "vrex":
        return value, slopes * weights[:, None]
    # Each domain's slope in a factor on the scores; it is zero where they are best as they stand.
    pulls = np.bincount(domains, np.vecdot(slopes, scores)) / np.bincount(domains)
    by_score = slopes + 2 * price * pulls[domains, None] * (slopes + bends)
    return value + price * float(np.mean(pulls**2)), by_score * weights[:, None]


def condensed(table: Any, domains: Ints) -> tuple[Any, Ints]:
    """Return a few rows for each domain with the same mean products, so the same squared loss."""
    if sparse.issparse(table) or len(table) < 2 * table.shape[1] * (domains.max() + 1):
        return table, domains
    parts = []
    for domain in np.unique(domains):
        rows = table[domains == domain]
        products = rows.T @ rows / len(rows)
        size = np.sqrt(products.diagonal()).clip(1e-300)
        values, axes = np.linalg.eigh(products / size / size[:, None])
        parts.append(np.sqrt(values.clip(0) * len(size))[:, None] * axes.T * size)
    return np.vstack(parts), np.arange(len(parts)).repeat(table.shape[1])


class _Invariant(LinearEstimator):
    def __init__(
        self,
        method: Literal["irm", "vrex"] = "vrex",
        *,
        penalty: float = 1000.0,
        l2: float | Literal["auto"] = "auto",
    ) -> None:
        self.method = method
        self.penalty = penalty
        self.l2 = l2

    def _read(self, X: Any, y: Any, domains: Any, **rules: Any) -> tuple[Any, Array, Ints]:
        check_choice("method", self.method, "irm", "vrex")
        if not 0 <= self.penalty < np.inf:
            raise InputError(f"penalty must be a number from 0 up, not {self.penalty!r}.")
        given, (X, y) = X, self._validated(X, y, **rules)
        groups = training_groups(domains, given, np.ones(len(y), dtype=bool), "domains")
        return X, y, np.zeros(len(y), dtype=int) if groups is None else groups

    def _descend(self, rows: Any, ridge: Floats, loss: Loss, outputs: int, domains: Ints) -> Floats:
        """Raise the price tenfold at a time from the plain fit, as the penalty is not convex."""
        n = len(domains)
        basis, point = whitening(rows, np.full(n, 1 / n), ridge), np.zeros((rows.shape[1], outputs))

        def objective(price: float, point: Floats) -> tuple[float, Floats]:
            coef = basis @ point
            value, slopes = penalised(self.method, price, loss, rows @ coef, domains)
            shrinkage = ridge[:, None] * coef
            return value + np.vdot(shrinkage, coef) / 2, basis.T @ (rows.T @ slopes + shrinkage)

        prices = [
            price
            for price in self.penalty * 0.1 ** np.arange(12, -1, -1)
            if price >= 1 or price == self.penalty
        ]
        with single_threaded_blas():
            for price in [0.0, *prices] if domains.any() else [0.0]:
                point = minimise(
                    partial(objective, price), point, np.ones(point.shape), None, 1e-10, 500
                )
        return basis @ point


class InvariantClassifier(_Invariant, LinearClassifier):
    """Logistic regression with a penalty on whatever makes the training domains differ.

    It gives up accuracy in those domains, for the sake of a new one in which their spurious
    correlations fail. That needs those correlations to vary among them.

    Parameters
    ----------
    method
        ``"vrex"`` penalises the variance of the domains' mean losses (Krueger et al., 2021).
        ``"irm"`` penalises each domain's gain from rescaling the scores: IRMv1 (Arjovsky, 2019).
    penalty
        The price of that. Too high a one ends in a model that predicts nothing.
    l2
        As for `DROClassifier`.

    Attributes
    ----------
    coef_, intercept_, classes_
    """

    def fit(self, X: Any, y: Any, *, domains: Any = None) -> Self:
        """Train. `domains` has each row's domain, or names a column of `X`."""
        X, y, groups = self._read(X, y, domains)
        targets, columns = as_targets(self._encode(y)), Scaling.learn(X, True).by_deviation(X)
        loss, ridge = partial(logistic_loss, targets), columns.penalty(self.l2, auto=1 / len(y))
        coef = columns.restore(self._descend(columns(X), ridge, loss, targets.shape[1], groups))
        self.coef_, self.intercept_ = coef[:-1].T, coef[-1]
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of each class, in the order of `classes_`."""
        return self._chances(X)


class InvariantRegressor(RegressorMixin, _Invariant):
    """Least squares with the penalties of `InvariantClassifier`, in the target's standard units."""

    def fit(self, X: Any, y: Any, *, domains: Any = None) -> Self:
        """Train. `domains` has each row's domain, or names a column of `X`."""
        X, y, groups = self._read(X, y, domains, y_numeric=True)
        units = RegressionScaling.learn(X, y.astype(float), True).by_deviation(X)
        ridge = units.columns.penalty(self.l2, auto=1 / len(y))
        table, groups = condensed(units.columns(X, units.target(y.astype(float))), groups)
        loss = partial(
            squared_loss, table[:, -1:].toarray() if sparse.issparse(table) else table[:, -1:]
        )
        coef = units.restore(self._descend(table[:, :-1], ridge, loss, 1, groups)[:, 0])
        self.coef_, self.intercept_ = coef[:-1], float(coef[-1])
        return self

    def predict(self, X: Any) -> Floats:
        """Return each row's prediction."""
        return self._scores(X)
