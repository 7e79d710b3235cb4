"""The `subgroups` argument."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hardy import tables
from hardy._errors import InputError
from hardy._estimator._arguments import is_names, row_argument
from hardy._groups import MIN_GROUP_ROWS, Grouping, cross, pool_tiny
from hardy._types import Ints, Mask
from hardy._words import agree, count, names, quote
from hardy.tables import CategoryEncoder, Columns, Spelling


def read_subgroups(given: Any, X: Any, rows: int) -> dict[str, Grouping]:
    return _groupings(row_argument("subgroups", given, X, rows))


def training_groups(given: Any, X: Any, used: Mask, role: str = "subgroups") -> Ints | None:
    """Return the crossed groups of the `used` rows, none of them tiny."""
    groupings = list(_groupings(row_argument(role, given, X, len(used))).values())
    return pool_tiny(cross(groupings).among(used)).codes if groupings else None


def _groupings(columns: Columns) -> dict[str, Grouping]:
    return tables.read_groupings(columns, Spelling().completed_from(columns.values()))


@dataclass(frozen=True)
class GroupEncoder:
    """Recognises the training groups at prediction. Tiny and new ones get the last number."""

    encoders: list[CategoryEncoder]
    combinations: Ints  # (groups, columns), with -1 for a gap
    names: list[str]
    is_named: bool  # whether the columns are to be found in X

    @classmethod
    def learn(cls, given: Any, X: Any, rows: int) -> tuple[Self, Ints]:
        columns = row_argument("subgroups", given, X, rows)
        if not (groupings := _groupings(columns)):
            return cls([], np.empty((0, 0), dtype=int), [], False), np.zeros(rows, dtype=int)
        encoders = [CategoryEncoder(name, g.names) for name, g in groupings.items()]
        levels, unread = _levels(encoders, columns)
        if unread:
            raise InputError(f"{names(unread)}: too many values for subgroups; cut or merge them.")
        crossed = cross(list(groupings.values()))
        _, first, sizes = np.unique(crossed.codes, return_index=True, return_counts=True)
        is_large, labels = sizes >= MIN_GROUP_ROWS, np.array(crossed.names)
        if n := int(np.sum(~is_large)):
            warnings.warn(
                f"{names(labels[~is_large])} {agree(n, 'has', 'have')} under {MIN_GROUP_ROWS} "
                "rows, too few to be treated as a group.",
                stacklevel=3,
            )
        encoder = cls(
            encoders, levels[first[is_large]], labels[is_large].tolist(), is_names(given, rows)
        )
        return encoder, encoder._number(levels)

    def encode(self, given: Any, X: Any, rows: int) -> Ints:
        wanted = tuple(encoder.name for encoder in self.encoders)
        if given is None and self.is_named:
            present = tables.as_table(X).columns
            columns = {n: present[n] for n in tables.find_columns(wanted, present, "subgroups")}
        else:
            columns = row_argument("subgroups", given, X, rows)
        if len(columns) != len(wanted):
            raise InputError(
                f"This model decides by group, so pass subgroups: {count(len(wanted), 'column')}, "
                "as at fit."
            )
        if set(columns) == set(wanted):
            columns = {name: columns[name] for name in wanted}
        levels, unread = _levels(self.encoders, columns)
        for name, example in unread.items():
            message = f"{quote(name)} has new groups, such as {quote(example)}; they count as gaps."
            warnings.warn(message, stacklevel=3)
        return self._number(levels)

    def _number(self, levels: Ints) -> Ints:
        groups = np.full(len(levels), len(self.names))
        for number, combination in enumerate(self.combinations):
            groups[(levels == combination).all(axis=1)] = number
        return groups


def _levels(encoders: list[CategoryEncoder], columns: Columns) -> tuple[Ints, dict[str, str]]:
    """Return each cell's level, and an example from each column that has unknown ones."""
    pairs = zip(encoders, columns.values(), strict=True)
    encoded = {encoder.name: encoder.encode(cells, Spelling()) for encoder, cells in pairs}
    levels = np.nan_to_num(np.hstack([codes for codes, _ in encoded.values()]), nan=-1)
    return levels.astype(int), {name: new[0] for name, (_, new) in encoded.items() if len(new)}
