"""A multilayer perceptron on a table's columns and free text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy._features import Features, from_raw
from hardy._types import Array, Floats
from hardy.linear import Design


class Perceptron(nn.Module):
    """Each layer is a matrix whose last row is the bias. The first has the terms' rows on top."""

    def __init__(self, layers: Sequence[Array]) -> None:
        super().__init__()
        self.layers = nn.ParameterList(torch.tensor(layer) for layer in layers)
        self._in_order = tuple(self.layers)  # indexing the list costs as much as a small layer

    def forward(self, dense: Array, terms: Any) -> Tensor:
        first, *others = self._in_order
        inputs = torch.from_numpy(dense).to(first.dtype)
        hidden = torch.addmm(first[-1], inputs, first[-1 - dense.shape[1] : -1])
        if terms is not None:
            which, starts = (torch.from_numpy(a).long() for a in (terms.indices, terms.indptr[:-1]))
            weights = first.new_tensor(terms.data)
            hidden += functional.embedding_bag(
                which, first, starts, mode="sum", per_sample_weights=weights
            )
        for layer in others:
            hidden = torch.addmm(layer[-1], hidden.relu(), layer[:-1])
        return hidden


def initial_layers(widths: Sequence[int], terms: int, rng: np.random.Generator) -> list[Array]:
    layers = [rng.uniform(-1, 1, (a + 1, b)) / max(a, 1) ** 0.5 for a, b in pairwise(widths)]
    layers[0] = np.vstack([np.zeros((terms, widths[1])), layers[0]])
    return [layer.astype(np.float32) for layer in layers]


@dataclass(frozen=True)
class Network:
    """A trained perceptron, as plain arrays."""

    design: Design
    layers: list[Array]
    n_classes: int
    centre: float
    scale: float

    @cached_property
    def module(self) -> Perceptron:
        return Perceptron(self.layers).double()  # so that a row's result is the same in any batch

    def predict(self, features: Features) -> Floats:
        with torch.no_grad():
            raw = self.module(self.design(features), features.terms).numpy()
        return from_raw(
            raw if self.n_classes else raw[:, 0], self.n_classes, self.centre, self.scale
        )
