"""Turning the blend towards a goal, on the training rows alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from hardy._progress import announce
from hardy._trials import Predictor
from hardy._types import Floats, Ints
from hardy._words import count, percent
from hardy.auto._goal import Aimed, Goal, Pull, Sample
from hardy.auto._lesson import Blend
from hardy.auto._worst_class import Offsets, fit_offsets, recognise_groups
from hardy.auto._worst_subgroup import (
    fit_specialist,
    strength_by_groups,
    strength_by_rule,
    try_specialist,
)


@dataclass(frozen=True)
class Pursuit:
    """What the training rows decided."""

    pull: Pull | None  # as fitted on them; None if there is no group to pull towards
    pulled: Floats  # their predictions at full strength, each row held out
    strength: float
    method: str
    rounds: int = 0

    def aim(self, blend: Blend) -> Predictor:
        return Aimed(blend, self.pull, self.strength) if self.pull and self.strength else blend

    def refitted(self, sample: Callable[[], Sample]) -> "Pursuit":
        """Repeat the fit on more rows."""
        if not self.strength:
            return self
        if isinstance(self.pull, Offsets):
            return replace(self, pull=fit_offsets(sample(), self.pull.recogniser))
        return replace(self, pull=fit_specialist(sample(), self.rounds))


def pursue(goal: Goal, train: Sample, folds: Ints, groups: int, are_named: bool) -> Pursuit:
    """`train` is in that many groups: the user's own, or weak slices and the rest."""
    announce(f"Turning towards the {goal.name.replace('-', ' ')}")
    if goal.name == "worst-class":
        offsets = fit_offsets(train, recognise_groups(train.examples, train.groups, groups))
        where = f" in each of {groups} groups, as told from the inputs," * (groups > 1)
        method = (
            f"The odds of each class were then shifted{where} to raise the worst recall. Its "
            "probabilities therefore overstate the rarer classes."
        )
        return Pursuit(offsets, offsets.pull(train.examples.features, train.predicted), 1.0, method)
    if groups == 1:
        why = "There is only one group" if are_named else "No weak slice was confirmed"
        return Pursuit(None, train.predicted, 0.0, f"{why}, so the goal changed nothing.")

    rounds, pulled = try_specialist(train, folds)
    path = train.path(pulled)
    if goal.selection in ("auto", "slices"):
        strength = strength_by_groups(path, train.believed_groups, train.entities)
    else:
        strength = strength_by_rule(goal.selection, path)
    over = (
        count(groups, "group") if are_named else count(groups - 1, "weak slice") + " and the rest"
    )
    result = f"they make up {percent(strength)} of the model"
    if not strength:
        result = "they did not help enough to be used"
    method = f"Trees were also boosted under Group DRO over {over}; {result}."
    return Pursuit(fit_specialist(train, rounds), pulled, strength, method, rounds)
