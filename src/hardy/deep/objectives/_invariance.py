"""Predictors that are the same in every source domain. They need no deployment inputs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy import risks
from hardy._errors import InputError
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep._loss import RiskLoss
from hardy.deep.losses import irm_penalty, reverse_gradient
from hardy.deep.objectives._base import Batch, Objective


@dataclass(eq=False)
class _Invariant(Objective):
    weight: float = 100.0
    warm_up: float = 0.3
    l2: float = 0.0
    uses_deploy = False
    uses_domains = True

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        if source.domains is None or not source.domains.any():
            raise InputError(f"{type(self).__name__} needs a source with two domains or more.")
        self.sizes = source.domains.bincount().tolist()

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        weight = min(self.weight, 1) if batch.progress < self.warm_up else self.weight
        loss = self.penalised(model, model.encode(batch.view(batch.x)), batch, weight)
        if self.l2:
            loss = loss + self.l2 * sum(p.square().sum() for p in model.parameters())
        return loss / max(weight, 1)  # or the jump in the weight would be a jump in the step

    def penalised(self, model: Classifier, features: Tensor, batch: Batch, weight: float) -> Tensor:
        raise NotImplementedError


@dataclass(eq=False)
class IRM(_Invariant):
    """IRMv1 (Arjovsky et al., 2019): in no domain would rescaling the logits help.

    Parameters
    ----------
    weight, warm_up
        The penalty's weight, and the share of the steps for which it is only 1.
    l2
        Times the squared parameters, inside the loss.
    bottleneck
        Times the features' variance after the warm-up, which makes it IB-IRM (Ahuja et al., 2021).
    """

    bottleneck: float = 0.0

    def penalised(self, model: Classifier, features: Tensor, batch: Batch, weight: float) -> Tensor:
        sizes = batch.domains.bincount().tolist()
        squeeze = self.bottleneck * (batch.progress >= self.warm_up)
        losses = []
        for z, y in zip(features.split(sizes), batch.y.split(sizes), strict=True):
            penalty = irm_penalty(logits := model.head(z), y, is_unbiased=sizes != self.sizes)
            spread = squeeze * z.var(0).mean() if squeeze else 0
            losses.append(functional.cross_entropy(logits, y) + weight * penalty + spread)
        return torch.stack(losses).mean()


@dataclass(eq=False)
class VREx(_Invariant):
    """V-REx (Krueger et al., 2021): the domains' mean loss, plus `weight` times its variance."""

    def penalised(self, model: Classifier, features: Tensor, batch: Batch, weight: float) -> Tensor:
        return RiskLoss(risks.VREx(weight))(model.head(features), batch.y, batch.domains)


@dataclass(eq=False)
class ConditionalInvariance(_Invariant):
    """Penalises what the domain says about the class beyond the features (Li et al., 2022).

    That information is the loss of the head, less that of a head corrected for each domain. The
    correction sees only the logits, where the paper's sees all features: it then keeps up with
    the encoder. The features get learned noise, and `bottleneck` times their divergence from a
    standard normal.
    """

    weight: float = 10.0
    bottleneck: float = 1e-3

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        super().prepare(model, source, deploy)
        width, classes = model.head.in_features, model.head.out_features
        self.corrections = nn.Linear(classes, len(self.sizes) * classes)
        for values in self.corrections.parameters():
            nn.init.zeros_(values)
        self.log_noise = nn.Parameter(torch.full((width,), -2.0))

    def information(
        self, model: Classifier, features: Tensor, batch: Batch, pull: float = 0
    ) -> tuple[Tensor, Tensor]:
        """Return both heads' losses. The second teaches its own head, and pulls on the rest."""
        logits = model.head(features)
        given = reverse_gradient(logits, pull)
        by_domain = self.corrections(given).unflatten(1, (len(self.sizes), -1))
        informed = given + by_domain[torch.arange(len(logits)), batch.domains]
        return functional.cross_entropy(logits, batch.y), functional.cross_entropy(
            informed, batch.y
        )

    def penalised(self, model: Classifier, features: Tensor, batch: Batch, weight: float) -> Tensor:
        noise = self.log_noise.exp()
        divergence = ((features.square() + noise.square() - 1) / 2 - self.log_noise).sum(1).mean()
        noisy = features + noise * torch.randn_like(features) if self.bottleneck else features
        scale = max(weight, 1)  # cancels the division of the loss, so the second head keeps up
        blind, informed = self.information(model, noisy, batch, weight / scale)
        if informed >= blind:  # while it is behind, the gap means nothing to the features
            weight, informed = 0, self.information(model, noisy, batch)[1]
        return (1 + weight) * blind + scale * informed + self.bottleneck * divergence
