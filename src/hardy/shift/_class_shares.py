"""Whether the class shares moved between two tables, and where to."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hardy._calibration import calibrate, calibrated
from hardy._types import Floats
from hardy.shift._columns import FALSE_ALARMS, distance
from hardy.shift._shares import column_moves, em_shares, mean_change

if TYPE_CHECKING:
    from hardy.shift._evidence import Evidence

MIN_VOTERS, MAJORITY = 6.0, 0.65
STEADY = 0.1  # the share of rows that may change class


class ClassShares:
    def __init__(self, evidence: "Evidence") -> None:
        self.evidence, self._weights = evidence, evidence.source.weights

    @cached_property
    def training(self) -> Floats:
        source = self.evidence.source
        return np.bincount(source.y, source.weights, source.n_classes) / source.weights.sum()

    @cached_property
    def calibration(self) -> Floats:
        return calibrate(np.asarray(self.evidence.held_out), self.evidence.source.y, self._weights)

    @cached_property
    def chances(self) -> tuple[Floats, Floats]:
        """The calibrated chances of the training rows and of the deployment rows."""
        before, after = (
            np.asarray(chances) for chances in (self.evidence.held_out, self.evidence.predicted)
        )
        return calibrated(before, self.calibration), calibrated(after, self.calibration)

    @cached_property
    def pure(self) -> Floats | None:
        """The deployment shares, if a change in them alone explains the two tables; else None."""
        before, after = self.chances
        statistic, chance = mean_change(before, self._weights, after)
        if chance > FALSE_ALARMS:
            return None
        shares = em_shares(after, self._weights @ before / self._weights.sum())
        weights = (
            self._weights * (shares / np.maximum(self.training, 1e-12))[self.evidence.source.y]
        )
        if weights.sum() < 1e-6 * len(weights) or not self._is_explained(weights):
            return None
        trust = 1 - (len(shares) - 1) / statistic  # James and Stein's shrinkage
        return self.training + trust * (shares - self.training)

    def _is_explained(self, weights: Floats) -> bool:
        """Say whether the training rows, so weighted, look like the deployment rows.

        The leftover must be small beside what was explained, or else within chance.
        """
        scores = (self.evidence.discriminator.source, self.evidence.discriminator.deploy)
        sizes, chances = (part[self.evidence.compared] for part in self.evidence.changes(weights))
        left, chance = distance(scores[0], weights, scores[1], False)
        whole = distance(scores[0], self._weights, scores[1], False)[0]
        is_left = (np.r_[sizes, left] > whole / 5) & (
            np.r_[chances * len(sizes), chance] < FALSE_ALARMS
        )
        return not is_left.any()

    @cached_property
    def _moves(self) -> tuple[Floats, Floats]:
        return column_moves(self.evidence.source, self.evidence.deploy)

    @cached_property
    def are_steady(self) -> bool:
        """Say whether the predictions, or else the columns' means, rule out a change of shares.

        The means understate a change, so they must show none. Those of terms are no use, since they
        all move with the length of the text.
        """
        by_chance = (
            np.sqrt(self.training * (1 - self.training) / len(self.evidence.deploy)).sum() / 2
        )
        predicted = em_shares(self.chances[1], self.training) - self.training
        if np.abs(predicted).sum() / 2 < STEADY + by_chance:
            return True
        moves, places = self._moves
        implied = np.linalg.lstsq(places - places.mean(axis=1, keepdims=True), moves, 1e-8)[0]
        return self.evidence.deploy.terms is None and bool(np.abs(implied).sum() / 2 < by_chance)

    @cached_property
    def columns_agree(self) -> bool:
        """Say whether most informative columns moved as the predicted class shares did."""
        moves, places = self._moves
        expected = places @ (self.chances[1].mean(axis=0) - self.training)
        votes = np.abs(expected)
        if not votes.any() or votes.sum() ** 2 / (votes @ votes) < MIN_VOTERS:
            return False
        return bool(votes @ (moves * np.sign(expected) > votes) > MAJORITY * votes.sum())

    @cached_property
    def moved(self) -> Floats | None:
        """The deployment shares, if there is sound evidence that they moved; else None.

        Where more than the shares changed, EM runs away. The mean chance is its first step, and
        errs towards the training shares.
        """
        if self.pure is not None:
            return self.pure
        before, after = self.chances
        is_beyond_chance = mean_change(before, self._weights, after)[1] < FALSE_ALARMS
        return after.mean(axis=0) if is_beyond_chance and self.columns_agree else None

    def correction(self, shares: Floats) -> Floats:
        """Return the calibration that turns the model's chances into those under these shares."""
        return self.calibration + np.r_[0, np.log((shares + 1e-4) / (self.training + 1e-4))]
