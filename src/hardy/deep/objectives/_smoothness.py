"""Boundaries that stay clear of the data: VADA and DIRT-T, of Shu et al. (2018)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep.losses import entropy, vat_loss
from hardy.deep.objectives._adversarial import domain_loss
from hardy.deep.objectives._base import Batch, Objective, follow, frozen_copy, small_head


def _radius(inputs: Tensor, share: float) -> float:
    """A length in the inputs' own units: a share of their distance from their mean."""
    return share * float((inputs - inputs.mean(0)).flatten(1).norm(dim=1).mean())


@dataclass(eq=False)
class VADA(Objective):
    """Domain confusion, with confident and locally smooth predictions.

    Parameters
    ----------
    weight, source_smoothness, deploy_smoothness
        The weights of the confusion, of the source's virtual adversarial loss, and of the
        deployment's with its entropy.
    radius
        Of the adversarial offset, as a share of the inputs' spread.
    """

    weight: float = 0.01
    source_smoothness: float = 0.1
    deploy_smoothness: float = 0.1
    radius: float = 0.06

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        self.judge = small_head(model.head.in_features, 1)

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        views, n = batch.view(batch.x, batch.deploy), len(batch.x)
        logits = model.head(features := model.encode(views))
        rough = vat_loss(model, views, logits, _radius(views, self.radius))
        judged = domain_loss(self.judge, features[:n].detach(), features[n:].detach())
        fixed = {name: value.detach() for name, value in self.judge.named_parameters()}
        fooled = domain_loss(
            lambda z: torch.func.functional_call(self.judge, fixed, z), features[n:], features[:n]
        )
        unsure = (rough[n:] + entropy(logits[n:])).mean()
        adapting = (
            self.weight * fooled
            + self.source_smoothness * rough[:n].mean()
            + self.deploy_smoothness * unsure
        )
        return functional.cross_entropy(logits[:n], batch.y) + judged + batch.ramp * adapting


@dataclass(eq=False)
class DIRTT(Objective):
    """Refines a trained model on deployment inputs alone, staying near a teacher.

    The teacher becomes the running average of the weights `refreshes` times, and that average is
    the result. It spans about a tenth of the steps between two refreshes.
    """

    closeness: float = 1.0
    radius: float = 0.06
    refreshes: int = 4

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        self.teacher, self.average = frozen_copy(model), frozen_copy(model)

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        interval = max(batch.steps // self.refreshes, 1)
        follow(self.average, model, max(1 - 10 / interval, 0))
        if batch.step % interval == 0:
            follow(self.teacher, self.average, 0)
        logits = model(views := batch.view(batch.deploy))
        unsure = vat_loss(model, views, logits, _radius(views, self.radius)) + entropy(logits)
        taught = self.teacher(batch.deploy).softmax(1)
        return unsure.mean() + self.closeness * functional.cross_entropy(logits, taught)

    def finish(self, model: Classifier) -> None:
        follow(model, self.average, 0)
