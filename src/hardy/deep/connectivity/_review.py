"""What more a fitted model's folders can show: a measured score, and a ranking of views."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hardy._errors import InputError
from hardy._words import names
from hardy.deep._adapted import AdaptedNetwork
from hardy.deep._inputs import Inputs, read_labelled
from hardy.deep._pretrained import PretrainedEncoder
from hardy.deep.connectivity._ranking import Ranking, rank_augmentations


@dataclass(frozen=True)
class Review:
    """`measured` is the accuracy on the `checked` deployment images that came with labels."""

    checked: int = 0
    measured: float | None = None
    ranking: Ranking | None = None


def check_labelled(labelled: Path, sources: list[Path]) -> None:
    """Refuse a folder that `review_folders` could not use, before the training that precedes it."""
    known = {entry.name for source in sources for entry in source.iterdir()}
    if unknown := sorted(set(read_labelled(labelled, 1, {})[1]) - known):
        raise InputError(f"{labelled} has classes that the source lacks: {names(unknown)}.")


def review_folders(
    model: AdaptedNetwork, sources: list[Path], deploy: Path, labelled: Path | None, ranks: bool
) -> Review:
    """The labels score the finished model and rank views. They change nothing in the model."""
    given, checked, measured = None, 0, None
    if labelled:
        images, labels = read_labelled(labelled, model.side_, {})
        codes = model.classes_.searchsorted(labels)
        given = images.labelled(codes)[np.isin(labels, model.classes_)]
        checked, measured = len(labels), float(np.mean(model.predict(images) == labels))
    if not ranks:
        return Review(checked, measured)
    inputs = Inputs.read(sources, None, deploy, None, (), model.side_)
    pretrained = [part for part in model.network_.modules() if isinstance(part, PretrainedEncoder)]
    ranking = rank_augmentations(
        inputs.source,
        given or inputs.deploy,
        guesses=None if given else np.argmax(model.deployed_, axis=1),
        encoder=next(iter(pretrained), None),
    )
    return Review(checked, measured, ranking)
