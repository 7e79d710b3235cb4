"""What the estimators that take any table share."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from hardy import tables
from hardy._errors import InputError
from hardy._estimator._arguments import encode_as, read_target, row_argument, survey_all
from hardy._estimator._reader import named_as
from hardy._estimator._subgroups import training_groups
from hardy._features import Examples, Features
from hardy._random import as_generator
from hardy._types import Array, Floats, Ints, Mask
from hardy.tables import Columns, Schema, Table, Target


class TableEstimator(BaseEstimator):
    def _read(self, X: Any, y: Any) -> tuple[Table, Target]:
        table = tables.as_table(X)
        if y is not None and len(table) < 2:
            raise InputError(f"Found {len(table)} sample(s); at least 2 rows are needed.")
        return table, read_target(self, y, len(table), is_classes=is_classifier(self))

    def _examples(
        self, X: Any, y: Any, sample_weight: Any, subgroups: Any
    ) -> tuple[Examples, Ints | None]:
        """Take every column as an input. Return the rows that count, and their crossed groups."""
        table, target = self._read(X, y)
        survey = survey_all(table)
        examples = Examples.of(survey.features(), target.values, target.n_classes)
        for name, cells in row_argument("sample_weight", sample_weight, table, len(table)).items():
            weights = tables.read_weights(name, cells, survey.schema.spelling)
            examples = replace(examples, weights=weights)
        counts = examples.weights > 0
        if counts.sum() < 2:
            raise InputError("Only 1 sample has a weight above zero; at least 2 are needed.")
        groups = training_groups(subgroups, table, counts)
        self._remember(survey.schema, target, list(table.columns), tables.is_frame(X))
        return examples if counts.all() else examples[counts], groups

    def _remember(self, schema: Schema, target: Target, columns: list[str], named: bool) -> None:
        self.schema_, self.columns_ = schema, columns
        remember(self, target, columns, named)

    def encode(self, X: Any) -> Features:
        """Return the numbers that the model sees for `X`.

        Columns are matched by name if both `X` and the training table have names.
        """
        check_is_fitted(self)
        is_named = hasattr(self, "feature_names_in_")
        return encode_as(self.schema_, named_as(self.columns_, is_named, X, type(self).__name__))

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
        return tables.prediction_columns(self.classes_, self._predict(features))


class TableRegressor(RegressorMixin, TableEstimator):
    def predict(self, X: Any) -> Floats:
        """Return each row's expected target."""
        return self._predict(self.encode(X))

    def predict_columns(self, features: Features) -> Columns:
        """Return the columns that `hardy predict` writes for encoded rows."""
        return {"prediction": pl.Series(self._predict(features))}


def remember(estimator: Any, target: Target, columns: list[str], named: bool) -> None:
    """Set the attributes that scikit-learn expects of a fitted estimator."""
    estimator.n_features_in_ = len(columns) if named else tables.width_of(columns)
    vars(estimator).pop("feature_names_in_", None)
    if named:
        estimator.feature_names_in_ = np.array(columns, dtype=object)
    if target.classes is not None:
        estimator.classes_ = target.classes


def held_out_fifth(examples: Examples, random_state: Any) -> Mask:
    strata = examples.y if examples.n_classes else np.zeros(len(examples), dtype=int)
    rows = np.arange(len(examples))
    return tables.split_rows(rows, strata, None, as_generator(random_state)).folds == 1
