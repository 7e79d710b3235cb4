"""The real shifts. docs/benchmarks-shift.md says where each table is published."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

MAX_ROWS = 8000


@dataclass(frozen=True)
class Pair:
    family: str
    name: str
    X: Any
    y: np.ndarray
    X_deploy: Any
    y_deploy: np.ndarray

    @property
    def classifies(self) -> bool:
        return self.y.dtype.kind != "f"

    def errors(self, predicted: np.ndarray) -> np.ndarray:
        return (
            1.0 * (predicted != self.y_deploy)
            if self.classifies
            else (predicted - self.y_deploy) ** 2
        )


def _pairs(
    family: str, table: pl.DataFrame, y: pl.Expr, domain: pl.Expr, drop: str, pairs: list[tuple]
) -> Iterator[Pair]:
    """In each pair, None stands for all the other domains."""
    table = table.with_columns(_y=y, _domain=domain).drop(drop.split()).drop_nulls("_y")
    for source, deploy in pairs:
        sides = (
            pl.col("_domain") != deploy if source is None else pl.col("_domain") == source,
            pl.col("_domain") == deploy,
        )
        parts = []
        for side in sides:
            rows = table.filter(side).sample(fraction=1, shuffle=True, seed=0).head(MAX_ROWS)
            parts += [rows.drop("_y", "_domain"), rows["_y"].to_numpy()]
        yield Pair(family, f"{'others' if source is None else source} > {deploy}", *parts)


def _read(folder: Path, name: str) -> pl.DataFrame:
    return pl.read_parquet(next(folder.rglob(f"{name}.parquet")))


def real_shifts(folder: Path) -> Iterator[Pair]:
    read, c = partial(_read, folder), pl.col
    heart = read("heart_disease_4_hospitals")
    hospitals = heart["hospital"].unique().sort().to_list()
    pairs = [(None, h) for h in hospitals] + [
        ("cleveland", h) for h in hospitals if h != "cleveland"
    ]
    yield from _pairs(
        "heart", heart, c("diagnosis") > 0, c("hospital"), "diagnosis hospital", pairs
    )

    acs = read("acs_nist_excerpts")
    largest = acs["state"].value_counts().sort("count", descending=True)["state"][:3].to_list()
    leaks = "income income_decile income_to_poverty state puma excerpt person_weight housing_weight"
    yield from _pairs(
        "acs", acs, c("income") > 50_000, c("state"), leaks, list(permutations(largest, 2))
    )

    years = [(2008, 2009), (2008, 2010), (2009, 2010), (2009, 2008), (None, 2010)]
    yield from _pairs(
        "bank",
        read("bank_marketing"),
        c("subscribed") == "yes",
        c("year"),
        "subscribed year duration",
        years,
    )

    bike = read("bike_sharing_hourly")
    years = list(permutations(bike["year"].unique().sort()))
    yield from _pairs(
        "bike", bike, c("count").cast(float), c("year"), "count year date casual registered", years
    )

    third, thirds = (
        1 + 3 * c("day_index") // (c("day_index").max() + 1),
        [(1, 2), (1, 3), (2, 3), (None, 3)],
    )
    yield from _pairs(
        "electricity", read("electricity"), c("price_up"), third, "price_up day_index", thirds
    )

    colours = [("red", "white"), ("white", "red")]
    yield from _pairs(
        "wine", read("wine_quality"), c("quality").cast(float), c("color"), "quality color", colours
    )

    products = [
        ("books", "kitchen"),
        ("kitchen", "books"),
        ("dvd", "electronics"),
        ("electronics", "dvd"),
        ("books", "dvd"),
        ("kitchen", "electronics"),
    ]
    yield from _pairs(
        "amazon", read("amazon_reviews"), c("y"), c("domain"), "y domain rating title", products
    )


def other_shifts(folder: Path) -> Iterator[Pair]:
    """Shifts that played no part in setting the defaults."""
    read, c = partial(_read, folder), pl.col
    houses, coasts = read("california_housing"), [(None, "INLAND"), ("INLAND", "NEAR BAY")]
    drop = "median_house_value ocean_proximity"
    yield from _pairs(
        "houses", houses, c("median_house_value").cast(float), c("ocean_proximity"), drop, coasts
    )
    sexes = [("Male", "Female"), ("Female", "Male")]
    yield from _pairs(
        "adult", read("adult"), c("income"), c("sex"), "income sex split fnlwgt", sexes
    )
    law, tiers = read("law_school"), [(None, "1"), (None, "6")]
    yield from _pairs(
        "law", law, c("passed_bar"), c("school_cluster"), "passed_bar school_cluster", tiers
    )
    crime, states = read("communities_crime"), [(None, 6), (None, 34)]
    drop = "ViolentCrimesPerPop state county community communityname fold"
    yield from _pairs("crime", crime, c("ViolentCrimesPerPop"), c("state"), drop, states)
    health, ages = read("brfss2015"), [(False, True), (True, False)]
    yield from _pairs("health", health, c("HighBP"), c("Age") > 8, "HighBP Age", ages)
    sentences, sites = read("sentiment_sentences"), [("amazon", "imdb"), ("imdb", "yelp")]
    yield from _pairs("sentences", sentences, c("y"), c("domain"), "y domain", sites)


def office_caltech(folder: Path) -> Iterator[Pair]:
    """Each row of SURF counts is divided by its sum, and each domain is standardised."""
    table = _read(folder, "office_caltech10_surf")
    domains = {}
    for (name,), rows in table.group_by("domain", maintain_order=True):
        X = rows.drop("domain", "y").to_numpy().astype(float)
        X /= X.sum(axis=1, keepdims=True)
        domains[name] = (
            (X - X.mean(axis=0)) / np.where(X.any(axis=0), X.std(axis=0), 1),
            rows["y"].to_numpy(),
        )
    for source, deploy in permutations(domains, 2):
        yield Pair("office", f"{source} > {deploy}", *domains[source], *domains[deploy])
