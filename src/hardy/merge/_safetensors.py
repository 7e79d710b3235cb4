"""Safetensors files, a block at a time: the library reads and writes only whole tensors."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from hardy._errors import InputError
from hardy._types import Array
from hardy.merge._checkpoint import CODES, DTYPES, Stored, refuse_type


def read_tensors(path: Path, shard: int) -> dict[str, Stored]:
    try:
        with safe_open(path, "numpy") as file:
            slices = {name: file.get_slice(name) for name in file.offset_keys()}
            listed = [(name, s.get_dtype(), tuple(s.get_shape())) for name, s in slices.items()]
    except SafetensorError as error:
        raise InputError(
            f"{path} is not a whole safetensors file ({error}). Pickled weights, such as .bin and "
            ".pt, are never opened."
        ) from None
    for name, code, _ in listed:
        if code not in DTYPES:
            raise refuse_type(str(path), name, code)
    # The library has checked that the tensors fill the end of the file, with no gaps.
    sizes = [prod(shape) * DTYPES[code].itemsize for _, code, shape in listed]
    offset, stamp, tensors = path.stat().st_size - sum(sizes), _stamp(path), {}
    for (name, code, shape), size in zip(listed, sizes, strict=True):
        read = partial(_read, path, stamp, offset, DTYPES[code])
        tensors[name], offset = Stored(DTYPES[code], shape, read, shard), offset + size
    return tensors


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _read(
    path: Path, stamp: tuple[int, int], offset: int, dtype: np.dtype[Any], start: int, stop: int
) -> Array:
    values = np.empty(stop - start, dtype)
    with path.open("rb", buffering=0) as file:
        file.seek(offset + start * dtype.itemsize)
        file.readinto(values.view(np.uint8).data)
    if _stamp(path) != stamp:
        raise InputError(f"{path} has changed since it was opened.")
    return values


def write_tensors(tensors: Mapping[str, Stored], path: Path, begin: Callable[[str], None]) -> None:
    """`begin` hears each tensor's name. The widest types come first, which keeps all aligned."""
    ordered = sorted(tensors.items(), key=lambda item: -item[1].dtype.itemsize)
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, tensor in ordered:
        offsets = [end, end := end + tensor.nbytes]
        header[name] = {
            "dtype": CODES[tensor.dtype],
            "shape": tensor.shape,
            "data_offsets": offsets,
        }
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for name, tensor in ordered:
            begin(name)
            file.writelines(block.view(np.uint8).data for block in tensor.blocks())
