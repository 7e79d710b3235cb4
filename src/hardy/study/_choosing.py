"""What choosing on the validation rows achieves on the test rows.

Every choice is made within one split, since one split's validation rows are another's test rows.
"""

import json
from dataclasses import dataclass

import numpy as np
import polars as pl

from hardy.diagnose import Curve
from hardy.study._fit import SELECTORS

SPLIT = ("table", "method", "seed")
TRADE_OFFS = np.linspace(0, 1, 21)
ANY_METHOD = "(any method)"


def merit(column: str) -> pl.Expr:
    """Make a score higher when better, and an RMSE a share of its table's median one."""
    relative = -pl.col(column) / pl.col("valid_score").median().over("table")
    return pl.when(pl.col("metric") == "accuracy").then(pl.col(column)).otherwise(relative)


def best_by(fits: pl.DataFrame, criterion: pl.Expr) -> pl.DataFrame:
    """Keep each split's fit with the highest `criterion`; ties go to the better average."""
    ranked = fits.sort(
        criterion, merit("valid_score"), descending=True, nulls_last=True, maintain_order=True
    )
    return ranked.unique(SPLIT, keep="first", maintain_order=True)


@dataclass(frozen=True)
class Standing:
    """A method's test scores when chosen by its worst group, averaged over the splits."""

    method: str
    score: float
    worst_group: float
    low: float
    high: float
    disparity: float
    behind: float  # the table's best method, in worst-group merit
    params: dict[str, object]  # the commonest choice


def standings(fits: pl.DataFrame) -> list[Standing]:
    """Rank the methods on one table."""
    figures = ("score", "worst_group", "worst_group_low", "worst_group_high", "disparity")
    means = (
        best_by(fits.with_columns(merit=merit("test_worst_group")), merit("valid_worst_group"))
        .group_by("method", maintain_order=True)
        .agg(
            *(pl.col(f"test_{name}").mean() for name in figures),
            pl.col("merit").mean(),
            pl.col("params").mode().sort().first(),
        )
        .with_columns(merit=pl.col("merit").max() - pl.col("merit"))
        .sort("merit", "method", nulls_last=True)
        .with_columns(pl.col(pl.Float64).fill_null(np.nan))
    )
    return [Standing(*row[:-1], json.loads(row[-1])) for row in means.rows()]  # type: ignore[call-arg]


def frontiers(fits: pl.DataFrame, against: str) -> dict[str, Curve]:
    """Trace each method's trade-off on one table between the average and `against`.

    The best fits under all weightings of the two are the favourable edge of their convex hull.
    """
    other = merit(f"valid_{against}")
    other = -other.abs() if against == "disparity" else other
    points = pl.concat(
        best_by(fits, t * other + (1 - t) * merit("valid_score"))
        .group_by("method")
        .agg(x=pl.col("test_score").mean(), y=pl.col(f"test_{against}").mean())
        for t in TRADE_OFFS
    )
    points = points.drop_nulls().with_columns(pl.col("x", "y").round_sig_figs(9))
    curves = points.unique(maintain_order=True).group_by("method").agg("x", "y").sort("method")
    return {method: Curve(x, y) for method, x, y in curves.rows()}


def shortfalls(fits: pl.DataFrame) -> dict[str, dict[str, float]]:
    """Return, by method and rule, the worst-group merit lost by choosing without the groups."""
    fits = fits.with_columns(merit=merit("test_worst_group"))
    methods = [*fits["method"].unique(maintain_order=True), ANY_METHOD]
    fits = pl.concat([fits, fits.with_columns(method=pl.lit(ANY_METHOD))])
    seeing = best_by(fits, merit("valid_worst_group")).select(*SPLIT, seeing="merit")
    lost: dict[str, dict[str, float]] = {method: {} for method in methods}
    for rule, column in SELECTORS.items():
        chosen = best_by(fits.drop_nulls(column), -pl.col(column)).join(seeing, SPLIT)
        gaps = chosen.group_by("method").agg((pl.col("seeing") - pl.col("merit")).mean())
        for method, gap in gaps.drop_nulls().rows():
            lost[method][rule] = gap
    return lost
