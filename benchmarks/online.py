"""hardy.online against river and Vowpal Wabbit. Each peer's setting is the best in hindsight.

    python benchmarks/online.py FOLDER [regression attacks bandit clicks bike classes sizes]

FOLDER holds the tables that docs/benchmarks.md describes; only bike and classes read it.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from online_peers import (
    river_bandit,
    river_regressors,
    wabbit_bandit,
    wabbit_regressions,
    wabbit_settings,
)
from rivals import run_parts
from river import linear_model, optim
from streams import (
    Rounds,
    Rows,
    bike_rows,
    class_rounds,
    click_rounds,
    follow,
    linear_rounds,
    linear_rows,
    play,
)

from hardy.online import Bandit, OnlineRegressor

SEEDS = range(3)
ATTACKS = {
    "none": lambda y, rng: y,
    "zero": lambda y, rng: 0,
    "near zero": lambda y, rng: rng.normal(0, 0.01, len(y)),
    "sign": lambda y, rng: -y,
    "huge": lambda y, rng: 1e6 * rng.random(len(y)),
}


def _rivers(name: str) -> linear_model.LinearRegression:
    return linear_model.LinearRegression(loss=getattr(optim.losses, name)())


def _in_batches(model: object, rows: Rows, size: int) -> tuple[float, float]:
    is_ours = isinstance(model, OnlineRegressor)
    X, y = (rows.X, rows.y) if is_ours else (pd.DataFrame(rows.X), pd.Series(rows.y))
    predict, learn = (
        (model.predict, model.partial_fit) if is_ours else (model.predict_many, model.learn_many)
    )
    batches = [
        (X[start : start + size], y[start : start + size]) for start in range(0, len(y), size)
    ]
    predicted, start = [], time.perf_counter()
    for inputs, targets in batches:
        predicted.append(predict(inputs))
        learn(inputs, targets)
    seconds = time.perf_counter() - start
    return rows.error(np.concatenate(predicted)), seconds / len(y) * 1e6


def regression(_: Path) -> None:
    runs = {
        "hardy, arrays": lambda rows: follow(OnlineRegressor(), rows, as_dicts=False),
        "hardy, dicts": lambda rows: follow(OnlineRegressor(), rows, as_dicts=True),
        "hardy, batches of 100": lambda rows: _in_batches(OnlineRegressor(), rows, 100),
        "hardy, batches of 1,000": lambda rows: _in_batches(OnlineRegressor(), rows, 1000),
        "hardy, gradient": lambda rows: follow(OnlineRegressor("gradient"), rows, False),
        "hardy, cutting-plane": lambda rows: follow(OnlineRegressor("cutting-plane"), rows, False),
        "river": lambda rows: follow(_rivers("Squared"), rows, as_dicts=True),
        "river, Huber": lambda rows: follow(_rivers("Huber"), rows, as_dicts=True),
        "river, batches of 100": lambda rows: _in_batches(_rivers("Huber"), rows, 100),
        "river, batches of 1,000": lambda rows: _in_batches(_rivers("Huber"), rows, 1000),
    }
    streams = [linear_rows(seed, ATTACKS["zero"]) for seed in range(5)]
    for name, run in runs.items():
        error, cost = np.median([run(rows) for rows in streams], axis=0)
        print(f"{name:26} error {error:.1e}  {cost:.2f} us a row")


def _compare_regressors(title: str, rows: Rows) -> None:
    river = min((follow(model, rows, True)[0], name) for name, model in river_regressors())
    wabbit = min((error, name) for name, error in wabbit_regressions(rows))
    ours = follow(OnlineRegressor(), rows, as_dicts=False)[0]
    print(
        f"{title:22} hardy {ours:.4g}",
        *(f"| {error:.4g} {name}" for error, name in (river, wabbit)),
    )


def attacks(_: Path) -> None:
    for name, attack in ATTACKS.items():
        _compare_regressors(name, linear_rows(0, attack))


def bike(folder: Path) -> None:
    for is_shuffled in (False, True):
        for rate in (0, 0.2):
            _compare_regressors(
                f"shuffled={is_shuffled} {rate}", bike_rows(folder, rate, is_shuffled)
            )


def _compare_bandits(title: str, draws: list[Rounds], start: int, is_binary: bool) -> None:
    """The peers' settings are chosen on the first draw."""

    def summary(runs: list[tuple[np.ndarray, float]]) -> str:
        regret, cost = np.mean([(regrets[start:].mean(), cost) for regrets, cost in runs], axis=0)
        return f"{regret:.3g} ({cost:.1f} us)"

    best = min(
        wabbit_settings(is_binary), key=lambda o: wabbit_bandit(draws[0], o)[0][start:].mean()
    )
    print(title, "hardy", summary([play(Bandit(actions=d.truth.shape[1]), d) for d in draws]))
    for options in ("", best):
        print("  VW", options, summary([wabbit_bandit(rounds, options) for rounds in draws]))
    if draws[0].contexts.ndim == 2:
        beta = min((1, 4, 25), key=lambda beta: river_bandit(draws[0], beta)[0][start:].mean())
        print("  river LinUCB", beta, summary([river_bandit(rounds, beta) for rounds in draws]))


def bandit(_: Path) -> None:
    for rate in (0, 0.2):
        _compare_bandits(f"{rate}", [linear_rounds(seed, rate) for seed in SEEDS], 4000, False)


def clicks(_: Path) -> None:
    for is_shared in (False, True):
        _compare_bandits(
            f"shared={is_shared}", [click_rounds(seed, is_shared) for seed in SEEDS], 0, True
        )


def classes(folder: Path) -> None:
    for name in ("letter_recognition", "shuttle"):
        for rate in (0, 0.2):
            draws = [class_rounds(folder, name, rate, seed) for seed in SEEDS]
            _compare_bandits(f"{name} {rate}", draws, 0, True)


def sizes(_: Path) -> None:
    rng = np.random.default_rng(0)
    for count, columns in ((1000, 3), (400_000, 3), (20_000, 100), (20_000, 500)):
        X = rng.standard_normal((count, columns)) / columns**0.5
        truth = X.sum(axis=1)
        rows = Rows(
            X, (truth + rng.normal(0, 0.1, count)) * rng.choice([1, -4], count, p=[0.8, 0.2]), truth
        )
        ours, theirs = follow(OnlineRegressor(), rows, False), follow(_rivers("Huber"), rows, True)
        print(
            count, columns, "hardy {:.1e} {:.1f} us; river {:.1e} {:.1f} us".format(*ours, *theirs)
        )


if __name__ == "__main__":
    run_parts(__doc__, regression, attacks, bandit, clicks, bike, classes, sizes)
