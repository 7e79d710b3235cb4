"""Random views of a whole batch at once, on the batch's own device."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields

import torch
from torch import Tensor
from torch.nn import functional

from hardy._errors import InputError

LUMA = (0.299, 0.587, 0.114)


@dataclass(frozen=True)
class Augment:
    """Views of images with values from 0 to 1, as `(images, channels, height, width)`.

    All geometry is one resampling, and all colour one matrix for each image. 0 turns a part off.

    Parameters
    ----------
    zoom
        The most by which each side is stretched or shrunk, as a logarithm.
    turn
        The most rotation and shear, in degrees.
    shift
        The most movement, as a share of the side.
    mirror
        The chance of a left-right flip. It is off by default, as it changes digits and letters.
    colour
        The strength of changes to contrast, brightness, saturation and hue, up to 1.
    grey, invert, blur
        The chance of losing the colours, of a negative, and of blurring.
    texture
        The chance of a random convolution, which changes surfaces but not shapes (Xu et al., 2021).
    erase
        The largest side of a blanked square, as a share of the image's.

    Examples
    --------
    >>> Augment(mirror=0.5)(torch.rand(8, 3, 32, 32)).shape
    torch.Size([8, 3, 32, 32])
    """

    zoom: float = 0.35
    turn: float = 15.0
    shift: float = 0.1
    mirror: float = 0.0
    colour: float = 0.8
    grey: float = 0.2
    invert: float = 0.25
    blur: float = 0.3
    texture: float = 0.5
    erase: float = 0.35

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            if not 0 <= getattr(self, name) <= (most := 180 if name == "turn" else 1):
                raise InputError(f"{name} must be from 0 to {most}, not {getattr(self, name)!r}.")

    def __call__(self, images: Tensor) -> Tensor:
        with torch.no_grad(), torch.autocast(images.device.type, enabled=False):
            views = self._moved(images)
            views = _sometimes(_blurred, views, self.blur)
            views = _sometimes(_textured, self._recoloured(views), self.texture)
            return self._erase(views) if self.erase else views

    def _moved(self, images: Tensor) -> Tensor:
        if not (self.zoom or self.turn or self.shift or self.mirror):
            return images.clone()
        n, _, height, width = images.shape
        size, aspect, angle, shear, right, down = _spread(images, 6).unbind(1)
        wide, tall = ((size + sign * aspect / 3).mul(self.zoom).exp() for sign in (1, -1))
        wide = wide * (1 - 2 * _chance(images, self.mirror))
        angle, slant = (math.radians(self.turn) * a for a in (angle, angle + shear / 2))
        rows = [wide * angle.cos(), tall * angle.sin(), -wide * slant.sin(), tall * slant.cos()]
        matrix = torch.stack([*rows, 2 * self.shift * right, 2 * self.shift * down], 1)
        ys, xs = torch.meshgrid(_centres(images, height), _centres(images, width), indexing="ij")
        points = torch.stack([xs, ys, torch.ones_like(xs)]).flatten(1)
        grid = (matrix.view(n, 3, 2).mT @ points).mT.view(n, height, width, 2)
        return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)

    def _recoloured(self, images: Tensor) -> Tensor:
        n, channels = images.shape[:2]
        contrast, brightness, saturation = (self.colour * _spread(images, 3))[
            ..., None, None
        ].unbind(1)
        luma = images.new_tensor(LUMA if channels == 3 else [1 / channels] * channels)
        hue = self.colour * _spread(images, channels**2).view(n, channels, channels) / 3
        tint = (
            torch.eye(channels, device=images.device) * (1 + saturation) - luma * saturation + hue
        )
        matrix = torch.where(_chance(images, self.grey)[:, None, None], luma, tint)
        sign = 1 - 2 * _chance(images, self.invert)[:, None, None]
        matrix = matrix * sign * (contrast - self.colour / 3).exp()
        offset = 0.5 + brightness / 4 - matrix.sum(2, keepdim=True) / 2
        return torch.baddbmm(offset, matrix, images.flatten(2)).clamp_(0, 1).view(images.shape)

    def _erase(self, images: Tensor) -> Tensor:
        reach, *middle = _spread(images, 3)[..., None].unbind(1)
        rows, columns = (
            (_centres(images, side) - centre).abs() < self.erase * (reach + 1) / 2
            for side, centre in zip(images.shape[2:], middle, strict=True)
        )
        return images.lerp_(
            images.new_tensor(0.5),
            (rows[:, None, :, None] & columns[:, None, None]).to(images.dtype),
        )


@dataclass(frozen=True)
class Perturb:
    """Views of a table's rows, or of features.

    Parameters
    ----------
    swap
        The chance that a cell is taken from another row of the batch.
    noise
        The deviation of the noise added to each cell, as a share of its column's in the batch.
    """

    swap: float = 0.1
    noise: float = 0.1

    def __call__(self, rows: Tensor) -> Tensor:
        rows = rows if rows.is_floating_point() else rows.float()
        others = rows[torch.randperm(len(rows), device=rows.device)]
        swapped = torch.where(torch.rand_like(rows) < self.swap, others, rows)
        return swapped + self.noise * rows.std(0, correction=0) * torch.randn_like(rows)


def _spread(like: Tensor, count: int) -> Tensor:
    return like.new_empty(len(like), count).uniform_(-1, 1)


def _chance(like: Tensor, chance: float) -> Tensor:
    return torch.rand(len(like), device=like.device) < chance


def _centres(like: Tensor, pixels: int) -> Tensor:
    return (2 * torch.arange(pixels, device=like.device, dtype=like.dtype) + 1) / pixels - 1


def _sometimes(change: Callable[[Tensor], Tensor], images: Tensor, chance: float) -> Tensor:
    if len(chosen := _chance(images, chance).nonzero()[:, 0]):
        images.index_copy_(0, chosen, change(images.index_select(0, chosen)))
    return images


def _textured(images: Tensor) -> Tensor:
    n, channels, height, width = images.shape
    filters = images.new_empty(n * channels, channels, 3, 3).normal_(0, (9 * channels) ** -0.5)
    padded = functional.pad(images - 0.5, (1, 1, 1, 1), "replicate").view(
        1, -1, height + 2, width + 2
    )
    filtered = functional.conv2d(padded, filters, groups=n).view(images.shape) + 0.5
    return images.lerp_(filtered, torch.rand_like(images[:, :1, :1, :1]).sqrt()).clamp_(0, 1)


def _blurred(images: Tensor) -> Tensor:
    """Blur by about a thirtieth of the side, with a matrix on each axis."""
    down, across = (
        (-((30 / 2 * (c[:, None] - c)) ** 2) / 2).clamp(min=-30).softmax(1)
        for c in (_centres(images, side) for side in images.shape[2:])
    )
    return down @ images @ across.T
