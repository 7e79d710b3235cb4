"""Folders of images, as people have them."""

import hashlib
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import median
from typing import Self

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from hardy._errors import InputError
from hardy._progress import announce
from hardy._trials import in_parallel
from hardy._types import Array
from hardy._words import count, names, quote

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
MAX_PIXELS = 80_000_000
MAX_HELD_BYTES = 2 * 2**30  # more than this is read from disk each time it is used
SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
CHUNK, SURVEYED = 256, 64
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)


@dataclass(frozen=True)
class ImageFolder:
    """A dataset of a folder's readable images in order of name, each squeezed to a square.

    Attributes
    ----------
    paths
        Within the folder. `files` has them as valid text.
    skipped
        The reason for each other file, hidden ones aside.
    """

    folder: Path
    side: int
    paths: list[str]
    skipped: dict[str, str]
    fingerprint: str
    held: Tensor | None

    @classmethod
    def read(cls, folder: str | PathLike[str], side: int) -> Self:
        folder, found = Path(folder), _files(Path(folder))
        is_held = len(found) * 3 * side**2 <= MAX_HELD_BYTES
        held = np.empty((len(found) * is_held, 3, side, side), np.uint8)
        files: list[str] = []
        skipped, summary = {}, hashlib.sha256()
        for start in range(0, len(found), CHUNK):
            announce(f"Reading {folder.name}: {start:,} of {count(len(found), 'file')}")
            chunk = found[start : start + CHUNK]
            with warnings.catch_warnings(action="ignore"):  # of odd metadata, or large sizes
                results = in_parallel(partial(_attempt, folder, side), chunk)
            for name, result in zip(chunk, results, strict=True):
                if isinstance(result, str):
                    skipped[_text(name)] = result
                    continue
                held[len(files) : len(files) + 1] = result
                files.append(name)
                summary.update(result.tobytes())
        if not files:
            raise InputError(
                f"No file in {folder} is a readable image; it has {names(skipped, 2)}."
            )
        images = torch.from_numpy(held[: len(files)]) if is_held else None
        return cls(folder, side, files, skipped, summary.hexdigest(), images)

    @property
    def files(self) -> list[str]:
        return list(map(_text, self.paths))

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, row: int) -> Tensor:
        if self.held is not None:
            return self.held[row]
        return torch.tensor(read_image(self.folder / self.paths[row], self.side))

    def labelled(self) -> tuple[Self, list[str]]:
        """Return the images that are in subfolders, and the name of each one's."""
        files = self.files
        inside = [row for row, name in enumerate(files) if "/" in name]
        labels = [files[row].partition("/")[0] for row in inside]
        if not inside:
            raise InputError(f"{self.folder} must hold a subfolder of images for each class.")
        if {label.lower() for label in labels} <= SPLITS:
            raise InputError(
                f"{self.folder} holds splits, not classes; give one, such as {quote(labels[-1])}."
            )
        loose = {name: "not in a class's subfolder" for name in files if "/" not in name}
        held = self.held[inside] if loose and self.held is not None else self.held
        paths = [self.paths[row] for row in inside]
        return replace(self, paths=paths, skipped=self.skipped | loose, held=held), labels


def read_image(path: Path, side: int) -> Array:
    """Return RGB bytes, channels first: upright, and on white where it was transparent."""
    with Image.open(path, formats=FORMATS) as opened:
        if opened.width * opened.height > MAX_PIXELS:
            raise ValueError(f"over {MAX_PIXELS // 10**6} million pixels")
        opened.draft(None, (2 * side, 2 * side))
        image = ImageOps.exif_transpose(opened)
    if image.mode[0] in "IF":  # Pillow would clip deep greys at 255, so their range is stretched
        levels = np.nan_to_num(np.asarray(image, dtype=float))
        image = Image.fromarray(
            ((levels - levels.min()) * 255 / (np.ptp(levels) or 1)).round().astype(np.uint8)
        )
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(
        image.convert("RGB").resize((side, side), Image.Resampling.BICUBIC)
    ).transpose(2, 0, 1)


def usual_side(folder: str | PathLike[str]) -> float:
    """Return the median of a few images' shorter sides, or 0 if none opens."""
    found, sides = _files(Path(folder)), []
    for name in found[:: len(found) // SURVEYED + 1]:
        with (
            suppress(*UNREADABLE),
            warnings.catch_warnings(action="ignore"),
            Image.open(Path(folder, name), formats=FORMATS) as image,
        ):
            sides.append(min(image.size))
    return median(sides or [0])


def _attempt(folder: Path, side: int, name: str) -> Array | str:
    try:
        return read_image(folder / name, side)
    except UnidentifiedImageError:
        return "not an image of a known format"
    except UNREADABLE as error:
        return getattr(error, "strerror", None) or str(error)


def _text(name: str) -> str:
    """A file's name may be bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _files(folder: Path) -> list[str]:
    """Linked class folders are followed, but no deeper links, which could loop."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give a folder of images.")
    paths = (path for entry in folder.iterdir() for path in (entry, *entry.rglob("*")))
    inner = (path.relative_to(folder) for path in paths if path.is_file() or not path.exists())
    found = sorted(
        p.as_posix()
        for p in inner
        if not any(part.startswith((".", "__MACOSX")) for part in p.parts)
    )
    if not found:
        raise InputError(f"{folder} holds no files.")
    return found
