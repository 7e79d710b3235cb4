"""Reading a training table and a deployment table alike. Plain numbers skip the survey."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from hardy import tables
from hardy._errors import InputError
from hardy._estimator._arguments import encode_as, survey_all
from hardy._features import Features
from hardy._layout import Layout
from hardy._types import Ints
from hardy.tables import NumberEncoder, Schema, Table, Unused


@dataclass(frozen=True)
class Reader:
    columns: list[str]
    is_named: bool
    schema: Schema | None  # None for an array or a sparse matrix of numbers
    is_sparse: bool = False

    @classmethod
    def learn(cls, X: Any) -> tuple[Self, Features, Ints]:
        """Also return the features of a container, and a number that its duplicate rows share."""
        if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biufc"):
            names = [f"column_{j + 1}" for j in range(X.shape[1])]
            reader = cls(names, False, None, sparse.issparse(X))
            return reader, reader.read(X), np.arange(X.shape[0])
        table = tables.as_table(X)
        if not len(table):
            raise InputError("X has no rows.")
        survey = survey_all(table, keeps_ids=False)
        reader = cls(list(table.columns), tables.is_frame(X), survey.schema)
        return reader, survey.features(), survey.copies

    def read(self, X: Any, owner: str = "the model") -> Features:
        if self.schema is not None:
            return encode_as(self.schema, self.table(X, owner))
        numbers = check_array(X, accept_sparse="csr", dtype=float, ensure_all_finite="allow-nan")
        check_width(numbers.shape[1], len(self.columns), owner)
        if self.is_sparse:
            return Features(np.empty((numbers.shape[0], 0)), (), sparse.csr_matrix(numbers))
        return Features(numbers.toarray() if sparse.issparse(numbers) else numbers)

    def read_deployed(self, parts: list[Any]) -> tuple[list[Features], Unused]:
        """Read deployment tables, counting their unknown cells and not warning of them."""
        unused = Unused()
        with about_deployment():
            if self.schema is None:
                return [self.read(part) for part in parts], unused
            return [read_deployed(self.schema, self.table(p), unused) for p in parts], unused

    def table(self, X: Any, owner: str = "the model") -> Table:
        return named_as(self.columns, self.is_named, X, owner)

    @property
    def layout(self) -> Layout:
        if self.schema is not None:
            return self.schema.layout
        if self.is_sparse:
            return Layout(["X"], np.zeros(len(self.columns), dtype=int))
        return Layout(self.columns, np.arange(len(self.columns)))

    @property
    def numeric(self) -> Ints:
        """The features that are whole columns of numbers, above those columns' places in `X`."""
        if self.schema is None:
            return np.tile(np.arange(0 if self.is_sparse else len(self.columns)), (2, 1))
        encoders = [self.schema.encoders[owner] for owner in self.schema.owners]
        places = {name: at for at, name in enumerate(self.columns)}
        found = [
            (j, places[e.name]) for j, e in enumerate(encoders) if isinstance(e, NumberEncoder)
        ]
        return np.array(found, dtype=int).reshape(-1, 2).T


def read_deployed(schema: Schema, table: Table, unused: Unused) -> Features:
    if not len(table):
        raise InputError("It has no rows.")
    return schema.read(table.columns, unused)


@contextmanager
def about_deployment() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"The deployment table cannot be used. {error}") from None


def named_as(columns: list[str], is_named: bool, X: Any, owner: str) -> Table:
    """Read a table whose columns go by name if it and the training table both have names."""
    if not is_named and (width := tables.width_of(columns)) != len(columns):
        X = check_array(X, accept_sparse=True, ensure_all_finite=False)
        check_width(X.shape[1], width, owner)
        return Table(tables.sparse_columns(X, like=columns))
    if sparse.issparse(X):
        check_width(X.shape[-1], len(columns), owner)
        X = X.toarray()
    table = tables.as_table(X)
    if is_named and (table.source or tables.is_frame(X)):
        return table
    check_width(len(table.columns), len(columns), owner)
    return replace(table, columns=dict(zip(columns, table.columns.values(), strict=True)))


def check_width(given: int, wanted: int, owner: str) -> None:
    if given != wanted:
        raise InputError(
            f"X has {given} features, but {owner} is expecting {wanted} features as input."
        )
