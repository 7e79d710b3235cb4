"""What an adaptation has to report, as plain data."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hardy._findings import Finding
from hardy._words import count, names, percent
from hardy.deep._inputs import Inputs
from hardy.deep._verdict import Showing, expected_accuracy, harm

FEW_EXAMPLES, FEW_DEPLOYED, LOW_ACCURACY = 10, 100, 0.7


@dataclass(frozen=True)
class Scores:
    """One model's accuracy on held-out source examples, and a guess for deployment."""

    held_out: float
    expected: float
    low: float
    high: float
    predicted: list[int]  # the deployment inputs that it gives to each class

    def near(self, other: "Scores", changed: float) -> "Scores":
        """Two models' accuracies differ by no more than the share of predictions that do."""
        own, others = (np.array([s.expected, s.low, s.high]) for s in (self, other))
        expected, low, high = own.clip(others - changed, others + changed).tolist()
        return replace(self, expected=expected, low=low, high=high)


@dataclass(frozen=True)
class Adaptation:
    """How an adapted model compares with a plain one.

    Attributes
    ----------
    method, network
        What was tried, and on what.
    baseline
        How the plain model was trained.
    is_adapted
        False if the plain model was kept.
    plain, adapted
    changed
        The share of deployment inputs on which they disagree.
    classes, source_counts
    skipped
        The reason for each file that was not used.
    files
        Those of the deployment folder that were, in order.
    findings
    """

    method: str
    network: str
    baseline: str
    is_adapted: bool
    plain: Scores
    adapted: Scores
    changed: float
    classes: list[Any]
    source_counts: list[int]
    deployed: int
    skipped: dict[str, str] = field(repr=False)
    files: list[str] = field(repr=False)
    findings: list[Finding]

    @property
    def kept(self) -> Scores:
        return self.adapted if self.is_adapted else self.plain


def describe(
    inputs: Inputs,
    network: str,
    method: str,
    baseline: str,
    plain: Showing,
    adapted: Showing,
    falls_back: bool,
) -> Adaptation:
    counts, deployed = inputs.source.classes.bincount().numpy(), len(inputs.deploy or ())
    scores = [
        Scores(
            float(model.is_right.mean()), *expected_accuracy(model, other), model.counts.tolist()
        )
        for model, other in ((plain, adapted), (adapted, plain))
    ]
    changed = float(np.mean(plain.guesses != adapted.guesses))
    scores[falls_back] = scores[falls_back].near(scores[not falls_back], changed)
    findings = []
    if sign := harm(plain, adapted):
        then = (
            "The plain model was kept." if falls_back else "It was kept, as you chose the method."
        )
        findings.append(
            Finding("adaptation-harm", "warning", f"Adapting looks harmful: {sign}. {then}")
        )
    if deployed and (expected := scores[not falls_back].expected) < LOW_ACCURACY:
        message = (
            f"Only about {percent(expected)} of deployment predictions are likely to be right; "
            "label some deployment examples and add them to the source."
        )
        findings.append(Finding("low-accuracy", "serious", message))
    if inputs.skipped:
        message = (
            f"{count(len(inputs.skipped), 'file')} could not be used: {names(inputs.skipped, 2)}."
        )
        findings.append(Finding("skipped-files", "warning", message, rows=len(inputs.skipped)))
    if len(rare := inputs.classes[counts < FEW_EXAMPLES]):
        message = f"There are under {FEW_EXAMPLES} source examples of {names(rare)}."
        findings.append(Finding("rare-class", "warning", message))
    if 0 < deployed < FEW_DEPLOYED:
        message = f"With only {count(deployed, 'deployment example')}, there is little to adapt to."
        findings.append(Finding("few-deployed", "info", message, rows=deployed))
    return Adaptation(
        method,
        network,
        baseline,
        adapted is not plain and not falls_back,
        scores[0],
        scores[1],
        changed,
        inputs.classes.tolist(),
        counts.tolist(),
        deployed,
        inputs.skipped,
        inputs.files,
        findings,
    )
