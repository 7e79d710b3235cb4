"""Score hardy and its peers on ten public tables whose training targets are damaged.

    python benchmarks/scorecard.py DATA [--methods hardy cleanlab] [--tables adult concrete]

DATA holds the tables listed in docs/benchmarks.md. New results replace those of the same method and
table in results/scorecard.csv, from which the figures and docs/images/scorecard.svg are made.
"""

import argparse
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure
from peers import peers
from tables import MAIN, TABLES, load

import hardy
from hardy.corrupt import Scorecard, stress_test

RESULTS = Path(__file__).parent / "results" / "scorecard.csv"
PLOT = Path(__file__).parents[1] / "docs" / "images" / "scorecard.svg"
PLAIN = "lightgbm-stopped"


def run(data: Path, name: str, methods: list[str] | None) -> None:
    table = TABLES[name]
    ours = hardy.RobustClassifier() if table.task == "classify" else hardy.RobustRegressor()
    every = {"hardy": ours, **peers(table.task)}
    chosen = {method: model for method, model in every.items() if not methods or method in methods}
    trials = stress_test(chosen, *load(data, table), task=table.task).trials
    trials = trials.select(pl.lit(table.task).alias("task"), pl.lit(name).alias("table"), pl.all())
    if RESULTS.exists():
        earlier = pl.read_csv(RESULTS).join(trials, on=["table", "method"], how="anti")
        trials = pl.concat([earlier, trials])
    trials.sort("task", "table", "method", maintain_order=True).write_csv(
        RESULTS, float_precision=2
    )


def figures(trials: pl.DataFrame) -> pl.DataFrame:
    """Average each method's damage over the tables, and take its worst harm."""
    # A peer is measured against the best peer, itself included, so that hardy sets no one's bar.
    cases = trials.group_by("table", "damage", "method").agg(pl.mean("error"), pl.sum("seconds"))
    is_bar = (pl.col("damage") == "clean") & (pl.col("method") != "hardy")
    best = pl.col("error").filter(is_bar).min().over("table")
    plain = pl.col("error").filter(pl.col("method") == PLAIN).first().over("table", "damage")
    cases = cases.with_columns(excess=pl.col("error") / best - 1, harm=pl.col("error") / plain - 1)
    totals = pl.col("excess").clip(0).mean().alias("damage"), pl.max("harm"), pl.sum("seconds")
    return cases.group_by("method").agg(totals).sort("damage")


def plot(by_task: dict[str, pl.DataFrame]) -> None:
    figure = Figure((8, 2.6), layout="constrained")
    titles = {"classify": "Classification", "regress": "Regression"}
    for axes, (task, table) in zip(figure.subplots(1, 2), by_task.items(), strict=False):
        colours = ["#0f766e" if method == "hardy" else "#cbd5e1" for method in table["method"]]
        bars = axes.barh(table["method"].to_list(), table["damage"], color=colours)
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.set(title=f"{titles[task]}: damage", xticks=[], xmargin=0.15)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.invert_yaxis()
    figure.savefig(PLOT, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="omit it to show the stored results")
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--tables", nargs="+", default=[table.name for table in MAIN])
    args = parser.parse_args()
    for name in args.tables if args.data else ():
        run(args.data, name, args.methods)
    results = pl.read_csv(RESULTS)
    by_task = {
        task: figures(rows) for (task,), rows in results.group_by("task", maintain_order=True)
    }
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=3, tbl_formatting="MARKDOWN"):
        for (name,), rows in results.group_by("table", maintain_order=True):
            print(name, Scorecard(rows).errors)
        print(*by_task.values(), sep="\n")
    plot(by_task)


if __name__ == "__main__":
    main()
