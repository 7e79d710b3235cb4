"""The default models: diagnose, try remedies, keep what helps."""

from hardy.auto._audit import audit, audit_table, fit_table, pose
from hardy.auto._estimators import RobustClassifier, RobustRegressor
from hardy.auto._examine import Problem
from hardy.auto._goal import Goal
from hardy.auto._holdout import hold_out
from hardy.auto._roles import Roles
from hardy.auto._stored import STORED_TYPES

__all__ = [
    "STORED_TYPES",
    "Goal",
    "Problem",
    "RobustClassifier",
    "RobustRegressor",
    "Roles",
    "audit",
    "audit_table",
    "fit_table",
    "hold_out",
    "pose",
]
