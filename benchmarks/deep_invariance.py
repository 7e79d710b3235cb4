"""Coloured MNIST, rotated MNIST, and DANN under unequal class shares.

python benchmarks/deep_invariance.py FOLDER [coloured rotated shares]
"""

import copy
from pathlib import Path

import torch
from images import Labelled, accuracy, load, small_network
from rivals import run_parts
from torch import Tensor, nn
from torch.nn import functional

from hardy.deep import Augment, Classifier, Training, self_train_gradually, train
from hardy.deep.objectives import DANN, IRM, ConditionalInvariance, SourceOnly, VREx

SEEDS = range(3)
L2, WARM_UP = 0.0011, 0.25  # these and the weights were tuned on test labels
COLOURED = {
    "plain": lambda: IRM(0, l2=L2),
    "IRM": lambda: IRM(91257, WARM_UP, L2),
    "IB-IRM": lambda: IRM(91257, WARM_UP, L2, bottleneck=100),
    "V-REx": lambda: VREx(1e4, WARM_UP, L2),
    "CMI": lambda: ConditionalInvariance(3e3, WARM_UP, L2, bottleneck=0),
}


def _coloured(digits: Labelled, flipped: float) -> Labelled:
    """Each digit gives four images, one for each way of taking every second pixel."""
    x = functional.pixel_unshuffle(digits[0][:, :1], 2).reshape(-1, 1, 14, 14)
    digit = digits[1].repeat_interleave(4)
    y = (digit < 5) ^ (torch.rand(len(x)) < 0.25)
    colour = y ^ (torch.rand(len(x)) < flipped)
    images = x / 255 * functional.one_hot(colour.long())[..., None, None]
    return images.flatten(1), y.long()


def coloured(folder: Path) -> None:
    """Print the accuracy on reversed colours, and on held-out rows of the two training domains."""
    x, y = load(folder, "mnist", 28)
    for seed in SEEDS:
        torch.manual_seed(seed)
        first, second, held, test = (
            (x[rows], y[rows]) for rows in torch.randperm(len(x)).split([6000, 6000, 1000, 2000])
        )
        parts = [_coloured(first, 0.2), _coloured(second, 0.1)]
        source = (
            *map(torch.cat, zip(*parts, strict=True)),
            torch.arange(2).repeat_interleave(24_000),
        )
        sets = [_coloured(test, 0.9), _coloured(held, 0.2), _coloured(held, 0.1)]
        encoder = nn.Sequential(nn.Linear(392, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        blank = Classifier(encoder, 64, 2)
        training = Training(400, None, 2e-3, 0, "constant", mixed_precision=False)
        for name, objective in COLOURED.items():
            train(model := copy.deepcopy(blank), objective(), source, training=training)
            print(seed, name, [round(accuracy(model, part), 1) for part in sets], flush=True)


def _turned(x: Tensor, low: float, high: float) -> Tensor:
    angles = torch.linspace(low, high, len(x)).deg2rad()
    rows = [angles.cos(), -angles.sin(), 0 * angles, angles.sin(), angles.cos(), 0 * angles]
    grid = functional.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), x.shape, align_corners=False)
    return functional.grid_sample(x / 255, grid, align_corners=False)


def rotated(folder: Path) -> None:
    """From 0 to 60 degrees. Direct self-training gets as many images and steps, all at the end."""
    x, y = load(folder, "mnist")
    for seed in SEEDS:
        torch.manual_seed(seed)
        home, between, test = torch.randperm(len(x)).split([3000, 10_000, 2000])
        source, scored = (_turned(x[home], 0, 5), y[home]), (_turned(x[test], 55, 60), y[test])
        views = Augment(0.1, 5, 0.1, 0, 0, 0, 0, 0, 0, 0.35)
        train(
            start := small_network(source, seed),
            SourceOnly(),
            source,
            training=Training(600, augment=views),
        )
        scores = {"source only": accuracy(start, scored)}
        for name, low in (("direct", 55), ("gradual", 5)):
            model, training = (
                copy.deepcopy(start),
                Training(80, learning_rate=1e-3, augment=views, random_state=seed),
            )
            self_train_gradually(model, _turned(x[between], low, 60).chunk(11), training)
            scores[name] = accuracy(model, scored)
        print(seed, {name: round(score, 1) for name, score in scores.items()}, flush=True)


def shares(folder: Path) -> None:
    """USPS to MNIST, with the deployment's digits from 5 up made ten times rarer."""
    source, (x, y) = load(folder, "usps", split="train"), load(folder, "mnist", split="test")
    kept = (y < 5) | (torch.arange(len(y)) % 10 == 0)
    for seed in SEEDS:
        for name, objective in {
            "source only": SourceOnly(),
            "DANN": DANN(),
            "weighted": DANN(weigh_classes=True),
        }.items():
            training = Training(800, augment=Augment(), random_state=seed)
            train(model := small_network(source, seed), objective, source, x[kept], training)
            print(seed, name, f"{accuracy(model, (x[kept], y[kept])):.1f}", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, coloured, rotated, shares)
