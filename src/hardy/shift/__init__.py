"""Measuring how deployment data differ from training data, and adapting when that helps."""

from hardy.shift._auto import choose
from hardy.shift._bounds import Bounds, error_decomposition, vc_term, zhao_lower_bound
from hardy.shift._changes import changed_columns
from hardy.shift._columns import ColumnShift
from hardy.shift._estimate import Forecast
from hardy.shift._estimators import AdaptedClassifier, AdaptedRegressor
from hardy.shift._evidence import Evidence, sample_rows
from hardy.shift._isr import InvariantSubspace
from hardy.shift._learners import deal
from hardy.shift._measure import Shift, describe_shift
from hardy.shift._measuring import measure_shift
from hardy.shift._recipe import Recipe, Rows, Setting, Sides
from hardy.shift._shares import bbse, em_shares
from hardy.shift._subspaces import Embedding

__all__ = [
    "AdaptedClassifier",
    "AdaptedRegressor",
    "Bounds",
    "ColumnShift",
    "Embedding",
    "Evidence",
    "Forecast",
    "InvariantSubspace",
    "Recipe",
    "Rows",
    "Setting",
    "Shift",
    "Sides",
    "bbse",
    "changed_columns",
    "choose",
    "deal",
    "describe_shift",
    "em_shares",
    "error_decomposition",
    "measure_shift",
    "sample_rows",
    "vc_term",
    "zhao_lower_bound",
]
