"""Learning a numeric target whose values may be wrong."""

from dataclasses import dataclass, replace
from itertools import compress
from operator import itemgetter

import numpy as np
from scipy import optimize

from hardy._features import Examples, Features
from hardy._progress import announce
from hardy._trials import Predictor, Trial
from hardy._types import Array, Floats, Ints, Mask
from hardy.auto._candidates import is_large, refit_all, try_all
from hardy.auto._lesson import Belief, leashed
from hardy.noise import Judgement, ValueNoise, infer_value_noise
from hardy.trees import try_trees

MIN_SHARE = 0.03
LEASH = 6.0  # typical gaps between the members
SAME_REPAIR = 0.005  # of the variance
OWN_RULE = 0.45  # where this share of rows would be faulty, they are different rather than wrong


@dataclass(frozen=True)
class ValueBlend:
    members: list[Predictor]
    shares: Floats
    intercept: float
    least: float  # 0 for a target that is never negative
    leash: float

    def predict(self, features: Features) -> Floats:
        return self.combine([member.predict(features) for member in self.members])

    def opinions(self, features: Features) -> Array:
        return self.predict(features)

    def combine(self, predictions: list[Floats]) -> Floats:
        blended = self.shares @ leashed(np.array(predictions), self.leash)
        return np.maximum(blended + self.intercept, self.least)


@dataclass(frozen=True)
class Diagnosis:
    noise: ValueNoise
    minority: Predictor | None = None  # marks rows that follow a rule of their own

    def exempt(self, examples: Examples) -> Mask:
        if self.minority is None:
            return examples.trusted
        return examples.trusted | (self.minority.predict(examples.features)[:, 1] > OWN_RULE)

    def repair(self, examples: Examples, predicted: Floats) -> Examples:
        y, kept = self.noise.repair(examples.y, predicted, self.exempt(examples))
        return replace(examples, y=y, weights=examples.weights * kept.clip(1e-3))


@dataclass
class ValueLesson:
    plain: Trial
    trials: list[Trial]
    opinions: Array
    blend: ValueBlend
    diagnosis: Diagnosis
    is_cleaned: bool

    @property
    def shares(self) -> Floats:
        return self.blend.shares

    def judge(self, examples: Examples, opinions: Array) -> Judgement:
        return self.diagnosis.noise.judge(examples.y, opinions, self.diagnosis.exempt(examples))

    def believe(self, examples: Examples, opinions: Array) -> Belief:
        examples = self.diagnosis.repair(examples, opinions) if self.is_cleaned else examples
        return Belief(np.arange(len(examples)), examples.y, examples.weights)

    def predictions(self, examples: Examples, opinions: Array) -> Floats:
        return opinions

    def fit(self, examples: Examples, opinions: Array) -> ValueBlend:
        examples = self.diagnosis.repair(examples, opinions) if self.is_cleaned else examples
        return replace(self.blend, members=refit_all(self.trials, examples))


def learn_values(examples: Examples, folds: Ints) -> ValueLesson:
    """Start from a fit of the median, then alternate between inferring damage and refitting."""
    announce("Fitting a model that wild targets cannot pull")
    median = _try_median(examples, folds)
    opinions = median.held_out
    diagnosis, plain = _diagnose(examples, folds, opinions), None

    for attempt in range(1 if is_large(examples) else 3):
        is_cleaned = bool(diagnosis.noise.damage)
        announce(
            "Cross-validating" + (" on repaired targets" if is_cleaned else " the candidate models")
        )
        training = diagnosis.repair(examples, opinions) if is_cleaned else examples
        trials = try_all(training, folds)
        plain = plain if is_cleaned else trials[0]
        trials, blend = _blend(trials if is_cleaned else [*trials, median], training)
        opinions = blend.combine([trial.held_out for trial in trials])
        used, diagnosis = diagnosis, _diagnose(examples, folds, opinions)
        if _kinds(diagnosis) == _kinds(used) and (
            attempt or not is_cleaned or _is_same(training, diagnosis.repair(examples, opinions))
        ):
            break
    if _kinds(diagnosis) != _kinds(used):  # report what the members were trained under
        diagnosis = used
    plain = plain or try_trees(examples, folds)
    return ValueLesson(plain, trials, opinions, blend, diagnosis, is_cleaned)


