"""Encoders. Each keeps the `settings` that rebuild it, so that it can be stored without pickle."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

SIDE = 32


class ConvEncoder(nn.Module):
    """A small convolutional network, for images of about `side` pixels.

    Each image's brightness and contrast are standardised first.
    """

    def __init__(self, channels: int = 3, side: int = SIDE, width: int = 32) -> None:
        super().__init__()
        self.settings = {"channels": channels, "side": side, "width": width}
        halvings = [(width, 2)] * (max(side // SIDE, 1).bit_length() - 1)
        stages = [
            (width, 2),
            *halvings,
            (2 * width, 2),
            (2 * width, 1),
            (4 * width, 2),
            (4 * width, 1),
        ]
        layers: list[nn.Module] = []
        for outputs, stride in stages:
            kernel = 3 if layers else 4
            layers += [
                nn.Conv2d(channels, outputs, kernel, stride, 1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
            ]
            channels = outputs
        self.layers = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        standard = functional.layer_norm(images, images.shape[1:], eps=1e-3)
        return self.layers(standard.contiguous(memory_format=torch.channels_last))


class MLPEncoder(nn.Module):
    """A ReLU network for rows of numbers. `standardise` sets their units."""

    centre: Tensor
    scale: Tensor

    def __init__(self, columns: int, hidden: Sequence[int] = (128, 128)) -> None:
        super().__init__()
        self.settings = {"columns": columns, "hidden": list(hidden)}
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("scale", torch.ones(columns))
        pairs = pairwise([columns, *hidden])
        self.layers = nn.Sequential(
            *(part for a, b in pairs for part in (nn.Linear(a, b), nn.ReLU()))
        )

    def standardise(self, rows: Tensor) -> "MLPEncoder":
        scale, self.centre = torch.std_mean(rows.flatten(1).float(), 0, correction=0)
        self.scale = scale.where(scale > 0, 1)
        return self

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers((rows.flatten(1) - self.centre) / self.scale)


class FeatureAdapter(nn.Module):
    """A light encoder for frozen features. At first it only puts them on a sphere."""

    centre: Tensor
    RADIUS = 8.0

    def __init__(self, width: int, hidden: int = 128) -> None:
        super().__init__()
        self.settings = {"width": width, "hidden": hidden}
        self.register_buffer("centre", torch.zeros(width))
        self.change = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), last := nn.Linear(hidden, width, bias=False)
        )
        nn.init.zeros_(last.weight)

    def standardise(self, features: Tensor) -> "FeatureAdapter":
        self.centre = functional.normalize(features).mean(0)
        return self

    def forward(self, features: Tensor) -> Tensor:
        unit = functional.normalize(functional.normalize(features.flatten(1)) - self.centre)
        return self.RADIUS * unit + self.change(unit)


class UnitProjection(nn.Module):
    """Puts features on the unit sphere, after a linear map if it is given sizes."""

    def __init__(self, inputs: int = 0, outputs: int = 0) -> None:
        super().__init__()
        self.settings = {"inputs": inputs, "outputs": outputs}
        self.linear = nn.Linear(inputs, outputs, bias=False) if outputs else nn.Identity()

    @classmethod
    def around(cls, linear: nn.Linear | None) -> "UnitProjection":
        projection = cls() if linear is None else cls(linear.in_features, linear.out_features)
        projection.linear = linear or projection.linear
        return projection

    def forward(self, features: Tensor) -> Tensor:
        return functional.normalize(self.linear(features).float())
