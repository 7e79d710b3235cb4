"""Fine-tuning on one domain of PACS, and testing on the other three.

python benchmarks/tuning.py DATA_FOLDER [art-painting cartoon photo sketch plot siglip adapting]

docs/benchmarks-deep.md says where the data is published. Each domain's part writes its scores to
tuning-DOMAIN.json, from which `plot` makes the table and tuning.png.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from images import Labelled, accuracy, domains, load
from matplotlib.figure import Figure
from rivals import run_parts

from hardy.deep import AdaptedNetwork, Classifier, PretrainedEncoder, PromptedClassifier, fine_tune
from hardy.deep._data import Data
from hardy.deep._setups import tuned
from hardy.merge import Sweep, sweep

SIDE, STEPS = 140, (0, 0.25, 0.5, 0.75, 1)
DIGIT = 'a photo of the number "{}".'
DOMAINS = ("art_painting", "cartoon", "photo", "sketch")


def split(folder: Path, source: str, at_home: int, away: int) -> tuple[Labelled, ...]:
    """Return the rest of the source, `at_home` of it, and `away` of each other domain."""
    draw, shuffled = torch.Generator().manual_seed(0), {}
    for name, (x, y) in domains(folder, "pacs_64", 64).items():
        shuffled[name] = x[order := torch.randperm(len(y), generator=draw)], y[order]
    x, y = shuffled.pop(source)
    others = [
        torch.cat([part[:away] for part in kind]) for kind in zip(*shuffled.values(), strict=True)
    ]
    return (x[at_home:], y[at_home:]), (x[:at_home], y[:at_home]), (others[0], others[1])


def scorer(*sides: Labelled) -> Callable[[Classifier], tuple[float, float]]:
    def scores(model: Classifier) -> tuple[float, float]:
        model.precision = torch.bfloat16
        return accuracy(model, sides[0]), accuracy(model, sides[1])

    return scores


def part_for(source: str) -> Callable[[Path], None]:
    def part(folder: Path) -> None:
        taught, *sides = split(folder, source, 210, 200)
        scores, usual = scorer(*sides), tuned(Data.of(taught)).training
        torch.manual_seed(0)
        blank = Classifier.around(PretrainedEncoder.load(side=SIDE), taught[0], 7)
        probed = fine_tune(blank, taught, "probe")
        curve = sweep(probed, fine_tune(probed, taught, "fine-tune"), scores, STEPS)
        hasty = replace(usual, head_rate=100)
        rivals = {
            "fine-tuning": (blank, "fine-tune", usual),
            "fine-tuning, faster head": (blank, "fine-tune", hasty),
            "probe, then L2-SP": (probed, "l2-sp", usual),
            "faster head, 300 steps": (blank, "fine-tune", replace(hasty, steps=300)),
            "the default, 300 steps": (blank, "auto", replace(usual, steps=300)),
        }
        found = {f"{a:g}": pair for a, *pair in zip(STEPS, curve.home, curve.shifted, strict=True)}
        for name, (start, method, training) in rivals.items():
            found[name] = list(scores(fine_tune(start, taught, method, training)))
        Path(f"tuning-{source}.json").write_text(json.dumps(found))
        print(source, found, flush=True)

    part.__name__ = source
    return part


def plot(folder: Path) -> None:
    runs = [json.loads(Path(f"tuning-{source}.json").read_text()) for source in DOMAINS]
    means = {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}
    for name, mean in means.items():
        cells = (f"{home:.1f} / {away:.1f}" for home, away in (*(r[name] for r in runs), mean))
        print("|", " | ".join([name, *cells]), "|")
    ax = Figure((6, 4), layout="constrained").add_subplot()
    curve = Sweep(list(STEPS), *np.transpose([means.pop(f"{a:g}") for a in STEPS]).tolist())
    curve.plot(ax=ax, label="from the probe (0) to LP-FT (1)")
    near = {name: point for name, point in means.items() if point[0] >= min(curve.home)}
    for (name, point), marker in zip(near.items(), "s^Dv*", strict=False):
        ax.plot(*point, marker, label=name)
    ax.legend(frameon=False)
    ax.figure.savefig("tuning.png", dpi=110)


def siglip(folder: Path, shots: int = 8, scored: int = 200) -> None:
    """From USPS to MNIST-M, since SigLIP is over 95% right on PACS with no training."""
    draw = torch.Generator().manual_seed(0)
    x, y = load(folder, "usps", split="train")
    few = torch.cat([(y == label).nonzero()[:shots, 0] for label in y.unique()])
    taught, sides = (x[few], y[few]), []
    for x, y in (load(folder, "usps", split="test"), load(folder, "mnist_m")):
        sides.append((x[rows := torch.randperm(len(y), generator=draw)[:scored]], y[rows]))
    scores, start = scorer(*sides), PromptedClassifier.load(range(10), templates=DIGIT)
    training = replace(tuned(Data.of(taught)).training, steps=25, batch_size=12)
    print("zero-shot", *scores(start), flush=True)
    for method in ("flyp", "fine-tune"):
        print(
            method,
            sweep(start, fine_tune(start, taught, method, training), scores, (0.5, 1)),
            flush=True,
        )


def adapting(folder: Path) -> None:
    """What `hardy adapt` gains from `--fine-tune`."""
    each = domains(folder, "pacs_64", 64)
    for source, target in (("photo", "sketch"), ("art_painting", "cartoon")):
        for frozen in (True, False):
            model = AdaptedNetwork(frozen=frozen, side=SIDE)
            model.fit(*each[source], X_deploy=each[target][0])
            right = np.mean(model.deployed_.argmax(1) == each[target][1].numpy())
            print(source, target, f"{frozen=}: {right:.1%}", model.report_.is_adapted, flush=True)


if __name__ == "__main__":
    run_parts(__doc__, *map(part_for, DOMAINS), plot, siglip, adapting)
