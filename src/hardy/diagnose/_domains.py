"""How the model does in a domain that it has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hardy._findings import Finding
from hardy._words import quote
from hardy.diagnose._comparison import format_score
from hardy.subgroups import MATERIAL_ERROR_RATIO, Outcomes, score_all

MATERIAL_ACCURACY_DROP = 0.03
CAUTION = 2.5  # standard errors


@dataclass(frozen=True)
class DomainScores:
    name: str
    rows: int
    scores: dict[str, float]  # "seen" has the domain in training; the other models were without it
    is_worse: bool  # unseen, by enough to matter and beyond chance


@dataclass(frozen=True)
class DomainTable:
    column: str
    metric: str
    domains: list[DomainScores]  # the one that loses most first

    def format(self, score: float) -> str:
        return format_score(self.metric, score)

    def mean(self, model: str) -> float:
        return float(np.mean([domain.scores.get(model, np.nan) for domain in self.domains]))


def score_domains(column: str, results: dict[str, dict[str, Outcomes]]) -> DomainTable:
    domains = []
    for name, models in results.items():
        scores = {model: score_all(outcomes).score for model, outcomes in models.items()}
        seen, drops = models["seen"], models["hardy"].errors - models["seen"].errors
        if seen.n_classes:
            is_material = scores["hardy"] < scores["seen"] - MATERIAL_ACCURACY_DROP
        else:
            is_material = scores["hardy"] > scores["seen"] * MATERIAL_ERROR_RATIO**0.5
        is_sure = drops.mean() > CAUTION * drops.std() / len(drops) ** 0.5
        domains.append(
            (-drops.mean(), DomainScores(name, len(seen), scores, bool(is_material and is_sure)))
        )
    return DomainTable(
        column, seen.metric, [d for _, d in sorted(domains, key=lambda pair: pair[0])]
    )


def check_domains(table: DomainTable) -> Iterator[Finding]:
    worst = next((domain for domain in table.domains if domain.is_worse), None)
    seen, unseen = (table.format(table.mean(model)) for model in ("seen", "hardy"))
    message = (
        f"In each {quote(table.column)}, {table.metric} averages {seen} when it is among the "
        f"training rows, and {unseen} when it is not"
    )
    if worst:
        message += (
            f"; for {quote(worst.name)} it goes from {table.format(worst.scores['seen'])} to "
            f"{table.format(worst.scores['hardy'])}. Expect as much in a new one"
        )
    yield Finding("new-domain", "warning" if worst else "info", f"{message}.", (table.column,))
