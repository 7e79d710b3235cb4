"""The degree-4 sum-of-squares relaxation of sparse unit vectors, solved by SCS.

The unknowns are a direction `v` and its support `z`, under `z_j^2 = z_j`, `v_j z_j = v_j`,
`sum z = k` and `|v|^2 = 1`. Objectives are even in `v`, so odd moments are taken as zero, and the
moment matrix splits into two blocks.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hardy._extras import require
from hardy._types import Floats, Ints

TOLERANCE = 1e-3


class Monomial(NamedTuple):
    """The indices of its factors, reduced by the first two axioms."""

    v: tuple[int, ...] = ()
    z: frozenset[int] = frozenset()

    def times(self, other: "Monomial") -> "Monomial":
        v = tuple(sorted(self.v + other.v))
        return Monomial(v, (self.z | other.z).difference(v))


def _monomials(d: int, degree: int, powers: tuple[int, ...]) -> list[Monomial]:
    """List those of at most `degree` whose degree in `v` is one of `powers`."""
    return [
        Monomial(v, frozenset(z))
        for power in powers
        for v in combinations_with_replacement(range(d), power)
        for size in range(degree - power + 1)
        for z in combinations(sorted(set(range(d)).difference(v)), size)
    ]


@dataclass(frozen=True)
class Programme:
    constraints: Any  # A in SCS's form, A y + s = b, where b is 1 and then zeros
    cone: dict[str, Any]
    quartics: Ints  # (d^2, d^2): the unknown for each v_i v_j v_k v_l


@lru_cache(maxsize=2)
def _programme(d: int, k: int) -> Programme:
    unknown = {monomial: i for i, monomial in enumerate(_monomials(d, 4, (0, 2, 4)))}
    rows: list[list[tuple[Monomial, float]]] = [[(Monomial(), 1)]]
    for m in _monomials(d, 2, (0, 2)):
        rows.append([(m, -1), *((m.times(Monomial((j, j))), 1) for j in range(d))])
    for m in _monomials(d, 3, (0, 2)):
        rows.append([(m, -k), *((m.times(Monomial((), frozenset({j}))), 1) for j in range(d))])
    equalities, blocks = len(rows), [_monomials(d, 2, (0, 2)), _monomials(d, 2, (1,))]
    for basis in blocks:  # SCS takes a triangle, with the off-diagonal entries scaled
        pairs = combinations_with_replacement(basis, 2)
        rows += [[(a.times(b), -1 if a == b else -np.sqrt(2))] for a, b in pairs]

    at, column, value = zip(
        *((i, unknown[m], c) for i, row in enumerate(rows) for m, c in row), strict=True
    )
    quartics = [unknown[Monomial(tuple(sorted(v)))] for v in product(range(d), repeat=4)]
    return Programme(
        sparse.csc_matrix((value, (at, column)), dtype=float),
        {"z": equalities, "s": [len(basis) for basis in blocks]},
        np.reshape(quartics, (d * d, d * d)),
    )


def relax_quartic(objective: Floats, k: int) -> Floats:
    """Maximise `<objective, P>` over the pseudo-moments `P` of `v (x) v`, and return `P`.

    Both are d^2 x d^2. A quadratic objective is a quartic one times `|v|^2`.
    """
    require("scs", "method='sos'")
    import scs

    programme = _programme(round(len(objective) ** 0.5), k)
    rows, unknowns = programme.constraints.shape
    cost = -np.bincount(programme.quartics.ravel(), objective.ravel(), unknowns)
    data = {
        "A": programme.constraints,
        "b": np.eye(1, rows)[0],
        "c": cost / (np.abs(cost).max() or 1),
    }
    solver = scs.SCS(data, programme.cone, eps_abs=TOLERANCE, eps_rel=TOLERANCE, verbose=False)
    return solver.solve()["x"][programme.quartics]


def lifted(rows: Floats) -> Floats:
    """Return `x (x) x` for each row `x`."""
    return (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)


@dataclass(frozen=True)
class Quartic:
    """The root of the pseudo-expectation of `<v, x - centre>^4`."""

    centre: Floats
    moments: Floats

    def __call__(self, rows: Floats) -> Floats:
        pairs = lifted(rows - self.centre)
        return np.sqrt(np.maximum(np.vecdot(pairs @ self.moments, pairs), 0))

    def diagonal(self) -> Floats:
        return self(self.centre + np.eye(len(self.centre)))

    def second_moments(self) -> Floats:
        d = len(self.centre)
        return (self.moments @ np.eye(d).ravel()).reshape(d, d)
