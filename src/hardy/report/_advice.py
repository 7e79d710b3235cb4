"""What to do about the findings, in order, for a reader who is not a specialist."""

from typing import TYPE_CHECKING

from hardy._words import names

if TYPE_CHECKING:
    from hardy.report._report import Report

MOST_STEPS = 4
CHECK_TARGETS = "Have someone check the first rows of suspects.csv, and find how they went wrong."
LABEL_SOME = "Label a hundred random deployment rows, and score the model on them before using it."
MEND_CELLS = "Ask whoever made the table about the odd values in {}."
CHECK_EXPORT = "Check how the table was exported, as some rows are repeated or cut short."
CHECK_SOURCE = "Check that the deployment rows record {} as the training rows do."
STEPS = {
    "leak": "Leave out {} with --ignore and run again, unless you will know that when you predict.",
    "suspect-labels": CHECK_TARGETS,
    "suspect-values": CHECK_TARGETS,
    "deploy-score": LABEL_SOME,
    "outside": LABEL_SOME,
    "new-domain": "Score the model on labelled rows from any new {} before using it there.",
    "weak-subgroup": "Decide whether the model is good enough for the weakest groups of {}.",
    **dict.fromkeys(("fill-value", "wild-cells", "unreadable-cells"), MEND_CELLS),
    **dict.fromkeys(("shift", "shift-missing", "shift-categories"), CHECK_SOURCE),
    **dict.fromkeys(("duplicates", "short-rows"), CHECK_EXPORT),
    "conflicting-duplicates": "Find out why rows with the same inputs differ in {}.",
    "cluster": "Find out where the rows that stand apart in {} came from.",
    "missing-target": "Find out why some rows have no {}.",
    "rare-class": "Gather more rows of the rarest classes of {}, or merge them.",
}


def next_steps(report: "Report") -> list[str]:
    """Return one step for each kind of problem, the gravest first."""
    columns: dict[str, dict[str, None]] = {}
    for finding in report.findings:
        if finding.reaches("warning") and finding.kind in STEPS:
            columns.setdefault(STEPS[finding.kind], {}).update(dict.fromkeys(finding.columns))
    steps = [step.format(names(named, 3) or "the inputs") for step, named in columns.items()]
    return steps[:MOST_STEPS]
