"""Sums of models, written as arithmetic."""

import copy
import json
from collections.abc import Iterable, Sequence
from math import isfinite
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._words import count, quote
from hardy.merge import _folders
from hardy.merge._checkpoint import DTYPES, FLOATS, Checkpoint, Stored
from hardy.merge._match import is_head, match
from hardy.merge._sums import summed, total_of

if TYPE_CHECKING:
    from torch import Tensor

FLOAT_TYPES = {DTYPES[code].name: DTYPES[code] for code in FLOATS}


class Weights:
    """A model's weights, or a sum of several models', to add, subtract and scale.

    Nothing is computed until `save`, `state_dict` or `module`, which first check that the models
    match. Sums are taken in float32, a block at a time. The models must have been fine-tuned from
    one start, and are never changed.

    Parameters
    ----------
    model
        A module or a state dict, which is copied now; or a safetensors file, a folder or a hub
        name, which is read when it is needed.

    Examples
    --------
    >>> import torch
    >>> base, tuned = (Weights({"w": torch.tensor([value])}) for value in (1.0, 3.0))
    >>> (base + 0.5 * (tuned - base)).state_dict()
    {'w': tensor([2.])}
    """

    __array_ufunc__ = None  # so that a NumPy number on the left multiplies as a number

    def __init__(self, model: Any) -> None:
        self._terms: dict[Checkpoint, float] = {_opened(model): 1.0}
        self._layout: Checkpoint | None = None
        self._heads: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Any) -> "Weights":
        return model if isinstance(model, Weights) else cls(model)

    def __add__(self, other: Any) -> Self:
        if isinstance(other, Real) and other == 0:  # where `sum` starts
            return self
        result, other = copy.copy(self), Weights.of(other)
        result._terms = {
            model: self._terms.get(model, 0) + other._terms.get(model, 0)
            for model in self._terms | other._terms
        }
        result._layout, result._heads = self._layout or other._layout, self._heads + other._heads
        return result

    def __radd__(self, other: Any) -> "Weights":
        return self + other if isinstance(other, Real) else Weights(other) + self

    def __mul__(self, factor: float) -> Self:
        if not isinstance(factor, Real) or not isfinite(factor):
            raise InputError(f"Weights are scaled by a finite number, not {quote(factor)}.")
        result = copy.copy(self)
        result._terms = {model: share * float(factor) for model, share in self._terms.items()}
        return result

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Self:
        return self * (1 / divisor)

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, other: Any) -> Self:
        return self + -Weights.of(other)

    def __rsub__(self, other: Any) -> "Weights":
        return Weights(other) - self

    def __repr__(self) -> str:
        terms = (f"{share:.4g} x {model.name}" for model, share in self._terms.items())
        return " + ".join(terms).replace("+ -", "- ")

    @property
    def total(self) -> float:
        """The sum of the coefficients: 1 for a model, and 0 for a task vector."""
        return total_of(list(self._terms.values()))

    @property
    def has_module(self) -> bool:
        return self._first.module is not None

    def like(self, model: Any, heads: Iterable[str] | str = ()) -> Self:
        """Take the names, types, configuration and tokenizer from `model`, not from the first.

        `heads` names modules, such as ``"classifier"``, that are left out of the arithmetic:
        `model`'s are kept as they are, and the others' are dropped.
        """
        given = Weights.of(model)._first
        known = (term for term in self._terms if given.files and term.files == given.files)
        result = copy.copy(self)
        result._layout = next(known, given)
        result._heads = (heads,) if isinstance(heads, str) else tuple(heads)
        return result

    def state_dict(self) -> "dict[str, Tensor]":
        """Return new tensors on the CPU. A task vector has only its differences, in float32."""
        from hardy.merge._torch import as_state_dict

        return as_state_dict(self._tensors())

    def module(self) -> Any:
        """Return a copy of the first module, or of the one given to `like`, with these weights."""
        self._check_whole()
        if not self.has_module:
            raise InputError(f"{self._first.name} is not a module; give one to `like` first.")
        state, module = self.state_dict(), copy.deepcopy(self._first.module)
        module.load_state_dict(state)
        return module

    def save(self, folder: str | PathLike[str], dtype: str | None = None) -> None:
        """Write a folder for `from_pretrained`: all of it, or nothing. It replaces only a merge.

        `dtype`, such as ``"bfloat16"``, is for all floats. By default each tensor keeps its own.
        """
        self._check_whole()
        folder, models = Path(folder).expanduser(), [self._first, *self._terms]
        earlier = _folders.check_replaceable(folder, (f for model in models for f in model.files))
        if dtype is not None:
            check_choice("dtype", dtype, *FLOAT_TYPES)
        tensors = self._tensors(dtype and FLOAT_TYPES[dtype])
        tokenizer = next(filter(None, map(_folders.tokenizer_of, models)), {})
        companions = tokenizer | dict(self._first.companions)
        if dtype and "config.json" in companions:
            config = json.loads(companions["config.json"])
            config.pop("torch_dtype", None)
            companions["config.json"] = _folders.as_json(config | {"dtype": dtype})
        recipe = {"coefficients": list(self._terms.values()), "heads": self._heads}
        _folders.write_folder(tensors, companions, recipe, folder, earlier)

    @property
    def _first(self) -> Checkpoint:
        return self._layout or next(iter(self._terms))

    def _check_whole(self) -> None:
        if self.total != 1:
            cure = "add it to a model" if self.total == 0 else f"divide it by {self.total:g}"
            raise InputError(f"The coefficients of {self} add up to {self.total:g}, not 1; {cure}.")

    def _tensors(self, dtype: Any = None) -> dict[str, Stored]:
        layout, heads, is_vector = self._first, self._heads, self.total == 0
        for head in heads:
            if not any(is_head(n, [head]) for m in (layout, *self._terms) for n in m.tensors):
                raise InputError(f"None of the models has a module {quote(head)}.")
        matched = [(share, match(layout, model, heads)) for model, share in self._terms.items()]
        sums: dict[Stored, Stored] = {}
        for name, own in layout.tensors.items():
            terms = [(share, found[name]) for share, found in matched if name in found]
            is_summed = len(terms) == len(matched)
            if own in sums or (is_vector and not (is_summed and own.is_float)):
                continue
            kind = (
                np.dtype("f8" if own.dtype == "f8" else "f4") if is_vector else dtype or own.dtype
            )
            sums[own] = summed(name, terms if is_summed else [(1, own)], own, kind)
        return {name: sums[own] for name, own in layout.tensors.items() if own in sums}


