"""Boosted trees and forests."""

from hardy.trees._boosting import (
    LARGE_ROWS,
    ROWS_A_THREAD,
    BoostedTrees,
    fit_plain,
    fit_trees,
    try_trees,
)
from hardy.trees._estimators import BoostedClassifier, BoostedRegressor
from hardy.trees._forest import Forest, try_forest
from hardy.trees._weighted import fit_under_risk, rounds_under_risk

__all__ = [
    "LARGE_ROWS",
    "ROWS_A_THREAD",
    "BoostedClassifier",
    "BoostedRegressor",
    "BoostedTrees",
    "Forest",
    "fit_plain",
    "fit_trees",
    "fit_under_risk",
    "rounds_under_risk",
    "try_forest",
    "try_trees",
]
