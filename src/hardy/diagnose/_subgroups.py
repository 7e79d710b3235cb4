"""How the model does within named subgroups and their crossings."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from hardy._findings import Finding
from hardy._groups import Grouping, cross
from hardy._types import Array, Mask
from hardy._words import count, names, number, quote
from hardy.subgroups import GroupScore, score_groups

MATERIAL_ACCURACY_GAP = 0.05
MATERIAL_ERROR_RATIO = 1.2


@dataclass(frozen=True)
class SubgroupTable:
    columns: tuple[str, ...]
    metric: str
    overall: float
    groups: list[GroupScore]  # the weakest first, and tiny ones last

    def format(self, score: float) -> str:
        return f"{score:.1%}" if self.metric == "accuracy" else number(score)


def score_subgroups(
    groupings: dict[str, Grouping], outcomes: Array, scored: Mask
) -> list[SubgroupTable]:
    """Score the `scored` rows by each column, by each pair, and by all of them together."""
    metric, sign = ("accuracy", 1) if outcomes.dtype == bool else ("RMSE", -1)
    sizes = sorted({1, 2, min(len(groupings), 3)} - {0})
    outcomes = outcomes[scored]
    tables = []
    for columns in (c for size in sizes for c in combinations(groupings, size)):
        labels, codes = cross([groupings[name] for name in columns])
        groups = score_groups(labels, codes[scored], outcomes)
        groups.sort(key=lambda g: (g.is_tiny, -g.rows if g.is_tiny else sign * g.score))
        (overall,) = score_groups([""], 0 * codes[scored], outcomes)
        tables.append(SubgroupTable(columns, metric, overall.score, groups))
    return tables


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
                f"{table.metric} is {table.format(group.score)} (95% interval "
                f"{table.format(group.low)} to {table.format(group.high)}) against "
                f"{table.format(table.overall)} overall; check that this is good enough for them."
            )
            yield Finding("weak-subgroup", "warning", message, table.columns, group.rows)
