"""Networks as plain data, for the model file."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from hardy._errors import InputError
from hardy._types import Array
from hardy.deep._classifier import Classifier
from hardy.deep._encoders import ConvEncoder, FeatureAdapter, MLPEncoder, UnitProjection
from hardy.deep._pretrained import PretrainedEncoder

ENCODERS = {
    kind.__name__: kind
    for kind in (ConvEncoder, FeatureAdapter, MLPEncoder, PretrainedEncoder, UnitProjection)
}


@dataclass(frozen=True)
class PackedClassifier:
    parts: list[tuple[str, dict[str, Any]]]  # the encoders, in the order that they run
    weights: dict[str, Array]

    @classmethod
    def of(cls, model: Classifier) -> "PackedClassifier":
        parts = _parts(model)
        if foreign := [
            type(part).__name__ for part in parts if type(part) not in ENCODERS.values()
        ]:
            raise InputError(
                f"hardy.save cannot store a {foreign[0]}, as it stores only hardy's own encoders; "
                "save the state_dict of `network_` with PyTorch."
            )
        weights = {name: value.cpu().numpy() for name, value in model.state_dict().items()}
        return cls([(type(part).__name__, part.settings) for part in parts], weights)

    def unpack(self) -> Classifier:
        classes, width = self.weights["head.weight"].shape
        with torch.random.fork_rng(devices=[]):
            parts = [ENCODERS[kind](**settings) for kind, settings in self.parts]
            model = Classifier(
                parts[0] if len(parts) == 1 else nn.Sequential(*parts), width, classes
            )
        model.load_state_dict(
            {name: torch.from_numpy(array) for name, array in self.weights.items()}
        )
        return model.eval()


def _parts(model: Classifier) -> list[Any]:
    return list(model.encoder) if type(model.encoder) is nn.Sequential else [model.encoder]
