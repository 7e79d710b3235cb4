"""Features from which a discriminator cannot tell the domain."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep.losses import reverse_gradient
from hardy.deep.objectives._base import Batch, Objective, small_head
from hardy.shift import bbse

REWEIGHT_STEPS = 25
LEARNED = 0.1  # the progress before which predictions say nothing of class shares


def domain_loss(
    judge: Callable[[Tensor], Tensor], source: Tensor, deploy: Tensor, weights: Tensor | float = 1.0
) -> Tensor:
    """Return a discriminator's log-loss, with both sides counting equally."""
    home, away = judge(torch.cat([source, deploy]))[:, 0].split([len(source), len(deploy)])
    return ((weights * functional.softplus(home)).mean() + functional.softplus(-away).mean()) / 2


@dataclass(eq=False)
class DANN(Objective):
    """Domain-adversarial training (Ganin et al., 2016).

    Matching features also matches class shares, which harms if they differ. `weigh_classes`
    estimates the deployment's shares as it goes, and weights source rows by them (Tachet des Combes
    et al., 2020); `ratios` holds the estimate.
    """

    weight: float = 1.0
    weigh_classes: bool = False

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        k = model.head.out_features
        self.judge = small_head(model.head.in_features, 1)
        self.ratios = nn.Buffer(torch.ones(k))
        self.confusion, self.predicted = nn.Buffer(torch.zeros(k, k)), nn.Buffer(torch.zeros(k))

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        source, deploy = batch.encoded(model)
        logits = model.head(source)
        if self.weigh_classes:
            self._reweigh(logits.softmax(1), model.head(deploy).softmax(1), batch)
        weights, pull = self.ratios[batch.y], self.weight * batch.ramp
        confusion = domain_loss(
            self.judge, reverse_gradient(source, pull), reverse_gradient(deploy, pull), weights
        )
        return (
            weights * functional.cross_entropy(logits, batch.y, reduction="none")
        ).mean() + confusion

    @torch.no_grad()
    def _reweigh(self, source: Tensor, deploy: Tensor, batch: Batch) -> None:
        self.confusion.index_add_(1, batch.y, source.T)
        self.predicted.add_(deploy.sum(0))
        if (batch.step + 1) % REWEIGHT_STEPS == 0:
            shares = (
                (tally / tally.sum()).cpu().numpy() for tally in (self.confusion, self.predicted)
            )
            if batch.progress > LEARNED:
                self.ratios.lerp_(self.ratios.new_tensor(bbse(*shares)), 0.5)
            self.confusion.div_(2)
            self.predicted.div_(2)


@dataclass(eq=False)
class MDAN(Objective):
    """One discriminator for each source domain, attending most to the worst (Zhao et al., 2018).

    The loss is a soft maximum of `class loss + weight * domain loss`; with an infinite `sharpness`,
    it is the largest class loss plus `weight` times the least domain loss.
    """

    weight: float = 0.1
    sharpness: float = 10.0
    uses_domains = True

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        domains = 1 if source.domains is None else len(source.domains.unique())
        self.judges = nn.ModuleList(small_head(model.head.in_features, 1) for _ in range(domains))

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        source, deploy = batch.encoded(model)
        errors = functional.cross_entropy(model.head(source), batch.y, reduction="none")
        source, deploy = (reverse_gradient(side, batch.ramp) for side in (source, deploy))
        parts = [
            (errors[own].mean(), domain_loss(judge, source[own], deploy))
            for domain, judge in enumerate(self.judges)
            for own in [batch.domains == domain]
        ]
        errors, confusions = map(torch.stack, zip(*parts, strict=True))
        if self.sharpness == float("inf"):
            return errors.max() + self.weight * confusions.min()
        return (self.sharpness * (errors + self.weight * confusions)).logsumexp(0) / self.sharpness
