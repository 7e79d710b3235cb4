"""Inputs that can be drawn from at random: tensors, arrays, or any dataset."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import issparse
from sklearn.utils.validation import check_array
from torch import Tensor

from hardy._errors import InputError
from hardy._words import count
from hardy.deep._images import ImageFolder

SAMPLED = 64


@dataclass(frozen=True)
class Data:
    """Inputs, with their classes and domains numbered from 0 if they have them.

    Bytes are taken for images, and read as values from 0 to 1.
    """

    inputs: Any  # a tensor, or a dataset whose items are inputs or begin with one
    rows: Tensor
    y: Tensor | None = None
    domains: Tensor | None = None

    @classmethod
    def of(cls, inputs: Any, y: Any = None, domains: Any = None) -> "Data":
        """Take a tensor or an array, a dataset, or a tuple of inputs, classes and domains."""
        if isinstance(inputs, tuple):
            return cls.of(*inputs)
        if isinstance(inputs, Data):
            return inputs.labelled(y, domains)
        if isinstance(inputs, ImageFolder) and inputs.held is not None:
            inputs = inputs.held
        if is_array(inputs):
            inputs = _tensor(_checked(inputs))
        if isinstance(inputs, Tensor) and (inputs.ndim < 2 or not _is_finite(inputs)):
            raise InputError("The inputs must be finite, with one row or image for each example.")
        if not len(inputs):
            raise InputError("There are no examples.")
        return cls(inputs, torch.arange(len(inputs))).labelled(y, domains)

    @classmethod
    def source(cls, inputs: Any) -> "Data":
        """The same for examples that need classes, which a dataset's items may hold."""
        data = cls.of(inputs)
        return data if data.y is not None else data.labelled(*data.annotations())

    def annotations(self) -> list[Any]:
        """Return what follows the input in a dataset's items: classes, and perhaps domains."""
        items = (
            () if isinstance(self.inputs, Tensor) else (self.inputs[i] for i in self.rows.tolist())
        )
        rest = [item[1:3] if isinstance(item, tuple | list) else () for item in items]
        if not rest or not all(rest):
            raise InputError(
                "The source needs classes: training requires y to be passed, but the target y is "
                "None. Give (inputs, classes), or a dataset of pairs."
            )
        return [
            np.array([np.asarray(cell) for cell in column]) for column in zip(*rest, strict=True)
        ]

    def labelled(self, y: Any = None, domains: Any = None) -> Self:
        y = self.y if y is None else self._numbers(y, "classes")
        domains = self.domains if domains is None else self._numbers(domains, "domains")
        return replace(
            self,
            y=y,
            domains=domains if domains is None else domains.unique(return_inverse=True)[1],
        )

    def _numbers(self, values: Any, what: str) -> Tensor:
        array = np.asarray(values)
        if array.shape != (len(self),) or array.dtype.kind not in "biu" or array.min() < 0:
            raise InputError(f"The {what} must be {count(len(self), 'whole number')} from 0 up.")
        return torch.from_numpy(array.astype(np.int64))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Any) -> Self:
        y, domains = (None if part is None else part[chosen] for part in (self.y, self.domains))
        return type(self)(self.inputs, self.rows[chosen], y, domains)

    @property
    def classes(self) -> Tensor:
        assert self.y is not None
        return self.y

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one input."""
        return tuple(self[:1].load().shape[1:])

    def unlabelled(self) -> Self:
        return replace(self, y=None, domains=None)

    def load(self, device: torch.device | str = "cpu") -> Tensor:
        if isinstance(self.inputs, Tensor):
            inputs = self.inputs.index_select(0, self.rows)
        else:
            items = (self.inputs[row] for row in self.rows.tolist())
            inputs = torch.stack(
                [_tensor(i[0] if isinstance(i, tuple | list) else i) for i in items]
            )
        inputs = inputs.to(device)
        return inputs / 255 if inputs.dtype == torch.uint8 else inputs

    def chunks(self, size: int) -> Iterator[Self]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def sample(self, most: int) -> Self:
        """Return rows spread evenly over the whole."""
        return self[
            torch.linspace(0, len(self) - 1, min(most, len(self)), dtype=torch.float64).long()
        ]

    def fingerprint(self) -> str:
        if isinstance(self.inputs, Tensor):
            seen = digest(self.inputs)
        else:
            seen = getattr(self.inputs, "fingerprint", None) or digest(self.sample(SAMPLED).load())
        return seen + digest(
            *(part for part in (self.rows, self.y, self.domains) if part is not None)
        )


@dataclass(frozen=True)
class Joined:
    """Several sets of inputs as one dataset."""

    parts: list[Data]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __getitem__(self, row: int) -> Tensor:
        for part in self.parts:
            if row < len(part):
                return part[row : row + 1].load()[0]
            row -= len(part)
        raise IndexError(row)


def join(parts: list[Data]) -> Data:
    """Return the inputs of all, without classes."""
    if (
        all(isinstance(part.inputs, Tensor) for part in parts)
        and len({p.inputs.dtype for p in parts}) == 1
    ):
        return Data.of(torch.cat([part.inputs[part.rows] for part in parts]))
    return Data.of(Joined(parts))


def shuffled_groups(labels: Tensor) -> Iterator[Tensor]:
    """Yield the rows of each label, in random order."""
    for label in labels.unique():
        rows = (labels == label).nonzero()[:, 0]
        yield rows[torch.randperm(len(rows))]


def digest(*tensors: Tensor) -> str:
    summary = hashlib.sha256()
    for tensor in tensors:
        summary.update(
            tensor.detach().cpu().reshape(-1).contiguous().view(torch.uint8).numpy().data
        )
    return summary.hexdigest()


def is_array(inputs: Any) -> bool:
    """Tell an array, a frame or lists of numbers from a tensor, a dataset or a path."""
    if isinstance(inputs, list):
        return bool(inputs) and isinstance(inputs[0], list) and all(map(np.isscalar, inputs[0]))
    return not isinstance(inputs, Tensor) and (hasattr(inputs, "__array__") or issparse(inputs))


def _checked(array: Any) -> Any:
    try:
        return check_array(array, allow_nd=True, input_name="X")
    except ValueError as error:
        raise InputError(f"The inputs must be finite numbers. {error}") from None


def _is_finite(inputs: Tensor) -> bool:
    return not inputs.is_floating_point() or bool(inputs.isfinite().all())


def _tensor(values: Any) -> Tensor:
    try:
        tensor = (
            values if isinstance(values, Tensor) else torch.tensor(np.asarray(values, order="C"))
        )
    except (TypeError, ValueError):
        raise InputError(
            "Each input must be numbers: a tensor, or an array of one shape."
        ) from None
    return tensor.float() if tensor.dtype == torch.float64 else tensor
