"""The verdict, and the summary for a terminal."""

from typing import TYPE_CHECKING

from hardy._findings import Finding
from hardy._words import agree, count, join, names, quote
from hardy.diagnose import Evaluation, format_score
from hardy.tables import width_of

if TYPE_CHECKING:
    from hardy.report._report import Report

SUMMARY_FINDINGS = 5
TITLES = {
    "capped-target": "Capped target",
    "cluster": "A cluster that bends the data",
    "conflicting-duplicates": "Duplicates that disagree",
    "constant-column": "Empty or constant columns",
    "deploy-score": "The score to expect in deployment",
    "duplicates": "Repeated rows",
    "fill-value": "Fill value",
    "id-column": "ID column",
    "leak": "The target is given away",
    "missing-markers": "Markers read as missing",
    "missing-target": "Rows without a target",
    "missing-values": "Mostly missing",
    "new-domain": "In a domain that it has not seen",
    "no-shift": "The deployment rows look alike",
    "outside": "Deployment rows outside the training data",
    "rare-class": "Classes too small to judge",
    "shift": "The deployment rows differ",
    "shift-categories": "New categories in deployment",
    "shift-classes": "Class shares moved",
    "shift-missing": "Gaps changed in deployment",
    "short-rows": "Rows with too few cells",
    "skipped-lines": "Lines that are not data",
    "spellings": "One value, several spellings",
    "split": "How rows were held out",
    "suspect-labels": "Suspect labels",
    "suspect-values": "Suspect target values",
    "task": "Classes, not amounts",
    "weak-slice": "Where the model is weakest",
}


def title(finding: Finding) -> str:
    if finding.kind.startswith("suspect") and finding.severity == "info":
        return "A few targets to check" if finding.rows else "No sign of damaged targets"
    return TITLES.get(finding.kind, finding.kind.replace("-", " ").capitalize())


def subject(report: "Report") -> str:
    """Say what was examined, such as `1,000 rows, 21 columns, predicting 'risk'`."""
    size = f"{count(report.rows, 'row')}, {count(width_of(report.columns), 'column')}"
    return f"{size}, predicting {quote(report.target)}" if report.target else size


def verdict(report: "Report") -> list[str]:
    """Return a sentence about the table and, if a model was scored, one about the model."""
    serious, warnings = (
        sum(f.severity == level for f in report.findings) for level in ("serious", "warning")
    )
    problems = [count(serious, "serious problem")] * bool(serious)
    problems += [f"{count(warnings, 'thing')} to check"] * bool(warnings)
    table = f"This table has {join(problems)}." if problems else "This table looks sound."
    if report.evaluation is None:
        return [table]
    sentences = [table, _comparison(report.evaluation)]
    if report.shift and (estimate := report.shift.estimate):
        value, low, high = (
            format_score(estimate.metric, x) for x in (estimate.value, estimate.low, estimate.high)
        )
        how = "is estimated at" if estimate.trusted else "can only be guessed, at"
        sentences[-1] += f" In deployment, {estimate.metric} {how} {value} ({low} to {high})."
    if leak := next((f for f in report.findings if f.kind == "leak"), None):
        uses = agree(len(leak.columns), "is an input", "are inputs")
        sentences.append(f"Do not rely on either score while {names(leak.columns)} {uses}.")
    return sentences


def _comparison(evaluation: Evaluation) -> str:
    score = evaluation.scores[0]
    outcome = {
        ("hardy", "hardy"): "hardy's model beats a plain one",
        ("hardy", "tie"): "hardy's model is ahead of a plain one, though chance could explain it",
        ("tie", "tie"): "A plain model is as good as hardy's here",
        ("plain", "tie"): "A plain model is as good as hardy's here, and perhaps better",
        ("plain", "plain"): "A plain model beats hardy's here",
    }[score.leader, score.winner]
    cost = ""
    if trade_off := evaluation.trade_off:
        cost = " The goal made no difference."
        if trade_off.chosen:
            gap = trade_off.format_gap(abs(trade_off.cost))
            verb = "cost" if trade_off.cost > 0 else "also gained"
            cost = f" The goal {verb} {gap} in average {trade_off.metric}."
    corrected = ", corrected for the damage," if score.corrected else ""
    return (
        f"{outcome}: {score.metric}{corrected} is {score.format(score.hardy)} for hardy and "
        f"{score.format(score.plain)} for the plain model.{cost}"
    )


def summary(report: "Report") -> list[str]:
    """Return at most nine lines, leaving the tenth to say where the files are."""
    table, *model = verdict(report)
    shown = report.findings[:SUMMARY_FINDINGS]
    lines = [f"{subject(report)}. {table}"]
    for finding in shown:
        where = f": {names(finding.columns, 2)}" if finding.columns else ""
        rows = f" ({count(finding.rows, 'row')})" if 0 < finding.rows < report.rows else ""
        lines.append(f"  {finding.severity:<8} {title(finding)}{where}{rows}")
    if more := len(report.findings) - len(shown):
        lines.append(f"  and {more:,} more in the report")
    return lines + model
