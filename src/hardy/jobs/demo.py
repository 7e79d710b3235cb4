"""`hardy demo`: the main job on census data whose labels were damaged on purpose."""

from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl

from hardy._features import Examples
from hardy._progress import announce
from hardy.auto import Goal, Roles, fit_table
from hardy.corrupt import OneSided
from hardy.jobs.examine import write_outputs
from hardy.report import Report
from hardy.tables import as_table
from hardy.trees import fit_plain

RATE = 0.3
ROLES = Roles(target="income", subgroups=("sex", "race"))
PREAMBLE = (
    "This is the Adult census table (Becker and Kohavi, UCI, CC BY 4.0), in which hardy relabelled "
    f"a random {RATE:.0%} of the high earners as low earners. The fit was not told."
)


@dataclass(frozen=True)
class Demo:
    report: Report
    outcome: list[str]  # what the true labels show


def demo(folder: Path, seed: int) -> Demo:
    announce("Damaging the labels")
    adult = pl.read_parquet((files("hardy") / "data" / "adult.parquet").read_bytes())
    train, test = adult.partition_by("split", include_key=False)
    classes, true = np.unique(train["income"].to_numpy(), return_inverse=True)
    given = OneSided(RATE)(true, np.empty((len(true), 0)), np.random.default_rng(seed))
    damaged = train.with_columns(income=pl.Series(classes[given].tolist()))

    model = fit_table(
        replace(as_table(damaged), source=Path("adult, damaged")), ROLES, Goal(), seed
    )

    announce("Checking against the true labels")
    examples = Examples.of(model.encode(damaged), given, len(classes))
    plain = (
        fit_plain(examples, np.arange(len(given)) % 5 == 0)
        .predict(model.encode(test))
        .argmax(axis=1)
    )
    ours, theirs = (
        np.mean(p == test["income"].to_numpy()) for p in (model.predict(test), classes[plain])
    )
    wrong, listed = given != true, model.report_.suspects["row"].to_numpy() - 1
    outcome = [
        f"Of {wrong.sum():,} damaged labels, {wrong[listed].sum():,} were caught among the "
        f"{len(listed):,} rows of suspects.csv, and {wrong[listed[:500]].sum()} of its first 500 "
        "are truly wrong.",
        f"On the true labels of {len(test):,} other rows, accuracy is {ours:.1%} for hardy and "
        f"{theirs:.1%} for a plain model.",
    ]
    model.report_.demo = " ".join([PREAMBLE, *outcome])
    write_outputs(model, folder)
    return Demo(model.report_, [PREAMBLE, *outcome])
