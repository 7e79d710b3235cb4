"""The network, default method and settings that suit each kind of input."""

import copy
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import torch
from torch import nn

from hardy._errors import InputError
from hardy._progress import announce
from hardy.deep import _machine
from hardy.deep._augment import Augment, Perturb
from hardy.deep._checkpoints import remembered
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data, digest, join
from hardy.deep._encoders import ConvEncoder, FeatureAdapter, MLPEncoder
from hardy.deep._pretrained import DEFAULT, PretrainedEncoder
from hardy.deep._training import Training

TINY = 48  # images up to this side are too small for a pretrained model to recognise much
SURVEYED, SAVED_TOGETHER = 8192, 128


@dataclass(frozen=True)
class Setup:
    name: str
    method: str
    training: Training


SCRATCH = Setup("a small convolutional network", "self-training", Training(3000, augment=Augment()))
TABLE = Setup(
    "a multilayer perceptron",
    "self-training",
    Training(1000, 128, 0.003, augment=Perturb(), mixed_precision=False),
)
FROZEN = Setup(
    "frozen pretrained features",
    "clusters",
    Training(250, 64, 0.003, augment=Perturb(0.4, 0), mixed_precision=False),
)
TUNED = Setup(
    "a fine-tuned pretrained network",
    "clusters",
    Training(300, 16, 5e-5, augment=Augment(colour=0.4, invert=0, texture=0)),
)


def choose_encoder(encoder: Any, side: float | None) -> Any:
    """Return a module, or the name of one to train from scratch. A table has no `side`."""
    if isinstance(encoder, nn.Module):
        return copy.deepcopy(encoder)
    if encoder == "auto":
        encoder = "mlp" if side is None else "small" if side <= TINY else DEFAULT
    if encoder != "mlp" and side is None:
        raise InputError(
            f"The encoder {encoder!r} takes images, as (images, channels, height, width)."
        )
    return encoder if encoder in ("small", "mlp") else PretrainedEncoder.load(str(encoder))


def frozen_features(
    encoder: nn.Module, data: Data, view: Any = None, checkpoints: Any = None
) -> Data:
    """Return the encoder's output for each input, with the same classes and domains."""
    machine, weights = _machine.accelerator(), checkpoints and digest(*encoder.parameters())
    runner = Classifier(encoder, 1, 1).to(machine.device)
    runner.precision = _machine.half_precision(machine)
    parts: list[torch.Tensor] = []
    for chunk in data.chunks(SAVED_TOGETHER):
        announce(f"Computing features: {len(parts) * SAVED_TOGETHER:,} of {len(data):,}")
        compute = partial(runner.features, inputs := chunk.load(), view)
        parts.append(
            remembered(Path(checkpoints), weights + digest(inputs), compute)
            if checkpoints
            else compute()
        )
    return Data.of(torch.cat(parts), data.y, data.domains)


def build(
    encoder: Any, is_frozen: bool, sides: list[Data], classes: int
) -> tuple[Classifier, Setup]:
    """Return the untrained model. If `is_frozen`, the sides hold the encoder's features."""
    shape = sides[0].shape
    if is_frozen or encoder == "mlp":
        rows = join([side.sample(SURVEYED) for side in sides]).load()
        kind, setup = (FeatureAdapter, FROZEN) if is_frozen else (MLPEncoder, TABLE)
        encoder = kind(prod(shape)).standardise(rows)
    elif encoder == "small":
        encoder, setup = ConvEncoder(shape[0], min(shape[1:])), SCRATCH
    elif isinstance(encoder, PretrainedEncoder):
        setup = TUNED
    else:
        usual = SCRATCH if len(shape) == 3 else TABLE
        setup = Setup(f"your {type(encoder).__name__}", usual.method, usual.training)
    return Classifier.around(encoder, sides[0], classes), setup
