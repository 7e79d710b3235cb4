"""What a user hands over for adaptation, checked and in one form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import column_or_1d

from hardy._errors import InputError
from hardy._types import Array
from hardy._words import count, names
from hardy.deep._data import Data, join
from hardy.deep._images import ImageFolder, usual_side

MAX_CLASSES, MAX_CHANNELS = 10_000, 16


@dataclass(frozen=True)
class Inputs:
    source: Data
    classes: Array
    deploy: Data | None
    unlabelled: list[Data]
    shape: list[int]  # of one input, as given
    skipped: dict[str, str]
    files: list[str]  # of the deployment folder

    @classmethod
    def read(
        cls, X: Any, y: Any, deploy: Any, domains: Any, unlabelled: Sequence[Any], side: int
    ) -> Self:
        skipped: dict[str, str] = {}
        if folders := _folders(X):
            parts = [read_labelled(folder, side, skipped) for folder in folders]
            source = parts[0][0] if len(parts) == 1 else join([data for data, _ in parts])
            y = [label for _, labels in parts for label in labels]
            domains = np.repeat(np.arange(len(parts)), [len(data) for data, _ in parts])
        else:
            source = Data.of(X)
            if y is None:
                y, *more = source.annotations()
                domains = more[0] if more and domains is None else domains
        classes, codes = _encoded(y, len(source))
        domains = (
            None if domains is None else np.unique(np.asarray(domains), return_inverse=True)[1]
        )
        deploy = ImageFolder.read(deploy, side) if isinstance(deploy, str | PathLike) else deploy
        files = deploy.files if isinstance(deploy, ImageFolder) else []
        others = [
            read_unlabelled(part, side, skipped)
            for part in (deploy, *unlabelled)
            if part is not None
        ]
        shape = source.shape
        if odd := {other.shape for other in others} - {shape}:
            raise InputError(f"Source inputs have shape {shape}, but others {odd.pop()}.")
        deployed = None if deploy is None else others.pop(0)
        return cls(
            source.labelled(codes, domains), classes, deployed, others, list(shape), skipped, files
        )

    @property
    def sides(self) -> list[Data]:
        return [self.source, *filter(None, [self.deploy])]

    def mapped(self, change: Callable[[Data], Data]) -> Self:
        deploy, unlabelled = self.deploy and change(self.deploy), list(map(change, self.unlabelled))
        return replace(self, source=change(self.source), deploy=deploy, unlabelled=unlabelled)


def side_of(X: Any) -> float | None:
    """Return the images' usual side, or None if the inputs are not images."""
    if folders := _folders(X):
        return usual_side(folders[0])
    shape = Data.of(X).shape
    if len(shape) == 3 and shape[0] > max(MAX_CHANNELS, shape[2]):
        raise InputError(f"Images must be (channels, height, width), and these are {shape}.")
    return min(shape[1:]) if len(shape) == 3 else None


def read_unlabelled(X: Any, side: int, skipped: dict[str, str]) -> Data:
    """Any files that could not be used are added to `skipped`."""
    X = ImageFolder.read(X, side) if isinstance(X, str | PathLike) else X
    data = _opened(X, skipped) if isinstance(X, ImageFolder) else Data.of(X)
    return data.unlabelled()


def read_labelled(folder: Any, side: int, skipped: dict[str, str]) -> tuple[Data, list[str]]:
    images, labels = ImageFolder.read(folder, side).labelled()
    return _opened(images, skipped), labels


def _opened(images: ImageFolder, skipped: dict[str, str]) -> Data:
    skipped |= {(images.folder / name).as_posix(): why for name, why in images.skipped.items()}
    return Data.of(images)


def _folders(X: Any) -> list[Any]:
    listed = list(X) if isinstance(X, list | tuple) else [X]
    return listed if all(isinstance(item, str | PathLike) for item in listed) else []


def _encoded(y: Any, rows: int) -> tuple[Array, Array]:
    y = np.asarray(y)
    y = column_or_1d(y, warn=True) if y.shape == (rows, 1) else y
    if y.shape != (rows,):
        raise InputError(f"There are {count(rows, 'input')}, but y has shape {y.shape}.")
    classes, codes = np.unique(y, return_inverse=True)
    if y.dtype.kind == "f" and np.any(y != y.round()):
        raise InputError("y must hold classes, not continuous measurements or gaps.")
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"The source has {count(len(classes), 'class', 'classes')} ({names(classes)}); it "
            f"needs from 2 to {MAX_CLASSES:,}. In a folder, each subfolder is a class."
        )
    return classes, codes
