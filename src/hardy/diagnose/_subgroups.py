"""How the model does within named subgroups and their crossings, and where else it is weak."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from hardy._findings import Finding
from hardy._groups import Grouping, cross
from hardy._words import count, names, quote
from hardy.diagnose._comparison import format_score
from hardy.subgroups import (
    MATERIAL_ACCURACY_GAP,
    MATERIAL_ERROR_RATIO,
    Estimate,
    GroupScore,
    Outcomes,
    Slices,
    gaps_between,
    score_all,
    score_groups,
)


@dataclass(frozen=True)
class SubgroupTable:
    columns: tuple[str, ...]  # none for weak slices
    metric: str
    overall: float
    groups: list[GroupScore]  # the weakest first, and tiny ones last
    gaps: dict[str, Estimate]

    def format(self, score: float) -> str:
        return format_score(self.metric, score)

    def describe(self, group: GroupScore) -> str:
        return (
            f"{self.metric} is {self.format(group.score)} (95% interval {self.format(group.low)} "
            f"to {self.format(group.high)}) against {self.format(self.overall)} overall"
        )


def score_subgroups(groupings: dict[str, Grouping], outcomes: Outcomes) -> list[SubgroupTable]:
    """Score the rows by each column, by each pair, and by each three together."""
    sign, overall = 1 if outcomes.n_classes else -1, score_all(outcomes).score
    tables = []
    for columns in (c for size in (1, 2, 3) for c in combinations(groupings, size)):
        crossed = [cross([groupings[name] for name in columns])]
        groups = score_groups(outcomes, crossed)
        groups.sort(key=lambda g: (g.is_tiny, -g.rows if g.is_tiny else sign * g.score))
        gaps = gaps_between(outcomes, crossed) if len(columns) == 1 else {}
        tables.append(SubgroupTable(columns, outcomes.metric, overall, groups, gaps))
    return tables


def tabulate_slices(slices: Slices) -> SubgroupTable | None:
    table = SubgroupTable((), slices.metric, slices.overall.score, slices.scores, {})
    return table if slices.scores else None


def check_subgroups(tables: list[SubgroupTable]) -> Iterator[Finding]:
    """Name each table's weakest group, if the gap is both material and beyond chance."""
    for table in tables:
        if table.metric == "accuracy":
            limit = table.overall - MATERIAL_ACCURACY_GAP
            weak = [g for g in table.groups if g.score < limit and g.high < table.overall]
        else:
            limit = table.overall * MATERIAL_ERROR_RATIO
            weak = [g for g in table.groups if g.score > limit and g.low > table.overall]
        if group := next((g for g in weak if not g.is_tiny), None):
            message = (
                f"For {quote(group.name)} in {names(table.columns)} ({count(group.rows, 'row')}), "
                f"{table.describe(group)}; check that this is good enough for them."
            )
            yield Finding("weak-subgroup", "warning", message, table.columns, group.rows)


def check_slices(slices: Slices) -> Iterator[Finding]:
    """Name the weightiest slice. It is no warning, as nearly every model has a harder region."""
    if table := tabulate_slices(slices):
        first = table.groups[0]
        message = (
            f"Where {first.name}, {table.describe(first)}, in {count(first.rows, 'row')} that the "
            "search did not see."
        )
        yield Finding("weak-slice", "info", message, slices.columns(0), first.rows)
