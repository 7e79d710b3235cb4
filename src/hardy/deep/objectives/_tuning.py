"""Ways of teaching a pretrained encoder a task that keep what it already knows."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy._errors import InputError
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep._prompts import PromptedClassifier, Prompts
from hardy.deep.objectives._base import Batch, SourceOnly, frozen_copy, source_loss

PROBE_STEPS, PROBE_RATE, PROBE_BATCH = 600, 0.5, 4096


@dataclass(eq=False)
class FineTune(SourceOnly):
    """Cross-entropy on the source, through the whole of a pretrained encoder."""

    is_tuning = True


@dataclass(eq=False)
class Probe(FineTune):
    """Logistic regression on the encoder's features, which are computed once and never changed.

    The features are centred and brought to unit length on average, so that `l2` and the schedule,
    which is the probe's own, suit any encoder. Fine-tuning after it is LP-FT (Kumar et al., 2022).
    """

    l2: float = 0.1
    moves_encoder = False

    def settings(self) -> dict[str, Any]:
        return {
            "steps": PROBE_STEPS,
            "learning_rate": PROBE_RATE,
            "weight_decay": 0,
            "schedule": "cosine",
        }

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        features = model.features(source)
        self.centre = nn.Buffer(features.mean(0))
        self.radius = float(features.var(0, correction=0).sum().sqrt()) or 1.0
        self.features = nn.Buffer(features.sub_(self.centre) / self.radius, persistent=False)
        self.y = nn.Buffer(source.classes, persistent=False)
        self.weight = nn.Parameter(torch.zeros_like(model.head.weight))
        self.bias = nn.Parameter(torch.zeros_like(model.head.bias))

    def trained(self, model: Classifier) -> list[nn.Parameter]:
        return [self.weight, self.bias]

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        n = len(self.y)
        rows = torch.randint(n, (PROBE_BATCH,)) if n > PROBE_BATCH else slice(None)
        logits = functional.linear(self.features[rows], self.weight, self.bias)
        penalty = self.l2 / (2 * n) * self.weight.square().sum()
        return functional.cross_entropy(logits, self.y[rows]) + penalty

    @torch.no_grad()
    def finish(self, model: Classifier) -> None:
        model.head.weight.copy_(self.weight / self.radius)
        model.head.bias.copy_(self.bias - model.head.weight @ self.centre)


@dataclass(eq=False)
class L2SP(FineTune):
    """Fine-tuning that is drawn back to the encoder's starting point (Li et al., 2018).

    The loss gains `strength` times the encoder's squared distance from there, and `head_decay`
    times the head's from 0. They replace the optimiser's weight decay.
    """

    strength: float = 10.0
    head_decay: float = 1e-3

    def settings(self) -> dict[str, Any]:
        return {"weight_decay": 0}

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        self.start = frozen_copy(model.encoder)

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        pairs = zip(model.encoder.parameters(), self.start.parameters(), strict=True)
        distance = sum(functional.mse_loss(now, start, reduction="sum") for now, start in pairs)
        size = model.head.weight.square().sum()
        return source_loss(model, batch) + self.strength * distance + self.head_decay * size


@dataclass(eq=False)
class ZeroShot(FineTune):
    """Trains nothing: the head is made from the prompts of a `PromptedClassifier`."""

    moves_encoder = False

    def trained(self, model: Classifier) -> list[nn.Parameter]:
        return []

    def finish(self, model: Classifier) -> None:
        _prompts(model).fill(model.head)


@dataclass(eq=False)
class FLYP(ZeroShot):
    """Fine-tunes as the model was pre-trained (Goyal et al., 2023).

    Each image is paired with a random prompt of its class, and both encoders descend the model's
    own image-text loss. The head is then made anew from the prompts.
    """

    moves_encoder = True

    def trained(self, model: Classifier) -> list[nn.Parameter]:
        both = (*model.encoder.parameters(), *_prompts(model).parameters())
        return [parameter for parameter in both if parameter.requires_grad]

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        prompts = _prompts(model)
        with model.lowered(batch.device):
            captions = prompts.drawn(batch.y)
        return prompts.loss(model.encode(batch.view(batch.x)), captions)


def _prompts(model: Classifier) -> Prompts:
    if not isinstance(model, PromptedClassifier):
        raise InputError("Zero-shot heads and FLYP need a PromptedClassifier, which reads text.")
    return model.prompts
