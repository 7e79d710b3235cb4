"""Rows that repeat, and repeats that disagree about the target."""

from collections.abc import Iterator

import numpy as np

from hardy._findings import Finding, Severity
from hardy._types import Ints
from hardy._words import agree, count, percent, quote
from hardy.tables import Target


def check_duplicates(copies: Ints, target: Target | None) -> Iterator[Finding]:
    """Report on rows with the same inputs; `copies` gives such rows the same number."""
    rows, distinct = len(copies), int(copies.max()) + 1
    if rows == distinct:
        return
    n = rows - distinct
    outcome = (
        "drop them if they were exported twice"
        if target is None
        else "all copies were kept, on the same side of every split"
    )
    message = (
        f"{count(n, 'row')} ({percent(n / rows)}) {agree(n, 'repeats', 'repeat')} an earlier row "
        f"in every input column; {outcome}."
    )
    yield Finding("duplicates", "warning" if n > 0.1 * rows else "info", message, rows=n)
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
        severity: Severity = "warning" if n > 0.01 * rows else "info"
        yield Finding("conflicting-duplicates", severity, message, (target.name,), n)
