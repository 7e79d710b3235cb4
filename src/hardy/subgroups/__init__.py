"""Measuring how a model does on parts of the population, and evening that out."""

from hardy.subgroups._evaluate import evaluate, find_slices, selection_scorer
from hardy.subgroups._means import Estimate, clopper_pearson
from hardy.subgroups._metrics import Metrics, gaps_between, measure
from hardy.subgroups._offsets import class_cells, level_recalls
from hardy.subgroups._outcomes import Outcomes
from hardy.subgroups._post_processing import PostProcessedClassifier
from hardy.subgroups._representation import FairRepresentation
from hardy.subgroups._scores import GroupScore, mean_errors, score_all, score_groups
from hardy.subgroups._selection import SELECTIONS, Selection, selection_loss
from hardy.subgroups._slices import (
    MATERIAL_ACCURACY_GAP,
    MATERIAL_ERROR_RATIO,
    Rule,
    weak_rules,
)
from hardy.subgroups._stated import Slices, state_rule, state_slices
from hardy.subgroups._worst import worst_scores

__all__ = [
    "MATERIAL_ACCURACY_GAP",
    "MATERIAL_ERROR_RATIO",
    "SELECTIONS",
    "Estimate",
    "FairRepresentation",
    "GroupScore",
    "Metrics",
    "Outcomes",
    "PostProcessedClassifier",
    "Rule",
    "Selection",
    "Slices",
    "class_cells",
    "clopper_pearson",
    "evaluate",
    "find_slices",
    "gaps_between",
    "level_recalls",
    "mean_errors",
    "measure",
    "score_all",
    "score_groups",
    "selection_loss",
    "selection_scorer",
    "state_rule",
    "state_slices",
    "weak_rules",
    "worst_scores",
]
