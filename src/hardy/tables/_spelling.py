"""Numbers and dates as people spell them.

Each cell is read both ways (decimal point and comma; day first and month first). Most cells allow
one reading only, and those settle the cells that allow two.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

import polars as pl

from hardy._errors import InputError
from hardy._words import quote

Decimal: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy"]
Way = TypeVar("Way", Decimal, DateOrder)

SAMPLE_CELLS = 1000
SERIAL_OF_1970 = 25_569
CURRENCY = r"[\p{Sc}]"
WITH_UNIT = rf"^([-+]?)({CURRENCY}?) ?([-+]?[\d.,' ]*\d) ?({CURRENCY}|%|[\p{{L}}°][\p{{L}}°/]*)?$"
DATE = r"(?:\d{1,4}|[a-z]{3,9}\.?)[-/. ]+(?:\d{1,2}|[a-z]{3,9}\.?)[-/., ]+\d{1,4}|\d{4}-\d\d"
DATE_AND_TIME = rf"^({DATE})(?:[t, ]+(\d{{1,2}}:\d.*))?$"
VERSION = r"^(\d\.\d+|\d+\.\d)\.\d\d?$"  # 1.2.10 is not a date
CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%p", "%I:%M%p", "%H:%M:%S%.f%#z", "%H:%M%#z")


@dataclass(frozen=True)
class Spelling:
    """A table's conventions, where they are known."""

    decimal: Decimal | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {quote(self.decimal)}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order must be dmy or mdy, not {quote(self.date_order)}.")

    def __or__(self, other: "Spelling") -> "Spelling":
        return Spelling(self.decimal or other.decimal, self.date_order or other.date_order)

    def completed_from(self, columns: Iterable[pl.Series]) -> "Spelling":
        """Fill in the conventions that the text in `columns` shows."""
        samples = [sample(cells) for cells in columns if cells.dtype == pl.String]
        if not samples:
            return self
        text = pl.concat(samples).unique().str.strip_chars()
        text = text.filter((text.str.len_bytes() < 40) & text.str.contains(r"\d[-/.,]\d"))
        numbers, dates = _number_readings(split_unit(text)[0]), _date_readings(text)
        return self | Spelling(_evident(numbers), _evident(dates))


