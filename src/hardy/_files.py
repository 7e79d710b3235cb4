"""Writing files so that a failure or an interrupt leaves the earlier ones whole."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path

from hardy._errors import InputError


@contextmanager
def replacing(*paths: Path) -> Iterator[list[Path]]:
    """Yield a draft for each path, and move them into place once all are safely on disk."""
    drafts = [path.with_name(f".{secrets.token_hex(6)}.part") for path in paths]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield drafts
        _flush(drafts)
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path, earlier: Iterable[Path]) -> Iterator[Path]:
    """Yield a draft folder, whose files take the place of the `earlier` ones once all are on disk.

    A draft that a killed process left is removed, as it can be huge.
    """
    folder = folder.resolve()
    place = folder if folder.exists() else folder.parent  # an existing one may be a mount point
    for left in (
        *folder.parent.glob(stale := f".{escape(folder.name)}.*.draft"),
        *folder.glob(stale),
    ):
        shutil.rmtree(left)
    (draft := place / f".{folder.name}.{secrets.token_hex(6)}.draft").mkdir(parents=True)
    try:
        yield draft
        _flush(files := [file for file in draft.rglob("*") if file.is_file()])
        if place != folder:
            draft.rename(folder)
            return
        for file in earlier:
            file.rename(draft / secrets.token_hex(6))
        for file in files:
            (path := folder / file.relative_to(draft)).parent.mkdir(exist_ok=True)
            file.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _flush(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace an input."""
    sources = [path for path in inputs if path.exists()]
    for output in outputs:
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"{folder} is a file, not a folder; choose another place with -o.")
        if not output.exists():
            continue
        if any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is an input and would be overwritten; choose another -o.")
        if not output.is_file():
            raise InputError(f"{output} is not a plain file; choose another place with -o.")
