"""Connectivity, as the error of telling views of one class and domain from another's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hardy._errors import InputError
from hardy._types import Floats, Ints
from hardy.deep import _machine
from hardy.deep._classifier import apply
from hardy.deep._data import Data, join, shuffled_groups
from hardy.deep._plan import Plan, frozen_features
from hardy.deep._training import train
from hardy.deep.objectives import SourceOnly

HELD_OUT = 4  # one in so many
FEWEST, POINT = 2, 0.01
MOST_A_CELL, MOST_A_CELL_FROZEN = 500, 24
VIEWS, VIEWS_FROZEN = 8, 2


@dataclass(frozen=True)
class Connectivity:
    """How often views are mistaken for each other: from 0 if never, to 0.5 if they are alike.

    Attributes
    ----------
    alpha
        Between domains, within a class.
    beta
        Between classes, within a domain.
    gamma
        Between those that differ in both.
    """

    alpha: float
    beta: float
    gamma: float

    @property
    def transfers(self) -> bool:
        """Whether `min(alpha, beta) > gamma`, so that contrastive features should transfer."""
        return min(self.alpha, self.beta) > self.gamma

    @property
    def lead(self) -> float:
        """`alpha / gamma`, with a point added to each, as rarer errors are mostly chance."""
        return (self.alpha + POINT) / (self.gamma + POINT)


def measure_connectivity(
    source: Any,
    deploy: Any,
    augment: Any,
    *,
    encoder: Any = None,
    steps: int = 400,
    random_state: int = 0,
) -> Connectivity:
    """Estimate connectivity from two sets of inputs with classes, given or guessed.

    One network learns to tell all the cells of class and domain apart, where the paper trains one
    for each pair. A pair's error is that of its two logits on views of held-out inputs, with both
    cells counting equally. It is trained from scratch, or on a given `encoder`'s frozen features.
    """
    sides = [Data.source(source), Data.source(deploy)]
    k = max(int(side.classes.max()) for side in sides) + 1
    cells = torch.cat([sides[0].classes, sides[1].classes + k])
    with _machine.seeded(random_state):
        taught, held = _split(cells, MOST_A_CELL if encoder is None else MOST_A_CELL_FROZEN)
        data = join(sides).labelled(cells)
        taught_data, held_data = (
            data[taught],
            data[held.repeat(VIEWS if encoder is None else VIEWS_FROZEN)],
        )
        if encoder is not None:
            taught_data = frozen_features(encoder, data[taught.repeat(VIEWS_FROZEN)], augment)
            held_data, augment = frozen_features(encoder, held_data, augment), None
        kind = "small" if len(data.shape) == 3 else "mlp"
        model, setup = Plan(kind, is_frozen=encoder is not None).build(
            [taught_data], np.arange(2 * k)
        )
        training = replace(setup.training, steps=steps, augment=augment, random_state=random_state)
        train(model, SourceOnly(), _balanced(taught_data), training=training)
        logits = apply(model, held_data, lambda x: model(augment(x) if augment else x))
    return _summary(pair_errors(logits.numpy(), held_data.classes.numpy()), len(logits))


def _split(cells: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Split before any views are made, so that no input is on both sides."""
    groups = [rows[:most] for rows in shuffled_groups(cells) if len(rows) >= FEWEST]
    if not groups:
        raise InputError("Connectivity needs two examples or more of each class in each domain.")
    cuts = [-(-len(rows) // HELD_OUT) for rows in groups]
    held, taught = zip(
        *(rows.tensor_split([cut]) for rows, cut in zip(groups, cuts, strict=True)), strict=True
    )
    return torch.cat(taught), torch.cat(held)


def _balanced(data: Data) -> Data:
    counts = data.classes.bincount()
    return data[
        torch.arange(len(data)).repeat_interleave(
            (counts.max() / counts[data.classes]).round().long()
        )
    ]


def pair_errors(logits: Floats, y: Ints) -> Floats:
    """Return the balanced error between each two classes' logits: NaN if either has no examples."""
    loses = (1 + np.sign(logits - logits[np.arange(len(y)), y, None])) / 2
    members = np.arange(logits.shape[1])[:, None] == y
    with np.errstate(invalid="ignore"):
        errors = members @ loses / members.sum(axis=1, keepdims=True)
    return (errors + errors.T) / 2


def _summary(errors: Floats, views: int) -> Connectivity:
    domain, y = np.divmod(np.arange(len(errors)), len(errors) // 2)
    other_domain, other_class = domain != domain[:, None], y != y[:, None]
    kinds = [other_domain & ~other_class, other_class & ~other_domain, other_domain & other_class]
    known = [errors[kind & ~np.isnan(errors)] for kind in kinds]
    if not all(map(len, known)):
        raise InputError("Connectivity needs two classes that each have examples in both domains.")
    least = 0.5 / views  # half an error
    return Connectivity(*(max(float(pairs.mean()), least) for pairs in known))
