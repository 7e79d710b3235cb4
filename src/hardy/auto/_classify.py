"""Learning classes from labels that may be wrong."""

from dataclasses import dataclass, replace

import numpy as np

from hardy._features import Examples, Features
from hardy._progress import announce
from hardy._trials import Predictor, Trial
from hardy._types import Array, Floats, Ints
from hardy.auto._candidates import is_large, refit_all, try_all
from hardy.auto._lesson import Belief, leashed
from hardy.linear import Design
from hardy.noise import Evidence, Flips, Judgement, anchor_rates, infer_flips, judge_labels

EVIDENCE_ROWS = 20_000
MAX_GATE_COLUMNS = 200
MIN_SHARE = 0.04  # of the blend, for a member to be worth keeping
MIN_DECISIVENESS = 0.85  # the mean suspicion of the wrong labels, for down-weighting to be tried
ANCHOR_ALLOWANCE = 3.0  # in log-likelihood: anchored rates are preferred unless clearly worse
MIN_ANCHORED_REDRAW = 0.08  # below this, the clearest rows show ordinary mistakes more than damage
LEASH, CLASH = 0.15, 0.4  # gaps between members' chances
MIN_DOUBT = 0.001  # for a row to count as a second class too
HEDGE = 0.01  # of the damage rate, in case some of it was real


@dataclass(frozen=True)
class Pooling:
    """How the members' chances of each given label become chances of each true class."""

    resolutions: Floats
    flips: Flips
    design: Design  # locates rows, if damage is regional
    unmixes: bool = False  # whether each member has the damage undone before blending
    leash: float = np.inf

    def scores(self, opinions: Array) -> Array:
        """Return centred log-probabilities, as (members, classes, rows)."""
        chances = leashed(opinions.transpose(1, 0, 2), self.leash)
        chances = self.flips.unmix(chances) if self.unmixes else chances
        logs = np.log(chances + self.resolutions[:, None, None]).transpose(0, 2, 1)
        return np.ascontiguousarray(logs - logs.mean(axis=1, keepdims=True), dtype=np.float32)

    def place(self, features: Features) -> Array:
        if len(self.flips.gate):
            return _place(self.design, features)
        return np.empty((0, len(features)), dtype=np.float32)

    def evidence(self, examples: Examples, opinions: Array) -> Evidence:
        is_right = opinions.mean(axis=1).argmax(axis=1) == examples.y
        weights = examples.information(1.0 * is_right)
        place = self.place(examples.features)
        return Evidence(self.scores(opinions), examples.y, weights, examples.trusted, place)

    def predict(self, features: Features, opinions: Array) -> Floats:
        flips, place = self.flips, self.place(features)
        truth = flips.truth(self.scores(opinions).astype(float), place).T
        damage = flips.redrawn(place).astype(float)[:, None] + flips.pair_rates.max(initial=0)
        return (1 - HEDGE * damage) * truth + HEDGE * damage / truth.shape[1]

    def shares(self, opinions: Array) -> Floats:
        sway = self.flips.blend * self.scores(opinions).std(axis=2).mean(axis=1) + 1e-12
        return sway / sway.sum()


@dataclass(frozen=True)
class ClassBlend:
    members: list[Predictor]
    pooling: Pooling

    def opinions(self, features: Features) -> Array:
        return _opinions([member.predict(features) for member in self.members])

    def predict(self, features: Features) -> Floats:
        return self.pooling.predict(features, self.opinions(features))


@dataclass
class ClassLesson:
    plain: Trial
    trials: list[Trial]
    shares: Floats
    opinions: Array
    pooling: Pooling
    is_cleaned: bool = False

    def judge(self, examples: Examples, opinions: Array) -> Judgement:
        return judge_labels(self.pooling.flips, self.pooling.evidence(examples, opinions))

    def believe(self, examples: Examples, opinions: Array) -> Belief:
        judgement, credits = self.judge(examples, opinions), examples.outcomes()
        if judgement.damage:
            doubted = np.flatnonzero(judgement.suspicion > MIN_DOUBT)
            credits[doubted] *= 1 - judgement.suspicion[doubted, None]
            credits[doubted, judgement.suggestion[doubted]] += judgement.suspicion[doubted]
        return Belief.spread(credits, examples.weights)

    def predictions(self, examples: Examples, opinions: Array) -> Floats:
        return self.pooling.predict(examples.features, opinions)

    def fit(self, examples: Examples, opinions: Array) -> ClassBlend:
        if self.is_cleaned:
            examples = _down_weighted(examples, self.judge(examples, opinions))
        return ClassBlend(refit_all(self.trials, examples), self.pooling)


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
    # The final fit takes its weights from the new blend. If that sees no damage, members that were
    # tuned on down-weighted rows would train on the labels as given, and learn the noise.
    if cleaned_loss >= loss or not cleaned.judge(examples, cleaned.opinions).damage:
        return lesson
    return replace(cleaned, plain=lesson.plain, is_cleaned=True)


