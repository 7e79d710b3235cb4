"""The streams of the online benchmarks, and the loops that run a learner over them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Rows:
    X: np.ndarray
    y: np.ndarray  # as the learner sees it
    truth: np.ndarray

    def error(self, predicted: Any) -> float:
        """The mean squared error over the second half."""
        return float(np.mean((predicted - self.truth)[len(self.y) // 2 :] ** 2))


@dataclass(frozen=True)
class Rounds:
    contexts: np.ndarray  # a row for each round, or for each round and action
    seen: np.ndarray  # the loss reported for each round and action
    truth: np.ndarray

    def regret(self, actions: Any) -> np.ndarray:
        return self.truth[np.arange(len(actions)), actions] - self.truth.min(axis=1)


def sphere(rng: np.random.Generator, *shape: int) -> np.ndarray:
    points = rng.standard_normal(shape)
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def linear_rows(
    seed: int, attack: Callable[[np.ndarray, np.random.Generator], Any], size: float = 1
) -> Rows:
    rng = np.random.default_rng(seed)
    X = sphere(rng, 40_000, 20)
    truth = X @ sphere(rng, 20) * size
    y = truth + 0.1 * rng.standard_normal(len(X))
    return Rows(X, np.where(rng.random(len(X)) < 0.2, attack(y, rng), y), truth)


def linear_rounds(seed: int, rate: float) -> Rounds:
    rng = np.random.default_rng(seed)
    contexts = sphere(rng, 8000, 5, 5)
    truth = contexts @ sphere(rng, 5)
    seen = truth + 0.05 * rng.standard_normal(truth.shape)
    return Rounds(contexts, np.where(rng.random((8000, 1)) < rate, -4 * truth, seen), truth)


def click_rounds(seed: int, is_shared: bool) -> Rounds:
    """Five advertisements, clicked about 2% of the time if shown at random."""
    rng = np.random.default_rng(seed)
    contexts = sphere(rng, 40_000, *(() if is_shared else (5,)), 5)
    signal = contexts @ (sphere(rng, 5, 5).T if is_shared else sphere(rng, 5))
    chance = 1 / (1 + np.exp(4.1 - 1.5 * signal))
    return Rounds(contexts, -1.0 * (rng.random(chance.shape) < chance), -chance)


def _standard(frame: pd.DataFrame) -> np.ndarray:
    """The peers' gradient steps need this; hardy does not."""
    X = frame.to_numpy(float)
    return (X - X.mean(axis=0)) / X.std(axis=0)


def bike_rows(folder: Path, rate: float, is_shuffled: bool) -> Rows:
    rng, frame = np.random.default_rng(0), pd.read_parquet(folder / "bike_sharing_hourly.parquet")
    frame = frame.sample(frac=1, random_state=0) if is_shuffled else frame
    y = frame["count"].to_numpy(float) / 100
    X = _standard(frame.drop(columns=["date", "casual", "registered", "count"]))
    opposite = np.where(y > np.median(y), y.min(), y.max())
    return Rows(X, np.where(rng.random(len(y)) < rate, opposite, y), y)


def class_rounds(folder: Path, name: str, rate: float, seed: int) -> Rounds:
    """Each class is an action, and the right one has a loss of -1 where the others have 0."""
    frame = pd.read_parquet(folder / f"{name}.parquet").sample(20_000, random_state=seed)
    labels = frame.pop({"letter_recognition": "letter", "shuttle": "state"}[name])
    truth = -pd.get_dummies(labels).to_numpy(float)
    is_flipped = np.random.default_rng(seed).random((len(truth), 1)) < rate
    return Rounds(_standard(frame), np.where(is_flipped, -1 - truth, truth), truth)


def follow(model: Any, rows: Rows, as_dicts: bool) -> tuple[float, float]:
    """Predict, then learn, each row. Return the error, and the microseconds for a row."""
    inputs = [dict(enumerate(x)) for x in rows.X.tolist()] if as_dicts else list(rows.X)
    targets, predicted, start = rows.y.tolist(), [], time.perf_counter()
    for x, y in zip(inputs, targets, strict=True):
        predicted.append(model.predict_one(x))
        model.learn_one(x, y)
    return rows.error(predicted), (time.perf_counter() - start) / len(targets) * 1e6


def play(bandit: Any, rounds: Rounds) -> tuple[np.ndarray, float]:
    """Return each round's regret, and the microseconds for a round."""
    contexts, seen, actions = list(rounds.contexts), rounds.seen.tolist(), []
    start = time.perf_counter()
    for context, losses in zip(contexts, seen, strict=True):
        decision = bandit.choose(context)
        bandit.learn(decision, losses[decision.action])
        actions.append(decision.action)
    return rounds.regret(actions), (time.perf_counter() - start) / len(seen) * 1e6
