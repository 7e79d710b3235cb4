"""river and Vowpal Wabbit on the streams, each over a grid of settings."""

import time
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import vowpalwabbit
from river import bandit, linear_model, optim
from streams import Rounds, Rows


def river_regressors() -> Iterator[tuple[str, Any]]:
    losses = {
        "squared": optim.losses.Squared(),
        "Huber": optim.losses.Huber(1),
        "absolute": optim.losses.Absolute(),
    }
    for (name, loss), rate, level in product(
        losses.items(), (0.0003, 0.002, 0.01), (0.002, 0.01, 0.1, 0.4)
    ):
        model = linear_model.LinearRegression(optim.SGD(rate), loss, intercept_lr=level)
        yield f"{name}, rates {rate} and {level}", model


def wabbit_regressions(rows: Rows) -> Iterator[tuple[str, float]]:
    lines = [f"{y} | {_features(x)}" for x, y in zip(rows.X, rows.y, strict=True)]
    for loss, rate in product(("squared", "quantile"), (0.1, 0.5, 2, 8)):
        options = f"--loss_function {loss} -l {rate}"
        workspace, predicted = vowpalwabbit.Workspace(options, quiet=True), []
        for line in lines:
            predicted.append(workspace.predict(line[line.index("|") :]))
            workspace.learn(line)
        yield options, rows.error(predicted)


def wabbit_settings(is_binary: bool) -> list[str]:
    other = "--loss_function logistic --link glf1" if is_binary else "--loss_function quantile"
    grid = product(("", other), (0.1, 0.5, 2), (10, 100))
    return [f"{loss} -l {rate} --gamma_scale {gamma}".strip() for loss, rate, gamma in grid]


def wabbit_bandit(rounds: Rounds, options: str) -> tuple[np.ndarray, float]:
    """Its lines of text are made beforehand, and that is not timed."""
    is_shared, count = rounds.contexts.ndim == 2, rounds.truth.shape[1]
    workspace = vowpalwabbit.Workspace(
        f"--cb_explore_adf --squarecb {options}" + " -q sa" * is_shared, quiet=True
    )
    arms = [f"|a a{arm}" for arm in range(count)]
    texts = [
        [f"shared |s bias {_features(x)}", *arms]
        if is_shared
        else [f"| {_features(row)}" for row in x]
        for x in rounds.contexts
    ]
    seen = (2 * rounds.seen + 1 if "logistic" in options else rounds.seen).tolist()
    draws, actions, start = (
        np.random.default_rng(0).random(len(seen)).tolist(),
        [],
        time.perf_counter(),
    )
    for lines, losses, draw in zip(texts, seen, draws, strict=True):
        chances, action = workspace.predict(lines), 0
        while action < count - 1 and (draw := draw - chances[action]) > 0:
            action += 1
        line = action + is_shared
        lines[line] = f"0:{losses[action]}:{chances[action]} {lines[line]}"
        workspace.learn(lines)
        actions.append(action)
    return rounds.regret(actions), (time.perf_counter() - start) / len(seen) * 1e6


def river_bandit(rounds: Rounds, beta: float) -> tuple[np.ndarray, float]:
    """LinUCB, river's one contextual policy. It takes a shared context and rewards."""
    policy, arms, actions = (
        bandit.LinUCBDisjoint(beta=beta, seed=0),
        range(rounds.truth.shape[1]),
        [],
    )
    start = time.perf_counter()
    for x, losses in zip(rounds.contexts.tolist(), rounds.seen.tolist(), strict=True):
        context = dict(enumerate([*x, 1.0]))
        actions.append(policy.pull(arms, context))
        policy.update(actions[-1], context, -losses[actions[-1]])
    return rounds.regret(actions), (time.perf_counter() - start) / len(actions) * 1e6


def _features(x: np.ndarray) -> str:
    return " ".join(f"{i}:{value:.5f}" for i, value in enumerate(x))
