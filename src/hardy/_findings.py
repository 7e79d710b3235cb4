"""What hardy has to say about a table, as plain data."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Severity: TypeAlias = Literal["info", "warning", "serious"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "serious")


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
    """

    kind: str
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()
    rows: int = 0

    def reaches(self, level: Severity) -> bool:
        """Say whether this finding is at least as severe as `level`."""
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(level)
