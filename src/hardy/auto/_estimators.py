"""The default models, as scikit-learn estimators."""

from typing import Any, Self

import numpy as np

from hardy import tables
from hardy._estimator import (
    TableClassifier,
    TableEstimator,
    TableRegressor,
    about_deployment,
    named_as,
    row_argument,
)
from hardy._features import Features
from hardy._random import as_generator
from hardy._trials import single_threaded_blas
from hardy._types import Floats
from hardy.auto._examine import Problem
from hardy.auto._goal import Goal
from hardy.auto._reporting import Result, investigate
from hardy.tables import Context, Names, Target


class _RobustModel(TableEstimator):
    def __init__(
        self,
        *,
        goal: str = "average",
        selection: str = "auto",
        keep: Names = None,
        categorical: Names = None,
        random_state: Any = 0,
    ) -> None:
        self.goal = goal
        self.selection = selection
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
        domains: Any = None,
        trusted: Any = None,
        times: Any = None,
        entities: Any = None,
        X_deploy: Any = None,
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
            One or more columns within whose groups the report scores the model, and for which a
            goal trains it. They are not needed at prediction.
        domains
            Where each row comes from; the report leaves out one domain at a time.
        trusted
            Marks the rows whose target was verified.
        times
            Dates or numbers; the report scores the model on the latest rows.
        entities
            Who or what each row is about; no entity is split between training and testing.
        X_deploy
            Unlabelled rows from where the model will run. The report says how they differ and what
            score to expect, and the model is adapted to them if there is evidence that it helps.

        From `subgroups` to `entities`, each is values for each row, or names of columns of `X`.
        """
        goal = Goal(self.goal, self.selection)
        table, target = self._read(X, y)
        context = Context(
            weight=row_argument("sample_weight", sample_weight, table, len(table)),
            trusted=row_argument("trusted", trusted, table, len(table)),
            time=row_argument("times", times, table, len(table)),
            entity=row_argument("entities", entities, table, len(table)),
            domain=row_argument("domains", domains, table, len(table)),
            subgroups=row_argument("subgroups", subgroups, table, len(table)),
        )
        spelling = table.spelling.completed_from(table.columns.values())
        keep = tables.find_columns(self.keep, table.columns, "keep")
        categorical = tables.find_columns(self.categorical, table.columns, "categorical")
        deploy = None
        if X_deploy is not None:
            with about_deployment():
                deploy = named_as(list(table.columns), tables.is_frame(X), X_deploy, "the model")
        problem = Problem(table.columns, target, context, spelling, keep, categorical, goal, deploy)
        used, rng = np.ones(len(table), dtype=bool), as_generator(self.random_state)
        result = investigate(table, problem, used, rng, fit=True)
        return self.adopt(result, target, list(table.columns), tables.is_frame(X))

    def adopt(self, result: Result, target: Target, columns: list[str], named: bool) -> Self:
        """Take on the model and report of a finished run. `fit` and `hardy fit` both end here."""
        self.model_: Any = result.outcome.model
        self.report_ = result.report
        self.suspicion_ = result.suspicion
        self._remember(result.outcome.schema, target, columns, named)
        return self

    def _predict(self, features: Features) -> Floats:
        with single_threaded_blas():
            return self.model_.predict(features)


class RobustClassifier(_RobustModel, TableClassifier):
    """A classifier that holds up when some labels are wrong, without being told how or how many.

    Boosted trees, a forest, a kernel model and a linear model are cross-validated and blended under
    a model of how labels were damaged: uniformly, from one class to another, or in one region.
    Damage is assumed only on evidence, so clean data gets the plain blend. `predict_proba`
    estimates the *true* class.

    Parameters
    ----------
    goal
        What to make as good as possible: the ``"average"`` over rows, the ``"worst-subgroup"``, or
        the ``"worst-class"`` within any subgroup. The last shifts `predict_proba` towards the rarer
        classes, as class weights would.
    selection
        For ``"worst-subgroup"``, how to choose among the candidates. ``"auto"`` goes by the
        `subgroups` or, without them, by the weak ``"slices"`` that it finds. The other rules that
        see no groups are ``"average"``, ``"worst-class"``, ``"cvar"`` and ``"doro"``.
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


class RobustRegressor(_RobustModel, TableRegressor):
    """A regressor that holds up when some targets are wrong, without being told how or how many.

    It looks for targets that were overwritten with a constant, shifted, multiplied, shuffled or
    made wild. Shifts and factors are undone; the rest are set aside. Heavy tails and true spikes at
    zero are left alone, so predictions remain estimates of the mean.

    The parameters are those of `RobustClassifier`, without ``"worst-class"``.

    Attributes
    ----------
    suspicion_
        For each training row, the chance that its target is wrong.
    report_
        The `Report` on the training data and on this model beside a plain one.
    """
