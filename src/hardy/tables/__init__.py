"""Files and frames to checked arrays, and honest splits."""

from hardy.tables._context import (
    Context,
    filter_rows,
    halve,
    read_entities,
    read_flags,
    read_groupings,
    read_times,
    read_weights,
)
from hardy.tables._encoders import CategoryEncoder, DateEncoder, NumberEncoder, TextEncoder
from hardy.tables._frames import (
    Columns,
    Names,
    as_columns,
    as_floats,
    as_frame,
    as_grid,
    as_series,
    find_column,
    find_columns,
    is_frame,
    match_column,
    renamed_beside,
)
from hardy.tables._read import ReadOptions, Table, as_table, read_batches, read_table
from hardy.tables._schema import Schema, Unused
from hardy.tables._sparse import SparseEncoder, is_packed, sparse_columns, width_of
from hardy.tables._spelling import Spelling
from hardy.tables._splits import Split, link, number_rows, repeats_by_chance, split_rows
from hardy.tables._survey import Survey, survey_columns
from hardy.tables._target import Target, guess_task, read_target
from hardy.tables._write import check_format, prediction_columns, write_table

__all__ = [
    "CategoryEncoder",
    "Columns",
    "Context",
    "DateEncoder",
    "Names",
    "NumberEncoder",
    "ReadOptions",
    "Schema",
    "SparseEncoder",
    "Spelling",
    "Split",
    "Survey",
    "Table",
    "Target",
    "TextEncoder",
    "Unused",
    "as_columns",
    "as_floats",
    "as_frame",
    "as_grid",
    "as_series",
    "as_table",
    "check_format",
    "filter_rows",
    "find_column",
    "find_columns",
    "guess_task",
    "halve",
    "is_frame",
    "is_packed",
    "link",
    "match_column",
    "number_rows",
    "prediction_columns",
    "read_batches",
    "read_entities",
    "read_flags",
    "read_groupings",
    "read_table",
    "read_target",
    "read_times",
    "read_weights",
    "renamed_beside",
    "repeats_by_chance",
    "sparse_columns",
    "split_rows",
    "survey_columns",
    "width_of",
    "write_table",
]
