"""What hardy has to say about a table, as plain data."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Severity: TypeAlias = Literal["info", "warning", "serious"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "serious")


@dataclass(frozen=True)
class Histogram:
    """Counts between `edges`, and the part of each count that a finding is about."""

    label: str
    edges: list[float]
    counts: list[int]
    marked: list[int]


@dataclass(frozen=True)
class Bars:
    """A few named amounts, such as a score with and without some columns."""

    labels: list[str]
    values: list[float]
    texts: list[str]


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with a table, or that hardy did to it.

    Attributes
    ----------
    kind
        A stable name for programs, such as ``"fill-value"``.
    severity
        ``"info"``, ``"warning"`` or ``"serious"``.
    message
        One sentence for people.
    columns
        The columns concerned.
    rows
        How many rows are concerned; 0 if the finding is not about particular rows.
    plot
        The figures behind the picture in the report, if there is one.
    """

    kind: str
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()
    rows: int = 0
    plot: Histogram | Bars | None = field(default=None, repr=False)

    def reaches(self, level: Severity) -> bool:
        """Say whether this finding is at least as severe as `level`."""
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(level)
