"""Files to tables, whole or in batches."""

import gzip
import os
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from hardy._errors import InputError
from hardy._findings import Finding
from hardy._progress import announce
from hardy._words import percent
from hardy.tables._categories import as_words
from hardy.tables._cells import compacted, interpret
from hardy.tables._frames import Columns, as_columns, as_frame, name_columns
from hardy.tables._layout import split_header
from hardy.tables._limits import check_cells, check_columns
from hardy.tables._rows import Row, delimited_rows, json_records, lines_of, open_text, sheet_rows
from hardy.tables._spelling import DateOrder, Decimal, Spelling

BATCH_CELLS = 500_000
WIDE = 1000  # past this many columns a batch keeps its rows, as each column of it has a fixed cost
LARGE_CELLS = 10_000_000  # from here on, numbers are not kept as the text that they came in
JSON_BATCH_ROWS = 20_000
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}
PARQUET = {".parquet", ".pq"}


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say to settle how a file is read. See `read_table`."""

    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: Decimal | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError("--separator must be one character such as ';', or 'tab'.")
        if self.header_row is not None and self.header_row < 0:
            raise InputError("--header-row must be a line number from 1, or 0 for no header.")

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.decimal, self.date_order)


@dataclass
class Table:
    """A user's cells as they were written, with where they came from."""

    columns: Columns
    lines: pl.Series | None = None  # each row's line in a text file, or row in a sheet
    notes: list[Finding] = field(default_factory=list)
    spelling: Spelling = field(default_factory=Spelling)  # as far as the user stated it
    source: Path | None = None
    share: float = 1  # of a batch: how much of its file has been read

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def read_table(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: Decimal | None = None,
    date_order: DateOrder | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, Parquet, Excel or JSON Lines file as people save them.

    Columns of numbers, dates and booleans get those types, and markers such as ``?`` and ``NA``
    become null. A column of numbers with stray words in it stays text, so that nothing is lost.
    Lines that are left out, such as titles and totals, are named in a warning.

    Parameters
    ----------
    path
        The file. Text files may be gzipped (``.csv.gz``).
    separator
        The character between cells, or ``"tab"``.
    header_row
        The line that holds the column names, counted from 1, or 0 if none does.
    sheet
        The name of a workbook's sheet.
    encoding
        Needed for text that is not UTF-8 and has no byte-order mark, such as ``"cp1252"``.
    decimal
        ``"."`` or ``","``: settles numbers such as ``1,234``.
    date_order
        ``"dmy"`` or ``"mdy"``: settles dates such as ``01/02/2024``.

    Raises
    ------
    InputError
        If the file is unreadable, or ambiguous in a way that the options leave open.
    """
    options = ReadOptions(separator, header_row, sheet, encoding, decimal, date_order)
    table = load_table(Path(path), options)
    spelling = table.spelling.completed_from(table.columns.values())
    for note in table.notes:
        if note.rows:
            warnings.warn(note.message, stacklevel=2)
    readings = {name: interpret(name, cells, spelling) for name, cells in table.columns.items()}
    return as_frame({name: r.text if len(r.strays) else r.values for name, r in readings.items()})


def as_table(source: Any, options: ReadOptions | None = None) -> Table:
    """Take a path, a frame, an array or a table."""
    if isinstance(source, Table):
        return source
    options = options or ReadOptions()
    if isinstance(source, str | PathLike):
        return load_table(Path(source), options)
    notes: list[Finding] = []
    return Table(as_columns(source, notes), notes=notes, spelling=options.spelling)


def load_table(path: Path, options: ReadOptions) -> Table:
    notes: list[Finding] = []
    batches: list[Table] = []
    held, spelling = 0, options.spelling
    for batch in read_batches(path, options, notes):
        held += len(batch) * len(batch.columns)
        check_cells(path, held / batch.share)
        if held > LARGE_CELLS * batch.share and batch.lines is not None:
            spelling = spelling.completed_from(batch.columns.values()) if not batches else spelling
            batch.columns = {n: compacted(n, c, spelling) for n, c in batch.columns.items()}
        batches.append(batch)
        announce(f"Reading the table, {percent(batch.share)}")
    gaps = [pl.Series(dtype=pl.String).clear(len(batch)) for batch in batches]
    columns = {
        name: pl.concat(
            _alike([b.columns.get(name, g) for b, g in zip(batches, gaps, strict=True)])
        )
        for name in dict.fromkeys(name for batch in batches for name in batch.columns)
    }
    for j, (name, cells) in enumerate(list(columns.items()), start=1):
        if name == f"column_{j}" and cells.dtype == pl.String and (cells == "").all():
            del columns[name]  # a margin, or a separator that ends each line
    lines = [batch.lines for batch in batches if batch.lines is not None]
    return Table(columns, pl.concat(lines) if lines else None, notes, spelling, path.absolute())


def _alike(parts: list[pl.Series]) -> list[pl.Series]:
    """Numbers become text again if any batch of their column held something else."""
    kinds = {part.dtype for part in parts}
    if len(kinds) == 1:
        return parts
    return [as_words(part) if pl.String in kinds else part.cast(pl.Float64) for part in parts]


def read_batches(path: Path, options: ReadOptions, notes: list[Finding]) -> Iterator[Table]:
    """Yield a file's rows a batch at a time. `notes` is complete once they are exhausted."""
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}; give the path of a CSV, Parquet, Excel or JSONL file.")
    rows = 0
    try:
        for batch in _batches(path, options, notes):
            rows += len(batch)
            yield batch
    except UnicodeError:
        raise InputError(
            f"{path} is not {options.encoding or 'UTF-8'} text; name its encoding, such as "
            "--encoding cp1252 for a Western European Windows export."
        ) from None
    except (gzip.BadGzipFile, zlib.error, EOFError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is damaged or misnamed ({cause}); export it again.") from None
    if not rows:
        raise InputError(f"{path} has no rows of data; check the export that made it.")


def _batches(path: Path, options: ReadOptions, notes: list[Finding]) -> Iterator[Table]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in PARQUET:
        yield from _parquet_batches(path, notes)
    elif suffix in WORKBOOKS:
        yield from _grid_batches(sheet_rows(path, options.sheet, notes), options, notes)
    else:
        try:
            text = open_text(path, options.encoding)
        except LookupError:
            raise InputError(f"--encoding {options.encoding} is unknown; try cp1252.") from None
        with text:
            lines, size = lines_of(text), path.stat().st_size
            if suffix in JSON_LINES:
                batches = _json_batches(json_records(lines))
            else:
                batches = _grid_batches(delimited_rows(lines, options.separator), options, notes)
            for batch in batches:
                yield replace(batch, share=os.lseek(text.fileno(), 0, os.SEEK_CUR) / size)


def _parquet_batches(path: Path, notes: list[Finding]) -> Iterator[Table]:
    scan = pl.scan_parquet(path, glob=False)
    check_columns(width := len(scan.collect_schema()))
    size, rows = 4 * BATCH_CELLS // max(width, 1) + 1, scan.select(pl.len()).collect().item()
    for start in range(0, rows, size):
        columns = as_columns(scan.slice(start, size).collect(), [] if start else notes)
        yield Table(columns, share=min((start + size) / rows, 1))


def _grid_batches(
    rows: Iterator[Row], options: ReadOptions, notes: list[Finding]
) -> Iterator[Table]:
    header, rows = split_header(rows, options.header_row, notes)
    names = name_columns(header, notes)
    while names:
        lines: list[int] = []
        cells: list[str] = []
        for line, row in islice(rows, BATCH_CELLS // min(len(names), WIDE) + 1):
            lines.append(line)
            cells += row
        if not lines:
            return
        flat = pl.Series(cells, dtype=pl.String)
        columns = {name: flat.gather_every(len(names), j) for j, name in enumerate(names)}
        yield Table(columns, pl.Series(lines))


def _json_batches(records: Iterator[tuple[int, dict[str, str | None]]]) -> Iterator[Table]:
    keys: dict[str, None] = {}
    while batch := list(islice(records, JSON_BATCH_ROWS)):
        for _, record in batch:
            keys.update(dict.fromkeys(record))
        check_columns(len(keys))
        columns = {
            name: pl.Series([record.get(key) for _, record in batch], dtype=pl.String)
            for name, key in zip(name_columns(keys, []), keys, strict=True)
        }
        yield Table(columns, pl.Series([line for line, _ in batch]))