def _blend(trials: list[Trial], examples: Examples) -> tuple[ClassLesson, float]:
    """Return the best blend of the trials, and its loss on the held-out labels."""
    announce("Looking for damaged labels")
    rows = np.sort(np.random.default_rng(0).permutation(len(examples))[:EVIDENCE_ROWS])
    some, opinions = examples[rows], _opinions([trial.held_out[rows] for trial in trials])
    resolutions = np.array([trial.resolution for trial in trials])
    unfitted = Flips(np.ones(len(trials)), np.zeros(examples.n_classes))
    pooling = Pooling(resolutions, unfitted, Design.learn(some.features))
    evidence = pooling.evidence(some, opinions)
    flips = infer_flips(replace(evidence, place=_place(pooling.design, some.features)))
    pooling = replace(pooling, flips=flips)

    is_uniform = flips.redraw.sum() >= MIN_ANCHORED_REDRAW and not len(flips.gate)
    if len(flips.pair_rates) or is_uniform:
        pooling = _unmixed(pooling, some, opinions)

    shares = pooling.shares(opinions)
    kept = np.flatnonzero((shares >= MIN_SHARE) | (shares == shares.max()))
    flips = replace(pooling.flips, blend=pooling.flips.blend[kept])
    pooling = replace(pooling, resolutions=resolutions[kept], flips=flips)
    if kept[0] == 0 and len(kept) > 1 and _trees_know_better(opinions[:, kept], some.y):
        pooling = replace(pooling, leash=LEASH)
    evidence = pooling.evidence(some, opinions[:, kept])
    pooling = replace(pooling, flips=flips.fitted(evidence, fixed_rates=True))

    members = [trials[i] for i in kept]
    held_out = _opinions([trial.held_out for trial in members])
    lesson = ClassLesson(trials[0], members, pooling.shares(opinions[:, kept]), held_out, pooling)
    return lesson, pooling.flips.losses(evidence).sum()


def _trees_know_better(opinions: Array, y: Ints) -> bool:
    """Say whether the trees are nearly always right where the other members flatly contradict them.

    That marks a group with its own rule, which a better average must not be bought from.
    """
    trees, others = opinions[:, 0], opinions[:, 1:].mean(axis=1)
    clash = ((trees - others).max(axis=1) > CLASH) & (trees.argmax(axis=1) != others.argmax(axis=1))
    wins, losses = (np.sum(side.argmax(axis=1)[clash] == y[clash]) for side in (trees, others))
    return bool(wins - 2 * losses > 3 * np.sqrt(wins + 4 * losses))


def _unmixed(pooling: Pooling, examples: Examples, opinions: Array) -> Pooling:
    """Undo the damage in each member, at anchored rates, unless that fits clearly worse."""
    flips, before = pooling.flips, pooling.evidence(examples, opinions)
    anchored = replace(anchor_rates(flips, before), blend=flips.blend / flips.blend.sum())
    unmixed = replace(pooling, flips=anchored, unmixes=True)
    after = unmixed.evidence(examples, opinions)
    anchored = anchored.fitted(after, fixed_rates=True)
    is_worse = anchored.losses(after).sum() > flips.losses(before).sum() + ANCHOR_ALLOWANCE
    return pooling if is_worse else replace(unmixed, flips=anchored)


def _down_weighted(examples: Examples, judgement: Judgement) -> Examples:
    return replace(examples, weights=examples.weights * (1 - judgement.suspicion).clip(0.01))


def _opinions(chances: list[Floats]) -> Array:
    """Stack the members' chances as (rows, members, classes)."""
    return np.stack(chances, axis=1, dtype=np.float32).clip(0)


def _place(design: Design, features: Features) -> Array:
    inputs = design(features)[:, :MAX_GATE_COLUMNS]
    return np.vstack([inputs.T, np.ones(len(features), dtype=np.float32)])
