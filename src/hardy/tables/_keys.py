"""Spotting the columns that identify a row, an entity or a moment instead of describing it."""

import re

import polars as pl

from hardy.tables._frames import Columns
from hardy.tables._spelling import sample

ID_WORDS = {"id", "uuid", "guid", "uid"}
KEY_WORDS = {"index", "idx", "key", "no", "nr", "nbr", "number", "ref", "code"}
ENTITY_WORDS = {
    *("account", "applicant", "case", "client", "customer", "device", "employee", "household"),
    *("member", "participant", "patient", "person", "respondent", "row", "session", "student"),
    *("subject", "user"),
}
MIN_ROWS = 20
MAX_ROWS_AN_ENTITY = 50


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]


def has_id_name(name: str) -> bool:
    """Accept `id`, `OrderID` and `patient_index`, but not `heat_index` or `is_valid`."""
    *before, last = _words(name)
    is_joined = last.endswith("id") and last[:-2] in ENTITY_WORDS
    if last in ID_WORDS or before[:1] == ["id"] or is_joined:
        return True
    return last in KEY_WORDS and (
        before[-1] in ENTITY_WORDS if before else last in ("index", "idx")
    )


def _names_an_entity(name: str) -> bool:
    *before, last = _words(name)
    return last.removesuffix("id") in ENTITY_WORDS or bool(before and before[-1] in ENTITY_WORDS)


def is_row_id(name: str, values: pl.Series) -> bool:
    """Say whether a column is a label or running number that no two rows, or hardly any, share."""
    present = values.drop_nulls()
    if not _could_be_key(present) or 2 * len(present) < len(values):
        return False
    if present.dtype != pl.String and not has_id_name(name) and not _fills_its_range(present):
        return False
    enough = len(present) >= MIN_ROWS or has_id_name(name)
    return enough and present.n_unique() >= 0.95 * len(present)


def is_entity_id(name: str, values: pl.Series) -> bool:
    """Say whether a column names the people or things that each have one or a few rows."""
    present = values.drop_nulls()
    if not _could_be_key(present):
        return False
    is_text = present.dtype == pl.String
    is_named = has_id_name(name) or (is_text and name.lower() in ENTITY_WORDS)
    is_coded = is_text and sample(present).str.contains(r"^\S*(\d{3}|@)\S*$").all()
    if not is_named and not is_coded:
        return False
    distinct = present.n_unique()
    rows_each = len(present) / distinct
    if distinct < MIN_ROWS or rows_each == 1:
        return False
    if is_named:
        return rows_each <= MAX_ROWS_AN_ENTITY or _names_an_entity(name)
    return rows_each <= 3


def _could_be_key(values: pl.Series) -> bool:
    if values.is_empty():
        return False
    if values.dtype.is_float():
        return values[0].is_integer() and (sample(values) % 1 == 0).all()
    return values.dtype.is_integer() or values.dtype == pl.String


def _fills_its_range(numbers: pl.Series) -> bool:
    """Spot a count of the rows: shuffled with few gaps, or in order with more."""
    numbers = numbers.cast(pl.Float64)
    span = float(numbers.max()) - float(numbers.min()) + 1  # type: ignore[arg-type]
    if span > 2 * len(numbers):
        return False
    return span <= 1.1 * len(numbers) or numbers.is_sorted()


def pick_time(columns: Columns) -> str | None:
    """Choose the date column that most likely says when each row happened."""
    dates = {
        name: values
        for name, values in columns.items()
        if values.dtype.is_temporal()
        and not {"birth", "birthdate", "birthday", "born", "dob"} & set(_words(name))
        and values.null_count() <= 0.05 * len(values)
        and values.n_unique() >= 5
    }
    return min(dates, key=lambda n: (dates[n].null_count(), not dates[n].is_sorted()), default=None)
