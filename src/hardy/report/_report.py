"""The result of an audit or a fit."""

import html
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from hardy._files import check_outputs, replacing
from hardy._findings import SEVERITIES, Finding
from hardy._types import Task
from hardy.diagnose import DomainTable, Evaluation, SubgroupTable
from hardy.report._advice import next_steps
from hardy.report._html import page
from hardy.report._text import subject, summary, verdict
from hardy.shift import Shift
from hardy.subgroups import Estimate
from hardy.tables import as_columns, write_table

Writer = Callable[[Path], object]

LEADING = {
    "leak": 0,
    "deploy-score": 1,
    "suspect-labels": 1,
    "suspect-values": 1,
    "split": 2,
}  # within a severity


@dataclass(repr=False)
class Report:
    """What hardy found in a table. It shows itself in a notebook, and prints as a summary.

    Attributes
    ----------
    rows, columns
        The table's number of rows, and its column names.
    findings
        Each `Finding`, the most important first.
    suspects
        The rows whose target is likeliest to be wrong, ranked, as a polars frame. `row` counts
        the table's rows from 1.
    evaluation
        hardy's model beside a plain one on held-out rows; None without a target or enough rows.
    subgroups
        Scores for each named subgroup column, and for their crossings.
    slices
        Rules on the inputs under which the model is weak, with their scores, or None.
    domains
        Scores with each domain left out of training, or None.
    shift
        The `Shift` to the deployment rows, or None.
    method
        How the model was made, a sentence for each step.
    """

    rows: int
    columns: list[str]
    findings: list[Finding]
    source: Path | None = None
    target: str | None = None
    task: Task | None = None
    inputs: list[str] = field(default_factory=list)
    suspects: pl.DataFrame = field(default_factory=pl.DataFrame)
    evaluation: Evaluation | None = None
    subgroups: list[SubgroupTable] = field(default_factory=list)
    slices: SubgroupTable | None = None
    domains: DomainTable | None = None
    shift: Shift | None = None
    method: list[str] = field(default_factory=list)
    demo: str | None = None

    FILES = ("report.html", "report.json", "suspects.csv")

    def __post_init__(self) -> None:
        self.findings = sorted(
            self.findings,
            key=lambda f: (-SEVERITIES.index(f.severity), LEADING.get(f.kind, 3), -f.rows),
        )

    @property
    def verdict(self) -> str:
        """The state of the table and of the model, in two or three sentences."""
        return " ".join(verdict(self))

    @property
    def next_steps(self) -> list[str]:
        """What to do about the gravest findings, in order."""
        return next_steps(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the content of `report.json`."""
        findings = [asdict(finding) for finding in self.findings]
        return as_json(
            {
                "rows": self.rows,
                "columns": self.columns,
                "target": self.target,
                "task": self.task,
                "inputs": self.inputs,
                "verdict": self.verdict,
                "next_steps": self.next_steps,
                "findings": [{k: v for k, v in f.items() if k != "plot"} for f in findings],
                "evaluation": self.evaluation and asdict(self.evaluation),
                "subgroups": [asdict(table) for table in self.subgroups],
                "slices": self.slices and asdict(self.slices),
                "domains": self.domains and asdict(self.domains),
                "shift": self.shift
                and {k: v for k, v in asdict(self.shift).items() if k != "findings"},
                "method": self.method,
            }
        )

    def to_html(self) -> str:
        """Return one page that needs no network and runs no script."""
        return page("report.html", report=self, subject=subject(self), verdict=verdict(self))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page (`.html`), data (`.json`) or suspects (`.csv`), or a folder of all."""
        path = Path(path)
        by_suffix = {file.suffix: write for file, write in self.writers(Path()).items()}
        write = by_suffix.get(path.suffix.lower())
        self.write({path: write} if write else self.writers(path))

    def writers(self, folder: Path) -> dict[Path, Writer]:
        """Return each of the report's files in `folder`, with the function that writes it."""
        shown, data, suspects = (folder / name for name in self.FILES)
        return {
            shown: lambda path: path.write_text(self.to_html(), "utf-8"),
            data: lambda path: path.write_text(json.dumps(self.to_dict(), indent=2), "utf-8"),
            suspects: lambda path: write_table([as_columns(self.suspects, [])], path),
        }

    def write(self, writers: Mapping[Path, Writer]) -> None:
        """Write all the files or none of them, and never over the table."""
        check_outputs(writers, [self.source] if self.source else [])
        with replacing(*writers) as drafts:
            for write, draft in zip(writers.values(), drafts, strict=True):
                write(draft)

    def __repr__(self) -> str:
        return "\n".join(summary(self))

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox title="hardy report" srcdoc="{html.escape(self.to_html())}" '
            'style="width:100%;height:720px;border:0"></iframe>'
        )


def as_json(value: Any) -> Any:
    """Turn tuples into lists, and the NaN and infinity that JSON lacks into null."""
    if isinstance(value, Estimate):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
