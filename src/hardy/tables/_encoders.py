"""One encoder for each kind of column: what was decided at fit, replayed at prediction.

`encode` takes cells of any type and returns their features, with the cells that it could not use.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from hardy._types import Floats
from hardy.tables._categories import as_words, loose, tally
from hardy.tables._cells import MARKERS, NUMBER_MARKERS, trim, without
from hardy.tables._frames import as_floats
from hardy.tables._sparse import SparseEncoder
from hardy.tables._spelling import (
    Spelling,
    plain_numbers,
    read_dates,
    read_numbers,
    read_serial_dates,
)

MANY_LEVELS = 100
MAX_LEVELS = 10_000
MAX_TERMS = 40_000
MAX_WORD_LENGTH = 24
TEXT_CHUNK_ROWS = 20_000
TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
TOKEN = rf"{UNSPACED}|[\w&&[^{UNSPACED}]]+"
MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class NumberEncoder:
    name: str
    unit: str = ""
    width = 1

    def encode(self, cells: pl.Series, spelling: Spelling) -> tuple[Floats, pl.Series]:
        numbers, unread = cells, cells.clear()
        if cells.dtype == pl.String and (plain := plain_numbers(cells, spelling)) is not None:
            numbers = plain
        elif cells.dtype == pl.String or cells.dtype.is_temporal():
            text = without(trim(cells.cast(pl.String)), NUMBER_MARKERS)
            numbers = read_numbers(self.name, text, self.unit, spelling)
            if numbers.null_count() > text.null_count():
                numbers = numbers.fill_null(
                    text.str.to_lowercase().replace_strict(TRUTHS, default=None)
                )
                unread = text.filter(numbers.is_null()).drop_nulls()
        return as_floats(numbers)[:, None], unread


@dataclass(frozen=True)
class CategoryEncoder:
    name: str
    levels: list[str]
    width = 1

    @classmethod
    def learn(cls, name: str, words: pl.Series) -> Self:
        counts = tally(words)
        least = 1 if len(counts) <= MANY_LEVELS else 2
        return cls(name, [level for level, n in counts.items() if n >= least][:MAX_LEVELS])

    def encode(self, cells: pl.Series, spelling: Spelling) -> tuple[Floats, pl.Series]:
        written = as_words(cells)
        distinct = written.unique().drop_nulls()
        words = trim(distinct)
        codes = self._look_up(words)
        unseen = distinct.filter(codes.is_null() & without(words, MARKERS).is_not_null())
        positions = written.cast(pl.Enum(distinct)).to_physical()
        unread = written.filter(written.is_in(unseen.implode())) if len(unseen) else unseen
        return codes.gather(positions).to_numpy()[:, None], unread

    def _look_up(self, words: pl.Series) -> pl.Series:
        exact = {level: code for code, level in enumerate(self.levels)}
        codes = [exact.get(word) for word in words]
        if None in codes:
            rivals = Counter(map(loose, self.levels))
            alike = {loose(level): exact[level] for level in exact if rivals[loose(level)] == 1}
            codes = [exact.get(word, word and alike.get(loose(word))) for word in words]
        return pl.Series(codes, dtype=pl.Float64)


@dataclass(frozen=True)
class DateEncoder:
    """Days since 1970, month, weekday and hour of the day."""

    name: str
    width = 4

    def encode(self, cells: pl.Series, spelling: Spelling) -> tuple[Floats, pl.Series]:
        moments, unread = cells, cells.clear()
        if not cells.dtype.is_temporal():
            text = without(trim(cells.cast(pl.String)), NUMBER_MARKERS)
            moments = read_dates(self.name, text, spelling).fill_null(read_serial_dates(text))
            unread = text.filter(moments.is_null()).drop_nulls()
        moments = as_moments(moments)
        parts = (
            moments.dt.epoch("us") / MICROSECONDS_A_DAY,
            moments.dt.month(),
            moments.dt.weekday(),
            moments.dt.hour() + moments.dt.minute() / 60,
        )
        return np.column_stack([part.cast(pl.Float64).to_numpy() for part in parts]), unread


def as_moments(dates: pl.Series) -> pl.Series:
    """Bring dates and moments to one type, in UTC where they have a time zone."""
    return dates.dt.epoch("us").cast(pl.Datetime("us"))


@dataclass(frozen=True)
class TextEncoder:
    """TF-IDF over the words, word pairs and four-letter pieces that occur in at least two rows."""

    name: str
    terms: list[str]
    rarity: Floats

    @property
    def width(self) -> int:
        return len(self.terms)

    @classmethod
    def learn(cls, name: str, text: pl.Series) -> Self:
        text = text.gather_every(len(text) // TEXT_CHUNK_ROWS + 1)
        counts = tally(_terms(text)["term"])
        terms = [term for term, n in counts.items() if n > 1][:MAX_TERMS]
        rows_with = np.array([counts[term] for term in terms], dtype=float)
        return cls(name, terms, 1 + np.log((1 + len(text)) / (1 + rows_with)))

    def encode(self, cells: pl.Series, spelling: Spelling) -> tuple[Any, pl.Series]:
        chunks = (cells.slice(at, TEXT_CHUNK_ROWS) for at in range(0, len(cells), TEXT_CHUNK_ROWS))
        return sparse.vstack([self._weigh(chunk) for chunk in chunks], format="csr"), cells.clear()

    def _weigh(self, cells: pl.Series) -> Any:
        position = pl.col("term").cast(pl.Enum(self.terms), strict=False).to_physical()
        found = (
            _terms(cells.cast(pl.String)).with_columns(position).drop_nulls().sort("row", "term")
        )
        rows, terms = found["row"].to_numpy(), found["term"].to_numpy()
        weights = self.rarity[terms]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        return sparse.csr_matrix((weights, (rows, terms)), (len(cells), self.width))


def _terms(text: pl.Series) -> pl.DataFrame:
    """List each row's distinct terms. Pieces have no accents, and start with `#`."""
    tokens = text.str.normalize("NFKC").str.to_lowercase().str.extract_all(TOKEN)
    words = tokens.to_frame("term").with_row_index("row").explode("term").drop_nulls()
    row, term = pl.col("row"), pl.col("term")
    pairs = words.with_columns(term + " " + term.shift(-1)).filter(row == row.shift(-1))

    padded = " " + term.str.normalize("NFD").str.replace_all(r"[\u0300-\u036f]", "") + " "
    starts = pl.int_ranges(pl.col("padded").str.len_chars().clip(4, MAX_WORD_LENGTH) - 3)
    of_word = words.select(term.unique()).with_columns(padded=padded).with_columns(start=starts)
    of_word = of_word.explode("start").select(
        term, piece="#" + pl.col("padded").str.slice("start", 4)
    )
    pieces = words.join(of_word, on="term").select(row, term="piece")
    return pl.concat([words, pairs, pieces]).unique()


TermEncoder: TypeAlias = TextEncoder | SparseEncoder  # their features are sparse
Encoder: TypeAlias = NumberEncoder | CategoryEncoder | DateEncoder | TermEncoder
