"""Learning classes from labels that may be wrong."""

from dataclasses import dataclass, replace

import numpy as np

from hardy._features import Examples, Features
from hardy._progress import announce
from hardy._trials import Predictor, Trial
from hardy._types import Array, Floats, Ints
from hardy.auto._candidates import is_large, try_all
from hardy.linear import Design
from hardy.noise import Evidence, Flips, Judgement, infer_flips, judge_labels

EVIDENCE_ROWS = 20_000
MAX_GATE_COLUMNS = 200
MIN_SHARE = 0.04  # of the blend, for a member to be worth keeping
MIN_DECISIVENESS = 0.85  # the mean suspicion of the wrong labels, for down-weighting to be tried
HEDGE = 0.01  # of the damage rate, in case some of it was real


@dataclass(frozen=True)
class ClassBlend:
    members: list[Predictor]
    resolutions: list[float]
    flips: Flips
    design: Design  # locates rows, if damage is regional

    def opinions(self, features: Features) -> Array:
        return _scores([member.predict(features) for member in self.members], self.resolutions)

    def predict(self, features: Features) -> Floats:
        return _truth(
            self.flips, self.opinions(features), _place(self.design, features, self.flips)
        )


@dataclass
class ClassLesson:
    plain: Trial
    trials: list[Trial]
    opinions: Array
    flips: Flips
    design: Design
    is_cleaned: bool = False

    @property
    def shares(self) -> Floats:
        return _shares(self.flips, self.opinions)

    def evidence(self, examples: Examples, opinions: Array) -> Evidence:
        return _evidence(examples, opinions, _place(self.design, examples.features, self.flips))

    def judge(self, examples: Examples, opinions: Array) -> Judgement:
        return judge_labels(self.flips, self.evidence(examples, opinions))

    def predictions(self, examples: Examples, opinions: Array) -> Floats:
        return _truth(self.flips, opinions, _place(self.design, examples.features, self.flips))

    def fit(self, examples: Examples, opinions: Array) -> ClassBlend:
        if self.is_cleaned:
            examples = _down_weighted(examples, self.judge(examples, opinions))
        members = [trial.refit(examples) for trial in self.trials]
        return ClassBlend(members, [t.resolution for t in self.trials], self.flips, self.design)


def learn_classes(examples: Examples, folds: Ints) -> ClassLesson:
    """Blend the candidates under the best-supported noise model.

    If that tells wrong labels from right ones decisively, try again with the wrong ones
    down-weighted, and keep whichever blend explains the held-out labels better.
    """
    announce("Cross-validating the candidate models")
    lesson, loss = _blend(try_all(examples, folds), examples)
    judgement = lesson.judge(examples, lesson.opinions)
    suspicion = judgement.suspicion
    is_decisive = suspicion @ suspicion > MIN_DECISIVENESS * suspicion.sum()
    if not judgement.damage or not is_decisive or is_large(examples):
        return lesson
    announce("Cross-validating with suspect rows down-weighted")
    cleaned, cleaned_loss = _blend(try_all(_down_weighted(examples, judgement), folds), examples)
    return replace(cleaned, plain=lesson.plain, is_cleaned=True) if cleaned_loss < loss else lesson


def _blend(trials: list[Trial], examples: Examples) -> tuple[ClassLesson, float]:
    announce("Looking for damaged labels")
    opinions = _scores([t.held_out for t in trials], [t.resolution for t in trials])
    rows = np.sort(np.random.default_rng(0).permutation(len(examples))[:EVIDENCE_ROWS])
    some = examples[rows]
    design = Design.learn(some.features)
    evidence = _evidence(some, opinions[rows], _place(design, some.features))
    flips = infer_flips(evidence)

    shares = _shares(flips, opinions[rows])
    kept = np.flatnonzero((shares >= MIN_SHARE) | (shares == shares.max()))
    evidence = replace(evidence, scores=evidence.scores[kept])
    flips = replace(flips, blend=flips.blend[kept]).fitted(evidence)
    lesson = ClassLesson(trials[0], [trials[i] for i in kept], opinions[:, kept], flips, design)
    return lesson, float(flips.losses(evidence).sum())


def _down_weighted(examples: Examples, judgement: Judgement) -> Examples:
    return replace(examples, weights=examples.weights * (1 - judgement.suspicion).clip(0.01))


def _scores(chances: list[Floats], resolutions: list[float]) -> Array:
    """Return centred log-probabilities, as (rows, members, classes)."""
    logs = [
        np.log(p.clip(0) + r).astype(np.float32) for p, r in zip(chances, resolutions, strict=True)
    ]
    return np.stack([log - log.mean(axis=1, keepdims=True) for log in logs], axis=1)


def _shares(flips: Flips, opinions: Array) -> Floats:
    sway = flips.blend * opinions.std(axis=0).mean(axis=1) + 1e-12
    return sway / sway.sum()


def _place(design: Design, features: Features, flips: Flips | None = None) -> Array:
    """Return the inputs on which damage may depend; nothing if `flips` has no use for them."""
    if flips is not None and not len(flips.gate):
        return np.empty((0, len(features)), dtype=np.float32)
    inputs = design(features)[:, :MAX_GATE_COLUMNS]
    return np.vstack([inputs.T, np.ones(len(features), dtype=np.float32)])


def _evidence(examples: Examples, opinions: Array, place: Array) -> Evidence:
    scores = np.ascontiguousarray(opinions.transpose(1, 2, 0))
    # Unequal weights carry the information of fewer rows, and the likelihood should say so.
    weights = examples.weights * examples.weights.sum() / (examples.weights @ examples.weights)
    return Evidence(scores, examples.y, weights, examples.trusted, place)


def _truth(flips: Flips, opinions: Array, place: Array) -> Floats:
    truth = flips.truth(opinions.transpose(1, 2, 0).astype(float), place).T
    hedge = HEDGE * (flips.redrawn(place)[:, None] + flips.pair_rates.max(initial=0)).astype(float)
    return (1 - hedge) * truth + hedge / truth.shape[1]
