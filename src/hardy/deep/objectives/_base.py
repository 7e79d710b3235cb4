"""What an objective is, and what it is given at each step."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy._errors import InputError
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data


@dataclass
class Batch:
    """One step's examples. Each part is loaded only if the objective asks for it."""

    source: Data
    pool: Data | None  # all deployment inputs
    rows: Tensor  # those drawn from it
    augment: Callable[[Tensor], Tensor] | None
    step: int
    steps: int
    device: torch.device

    @cached_property
    def x(self) -> Tensor:
        return self.source.load(self.device)

    @cached_property
    def y(self) -> Tensor:
        return self.source.classes.to(self.device)

    @cached_property
    def domains(self) -> Tensor:
        """For an objective that `uses_domains`, the rows come domain by domain."""
        known = self.source.domains
        return (torch.zeros_like(self.source.rows) if known is None else known).to(self.device)

    @cached_property
    def deploy(self) -> Tensor:
        return self.x[:0] if self.pool is None else self.pool[self.rows].load(self.device)

    @property
    def progress(self) -> float:
        return self.step / self.steps

    @property
    def ramp(self) -> float:
        """Ganin's schedule, which rises from 0 to nearly 1."""
        return math.tanh(5 * self.progress)

    def view(self, *inputs: Tensor) -> Tensor:
        """Return a random view of each input, all in one tensor."""
        joined = torch.cat(inputs) if len(inputs) > 1 else inputs[0]
        return self.augment(joined) if self.augment else joined

    def encoded(self, model: Classifier) -> tuple[Tensor, Tensor]:
        """Return the features of both sides' views, from one pass so that batch norm pools them."""
        features = model.encode(self.view(self.x, self.deploy))
        return features[: len(self.x)], features[len(self.x) :]


@dataclass(eq=False)
class Objective(nn.Module):
    """A loss for one step. Subclass it as a dataclass of settings, and implement `forward`.

    Modules and buffers made in `prepare` are trained, moved and checkpointed with the model.
    """

    uses_classes: ClassVar[bool] = True
    uses_deploy: ClassVar[bool] = True
    uses_domains: ClassVar[bool] = False
    is_tuning: ClassVar[bool] = False  # it is meant for a whole pretrained encoder
    moves_encoder: ClassVar[bool] = True

    def __post_init__(self) -> None:
        nn.Module.__init__(self)

    def checked(self, model: Classifier, source: Any, deploy: Any) -> tuple[Data, Data | None]:
        source = Data.source(source) if self.uses_classes else Data.of(source)
        if self.uses_classes and source.classes.max() >= model.head.out_features:
            raise InputError(
                f"The head has {model.head.out_features} classes, but the source has more."
            )
        if not self.uses_deploy or (deploy is None and not self.uses_classes):
            return source, None
        if deploy is None:
            raise InputError(f"{type(self).__name__} needs deployment inputs.")
        deploy = Data.of(deploy[0] if isinstance(deploy, tuple) else deploy)
        if source.shape != deploy.shape:
            raise InputError(
                f"Source inputs have shape {source.shape}, but deployment inputs {deploy.shape}."
            )
        return source, deploy.unlabelled()

    def settings(self) -> dict[str, Any]:
        """Return the fields of `Training` that the method itself decides."""
        return {}

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        """Make any heads and state, before the first step."""

    def trained(self, model: Classifier) -> list[nn.Parameter]:
        return [p for p in (*model.parameters(), *self.parameters()) if p.requires_grad]

    def finish(self, model: Classifier) -> None:
        """Change the model after the last step, if need be."""

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        raise NotImplementedError


@dataclass(eq=False)
class SourceOnly(Objective):
    """Cross-entropy on views of the source: what every other method must beat."""

    uses_deploy = False

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        return source_loss(model, batch)


def source_loss(model: Classifier, batch: Batch) -> Tensor:
    return functional.cross_entropy(model(batch.view(batch.x)), batch.y)


def small_head(
    width: int, outputs: int, hidden: int = 256, is_normalised: bool = False
) -> nn.Module:
    norm = nn.BatchNorm1d(hidden) if is_normalised else nn.Identity()
    return nn.Sequential(nn.Linear(width, hidden), norm, nn.ReLU(), nn.Linear(hidden, outputs))


def class_shares(model: Classifier, source: Data) -> Tensor:
    return source.classes.bincount(minlength=model.head.out_features) / len(source)


def frozen_copy(module: Any) -> Any:
    return copy.deepcopy(module).requires_grad_(False)


@torch.no_grad()
def follow(average: nn.Module, module: nn.Module, decay: float) -> None:
    """Move a running average of a module's parameters towards them."""
    for old, new in zip(average.parameters(), module.parameters(), strict=True):
        old.lerp_(new, 1 - decay)
