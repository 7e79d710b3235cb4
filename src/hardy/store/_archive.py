"""The model file: a zip of one JSON document, NumPy arrays and LightGBM's text. No pickle."""

import hashlib
import io
import json
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hardy import __version__
from hardy._errors import InputError
from hardy._files import replacing
from hardy.online import Bandit
from hardy.store._state import Attachments, from_state, to_state

FORMAT = 1
MANIFEST, DIGEST = "model.json", "sha256.txt"
MAX_UNPACKED_BYTES = 4 * 2**30


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted model to one file, which replaces an earlier one only once it is whole.

    The file holds no training rows, so `report_` and `suspicion_` are not in it. Only the models
    of `hardy.online` keep a sample of their stream, which they need to go on.
    """
    with replacing(Path(path)) as (draft,):
        write_model(model, draft)


def write_model(model: Any, path: Path) -> None:
    attachments: Attachments = {}
    state = to_state(model, attachments)
    _check_ready(model)
    manifest = json.dumps({"format": FORMAT, "hardy": __version__, "model": state})
    entries = {name: _pack(item) for name, item in {MANIFEST: manifest, **attachments}.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (entries | {DIGEST: _digest(entries)}).items():
            # A fixed date, so that the same model is always the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def load(path: str | PathLike[str]) -> Any:
    """Read a model that `save` or `hardy fit` wrote.

    Raises
    ------
    InputError
        If the file is missing, damaged, or from a newer hardy.
    """
    if not Path(path).is_file():
        raise InputError(f"{path} is not a file; give the model.hardy that `hardy fit` wrote.")
    try:
        with Path(path).open("rb") as file, zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to over 4 GB, which no hardy model does.")
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {manifest['format']}, and this hardy reads up to format "
                    f"{FORMAT}; upgrade hardy to open it."
                )
            entries = {name: archive.read(name) for name in archive.namelist()}
        if entries.pop(DIGEST) != _digest(entries):
            raise ValueError("An entry was changed.")
        attachments = {name: _unpack(name, entries.pop(name)) for name in list(entries)}
        model = from_state(manifest["model"], attachments)
        _check_ready(model)
        return model
    except (InputError, PermissionError):
        raise
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
        *(AttributeError, LookupError, TypeError, ValueError),
    ) as error:
        raise InputError(
            f"{path} is damaged or is not a hardy model; restore it from a copy, or fit again."
        ) from error


def _check_ready(model: Any) -> None:
    if not isinstance(model, Bandit):  # it has no `fit`, and is ready from the start
        check_is_fitted(model)


def _digest(entries: dict[str, bytes]) -> bytes:
    """In the form of `sha256sum`. A zip's own checksums are made anew by whatever edits it."""
    lines = (f"{hashlib.sha256(entries[name]).hexdigest()}  {name}\n" for name in sorted(entries))
    return "".join(lines).encode()


def _pack(content: Any) -> bytes:
    if isinstance(content, str):
        return content.encode()
    packed = io.BytesIO()
    np.save(packed, content, allow_pickle=False)
    return packed.getvalue()


def _unpack(name: str, packed: bytes) -> Any:
    return (
        np.load(io.BytesIO(packed), allow_pickle=False)
        if name.endswith(".npy")
        else packed.decode()
    )