def _try_median(examples: Examples, folds: Ints) -> Trial:
    """Boost on absolute error, which no minority of wild targets can pull far."""
    (low,), (high,) = Features(examples.y[:, None]).usual_range()

    def bounded(some: Examples) -> Examples:
        return replace(some, y=some.y.clip(low, high))

    trial = try_trees(bounded(examples), folds, most=120, objective="l1", learning_rate=0.2)
    return Trial("median trees", trial.held_out, lambda more: trial.refit(bounded(more)))


def _is_same(before: Examples, after: Examples) -> bool:
    """Say whether two repairs differ too little, beside the targets' spread, to train again."""
    centre = np.average(after.y, weights=after.weights)
    spread = after.weights @ (after.y - centre) ** 2
    moved = after.weights @ (after.y - before.y) ** 2
    reweighed = np.abs(after.weights - before.weights) @ (after.y - centre) ** 2
    return bool(moved + reweighed < SAME_REPAIR * spread)


def _kinds(diagnosis: Diagnosis) -> set[str]:
    return {damage.kind for damage in diagnosis.noise.damage}


def _diagnose(examples: Examples, folds: Ints, predicted: Floats) -> Diagnosis:
    """Infer the damage, then withdraw it where the inputs foretell which rows have it."""
    announce("Looking for damaged targets")
    weights = examples.information(np.sign(examples.y - predicted))
    noise = infer_value_noise(examples.y, predicted, weights, examples.trusted)
    if not noise.damage:
        return Diagnosis(noise)
    flagged = noise.judge(examples.y, predicted, examples.trusted).suspicion > 0.5
    flags = replace(examples, y=flagged.astype(int), n_classes=2)
    foretold = try_trees(flags, folds, most=60)
    chance = foretold.held_out[:, 1]

    # A zero that is much rarer in some rows than in others is an outcome: no claim, no sale.
    safest = chance <= np.quantile(chance, 0.3)
    is_zero = examples.y == 0
    expected = is_zero.mean() * safest.sum()
    true_zero = is_zero[safest].sum() < min(0.85 * expected, expected - 3 * np.sqrt(expected))
    differs = chance > OWN_RULE
    has_minority = (
        np.sum(flagged & differs) >= max(5, 0.03 * flagged.sum()) and differs.mean() < 0.5
    )
    if not true_zero and not has_minority:
        return Diagnosis(noise)
    rest = ~differs if has_minority else np.ones_like(differs)
    y, trusted = examples.y[rest], examples.trusted[rest]
    noise = infer_value_noise(y, predicted[rest], weights[rest], trusted, true_zero)
    return Diagnosis(noise, foretold.refit(flags) if has_minority else None)


def _blend(trials: list[Trial], examples: Examples) -> tuple[list[Trial], ValueBlend]:
    """Find the blend, with or without a leash, that has the least held-out squared error."""
    predictions = np.array([trial.held_out for trial in trials])
    typical_gap = (
        float(np.median(np.abs(predictions[1:] - predictions[0]))) if len(trials) > 1 else 0
    )
    least = 0.0 if examples.y.min() >= 0 else -np.inf
    options = []
    for leash in (np.inf, LEASH * typical_gap or np.inf):
        errors = leashed(predictions, leash) - examples.y
        biases = np.average(errors, axis=1, weights=examples.weights)
        errors = (errors - biases[:, None]) * np.sqrt(examples.weights)
        shares = _convex_fit(errors)
        kept = shares >= MIN_SHARE
        kept[0] |= np.isfinite(leash)
        shares = shares[kept] / shares[kept].sum()
        blend = ValueBlend([], shares, -float(shares @ biases[kept]), least, leash)
        options.append((np.linalg.norm(shares @ errors[kept]), list(compress(trials, kept)), blend))
    return min(options, key=itemgetter(0))[1:]


def _convex_fit(errors: Floats) -> Floats:
    """Return the shares, summing to 1, whose mix of the rows of `errors` is shortest."""
    scaled = errors / (np.linalg.norm(errors, axis=1).min() or 1)
    # Any weight on the last equation gives the constrained optimum, up to scale.
    system = np.vstack([scaled.T, np.ones(len(errors))])
    shares = optimize.nnls(system, np.r_[np.zeros(errors.shape[1]), 1])[0]
    return shares / shares.sum()
