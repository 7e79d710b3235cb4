"""The goals `worst-class` and `worst-subgroup`, beside plain and reweighted LightGBM.

    python benchmarks/goals.py DATA [adult] [worst-class] [worst-subgroup] [no-groups]

The tables and their subgroups are those of tree_study.toml, and three for regression.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from fairlearn.reductions import EqualizedOdds, ExponentiatedGradient
from lightgbm import LGBMClassifier
from rivals import run_parts, timed

import hardy
from hardy.corrupt import Uniform, WrongUnit
from hardy.risks import GroupDRO
from hardy.study._config import read_config
from hardy.study._data import read_problem
from hardy.subgroups import SELECTIONS, evaluate
from hardy.tables import as_frame
from hardy.trees import BoostedClassifier, BoostedRegressor

REGRESSIONS = {
    "california_housing": ("median_house_value", "ocean_proximity", []),
    "wine_quality": ("alcohol", "color", []),
    "bike_sharing_hourly": ("count", "season", ["casual", "registered", "date"]),
}
SEEDS = 3


@dataclass(frozen=True)
class Rows:
    X: pl.DataFrame
    y: np.ndarray
    groups: pl.DataFrame

    def split(self, seed: int, noise: float) -> tuple["Rows", "Rows"]:
        """Return four fifths of the rows with damaged targets, and the rest as they are."""
        rng = np.random.default_rng(seed)
        parts = np.split(rng.permutation(len(self.y)), [len(self.y) * 4 // 5])
        train, test = (Rows(self.X[at], self.y[at], self.groups[at]) for at in parts)
        damage = WrongUnit(noise / 4) if self.is_regression else Uniform(noise)
        given = damage(train.y, np.empty((len(train.y), 0)), rng) if noise else train.y
        return replace(train, y=given), test

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def cells(self) -> pl.DataFrame:
        return self.groups.with_columns(label=self.y)

    def scores(self, predicted: np.ndarray) -> Any:
        task = "regress" if self.is_regression else "classify"
        return evaluate(self.y, predicted, self.groups, task=task, min_rows=10)


def tables(folder: Path, *, regressions: bool, hidden: bool) -> Iterator[tuple[str, Rows]]:
    """With `hidden`, the columns that make the subgroups are not among the inputs."""
    for name, table in read_config(
        Path(__file__).with_name("tree_study.toml"), folder
    ).tables.items():
        problem = read_problem(
            replace(table, roles=replace(table.roles, keep=())) if hidden else table
        )
        groups = as_frame(problem.context.subgroups)
        yield name, Rows(as_frame(problem.inputs), problem.target.values, groups)
    for name, (target, group, leaks) in REGRESSIONS.items() if regressions else ():
        frame = pl.read_parquet(folder / f"{name}.parquet").drop(leaks)
        X = frame.drop(target, *[group] * hidden)
        yield name, Rows(X, frame[target].cast(float).to_numpy(), frame.select(group))


def balanced(train: Rows) -> np.ndarray:
    return 1 / train.cells.select(pl.len().over(train.cells.columns)).to_series().to_numpy()


def adult(folder: Path) -> None:
    rows = next(tables(folder, regressions=False, hidden=False))[1]
    frame = rows.X.to_pandas()
    levels = {
        n: pd.CategoricalDtype(frame[n].dropna().unique())
        for n in rows.X.select(pl.col(pl.String)).columns
    }

    def coded(some: Rows) -> pd.DataFrame:
        return some.X.to_pandas().astype(levels)

    def reduction(train: Rows) -> Any:
        model = ExponentiatedGradient(LGBMClassifier(verbose=-1), EqualizedOdds())
        return model.fit(coded(train), train.y, sensitive_features=train.groups.to_pandas())

    methods = {
        "LightGBM": lambda t: LGBMClassifier(verbose=-1).fit(coded(t), t.y),
        "balanced weights": lambda t: LGBMClassifier(verbose=-1).fit(
            coded(t), t.y, balanced(t) * len(t.y) / 8
        ),
        "Group DRO trees": lambda t: BoostedClassifier(GroupDRO()).fit(
            coded(t), t.y, subgroups=t.cells
        ),
        "hardy": lambda t: hardy.RobustClassifier(goal="worst-class").fit(
            coded(t), t.y, subgroups=t.groups
        ),
        "exponentiated gradient": reduction,
    }
    records = []
    for noise, seed, (name, fit) in product((0, 0.2), range(10), methods.items()):
        if fit is reduction and seed >= 2:
            continue
        train, test = rows.split(100 + seed, noise)
        model, seconds = timed(partial(fit, train))
        scores = test.scores(model.predict(coded(test)))
        records.append((noise, name, scores.worst_class.value, scores.overall.value, seconds))
    results = pd.DataFrame(records, columns=["noise", "method", "worst", "average", "seconds"])
    print(results.groupby(["noise", "method"], sort=False).agg(["mean", "min"]).round(3))


def worst_class(folder: Path) -> None:
    print("Worst class: plain, balanced weights, Group DRO trees, hardy; hardy's cost in accuracy")
    for hidden, noise in ((False, 0), (False, 0.2), (True, 0)):
        for name, rows in tables(folder, regressions=False, hidden=hidden):
            figures = []
            for seed in range(SEEDS):
                train, test = rows.split(seed, noise)
                models = (
                    BoostedClassifier().fit(train.X, train.y),
                    BoostedClassifier().fit(train.X, train.y, balanced(train)),
                    BoostedClassifier(GroupDRO()).fit(train.X, train.y, subgroups=train.cells),
                    hardy.RobustClassifier(goal="worst-class").fit(
                        train.X, train.y, subgroups=train.groups
                    ),
                )
                scores = [test.scores(model.predict(test.X)) for model in models]
                cost = scores[0].overall.value - scores[-1].overall.value
                figures.append([*(score.worst_class.value for score in scores), cost])
            print(f"{name:12} {hidden=!s:5} {noise=:<3}", np.mean(figures, 0).round(3), flush=True)


def worst_subgroup(folder: Path) -> None:
    print("Worst subgroup: plain, hardy without the goal, with it; the gap to plain, and its error")
    for hidden, noise in ((False, 0), (False, 0.2), (True, 0)):
        for name, rows in tables(folder, regressions=True, hidden=hidden):
            plain = BoostedRegressor if rows.is_regression else BoostedClassifier
            robust = hardy.RobustRegressor if rows.is_regression else hardy.RobustClassifier
            figures = []
            for seed in range(SEEDS):
                train, test = rows.split(seed, noise)
                models = (plain(), robust(), robust(goal="worst-subgroup"))
                predictions = (
                    m.fit(train.X, train.y, subgroups=train.groups).predict(test.X) for m in models
                )
                figures.append(
                    [test.scores(predicted).worst_group.value for predicted in predictions]
                )
            gaps = np.array(figures) @ [-1, 0, 1]
            shown = [*np.mean(figures, axis=0), gaps.mean(), gaps.std(ddof=1) / SEEDS**0.5]
            print(f"{name:20} {hidden=!s:5} {noise=:<3}", *(f"{x:9.4g}" for x in shown), flush=True)


def hinted_minority(seed: int) -> Rows:
    """A tenth of the rows follow another rule, and two inputs only hint at which."""
    rng = np.random.default_rng(seed)
    X, is_minor = rng.normal(size=(20_000, 8)), rng.random(20_000) < 0.1
    X[:, 2:4] += 1.5 * is_minor[:, None]
    y = np.where(is_minor, X[:, 1], X[:, 0]) + 0.2 * rng.normal(size=20_000) > 0
    return Rows(pl.DataFrame(X), y.astype(int), pl.DataFrame({"minority": is_minor}))


def marked_minority(seed: int) -> Rows:
    """3% of the rows, in a corner of two inputs, follow another rule."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(20_000, 12))
    is_minor = (X[:, 2:4] > 0.95).all(axis=1)
    score = np.where(is_minor, X[:, 4:8].sum(axis=1), X[:, 0] + X[:, 1])
    y = score + 0.7 * rng.normal(size=20_000) > 0
    return Rows(pl.DataFrame(X), y.astype(int), pl.DataFrame({"minority": is_minor}))


def no_groups(_: Path) -> None:
    for simulation in (hinted_minority, marked_minority):
        _compare_rules(simulation)


def _compare_rules(simulation: Callable[[int], Rows]) -> None:
    print(f"{simulation.__name__}: worst-group and average accuracy")
    figures: dict[str, list[list[float]]] = {}
    for seed in range(SEEDS):
        train, test = simulation(seed), simulation(SEEDS + seed)
        for rule in ("no goal", "auto", *SELECTIONS):
            options = {} if rule == "no goal" else {"goal": "worst-subgroup", "selection": rule}
            groups = train.groups if rule == "auto" else None
            model = hardy.RobustClassifier(**options).fit(train.X, train.y, subgroups=groups)
            scores = test.scores(model.predict(test.X))
            figures.setdefault(rule, []).append([scores.worst_group.value, scores.overall.value])
    for rule, own in figures.items():
        print(f"{'groups' if rule == 'auto' else rule:12}", np.mean(own, axis=0).round(3))


if __name__ == "__main__":
    run_parts(__doc__, adult, worst_class, worst_subgroup, no_groups)
