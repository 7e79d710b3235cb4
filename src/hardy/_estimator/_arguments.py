"""Tables, targets and per-row arguments, as users pass them."""

import warnings
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from hardy import tables
from hardy._errors import InputError
from hardy._features import Features
from hardy._types import Array, Ints, Task
from hardy._words import count, quote
from hardy.tables import Columns, Schema, Target


def survey_all(X: Any, *, keeps_ids: bool = True) -> tables.Survey:
    """Type a table's columns, by default keeping those that look like IDs too."""
    table = tables.as_table(X)
    spelling = table.spelling.completed_from(table.columns.values())
    keep = table.columns if keeps_ids else ()
    return tables.survey_columns(table.columns, spelling, keep, categorical=())


def encode_as(schema: Schema, X: Any) -> Features:
    """Encode a table as `schema` did the training table, warning of cells that it cannot use."""
    table = tables.as_table(X)
    if not len(table):
        raise InputError("X has no rows to predict.")
    features = schema.read(table.columns, unused := tables.Unused())
    for message in unused.messages():
        warnings.warn(message, stacklevel=4)
    return features


def read_target(estimator: Any, y: Any, rows: int | None, *, is_classes: bool) -> Target:
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    name, values = _name(y, "y"), _checked_target(y, "y")
    if rows not in (None, len(values)):
        raise InputError(f"X has {count(rows, 'row')} but y has {len(values):,}; they must match.")
    if is_classes:
        check_classification_targets(values)
        return Target.of_labels(name, values)
    try:
        return Target(name, tables.as_floats(values))
    except (TypeError, ValueError):
        raise InputError(f"{quote(name)} is not numeric; use a classifier.") from None


def guess_task(y: Any) -> Task:
    """Take numbers for amounts and the rest for classes, as `hardy fit` does."""
    return tables.guess_task("y", tables.as_series(_checked_target(y, "y")), [])


def read_labels(estimator: Any, y: Any) -> tuple[Array, Ints]:
    """Return the classes, and each row's position among them."""
    target = read_target(estimator, y, None, is_classes=True)
    return np.asarray(target.classes), target.values


def read_pair(y: Any, predicted: Any) -> tuple[Array, Array]:
    """Check that targets and predictions can be compared."""
    y, predicted = _checked_target(y, "y"), _checked_target(predicted, "predicted")
    if len(y) != len(predicted):
        raise InputError(f"y has {count(len(y), 'row')} but predicted has {len(predicted):,}.")
    if (y.dtype.kind in "biuf") != (predicted.dtype.kind in "biuf"):
        raise InputError(
            "One of y and predicted holds numbers and the other text; make them alike."
        )
    return y, predicted


def row_argument(role: str, given: Any, X: Any, rows: int) -> Columns:
    """Take an argument's cells from values for each row, or from the named columns of `X`."""
    if given is None:
        return {}
    if X is not None and is_names(given, rows):
        present = tables.as_table(X).columns
        columns = {name: present[name] for name in tables.find_columns(given, present, role)}
    elif tables.is_frame(given) or np.asarray(given).ndim == 2:
        columns = tables.as_columns(given, [])
    else:
        columns = {_name(given, role): tables.as_series(given)}
    if len(columns) > 1 and role != "subgroups":
        raise InputError(f"{role} must be one column, not {len(columns)}.")
    if wrong := [len(cells) for cells in columns.values() if len(cells) != rows]:
        raise InputError(f"There are {count(rows, 'row')}, but {role} has {wrong[0]:,}.")
    return columns


def is_names(given: Any, rows: int) -> bool:
    is_list = isinstance(given, list | tuple) and len(given) != rows
    return isinstance(given, str) or (is_list and all(isinstance(item, str) for item in given))


def _name(values: Any, default: str) -> str:
    name = getattr(values, "name", None)
    return name if name and isinstance(name, str) else default


def _checked_target(y: Any, role: str) -> Array:
    name, given = quote(_name(y, role)), np.asarray(y)
    if not given.size:
        raise InputError(f"{name} has no rows.")
    values = column_or_1d(given, warn=True)
    cells = tables.as_series(y if given.ndim == 1 else values)
    if gaps := cells.null_count() + (
        int(cells.is_infinite().sum()) if cells.dtype.is_float() else 0
    ):
        raise InputError(
            f"{name} is missing (NaN) or infinite in {count(gaps, 'row')}; leave those rows out, "
            "or use hardy.audit or `hardy fit`, which set them aside."
        )
    if values.dtype != object:
        return values
    if len({isinstance(value, str) for value in values}) > 1:
        raise InputError(f"{name} mixes text with other types; make it all text.")
    return values if cells.dtype == pl.String else cells.to_numpy()
