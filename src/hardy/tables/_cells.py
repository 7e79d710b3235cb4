"""Deciding whether a column of text holds numbers, dates, booleans or words."""

import re
from dataclasses import dataclass, field

import polars as pl

from hardy.tables._categories import as_words
from hardy.tables._spelling import (
    Spelling,
    looks_like_date,
    plain_numbers,
    read_dates,
    read_numbers,
    read_serial_dates,
    sample,
    split_unit,
)

# "None" and "-" are gaps among numbers, but may be real answers among words.
MARKERS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n"})
NUMBER_MARKERS = MARKERS | {
    *("none", "nil", "missing", "unknown", "n.a.", "-", "--", "\u2013", "\u2014", "."),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}
CODE = r"^[A-Za-z]{1,3}-?\d[\w.-]*$"
MAY_BE_FIGURE = r"^\d|^(\P{L}|\p{L}+[^\p{L}\d]).*\d"  # it has a digit, and is not like A14
DATE_NAME = re.compile(r"(?<![a-z])date\b|\bdate(?![a-z])|Date|DATE")
SERIAL_DATES = (20_000, 60_000)  # 1954 to 2064, as a spreadsheet counts days
MAX_STRAY_SHARE = 0.1
FEW_VALUES = 10
FEW_LEVELS = 100


@dataclass(frozen=True)
class Reading:
    """A column's values, with what it took to get them."""

    values: pl.Series
    text: pl.Series  # the trimmed cells; the values themselves if they came typed
    unit: str = ""
    markers: pl.Series = field(default_factory=pl.Series)  # cells read as missing: "?", "NA"
    strays: pl.Series = field(default_factory=pl.Series)  # words among numbers or dates


def _levels(cells: pl.Series) -> list[str] | None:
    """Return the distinct values if they are few, since Python checks those the quicker."""
    if len(cells) > 2 * FEW_LEVELS and cells.head(2 * FEW_LEVELS).n_unique() > FEW_LEVELS:
        return None
    distinct = cells.unique()
    return distinct.drop_nulls().to_list() if len(distinct) <= 10 * FEW_LEVELS else None


def trim(cells: pl.Series) -> pl.Series:
    """Remove what a reader cannot see: outer spaces, and two encodings of one letter."""
    if (levels := _levels(cells)) is None:
        return _trim(cells)
    untidy = [word for word in levels if not (word and word.isascii() and word == word.strip())]
    return cells.replace(untidy, _trim(pl.Series(untidy))) if untidy else cells


def _trim(cells: pl.Series) -> pl.Series:
    text = cells.str.strip_chars().str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
    return text.replace("", None)


def without(text: pl.Series, markers: frozenset[str]) -> pl.Series:
    if (levels := _levels(text)) is None:
        short = text.filter(text.str.len_bytes() < 8).unique()
        levels = short.filter(short.str.to_lowercase().is_in(list(markers))).to_list()
    found = [word for word in levels if word.lower() in markers]
    return text.replace(found, None) if found else text


def read_words(cells: pl.Series) -> Reading:
    """Read a column as words, whatever they look like."""
    if cells.dtype != pl.String:
        return Reading(cells, cells)
    text = trim(cells)
    words = without(text, MARKERS)
    if words.null_count() == text.null_count():
        return Reading(words, text)
    if _are_two_letter_codes(words):
        words = without(text, MARKERS - {"na"})  # Namibia, North America
    return Reading(words, text, markers=text.filter(words.is_null()).drop_nulls())


def interpret(name: str, cells: pl.Series, spelling: Spelling) -> Reading:
    """Read a column as what most of its cells are."""
    if cells.dtype != pl.String:
        return Reading(cells, cells)
    plain = None if DATE_NAME.search(name) else plain_numbers(cells, spelling)
    if plain is not None and plain.count():
        text = cells.replace("", None) if plain.null_count() > cells.null_count() else cells
        if not _are_digit_codes(sample(text.drop_nulls())):
            return Reading(_whole_if_written_so(plain, text), text)
    words = read_words(cells)
    text = without(words.text, NUMBER_MARKERS)
    some = sample(text.drop_nulls())
    if some.is_empty():
        return words

    unit = ""
    if some.str.to_lowercase().is_in(["true", "false"]).all():
        values = text.str.to_lowercase().replace_strict(
            {"true": True, "false": False}, default=None
        )
    elif some.str.contains(MAY_BE_FIGURE).sum() < len(some) / 5 or _are_digit_codes(some):
        return words
    elif looks_like_date(some).sum() > len(some) / 2:
        values = read_dates(name, text, spelling)
    else:
        unit = _shared_unit(some)
        if len(some) < len(text) / 4 and not read_numbers(name, some, unit, spelling).count():
            return words
        values = _whole_if_written_so(read_numbers(name, text, unit, spelling), text)
        if DATE_NAME.search(name) and values.is_between(*SERIAL_DATES).all():
            values = read_serial_dates(text)

    if values.dtype == pl.Datetime and (values == values.dt.truncate("1d")).all():
        values = values.dt.date()
    strays = text.filter(values.is_null()).drop_nulls()
    if len(strays) and not _are_slips(strays, values):
        return words
    markers = words.text.filter(text.is_null()).drop_nulls()
    return Reading(values, words.text, unit, markers, strays)


def compacted(name: str, cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Return text as numbers, which are far smaller, if no way of reading it could tell."""
    if DATE_NAME.search(name) or cells.head(20).cast(pl.Float64, strict=False).is_null().all():
        return cells
    text = cells.replace("", None)
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return whole if whole.cast(pl.String).equals(text) else cells
    numbers = text.cast(pl.Float64, strict=False)
    if spelling.decimal != "." or numbers.is_finite().sum() < text.count():
        return cells
    # Codes such as 1.1 and 1.10 must stay apart, and long ones keep their digits.
    is_faithful = numbers.n_unique() == text.n_unique() and numbers.abs().lt(2**53).all()
    is_measured = 2 * numbers.n_unique() > len(text) or as_words(numbers).equals(text)
    return (
        numbers if is_faithful and (is_measured or numbers.cast(pl.String).equals(text)) else cells
    )


def _are_two_letter_codes(words: pl.Series) -> bool:
    distinct = words.drop_nulls().unique()
    codes = distinct.str.contains("^[A-Z]{2}$").sum()
    return codes >= 2 and 2 * codes >= len(distinct)


def _are_digit_codes(text: pl.Series) -> bool:
    """Spot postcodes and account numbers, which lose zeros or digits when read as numbers."""
    return text.str.contains(r"^(0\d+|\d{19,})$").any() and text.str.contains(r"^\d+$").all()


def _shared_unit(text: pl.Series) -> str:
    """Return the one unit that the numbers are written in, if there is one."""
    units = split_unit(text)[1]
    units = units.filter(units != "")
    if units.is_empty():
        return ""
    unit = units.mode().min()
    is_symbol = not str(unit).isalpha()
    return str(unit) if is_symbol or (units == unit).sum() >= 0.9 * len(text) else ""


def _whole_if_written_so(numbers: pl.Series, text: pl.Series) -> pl.Series:
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == numbers.null_count() else numbers


def _are_slips(strays: pl.Series, values: pl.Series) -> bool:
    """Tell mistakes in a column of numbers from signs that it is a column of categories."""
    read = values.count()
    if len(strays) > 1 and 2 * strays.str.contains(CODE).sum() > len(strays):
        return False
    if values.drop_nulls().n_unique() <= FEW_VALUES:
        return len(strays) == 1 and read > 1
    return len(strays) <= MAX_STRAY_SHARE * read or strays.n_unique() <= 3
