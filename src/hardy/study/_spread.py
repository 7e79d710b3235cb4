"""How the fits differ: which metrics agree, which parameters matter, and what they cost."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from hardy.diagnose import Curve
from hardy.study._choosing import best_by, merit
from hardy.study._fit import METRICS

SCORES = ("score", "worst_group", "worst_class")  # the other metrics are better when lower
MIN_FITS_TO_CORRELATE = 4
RANKS = np.linspace(0, 1, 21)


def agreement(fits: pl.DataFrame) -> dict[str, dict[str, float]]:
    """Return the median, over tables and splits, of the rank correlation between two metrics.

    It is positive if a fit that is better in one tends to be better in the other.
    """
    goodness = {m: merit(f"test_{m}") if m in SCORES else -pl.col(f"test_{m}") for m in METRICS}
    splits = fits.select("table", "seed", **goodness).group_by("table", "seed")
    pairs = [(a, b) for a in METRICS for b in METRICS]

    def correlation(a: str, b: str) -> pl.Expr:
        both = pl.col(a).is_not_null() & pl.col(b).is_not_null()
        value = pl.corr(pl.col(a).filter(both), pl.col(b).filter(both), method="spearman")
        return pl.when(both.sum() >= MIN_FITS_TO_CORRELATE).then(value).alias(f"{a} {b}")

    medians = splits.agg(correlation(*pair) for pair in pairs).fill_nan(None).median()
    known = {(a, b): value for a, b in pairs if (value := medians[f"{a} {b}"][0]) is not None}
    metrics = [m for m in METRICS if (m, m) in known]
    return {a: {b: known.get((a, b), np.nan) for b in metrics} for a in metrics}


@dataclass(frozen=True)
class Sensitivity:
    """How much worst-group merit depends on a method's parameters."""

    method: str
    ranked: Curve  # each setting's distance behind the best, by its rank from 0 to 1
    effects: dict[str, float]  # the gap between each parameter's best and worst value


def sensitivities(fits: pl.DataFrame) -> Iterator[Sensitivity]:
    """With several tables, a numeric grid is first cut to the range that holds their winners."""
    fits = fits.with_columns(merit=merit("test_worst_group")).drop_nulls("merit")
    for (method,), own in fits.group_by("method", maintain_order=True):
        settings = {text: json.loads(text) for text in own["params"].unique(maintain_order=True)}
        if len(settings) < 2:
            continue
        means = own.group_by("table", "params").agg(pl.col("merit").mean())
        effects = {}
        for name in dict.fromkeys(name for setting in settings.values() for name in setting):
            values = {text: str(setting.get(name)) for text, setting in settings.items()}
            if len(set(values.values())) > 1:
                levels = means.group_by("table", pl.col("params").replace(values)).mean()
                gaps = levels.group_by("table").agg(pl.col("merit").max() - pl.col("merit").min())
                effects[name] = float(np.mean(gaps["merit"].to_numpy()))
        if own["table"].n_unique() > 1:
            winners = [
                settings[text] for text in best_by(own, merit("valid_worst_group"))["params"]
            ]
            kept = [text for text, setting in settings.items() if _is_within(setting, winners)]
            means = means.filter(pl.col("params").is_in(kept))
        by_table = [np.array(m) for m in means.group_by("table").agg("merit")["merit"].to_list()]
        behind = np.mean([np.quantile(m.max() - m, RANKS) for m in by_table], axis=0)
        largest = dict(sorted(effects.items(), key=lambda item: -item[1]))
        yield Sensitivity(str(method), Curve(RANKS.tolist(), behind.tolist()), largest)


def _is_within(setting: dict[str, object], winners: list[dict[str, object]]) -> bool:
    for name, value in setting.items():
        rivals = [rival for w in winners if isinstance(rival := w.get(name), int | float)]
        if isinstance(value, int | float) and rivals and not min(rivals) <= value <= max(rivals):
            return False
    return True


@dataclass(frozen=True)
class Cost:
    method: str
    fits: int
    failed: int
    median_seconds: float
    total_seconds: float
    error: str | None  # the commonest


def costs(results: pl.DataFrame) -> list[Cost]:
    totals = results.group_by("method", maintain_order=True).agg(
        pl.len(),
        failed=pl.col("error").count(),
        median=pl.col("seconds").median().fill_null(np.nan),
        total=pl.col("seconds").sum(),
        error=pl.col("error").drop_nulls().mode().sort().first(),
    )
    return [Cost(*row) for row in totals.rows()]
