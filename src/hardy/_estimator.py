"""The one way in which hardy's estimators take tables, targets and per-row arguments."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from hardy import tables
from hardy._errors import InputError
from hardy._features import Examples, Features
from hardy._groups import Grouping, cross, pool_tiny
from hardy._random import as_generator
from hardy._types import Array, Floats, Ints, Mask
from hardy._words import count, quote
from hardy.tables import Columns, Schema, Table, Target


class TableEstimator(BaseEstimator):
    def _read(self, X: Any, y: Any) -> tuple[Table, Target]:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        table = tables.as_table(X)
        if len(table) < 2:
            raise InputError(f"Found {len(table)} sample(s); at least 2 rows are needed.")
        name, values = _name(y, "y"), _checked_target(y, len(table))
        if is_classifier(self):
            check_classification_targets(values)
            return table, Target.of_labels(name, values)
        try:
            return table, Target(name, tables.as_floats(values))
        except (TypeError, ValueError):
            raise InputError(f"{quote(name)} is not numeric; use a classifier.") from None

    def _examples(
        self, X: Any, y: Any, sample_weight: Any, subgroups: Any
    ) -> tuple[Examples, Ints | None]:
        """Take every column as an input. Return the rows that count, and their crossed groups."""
        table, target = self._read(X, y)
        survey = survey_all(table)
        examples = Examples.of(survey.features(), target.values, target.n_classes)
        for name, cells in row_argument("sample_weight", sample_weight, table).items():
            weights = tables.read_weights(name, cells, survey.schema.spelling)
            examples = replace(examples, weights=weights)
        counts = examples.weights > 0
        if counts.sum() < 2:
            raise InputError("Only 1 sample has a weight above zero; at least 2 are needed.")
        groups = training_groups(subgroups, table, counts)
        self._remember(survey.schema, target, list(table.columns), tables.is_frame(X))
        return examples if counts.all() else examples[counts], groups

    def _remember(self, schema: Schema, target: Target, columns: list[str], named: bool) -> None:
        self.schema_ = schema
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(columns, dtype=object)
        self.columns_ = columns
        if target.classes is not None:
            self.classes_ = target.classes

    def encode(self, X: Any) -> Features:
        """Return the numbers that the model sees for `X`.

        Columns are matched by name if both `X` and the training table have names.
        """
        check_is_fitted(self)
        table = tables.as_table(X)
        columns = table.columns
        if not (table.source or tables.is_frame(X)) or not hasattr(self, "feature_names_in_"):
            if len(columns) != self.n_features_in_:
                raise InputError(
                    f"X has {len(columns)} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            columns = dict(zip(self.columns_, columns.values(), strict=True))
        if not len(table):
            raise InputError("X has no rows to predict.")
        inputs, unused = self.schema_.select(columns), tables.Unused()
        spelling = tables.Spelling().completed_from(inputs.values()) | self.schema_.spelling
        features = self.schema_.encode(inputs, spelling, unused)
        for message in unused.messages():
            warnings.warn(message, stacklevel=3)
        return features

    def _predict(self, features: Features) -> Floats:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


class TableClassifier(ClassifierMixin, TableEstimator):
    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of each class, in the order of `classes_`."""
        return self._predict(self.encode(X))

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_columns(self, features: Features) -> Columns:
        """Return the columns that `hardy predict` writes for encoded rows."""
        chances = self._predict(features)
        columns = {"prediction": tables.as_series(self.classes_).gather(chances.argmax(axis=1))}
        labelled = zip(self.classes_, chances.T, strict=True)
        return columns | {f"probability_{label}": pl.Series(p) for label, p in labelled}


class TableRegressor(RegressorMixin, TableEstimator):
    def predict(self, X: Any) -> Floats:
        """Return each row's expected target."""
        return self._predict(self.encode(X))

    def predict_columns(self, features: Features) -> Columns:
        """Return the columns that `hardy predict` writes for encoded rows."""
        return {"prediction": pl.Series(self._predict(features))}


def survey_all(table: Table) -> tables.Survey:
    """Type a table's columns, keeping those that look like IDs too."""
    spelling = table.spelling.completed_from(table.columns.values())
    return tables.survey_columns(table.columns, spelling, keep=table.columns, categorical=())


def read_subgroups(given: Any, X: Any, rows: int) -> dict[str, Grouping]:
    """Read each column of a `subgroups` argument. `X` is read only if they are named in it."""
    is_named = _is_names(given, rows) and X is not None
    table = tables.as_table(X) if is_named else Table({"": pl.Series().clear(rows)})
    columns = row_argument("subgroups", given, table)
    return tables.read_groupings(columns, table.spelling.completed_from(columns.values()))


def training_groups(given: Any, X: Any, used: Mask) -> Ints | None:
    """Return the crossed groups of the `used` rows, none of them tiny."""
    groupings = list(read_subgroups(given, X, len(used)).values())
    return pool_tiny(cross(groupings).codes[used]) if groupings else None


def held_out_fifth(examples: Examples, random_state: Any) -> Mask:
    strata = examples.y if examples.n_classes else np.zeros(len(examples), dtype=int)
    rows = np.arange(len(examples))
    return tables.split_rows(rows, strata, None, as_generator(random_state)).folds == 1


def row_argument(role: str, given: Any, table: Table) -> Columns:
    """Take an argument's cells from values for each row, or from the named columns of the table."""
    if given is None:
        return {}
    if _is_names(given, len(table)):
        found = tables.find_columns(given, table.columns, role)
        columns = {name: table.columns[name] for name in found}
    elif tables.is_frame(given) or np.asarray(given).ndim == 2:
        columns = tables.as_columns(given, [])
    else:
        columns = {_name(given, role): tables.as_series(given)}
    if len(columns) > 1 and role != "subgroups":
        raise InputError(f"{role} must be one column, not {len(columns)}.")
    if wrong := [len(cells) for cells in columns.values() if len(cells) != len(table)]:
        raise InputError(f"X has {count(len(table), 'row')} but {role} has {wrong[0]:,}.")
    return columns


def _is_names(given: Any, rows: int) -> bool:
    is_list = isinstance(given, list | tuple) and len(given) != rows
    return isinstance(given, str) or (is_list and all(isinstance(item, str) for item in given))


def _name(values: Any, default: str) -> str:
    name = getattr(values, "name", None)
    return name if name and isinstance(name, str) else default


def _checked_target(y: Any, rows: int) -> Array:
    name, given = quote(_name(y, "y")), np.asarray(y)
    values = column_or_1d(given, warn=True)
    if len(values) != rows:
        raise InputError(f"X has {count(rows, 'row')} but y has {len(values):,}; they must match.")
    cells = tables.as_series(y if given.ndim == 1 else values)
    if gaps := cells.null_count() + (
        int(cells.is_infinite().sum()) if cells.dtype.is_float() else 0
    ):
        raise InputError(
            f"{name} is missing (NaN) or infinite in {count(gaps, 'row')}; leave those rows out, "
            "or use hardy.audit or `hardy fit`, which set them aside."
        )
    if values.dtype != object:
        return values
    if len({isinstance(value, str) for value in values}) > 1:
        raise InputError(f"{name} mixes text with other types; make it all text.")
    return values if cells.dtype == pl.String else cells.to_numpy()
