"""The image sets of the deep benchmarks. docs/benchmarks-deep.md says where each is published."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hardy.deep import Classifier, ConvEncoder

Labelled = tuple[Tensor, Tensor]
DIGIT_PAIRS = (("usps", "mnist"), ("mnist", "usps"), ("mnist", "mnist_m"))


def load(folder: Path, name: str, side: int = 32, **where: str) -> Labelled:
    """Return RGB bytes and classes. MNIST-M has no splits, so it is adapted to and scored whole."""
    arrays = np.load(folder / f"{name}.npz")
    chosen = np.ones(len(arrays["y"]), bool)
    for key, value in where.items():
        chosen &= arrays[key] == value if key in arrays else True
    x = torch.from_numpy(arrays["x"][chosen])
    x = x[:, None].expand(-1, 3, -1, -1) if x.ndim == 3 else x.permute(0, 3, 1, 2)
    x = (
        functional.interpolate(x.float(), side, mode="bicubic", antialias=True)
        .clamp(0, 255)
        .round()
    )
    return x.to(torch.uint8).contiguous(), torch.from_numpy(arrays["y"][chosen])


def domains(folder: Path, name: str, side: int) -> dict[str, Labelled]:
    listed = np.unique(np.load(folder / f"{name}.npz")["domain"]).tolist()
    return {domain: load(folder, name, side, domain=domain) for domain in listed}


def small_network(source: Labelled, seed: int) -> Classifier:
    torch.manual_seed(seed)
    return Classifier.around(ConvEncoder(), source[0], int(source[1].max()) + 1)


def accuracy(model: Classifier, labelled: Labelled) -> float:
    return 100 * float((model.chances(labelled[0]).argmax(1) == labelled[1]).float().mean())
