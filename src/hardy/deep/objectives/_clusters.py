"""Labels from the clusters that deployment features already form."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep.objectives._base import Batch, Objective, source_loss

SHARPNESS = 15.0  # on the cosine with a class's centre
NEIGHBOURS, SPREAD, ROUNDS = 6, 0.7, 10
BLOCK = 8192  # neighbours are sought within blocks, so that time is linear


@dataclass(eq=False)
class Clusters(Objective):
    """Trains on the source until `start`, then also on deployment inputs that it labels once.

    Each guess is weighed by how near the input is to the centre of its guessed class, as in SHOT
    (Liang et al., 2020), and then shared between mutual neighbours. The labels are never revised,
    so errors cannot feed on themselves. It suits pretrained features, which cluster by class.

    `centring` is the share of the gap between the domains' mean features that guessing removes.
    """

    start: float = 0.5
    centring: float = 0.8

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        assert deploy is not None
        self.source, self.deploy = source.sample(BLOCK), deploy
        self.labels = nn.Buffer(torch.full((len(deploy),), -1))

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        if batch.progress < self.start:
            return source_loss(model, batch)
        if self.labels[0] < 0:
            self.labels.copy_(self._guess(model))
        logits = model(batch.view(batch.x, batch.deploy))
        return functional.cross_entropy(logits, torch.cat([batch.y, self.labels[batch.rows]]))

    @torch.no_grad()
    def _guess(self, model: Classifier) -> Tensor:
        home, away = (
            model.features(side).to(self.labels.device) for side in (self.source, self.deploy)
        )
        chances = model.head(away - self.centring * (away.mean(0) - home.mean(0))).softmax(1)
        unit = functional.normalize(away - away.mean(0))
        cosines = unit @ functional.normalize(chances.T @ unit).T
        chances = functional.normalize(chances * (SHARPNESS * cosines).softmax(1), p=1)
        for block in torch.randperm(len(unit)).tensor_split(len(unit) // BLOCK + 1):
            chances[block] = _shared(chances[block], unit[block])
        return chances.argmax(1)


def _shared(chances: Tensor, unit: Tensor) -> Tensor:
    """Propagate over the graph of mutual nearest neighbours."""
    if len(unit) < 2:
        return chances
    nearest = (unit @ unit.T).fill_diagonal_(-2).topk(min(NEIGHBOURS, len(unit) - 1)).indices
    is_mutual = (
        nearest[nearest] == torch.arange(len(unit), device=unit.device)[:, None, None]
    ).any(2)
    scale = is_mutual.sum(1).clamp(min=1) ** -0.5
    edges, shared = is_mutual * scale[:, None] * scale[nearest], chances
    for _ in range(ROUNDS):
        shared = (1 - SPREAD) * chances + SPREAD * (edges[..., None] * shared[nearest]).sum(1)
    return shared
