"""Deep adaptation: the default recipes, and their rivals with the same views.

    python benchmarks/deep.py FOLDER [digits rivals-usps rivals-mnist rivals-mnist-m features ...]

FOLDER holds the image sets that docs/benchmarks-deep.md describes.
"""

import tempfile
from itertools import permutations
from pathlib import Path

import numpy as np
import torch
from images import DIGIT_PAIRS, Labelled, accuracy, domains, load, small_network
from rivals import run_parts, timed
from torch import nn

from hardy.deep import AdaptedNetwork, Augment, PretrainedEncoder, Training
from hardy.deep._data import Data
from hardy.deep._plan import frozen_features
from hardy.deep._recipes import run_stages, stages_of

SEEDS = range(3)
RIVAL_STEPS = 500
RIVALS = (
    *("source-only", "self-training", "sentry", "dann", "mmd", "wasserstein", "mdan", "vada"),
    *("dirt-t", "uda-ss", "swav", "simclr", "moco", "moco-v3", "spectral"),
)
FEATURE_RIVALS = ("self-training", "sentry", "dann", "mmd", "simclr")


def _outcome(source: Labelled, deploy: Labelled, test: Labelled, **settings: object) -> list[float]:
    """Return the accuracy on `test` and `deploy`, the guess, whether it adapted, and seconds."""
    model, seconds = timed(lambda: AdaptedNetwork(**settings).fit(*source, X_deploy=deploy[0]))
    scores = [100 * model.score(x, y.numpy()) for x, y in (test, deploy)]
    return [*scores, 100 * model.report_.kept.expected, model.report_.is_adapted, seconds]


def digits(folder: Path) -> None:
    for seed in SEEDS:
        for home, away in DIGIT_PAIRS:
            sets = [
                load(folder, *pair, split=split)
                for *pair, split in ((home, "train"), (away, "train"), (away, "test"))
            ]
            with tempfile.TemporaryDirectory() as shared:  # so that the plain model is trained once
                for method in ("auto", "source-only"):
                    figures = _outcome(*sets, method=method, random_state=seed, checkpoints=shared)
                    print(home, away, seed, method, np.round(figures, 1), flush=True)


def _rivals(folder: Path, home: str, away: str) -> None:
    source, deploy = (load(folder, name, split="train") for name in (home, away))
    test = load(folder, away, split="test")
    for seed in SEEDS:
        for method, augment in [("source-only", None), *((name, Augment()) for name in RIVALS)]:
            training = Training(RIVAL_STEPS, augment=augment, random_state=seed)
            sides = Data.of(source), Data.of(deploy[0]), []
            model = run_stages(small_network(source, seed), stages_of(method), *sides, training)
            print(
                home,
                away,
                seed,
                method if augment else "no-views",
                f"{accuracy(model, test):.1f}",
                flush=True,
            )


def rivals_usps(folder: Path) -> None:
    _rivals(folder, *DIGIT_PAIRS[0])


def rivals_mnist(folder: Path) -> None:
    _rivals(folder, *DIGIT_PAIRS[1])


def rivals_mnist_m(folder: Path) -> None:
    _rivals(folder, *DIGIT_PAIRS[2])


def _skewed(labelled: Labelled) -> Labelled:
    """Thin the classes geometrically, until the last is a tenth as common as the first."""
    x, y = labelled
    kept = torch.rand(len(y), generator=torch.Generator().manual_seed(0)) < 0.1 ** (y / y.max())
    return x[kept], y[kept]


def features(folder: Path) -> None:
    """The default on DINOv2-small. Each domain's features are computed once, for all its pairs."""
    encoder = PretrainedEncoder.load()
    for name in ("pacs_64", "office_caltech10_64"):
        sets = {
            domain: (frozen_features(encoder, Data.of(x)).load(), y)
            for domain, (x, y) in domains(folder, name, encoder.side).items()
        }
        for change, methods in ((tuple, ("auto", *FEATURE_RIVALS)), (_skewed, ("auto",))):
            plain = _on_pairs(sets, change, "source-only", SEEDS)
            print(name, change.__name__, f"source-only {plain[..., 0].mean():.1f}")
            for method in methods:
                runs = _on_pairs(sets, change, method, SEEDS if method == "auto" else [0])
                gains = (runs - plain[: len(runs)])[..., 0].mean(axis=0)
                print(
                    f"  {method}: gain {gains.mean():.1f}, worst pair {gains.min():.1f},",
                    "guess off by",
                    f"{np.abs(runs[..., 2] - runs[..., 0]).mean():.1f},",
                    f"adapted {runs[..., 3].mean():.0%}",
                    flush=True,
                )


def _on_pairs(sets: dict[str, Labelled], change: object, method: str, seeds: object) -> np.ndarray:
    pairs = [(source, change(deploy)) for source, deploy in permutations(sets.values(), 2)]
    settings = {"encoder": nn.Identity(), "frozen": True, "method": method}
    return np.array(
        [[_outcome(s, d, d, random_state=seed, **settings) for s, d in pairs] for seed in seeds]
    )


if __name__ == "__main__":
    run_parts(__doc__, digits, rivals_usps, rivals_mnist, rivals_mnist_m, features)
