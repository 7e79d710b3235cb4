"""The default models, as scikit-learn estimators."""

import warnings
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from hardy import tables
from hardy._errors import InputError
from hardy._features import Features
from hardy._types import Array, Floats
from hardy._words import count, quote
from hardy.auto._examine import Problem, single_threaded_blas
from hardy.auto._reporting import Result, investigate
from hardy.auto._roles import Names, find_columns
from hardy.tables import Columns, Context, Table, Target


class _RobustModel(BaseEstimator):
    def __init__(
        self,
        *,
        goal: str = "average",
        keep: Names = None,
        categorical: Names = None,
        random_state: Any = 0,
    ) -> None:
        self.goal = goal
        self.keep = keep
        self.categorical = categorical
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        subgroups: Any = None,
        trusted: Any = None,
        times: Any = None,
        entities: Any = None,
    ) -> Self:
        """Check the data, infer how its targets were damaged, and train.

        Parameters
        ----------
        X
            A pandas, polars or Arrow table, or a 2D array. Numbers, categories, booleans, dates,
            free text and gaps need no preparation.
        y
            One target for each row, none of them missing.
        sample_weight
            How much each row counts.
        subgroups
            One or more columns within whose groups the report scores the model.
        trusted
            Marks the rows whose target was verified.
        times
            Dates or numbers; the report scores the model on the latest rows.
        entities
            Who or what each row is about; no entity is split between training and testing.

        The last four are values for each row, or the names of columns of `X`.
        """
        if self.goal != "average":
            raise InputError(f"goal={self.goal!r} is not available; use goal='average'.")
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        table = tables.as_table(X)
        if len(table) < 2:
            raise InputError(f"Found {len(table)} sample(s); at least 2 rows are needed.")
        target = self._read_target(_name(y, "y"), _checked_target(y, len(table)))
        given = {
            "sample_weight": sample_weight,
            "trusted": trusted,
            "times": times,
            "entities": entities,
            "subgroups": subgroups,
        }
        context = Context(*(_role(role, values, table) for role, values in given.items()))
        spelling = table.spelling.completed_from(table.columns.values())
        keep = find_columns(self.keep, table.columns, "keep")
        categorical = find_columns(self.categorical, table.columns, "categorical")
        problem = Problem(table.columns, target, context, spelling, keep, categorical)
        rng = np.random.default_rng(_seed(self.random_state))
        result = investigate(table, problem, np.ones(len(table), dtype=bool), rng, fit=True)
        self.adopt(result, target, list(table.columns))
        if not tables.is_frame(X):
            del self.feature_names_in_
        return self

    def _read_target(self, name: str, y: Array) -> Target:
        raise NotImplementedError

    def adopt(self, result: Result, target: Target, columns: list[str]) -> Self:
        """Take on the model and report of a finished run. `fit` and `hardy fit` both end here."""
        self.model_: Any = result.outcome.model
        self.schema_ = result.outcome.schema
        self.report_ = result.report
        self.suspicion_ = result.suspicion
        self.feature_names_in_ = np.array(columns, dtype=object)
        self.n_features_in_ = len(columns)
        if target.classes is not None:
            self.classes_ = target.classes
        return self

    def encode(self, X: Any) -> Features:
        """Return the numbers that the model sees for `X`, matching its columns by name."""
        check_is_fitted(self)
        columns = tables.as_table(X).columns
        if not tables.is_frame(X) or not hasattr(self, "feature_names_in_"):
            columns = self._by_position(columns)
        inputs, unused = self.schema_.select(columns), tables.Unused()
        spelling = tables.Spelling().completed_from(inputs.values()) | self.schema_.spelling
        features = self.schema_.encode(inputs, spelling, unused)
        for message in unused.messages():
            warnings.warn(message, stacklevel=4)
        return features

    def _by_position(self, columns: Columns) -> Columns:
        if len(columns) != self.n_features_in_:
            raise InputError(
                f"X has {len(columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        names = getattr(self, "feature_names_in_", tables.name_columns([""] * len(columns), []))
        return dict(zip(names, columns.values(), strict=True))

    def _predict(self, features: Features) -> Floats:
        if not len(features):
            raise InputError("X has no rows to predict.")
        with single_threaded_blas():
            return self.model_.predict(features)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class RobustClassifier(ClassifierMixin, _RobustModel):
    """A classifier that holds up when some labels are wrong, without being told how or how many.

    Boosted trees, a forest, a kernel model and a linear model are cross-validated and blended under
    a model of how labels were damaged: uniformly, from one class to another, or in one region.
    Damage is assumed only on evidence, so clean data gets the plain blend.

    Parameters
    ----------
    goal
        What to make as good as possible: the ``"average"`` over rows.
    keep
        Columns to use as ordinary inputs even if they look like an ID or the rows' date.
    categorical
        Columns to treat as categories even if they hold numbers.
    random_state
        Seeds the choice of held-out rows and folds.

    Attributes
    ----------
    classes_
        The labels, in the order of `predict_proba`'s columns.
    suspicion_
        For each training row, the chance that its label is wrong.
    report_
        The `Report` on the training data and on this model beside a plain one.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> y[212] = 1 - y[212]
    >>> int(RobustClassifier().fit(X, y).suspicion_.argmax())
    212
    """

    def _read_target(self, name: str, y: Array) -> Target:
        check_classification_targets(y)
        return Target.of_labels(name, y)

    def predict_proba(self, X: Any) -> Floats:
        """Return the chance of each class being the *true* one."""
        return self._predict(self.encode(X))

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_columns(self, features: Features) -> Columns:
        """Return the columns that `hardy predict` writes."""
        chances = self._predict(features)
        columns = {"prediction": tables.as_series(self.classes_).gather(chances.argmax(axis=1))}
        labelled = zip(self.classes_, chances.T, strict=True)
        return columns | {f"probability_{label}": pl.Series(p) for label, p in labelled}


class RobustRegressor(RegressorMixin, _RobustModel):
    """A regressor that holds up when some targets are wrong, without being told how or how many.

    It looks for targets that were overwritten with a constant, shifted, multiplied, shuffled or
    made wild. Shifts and factors are undone; the rest are set aside. Heavy tails and true spikes at
    zero are left alone, so predictions remain estimates of the mean.

    The parameters are those of `RobustClassifier`.

    Attributes
    ----------
    suspicion_
        For each training row, the chance that its target is wrong.
    report_
        The `Report` on the training data and on this model beside a plain one.
    """

    def _read_target(self, name: str, y: Array) -> Target:
        try:
            return Target(name, y.astype(float))
        except (TypeError, ValueError):
            raise InputError(f"{quote(name)} is not numeric; use RobustClassifier.") from None

    def predict(self, X: Any) -> Floats:
        return self._predict(self.encode(X))

    def predict_columns(self, features: Features) -> Columns:
        """Return the columns that `hardy predict` writes."""
        return {"prediction": pl.Series(self._predict(features))}


def _name(values: Any, default: str) -> str:
    name = getattr(values, "name", None)
    return name if name and isinstance(name, str) else default


def _seed(random_state: Any) -> int:
    is_number = isinstance(random_state, int | np.integer)
    return int(random_state if is_number else check_random_state(random_state).randint(2**31))


def _checked_target(y: Any, rows: int) -> Array:
    values = column_or_1d(np.asarray(y), warn=True)
    if len(values) != rows:
        raise InputError(f"X has {count(rows, 'row')} but y has {len(values):,}; they must match.")
    cells = tables.as_series(y if np.ndim(y) == 1 else values)
    gaps = cells.null_count() + (cells.is_infinite().sum() if cells.dtype.is_float() else 0)
    if gaps:
        raise InputError(
            f"{quote(_name(y, 'y'))} is missing (NaN) or infinite in {count(gaps, 'row')}; leave "
            "those rows out, or use hardy.audit or `hardy fit`, which set them aside."
        )
    if values.dtype == object and len(kinds := set(map(type, values))) > 1 and str in kinds:
        raise InputError(f"{quote(_name(y, 'y'))} mixes text with other types; make it all text.")
    return cells.to_numpy() if values.dtype == object and cells.dtype != pl.String else values


def _role(role: str, given: Any, table: Table) -> Columns:
    """Take a role's cells from values for each row, or from the named columns of the table."""
    if given is None:
        return {}
    is_list = isinstance(given, list | tuple) and len(given) != len(table)
    if isinstance(given, str) or (is_list and all(isinstance(item, str) for item in given)):
        columns = {name: table.columns[name] for name in find_columns(given, table.columns, role)}
    elif tables.is_frame(given) or np.ndim(given) == 2:
        columns = tables.as_columns(given, [])
    else:
        columns = {_name(given, role): tables.as_series(given)}
    if len(columns) > 1 and role != "subgroups":
        raise InputError(f"{role} must be one column, not {len(columns)}.")
    if wrong := [len(cells) for cells in columns.values() if len(cells) != len(table)]:
        raise InputError(f"X has {count(len(table), 'row')} but {role} has {wrong[0]:,}.")
    return columns
