"""The sizes past which a table is refused, before it can exhaust the memory."""

import zipfile
from pathlib import Path

from hardy._errors import InputError

MAX_COLUMNS = 100_000
MAX_CELLS = 2_000_000_000
MAX_LINE_LENGTH = 10_000_000
MAX_WORKBOOK_BYTES = 4 * 2**30


def check_columns(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and hardy reads at most {MAX_COLUMNS:,}; check "
            "that each row is on its own line, or pass a sparse matrix in Python."
        )


def check_cells(path: Path, cells: float) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{path} has over {MAX_CELLS:,} cells, the most that hardy holds in memory; "
            "fit on a sample of the rows. `hardy predict` takes any number."
        )


def check_workbook(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{path} unpacks to over 4 GB; export the sheet as CSV.")
