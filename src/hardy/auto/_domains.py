"""Leaving one domain out at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hardy import diagnose
from hardy._errors import InputError
from hardy._groups import MIN_GROUP_ROWS, Grouping, pool_tiny
from hardy._progress import announce
from hardy._types import Ints
from hardy._words import quote
from hardy.auto._learned import Learned
from hardy.risks import VREx
from hardy.subgroups import Outcomes
from hardy.trees import LARGE_ROWS, fit_under_risk

MAX_DOMAINS = 8


@dataclass(frozen=True)
class LeavingOut:
    column: str
    domains: Grouping
    chosen: Ints

    @classmethod
    def of(cls, column: str, domains: Grouping) -> Self:
        """Choose the largest domains, or refuse the column before any training."""
        sizes = np.bincount(domains.codes)
        largest = np.argsort(-sizes, kind="stable")[:MAX_DOMAINS]
        largest = largest[np.minimum(sizes, sizes.sum() - sizes)[largest] >= MIN_GROUP_ROWS]
        if not len(largest):
            raise InputError(
                f"{quote(column)} has no domain of {MIN_GROUP_ROWS} rows with as many outside it; "
                "choose another --domain."
            )
        return cls(column, domains, largest)

    def run(self, learned: Learned) -> diagnose.DomainTable:
        results = {self.domains.names[d]: self._without(d, learned) for d in self.chosen}
        return diagnose.score_domains(self.column, results)

    def _without(self, domain: int, learned: Learned) -> dict[str, Outcomes]:
        """Refit the blend, plain trees and V-REx trees on the other domains."""
        announce(f"Leaving out the domain {quote(self.domains.names[domain])}")
        lesson, inside = learned.lesson, self.domains.codes == domain
        rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(~inside))[:LARGE_ROWS])
        train, test = learned.examples[rows], learned.examples[inside]
        plain, others = lesson.plain.refit(train), pool_tiny(self.domains.among(rows))
        models = {"hardy": lesson.fit(train, learned.opinions[rows]), "plain": plain}
        if len(others.names) > 1:
            rounds = learned.plain.booster.current_iteration()
            models["V-REx"] = fit_under_risk(VREx(), train, others.codes, rounds)
        predictions = {name: model.predict(test.features) for name, model in models.items()}
        predictions = {"seen": learned.predicted[inside]} | predictions
        return {name: Outcomes.of(test.y, p, test.weights) for name, p in predictions.items()}
