"""The benchmark tables. docs/benchmarks.md says where each is published."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Table:
    name: str
    task: str
    target: str
    drop: tuple[str, ...] = ()
    positive: str | None = None  # makes the target "is it this class?"


MAIN = (
    Table("adult", "classify", "income", ("split", "fnlwgt")),
    Table("bank_marketing", "classify", "subscribed", ("duration",)),
    Table("electricity", "classify", "price_up", ("day_index",)),
    Table("letter_recognition", "classify", "letter"),
    Table("vehicle_silhouettes", "classify", "vehicle"),
    Table("california_housing", "regress", "median_house_value"),
    Table("bike_sharing_hourly", "regress", "count", ("casual", "registered", "date")),
    Table("concrete", "regress", "strength_mpa"),
    Table("wine_quality", "regress", "quality"),
    Table("acs_nist_excerpts", "regress", "income", ("income_decile", "income_to_poverty")),
)
OTHERS = (
    Table("brfss2015", "classify", "HeartDiseaseorAttack"),
    Table("diabetes_130_hospitals", "classify", "readmitted", ("patient_index",), "<30"),
    Table("german_credit", "classify", "credit_risk"),
    Table("law_school", "classify", "passed_bar"),
    Table(
        "communities_crime",
        "regress",
        "ViolentCrimesPerPop",
        ("county", "community", "communityname", "fold"),
    ),
)
TABLES = {table.name: table for table in (*MAIN, *OTHERS)}


def load(folder: Path, table: Table) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the inputs, with text as categories, and the target as class codes or numbers."""
    frame = pd.read_parquet(folder / f"{table.name}.parquet")
    frame = frame[frame[table.target].notna()].reset_index(drop=True)
    y, X = frame[table.target], frame.drop(columns=[table.target, *table.drop])
    X = X.astype({n: float if pd.api.types.is_numeric_dtype(X[n]) else "category" for n in X})
    if table.task == "regress":
        return X, y.to_numpy(float)
    return X, np.unique(y == table.positive if table.positive else y, return_inverse=True)[1]
