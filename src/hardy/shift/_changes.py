"""Naming the columns that changed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hardy._types import Floats
from hardy._words import number
from hardy.shift._columns import (
    FALSE_ALARMS,
    ColumnShift,
    effective_rows,
    level_shares,
    share_changed,
)
from hardy.shift._evidence import Evidence

if TYPE_CHECKING:
    from hardy.tables import Schema, Unused

MATERIAL_MISSING, MATERIAL_NEW = 0.05, 0.02


def changed_columns(
    evidence: Evidence, schema: "Schema | None", unused: "Unused | None", deployed: int
) -> list[ColumnShift]:
    """`unused` holds the cells that `schema` did not know, among that many deployment rows."""
    layout, found = evidence.layout, {}
    for j, owner in enumerate(layout.owners[: evidence.deploy.values.shape[1]]):
        name, encoder = layout.names[owner], schema.encoders[owner] if schema else None
        levels = getattr(encoder, "levels", None)
        new = unused.cells[name] / deployed if unused and levels else 0.0
        example = unused.examples.get(name) if unused else None
        for kind, size, before, after, level in _changes(evidence, j, levels, new, example):
            if encoder and encoder.width > 1 and kind == "values":  # a date's month or weekday
                before, after, level = np.nan, np.nan, None
            importance = float(evidence.importance[owner])
            found[name, kind] = ColumnShift(name, kind, size, before, after, level, importance)
    return sorted(found.values(), key=lambda c: -c.size * np.nan_to_num(c.importance, nan=1) ** 0.5)


def _changes(
    evidence: Evidence, j: int, levels: list[str] | None, new: float, example: str | None
) -> Iterator[tuple[Any, float, float, float, str | None]]:
    first, second, weights = (
        evidence.source.features.values[:, j],
        evidence.deploy.values[:, j],
        evidence.source.weights,
    )
    present, size = ~np.isnan(first), float(evidence.distances[j])
    if size and j not in evidence.layout.clocks:
        yield (
            "values",
            size,
            *_summary(first[present], weights[present], second[~np.isnan(second)], levels),
        )

    def is_beyond_chance(before: float, after: float) -> bool:
        chance = share_changed(before, effective_rows(weights), after, len(second))
        return chance * evidence.deploy.values.shape[1] < FALSE_ALARMS

    missing, gaps = float(np.average(~present, weights=weights)), float(np.isnan(second).mean())
    # Gaps and the categories that training hardly saw are what a like table would leave unknown.
    expected = missing + (_share_seen_seldom(first[present]) * present.mean() if levels else 0)
    if (
        new >= MATERIAL_NEW
        and min(new, gaps - expected) >= MATERIAL_NEW
        and is_beyond_chance(expected, gaps)
    ):
        yield "new-categories", new, 0.0, new, example
    left = max(gaps - new, 0)
    is_material = max(left - missing, missing - gaps) >= MATERIAL_MISSING
    if is_material and is_beyond_chance(missing, left):
        yield "missing", abs(left - missing), missing, left, None


def _summary(
    first: Floats, weights: Floats, second: Floats, levels: list[str] | None
) -> tuple[float, float, str | None]:
    """Return the two medians or, if they are equal, the shares of the value that changed most."""
    if not levels and (medians := (np.median(first), np.median(second)))[0] != medians[1]:
        return float(medians[0]), float(medians[1]), None
    values, codes = np.unique(np.r_[first, second], return_inverse=True)
    before, after = level_shares(codes[: len(first)], weights / weights.sum(), codes[len(first) :])
    most = np.abs(after - before).argmax()
    if abs(after[most] - before[most]) < MATERIAL_NEW:
        return np.nan, np.nan, None
    level = levels[int(values[most])] if levels else number(values[most])
    return float(before[most]), float(after[most]), level


def _share_seen_seldom(codes: Floats) -> float:
    counts = np.bincount(codes.astype(int))
    return float(counts[counts <= 2].sum() / max(len(codes), 1))
