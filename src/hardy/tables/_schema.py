"""A model's record of its input columns."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from hardy._errors import InputError
from hardy._features import Features
from hardy._layout import Layout
from hardy._types import Ints
from hardy._words import agree, count, names, quote
from hardy.tables._encoders import CategoryEncoder, DateEncoder, Encoder, TermEncoder
from hardy.tables._frames import Columns, match_column
from hardy.tables._keys import has_id_name
from hardy.tables._spelling import Spelling


@dataclass
class Unused:
    """The cells that counted as missing at prediction, by column, with one example of each."""

    cells: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def messages(self) -> list[str]:
        return [
            f"{quote(name)} has {count(n, 'value')} {self.reasons[name]}, such as "
            f"{quote(self.examples[name])}; "
            f"{agree(n, 'it counts', 'they count')} as missing."
            for name, n in self.cells.items()
        ]


@dataclass(frozen=True)
class Schema:
    encoders: list[Encoder]  # those for free text come last
    spelling: Spelling
    identifiers: list[str]

    @property
    def names(self) -> list[str]:
        return [encoder.name for encoder in self.encoders]

    @property
    def owners(self) -> Ints:
        """For each stacked feature, the position of the column that it comes from."""
        return np.repeat(np.arange(len(self.encoders)), [e.width for e in self.encoders])

    @property
    def layout(self) -> Layout:
        dates = [at for at, encoder in enumerate(self.encoders) if isinstance(encoder, DateEncoder)]
        return Layout(self.names, self.owners, tuple(np.searchsorted(self.owners, dates).tolist()))

    def read(self, columns: Columns, unused: Unused) -> Features:
        """Select and encode the columns of a whole table."""
        inputs = self.select(columns)
        return self.encode(
            inputs, Spelling().completed_from(inputs.values()) | self.spelling, unused
        )

    def select(self, columns: Columns) -> Columns:
        """Find the input columns by name, and return them under the names they had at fit."""
        others = columns.keys() - self.names
        found = {n: n if n in columns else match_column(n, others) for n in self.names}
        if missing := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"The model needs the {agree(len(missing), 'column', 'columns')} {names(missing)}, "
                "which this table lacks; a column that is unknown may be left empty."
            )
        return {name: columns[match] for name, match in found.items() if match is not None}

    def identify(self, columns: Columns) -> list[str]:
        """Name the columns that say which row is which."""
        known = {match_column(name, columns) for name in self.identifiers}
        inputs = {match_column(name, columns) for name in self.names}
        return [n for n in columns if n in known or (has_id_name(n) and n not in inputs)]

    def encode(self, columns: Columns, spelling: Spelling, unused: Unused) -> Features:
        """Encode the selected columns, adding to `unused` the cells that count as missing."""
        rows = len(next(iter(columns.values())))
        width = sum(e.width for e in self.encoders if not isinstance(e, TermEncoder))
        values, terms, categorical, at = np.empty((rows, width), order="F"), [], [], 0
        for encoder in self.encoders:
            block, unread = encoder.encode(columns[encoder.name], spelling)
            if isinstance(encoder, TermEncoder):
                terms.append(block)
                continue
            is_category = isinstance(encoder, CategoryEncoder)
            if is_category:
                categorical.append(at)
            values[:, at : at + encoder.width] = block
            at += encoder.width
            if len(unread):
                _note_unread(encoder.name, len(unread), unread[0], rows, is_category, unused)
        stacked = sparse.hstack(terms, format="csr") if terms else None
        return Features(values, tuple(categorical), stacked)


def _note_unread(name: str, n: int, example: str, rows: int, new: bool, unused: Unused) -> None:
    if not new and 2 * n > rows:
        raise InputError(
            f"Most values of {quote(name)}, such as {quote(example)}, are not the kind of number "
            "or date that the model was trained on; write them as in the training table."
        )
    unused.reasons[name] = "that training saw rarely or never" if new else "that could not be read"
    unused.cells[name] += n
    unused.examples.setdefault(name, example)
