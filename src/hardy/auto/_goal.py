"""What a model is asked to make as good as possible, and how it is turned towards that."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._features import Examples, Features, from_raw
from hardy._groups import Grouping, cross, pool_tiny
from hardy._types import Floats, Ints, Task
from hardy.auto._lesson import Belief, Blend
from hardy.subgroups import SELECTIONS, Outcomes

GOALS = ("average", "worst-subgroup", "worst-class")
MAX_CLASS_GROUPS = 60
STRENGTHS = np.arange(11) / 10


@dataclass(frozen=True)
class Goal:
    name: str = "average"
    selection: Any = "auto"

    def __post_init__(self) -> None:
        check_choice("goal", self.name, *GOALS)
        check_choice("selection", self.selection, "auto", *SELECTIONS)
        if self.selection != "auto" and self.name != "worst-subgroup":
            raise InputError("A selection rule is for the goal 'worst-subgroup'; name that too.")

    def check(self, task: Task) -> None:
        if task == "regress" and "worst-class" in (self.name, self.selection):
            raise InputError("'worst-class' needs classes; for numbers, use 'worst-subgroup'.")

    def named_groups(self, groupings: dict[str, Grouping]) -> Grouping | None:
        """Cross the user's subgroups into those to train for."""
        if not groupings or self.name == "average":
            return None
        named = pool_tiny(cross(list(groupings.values())))
        if self.name == "worst-class" and len(named.names) > MAX_CLASS_GROUPS:
            raise InputError(
                f"The subgroups cross into {len(named.names):,} groups, and the goal 'worst-class' "
                f"takes at most {MAX_CLASS_GROUPS}; name fewer columns."
            )
        return named


@dataclass(frozen=True)
class Sample:
    """Rows as a goal sees them."""

    examples: Examples
    predicted: Floats  # by the blend, each row held out
    belief: Belief
    groups: Ints

    def outcomes(self, predicted: Floats) -> Outcomes:
        return Outcomes.of(self.belief.y, predicted[self.belief.rows], self.belief.weights)

    def path(self, pulled: Floats) -> list[Outcomes]:
        """Return the outcomes at each strength of a pull."""
        return [self.outcomes(between(self.predicted, pulled, t)) for t in STRENGTHS]

    @property
    def believed_groups(self) -> Ints:
        return self.groups[self.belief.rows]

    @property
    def entities(self) -> Ints:
        return self.examples.groups[self.belief.rows]


class Pull(Protocol):
    def pull(self, features: Features, predicted: Floats) -> Floats:
        """Return what the blend's predictions become when only the goal counts."""


def between(start: Floats, end: Floats, strength: float) -> Floats:
    """Move numbers, or the logarithms of chances, that share of the way."""
    if not strength:
        return start
    if start.ndim == 1:
        return start + strength * (end - start)
    return from_raw((1 - strength) * logs(start) + strength * logs(end), start.shape[1])


def logs(chances: Floats) -> Floats:
    return np.log(chances + 1e-12)


@dataclass(frozen=True)
class Aimed:
    """The blend, pulled towards a goal."""

    blend: Blend
    pull: Pull
    strength: float

    def predict(self, features: Features) -> Floats:
        predicted = self.blend.predict(features)
        return between(predicted, self.pull.pull(features, predicted), self.strength)
