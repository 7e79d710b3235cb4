"""An encoder with a linear head, and running one over many inputs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import prod
from typing import Any

import torch
from torch import Tensor, nn

from hardy._progress import announce
from hardy.deep._data import Data

CHUNK_VALUES, LARGEST_CHUNK = 2**22, 1024
QUIET_CHUNKS = 8


class Classifier(nn.Module):
    """Any module that gives a vector for each input, and a linear head on its `width` values."""

    def __init__(self, encoder: nn.Module, width: int, classes: int) -> None:
        super().__init__()
        self.encoder, self.head = encoder, nn.Linear(width, classes)
        self.precision: torch.dtype | None = None  # of the encoder; losses keep full precision

    @classmethod
    def around(cls, encoder: nn.Module, inputs: Any, classes: int) -> "Classifier":
        """Find the encoder's width from one of the inputs."""
        return cls(encoder, apply(encoder, Data.of(inputs)[:1]).flatten(1).shape[1], classes)

    def lowered(self, device: torch.device) -> torch.autocast:
        return torch.autocast(device.type, self.precision, enabled=self.precision is not None)

    def encode(self, inputs: Tensor, encoder: nn.Module | None = None) -> Tensor:
        with self.lowered(inputs.device):
            features = (self.encoder if encoder is None else encoder)(inputs)
        return features.flatten(1).to(self.head.weight.dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.encode(inputs))

    def features(self, inputs: Any, view: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        """Return the encoder's output for each input, or for a view of it, on the CPU."""
        return apply(self, Data.of(inputs), lambda x: self.encode(view(x) if view else x))

    def chances(self, inputs: Any, view: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        """Return each input's class probabilities, on the CPU."""
        return apply(self, Data.of(inputs), lambda x: self(view(x) if view else x).softmax(1))


def apply(module: nn.Module, data: Data, work: Callable[[Tensor], Tensor] | None = None) -> Tensor:
    """Run the module, or some work with it, in evaluation mode on a chunk at a time."""
    device = next(module.parameters(), torch.empty(0)).device
    size = min(max(CHUNK_VALUES // prod(data.shape), 1), LARGEST_CHUNK)
    outputs: list[Tensor] = []
    with torch.no_grad(), evaluating(module):
        for chunk in data.chunks(size):
            if len(outputs) > QUIET_CHUNKS:
                announce(f"Running the network, {len(outputs) * size:,} of {len(data):,}")
            outputs.append((module if work is None else work)(chunk.load(device)).cpu())
    return torch.cat(outputs)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes:
            part.training = mode
