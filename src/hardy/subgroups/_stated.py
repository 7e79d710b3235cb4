"""Weak slices, stated in the table's own words."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from hardy._estimator import encode_as
from hardy._features import Features
from hardy._types import Ints, Mask
from hardy._words import count
from hardy.subgroups._outcomes import Outcomes
from hardy.subgroups._scores import GroupScore, score_all
from hardy.subgroups._slices import Condition, Rule, search_half, weak_rules

if TYPE_CHECKING:
    from hardy.tables import Schema

DATE_PARTS = ("", "the month of ", "the weekday (1 is Monday) of ", "the hour of ")


@dataclass(frozen=True, repr=False)
class Slices:
    """Where a model is weak. The figures come from the rows that were not searched.

    Attributes
    ----------
    scores
        Each slice's rule, rows and accuracy or RMSE, the weightiest first.
    overall
        The same for all those rows.
    """

    metric: str
    scores: list[GroupScore]
    overall: GroupScore
    rules: list[Rule] = field(compare=False)
    schema: "Schema" = field(compare=False)

    def members(self, X: Any) -> Mask:
        """Mark, as (rows, slices), the rows of a table that are in each slice."""
        features = encode_as(self.schema, X)
        return np.array([r.holds(features) for r in self.rules], bool).reshape(-1, len(features)).T

    def columns(self, at: int) -> tuple[str, ...]:
        """Name the columns in one slice's rule."""
        owners = self.schema.owners[[condition.feature for condition in self.rules[at].conditions]]
        return tuple(dict.fromkeys(self.schema.names[owner] for owner in owners))

    def __repr__(self) -> str:
        lines = [f"{count(len(self.scores), 'weak slice')}; {self.metric} with 95% intervals"]
        lines += [
            f"  {s.score:.4g} ({s.low:.4g} to {s.high:.4g}) in {count(s.rows, 'row')}: {s.name}"
            for s in (*self.scores, self.overall)
        ]
        return "\n".join(lines)


def state_slices(
    features: Features, schema: "Schema", outcomes: Outcomes, entities: Ints
) -> Slices:
    searched = search_half(entities)
    rules = weak_rules(features, outcomes, entities)
    scores = [
        score_all(outcomes[rule.holds(features) & ~searched], state_rule(rule, schema))
        for rule in rules
    ]
    return Slices(outcomes.metric, scores, score_all(outcomes[~searched]), rules, schema)


def state_rule(rule: Rule, schema: "Schema") -> str:
    return " and ".join(_state(condition, schema) for condition in rule.conditions)


def _state(condition: Condition, schema: "Schema") -> str:
    owners, (feature, test, value) = schema.owners, condition
    encoder = schema.encoders[owners[feature]]
    if test == "missing":
        return f"{encoder.name} is missing"
    if levels := getattr(encoder, "levels", None):
        return f"{encoder.name} {'is' if test == '==' else 'is not'} {levels[int(value)]}"
    part = int(feature - np.searchsorted(owners, owners[feature]))
    if encoder.width > 1 and not part:
        moment = datetime(1970, 1, 1) + timedelta(days=value)
        return f"{encoder.name} {test} {str(moment).removesuffix(' 00:00:00')}"
    return f"{DATE_PARTS[part]}{encoder.name} {test} {value:.12g}"
