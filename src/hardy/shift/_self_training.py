"""Training on a model's own confident guesses: at once, or along a path of domains."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from hardy._extras import require
from hardy._types import Floats, Ints
from hardy.shift._maps import BLOCK_ROWS, Standard, movable, plan
from hardy.shift._recipe import Recipe, Rows, Setting

SHARES = (0.3, 0.6, 0.9)  # of the deployment rows that are taken in each round
GRADUAL_SHARE = 0.9
GOAT_STEPS = 4


def confident(chances: Floats, share: float) -> tuple[Ints, Ints]:
    """Return the surest rows of each predicted class, and their labels."""
    labels, sureness = chances.argmax(axis=1), chances.max(axis=1)
    members = (np.flatnonzero(labels == label) for label in np.unique(labels))
    ranked = (rows[np.argsort(-sureness[rows], kind="stable")] for rows in members)
    kept = np.sort(np.concatenate([rows[: int(np.ceil(share * len(rows)))] for rows in ranked]))
    return kept, labels[kept]


def self_train(setting: Setting) -> Recipe:
    sides, learner, recipe = setting.sides, setting.learner, setting.sides.as_given()
    for share in SHARES:
        model = setting.plain if share == SHARES[0] else learner.fit(recipe)
        chances = learner.predict(model, Rows(sides.deployed))
        recipe = sides.with_guesses("self-training", *confident(chances, share))
    return recipe


def gradual(setting: Setting) -> Recipe:
    """Label each domain by a model of the one before (Kumar et al., 2020)."""
    return _follow(setting, "gradual", (Rows(rows) for rows in _domains(setting)[1:]))


def goat(setting: Setting) -> Recipe:
    """The same, with domains made up along the optimal transport between each two (He, 2023)."""
    require("ot", "method='goat'", "POT")
    return _follow(setting, "goat", _interpolated(setting))


def _domains(setting: Setting) -> list[Ints]:
    sides = setting.sides
    later = (sides.deployed[sides.stages == stage] for stage in np.unique(sides.stages))
    return [np.arange(len(sides.source)), *later]


def _interpolated(setting: Setting) -> Iterator[Rows]:
    values, columns, rng = setting.sides.pooled.values, movable(setting.sides, "goat"), setting.rng
    scores = Standard.of(values[:, columns]).scores
    for earlier, later in pairwise(_domains(setting)):
        size = min(max(len(earlier), len(later)), BLOCK_ROWS)  # equal sizes make the plan a pairing
        here, there = (np.resize(rng.permutation(rows), size) for rows in (earlier, later))
        there = there[plan(scores[here], scores[there]).argmax(axis=1)]
        for t in np.arange(1, GOAT_STEPS + 1) / (GOAT_STEPS + 1):
            nearer = here if t < 0.5 else there
            between = values[nearer]
            between[:, columns] = (1 - t) * values[here][:, columns] + t * values[there][:, columns]
            yield Rows(nearer, between)
        yield Rows(later)


def _follow(setting: Setting, method: str, path: Iterable[Rows]) -> Recipe:
    learner, recipe = setting.learner, setting.sides.as_given(method)
    for rows in path:
        kept, labels = confident(learner.predict(learner.fit(recipe), rows), GRADUAL_SHARE)
        if np.ptp(labels):  # one class alone would teach nothing, so that domain is passed over
            values = None if rows.values is None else rows.values[kept]
            recipe = Recipe(method, Rows(rows.at[kept], values), labels, np.ones(len(kept)))
    return recipe
