"""An adaptation of images, in a few sentences."""

from typing import Any

from hardy._words import count, percent


def adaptation_summary(report: Any, review: Any) -> list[str]:
    """Return the verdict, then what it rests on. The arguments are `hardy.deep`'s plain data."""
    kept, plain = report.kept, report.plain
    lines = [
        f"Expect about {percent(kept.expected)} accuracy on the deployment images.",
        f"That is a guess without labels, likely between {percent(kept.low)} and "
        f"{percent(kept.high)}. On held-out source images it is {percent(kept.held_out)}.",
    ]
    if report.is_adapted:
        lines.append(
            f"Adapting ({report.method}, on {report.network}) changed {percent(report.changed)} "
            f"of the predictions; without it, expect about {percent(plain.expected)}."
        )
    elif report.method == report.baseline:
        lines.append(f"The model, on {report.network}, was trained on the source alone.")
    else:
        lines.append(
            f"The plain model, on {report.network}, was kept: adapting changed "
            f"{percent(report.changed)} of the predictions, with no sign of a gain."
        )
    if review.checked:
        lines.append(
            f"It is right on {percent(review.measured)} of the {count(review.checked, 'image')} "
            "that you labelled."
        )
    if review.ranking:
        lines.append(
            f"The best augmentation is '{review.ranking.best}', judging by {review.ranking.basis}."
        )
    return lines
