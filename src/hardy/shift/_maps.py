"""Moving the training rows' numbers to where the deployment rows lie.

The model then takes deployment rows as they are. Categories, flags and gaps stay as they were.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from hardy._errors import InputError
from hardy._extras import require
from hardy._trials import in_parallel
from hardy._types import Floats, Ints
from hardy.shift._recipe import Recipe, Rows, Setting, Sides

BLOCK_ROWS = 1000  # of each table, in one transport problem
MAX_CORAL_COLUMNS = 5000
BLUR = 0.15  # Sinkhorn's regularisation, as a share of the mean cost


@dataclass(frozen=True)
class Standard:
    """One table's movable columns, standardised, with gaps at zero."""

    scores: Floats
    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        present = ~np.isnan(values)
        has_gaps, counts = not present.all(), np.maximum(present.sum(axis=0), 1)
        centre = (np.nan_to_num(values) if has_gaps else values).sum(axis=0) / counts
        scores = np.where(present, values - centre, 0) if has_gaps else values - centre
        scale = np.sqrt(np.einsum("ij,ij->j", scores, scores) / counts)
        scores /= np.where(scale > 0, scale, 1)
        return cls(scores, centre, scale)


def movable(sides: Sides, method: str) -> Ints:
    """Return the numeric features that are present in both tables and are more than flags."""
    some = [
        f.values[:: len(f) // 500 + 1, sides.numeric] for f in (sides.source.features, sides.deploy)
    ]
    distinct = (np.diff(np.sort(np.vstack(some), axis=0), axis=0) > 0).sum(axis=0) + 1
    columns = sides.numeric[
        (distinct > 2) & ~np.any([np.isnan(v).all(axis=0) for v in some], axis=0)
    ]
    if not len(columns):
        raise InputError(f"method={method!r} moves dense columns of numbers, and there are none.")
    return columns


def _moved(setting: Setting, method: str, move: Callable[[Standard, Standard], Floats]) -> Recipe:
    """`move` returns the training rows in the deployment table's standard units."""
    sides, columns = setting.sides, movable(setting.sides, method)
    values = sides.source.features.values
    at = slice(None) if len(columns) == values.shape[1] else columns
    source, deploy = Standard.of(values[:, at]), Standard.of(sides.deploy.values[:, at])
    moved = values.copy()
    moved[:, at] *= 0  # which leaves the gaps
    moved[:, at] += move(source, deploy) * deploy.scale + deploy.centre
    return sides.as_given(method, rows=Rows(np.arange(len(values)), moved))


def standardise(setting: Setting) -> Recipe:
    return _moved(setting, "standardise", lambda source, _: source.scores)


def coral(setting: Setting) -> Recipe:
    """Also match the correlations (Sun et al., 2016), each shrunk as few rows require."""

    def power(job: tuple[Standard, float]) -> Floats:
        scores, (n, d) = job[0].scores.astype(np.float32), job[0].scores.shape
        if d > MAX_CORAL_COLUMNS:
            raise InputError(
                f"CORAL takes at most {MAX_CORAL_COLUMNS:,} columns; reduce them first."
            )
        values, axes = linalg.eigh(
            (scores.T @ scores + d * np.eye(d, dtype=np.float32)) / (n + d), driver="evd"
        )
        return (axes * values.clip(1e-6) ** job[1]) @ axes.T

    def move(source: Standard, deploy: Standard) -> Floats:
        whiten, colour = in_parallel(power, [(source, -0.5), (deploy, 0.5)])
        return source.scores.astype(np.float32) @ (whiten @ colour)

    return _moved(setting, "coral", move)


def transport(setting: Setting, method: str = "transport") -> Recipe:
    """Send each row to the mean of those that optimal transport pairs it with (Courty, 2017).

    Large tables are matched in random blocks.
    """

    def move(source: Standard, deploy: Standard) -> Floats:
        rng, (n, m) = setting.rng, (len(source.scores), len(deploy.scores))
        scale = np.hypot(source.scale, deploy.scale) + 1e-300
        blocks = np.array_split(rng.permutation(n), -(-n // BLOCK_ROWS))
        partners = np.resize(rng.permutation(m), (len(blocks), min(m, BLOCK_ROWS)))

        def images(job: tuple[Ints, Ints]) -> Floats:
            here, there = source.scores[job[0]], deploy.scores[job[1]]
            shares = plan(here * source.scale / scale, there * deploy.scale / scale, method)
            return shares @ there / shares.sum(axis=1, keepdims=True)

        moved = np.empty_like(source.scores)
        moved[np.concatenate(blocks)] = np.vstack(
            in_parallel(images, zip(blocks, partners, strict=True))
        )
        return moved

    require("ot", f"method={method!r}")
    return _moved(setting, method, move)


def plan(first: Floats, second: Floats, method: str = "transport") -> Floats:
    """Return the transport plan for squared distances: exact, or blurred for ``"sinkhorn"``."""
    import ot

    costs = ot.dist(first - first.mean(axis=0), second - second.mean(axis=0))
    masses = ot.unif(len(first)), ot.unif(len(second))
    if method != "sinkhorn":
        return ot.emd(*masses, costs, numItermax=10**7)
    costs -= costs.min(axis=1, keepdims=True)
    costs -= costs.min(axis=0)
    return ot.sinkhorn(
        *masses, (costs / (costs.mean() or 1)).clip(max=600 * BLUR), BLUR, stopThr=1e-6, warn=False
    )
