"""The contract of a risk."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from hardy._errors import InputError
from hardy._types import Floats, Ints


@dataclass(frozen=True)
class Batch:
    """The checked arguments of `Risk.weights`."""

    losses: Floats
    mass: Floats  # sums to 1
    subgroups: Ints | None
    classes: Ints | None
    previous: Floats | None


class Risk(BaseEstimator):
    """A risk holds parameters only. A new one subclasses this and implements `weigh`."""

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
        losses = np.asarray(losses, dtype=float)
        if losses.ndim != 1 or not len(losses) or not np.isfinite(losses).all():
            raise InputError("losses must be a non-empty list of finite numbers, one for each row.")
        mass = np.ones(len(losses)) if sample_weight is None else np.asarray(sample_weight, float)
        if not np.isfinite(mass).all() or mass.min() < 0 or not mass.any():
            raise InputError("sample_weight must be finite, not negative, and not all zero.")
        last = None if previous is None else np.asarray(previous, dtype=float)
        batch = Batch(losses, mass / mass.sum(), _codes(subgroups), _codes(classes), last)
        if any(part is not None and part.shape != losses.shape for part in vars(batch).values()):
            raise InputError(
                f"Every argument needs one value for each of the {len(losses)} losses."
            )
        return self.weigh(batch)

    def weigh(self, batch: Batch) -> Floats:
        raise NotImplementedError

    def _require(self, holds: bool, what: str) -> None:
        if not holds:
            raise InputError(f"{self!r} needs {what}.")


class Average(Risk):
    """The mean loss: every row keeps its own weight."""

    def weigh(self, batch: Batch) -> Floats:
        return batch.mass


def _codes(labels: ArrayLike | None) -> Ints | None:
    if labels is None:
        return None
    labels = np.asarray(labels)
    if labels.dtype.kind == "i" and labels.size and 0 <= labels.min() <= labels.max() < labels.size:
        return labels
    return np.unique(labels.astype(str), return_inverse=True)[1]


def upper_tail(losses: Floats, mass: Floats, amount: float) -> Floats:
    """Return how much of each row's mass lies within the top `amount` of mass, by loss.

    Rows that tie at the boundary share what is left, so the order of the rows does not matter.
    """
    order = np.argsort(-losses)
    at = min(int(np.searchsorted(np.cumsum(mass[order]), amount)), len(order) - 1)
    above, tied = mass * (losses > losses[order[at]]), mass * (losses == losses[order[at]])
    return above + tied * np.clip((amount - above.sum()) / (tied.sum() or 1), 0, 1)
