"""Boosted trees and forests."""

from hardy.trees._boosting import LARGE_ROWS, ROWS_A_THREAD, BoostedTrees, fit_plain, fit_trees, try_trees
from hardy.trees._forest import Forest, try_forest

__all__ = [
    "LARGE_ROWS",
    "BoostedTrees",
    "Forest",
    "fit_plain",
    "fit_trees",
    "try_forest",
    "try_trees",
]
