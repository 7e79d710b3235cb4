"""The column to predict, as class codes or numbers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from hardy._errors import InputError
from hardy._findings import Finding
from hardy._types import Array, Mask, Task
from hardy._words import count, quote
from hardy.tables._categories import merge_spellings
from hardy.tables._cells import interpret, read_words
from hardy.tables._frames import as_floats
from hardy.tables._spelling import Spelling
from hardy.tables._survey import note_readings

MAX_CLASSES = 500
MAX_GUESSED_CLASSES = 10


@dataclass(frozen=True)
class Target:
    name: str
    values: Array  # positions in `classes`, or the numbers themselves
    classes: Array | None = None  # the labels as the user wrote them

    @property
    def task(self) -> Task:
        return "regress" if self.classes is None else "classify"

    @property
    def n_classes(self) -> int:
        """The number of classes, or 0 for regression."""
        return 0 if self.classes is None else len(self.classes)

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows])

    def as_written(self, values: Array) -> Array:
        return values if self.classes is None else self.classes[values]

    @classmethod
    def of_labels(cls, name: str, labels: Array) -> Self:
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                f"{quote(name)} has only one class, {quote(classes[0])}, so there is nothing to "
                "learn; add rows of another class, or choose another target."
            )
        if len(classes) > MAX_CLASSES or len(classes) > max(0.5 * len(labels), 20):
            raise InputError(
                f"{quote(name)} has {len(classes):,} values in {count(len(labels), 'row')}, "
                f"too many for classes (at most {MAX_CLASSES}, with two rows each on average); "
                "merge rare ones, or use --task regress if they are amounts."
            )
        return cls(name, codes, classes)


def read_target(
    name: str, cells: pl.Series, task: Task | None, spelling: Spelling, notes: list[Finding]
) -> tuple[Target, Mask]:
    """Read a table's target column. Return it for the rows that have a value, and mark those."""
    if task not in (None, "classify", "regress"):
        raise InputError(f"--task must be classify or regress, not {quote(task)}.")
    reading = interpret(name, cells, spelling)
    if not reading.values.count():
        raise InputError(f"{quote(name)} is missing in every row; choose another --target.")
    task = task or guess_task(name, reading.values, notes)

    if task == "regress":
        if not reading.values.dtype.is_numeric() and reading.values.dtype != pl.Boolean:
            raise InputError(
                f"{quote(name)} holds values such as {quote(reading.values.drop_nulls()[0])}, not "
                "numbers; use --task classify, or choose another --target."
            )
        note_readings({name: reading}, notes)
        numbers = as_floats(reading.values)
        present = np.isfinite(numbers)
        if len(np.unique(numbers[present])) < 2:
            raise InputError(f"{quote(name)} is the same in every row; choose another --target.")
        return Target(name, numbers[present]), present

    words = read_words(cells)
    if reading.values.dtype.is_numeric() and words.values.dtype == pl.String:
        gaps = words.values.is_in(reading.markers.implode()).fill_null(False)
        words = replace(words, values=words.values.set(gaps, None), markers=reading.markers)
    note_readings({name: words}, notes)
    labels = words.values
    if labels.dtype == pl.String or labels.dtype.is_temporal():
        labels = _typed_if_unchanged(merge_spellings(name, labels.cast(pl.String), notes))
    return Target.of_labels(name, labels.drop_nulls().to_numpy()), labels.is_not_null().to_numpy()


def guess_task(name: str, values: pl.Series, notes: list[Finding]) -> Task:
    if values.dtype.is_temporal():
        raise InputError(
            f"{quote(name)} holds dates; predict a number of days instead, or use --task classify."
        )
    if not values.dtype.is_numeric():
        return "classify"
    distinct = values.drop_nulls().unique()
    if len(distinct) <= 2:
        return "classify"
    if len(distinct) > min(MAX_GUESSED_CLASSES, values.count() / 3) or (distinct % 1 != 0).any():
        return "regress"
    message = (
        f"{quote(name)} takes {len(distinct)} whole values, so they were taken for classes; "
        "--task regress treats them as amounts."
    )
    notes.append(Finding("task", "info", message, (name,)))
    return "classify"


def _typed_if_unchanged(labels: pl.Series) -> pl.Series:
    """Make `1` an integer, since it is written back the same way; `01` and `TRUE` stay text."""
    numbers = labels.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(labels) else labels
