"""The worst cell's score, and how surely one model's differs from another's."""

from collections.abc import Sequence

import numpy as np

from hardy._types import Array, Floats, Ints
from hardy.subgroups._outcomes import Outcomes

BLOCKS, RESAMPLES = 200, 400


def worst_scores(models: Sequence[Outcomes], cells: Ints, entities: Ints) -> tuple[Floats, Floats]:
    """Return each model's worst score, and the standard error of its gap from the first model's.

    The models share their rows, and those in cell -1 are ignored. The errors come from resampling
    blocks of whole entities.
    """
    rng, entities = np.random.default_rng(0), np.unique(entities, return_inverse=True)[1]
    blocks, width = min(BLOCKS, entities.max() + 1), cells.max() + 2
    places = rng.permutation(entities.max() + 1)[entities] % blocks * width + cells + 1
    draws = rng.multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    draws = np.vstack([np.ones(blocks), draws])

    def totals(amounts: Floats) -> Array:
        return draws @ np.bincount(places, amounts, blocks * width).reshape(blocks, -1)[:, 1:]

    first = models[0]
    mass = totals(first.weights)
    errors = [totals(m.weights * m.errors) / np.where(mass > 0, mass, np.inf) for m in models]
    worst = np.max(errors, axis=2, initial=0)
    scores = first.score(worst.clip(max=1) if first.n_classes else worst)
    return scores[:, 0], (scores - scores[0])[:, 1:].std(axis=1)
