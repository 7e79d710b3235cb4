"""Scoring any estimators on a table whose training targets are damaged in several ways."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone, is_classifier

from hardy import tables
from hardy._errors import InputError
from hardy._progress import announce
from hardy._types import Array, Floats, Ints, Task
from hardy.corrupt._damages import (
    Damage,
    Offset,
    OneSided,
    Overwritten,
    Regional,
    Shuffled,
    Uniform,
    WrongUnit,
)

SMALL_ROWS = 2000
DAMAGES: dict[Task, dict[str, Damage]] = {
    "classify": {"uniform": Uniform(0.25), "one-sided": OneSided(0.35), "regional": Regional(0.35)},
    "regress": {
        "wrong-unit": WrongUnit(0.05),
        "zeroed": Overwritten(0.2),
        "shuffled": Shuffled(0.2),
        "offset": Offset(0.2),
    },
}


@dataclass(frozen=True, repr=False)
class Scorecard:
    """The result of `stress_test`. `trials` has one row for each method, damage and split."""

    trials: pl.DataFrame

    @property
    def errors(self) -> pl.DataFrame:
        """Each method's mean error (columns) under each damage (rows), in percent."""
        return self.trials.pivot(
            "method", index="damage", values="error", aggregate_function="mean"
        )

    def summary(self, plain: str | None = None) -> pl.DataFrame:
        """Return each method's damage, harm and seconds.

        Damage is how far its error exceeds the best error of the *other* methods on clean targets,
        as a share of that, floored at zero and averaged over the cases. Harm is how far it exceeds
        the error of the method named `plain`, by default the first, in its worst case.
        """
        errors = self.errors.drop("damage").to_numpy()
        methods = self.errors.columns[1:]
        rows = []
        for j, method in enumerate(methods):
            others = np.delete(errors[0], j) if len(methods) > 1 else errors[0]
            damage = np.maximum(_excess(errors[:, j], others.min()), 0).mean()
            harm = _excess(errors[:, j], errors[:, methods.index(plain or methods[0])]).max()
            rows.append((method, damage, harm, self.trials.filter(method=method)["seconds"].sum()))
        return pl.DataFrame(rows, ["method", "damage", "harm", "seconds"], orient="row")

    def __repr__(self) -> str:
        options = {"tbl_hide_dataframe_shape": True, "tbl_hide_column_data_types": True}
        with pl.Config(float_precision=2, tbl_rows=-1, tbl_cols=-1, **options):  # type: ignore[arg-type]
            return f"{self.errors}\n{self.summary()}"


def _excess(error: Floats, reference: Floats | float) -> Floats:
    return (error - reference) / np.maximum(reference, 0.01)


def stress_test(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    damages: Mapping[str, Damage] | None = None,
    task: Task | None = None,
    splits: int | None = None,
    max_rows: int = 15_000,
    random_state: int = 0,
) -> Scorecard:
    """Train each estimator on damaged targets, and score it on a third of the rows left as given.

    Error is the percentage misclassified, or the RMSE as a percentage of the target's standard
    deviation. Rows are split at random, and `y` is taken to be right.

    Parameters
    ----------
    estimators
        scikit-learn estimators by name. Each is cloned, and gets `X` in the form given.
    damages
        Damages by name; the clean case is always included. The default is `DAMAGES[task]`.
    task
        By default, classification if the first estimator is a classifier.
    splits
        How many splits to average: by default 8 for under 2,000 rows, and otherwise 2.
    max_rows
        The most rows that one split uses.
    """
    if not isinstance(estimators, Mapping) or not estimators:
        raise InputError("estimators must map names to estimators, as in {'mine': model}.")
    task = task or ("classify" if is_classifier(next(iter(estimators.values()))) else "regress")
    places, y = _as_numbers(X), np.asarray(y)
    if len(y) != len(places) or len(y) < 6 or tables.as_series(y).has_nulls():
        raise InputError("y needs a value for each row of X, none missing, and at least 6 rows.")
    target = tables.Target.of_labels("y", y) if task == "classify" else tables.Target("y", 1.0 * y)
    cases: dict[str, Damage] = {"clean": lambda y, X, rng: y}
    cases |= DAMAGES[task] if damages is None else damages

    trials = []
    for split in range(splits or (8 if len(y) < SMALL_ROWS else 2)):
        rows = np.random.default_rng(random_state + split).permutation(len(y))[:max_rows]
        test, train = np.split(rows, [len(rows) // 3])
        X_train, X_test = _take(X, train), _take(X, test)
        for case, damage in cases.items():
            rng = np.random.default_rng([random_state + split, 1])
            given = target.as_written(damage(target.values[train], places[train], rng))
            for method, estimator in estimators.items():
                announce(f"Split {split + 1}, {case}: {method}")
                start = time.perf_counter()
                predicted = np.ravel(clone(estimator).fit(X_train, given).predict(X_test))
                seconds = time.perf_counter() - start
                trials.append((case, split, method, _error(predicted, y[test], task), seconds))
    return Scorecard(
        pl.DataFrame(trials, ["damage", "split", "method", "error", "seconds"], orient="row")
    )


def _error(predicted: Array, y: Array, task: Task) -> float:
    if task == "classify":
        return 100 * float(np.mean(predicted != y))
    return 100 * float(np.sqrt(np.mean((predicted - y) ** 2)) / y.std())


def _as_numbers(X: Any) -> Floats:
    columns = tables.as_table(X).columns
    survey = tables.survey_columns(columns, tables.Spelling(), keep=columns, categorical=())
    return np.nan_to_num(survey.features().values, nan=-1)


def _take(X: Any, rows: Ints) -> Any:
    if hasattr(X, "iloc"):
        return X.iloc[rows].reset_index(drop=True)
    if hasattr(X, "column_names"):  # Arrow
        return X.take(rows)
    return (np.asarray(X) if isinstance(X, list) else X)[rows]
