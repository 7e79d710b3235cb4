"""Saving a run as it goes, under a name that only the same run will look for."""

import hashlib
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from hardy._files import replacing

SECONDS_BETWEEN, WORK_PER_SAVING = 20.0, 10  # a large model is saved less often
SUFFIX = ".checkpoint"


class Checkpoint:
    def __init__(self, folder: Path, identity: str, **parts: Any) -> None:
        self.path, self.parts = _path(folder, identity), parts
        self.due = time.monotonic() + SECONDS_BETWEEN

    def restore(self) -> int:
        """Load the parts, and return the steps done: 0 if there is no readable checkpoint."""
        if (saved := _read(self.path)) is None:
            return 0
        for name, part in self.parts.items():
            part.load_state_dict(saved[name])
        return saved["steps"]

    def save(self, steps: int, is_last: bool) -> None:
        if (now := time.monotonic()) >= self.due or is_last:
            state = {name: part.state_dict() for name, part in self.parts.items()}
            _write(self.path, state | {"steps": steps})
            self.due = now + max(SECONDS_BETWEEN, WORK_PER_SAVING * (time.monotonic() - now))


def remembered(folder: Path, identity: str, compute: Callable[[], Tensor]) -> Tensor:
    if (result := _read(path := _path(folder, identity))) is None:
        _write(path, result := compute())
    return result


def _path(folder: Path, identity: str) -> Path:
    return folder / (hashlib.sha256(identity.encode()).hexdigest()[:24] + SUFFIX)


def _read(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
        return None


def _write(path: Path, state: Any) -> None:
    with replacing(path) as (draft,), draft.open("wb") as file:
        torch.save(state, file)


def clear_checkpoints(folder: Path) -> None:
    """Remove checkpoints and the drafts that a kill left, and the folder if that empties it."""
    for path in (*folder.glob(f"*{SUFFIX}"), *folder.glob(".*.part")):
        path.unlink()
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()
