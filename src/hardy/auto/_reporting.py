"""From a user's table to its report, by way of the rows that can be used."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from hardy import tables
from hardy._findings import Finding
from hardy._types import Floats, Ints, Mask
from hardy._words import agree, count, percent, quote
from hardy.auto._examine import Outcome, Problem, examine
from hardy.report import Report
from hardy.tables import Table, Target

LISTED_SUSPICION = 0.2
MIN_LISTED = 20


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    report: Report
    suspicion: Floats  # for every row of the table; NaN where it was set aside


def investigate(
    table: Table, problem: Problem, used: Mask, rng: np.random.Generator, *, fit: bool
) -> Result:
    """Examine `problem`, which holds the `used` rows of `table`."""
    notes, rows = list(table.notes), np.flatnonzero(used)
    for name, cells in problem.context.weight.items():
        counts = tables.read_weights(name, cells, problem.spelling) > 0
        if n := int(np.sum(~counts)):
            message = f"{count(n, 'row')} with a weight of 0 {agree(n, 'was', 'were')} set aside."
            notes.append(Finding("zero-weight", "info", message, (name,), n))
            problem, rows = _filter(problem, counts), rows[counts]

    outcome = examine(problem, rows + 1, rng, fit=fit)
    outcome.schema.identifiers.extend(
        name
        for name in problem.context.entity
        if name in table.columns and name not in outcome.schema.identifiers
    )
    suspicion = np.full(len(table), np.nan)
    suspects = pl.DataFrame(schema=["row", "given", "suggested", "suspicion"])
    if problem.target is not None and outcome.judgement is not None:
        suspicion[rows] = outcome.judgement.suspicion
        suspects = _suspects(table, rows, problem.target, outcome)
    inputs = set(outcome.schema.names)
    report = Report(
        rows=len(table),
        columns=list(table.columns),
        findings=[*notes, *outcome.findings, *(outcome.shift.findings if outcome.shift else ())],
        source=table.source,
        target=problem.target.name if problem.target is not None else None,
        task=problem.target.task if problem.target is not None else None,
        inputs=[name for name in table.columns if name in inputs],
        suspects=suspects,
        evaluation=outcome.evaluation,
        subgroups=outcome.subgroups,
        slices=outcome.slices,
        domains=outcome.domains,
        shift=outcome.shift,
        method=outcome.method,
    )
    return Result(outcome, report, suspicion)


def note_missing_target(name: str, present: Mask) -> list[Finding]:
    if not (n := int(np.sum(~present))):
        return []
    message = (
        f"{count(n, 'row')} ({percent(n / len(present))}) {agree(n, 'has', 'have')} no "
        f"{quote(name)} and {agree(n, 'was', 'were')} set aside; if targets go missing for a "
        "reason, the model describes only the rest."
    )
    return [Finding("missing-target", "warning", message, (name,), n)]


def _filter(problem: Problem, rows: Mask) -> Problem:
    return replace(
        problem,
        inputs=tables.filter_rows(problem.inputs, rows),
        target=None if problem.target is None else problem.target[rows],
        context=problem.context.filter(rows),
    )


def _suspects(table: Table, rows: Ints, target: Target, outcome: Outcome) -> pl.DataFrame:
    """Rank the suspect rows, with their place in the user's table and all their cells."""
    assert outcome.judgement is not None
    suspicion = outcome.judgement.suspicion
    listed = max(np.sum(suspicion >= LISTED_SUSPICION), min(MIN_LISTED, np.sum(suspicion > 0.001)))
    ranked = np.argsort(-suspicion, kind="stable")[:listed]
    at = rows[ranked]

    place = {"row": pl.Series(at + 1)}
    if table.lines is not None:
        place["line"] = table.lines.gather(at)
    verdict = {
        "given": tables.as_series(target.as_written(target.values[ranked])),
        "suggested": tables.as_series(target.as_written(outcome.judgement.suggestion[ranked])),
        "suspicion": pl.Series(suspicion[ranked].round(4)),
    }
    identifiers = outcome.schema.identify(table.columns)
    own = [name for name in dict.fromkeys([*identifiers, *table.columns]) if name != target.name]
    gathered = {name: table.columns[name].gather(at) for name in own}
    gathered = {name: cells for name, cells in gathered.items() if not tables.is_packed(cells)}
    cells = list(tables.renamed_beside(place | verdict, gathered).items())
    first = len(set(identifiers) - {target.name})
    return tables.as_frame(place | dict(cells[:first]) | verdict | dict(cells[first:]))
