"""Training on a model's own confident guesses: at once, or along a path of domains."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from hardy._extras import require
from hardy._types import Floats, Ints
from hardy.shift._maps import BLOCK_ROWS, Standard, movable, plan
from hardy.shift._recipe import Recipe, Rows, Setting

TAKEN = (0.3, 0.6, 0.9)  # of the deployment rows, in each round
GRADUAL_SHARE = 0.9
GOAT_STEPS = 4


def confident(chances: Floats, quotas: Floats) -> tuple[Ints, Ints]:
    """Give each class its quota, a share of all rows, of those that favour it most.

    Return the rows that just one class took, and their labels.
    """
    second, first = np.sort(chances, axis=1)[:, -2:].T
    leads = chances - np.where(chances == first[:, None], second[:, None], first[:, None])
    ranks = np.argsort(np.argsort(-leads, axis=0, kind="stable"), axis=0)
    is_taken = ranks < quotas * len(chances)
    rows = np.flatnonzero(is_taken.sum(axis=1) == 1)
    return rows, is_taken[rows].argmax(axis=1)


def _shares(chances: Floats) -> Floats:
    return np.bincount(chances.argmax(axis=1), minlength=chances.shape[1]) / len(chances)


def self_train(setting: Setting) -> Recipe:
    """The guesses keep the class shares of the first ones.

    Left free, they drift: whatever marks the deployment rows becomes a sign of the commoner guess.
    """
    sides, learner, deployed = setting.sides, setting.learner, Rows(setting.sides.deployed)
    chances = learner.predict(setting.plain, deployed)
    shares = _shares(chances)
    for taken in TAKEN:
        recipe = sides.with_guesses("self-training", *confident(chances, taken * shares))
        if taken != TAKEN[-1]:
            chances = learner.predict(learner.fit(recipe), deployed)
    return recipe


def gradual(setting: Setting) -> Recipe:
    """Label each domain by a model of the one before (Kumar et al., 2020)."""
    return _follow(setting, "gradual", (Rows(rows) for rows in _domains(setting)[1:]))


def goat(setting: Setting) -> Recipe:
    """The same, with domains made up along the optimal transport between each two (He, 2023)."""
    require("ot", "method='goat'")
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
        chances = learner.predict(learner.fit(recipe), rows)
        kept, labels = confident(chances, GRADUAL_SHARE * _shares(chances))
        if (
            len(np.unique(labels)) > 1
        ):  # one class alone would teach nothing, so that domain is skipped
            values = None if rows.values is None else rows.values[kept]
            recipe = Recipe(method, Rows(rows.at[kept], values), labels, np.ones(len(kept)))
    return recipe
