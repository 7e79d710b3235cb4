"""Measuring how a model does on parts of the population."""

from hardy.subgroups._scores import (
    GroupScore,
    clopper_pearson,
    score_groups,
)

__all__ = ["GroupScore", "clopper_pearson", "score_groups"]
