"""Frames and arrays of any library to named columns, and finding columns by name."""

import difflib
import sys
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from hardy._errors import InputError
from hardy._findings import Finding
from hardy._types import Array, Floats
from hardy._words import names, quote
from hardy.tables._limits import check_columns
from hardy.tables._sparse import is_wide_sparse, sparse_columns
from hardy.tables._spelling import is_finite

LARGEST = 1e60

# The series themselves are nameless, because polars takes a name such as "^x$" for a pattern.
Columns: TypeAlias = dict[str, pl.Series]
Names: TypeAlias = str | Iterable[str] | None


def is_frame(data: Any) -> bool:
    """Say whether `data` has column names of its own."""
    labels = getattr(data, "column_names", getattr(data, "columns", None))
    labels = data.keys() if isinstance(data, Mapping) else labels
    return labels is not None and any(isinstance(label, str) for label in labels)


def as_columns(data: Any, notes: list[Finding]) -> Columns:
    if is_wide_sparse(data):
        return sparse_columns(data)
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        pairs = [(series.name, series) for series in data]
    elif (isinstance(data, Mapping) and not hasattr(data, "tocsr")) or _is_pandas(
        data, "DataFrame"
    ):
        pairs = list(data.items())
    elif hasattr(data, "column_names"):  # Arrow
        pairs = list(zip(data.column_names, data.columns, strict=True))
    else:
        check_columns((grid := as_grid(data)).shape[1])
        pairs = [("", column) for column in grid.T]
    check_columns(len(pairs))
    series = [as_series(values) for _, values in pairs]
    if len(set(map(len, series))) > 1:
        raise InputError("The columns differ in length; give each one value for every row.")
    return dict(zip(name_columns((name for name, _ in pairs), notes), series, strict=True))


def as_frame(columns: Columns) -> pl.DataFrame:
    return pl.DataFrame([series.alias(name) for name, series in columns.items()])


def as_series(values: Any) -> pl.Series:
    """Convert one column to numbers, booleans, dates or text."""
    if _is_pandas(values, "Series", "Index"):
        values = _from_pandas(values)
    if not isinstance(values, pl.Series):
        is_arrow = type(values).__module__.startswith("pyarrow")
        values = pl.Series(values) if is_arrow else _from_numpy(_as_array(values))
    series = values.alias("")
    dtype = series.dtype
    if dtype.is_float():
        return series if is_finite(series) else series.fill_nan(None)
    if dtype in (pl.Decimal, pl.Int128, pl.UInt128):
        return series.cast(pl.Float64)
    if dtype.is_integer() or dtype in (pl.String, pl.Boolean, pl.Date, pl.Datetime):
        return series
    if dtype == pl.Duration:
        return series.dt.total_microseconds() / 1e6
    if dtype in (pl.Categorical, pl.Enum, pl.Null, pl.Time):
        return series.cast(pl.String)
    return _as_text(series.to_list())


def as_floats(values: pl.Series | Array) -> Floats:
    """Return numbers with NaN for gaps and infinities, bounded so that squares cannot overflow."""
    floats = (
        values.cast(pl.Float64).to_numpy()
        if isinstance(values, pl.Series)
        else values.astype(float)
    )
    return np.where(np.isinf(floats), np.nan, floats.clip(-LARGEST, LARGEST))


def _is_pandas(data: Any, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, tuple(getattr(pandas, kind) for kind in kinds))


def _from_pandas(column: Any) -> Any:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    if column.dtype == "category":
        levels = as_series(column.array.categories.to_numpy(object))
        return levels.gather(pl.Series(column.array.codes).replace(-1, None))
    if column.dtype.kind == "M":
        return column.to_numpy("datetime64[us]")
    return np.where(column.isna(), None, column.to_numpy(object))


def _as_array(values: Any) -> Array:
    """Convert to an array without letting NumPy turn the numbers among words into text."""
    array = np.asarray(values)
    is_list = isinstance(values, list | tuple)
    return np.asarray(values, dtype=object) if is_list and array.dtype.kind == "U" else array


def _from_numpy(array: Array) -> pl.Series:
    if array.ndim != 1:
        raise InputError(f"Expected one value for each row, but got the shape {array.shape}.")
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported; give the real and imaginary parts apart.")
    if array.dtype.kind in "mM":
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]"))
    if array.dtype.kind in "biuf":
        return pl.Series(array.astype(array.dtype.newbyteorder("="), copy=False))
    cells = [v.item() if isinstance(v, np.generic) else v for v in array.tolist()]
    cells = [None if isinstance(v, float) and v != v else v for v in cells]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int, float}:
        return pl.Series(cells, dtype=pl.Float64)
    return pl.Series(cells) if kinds in ({str}, {int}, {float}, {bool}) else _as_text(cells)


def _as_text(cells: list[Any]) -> pl.Series:
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def as_grid(data: Any) -> Array:
    grid = _as_array(data.toarray() if hasattr(data, "tocsr") else data)
    if grid.ndim != 2:
        raise InputError(
            f"Expected a table or 2D array, but got {grid.ndim} dimension(s). Reshape your data "
            "to one row for each example."
        )
    if not grid.shape[1]:
        raise InputError(
            f"Found 0 feature(s) (shape={grid.shape}) while a minimum of 1 is required."
        )
    return grid


def name_columns(labels: Iterable[object], notes: list[Finding]) -> list[str]:
    """Trim the names, call blank ones `column_3`, and number repeated ones `name_2`."""
    wanted = [str(label).strip() for label in labels]
    reserved = set(wanted)
    taken: dict[str, None] = {}
    for j, label in enumerate(wanted, start=1):
        name = base = label or f"column_{j}"
        copy = 1
        while name in taken or (name != label and name in reserved):
            copy += 1
            name = f"{base}_{copy}"
        taken[name] = None
    renamed = tuple(
        name for name, label in zip(taken, wanted, strict=True) if label not in ("", name)
    )
    if renamed:
        message = f"Some column names are repeated, so the later ones are called {names(renamed)}."
        notes.append(Finding("repeated-names", "info", message, renamed))
    return list(taken)


def renamed_beside(taken: Collection[str], columns: Columns) -> Columns:
    """Rename those of a user's columns that would clash with the `taken` names of an output."""
    free = name_columns([*taken, *columns], [])[len(taken) :]
    return dict(zip(free, columns.values(), strict=True))


def match_column(name: str, present: Collection[str]) -> str | None:
    """Find a name exactly or, failing that, regardless of letter case and spacing."""
    if name in present:
        return name
    alike = [other for other in present if _loose(other) == _loose(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, present: Collection[str], option: str) -> str:
    if found := match_column(name, present):
        return found
    close = difflib.get_close_matches(name, present, n=1)
    cure = f"did you mean {quote(close[0])}?" if close else f"use one of {names(present, 20)}."
    raise InputError(f"There is no column {quote(name)} for {option}; {cure}")


def find_columns(names: Names, present: Collection[str], option: str) -> list[str]:
    """Match a name, a list of names, or names with commas between them."""
    found = []
    for entry in map(str, [names] if isinstance(names, str) else () if names is None else names):
        for name in [entry] if entry in present else filter(str.strip, entry.split(",")):
            found.append(find_column(name.strip(), present, option))
    return list(dict.fromkeys(found))


def _loose(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
