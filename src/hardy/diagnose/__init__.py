"""Checks that return findings as plain data."""

from hardy.diagnose._clusters import check_clusters
from hardy.diagnose._columns import check_columns, check_target
from hardy.diagnose._comparison import Score, compare, format_score
from hardy.diagnose._curves import Curve
from hardy.diagnose._domains import DomainTable, check_domains, score_domains
from hardy.diagnose._duplicates import check_duplicates
from hardy.diagnose._evaluation import Evaluation, add_curves, importance
from hardy.diagnose._goal import TradeOff, weigh_goal
from hardy.diagnose._labels import check_labels
from hardy.diagnose._leaks import check_leaks
from hardy.diagnose._subgroups import (
    SubgroupTable,
    check_slices,
    check_subgroups,
    score_subgroups,
    tabulate_slices,
)

__all__ = [
    "Curve",
    "DomainTable",
    "Evaluation",
    "Score",
    "SubgroupTable",
    "TradeOff",
    "add_curves",
    "check_clusters",
    "check_columns",
    "check_domains",
    "check_duplicates",
    "check_labels",
    "check_leaks",
    "check_slices",
    "check_subgroups",
    "check_target",
    "compare",
    "format_score",
    "importance",
    "score_domains",
    "score_subgroups",
    "tabulate_slices",
    "weigh_goal",
]
