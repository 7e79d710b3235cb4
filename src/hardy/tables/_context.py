"""What a user knows about each row besides its inputs and target."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from hardy._errors import InputError
from hardy._groups import Grouping
from hardy._types import Floats, Ints, Mask
from hardy._words import count, names, number, quote
from hardy.tables._categories import as_words, loose, merge_spellings, tally
from hardy.tables._cells import interpret, read_words
from hardy.tables._frames import Columns
from hardy.tables._spelling import Spelling

MAX_SUBGROUPS = 30
TRUE = ["1", "1.0", "true", "t", "yes", "y", "x"]
FALSE = ["0", "0.0", "false", "f", "no", "n"]


@dataclass(frozen=True)
class Context:
    """Each role's cells under their column names. Only `subgroups` may have several."""

    weight: Columns = field(default_factory=dict)
    trusted: Columns = field(default_factory=dict)
    time: Columns = field(default_factory=dict)
    entity: Columns = field(default_factory=dict)
    subgroups: Columns = field(default_factory=dict)
    domain: Columns = field(default_factory=dict)

    def filter(self, rows: Mask) -> Self:
        return replace(self, **{role: filter_rows(c, rows) for role, c in vars(self).items()})


def filter_rows(columns: Columns, rows: Mask) -> Columns:
    return columns if rows.all() else {name: cells.filter(rows) for name, cells in columns.items()}


def read_weights(name: str, cells: pl.Series, spelling: Spelling) -> Floats:
    values = interpret(name, cells, spelling).values
    if values.dtype == pl.String or values.dtype.is_temporal():
        raise InputError(f"The weights in {quote(name)} are not numbers; choose another column.")
    weights = values.cast(pl.Float64).to_numpy()
    if bad := np.sum(~np.isfinite(weights) | (weights < 0)):
        raise InputError(
            f"The weight in {quote(name)} is missing, infinite or negative in "
            f"{count(bad, 'row')}; give every row a weight of 0 or more."
        )
    if not weights.any():
        raise InputError(f"Every weight in {quote(name)} is zero; some must be above zero.")
    return weights


def read_flags(name: str, cells: pl.Series) -> Mask:
    words = read_words(cells).values.cast(pl.String).str.to_lowercase().fill_null("no")
    if len(odd := words.filter(~words.is_in(TRUE + FALSE))):
        raise InputError(
            f"{quote(name)} holds {quote(odd[0])}, so it cannot mark trusted rows; "
            "use true and false, yes and no, or 1 and 0."
        )
    return words.is_in(TRUE).to_numpy()


def read_times(name: str, cells: pl.Series, spelling: Spelling) -> pl.Series:
    times = interpret(name, cells, spelling).values
    if not times.dtype.is_numeric() and not times.dtype.is_temporal():
        raise InputError(f"{quote(name)} holds neither dates nor numbers; choose another --time.")
    if times.drop_nulls().n_unique() < 2:
        raise InputError(f"{quote(name)} has no earlier and later rows; choose another --time.")
    return times


def read_entities(cells: pl.Series) -> Ints:
    """Number the entities from 0. A row without one is an entity of its own."""
    codes = read_words(cells).values.rank("dense").fill_null(0).to_numpy().astype(int) - 1
    unnamed = codes < 0
    codes[unnamed] = codes.max() + 1 + np.arange(unnamed.sum())
    return codes


def read_groupings(columns: Columns, spelling: Spelling) -> dict[str, Grouping]:
    return {name: _read_grouping(name, cells, spelling) for name, cells in columns.items()}


def _read_grouping(name: str, cells: pl.Series, spelling: Spelling) -> Grouping:
    """Return the groups' names and each row's position among them. Every row has a group."""
    values = interpret(name, cells, spelling).values
    is_amount = values.dtype.is_numeric() or values.dtype.is_temporal()
    if is_amount and values.n_unique() > MAX_SUBGROUPS:
        words, groups = _quarters(values)
    else:
        words = merge_spellings(name, as_words(values), [])
        groups = list(tally(words))
        if is_amount:
            groups = as_words(values.drop_nulls().unique().sort()).to_list()
        elif len(groups) > MAX_SUBGROUPS:
            groups[MAX_SUBGROUPS - 1 :] = ["(other)"]
            words = words.set(~words.is_in(groups).fill_null(True), "(other)")
    groups = list(dict.fromkeys(groups + ["(missing)"] * words.has_nulls()))
    codes = words.fill_null("(missing)").cast(pl.Enum(groups)).to_physical()
    return Grouping(groups, codes.to_numpy().astype(int))


def halve(
    name: str, cells: pl.Series, spelling: Spelling, among: list[Any] | None, above: float | None
) -> pl.Series:
    """Say in words whether each cell is `among` some values, or else `above` one. Gaps stay."""
    values = interpret(name, cells, spelling).values
    if among is None:
        if not values.dtype.is_numeric():
            raise InputError(f"{quote(name)} does not hold numbers, so it cannot be cut at one.")
        holds, test = values > above, f"above {above}"
    else:
        words, wanted = as_words(values), {loose(str(value)) for value in among}
        found = [word for word in words.drop_nulls().unique() if loose(word) in wanted]
        holds, test = (
            words.is_in(pl.Series(found, dtype=pl.String).implode()),
            " or ".join(map(str, among)),
        )
    if holds.all() or not holds.any():
        share = "always" if holds.any() else "never"
        raise InputError(
            f"{quote(name)} is {share} {test}; it holds {names(tally(as_words(values)))}."
        )
    return holds.replace_strict({True: test, False: f"not {test}"}, default=None)


def _quarters(values: pl.Series) -> tuple[pl.Series, list[str]]:
    quarter = (values.rank("min").cast(pl.Int64) - 1) * 4 // values.count()
    ranges = {}
    for q in quarter.drop_nulls().unique().sort():
        members = values.filter(quarter == q).sort()
        ends = (v if values.dtype.is_temporal() else number(v) for v in (members[0], members[-1]))
        ranges[q] = " to ".join(dict.fromkeys(map(str, ends)))
    return quarter.replace_strict(ranges, default=None), list(ranges.values())
