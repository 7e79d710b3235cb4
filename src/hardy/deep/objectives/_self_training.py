"""Learning from the model's own guesses about deployment inputs, through their views."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep.losses import committee_entropy
from hardy.deep.objectives._base import Batch, Objective, class_shares, source_loss

RECENT = 256  # guesses, over which their class shares are averaged


@dataclass(eq=False)
class _Guessing(Objective):
    start: float = 0.15

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        self.shares = nn.Buffer(class_shares(model, source))
        self.guessed = nn.Buffer(self.shares.clone())

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        if batch.progress < self.start:
            return source_loss(model, batch)
        with torch.no_grad():  # alone, so that batch norm uses the deployment's own statistics
            chances = model(batch.deploy).softmax(1)
            self.guessed.lerp_(chances.mean(0), min(len(chances) / RECENT, 1)).clamp_(min=1e-4)
        return self.learn(model, batch, chances)

    def learn(self, model: Classifier, batch: Batch, chances: Tensor) -> Tensor:
        raise NotImplementedError


@dataclass(eq=False)
class SelfTraining(_Guessing):
    """Each confident guess about a deployment input becomes the label of a view of it.

    This is FixMatch with AdaMatch's relative threshold (Berthelot et al., 2022).

    Parameters
    ----------
    start
        The share of the steps that train on the source alone.
    threshold
        A guess counts if its chance is this share of the batch's mean.
    balance
        How far guesses are pulled to the source's class shares, from 0 to 1.
    """

    threshold: float = 0.9
    balance: float = 0.5

    def learn(self, model: Classifier, batch: Batch, chances: Tensor) -> Tensor:
        chances = functional.normalize(chances * (self.shares / self.guessed) ** self.balance, p=1)
        confidence, guesses = chances.max(1)
        logits = model(batch.view(batch.x, batch.deploy))
        errors = functional.cross_entropy(logits, torch.cat([batch.y, guesses]), reduction="none")
        source, deploy = errors.split([len(batch.y), len(guesses)])
        return source.mean() + (deploy * (confidence >= self.threshold * confidence.mean())).mean()


@dataclass(eq=False)
class SENTRY(_Guessing):
    """Lowers the entropy of inputs whose views agree, and raises the rest's (Prabhu et al., 2021).

    Classes are balanced by weighting, where the paper samples.
    """

    weight: float = 1.0
    diversity: float = 0.1
    views: int = 3

    def learn(self, model: Classifier, batch: Batch, chances: Tensor) -> Tensor:
        guesses, n = chances.argmax(1), len(batch.y)
        logits = model(batch.view(batch.x, *[batch.deploy] * self.views))
        views, weights = logits[n:].unflatten(0, (self.views, -1)), 1 / self.guessed[guesses]
        selective = weights @ committee_entropy(guesses, views) / weights.sum()
        diversity = (views.softmax(2) @ self.guessed.log()).mean()
        error = functional.cross_entropy(logits[:n], batch.y, 1 / self.shares.clamp(min=1e-9))
        return error + self.weight * selective + self.diversity * diversity
