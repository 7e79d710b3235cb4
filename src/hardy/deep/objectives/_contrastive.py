"""Pre-training without labels on both domains together (Shen et al., 2022).

Each objective owns its projection head, so the model keeps only what its encoder learned.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy._errors import InputError
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep.losses import info_nce, nt_xent, spectral_loss, swav_loss
from hardy.deep.objectives._base import Batch, Objective, follow, frozen_copy, small_head

PROTOTYPES_A_CLASS, FROZEN_PROTOTYPES = 10, 0.05


@dataclass(eq=False)
class _Contrastive(Objective):
    width: int = 64
    uses_classes = False

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        self.projector = small_head(model.head.in_features, self.width, is_normalised=True)

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        if batch.augment is None:
            raise InputError(f"{type(self).__name__} compares views, so Training needs an augment.")
        views = batch.view(batch.x, batch.deploy, batch.x, batch.deploy)
        return self.compare(model, views, batch)

    def embedded(self, model: Classifier, views: Tensor) -> Tensor:
        return self.projector(model.encode(views))

    def compare(self, model: Classifier, views: Tensor, batch: Batch) -> Tensor:
        """The second half of `views` shows the same inputs as the first."""
        raise NotImplementedError


@dataclass(eq=False)
class SimCLR(_Contrastive):
    """Each view picks out its partner in the batch (Chen et al., 2020)."""

    temperature: float = 0.2

    def compare(self, model: Classifier, views: Tensor, batch: Batch) -> Tensor:
        first, second = self.embedded(model, views).chunk(2)
        return nt_xent(first, second, self.temperature)


@dataclass(eq=False)
class Spectral(_Contrastive):
    """Factorises the augmentation graph (HaoChen et al., 2021). `size` is the squared length."""

    size: float = 8.0

    def compare(self, model: Classifier, views: Tensor, batch: Batch) -> Tensor:
        first, second = (self.size**0.5 * functional.normalize(self.embedded(model, views))).chunk(
            2
        )
        return spectral_loss(first, second)


@dataclass(eq=False)
class SwAV(_Contrastive):
    """Each view predicts the other's cluster (Caron et al., 2020); by default, ten a class."""

    prototypes: int | None = None
    temperature: float = 0.1
    sharpness: float = 0.05

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        super().prepare(model, source, deploy)
        count = self.prototypes or PROTOTYPES_A_CLASS * model.head.out_features
        self.centres = nn.Parameter(functional.normalize(torch.randn(count, self.width)))

    def compare(self, model: Classifier, views: Tensor, batch: Batch) -> Tensor:
        centres = self.centres.detach() if batch.progress < FROZEN_PROTOTYPES else self.centres
        cosines = (
            functional.normalize(self.embedded(model, views)) @ functional.normalize(centres).T
        )
        first, second = cosines.chunk(2)
        return swav_loss(first, second, self.temperature, self.sharpness)


@dataclass(eq=False)
class MoCo(_Contrastive):
    """Each view picks out a slowly moving encoder's key for its partner (He et al., 2020).

    The other keys are the last `queue`. With `queue=0` this is version 3 (Chen et al., 2021): they
    are the batch's, queries pass through a predictor, and both views take both parts.
    """

    queue: int = 2048
    momentum: float = 0.99
    temperature: float = 0.2

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        super().prepare(model, source, deploy)
        self.slow = frozen_copy(nn.ModuleList([model.encoder, self.projector]))
        self.predictor = (
            nn.Identity() if self.queue else small_head(self.width, self.width, is_normalised=True)
        )
        self.keys: Tensor = nn.Buffer(torch.randn(self.queue, self.width))

    def compare(self, model: Classifier, views: Tensor, batch: Batch) -> Tensor:
        follow(self.slow, nn.ModuleList([model.encoder, self.projector]), self.momentum)
        if not self.queue:
            keys = self._keys(model, views).chunk(2)[::-1]
            queries = self.predictor(self.embedded(model, views)).chunk(2)
            return torch.stack(
                [info_nce(q, k, None, self.temperature) for q, k in zip(queries, keys, strict=True)]
            ).mean()
        first, second = views.chunk(2)
        new, earlier = self._keys(model, second), self.keys
        self.keys = torch.cat([new, earlier])[: self.queue]
        return info_nce(self.embedded(model, first), new, earlier, self.temperature)

    @torch.no_grad()
    def _keys(self, model: Classifier, views: Tensor) -> Tensor:
        """Encode two random halves apart, or batch norm would tell queries which keys are new."""
        encoder, projector = self.slow
        order = torch.randperm(len(views), device=views.device)
        halves = [projector(model.encode(views[half], encoder)) for half in order.tensor_split(2)]
        return torch.cat(halves)[order.argsort()]
