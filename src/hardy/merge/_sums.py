"""The weighted sum of tensors, computed only as it is read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import fsum
from typing import Any

import ml_dtypes
import numpy as np

from hardy._errors import InputError
from hardy._types import Array
from hardy._words import quote
from hardy.merge._checkpoint import Stored

Term = tuple[float, Stored]
STATISTICS = ("running_mean", "running_var")


def total_of(coefficients: Sequence[float]) -> float:
    """Thirds that add up to a whole make exactly 1."""
    return round(fsum(coefficients), 12)


def summed(name: str, terms: Sequence[Term], own: Stored, dtype: np.dtype[Any]) -> Stored:
    """`own` is the layout's tensor. Whole numbers are those of the model that counts most."""
    terms = sorted(terms, key=lambda term: -term[0])
    terms = [term for term in terms if term[0]] or terms[:1]
    if not own.is_float:
        if len(own.shape) > 1 and not all(tensor.equals(terms[0][1]) for _, tensor in terms[1:]):
            raise InputError(
                f"{quote(name)} is a matrix of whole numbers that differs between the models, as "
                "quantised weights are; those cannot be added."
            )
        return replace(terms[0][1], shard=own.shard)
    if name.endswith(STATISTICS) and total_of([share for share, _ in terms]) == 1:
        # Batch norm's statistics are only ever averaged: beyond the models, a variance can be < 0.
        whole = fsum(share for share, _ in terms if share > 0)
        terms = [(share / whole, tensor) for share, tensor in terms if share > 0]
    total = total_of([share for share, _ in terms])
    return replace(own, dtype=dtype, read=partial(_read, name, terms, total, dtype))


def _read(
    name: str, terms: Sequence[Term], total: float, dtype: np.dtype[Any], start: int, stop: int
) -> Array:
    """Sum differences from the first term, so that values which all share come through exactly."""
    wide = np.result_type(*(np.float64 if t.dtype == np.float64 else np.float32 for _, t in terms))
    first, *rest = (tensor.read(start, stop).astype(wide, copy=False) for _, tensor in terms)
    with np.errstate(invalid="ignore", over="ignore"):
        result = first * total
        for (share, _), values in zip(terms[1:], rest, strict=True):
            change = values - first
            change *= share
            result += change
        most = float(ml_dtypes.finfo(dtype).max)
        if not -most <= float(result.min()) <= float(result.max()) <= most:
            is_mask = np.isinf(first) & np.all([values == first for values in rest], axis=0)
            if not np.all(is_mask | np.isfinite(result.astype(dtype))):
                is_damaged = not all(np.all(np.isfinite(v) | is_mask) for v in (first, *rest))
                cause = "is not finite in one of the models" if is_damaged else f"overflows {dtype}"
                raise InputError(f"{quote(name)} {cause}.")
            result[is_mask] = first[is_mask] if total else 0
        return result.astype(dtype, copy=False)
