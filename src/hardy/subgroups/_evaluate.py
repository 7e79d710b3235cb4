"""Measuring, searching and selecting on a user's own labels, predictions and tables."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._estimator import read_pair, read_subgroups, survey_all
from hardy._groups import MIN_GROUP_ROWS, Grouping, cross, overlapping
from hardy._types import Task
from hardy.linear import checked_weights
from hardy.subgroups._metrics import ALPHA, CONTAMINATION, Metrics, measure
from hardy.subgroups._outcomes import Outcomes
from hardy.subgroups._selection import SELECTIONS, Selection, selection_loss
from hardy.subgroups._stated import Slices, state_slices


def evaluate(
    y: Any,
    predicted: Any,
    subgroups: Any = None,
    *,
    probabilities: Any = None,
    classes: Any = None,
    sample_weight: Any = None,
    overlap: bool = False,
    task: Task | None = None,
    min_rows: int = MIN_GROUP_ROWS,
    alpha: float = ALPHA,
    contamination: float = CONTAMINATION,
) -> Metrics:
    """Measure how unevenly a model does, with 95% intervals.

    Parameters
    ----------
    y, predicted
        The targets and the predictions: labels, or numbers.
    subgroups
        One or more columns. Gaps form a group of their own.
    probabilities, classes
        Each row's chance of each class, which the tail risks of a classifier need; and the columns'
        labels, which by default are those that occur, sorted.
    sample_weight
        How much each row counts.
    overlap
        Whether each column's groups stand alone, so that a row is in several. By default the
        columns are crossed.
    task
        ``"classify"`` or ``"regress"``; by default the latter if any value is a fraction.
    min_rows
        A smaller group, or class within a group, is listed but decides no figure.
    alpha, contamination
        The shares of the rows for the tail risks.

    Examples
    --------
    >>> y, sex = [0, 1] * 100, ["f"] * 100 + ["m"] * 100
    >>> metrics = evaluate(y, [0] * 100 + y[100:], sex)
    >>> metrics.worst_group.value, metrics.odds_gap.value
    (0.5, 1.0)
    """
    outcomes = _outcomes(y, predicted, task, probabilities, classes, sample_weight)
    groupings = read_subgroups(subgroups, None, len(outcomes))
    if not groupings:
        groups = [Grouping.whole(len(outcomes), "all")]
    elif overlap:
        groups = overlapping(groupings)
    else:
        groups = [cross(list(groupings.values()))]
    return measure(outcomes, groups, min_rows, alpha, contamination)


def find_slices(X: Any, y: Any, predicted: Any, *, task: Task | None = None) -> Slices:
    """Find where a model is weak, as rules on the columns of any table `X`.

    Give predictions for rows that the model did not train on. Up to half of them are searched; the
    rest confirm each rule and give its figures.

    Examples
    --------
    >>> import numpy as np
    >>> age = np.random.default_rng(0).integers(20, 45, 2000)
    >>> y = np.ones(2000)
    >>> find_slices({"age": age}, y, predicted=1.0 * (age <= 40)).scores[0].name
    'age > 40'
    """
    outcomes, survey = _outcomes(y, predicted, task), survey_all(X)
    features = survey.features()
    if len(features) != len(outcomes):
        raise InputError(f"X has {len(features):,} rows but y has {len(outcomes):,}.")
    return state_slices(features, survey.schema, outcomes, survey.copies)


def selection_scorer(rule: Selection | Slices) -> Callable[[Any, Any, Any], float]:
    """Return a `scoring` for scikit-learn's searches that needs no group labels.

    `rule` is ``"average"``, ``"worst-class"``, ``"cvar"``, ``"doro"``, or what `find_slices`
    returned, for the worst of those slices. The score is minus the error or risk.
    """
    if not isinstance(rule, Slices):
        check_choice("rule", rule, *(name for name in SELECTIONS if name != "slices"))
    return partial(_select, rule)


def _select(rule: Selection | Slices, estimator: Any, X: Any, y: Any) -> float:
    task: Task = "classify" if is_classifier(estimator) else "regress"
    chances = (
        estimator.predict_proba(X) if task == "classify" and rule in ("cvar", "doro") else None
    )
    outcomes = _outcomes(
        y, estimator.predict(X), task, chances, getattr(estimator, "classes_", None)
    )
    if isinstance(rule, Slices):
        return -selection_loss("slices", outcomes, list(rule.members(X).T))
    return -selection_loss(rule, outcomes)


def _outcomes(
    y: Any,
    predicted: Any,
    task: Task | None,
    probabilities: Any = None,
    classes: Any = None,
    sample_weight: Any = None,
) -> Outcomes:
    check_choice("task", task or "classify", "classify", "regress")
    y, predicted = read_pair(y, predicted)
    weights, both = checked_weights(sample_weight, len(y)), np.concatenate([y, predicted])
    if task == "regress" or (not task and both.dtype.kind == "f" and (both % 1).any()):
        return Outcomes(y.astype(float), predicted.astype(float), 0, weights)
    known = np.unique(both) if classes is None else np.asarray(classes)
    labels, codes = np.unique(np.concatenate([both, known]), return_inverse=True)
    chances = None
    if probabilities is not None:
        given = np.asarray(probabilities, dtype=float)
        given = np.column_stack([1 - given, given]) if given.ndim == 1 else given
        if given.shape != (len(y), len(known)) or not (given >= 0).all():
            raise InputError(
                f"probabilities must be {len(y):,} rows of {len(known)} chances, one for each "
                "class; if the model knows other classes too, pass its classes_ as classes."
            )
        chances = np.zeros((len(y), len(labels)))
        chances[:, codes[len(both) :]] = given
    return Outcomes(codes[: len(y)], codes[len(y) : len(both)], len(labels), weights, chances)
