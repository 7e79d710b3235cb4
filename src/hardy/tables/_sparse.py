"""A wide sparse matrix as a table: a column for each well-filled one, and one for all the rest."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from hardy._types import Floats, Ints
from hardy.tables._spelling import Spelling

WIDE = 500
MIN_FILLED, MAX_FILLED_COLUMNS = 0.25, 200
MAX_KEPT = 100_000
REST = re.compile(r"(\d+) sparse columns")


def is_wide_sparse(X: Any) -> bool:
    return sparse.issparse(X) and X.ndim == 2 and X.shape[1] > WIDE


def is_packed(cells: pl.Series) -> bool:
    return cells.dtype == pl.List


def width_of(names: list[str]) -> int:
    """Return how many columns the matrix had that gave these names."""
    rest = REST.fullmatch(names[-1]) if names else None
    return len(names) - 1 + int(rest[1]) if rest else len(names)


def sparse_columns(X: Any, like: list[str] | None = None) -> dict[str, pl.Series]:
    """`like` holds the names that the training matrix got."""
    X = sparse.csr_matrix(X, dtype=float, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    if like is None:
        counts = X.getnnz(axis=0)
        fullest = np.argsort(-counts, kind="stable")[:MAX_FILLED_COLUMNS]
        filled = np.sort(fullest[counts[fullest] >= MIN_FILLED * X.shape[0]])
    else:
        filled = np.array([int(name.removeprefix("column_")) - 1 for name in like[:-1]], dtype=int)
    dense = zip(filled, X[:, filled].toarray().T, strict=True)
    columns = {f"column_{j + 1}": pl.Series(values, nan_to_null=True) for j, values in dense}

    rest = X[:, np.delete(np.arange(X.shape[1]), filled)].tocoo()
    # Each row starts with a 0, so that an empty row is a list too.
    rows, zeros = np.arange(X.shape[0]), np.zeros(X.shape[0], dtype=np.int32)
    values = np.nan_to_num(rest.data, posinf=0, neginf=0)
    entries = {
        "row": np.r_[rows, rest.row],
        "at": np.r_[zeros, rest.col],
        "value": np.r_[zeros, values],
    }
    lists = pl.DataFrame(entries).group_by("row", maintain_order=True).agg(pl.struct("at", "value"))
    return columns | {f"{rest.shape[1]} sparse columns": lists["at"].alias("")}


@dataclass(frozen=True)
class SparseEncoder:
    """Keeps the columns that two rows use, in units that give a row about the length of a text."""

    name: str
    kept: Ints
    factors: Floats

    @property
    def width(self) -> int:
        return len(self.kept)

    @classmethod
    def learn(cls, name: str, cells: pl.Series) -> Self:
        X = _unpacked(name, cells)
        counts = X.getnnz(axis=0)
        common = np.argsort(-counts, kind="stable")[:MAX_KEPT]
        kept = np.sort(common[counts[common] >= min(counts.max(), 2)])
        squares = np.bincount(X.indices, X.data**2, len(counts))[kept]
        sizes = np.maximum(squares / np.maximum(counts[kept], 1), 1)  # weights below 1 stay so
        length = np.sum(squares / sizes) / len(cells) or 1
        return cls(name, kept, (sizes * length) ** -0.5)

    def encode(self, cells: pl.Series, spelling: Spelling) -> tuple[Any, pl.Series]:
        X = _unpacked(self.name, cells)[:, self.kept]
        X.data *= self.factors[X.indices]
        return X, cells.clear()


def _unpacked(name: str, cells: pl.Series) -> Any:
    at, values = cells.explode().struct.unnest()
    starts = np.r_[0, np.cumsum(cells.list.len().to_numpy(), dtype=np.int64)]
    parts = (values.to_numpy(writable=True), at.to_numpy(writable=True), starts)
    X = sparse.csr_matrix(parts, (len(cells), width_of([name])))
    X.eliminate_zeros()
    return X
