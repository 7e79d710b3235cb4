"""Judging each label under the damage that was inferred."""

import numpy as np

from hardy._types import Floats, Ints, Mask
from hardy.noise._flips import Evidence, Flips
from hardy.noise._judgement import Damage, Judgement
from hardy.noise._pairs import MIN_CLASS_ROWS

BACKGROUND_RATE = (0.002, 0.02)  # the least and most that is put down to plain slips


def too_rare(y: Ints, n_classes: int) -> Mask:
    """Mark the classes with too few rows for their labels to be judged."""
    return np.bincount(y, minlength=n_classes) < MIN_CLASS_ROWS


def judge_labels(flips: Flips, evidence: Evidence) -> Judgement:
    k, y, rows = len(flips.bias), evidence.y, np.arange(len(evidence.y))
    truth = flips.truth(evidence.scores, evidence.place).astype(float)
    chances = flips.label_chances(evidence)
    # However the damage works, any label may also be a plain slip.
    slips = np.mean(truth[y, rows] < 0.01) if len(flips.redraw) == 0 else 0
    slip = np.clip(2 * slips, *BACKGROUND_RATE) * ~evidence.trusted
    posterior = truth * (chances + slip / (k - 1))
    posterior /= posterior.sum(axis=0).clip(1e-300)
    posterior[y, rows] = 0
    suspicion = posterior.sum(axis=0).clip(0, 1) * ~too_rare(y, k)[y]
    posterior[y, rows] = -1

    damage = _describe(flips, evidence)
    credit = _credit(flips, evidence) if damage else None
    clearest = np.argsort(-truth.max(axis=0))[: max(len(y) // 10, 4 * MIN_CLASS_ROWS)]
    floor = float(np.mean(truth.argmax(axis=0)[clearest] != y[clearest]))
    return Judgement(damage, suspicion, posterior.argmax(axis=0), credit, floor)


def _describe(flips: Flips, evidence: Evidence) -> list[Damage]:
    damage = [
        Damage("pair", float(rate), classes=(int(true), int(given)))
        for rate, true, given in zip(flips.pair_rates, *flips.pairs, strict=True)
    ]
    for redraw in flips.redraw:
        rate = float(redraw * (1 - 1 / len(flips.bias)))
        share = float(flips.inside(evidence.place).mean())
        damage.append(Damage("regional" if len(flips.gate) else "uniform", rate, share))
    return sorted(
        (item for item in damage if item.rate > BACKGROUND_RATE[1]), key=lambda item: -item.rate
    )


def _credit(flips: Flips, evidence: Evidence) -> Floats:
    """Return credits whose expectation is 1 for the true class and 0 for the others.

    This is the backward correction of Patrini et al. (2017), which does not depend on any model's
    prediction for the row.
    """
    k = len(flips.bias)
    given, redrawn = np.eye(k)[evidence.y], flips.redrawn(evidence.place)[:, None]
    credit = (given - redrawn / k) / (1 - redrawn) @ np.linalg.pinv(flips.transitions)
    return np.where(evidence.trusted[:, None], given, credit)
