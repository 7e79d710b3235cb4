"""Trimming from a fit that is probably right already, as a stream has one."""

import numpy as np

from hardy._types import Floats
from hardy.linear._readmit import Solution, best_of, readmit
from hardy.linear._scram import trim
from hardy.linear._squares import DenseSquares

SLACK = 1e-6


def retrim(problem: DenseSquares, share: float) -> Solution:
    """Trim from the present fit and, only if that loses most of some direction, also by SCRAM."""
    tied = np.zeros(len(problem.y), bool)
    solution = readmit(trim(problem, share), tied)
    if not outnumbers(
        problem.gram_of(np.where(solution.kept, 0.0, 1.0))[:-1, :-1], problem.gram[:-1, :-1]
    ):
        return solution
    problem.fit(~tied)
    return best_of([solution, readmit(trim(problem, share, spectral=True), tied)])


def outnumbers(refused: Floats, kept: Floats) -> bool:
    """Say whether, in some direction, one Gram matrix holds more than the other."""
    try:
        np.linalg.cholesky(kept - refused + np.diag(SLACK * (1 + kept.diagonal())))
    except np.linalg.LinAlgError:
        return True
    return False
