"""Deciding what each column of a training table is, and saying what was decided."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from hardy._errors import InputError
from hardy._features import Features
from hardy._findings import Finding
from hardy._types import Ints
from hardy._words import agree, count, names, percent, quote
from hardy.tables._categories import as_words, merge_spellings, tally
from hardy.tables._cells import Reading, interpret, read_words
from hardy.tables._encoders import (
    UNSPACED,
    CategoryEncoder,
    DateEncoder,
    Encoder,
    NumberEncoder,
    TermEncoder,
    TextEncoder,
)
from hardy.tables._frames import Columns
from hardy.tables._keys import is_entity_id, is_row_id, pick_time
from hardy.tables._schema import Schema, Unused
from hardy.tables._sparse import SparseEncoder, is_packed
from hardy.tables._spelling import Spelling, is_finite, sample
from hardy.tables._splits import number_rows, repeats_by_chance


@dataclass
class Survey:
    schema: Schema
    inputs: Columns = field(default_factory=dict)  # typed
    entity: Columns = field(default_factory=dict)  # the repeated ID, if one was noticed
    time: Columns = field(default_factory=dict)  # the date of each row, if one was noticed
    findings: list[Finding] = field(default_factory=list)

    @cached_property
    def distinct(self) -> Ints:
        return number_rows(self.inputs)

    @cached_property
    def copies(self) -> Ints:
        """Number the rows so that duplicates share a number, unless they coincide by chance."""
        copies = self.distinct
        return np.arange(len(copies)) if repeats_by_chance(self.inputs, copies) else copies

    def features(self) -> Features:
        if not self.inputs:
            raise InputError(
                "No column is left to learn from, as all are empty, constant, IDs or given another "
                "role; add one, or name one in --keep."
            )
        return self.schema.encode(self.inputs, self.schema.spelling, Unused())


def survey_columns(
    columns: Columns, spelling: Spelling, keep: Collection[str], categorical: Collection[str]
) -> Survey:
    """Type the columns, set aside IDs and constants, and learn an encoder for each of the rest.

    Columns named in `keep` or `categorical` are never taken for IDs, entities or times.
    """
    survey = Survey(Schema([], spelling, []))
    readings, constant, named = {}, [], {*keep, *categorical}
    for name, cells in columns.items():
        reading = read_words(cells) if name in categorical else interpret(name, cells, spelling)
        readings[name], values = reading, reading.values
        is_prose = name not in categorical and _is_prose(values)
        may_be_key = not is_prose and name not in named and len(columns) > 1
        if _is_constant(values):
            constant.append(name)
        elif not (may_be_key and _set_aside_key(name, values, survey)):
            _add_input(name, reading, is_prose, name in categorical, survey)
    survey.schema.encoders.sort(key=lambda encoder: isinstance(encoder, TermEncoder))

    if time := pick_time({n: v for n, v in survey.inputs.items() if n not in keep}):
        survey.time[time] = survey.inputs[time]
    note_readings(readings, survey.findings)
    if constant:
        n = len(constant)
        message = (
            f"{names(constant)} {agree(n, 'is', 'are')} empty or the same in every row, and "
            f"{agree(n, 'was', 'were')} left out."
        )
        survey.findings.append(Finding("constant-column", "info", message, tuple(constant)))
    return survey


def _is_constant(values: pl.Series) -> bool:
    return all(part.n_unique() <= 1 for part in (values.head(100), values))


def _is_prose(values: pl.Series) -> bool:
    if values.dtype != pl.String:
        return False
    some = sample(values.drop_nulls())
    words = some.str.count_matches(r"\S+") + some.str.count_matches(UNSPACED) / 3
    return float(words.sum()) >= 2.5 * len(some) and some.n_unique() > max(0.3 * len(some), 20)


def _set_aside_key(name: str, values: pl.Series, survey: Survey) -> bool:
    is_entity = is_entity_id(name, values)
    if not is_entity and not is_row_id(name, values):
        return False
    survey.schema.identifiers.append(name)
    if is_entity and not survey.entity:
        survey.entity[name] = values
    what = "the person or thing that a row is about" if is_entity else "rows"
    message = (
        f"{quote(name)} identifies {what} ({count(values.drop_nulls().n_unique(), 'value')} in "
        f"{count(len(values), 'row')}), so it is not an input; --keep makes it one."
    )
    survey.findings.append(Finding("id-column", "info", message, (name,)))
    return True


def _add_input(name: str, reading: Reading, is_prose: bool, is_coded: bool, survey: Survey) -> None:
    values = reading.values
    encoder: Encoder
    if is_packed(values):
        encoder = SparseEncoder.learn(name, values)
    elif is_prose and (text := TextEncoder.learn(name, values)).width:
        encoder = text
    elif is_coded or values.dtype == pl.String:
        values = merge_spellings(name, as_words(values), survey.findings)
        encoder = CategoryEncoder.learn(name, values)
    elif values.dtype.is_temporal():
        encoder = DateEncoder(name)
    else:
        encoder = NumberEncoder(name, reading.unit)
    survey.inputs[name] = values
    survey.schema.encoders.append(encoder)


def note_readings(readings: dict[str, Reading], notes: list[Finding]) -> None:
    """Report every cell whose value is not what was written in it."""
    if marked := {name: r.markers for name, r in readings.items() if len(r.markers)}:
        markers = tally(pl.concat(marked.values()))
        cells = sum(markers.values())
        message = (
            f"{names(markers)} {agree(len(markers), 'was', 'were')} read as missing in "
            f"{count(cells, 'cell')} of {names(marked)}."
        )
        notes.append(Finding("missing-markers", "info", message, tuple(marked)))
    if units := {name: r.unit for name, r in readings.items() if r.unit}:
        message = (
            f"{names(units)} {agree(len(units), 'was', 'were')} read as numbers, without the "
            f"{names(dict.fromkeys(units.values()))} written beside them."
        )
        notes.append(Finding("units", "info", message, tuple(units)))
    for name, reading in readings.items():
        values, strays = reading.values, reading.strays
        if values.dtype.is_float() and not is_finite(values):
            strays = pl.concat(
                [strays.cast(pl.String), as_words(values.filter(values.is_infinite()))]
            )
        if n := len(strays):
            kind = "dates" if values.dtype.is_temporal() else "numbers"
            message = (
                f"{quote(name)} holds {kind}, but {count(n, 'cell')} ({percent(n / len(values))}) "
                f"{agree(n, 'reads', 'read')} {names(tally(strays), 2)} and "
                f"{agree(n, 'counts', 'count')} as missing; mend {agree(n, 'it', 'them')}, or "
                "name the column in --categorical."
            )
            notes.append(Finding("unreadable-cells", "warning", message, (name,), n))
