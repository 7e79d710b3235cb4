"""Features whose distributions in the two domains are close."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep._descent import descend
from hardy.deep.losses import gradient_penalty, mmd
from hardy.deep.objectives._base import Batch, Objective, small_head

CRITIC_RATE, PENALTY = 1e-3, 10.0


@dataclass(eq=False)
class MMD(Objective):
    """Cross-entropy plus the features' squared maximum mean discrepancy (Long et al., 2015)."""

    weight: float = 1.0

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        source, deploy = batch.encoded(model)
        distance = self.weight * batch.ramp * mmd(source, deploy)
        return functional.cross_entropy(model.head(source), batch.y) + distance


@dataclass(eq=False)
class Wasserstein(Objective):
    """Cross-entropy plus a critic's estimate of the Wasserstein distance (Shen et al., 2018)."""

    weight: float = 0.1
    critic_steps: int = 5

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        self.critic = small_head(model.head.in_features, 1, hidden=100).to(model.head.weight.device)
        self.optimiser = torch.optim.Adam(self.critic.parameters(), CRITIC_RATE, fused=True)

    def trained(self, model: Classifier) -> list[nn.Parameter]:
        return [p for p in model.parameters() if p.requires_grad]

    def distance(self, source: Tensor, deploy: Tensor) -> Tensor:
        """Train the critic on these features, and return its estimate."""

        def gap(first: Tensor, second: Tensor) -> Tensor:
            # The penalty can trap a critic that starts with the wrong sign, so either will do.
            return (self.critic(first).mean() - self.critic(second).mean()).abs()

        def criticise(pair: tuple[Tensor, Tensor]) -> Tensor:
            return PENALTY * gradient_penalty(self.critic, *pair) - gap(*pair)

        list(
            descend(
                criticise, self.optimiser, [(source.detach(), deploy.detach())] * self.critic_steps
            )
        )
        return gap(source, deploy)

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        source, deploy = batch.encoded(model)
        distance = self.weight * batch.ramp * self.distance(source, deploy)
        return functional.cross_entropy(model.head(source), batch.y) + distance

    def get_extra_state(self) -> Any:
        return self.optimiser.state_dict()

    def set_extra_state(self, state: Any) -> None:
        self.optimiser.load_state_dict(state)
