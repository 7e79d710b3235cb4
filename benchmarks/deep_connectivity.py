"""The experiments of Shen et al. (2022), on small images and a small network.

python benchmarks/deep_connectivity.py FOLDER [pretraining fit ranking]
"""

import copy
from dataclasses import asdict, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from images import DIGIT_PAIRS, Labelled, accuracy, domains, load, small_network
from rivals import run_parts
from scipy import stats

from hardy.deep import Augment, Classifier, Training, train
from hardy.deep.connectivity import (
    CANDIDATES,
    fit_accuracy,
    measure_connectivity,
    probe,
    rank_augmentations,
)
from hardy.deep.objectives import DANN, SENTRY, Objective, SimCLR, SourceOnly, SwAV

TRAINING = Training(600, augment=Augment())


def _trained(
    source: Labelled, objective: Objective, deploy: object = None, training: Training = TRAINING
) -> Classifier:
    model = small_network(source, training.random_state)
    train(model, objective, source, deploy, training)
    return model


def _tuned(pretrained: Classifier, source: Labelled, training: Training = TRAINING) -> Classifier:
    model = copy.deepcopy(pretrained)
    train(model, SourceOnly(), source, training=replace(training, steps=300, learning_rate=0.002))
    return model


def _probed(model: Classifier, source: Labelled, deploy: Labelled) -> dict[str, float]:
    probes = probe(model.features(source[0]), source[1], model.features(deploy[0]), deploy[1])
    return {name: round(value, 3) for name, value in asdict(probes).items()}


def pretraining(folder: Path) -> None:
    """Every arm gets 3,000 images and the same steps."""
    for home, away in DIGIT_PAIRS[::2]:
        source, deploy = (load(folder, name, split="train") for name in (home, away))
        torch.manual_seed(0)
        here, there = (x[torch.randperm(len(x))[:3000]].chunk(2) for x, _ in (source, deploy))
        test, longer = load(folder, away, split="test"), replace(TRAINING, steps=1000)
        models = {
            "plain": _trained(source, SourceOnly()),
            "DANN": _trained(source, DANN(), deploy[0]),
        }
        for name, (first, second) in {
            "source": here,
            "deployment": there,
            "both": (here[0], there[0]),
        }.items():
            train(model := small_network(source, 0), SwAV(), first, second, longer)
            print(
                home,
                away,
                f"SwAV on {name}: {accuracy(_tuned(model, source), test):.1f}",
                flush=True,
            )
        for name, network in (models | {"SwAV on both, not tuned": model}).items():
            score = "" if network is model else f"{accuracy(network, test):.1f}"
            print(home, away, name, score, _probed(network, source, deploy), flush=True)


def fit(folder: Path) -> None:
    """PACS at 32 pixels, from scratch: six measurements of connectivity, and twelve directions."""
    sets, measured, scores = (
        domains(folder, "pacs_64", 32),
        [],
        {"SwAV": [], "DANN": [], "SENTRY": []},
    )
    training = replace(TRAINING, steps=400, augment=Augment(mirror=0.5))
    for (name, first), (other, second) in combinations(sets.items(), 2):
        connectivity = measure_connectivity(first, second, training.augment)
        pretrained = _trained(first, SwAV(), second[0], replace(training, steps=600))
        for source, deploy in ((first, second), (second, first)):
            measured.append(connectivity)
            scores["SwAV"].append(accuracy(_tuned(pretrained, source, training), deploy))
            for objective in (DANN(), SENTRY()):
                scores[type(objective).__name__].append(
                    accuracy(_trained(source, objective, deploy[0], training), deploy)
                )
        print(
            name,
            other,
            connectivity,
            {key: np.round(v[-2:], 1) for key, v in scores.items()},
            flush=True,
        )
    for name, values in scores.items():
        print(name, f"mean {np.mean(values):.1f}", fit_accuracy(measured, np.array(values) / 100))


def ranking(folder: Path) -> None:
    """Rank the candidate views without labels and with ten a class, then train with each."""
    for home, away in DIGIT_PAIRS[::2]:
        source, deploy = (load(folder, name, split="train") for name in (home, away))
        few = torch.cat([(deploy[1] == label).nonzero()[:10, 0] for label in range(10)])
        guesses = _trained(source, SourceOnly()).chances(deploy[0]).argmax(1)
        scores = {}
        for name, views in CANDIDATES.items():
            training = replace(TRAINING, steps=300, augment=views)
            model = _tuned(_trained(source, SimCLR(), deploy[0], training), source, training)
            scores[name] = round(accuracy(model, deploy), 1)
        print(home, away, scores)
        for ranked in (
            rank_augmentations(source, deploy[0], guesses=guesses),
            rank_augmentations(source, (deploy[0][few], deploy[1][few])),
        ):
            leads = {name: round(c.lead, 2) for name, c in ranked.connectivities.items()}
            agreement = stats.spearmanr([leads[name] for name in scores], list(scores.values()))[0]
            print(
                f"  by {ranked.basis}: rank correlation {agreement:.2f}",
                leads,
                ranked.connectivities["all"],
                flush=True,
            )


if __name__ == "__main__":
    run_parts(__doc__, pretraining, fit, ranking)
