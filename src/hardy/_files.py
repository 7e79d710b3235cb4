"""Writing files so that a failure or an interrupt leaves the earlier ones whole."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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
        for draft in drafts:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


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