def sample(cells: pl.Series) -> pl.Series:
    return cells.gather_every(len(cells) // SAMPLE_CELLS + 1)


def split_unit(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Split cells such as `$5` and `5 kg` into figure and unit, which is empty if absent."""
    text = text.str.normalize("NFKC").str.replace_many(["\u2212", "\u2019"], ["-", "'"])
    sign, before, figure, after = text.str.extract_groups(WITH_UNIT).struct.unnest()
    unit = before.fill_null("") + after.fill_null("")
    return (sign + figure).fill_null(text).alias(""), unit.alias("")


def is_finite(floats: pl.Series) -> bool:
    """Say quickly that no cell is NaN or infinite. A sum that overflows also gives False."""
    return math.isfinite(floats.sum())


def plain_numbers(text: pl.Series, spelling: Spelling) -> pl.Series | None:
    """Read text that is all gaps and numbers as programs write them, which needs no more care."""
    if spelling.decimal == ",":
        return None
    for part in (text.head(20), text):
        numbers = part.cast(pl.Float64, strict=False)
        if (gaps := numbers.null_count() - part.null_count()) and gaps > (part == "").sum():
            return None
    return numbers if is_finite(numbers) else None


def read_numbers(name: str, text: pl.Series, unit: str, spelling: Spelling) -> pl.Series:
    """Read each cell as a number, bare or in `unit`; those that are not become null."""
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count() and spelling.decimal != ",":
        return plain.fill_nan(None)
    figures, units = split_unit(text)
    readings = _number_readings(figures.set(~units.is_in(["", unit]), None))
    no_commas = not figures.str.contains(r"\d,\d").any()
    way = _evident(readings) or spelling.decimal or ("." if no_commas else None)
    return _settle(name, text, readings, way, "--decimal . or --decimal ,")


def read_dates(name: str, text: pl.Series, spelling: Spelling) -> pl.Series:
    """Read each cell as a date or moment, in UTC if it has an offset; others become null."""
    distinct = text.unique(maintain_order=True).drop_nulls()
    readings = _date_readings(distinct)
    way = _evident(readings) or spelling.date_order
    moments = _settle(name, distinct, readings, way, "--date-order dmy or --date-order mdy")
    return text.replace_strict(distinct, moments, default=None, return_dtype=moments.dtype)


def read_serial_dates(text: pl.Series) -> pl.Series:
    """Read the five-digit day counts that a spreadsheet shows once it loses a date's format."""
    days = text.str.extract(r"^(\d{5}(?:\.\d+)?)$").cast(pl.Float64, strict=False)
    seconds = ((days - SERIAL_OF_1970) * 86_400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(pl.Datetime("us"))


def looks_like_date(text: pl.Series) -> pl.Series:
    first, second = _date_readings(text).values()
    return first.is_not_null() | second.is_not_null()


def _number_readings(figures: pl.Series) -> dict[Decimal, pl.Series]:
    def read(decimal: str, group: str) -> pl.Series:
        marks = f"[{group}' ]"
        fraction = rf"({re.escape(decimal)}\d*)?"
        grouped = figures.str.contains(
            rf"^[-+]?[1-9]\d{{0,2}}({marks}\d\d\d?)*{marks}\d{{3}}{fraction}$"
        )
        bare = figures.str.replace_all(marks, "").zip_with(grouped.fill_null(False), figures)
        bare = bare.str.replace(group, "?", literal=True).str.replace(decimal, ".", literal=True)
        return bare.cast(pl.Float64, strict=False).fill_nan(None)

    return {".": read(".", ","), ",": read(",", ".")}


def _date_readings(text: pl.Series) -> dict[DateOrder, pl.Series]:
    day, clock = text.str.to_lowercase().str.extract_groups(DATE_AND_TIME).struct.unnest()
    if not day.count():
        return {"dmy": _parse(day, []), "mdy": _parse(day, [])}
    day = day.str.replace(VERSION, "").str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
    day = day.str.replace_all(r"[-/., ]+", "/").str.replace(r"\bsept\b", "sep")
    clock = clock.str.replace(r"(z|utc)$", "+00").str.replace_all(" ", "").fill_null("0:00")
    on_day_zero = _parse("1970/1/1 " + clock, [f"%Y/%m/%d {form}" for form in CLOCKS])
    since_midnight = on_day_zero.dt.epoch("us").cast(pl.Duration("us"))

    def read(*forms: str) -> pl.Series:
        return _parse(day, forms) + since_midnight

    either = ("%Y/%m/%d", "%Y/%B/%d", "%d/%B/%y", "%d/%B/%Y", "%B/%d/%y", "%B/%d/%Y")
    return {
        "dmy": read("%d/%m/%y", "%d/%m/%Y", *either),
        "mdy": read("%m/%d/%y", "%m/%d/%Y", *either),
    }


def _parse(text: pl.Series, forms: Iterable[str]) -> pl.Series:
    """Parse each cell by the first form that gives it a four-digit year."""
    moments = pl.Series(dtype=pl.Datetime("us")).clear(len(text))
    for form in forms:
        if moments.null_count() == text.null_count():
            break
        parsed = text.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
        moments = moments.fill_null(parsed.set((parsed.dt.year() < 1000).fill_null(False), None))
    return moments


def _evident(readings: dict[Way, pl.Series]) -> Way | None:
    """Return the convention of nearly all the cells that allow one reading only."""
    (one, first), (other, second) = readings.items()
    for_one = (first.is_not_null() & second.is_null()).sum()
    for_other = (second.is_not_null() & first.is_null()).sum()
    return one if for_one > 10 * for_other else other if for_other > 10 * for_one else None


def _settle(
    name: str, text: pl.Series, readings: dict[Way, pl.Series], way: Way | None, cure: str
) -> pl.Series:
    first, second = (readings[key] for key in sorted(readings, key=lambda key: key != way))
    torn = (first != second).fill_null(False)
    if way is None and torn.any():
        at = torn.arg_true()[0]
        a, b = (str(r[at]).removesuffix(" 00:00:00").removesuffix(".0") for r in (first, second))
        raise InputError(
            f"In column {quote(name)}, {quote(text[at])} could mean {a} or {b}; "
            f"settle it with {cure}"
        )
    return first.fill_null(second)
