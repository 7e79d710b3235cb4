"""A user's rows in the container that they came in, which is what their own estimator expects."""

from os import PathLike
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from hardy import tables
from hardy._types import Floats, Ints


def as_container(X: Any) -> Any:
    """Return a pandas or polars frame, a CSR matrix or an array."""
    if sparse.issparse(X):
        return X.tocsr()
    if hasattr(X, "iloc") or isinstance(X, pl.DataFrame):
        return X
    if tables.is_frame(X) or isinstance(X, str | PathLike):
        return tables.as_frame(tables.as_table(X).columns)
    return tables.as_grid(X)


def take(X: Any, rows: Ints) -> Any:
    if len(rows) == X.shape[0] and (rows == np.arange(len(rows))).all():
        return X
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def stack(first: Any, *others: Any) -> Any:
    """Join rows in the container of `first`. Frames are matched to it by column name."""
    if sparse.issparse(first):
        return sparse.vstack([first, *map(sparse.csr_matrix, others)], format="csr")
    if isinstance(first, np.ndarray):
        return np.vstack([first, *(o.toarray() if sparse.issparse(o) else o for o in others)])
    parts = [_by_name(other, list(first.columns)) for other in others]
    if isinstance(first, pl.DataFrame):
        return pl.concat([first, *map(tables.as_frame, parts)], how="diagonal_relaxed")
    import pandas as pd

    frames = [pd.DataFrame({name: cells.to_numpy() for name, cells in p.items()}) for p in parts]
    categories = {name: "category" for name, kind in first.dtypes.items() if kind == "category"}
    return pd.concat([first, *frames], ignore_index=True).astype(categories)


def with_numbers(X: Any, columns: Ints, values: Floats) -> Any:
    """Return a copy with the columns at those positions replaced."""
    if isinstance(X, np.ndarray):
        if len(columns) == X.shape[1]:
            return values
        changed = X.astype(np.result_type(X.dtype, float))
        changed[:, columns] = values
        return changed
    pairs = [(X.columns[j], cells) for j, cells in zip(columns, values.T, strict=True)]
    if isinstance(X, pl.DataFrame):
        return X.with_columns(pl.Series(name, cells, nan_to_null=True) for name, cells in pairs)
    changed = X.copy()
    for name, cells in pairs:
        changed[name] = cells
    return changed


def _by_name(X: Any, labels: list[Any]) -> dict[Any, pl.Series]:
    columns = tables.as_table(X).columns
    if not tables.is_frame(X):
        return dict(zip(labels, columns.values(), strict=True))
    found = {label: tables.match_column(str(label), columns) for label in labels}
    return {label: columns[name] for label, name in found.items() if name is not None}
