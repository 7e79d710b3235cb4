"""Delimited text, workbooks and JSON Lines as streams of rows, each with its line number."""

import csv
import gzip
import io
import json
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TextIO, TypeAlias
from zipfile import BadZipFile

from hardy._errors import InputError
from hardy._findings import Finding
from hardy._words import names, quote
from hardy.tables._limits import MAX_COLUMNS, MAX_LINE_LENGTH, check_columns, check_workbook

Row: TypeAlias = tuple[int, list[str]]

SAMPLE_LINES = 200

# In order of preference: a comma inside a tab-separated file is likelier than the reverse.
DIALECTS: tuple[dict[str, Any], ...] = (
    {"delimiter": "\t"},
    {"delimiter": "\t", "quoting": csv.QUOTE_NONE},
    {"delimiter": ";"},
    {"delimiter": "|"},
    {"delimiter": ","},
)


def open_text(path: Path, encoding: str | None) -> TextIO:
    """Open a plain or gzipped file as UTF-8, or as its byte-order mark or `encoding` says."""
    raw = gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb")
    try:
        encoding = encoding or json.detect_encoding(raw.peek(4)[:4])
        return io.TextIOWrapper(raw, encoding=encoding)
    except BaseException:
        raw.close()
        raise


def lines_of(text: TextIO) -> Iterator[str]:
    while line := text.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(
                f"A line has over {MAX_LINE_LENGTH:,} characters; put each row on its own line."
            )
        yield line


def delimited_rows(text: Iterator[str], separator: str | None) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    head: list[str] = []
    length = 0
    while len(head) < SAMPLE_LINES and length < MAX_LINE_LENGTH and (first := next(text, "")):
        head.append(first)
        length += len(first)
    head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
    dialect = {"delimiter": separator} if separator else _best_dialect(head)
    reader = csv.reader(chain(head, text), skipinitialspace=True, strict=True, **dialect)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                check_columns(len(cells))
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} has a quotation mark that does not enclose a whole cell ({error}); "
            "mend that line, or name the right separator with --separator."
        ) from None


def _best_dialect(lines: list[str]) -> dict[str, Any]:
    """Pick the separator under which most lines have one and the same number of cells."""

    def agreement(dialect: dict[str, Any]) -> float:
        rows = csv.reader(lines, skipinitialspace=True, **dialect)
        widths = Counter(len(cells) for cells in rows if "".join(cells).strip())
        split = Counter({width: n for width, n in widths.items() if width > 1})
        if 2 * split.total() < widths.total() or not split:
            return 0
        return max(split.values()) / widths.total() - (_misquotes(lines, dialect) / widths.total())

    best = max(DIALECTS, key=agreement)
    if agreement(best) > 0:
        return best
    lines = [line.strip() for line in lines]
    return {"delimiter": " " if agreement({"delimiter": " "}) > 0.95 else "\x1f"}


def _misquotes(lines: list[str], dialect: dict[str, Any]) -> bool:
    reader = csv.reader(lines, skipinitialspace=True, strict=True, **dialect)
    try:
        list(reader)
    except csv.Error:
        return reader.line_num < len(lines)  # the sample may end inside a quoted cell
    return False


def sheet_rows(path: Path, sheet: str | None, notes: list[Finding]) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        check_workbook(path)
        with CalamineWorkbook.from_path(path) as book:
            present = book.sheet_names
            if sheet is not None and sheet not in present:
                raise InputError(
                    f"There is no sheet {quote(sheet)}; give --sheet one of {names(present, 10)}."
                )
            wanted = [sheet] if sheet else present
            sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in wanted}
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"{path} is not a readable workbook ({error}); save it again.") from None

    cells = {name: s.height * s.width if s.width > 1 else 0 for name, s in sheets.items()}
    chosen = max(sheets, key=lambda name: (cells[name], sheets[name].height))
    rivals = [name for name in sheets if 4 * cells[name] > cells[chosen]]
    if len(rivals) > 1:
        raise InputError(f"Sheets {names(rivals)} each hold a table; choose one with --sheet.")
    if sum(s.height > 0 for s in sheets.values()) > 1:
        message = f"Sheet {quote(chosen)} was read, being the largest; --sheet picks another."
        notes.append(Finding("sheet", "info", message))
    for line, values in enumerate(sheets[chosen].to_python(skip_empty_area=False), start=1):
        yield line, [_cell_text(value) for value in values]


def _cell_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def json_records(text: Iterator[str]) -> Iterator[tuple[int, dict[str, str | None]]]:
    """Yield each line's object with its values as text, and nested keys joined by dots."""
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
    for line, content in enumerate(text, start=1):
        if not content.strip():
            continue
        try:
            record = decode(content)
        except (json.JSONDecodeError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"Line {line} is not a JSON object; JSON Lines needs one whole object on each "
                "line, with no enclosing array, comments or trailing commas."
            )
        yield line, dict(_flatten(record))


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, " ".join(map(str, value))
        else:
            yield prefix + key, json.dumps(value) if isinstance(value, bool) else value
