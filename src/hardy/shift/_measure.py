"""How two tables differ, as plain data and in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hardy._findings import Bars, Finding, Severity
from hardy._types import Floats, Ints
from hardy._words import count, join, names, number, percent, quote
from hardy.shift._bounds import Bounds, bounds
from hardy.shift._columns import ColumnShift
from hardy.shift._estimate import MAX_TRUSTED_OUTSIDE, Forecast, forecast
from hardy.shift._evidence import Evidence

SERIOUS_WORSENING = 1.5  # of the error
MATERIAL_SHARE_CHANGE = 0.05


@dataclass(frozen=True, repr=False)
class Shift:
    """How deployment rows differ from training rows. It prints as its findings.

    Attributes
    ----------
    findings
        Each `Finding`, the most important first.
    columns
        Each `ColumnShift`, likewise.
    auc
        How well a held-out model tells the tables apart: 0.5 is not at all.
    outside
        The share of deployment rows in regions with next to no training rows.
    shares, deploy_shares
        Each class's share; the latter is None unless there is sound evidence that they moved.
    estimate
        A `Forecast` of the model's score; None without a target.
    bounds
        The terms of the theoretical `Bounds`; None without classes.
    """

    findings: list[Finding]
    columns: list[ColumnShift]
    auc: float
    outside: float
    shares: dict[str, float] | None = None
    deploy_shares: dict[str, float] | None = None
    estimate: Forecast | None = None
    bounds: Bounds | None = None

    @property
    def matters(self) -> bool:
        """Whether any finding is a warning or worse."""
        return any(finding.reaches("warning") for finding in self.findings)

    def __repr__(self) -> str:
        return "\n".join(f"{finding.severity:<8} {finding.message}" for finding in self.findings)


def describe_shift(
    evidence: Evidence,
    columns: list[ColumnShift],
    classes: Sequence[object] = (),
    correction: Floats | None = None,
    dimension: int | None = None,
    labels: Ints | None = None,
) -> Shift:
    """The last three are as for `forecast` and `bounds`."""
    shift = Shift([], columns, evidence.discriminator.auc, evidence.discriminator.outside)
    if evidence.held_out is not None:
        shift = replace(shift, estimate=forecast(evidence, correction))
    if len(classes):
        before, after = (
            None if shares is None else dict(zip(map(str, classes), shares.tolist(), strict=True))
            for shares in (evidence.classes.training, evidence.classes.moved)
        )
        terms = bounds(evidence, dimension, labels)
        shift = replace(shift, shares=before, deploy_shares=after, bounds=terms)
    found = [*_about_columns(shift, evidence), *_about_shares(shift, evidence)]
    if not any(finding.reaches("warning") for finding in found):
        found.append(_about_the_whole(shift, evidence))
    if shift.outside > MAX_TRUSTED_OUTSIDE:
        message = (
            f"About {percent(shift.outside)} of the deployment rows lie where there are next to no "
            "training rows, so any model is guessing there; label some of them."
        )
        found.append(Finding("outside", "warning", message))
    if shift.estimate:
        found.insert(0, _about_the_score(shift.estimate, any(f.reaches("warning") for f in found)))
    return replace(
        shift,
        findings=sorted(found, key=lambda f: (not f.reaches("serious"), not f.reaches("warning"))),
    )


def _about_columns(shift: Shift, evidence: Evidence) -> Iterator[Finding]:
    matters = dict(zip(evidence.layout.names, evidence.matters, strict=True))
    titles = {"values": "shift", "missing": "shift-missing", "new-categories": "shift-categories"}
    for kind, title in titles.items():
        if not (changed := [column for column in shift.columns if column.kind == kind]):
            continue
        important = [column for column in changed if matters[column.column]]
        shown, severity = (important, "warning") if important else (changed, "info")
        aside = "" if important else "; the target hardly depends on that"
        message = f"In the deployment rows, {join(map(_state, shown), 3)}{aside}."
        sizes = [column.size for column in shown[:6]]
        plot = Bars([c.column for c in shown[:6]], sizes, [f"{percent(s)} moved" for s in sizes])
        columns = tuple(column.column for column in shown)
        yield Finding(title, severity, message, columns, plot=plot if len(sizes) > 1 else None)  # type: ignore[arg-type]


def _state(change: ColumnShift) -> str:
    name, shares = (
        quote(change.column),
        f"{percent(change.after)} (it was {percent(change.before)})",
    )
    if change.kind == "missing":
        return f"{name} is missing in {shares}"
    if change.kind == "new-categories":
        return (
            f"{name} has new categories, such as {quote(change.level)}, in {percent(change.after)}"
        )
    if change.level is not None:
        return f"{name} is {quote(change.level)} in {shares}"
    if np.isnan(change.before):
        return f"{name} is distributed differently"
    return f"{name} has a median of {number(change.after)} (it was {number(change.before)})"


def _about_shares(shift: Shift, evidence: Evidence) -> Iterator[Finding]:
    if not (before := shift.shares) or not (after := shift.deploy_shares):
        return
    label = max(after, key=lambda name: after[name] / (before[name] or 1))
    moved = sum(abs(after[name] - before[name]) for name in after) / 2
    is_pure = evidence.classes.pure is not None
    near = "about" if is_pure else "probably over"
    rest = "That explains the other differences" if is_pure else "Other things changed too"
    message = (
        f"Class shares seem to have moved: {quote(label)} is {near} "
        f"{percent(after[label])} of the deployment rows, against {percent(before[label])} in "
        f"training. {rest}."
    )
    yield Finding("shift-classes", "warning" if moved >= MATERIAL_SHARE_CHANGE else "info", message)


def _about_the_whole(shift: Shift, evidence: Evidence) -> Finding:
    if not evidence.discriminator.tells_apart:
        sizes = (
            f"{count(len(evidence.source), 'training row')} and {len(evidence.deploy):,} deployment"
        )
        return Finding(
            "no-shift", "info", f"A comparison of {sizes} ones found no difference that matters."
        )
    text = evidence.layout.owners[evidence.deploy.values.shape[1] :]
    columns = tuple(evidence.layout.names[owner] for owner in np.unique(text))
    where = f"the terms of {names(columns)}" if columns else "how the columns go together"
    message = f"A model tells the two tables apart (AUC {shift.auc:.2f}), perhaps by {where}."
    return Finding("shift", "warning", message, columns)


def _about_the_score(estimate: Forecast, is_shifted: bool) -> Finding:
    is_accuracy = estimate.metric == "accuracy"
    figures = (estimate.value, estimate.low, estimate.high, estimate.validation)
    value, low, high, before = (f"{x:.1%}" if is_accuracy else number(x) for x in figures)
    expected, usual = (1 - x if is_accuracy else x for x in (figures[0], figures[3]))
    severity: Severity = "info" if estimate.trusted and expected < 1.1 * usual else "warning"
    severity = "serious" if expected > SERIOUS_WORSENING * usual + 0.02 * is_accuracy else severity
    trust = (
        f"{estimate.basis.capitalize()}; a change in the rule itself would not show without labels"
        if estimate.trusted
        else f"This cannot be trusted, as {estimate.basis}"
    )
    message = (
        f"On the deployment rows, expect {estimate.metric} near {value} ({low} to {high}), against "
        f"{before} on held-out training rows. {trust}."
    )
    return Finding("deploy-score", severity if is_shifted else "info", message)
