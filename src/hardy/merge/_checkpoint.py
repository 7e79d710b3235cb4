"""A model's tensors, wherever they are kept, each read a block at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from hardy._errors import InputError
from hardy._types import Array
from hardy._words import quote

BLOCK = 2**17  # values, so that the few arrays of a sum stay in a core's cache
FLOATS = {"BF16": ml_dtypes.bfloat16, "F16": "<f2", "F32": "<f4", "F64": "<f8"}
WHOLE = {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)
} | {"BOOL": "?"}
DTYPES = {code: np.dtype(kind) for code, kind in (FLOATS | WHOLE).items()}
CODES = {dtype: code for code, dtype in DTYPES.items()}


@dataclass(frozen=True, eq=False)
class Stored:
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    read: Callable[[int, int], Array]  # the flattened values from a start to a stop
    shard: int = 0

    @property
    def is_float(self) -> bool:
        return CODES[self.dtype] in FLOATS

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    def blocks(self) -> Iterator[Array]:
        size = prod(self.shape)
        return (self.read(start, min(start + BLOCK, size)) for start in range(0, size, BLOCK))

    def equals(self, other: "Stored") -> bool:
        return self is other or (
            self.shape == other.shape and all(map(np.array_equal, self.blocks(), other.blocks()))
        )


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """Tied names share one `Stored`. Companions are the configuration and the tokenizer."""

    name: str
    tensors: Mapping[str, Stored]
    companions: Mapping[str, bytes] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    module: Any = None

    def __post_init__(self) -> None:
        if not any(tensor.is_float for tensor in self.tensors.values()):
            raise InputError(f"{self.name} holds no floating-point weights.")
        if adapter := next((name for name in self.tensors if ".lora_A" in name), None):
            raise InputError(
                f"{self.name} holds LoRA factors, such as {quote(adapter)}, whose sum is not the "
                "sum of their effects; fold them in first, with PEFT's merge_and_unload."
            )


def refuse_type(model: str, tensor: str, kind: object) -> InputError:
    return InputError(
        f"{quote(tensor)} of {model} is {kind}, which cannot be added; use a model that is not "
        "quantised."
    )
