"""A finished study."""

import io
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from hardy._files import replacing
from hardy._words import count, quote
from hardy.diagnose import Curve, format_score
from hardy.report import as_json, page
from hardy.study._choosing import Standing, frontiers, shortfalls, standings
from hardy.study._spread import Cost, Sensitivity, agreement, costs, sensitivities

SUMMARY_TABLES = 6


@dataclass(frozen=True)
class TableAnalysis:
    name: str
    metric: str
    standings: list[Standing]
    frontiers: dict[str, dict[str, Curve]]  # against the worst group and the disparity, by method

    def format(self, score: float) -> str:
        return format_score(self.metric, score) if np.isfinite(score) else "\u2013"


@dataclass(frozen=True)
class Analysis:
    """Gaps are in accuracy or, for RMSE, in shares of the table's median RMSE."""

    tables: list[TableAnalysis]
    behind: dict[str, float]  # each method's mean distance from the best on its tables
    shortfalls: dict[str, dict[str, float]]
    agreement: dict[str, dict[str, float]]
    sensitivities: list[Sensitivity]
    costs: list[Cost]


@dataclass(frozen=True, repr=False)
class Study:
    """The results of a study. It prints as a summary.

    Attributes
    ----------
    results
        One row for each table, method, point of its grid and split: the content of
        `results.parquet`.
    analysis
        What the report shows, as plain data: the content of `report.json`.
    ran
        How many fits this run made. The others were there already.
    """

    results: pl.DataFrame
    name: str
    ran: int

    FILES = ("report.html", "report.json", "results.parquet")

    @cached_property
    def analysis(self) -> Analysis:
        fits = self.results.filter(pl.col("error").is_null())
        tables = [
            TableAnalysis(
                str(name),
                own["metric"][0],
                standings(own),
                {against: frontiers(own, against) for against in ("worst_group", "disparity")},
            )
            for (name,), own in fits.group_by("table", maintain_order=True)
        ]
        gaps: dict[str, list[float]] = {}
        for standing in (s for table in tables for s in table.standings if np.isfinite(s.behind)):
            gaps.setdefault(standing.method, []).append(standing.behind)
        behind = {method: float(np.mean(own)) for method, own in gaps.items()}
        return Analysis(
            tables,
            dict(sorted(behind.items(), key=lambda item: item[1])),
            shortfalls(fits),
            agreement(fits),
            list(sensitivities(fits)),
            costs(self.results),
        )

    @property
    def failed(self) -> int:
        return self.results["error"].count()

    @property
    def size(self) -> str:
        methods, tables, splits = (self.results[c].n_unique() for c in ("method", "table", "seed"))
        return (
            f"{count(len(self.results), 'fit')} of {count(methods, 'method')} on "
            f"{count(tables, 'table')}, with {count(splits, 'split')} of each"
        )

    def to_html(self) -> str:
        """Return one page that needs no network and runs no script."""
        return page("study.html", study=self, analysis=self.analysis)

    def save(self, folder: Path) -> None:
        """Write the results and the report: all the files, or none."""
        table, data = io.BytesIO(), json.dumps(as_json(asdict(self.analysis)), indent=2)
        self.results.write_parquet(table)
        contents = (self.to_html().encode(), data.encode(), table.getvalue())
        with replacing(*(folder / name for name in self.FILES)) as drafts:
            for draft, content in zip(drafts, contents, strict=True):
                draft.write_bytes(content)

    def __repr__(self) -> str:
        lines = [f"{self.size}; {self.ran:,} ran now."]
        for table in self.analysis.tables[:SUMMARY_TABLES]:
            best = table.standings[0]
            lines.append(
                f"  {quote(table.name)}: {quote(best.method)} leads, with {table.metric} "
                f"{table.format(best.worst_group)} in the worst group and "
                f"{table.format(best.score)} overall."
            )
        if (more := len(self.analysis.tables) - SUMMARY_TABLES) > 0:
            lines.append(f"  and {more:,} more in the report")
        if cost := next((cost for cost in self.analysis.costs if cost.failed), None):
            lines.append(
                f"{count(self.failed, 'fit')} failed, as in {quote(cost.method)}: {cost.error}"
            )
        return "\n".join(lines)
