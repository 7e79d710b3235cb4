"""Which network to train, from the inputs and from what the user asked for."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import torch
from torch import nn

from hardy._errors import InputError
from hardy._progress import announce
from hardy._types import Array
from hardy.deep import _machine, _prompts
from hardy.deep._checkpoints import remembered
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data, digest, join
from hardy.deep._encoders import SIDE, ConvEncoder, FeatureAdapter, MLPEncoder
from hardy.deep._pretrained import DEFAULT, PretrainedEncoder
from hardy.deep._prompts import PromptedClassifier, check_templates
from hardy.deep._setups import FROZEN, SCRATCH, TABLE, Setup, tuned
from hardy.deep.objectives import Objective, ZeroShot

TINY = 48  # images up to this side are too small for a pretrained model to recognise much
SURVEYED, SAVED_TOGETHER = 8192, 128


@dataclass(frozen=True)
class Plan:
    encoder: Any  # a module, or the name of one that is made once the classes are known
    side: int = SIDE  # to read images at
    is_frozen: bool = False
    is_tuning: bool = False
    templates: list[str] | None = None

    @classmethod
    def of(
        cls,
        encoder: Any,
        frozen: bool | str,
        prompts: Sequence[str] | None,
        side: int | None,
        found_side: float | None,
        stages: list[Objective],
    ) -> "Plan":
        """A table has no `found_side`."""
        is_tuning = any(stage.is_tuning for stage in stages)
        reads_text = any(isinstance(stage, ZeroShot) for stage in stages)
        if prompts and not reads_text:
            raise InputError("Only the methods zero-shot and flyp use prompts.")
        if reads_text and (frozen is True or isinstance(encoder, nn.Module)):
            raise InputError("zero-shot and flyp need a CLIP or SigLIP model's name, not frozen.")
        if encoder == "auto" and found_side is not None and (is_tuning or frozen is False):
            encoder = _prompts.DEFAULT if reads_text else DEFAULT
        module = _chosen(encoder, found_side)
        is_pretrained = isinstance(module, PretrainedEncoder)
        is_frozen = is_pretrained and not is_tuning if frozen == "auto" else bool(frozen)
        if isinstance(module, str) and (is_frozen or is_tuning):
            raise InputError(
                f"The encoder {module!r} is untrained, so it cannot be frozen or tuned."
            )
        if is_pretrained:
            module.resize(side := side or module.side)
        if reads_text:
            templates = check_templates(prompts or _prompts.TEMPLATES)
            return cls(str(encoder), side or SIDE, False, True, templates)
        return cls(module, side or SIDE, is_frozen, is_tuning)

    @property
    def is_pretrained(self) -> bool:
        return isinstance(self.encoder, PretrainedEncoder)

    def build(self, sides: list[Data], classes: Array) -> tuple[Classifier, Setup]:
        """Return the untrained model. If frozen, the sides hold the encoder's features."""
        encoder, shape = self.encoder, sides[0].shape
        if self.templates:
            if classes.dtype.kind not in "UO":
                raise InputError("Prompts need the classes' names, but y holds numbers.")
            return PromptedClassifier.load(
                list(classes), encoder, self.templates, self.side
            ), tuned(sides[0])
        if self.is_frozen or encoder == "mlp":
            rows = join([side.sample(SURVEYED) for side in sides]).load()
            kind, setup = (FeatureAdapter, FROZEN) if self.is_frozen else (MLPEncoder, TABLE)
            encoder = kind(prod(shape)).standardise(rows)
        elif encoder == "small":
            encoder, setup = ConvEncoder(shape[0], min(shape[1:])), SCRATCH
        elif self.is_pretrained:
            setup = tuned(sides[0])
        else:
            usual = tuned(sides[0]) if self.is_tuning else SCRATCH if len(shape) == 3 else TABLE
            setup = replace(usual, name=f"your {type(encoder).__name__}")
        return Classifier.around(encoder, sides[0], len(classes)), setup

    def finished(self, model: Classifier) -> Classifier:
        """Return the trained model in the form that takes the inputs themselves."""
        if self.is_frozen:
            model.encoder = nn.Sequential(self.encoder, model.encoder).eval()
        return model.without_text() if isinstance(model, PromptedClassifier) else model


def _chosen(encoder: Any, side: float | None) -> Any:
    """Return a module, or the name of one to train from scratch."""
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