def _opened(model: Any) -> Checkpoint:
    if isinstance(model, str | PathLike):
        return _folders.open_checkpoint(model)
    from hardy.merge._torch import snapshot

    return snapshot(model)


def interpolate(start: Any, end: Any, alpha: float = 0.5) -> Weights:
    """Return `(1 - alpha) * start + alpha * end`.

    Between a pretrained model and its fine-tuned self this is WiSE-FT (Wortsman et al., 2022).
    """
    return (1 - alpha) * Weights.of(start) + alpha * Weights.of(end)


def average(models: Sequence[Any], weights: Sequence[float] | None = None) -> Weights:
    """Return the mean of the models. `weights` are divided by their sum."""
    weights = [1] * len(models) if weights is None else list(weights)
    if len(weights) != len(models):
        raise InputError(f"Give one weight for each of the {count(len(models), 'model')}.")
    if not (whole := sum(weights)) > 0 or min(weights) < 0:
        raise InputError("An average needs a model with a weight above 0, and none below.")
    first, *rest = (w / whole * Weights.of(m) for m, w in zip(models, weights, strict=True))
    return sum(rest, first)


def task_vector(base: Any, tuned: Any) -> Weights:
    """Return `tuned - base`. Add it to learn the task, or subtract it to forget (Ilharco, 2023)."""
    return -Weights.of(base) + tuned
