"""Measuring how a model does on parts of the population."""

from hardy.subgroups._scores import (
    GroupScore,
    clopper_pearson,
    cross,
    score_groups,
)

__all__ = ["GroupScore", "clopper_pearson", "cross", "score_groups"]
