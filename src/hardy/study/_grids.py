"""Grids of parameters. A list is a choice; a table with a `model` is an object to build."""

import json
import math
import random
from collections.abc import Iterator
from typing import Any, TypeAlias

from hardy._errors import InputError

Spec: TypeAlias = dict[str, Any]

MAX_POINTS = 100_000


def expand(grid: Spec, sample: int | None, where: str) -> list[Spec]:
    """List the grid's points, or a fixed random `sample` of them that a larger one would extend."""
    if not (size := _size(grid)):
        raise InputError(f"{where} has an empty list, so there is nothing to try.")
    if (wanted := min(sample or size, size)) > MAX_POINTS:
        raise InputError(
            f"{where} has {size:,} combinations; set sample to {MAX_POINTS:,} or less."
        )
    rng, drawn = random.Random(0), set(range(size)) if wanted == size else set()
    while len(drawn) < wanted:
        drawn.add(rng.randrange(size))
    points = (_point(grid, at) for at in sorted(drawn))
    return list({as_text(point): point for point in points}.values())


def _size(grid: Any) -> int:
    if isinstance(grid, dict):
        return math.prod(map(_size, grid.values()))
    if isinstance(grid, list):
        return sum(_size(item) if isinstance(item, dict) else 1 for item in grid)
    return 1


def _point(grid: Any, at: int) -> Any:
    if isinstance(grid, dict):
        point = {}
        for key in sorted(grid):
            at, within = divmod(at, _size(grid[key]))
            point[key] = _point(grid[key], within)
        return point
    for item in grid if isinstance(grid, list) else ():
        if at < (size := _size([item])):
            return _point(item, at) if isinstance(item, dict) else item
        at -= size
    return grid


def flatten(spec: Spec, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value under a dotted name, such as `risk.alpha`."""
    for key, value in spec.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def as_text(spec: Spec) -> str:
    return json.dumps(dict(flatten(spec)), sort_keys=True, default=str, ensure_ascii=False)
