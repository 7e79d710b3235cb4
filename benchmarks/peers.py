"""What a careful user would run instead of hardy, as scikit-learn estimators."""

from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split


def numeric(X: pd.DataFrame) -> np.ndarray:
    codes = {name: X[name].cat.codes for name in X.select_dtypes("category")}
    return X.assign(**codes).fillna(-1).to_numpy(float)


def default_lightgbm(task: str, **params: Any) -> Any:
    kind = lightgbm.LGBMClassifier if task == "classify" else lightgbm.LGBMRegressor
    return kind(verbose=-1, random_state=0, **params)


def stopped_lightgbm(task: str, X: Any, y: np.ndarray, **params: Any) -> Any:
    """Find the number of trees on a fifth of the rows, then refit on all."""
    X_fit, X_check, y_fit, y_check = train_test_split(X, y, test_size=0.2, random_state=0)
    model = default_lightgbm(task, n_estimators=2000, learning_rate=0.07, **params)
    model.fit(
        X_fit,
        y_fit,
        eval_X=X_check,
        eval_y=y_check,
        callbacks=[lightgbm.early_stopping(30, verbose=False)],
    )
    return model.set_params(n_estimators=model.best_iteration_).fit(X, y)


def stopped_catboost(task: str, X: Any, y: np.ndarray, **params: Any) -> Any:
    import catboost

    kind = catboost.CatBoostClassifier if task == "classify" else catboost.CatBoostRegressor
    X_fit, X_check, y_fit, y_check = train_test_split(X, y, test_size=0.15, random_state=0)
    model = kind(learning_rate=0.1, verbose=False, allow_writing_files=False, **params)
    return model.fit(X_fit, y_fit, eval_set=(X_check, y_check), early_stopping_rounds=50)


def forest(task: str, X: Any, y: np.ndarray) -> Any:
    kind = RandomForestClassifier if task == "classify" else RandomForestRegressor
    return kind(200, min_samples_leaf=3, n_jobs=-1, random_state=0).fit(X, y)


def cleanlab(task: str, X: Any, y: np.ndarray, model: Any = None) -> Any:
    from cleanlab import classification
    from cleanlab.regression import learn

    model = default_lightgbm(task) if model is None else model
    if task == "regress":
        return learn.CleanLearning(model, seed=0).fit(X, y)
    return classification.CleanLearning(model, seed=0, find_label_issues_kwargs={"n_jobs": 1}).fit(
        X, y
    )


# For each peer: how to fit it, whether it takes categories as they are, and its options.
RECIPES = {
    "lightgbm": (lambda task, X, y: default_lightgbm(task).fit(X, y), True, {}),
    "lightgbm-stopped": (stopped_lightgbm, True, {}),
    "lightgbm-l1": (stopped_lightgbm, True, {"objective": "l1"}),
    "catboost": (stopped_catboost, False, {}),
    "catboost-l1": (stopped_catboost, False, {"loss_function": "MAE"}),
    "forest": (forest, False, {}),
    "cleanlab": (cleanlab, False, {}),
}


class Peer(BaseEstimator):
    def __init__(self, name: str, task: str) -> None:
        self.name = name
        self.task = task

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        fit, _, options = RECIPES[self.name]
        self.model_ = fit(self.task, self._inputs(X), y, **options)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.ravel(self.model_.predict(self._inputs(X)))

    def _inputs(self, X: pd.DataFrame) -> Any:
        return X if RECIPES[self.name][1] else numeric(X)


def peers(task: str) -> dict[str, Peer]:
    return {n: Peer(n, task) for n in RECIPES if task == "regress" or not n.endswith("-l1")}
