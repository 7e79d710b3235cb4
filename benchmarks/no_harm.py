"""Check that hardy leaves alone clean data that merely looks damaged.

    python benchmarks/no_harm.py DATA [CASE ...]

DATA holds the tables listed in docs/benchmarks.md. Each case compares hardy with early-stopped
LightGBM on clean test rows: the ratio of their errors, and hardy's mean prediction over the truth.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from peers import stopped_lightgbm
from scipy.special import expit
from sklearn.metrics import log_loss
from tables import TABLES, load

import hardy

TRAIN, TEST = 10_000, 50_000
Case = tuple[pd.DataFrame, np.ndarray, np.ndarray | None]  # inputs, target, rows to score


def inputs(rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    X = rng.standard_normal((TRAIN + TEST, 8))
    signal = X[:, 0] + 0.7 * np.tanh(2 * X[:, 1]) + 0.5 * X[:, 2] * (X[:, 3] > 0)
    return pd.DataFrame(X).add_prefix("x"), signal / signal.std()


def claims(rng: np.random.Generator, frequency: float, spread: float) -> Case:
    X, signal = inputs(rng)
    counts = rng.poisson(frequency * np.exp(0.5 * signal))
    return X, 1000 * counts * rng.lognormal(0.2 * X["x4"], spread), None


def skewed(rng: np.random.Generator, noise: Callable[..., np.ndarray]) -> Case:
    X, signal = inputs(rng)
    return X, noise(signal, rng), None


def rare(rng: np.random.Generator, floor: float, ceiling: float, shift: float) -> Case:
    X, signal = inputs(rng)
    chance = floor + (ceiling - floor) * expit(1.3 * signal + shift)
    return X, (rng.random(len(X)) < chance).astype(int), None


def minority(rng: np.random.Generator, share: float, rule: str) -> Case:
    X, signal = inputs(rng)
    member = X["x7"].rank(pct=True).to_numpy() < share
    own = {"opposite": -signal, "shifted": signal + 5, "classes": -signal}[rule]
    y = np.where(member, own, signal) + 0.4 * rng.standard_normal(len(X))
    return X, (y > 0).astype(int) if rule == "classes" else y + 10, member


def wild_inputs(rng: np.random.Generator, classes: bool) -> Case:
    X, signal = inputs(rng)
    y = signal + 0.5 * rng.standard_normal(len(X))
    return (
        X.mask(rng.random(X.shape) < 0.03, X * 1e6),
        (y > 0).astype(int) if classes else y + 10,
        None,
    )


SIMULATED = {
    "claims, 90% zero": partial(claims, frequency=0.1, spread=1.0),
    "claims, 55% zero": partial(claims, frequency=0.6, spread=0.7),
    "claims, 25% zero": partial(claims, frequency=1.5, spread=0.5),
    "lognormal": partial(skewed, noise=lambda s, r: r.lognormal(0.6 * s, 1.0)),
    "pareto": partial(skewed, noise=lambda s, r: np.exp(0.5 * s) * (1 + r.pareto(2.5, len(s)))),
    "skewed noise": partial(skewed, noise=lambda s, r: 5 + s + r.lognormal(0, 1, len(s))),
    "student noise": partial(skewed, noise=lambda s, r: 9 + s + r.standard_t(2.5, len(s))),
    "counts": partial(skewed, noise=lambda s, r: 1.0 * r.poisson(np.exp(s))),
    "rare outcome": partial(rare, floor=0, ceiling=1, shift=-3.5),
    "rare outcome with a floor": partial(rare, floor=0.03, ceiling=0.5, shift=-2.5),
    "opposite minority, 3%": partial(minority, share=0.03, rule="opposite"),
    "opposite minority, 15%": partial(minority, share=0.15, rule="opposite"),
    "shifted minority, 1%": partial(minority, share=0.01, rule="shifted"),
    "minority, classes, 3%": partial(minority, share=0.03, rule="classes"),
    "minority, classes, 15%": partial(minority, share=0.15, rule="classes"),
    "wild inputs": partial(wild_inputs, classes=False),
    "wild inputs, classes": partial(wild_inputs, classes=True),
}
REAL = ["acs_nist_excerpts", "bank_marketing", "brfss2015", "diabetes_130_hospitals", "law_school"]


def measure(X: pd.DataFrame, y: np.ndarray, scored: np.ndarray | None) -> dict[str, object]:
    task = "classify" if y.dtype.kind == "i" else "regress"
    train, test = np.arange(TRAIN), np.arange(TRAIN, len(y))
    test = test if scored is None else test[scored[test]]
    kind = hardy.RobustClassifier if task == "classify" else hardy.RobustRegressor
    model = kind().fit(X.iloc[train], y[train])
    plain = stopped_lightgbm(task, X.iloc[train], y[train])
    if task == "classify":
        ours, theirs = (m.predict_proba(X.iloc[test])[:, 1] for m in (model, plain))
        ratio = log_loss(y[test], ours) / log_loss(y[test], theirs)
    else:
        ours, theirs = (m.predict(X.iloc[test]) for m in (model, plain))
        ratio = np.linalg.norm(ours - y[test]) / np.linalg.norm(theirs - y[test])
    truth = y[train if scored is None else test].mean()
    verdict = next(f for f in model.report_.findings if f.kind.startswith("suspect"))
    return {"error ratio": ratio, "mean ratio": ours.mean() / truth, "finding": verdict.severity}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    results = {}
    for name in args.cases or [*SIMULATED, *REAL]:
        rng = np.random.default_rng(args.seed)
        if name in SIMULATED:
            results[name] = measure(*SIMULATED[name](rng))
        else:
            X, y = load(args.data, TABLES[name])
            rows = rng.permutation(len(y))[: TRAIN + TEST]
            results[name] = measure(X.iloc[rows], y[rows], None)
    print(pd.DataFrame.from_dict(results, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
