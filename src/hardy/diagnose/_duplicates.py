"""Rows that repeat, and repeats that disagree about the target."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from hardy._findings import Finding, Severity
from hardy._types import Ints
from hardy._words import agree, count, percent, quote
from hardy.tables import Columns, Target

MAX_ROWS, MAX_COLUMNS = 100_000, 100


def check_duplicates(inputs: Columns, copies: Ints, target: Target | None) -> Iterator[Finding]:
    """Report on rows with the same inputs; `copies` gives such rows the same number."""
    rows, distinct = len(copies), int(copies.max()) + 1
    if rows == distinct:
        return
    n = rows - distinct
    is_chance = n > 0.01 * rows and _only_common_rows_repeat(inputs, copies)
    outcome = "all copies were kept, on the same side of every split"
    if is_chance:
        outcome = "only rows of common values repeat, so they probably coincide by chance"
    elif target is None:
        outcome = "drop them if they were exported twice"
    message = (
        f"{count(n, 'row')} ({percent(n / rows)}) {agree(n, 'repeats', 'repeat')} an earlier row "
        f"in every input column; {outcome}."
    )
    exact = n if target is None else rows - pl.DataFrame([copies, target.values]).n_unique()
    is_many = exact > 0.1 * rows and not is_chance
    yield Finding("duplicates", "warning" if is_many else "info", message, rows=n)
    if target is None:
        return

    one_value = np.empty(distinct, dtype=target.values.dtype)
    one_value[copies] = target.values
    is_torn = np.bincount(copies, target.values != one_value[copies]) > 0
    if n := int(is_torn[copies].sum()):
        message = (
            f"{count(n, 'row')} ({percent(n / rows)}) in {count(is_torn.sum(), 'set')} have the "
            f"same inputs but differ in {quote(target.name)}, so no model can get them all right; "
            "either some are mislabelled or a column that tells them apart is missing."
        )
        # Two measurements of one thing are expected to differ, and two labels are not.
        is_odd = n > 0.01 * rows and target.n_classes and not is_chance
        severity: Severity = "warning" if is_odd else "info"
        yield Finding("conflicting-duplicates", severity, message, (target.name,), n)


def _only_common_rows_repeat(inputs: Columns, copies: Ints) -> bool:
    """A second export repeats any row, but chance hardly ever repeats one with rare values."""
    _, first, sizes = np.unique(copies, return_index=True, return_counts=True)
    some = slice(None, None, len(first) // MAX_ROWS + 1)
    commonness, is_repeated = np.zeros(len(first[some])), sizes[some] > 1
    for cells in islice(inputs.values(), MAX_COLUMNS):
        own = cells.gather(first[some]).to_frame("cell")
        commonness += np.log(own.select(pl.len().over("cell")).to_series().to_numpy())
    is_rare = commonness <= np.quantile(commonness, 0.25)
    expected = is_repeated.mean() * is_rare.sum()
    return bool(is_repeated[is_rare].sum() + 2 < expected / 5)
