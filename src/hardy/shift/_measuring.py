"""`measure_shift`, on a user's own tables."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._estimator import as_container, guess_task, read_target, take
from hardy._random import as_generator
from hardy._trials import single_threaded_blas
from hardy._types import Task
from hardy.linear import LinearModel
from hardy.shift._changes import changed_columns
from hardy.shift._evidence import Evidence, sample_rows
from hardy.shift._inputs import prepare
from hardy.shift._measure import Shift, describe_shift


def measure_shift(
    X: Any,
    X_deploy: Any,
    y: Any = None,
    *,
    estimator: Any = None,
    task: Task | None = None,
    y_deploy: Any = None,
    random_state: Any = 0,
) -> Shift:
    """Say how deployment rows differ from training rows, and what that will cost a model.

    At most 20,000 random rows of each table are used. ID columns are left out.

    Parameters
    ----------
    X, X_deploy
        Any two tables with the same columns, or sparse matrices.
    y
        The training targets. With them, only the columns that bear on the target raise a warning,
        and the result has class shares and an estimate of the score.
    estimator
        The model to judge, which is cross-validated. By default it is the better of a linear model
        and boosted trees. For a trained one, pass `FrozenEstimator(model)` and held-out rows.
    task
        ``"classify"`` or ``"regress"``; by default it follows from `estimator`, or else from `y`.
    y_deploy
        The deployment rows' classes, if you have them. They fill in the unknown terms of `bounds`,
        and nothing else.
    random_state
        Seeds the samples.

    Examples
    --------
    >>> import numpy as np
    >>> X, X_deploy = np.random.default_rng(0).normal(size=(2, 1000, 3))
    >>> measure_shift(X, X_deploy).matters
    False
    >>> measure_shift(X, X_deploy + [0, 0.5, 0]).columns[0].column
    'column_2'
    """
    check_choice("task", task or "classify", "classify", "regress")
    X, X_deploy, rng = as_container(X), as_container(X_deploy), as_generator(random_state)
    here, there = (sample_rows(table.shape[0], rng) for table in (X, X_deploy))
    target = labels = None
    if y is not None:
        if estimator is not None:
            task = task or ("classify" if is_classifier(estimator) else "regress")
        is_classes = (task or guess_task(y)) == "classify"
        target = read_target(measure_shift, y, X.shape[0], is_classes=is_classes)[here]
    if y_deploy is not None:
        if target is None or target.classes is None:
            raise InputError(
                "y_deploy is for the bounds on a classifier's error, so y must be classes."
            )
        if np.shape(y_deploy) != X_deploy.shape[:1] or not np.isin(y_deploy, target.classes).all():
            raise InputError("y_deploy needs one of y's classes for each row of X_deploy.")
        labels = np.searchsorted(target.classes, np.asarray(y_deploy))[there]

    inputs = prepare(take(X, here), [take(X_deploy, there)], target, None, estimator, rng)
    setting, sides = inputs.setting, inputs.setting.sides
    with single_threaded_blas():
        has_model = target is not None
        evidence = (
            setting.evidence if has_model else Evidence(sides.source, sides.deploy, sides.layout)
        )
        columns = changed_columns(evidence, inputs.reader.schema, inputs.unused, len(there))
        if target is None or target.classes is None:
            return describe_shift(evidence, columns)
        dimension = _vc_dimension(setting.plain) if target.n_classes == 2 else None
        return describe_shift(evidence, columns, list(target.classes), None, dimension, labels)


def _vc_dimension(model: Any) -> int | None:
    """Return that of a linear classifier; None for any other."""
    while isinstance(model, Pipeline):
        model = model[-1]
    if isinstance(model, LinearModel):
        return len(model.coef)
    return np.size(model.coef_) + 1 if hasattr(model, "coef_") else None
