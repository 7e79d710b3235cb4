"""Each public estimator beside the plain one that it replaces, and the shapes that it takes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from shapes import SHAPES, Simulated
from sklearn import neural_network
from sklearn.base import is_regressor
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression, Ridge, SGDRegressor

import hardy
from hardy import corrupt, deep, linear, moments, online, shift, subgroups, trees
from hardy.risks import CVaR, Trimmed

Work = Callable[[Simulated], Any]


def fit(model: Any, grouping: str = "", deploys: bool = False) -> Work:
    def work(data: Simulated) -> Any:
        more = {grouping: data.groups} if grouping else {}
        more |= {"X_deploy": data.deployed} if deploys else {}
        return model.fit(data.X, data.amounts if is_regressor(model) else data.labels, **more)

    return work


def residual_gradients(model: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (model.predict(X) - y)[:, None] * X


def play(data: Simulated) -> None:
    """A round for each ten rows, which are its actions."""
    bandit = online.Bandit()
    for start in range(0, len(data.X), 10):
        decision = bandit.choose(data.X[start : start + 10])
        bandit.learn(decision, data.amounts[start + decision.action])


def play_greedily(data: Simulated) -> None:
    model = SGDRegressor().partial_fit(data.X[:1], data.amounts[:1])
    for start in range(0, len(data.X), 10):
        row = start + (data.X[start : start + 10] @ model.coef_).argmin()
        model.partial_fit(data.X[row : row + 1], data.amounts[row : row + 1])


PLAIN: dict[str, Work] = {
    "LGBMClassifier": fit(LGBMClassifier(verbose=-1)),
    "LGBMRegressor": fit(LGBMRegressor(verbose=-1)),
    "LogisticRegression": fit(LogisticRegression()),
    "Ridge": fit(Ridge()),
    "EmpiricalCovariance": fit(EmpiricalCovariance()),
    "np.cov": lambda data: np.cov(data.X.T),
    "PCA": fit(PCA(2)),
    "IsolationForest": fit(IsolationForest()),
    "SGDRegressor": lambda data: SGDRegressor().partial_fit(data.X, data.amounts),
    "greedy SGDRegressor": play_greedily,
    "sklearn's MLPClassifier": fit(neural_network.MLPClassifier((128, 128), max_iter=5)),
    "sklearn's MLPRegressor": fit(
        neural_network.MLPRegressor(hidden_layer_sizes=(128, 128), max_iter=5)
    ),
    "source-only": fit(deep.AdaptedNetwork(method="source-only", steps=300)),
}
DENSE, ALL = "tall float32 wide", " ".join(SHAPES)
NUMBERS, ANY_AMOUNTS = f"{DENSE} sparse", f"{DENSE} sparse categories"
DORO, ROUNDS = Trimmed(CVaR(0.8)), {"n_estimators": 100}
CASES: dict[str, tuple[Work, str, str]] = {
    "RobustClassifier": (fit(hardy.RobustClassifier()), "LGBMClassifier", ALL),
    "RobustRegressor": (fit(hardy.RobustRegressor()), "LGBMRegressor", ANY_AMOUNTS),
    "BoostedClassifier": (fit(trees.BoostedClassifier(DORO, **ROUNDS)), "LGBMClassifier", ALL),
    "BoostedRegressor": (fit(trees.BoostedRegressor(DORO, **ROUNDS)), "LGBMRegressor", ANY_AMOUNTS),
    "SeverClassifier": (fit(linear.SeverClassifier()), "LogisticRegression", f"{NUMBERS} classes"),
    "MassartClassifier": (fit(linear.MassartClassifier()), "LogisticRegression", DENSE),
    "DROClassifier": (fit(linear.DROClassifier()), "LogisticRegression", f"{NUMBERS} classes"),
    "InvariantClassifier": (
        fit(linear.InvariantClassifier(), "domains"),
        "LogisticRegression",
        DENSE,
    ),
    "SeverRegressor": (fit(linear.SeverRegressor()), "Ridge", NUMBERS),
    "TrimmedRegressor": (fit(linear.TrimmedRegressor()), "Ridge", DENSE),
    "DRORegressor": (fit(linear.DRORegressor()), "Ridge", NUMBERS),
    "InvariantRegressor": (fit(linear.InvariantRegressor(), "domains"), "Ridge", DENSE),
    "Sever": (fit(linear.Sever(Ridge(), residual_gradients)), "Ridge", "tall wide"),
    "Defence": (fit(corrupt.Defence(Ridge())), "Ridge", "tall wide"),
    "robust_mean": (lambda data: moments.robust_mean(data.X), "np.cov", DENSE),
    "sparse_mean": (lambda data: moments.sparse_mean(data.X, 5), "np.cov", DENSE),
    "FilterCovariance": (fit(moments.FilterCovariance()), "EmpiricalCovariance", DENSE),
    "FilterPCA": (fit(moments.FilterPCA(2)), "PCA", DENSE),
    "FilterDetector": (fit(moments.FilterDetector()), "IsolationForest", DENSE),
    "PostProcessedClassifier": (
        fit(subgroups.PostProcessedClassifier(), "subgroups"),
        "LGBMClassifier",
        "tall categories",
    ),
    "FairRepresentation": (
        fit(subgroups.FairRepresentation(), "subgroups"),
        "LogisticRegression",
        "tall wide",
    ),
    "measure_shift": (
        lambda d: shift.measure_shift(d.X, d.deployed),
        "LGBMClassifier",
        ANY_AMOUNTS,
    ),
    "AdaptedClassifier": (fit(shift.AdaptedClassifier(), deploys=True), "LGBMClassifier", ALL),
    "AdaptedRegressor": (
        fit(shift.AdaptedRegressor(), deploys=True),
        "LGBMRegressor",
        "tall wide categories",
    ),
    "InvariantSubspace": (fit(shift.InvariantSubspace(), "domains"), "PCA", DENSE),
    "OnlineRegressor": (
        lambda d: online.OnlineRegressor().partial_fit(d.X, d.amounts),
        "SGDRegressor",
        "tall float32",
    ),
    "Bandit": (play, "greedy SGDRegressor", "tall"),
    "MLPClassifier": (
        fit(deep.MLPClassifier(DORO, hidden=(128, 128), epochs=5)),
        "sklearn's MLPClassifier",
        "tall wide classes",
    ),
    "MLPRegressor": (
        fit(deep.MLPRegressor(DORO, hidden=(128, 128), epochs=5)),
        "sklearn's MLPRegressor",
        "tall",
    ),
    "AdaptedNetwork": (fit(deep.AdaptedNetwork(steps=300), deploys=True), "source-only", "tall"),
}
