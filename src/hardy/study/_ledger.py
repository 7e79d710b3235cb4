"""The finished fits: one small Parquet file each, which is either whole or absent."""

import io
from pathlib import Path

import polars as pl

from hardy._files import replacing
from hardy.study._fit import SCHEMA, Record


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, key: str) -> Record | None:
        """Return a fit's record; None if it has not finished, or its file was damaged since."""
        try:
            frame = pl.read_parquet((self.folder / f"{key}.parquet").read_bytes())
        except (FileNotFoundError, pl.exceptions.PolarsError):
            return None
        return frame.row(0, named=True) if frame.schema == SCHEMA and len(frame) == 1 else None

    def write(self, record: Record) -> None:
        content = io.BytesIO()
        as_results([record]).write_parquet(content)
        with replacing(self.folder / f"{record['key']}.parquet") as (draft,):
            draft.write_bytes(content.getvalue())


def as_results(records: list[Record]) -> pl.DataFrame:
    return pl.DataFrame(records, SCHEMA).fill_nan(None)
