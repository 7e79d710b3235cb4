"""Writing tables that are safe to open in a spreadsheet."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from hardy._errors import InputError
from hardy._types import Array, Floats
from hardy.tables._frames import Columns, as_frame, as_series

SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
FORMULA = r"^\s*[-+=@\uFF1D\uFF0B\uFF0D\uFF20]|^[\t\r]"
HARMLESS = r"^\s*[-+]?[\d.,]*([eE][-+]?\d+)?\s*$"  # a number, or a bare sign


def check_format(path: Path) -> None:
    if path.suffix.lower() not in {*SEPARATORS, ".parquet"}:
        raise InputError(f"Cannot write {path.suffix} files; end -o in .csv, .tsv or .parquet.")


def prediction_columns(classes: Array, chances: Floats) -> Columns:
    columns = {"prediction": as_series(classes).gather(chances.argmax(axis=1))}
    labelled = zip(classes, chances.T, strict=True)
    return columns | {f"probability_{label}": pl.Series(p) for label, p in labelled}


def write_table(batches: Iterable[Columns], path: Path, suffix: str = ".csv") -> None:
    """Write the batches one after another, holding only one in memory."""
    if suffix.lower() == ".parquet":
        _write_parquet(batches, path)
        return
    separator = SEPARATORS[suffix.lower()]
    with path.open("w", encoding="utf-8", newline="") as file:
        for i, batch in enumerate(batches):
            if i == 0:
                header = _defused([pl.Series(list(batch))]).transpose()
                file.write(header.write_csv(include_header=False, separator=separator))
            rows = _defused(batch.values())
            file.write(rows.write_csv(include_header=False, separator=separator))


def _write_parquet(batches: Iterable[Columns], path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts = []
        try:
            for i, batch in enumerate(batches):
                parts.append(Path(folder, f"{i}.parquet"))
                as_frame(batch).write_parquet(parts[-1])
            pl.scan_parquet(parts, glob=False).sink_parquet(path)
        except pl.exceptions.ComputeError as error:  # how polars reports a full disk
            raise OSError(str(error).splitlines()[0]) from error


def _defused(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = pl.col(pl.String)
    runs = text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)
    safe = pl.when(runs).then(text.str.replace("^", "'")).when(text != "").then(text)
    return as_frame({str(j): cells for j, cells in enumerate(columns)}).with_columns(safe)
