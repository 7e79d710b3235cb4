"""The one way in which hardy's estimators take tables, targets and per-row arguments."""

from hardy._estimator._arguments import encode_as, read_labels, read_pair, row_argument, survey_all
from hardy._estimator._bases import TableClassifier, TableEstimator, TableRegressor, held_out_fifth
from hardy._estimator._subgroups import GroupEncoder, read_subgroups, training_groups

__all__ = [
    "GroupEncoder",
    "TableClassifier",
    "TableEstimator",
    "TableRegressor",
    "encode_as",
    "held_out_fifth",
    "read_labels",
    "read_pair",
    "read_subgroups",
    "row_argument",
    "survey_all",
    "training_groups",
]
