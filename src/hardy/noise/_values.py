"""Choosing among kinds of damage to a numeric target, and judging each value.

Faults are added one at a time, each only if it raises the likelihood clearly and if the rows that
it claims stand apart from the sound ones. A heavy tail fails the second test.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from hardy._types import Floats, Mask
from hardy.noise._constants import Constant, find_constants
from hardy.noise._judgement import Damage, Judgement
from hardy.noise._mixture import Fault, Mixture, Targets

MAX_ROWS = 6000
MIN_ROWS = 40
CHUNK_ROWS = 500_000
MAX_FAULTS = 3
MAX_RATE = 0.4
MIN_SHUFFLED_RATE = 0.07
MIN_GAIN_A_FAULTY_ROW = 0.1
FACTORS = (1.6, 2.2, 3.3, 5, 10, 24, 60, 100, 1e3, 1e6)  # starting points
BACKGROUND = Fault("wild", np.log(0.002), 2.0)  # assumed for ranking rows, whatever else is found


@dataclass(frozen=True)
class Ruler:
    """How targets and predictions are standardised."""

    unit: float
    knots: Floats
    gaps: tuple[Floats, Floats]  # the values of a coarse target, and the gap that each stands for

    def measure(self, y: Floats, predicted: Floats, weights: Floats) -> Targets:
        basis = np.array([np.interp(predicted, self.knots, e) for e in np.eye(len(self.knots))])
        values, gaps = self.gaps
        if len(values):  # spread each value over its gap, so that it has a density
            at = np.searchsorted(values, y).clip(max=len(values) - 1)
            y = y + (values[at] == y) * gaps[at] * np.random.default_rng(0).uniform(
                -0.5, 0.5, len(y)
            )
        return Targets(y / self.unit, predicted / self.unit, basis, weights)


@dataclass(frozen=True)
class ValueNoise:
    ruler: Ruler
    mixture: Mixture
    constants: list[Constant]  # repeated values, whether true or written over the targets

    @property
    def damage(self) -> list[Damage]:
        found = [Damage("constant", c.rate, c.value) for c in self.constants if c.rate]
        intact = 1 - sum(item.rate for item in found)
        for fault, rate in zip(self.mixture.faults, self.mixture.rates[1:], strict=True):
            unit = 1 if fault.kind == "factor" else self.ruler.unit
            found.append(Damage(fault.kind, float(intact * rate), float(unit * fault.size)))
        return sorted(found, key=lambda item: -item.rate)

    def repair(self, y: Floats, predicted: Floats, trusted: Mask) -> tuple[Floats, Floats]:
        """Return each target's expected sound value, and the chance that the row still tells it."""
        shares = self._shares(self.mixture, y, predicted, trusted)
        total, kept = shares[0] * y, shares[0].copy()
        for fault, share in zip(self.mixture.faults, shares[1:-1], strict=True):
            if (restored := fault.undo(y / self.ruler.unit)) is not None:
                total += share * restored * self.ruler.unit
                kept += share
        is_lost = kept < 0.01
        return np.where(is_lost, predicted, total / kept.clip(0.01)), np.where(is_lost, 0, kept)

    def judge(self, y: Floats, predicted: Floats, trusted: Mask) -> Judgement:
        wary = replace(self.mixture, faults=(*self.mixture.faults, BACKGROUND))
        shares = self._shares(wary, y, predicted, trusted)
        suggestion = predicted.copy()
        for i, fault in enumerate(self.mixture.faults):
            if (restored := fault.undo(y / self.ruler.unit)) is not None:
                likeliest = shares[1:].argmax(axis=0) == i
                suggestion[likeliest] = restored[likeliest] * self.ruler.unit
        sound = self._shares(self.mixture, y, predicted, trusted)[0] if self.damage else None
        return Judgement(self.damage, shares[1:].sum(axis=0).clip(0, 1), suggestion, sound)

    def _shares(self, mixture: Mixture, y: Floats, predicted: Floats, trusted: Mask) -> Floats:
        """Return each row's chance of being sound, of each fault, and of being overwritten."""
        shares = np.zeros((len(mixture.faults) + 2, len(y)))
        for start in range(0, len(y), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            targets = self.ruler.measure(y[rows], predicted[rows], np.ones(len(y[rows])))
            shares[:-1, rows] = mixture.posterior(targets)[1]
        for constant in self.constants:
            has_it = y == constant.value
            shares[:, has_it] = 0
            shares[-1, has_it] = constant.suspicion(predicted[has_it])
            shares[0, has_it] = 1 - shares[-1, has_it]
        shares[:, trusted] = np.eye(len(shares))[:, :1]
        return shares


def infer_value_noise(
    y: Floats, predicted: Floats, weights: Floats, trusted: Mask, true_zero: bool = False
) -> ValueNoise:
    """Infer the damage from held-out predictions. With `true_zero`, no zero is taken for damage."""
    constants = find_constants(y, predicted, trusted)
    constants = [Constant(0.0) if true_zero and c.value == 0 else c for c in constants]
    spread = np.flatnonzero(~np.isin(y, [constant.value for constant in constants]))
    some = np.random.default_rng(0).permutation(spread if len(spread) else len(y))[:MAX_ROWS]
    ruler = _ruler(y[some], predicted[some])
    targets = ruler.measure(y[some], predicted[some], weights[some])

    first_guess = _first_guess(targets)
    mixture = first_guess.fitted(targets)
    while len(some) >= MIN_ROWS and len(mixture.faults) < MAX_FAULTS:
        start = replace(first_guess, faults=mixture.faults)
        tried = [
            replace(start, faults=(*start.faults, fault)).fitted(targets)
            for fault in _proposals(start, mixture.marginal(targets), targets)
        ]
        gains = [_credible_gain(wider, mixture, targets, trusted[some]) for wider in tried]
        if max(gains, default=0) <= 0:
            break
        mixture = tried[int(np.argmax(gains))]
    for fault in reversed(mixture.faults[:-1]):  # a later fault may explain the same rows better
        at = [other.kind for other in mixture.faults].index(fault.kind)
        others = mixture.faults[:at] + mixture.faults[at + 1 :]
        without = replace(mixture, faults=others).fitted(targets)
        with_it = replace(mixture, faults=(*others, mixture.faults[at]))
        if not _credible_gain(with_it, without, targets, trusted[some]):
            mixture = without
    return ValueNoise(ruler, mixture, constants)


def _ruler(y: Floats, predicted: Floats) -> Ruler:
    deviations = np.abs(y - np.median(y))
    unit = float(np.quantile(deviations, 0.7) or deviations.max() or 1)
    knots = np.unique(np.quantile(predicted, np.linspace(0.01, 0.99, np.clip(len(y) // 300, 2, 7))))
    return Ruler(unit, knots, _gaps(y))


def _gaps(y: Floats) -> tuple[Floats, Floats]:
    """For a target of scores or counts, find how far each value is from one as frequent."""
    values, counts = np.unique(y, return_counts=True)
    common = counts >= max(0.002 * len(y), 3)
    if common.sum() < 2 or counts[common].sum() < 0.6 * len(y):
        return np.empty(0), np.empty(0)
    values, counts = values[common], counts[common]
    distances = np.abs(values - values[:, None])
    distances[distances == 0] = np.inf
    alike = np.where(4 * counts >= counts[:, None], distances, np.inf).min(axis=1)
    return values, np.where(np.isfinite(alike), alike, distances.min(axis=1))


def _first_guess(targets: Targets) -> Mixture:
    """Start narrow, from the smaller residuals near each knot, so that faults are left outside."""
    residuals = np.abs(targets.y - targets.predicted)
    typical = [
        np.quantile(residuals, 0.4, weights=near + 1e-9, method="inverted_cdf")
        for near in targets.basis
    ]
    flat = np.zeros(len(typical))
    return Mixture(flat, np.log(1.15 * np.maximum(typical, 1e-4)), flat, tail=0.33)


def _proposals(
    start: Mixture, marginal: tuple[Floats, Floats], targets: Targets
) -> Iterator[Fault]:
    """Yield, of each kind, the fault that best explains the rows that `start` does not."""
    likelihood = start.posterior(targets)[0]
    # So that a shift or factor is not chosen for the sake of a few values that are merely wild.
    tempered = np.logaddexp(likelihood, start.faulty(BACKGROUND, targets)[0] - 4)

    def promise(fault: Fault) -> float:
        explained = likelihood if fault.kind == "wild" else tempered
        odds = np.exp(np.minimum(start.faulty(fault, targets)[0] - explained, 50))
        return max(np.log1p(rate * (odds - 1)) @ targets.weights for rate in (0.001, 0.01, 0.1))

    residuals = targets.y - targets.predicted
    far = residuals[np.abs(residuals) > np.quantile(np.abs(residuals), 0.6)]
    shifts = np.quantile(far, [0.01, *np.linspace(0.1, 0.9, 9), 0.99]) if len(far) else far
    odds, present = np.log(0.1), {fault.kind for fault in start.faults}
    for faults in (
        [Fault("shift", odds, shift) for shift in shifts if shift],
        [Fault("factor", odds, factor) for factor in FACTORS],
        [Fault("factor", odds, 1 / factor) for factor in FACTORS],
        [Fault("factor", odds, -1.0)],
        [Fault("shuffled", odds, law=marginal)] * ("shuffled" not in present),
        [Fault("wild", odds, scale) for scale in (2.0, 10.0, 1e3) if "wild" not in present],
    ):
        if faults and promise(best := max(faults, key=promise)) > 0:
            yield best


def _credible_gain(wider: Mixture, narrower: Mixture, targets: Targets, trusted: Mask) -> float:
    """Return what the last fault adds to the log-likelihood, or 0 if it is not to be believed."""
    likelihood, shares = wider.posterior(targets)
    before, (was_sound, *_) = narrower.posterior(targets)
    gain = float((likelihood - before) @ targets.weights)
    fault, share, rate = wider.faults[-1], shares[-1], wider.rates[-1]
    claimed = share.sum()
    separation = share.var() / max(share.mean() * (1 - share.mean()), 1e-12)
    least_gain, least_separation = _bar(fault, share, targets)
    is_credible = (
        gain > least_gain
        and separation > least_separation
        and wider.rates[0] > 1 - MAX_RATE
        and (fault.kind != "shuffled" or rate > MIN_SHUFFLED_RATE)
        and (fault.undo(targets.y) is None or _is_spread(share, targets))
        and share @ was_sound > 0.3 * claimed  # or it only relabels another fault's rows
        and share[trusted].sum() < max(2, 0.5 * rate * trusted.sum())  # verified rows lack faults
    )
    return gain if is_credible else 0.0


def _is_spread(share: Floats, targets: Targets) -> bool:
    """A slip strikes small and large cases alike; a cluster of top earners does not."""
    below = share[targets.predicted <= np.median(targets.predicted)].sum()
    return bool(min(below, share.sum() - below) >= 0.15 * share.sum() - 2)


def _bar(fault: Fault, share: Floats, targets: Targets) -> tuple[float, float]:
    """Return the least gain and separation at which a fault is believed.

    Separation is 1 if every row plainly has the fault or lacks it, and 0 if none can be told. The
    bar is lower where being wrong would not move the mean, or where the fault is common in life.
    """
    gain = max(8, MIN_GAIN_A_FAULTY_ROW * share.sum())
    residuals = targets.y - targets.predicted
    if fault.kind == "wild" and share @ np.abs(residuals) < 0.6 * share.sum():
        return np.inf, 1  # small beside the target's spread: the model's misses, not the data's
    if fault.kind == "wild" and abs(share @ residuals) < 0.35 * (share @ np.abs(residuals)):
        return 3, 0.35
    if fault.kind == "shuffled":
        return gain / 2, 0.2
    if fault.kind == "factor" and fault.size > 5:
        return gain, 0.42
    is_near = fault.kind == "shift" or (fault.kind == "factor" and 0.3 < fault.size < 3)
    return gain + 6 * is_near, 0.55  # two near peaks can also mimic one broad one
