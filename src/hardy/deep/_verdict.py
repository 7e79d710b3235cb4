"""Whether adapting helped, and the accuracy to expect, without deployment labels."""

from dataclasses import dataclass

import numpy as np

from hardy._types import Floats, Ints
from hardy._words import percent

MIN_LOSS = 0.03
SUREST, MAX_OVERTURNED = 0.5, 1 / 3  # a plain model can be sure and wrong, but seldom this often
HANDFUL = 5
EMPTIED, FEW = 0.1, 20
# These were set on real shifts.
DISPUTED = 0.25  # of the disagreement between the two models is counted as further error
LOW, HIGH, MARGIN = 0.5, 1.8, 0.02  # the range of a guess, as factors on its error


@dataclass(frozen=True)
class Showing:
    """One model's chances on held-out source inputs, and on the deployment's."""

    y: Ints
    held_out: Floats
    deployed: Floats

    @property
    def is_right(self) -> Ints:
        return (self.held_out.argmax(axis=1) == self.y).astype(int)

    @property
    def guesses(self) -> Ints:
        return self.deployed.argmax(axis=1)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.guesses, minlength=self.deployed.shape[1])


def harm(plain: Showing, adapted: Showing) -> str | None:
    """Return the sign that adapting did harm, if there is one."""
    change = adapted.is_right - plain.is_right
    if -change.mean() > MIN_LOSS and -change.sum() > 2 * np.count_nonzero(change) ** 0.5:
        return f"it lost {100 * -change.mean():.1f} points of accuracy on held-out source examples"
    surest = np.argsort(-plain.deployed.max(axis=1))[: int(SUREST * len(plain.deployed)) + 1]
    if (overturned := np.mean(plain.guesses[surest] != adapted.guesses[surest])) > MAX_OVERTURNED:
        return f"it overturned {percent(overturned)} of the plain model's surest predictions"
    usual = np.bincount(plain.y, minlength=len(plain.counts)) / len(plain.y) * len(plain.deployed)
    is_present = plain.counts >= np.maximum(usual / 2, FEW)
    if np.any(is_present & (adapted.counts < EMPTIED * np.minimum(plain.counts, usual))):
        return "it nearly stopped predicting a class that the plain model finds often"
    return None


def is_worth_keeping(plain: Showing, adapted: Showing) -> bool:
    """A handful of changed deployment predictions is as likely to be chance as repair."""
    changed = int(np.count_nonzero(plain.guesses != adapted.guesses))
    return changed >= HANDFUL and not harm(plain, adapted)


def expected_accuracy(model: Showing, other: Showing) -> tuple[float, float, float]:
    """Return a guess and its range: the held-out accuracy, less the fall in confidence.

    That is the difference of confidences of Guillory et al. (2021). Training on its own guesses
    makes a model sure of them, so disagreement with the other model counts too.
    """
    doubt = model.held_out.max(axis=1).mean() - model.deployed.max(axis=1).mean()
    error = max(1 - model.is_right.mean() + doubt, 1 - model.deployed.max(axis=1).mean())
    error += DISPUTED * np.mean(model.guesses != other.guesses)
    errors = np.clip([error, HIGH * error + MARGIN, LOW * error - MARGIN], 0, 1)
    guess, low, high = (1 - errors).tolist()
    return guess, low, high
