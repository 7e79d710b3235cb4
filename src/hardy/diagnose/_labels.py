"""Putting a noise model's conclusions, and its assumptions, into words."""

from collections.abc import Iterator

import numpy as np

from hardy._findings import Finding, Histogram, Severity
from hardy._words import agree, count, join, names, number, percent, quote
from hardy.noise import Damage, Judgement, too_rare
from hardy.tables import Target

SERIOUS_SHARE = 0.05
WORTH_A_CAVEAT = 0.08
ASSUMPTIONS = {
    "pair": "hardy assumed that the clearest rows of a class truly all belong to it",
    "uniform": "hardy assumed that the clearest rows of a class truly all belong to it",
    "regional": "hardy assumed that one rule holds inside and outside that region",
    "constant": "hardy assumed that this value is not a real outcome there",
}


def check_labels(judgement: Judgement, target: Target) -> Iterator[Finding]:
    suspicion, name = judgement.suspicion, quote(target.name)
    kind, noun = ("suspect-labels", "label") if target.n_classes else ("suspect-values", "value")
    likely = int(np.sum(suspicion >= 0.5))
    severity: Severity = "info"

    if judgement.damage:
        share = suspicion.mean()
        severity = (
            "serious" if max(share, judgement.damage[0].rate / 4) >= SERIOUS_SHARE else "warning"
        )
        how = join((_describe(damage, target) for damage in judgement.damage), 2)
        assumed = ASSUMPTIONS.get(
            judgement.damage[0].kind, "hardy assumed that such values are not real"
        )
        message = (
            f"About {count(suspicion.sum(), noun)} of {name} ({percent(share)}) "
            f"{agree(suspicion.sum(), 'looks', 'look')} wrong: {how}; {assumed}, corrected for "
            "the damage, and ranked the rows in suspects.csv."
        )
    else:
        few = f"{count(likely, 'row')} in suspects.csv {agree(likely, 'is', 'are')} worth a look"
        doubt = (
            f", but even the clearest rows disagree with the model in {percent(judgement.floor)} "
            "of cases, which is either a hard problem or noise; a few --trusted rows would tell"
        )
        caveat = doubt if judgement.floor >= WORTH_A_CAVEAT else f"; {few}" if likely else ""
        message = f"There is no sign of systematic damage to {name}, so none was corrected{caveat}."
    rows = round(suspicion.sum()) if judgement.damage else likely
    yield Finding(kind, severity, message, (target.name,), rows, _histogram(judgement))

    if target.classes is not None and (rare := too_rare(target.values, target.n_classes)).any():
        n, k = int(rare[target.values].sum()), int(rare.sum())
        message = (
            f"{agree(k, 'Class', 'Classes')} {names(target.classes[rare])} of {name} "
            f"{agree(k, 'has', 'have')} too few rows to judge ({n:,} in all), so those labels were "
            "taken as given; check for a misspelling, or gather more rows."
        )
        yield Finding("rare-class", "warning", message, (target.name,), n)


def _describe(damage: Damage, target: Target) -> str:
    rate, size = percent(damage.rate), damage.size
    match damage.kind:
        case "pair":
            true, given = map(quote, target.as_written(np.array(damage.classes)))
            return f"{rate} of true {true} rows are labelled {given}"
        case "uniform":
            return f"{rate} are flipped at random"
        case "regional":
            return f"{rate} are flipped within one region that holds {percent(size)} of the rows"
        case "constant":
            return f"{rate} are overwritten with {number(size)}"
        case "shift":
            return f"{rate} are too {'high' if size > 0 else 'low'} by {_about(abs(size))}"
        case "factor":
            verb, by = ("divided", 1 / size) if abs(size) < 0.9 else ("multiplied", size)
            return f"{rate} are {verb} by {_about(by)}"
        case "shuffled":
            return f"{rate} seem to belong to other rows"
        case "wild":
            return f"{rate} are far off in no particular pattern"


def _about(value: float) -> str:
    """A factor near a power of ten is most likely a wrong unit."""
    unit = np.sign(value) * 10 ** np.log10(abs(value)).round()
    return f"about {number(unit if abs(value / unit - 1) < 0.05 else float(f'{value:.2g}'))}"


def _histogram(judgement: Judgement) -> Histogram:
    counts, edges = np.histogram(judgement.suspicion, np.linspace(0, 1, 21))
    marked = counts * (edges[:-1] >= 0.5)
    return Histogram("chance that a row is wrong", edges.tolist(), counts.tolist(), marked.tolist())
