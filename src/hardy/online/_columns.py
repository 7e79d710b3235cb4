"""Arrays and dicts to checked rows of numbers."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.blas import ddot
from sklearn.utils import check_array

from hardy._errors import InputError
from hardy._types import Floats
from hardy._words import count, names, quote
from hardy.online._memory import LARGEST

MAX_COLUMNS = 2000
FLOAT, NUMBERS = np.dtype(float), (float, int, np.integer)


@dataclass
class Columns:
    """A dict's keys name columns, and an absent key is 0. Text is a category: a column a level."""

    width: int = 0
    names: list[Any] = field(default_factory=list)  # a key, or a key and a level; none for arrays

    def __post_init__(self) -> None:
        self._places = {name: place for place, name in enumerate(self.names)}
        self._values = itemgetter(*self.names) if len(self.names) > 1 else None
        self._shape, self._pack = (self.width,), struct.Struct(f"{self.width}d").pack
        self._latest: tuple[Any, Any] = None, None  # a row is usually predicted, then learned

    def __reduce__(self) -> tuple[Any, ...]:
        return Columns, (self.width, self.names)

    def glance(self, x: Any) -> Floats | None:
        """Return the row at once, if it has the usual form. It may not be finite."""
        kind = type(x)
        if kind is np.ndarray:
            if x.shape != self._shape or not self.width:
                return None
            return x if x.dtype is FLOAT else x.astype(float) if x.dtype.kind in "biuf" else None
        try:
            if kind is dict and self._values and len(x) == self.width:
                values, latest = self._values(x), self._latest
                if values != latest[0]:
                    self._latest = latest = values, np.frombuffer(self._pack(*values))
                return latest[1]
            if (kind is list or kind is tuple) and self.width:
                return np.frombuffer(self._pack(*x))
        except (KeyError, ValueError, struct.error):
            pass
        return None

    def read_one(self, x: Any, grows: bool) -> tuple[Floats, "Columns"]:
        if (row := self.glance(x)) is not None and ddot(row, row) < LARGEST**2:
            return row, self
        if hasattr(x, "to_dict"):  # a row of a pandas frame
            x = x.to_dict() if self.names or not self.width else np.asarray(x)
        rows, columns = self.read([x], grows)
        return rows[0], columns

    def read(self, rows: Any, grows: bool, owner: str = "The model") -> tuple[Floats, "Columns"]:
        """Return a checked matrix, and the columns that it has. New keys count only if `grows`."""
        is_usual = type(rows) is np.ndarray and rows.shape[1:] == self._shape and rows.size
        if is_usual and rows.dtype is FLOAT and np.vdot(rows, rows) < LARGEST**2:
            return rows, self
        if hasattr(rows, "columns") and (self.names or not self.width):
            matrix, columns = self._read_frame(rows, grows)
        elif isinstance(rows, list | tuple) and rows and all(map(is_named, rows)):
            matrix, columns = self._read_named(rows, grows)
        else:
            matrix = _matrix(rows)
            columns = self if self.width else Columns(matrix.shape[1])
        if matrix.shape[1] != columns.width:
            raise InputError(
                f"X has {matrix.shape[1]} features, but {owner} is expecting {self.width} "
                "features as input."
            )
        return matrix.clip(-LARGEST, LARGEST), columns

    def _read_frame(self, frame: Any, grows: bool) -> tuple[Floats, "Columns"]:
        given = list(frame.columns)
        needed = dict.fromkeys(name[0] if type(name) is tuple else name for name in self.names)
        if missing := [name for name in needed if name not in given]:
            raise InputError(f"The table lacks the columns {names(missing)}.")
        if self.names in (given, []) and (cells := np.asarray(frame)).dtype.kind in "biuf":
            return _matrix(cells), self if self.names else Columns(len(given), given)
        return self._read_named(records(frame), grows)

    def _read_named(self, rows: Any, grows: bool) -> tuple[Floats, "Columns"]:
        if self.width and not self.names:
            raise InputError("This model has learned from arrays, so it has no names for a dict.")
        cells = [dict(_cell(key, value) for key, value in row.items()) for row in rows]
        new = {name: None for row in cells for name in row if name not in self._places}
        columns = self
        if new and grows:
            columns = Columns(_allowed(self.width + len(new)), [*self.names, *new])
        if grows and not columns.width:
            raise InputError("The first row has no inputs; give it at least one.")
        matrix, spare = np.zeros((len(rows), columns.width + 1)), columns.width
        for line, row in zip(matrix, cells, strict=True):
            line[[columns._places.get(name, spare) for name in row]] = list(row.values())
        return matrix[:, :-1], columns


def is_named(row: Any) -> bool:
    return isinstance(row, Mapping)


def records(frame: Any) -> list[dict[Any, Any]]:
    keys = list(frame.columns)
    return [
        dict(zip(keys, row, strict=True)) for row in zip(*(frame[key] for key in keys), strict=True)
    ]


def _matrix(rows: Any) -> Floats:
    try:
        matrix = check_array(rows, accept_sparse="csr", dtype=float, input_name="X")
    except ValueError as error:
        raise InputError(str(error)) from None
    _allowed(matrix.shape[1])
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def finite(values: Any, what: str) -> Floats:
    try:
        array = np.asarray(values)
        array = array.astype(
            float, casting="unsafe" if array.dtype == object else "same_kind", copy=False
        )
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be numbers, in rows of one length.") from None
    if not np.isfinite(array).all():
        raise InputError(f"{what} must be finite, with no NaN or infinity.")
    return array


def number(value: Any, what: str) -> float:
    if isinstance(value, NUMBERS) and -LARGEST < value < LARGEST:
        return float(value)
    if (array := finite(value, what)).size != 1:
        raise InputError(f"{what} must be one number, but the shape is {array.shape}.")
    return array.item()


def weights_of(sample_weight: Any, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weights = finite(sample_weight, "sample_weight")
    if weights.shape not in {(), (rows,)} or weights.min() < 0:
        raise InputError(f"sample_weight must be {count(rows, 'number')} from 0 up.")
    return np.broadcast_to(weights, rows)


def _cell(key: Any, value: Any) -> tuple[Any, float]:
    if isinstance(value, str):
        return (key, value), 1.0
    if isinstance(value, NUMBERS) and -LARGEST < value < LARGEST:
        return key, float(value)
    if not isinstance(value, Real | np.bool_):
        raise InputError(f"The input {quote(key)} is {quote(value)}; give a number or text.")
    return key, number(value, f"The input {quote(key)}")


def _allowed(width: int) -> int:
    if width > MAX_COLUMNS:
        raise InputError(
            f"That makes {width:,} columns, counting each level of text, and {MAX_COLUMNS:,} is "
            "the most; leave out identifiers, or hash them with scikit-learn's FeatureHasher."
        )
    return width
