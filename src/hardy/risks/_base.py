"""The contract of a risk."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from hardy._errors import InputError
from hardy._types import Array, Floats, Ints


@dataclass(frozen=True)
class Batch:
    """What a risk weighs."""

    losses: Floats
    mass: Floats  # sums to 1
    subgroups: Ints | None = None
    classes: Ints | None = None  # given with log-losses
    state: Floats | None = None  # from the last `Weighing`, for a risk that moves in steps
    smoothing: float = 0.0  # the width, in units of loss, over which a solver wants corners rounded

    @classmethod
    def checked(
        cls,
        losses: ArrayLike,
        sample_weight: ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        losses = np.asarray(losses, dtype=float)
        if losses.ndim != 1 or not len(losses) or not np.isfinite(losses).all():
            raise InputError("losses must be a non-empty list of finite numbers, one for each row.")
        mass = np.ones(len(losses)) if sample_weight is None else np.asarray(sample_weight, float)
        if not np.isfinite(mass).all() or mass.min() < 0 or not mass.any():
            raise InputError("sample_weight must be finite, not negative, and not all zero.")
        parts = (mass / mass.sum(), _codes(subgroups), _codes(classes))
        _check_lengths(losses, *parts)
        return cls(losses, *parts)


class Weighing(NamedTuple):
    """A risk's value, and its gradient in the losses."""

    weights: Floats
    value: float
    state: Floats | None = None


class Risk(BaseEstimator):
    """A risk holds parameters only. A new one subclasses this and implements `weigh`."""

    uses_subgroups = False

    def weights(
        self,
        losses: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        subgroups: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        previous: ArrayLike | None = None,
    ) -> Floats:
        """Return one weight for each row; they sum to 1.

        Parameters
        ----------
        losses
            Each row's loss.
        sample_weight
            How much each row counts. A weight of 2 is the same as two copies.
        subgroups
            Each row's group, for `GroupDRO`.
        classes
            Each row's class, so that `Trimmed` takes the same share of each and empties none.
        previous
            What the last step returned for the same rows, for `GroupDRO`.
        """
        batch = Batch.checked(losses, sample_weight, subgroups, classes)
        if previous is not None and batch.subgroups is not None:
            _check_lengths(batch.losses, previous := np.asarray(previous, dtype=float))
            shares = np.bincount(batch.subgroups, previous).clip(1e-300)
            batch = replace(batch, state=np.log(shares))
        return self.weigh(batch).weights

    def value(
        self,
        losses: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        subgroups: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> float:
        """Return the risk of these losses. The arguments are those of `weights`."""
        return self.weigh(Batch.checked(losses, sample_weight, subgroups, classes)).value

    def weigh(self, batch: Batch) -> Weighing:
        raise NotImplementedError

    def _require(self, holds: bool, what: str) -> None:
        if not holds:
            raise InputError(f"{self!r} needs {what}.")


class Average(Risk):
    """The mean loss: every row keeps its own weight."""

    def weigh(self, batch: Batch) -> Weighing:
        return Weighing(batch.mass, float(batch.mass @ batch.losses))


def checked_risk(risk: object) -> Risk:
    """Return an estimator's `risk`, for which None stands for the average."""
    if risk is None or isinstance(risk, Risk):
        return risk or Average()
    raise InputError(f"risk must be one of hardy.risks, such as CVaR(0.5), not {risk!r}.")


def _check_lengths(losses: Floats, *parts: Array | None) -> None:
    if any(part is not None and part.shape != losses.shape for part in parts):
        raise InputError(f"Every argument needs one value for each of the {len(losses)} losses.")


def _codes(labels: ArrayLike | None) -> Ints | None:
    if labels is None:
        return None
    labels = np.asarray(labels)
    if labels.dtype.kind == "i" and labels.size and 0 <= labels.min() <= labels.max() < labels.size:
        return labels
    return np.unique(labels.astype(str), return_inverse=True)[1]


def quantile(losses: Floats, mass: Floats, above: float) -> float:
    """Return the least loss that has no more than `above` of the mass above it."""
    is_heaviest = mass == (most := mass.max())
    if most and np.count_nonzero(is_heaviest) == np.count_nonzero(mass):  # so no sort is needed
        present = losses[is_heaviest]
        present.partition(at := max(len(present) - 1 - int(above / most), 0))
        return float(present[at])
    order = np.argsort(losses)[::-1]
    at = int(np.searchsorted(np.cumsum(mass[order]), above, "right"))
    return float(losses[order[min(at, len(order) - 1)]])


def upper_tail(losses: Floats, mass: Floats, amount: float) -> Floats:
    """Return how much of each row's mass lies within the top `amount` of mass, by loss.

    Rows that tie at the boundary share what is left, so the order of the rows does not matter.
    """
    boundary = quantile(losses, mass, amount)
    tail, tied = mass * (losses > boundary), np.flatnonzero(losses == boundary)
    tail[tied] = mass[tied] * np.clip((amount - tail.sum()) / (mass[tied].sum() or 1), 0, 1)
    return tail
