"""The one way in which hardy's estimators take tables, targets and per-row arguments."""

from hardy._estimator._arguments import (
    encode_as,
    guess_task,
    read_labels,
    read_pair,
    read_target,
    row_argument,
    survey_all,
)
from hardy._estimator._bases import (
    TableClassifier,
    TableEstimator,
    TableRegressor,
    held_out_fifth,
    remember,
)
from hardy._estimator._containers import as_container, stack, take, with_numbers
from hardy._estimator._reader import Reader, about_deployment, named_as, read_deployed
from hardy._estimator._subgroups import GroupEncoder, read_subgroups, training_groups

__all__ = [
    "GroupEncoder",
    "Reader",
    "TableClassifier",
    "TableEstimator",
    "TableRegressor",
    "about_deployment",
    "as_container",
    "encode_as",
    "guess_task",
    "held_out_fifth",
    "named_as",
    "read_deployed",
    "read_labels",
    "read_pair",
    "read_subgroups",
    "read_target",
    "remember",
    "row_argument",
    "stack",
    "survey_all",
    "take",
    "training_groups",
    "with_numbers",
]
