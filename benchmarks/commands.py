"""Each command at each size, with a plain program that does the least of the same job.

Each function makes its inputs in a folder, and yields the shape, the size, hardy's command, and the
twin's name and command.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from PIL import Image
from rivals import measured
from safetensors.numpy import save_file
from shapes import SHAPES, SIZES, simulate

Runs = Iterator[tuple[str, str, list[Any], str, list[Any]]]
HARDY, PYTHON = [sys.executable, "-m", "hardy"], [sys.executable, "-c"]
READ = """
import sys, lightgbm, pandas
table = (pandas.read_csv if sys.argv[1].endswith("csv") else pandas.read_parquet)(sys.argv[1])
y = table.pop("y")
table = table.astype({name: "category" for name in table.select_dtypes(exclude="number")})
"""
FIT = f"""{READ}
kind = lightgbm.LGBMRegressor if y.dtype == float else lightgbm.LGBMClassifier
kind(verbose=-1).fit(table, y).booster_.save_model(sys.argv[1] + ".txt")
"""
PREDICT = f"""{READ}
chances = lightgbm.Booster(model_file=sys.argv[2] + ".txt").predict(table)
pandas.Series(chances).to_csv(sys.argv[1] + ".out")
"""
SEARCH = f"""{READ}
from sklearn.model_selection import GridSearchCV, ShuffleSplit
model, splits = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1), ShuffleSplit(2, train_size=0.6)
GridSearchCV(model, {{"num_leaves": [8, 16, 31]}}, cv=splits, n_jobs=-1, refit=False).fit(table, y)
"""
STUDY = """seeds = 2
tables.t = {{ path = "{}", target = "y", subgroups = [{{ column = "column_0", above = 1 }}] }}
methods.lightgbm.num_leaves = [8, 16, 31]
"""
AVERAGE = """
import sys
from safetensors.numpy import load_file, save_file
a, b = map(load_file, sys.argv[1:3])
save_file({name: (a[name] + b[name]) / 2 for name in a}, sys.argv[3])
"""


def written(path: Path, shape: str, rows: int, columns: int, is_amount: bool = False) -> Path:
    data = simulate(shape, rows, columns)
    table = pl.DataFrame(data.X).with_columns(y=data.amounts if is_amount else data.labels)
    table.write_csv(path, float_precision=6) if path.suffix == ".csv" else table.write_parquet(path)
    return path


def tables(folder: Path, *shapes: str) -> Iterator[tuple[str, str, Path]]:
    for shape in shapes:
        for size, extent in zip(SIZES, SHAPES[shape], strict=True):
            yield shape, size, written(folder / f"{shape}-{size}.csv", shape, *extent)


def examine(job: str, folder: Path) -> Runs:
    for shape, size, path in tables(folder, "tall", *["wide", "categories"] * (job == "fit")):
        ours = [*HARDY, job, path, "--target", "y", "-o", folder]
        yield shape, size, ours, "a LightGBM script", [*PYTHON, FIT, path]


def predict(folder: Path) -> Runs:
    path = written(folder / "train.csv", "tall", *SHAPES["tall"][1])
    measured([*HARDY, "fit", path, "--target", "y", "-o", folder])
    measured([*PYTHON, FIT, path])
    for shape, size, new in tables(folder, "tall"):
        ours = [*HARDY, "predict", folder / "model.hardy", new, "-o", folder / "out.csv"]
        yield shape, size, ours, "a LightGBM script", [*PYTHON, PREDICT, new, path]


def study(folder: Path) -> Runs:
    for shape, size, path in tables(folder, "tall"):
        (folder / "study.toml").write_text(STUDY.format(path.name))
        ours = [*HARDY, "study", folder / "study.toml", "-o", folder / size]
        yield shape, size, ours, "GridSearchCV", [*PYTHON, SEARCH, path]


def adapt(folder: Path) -> Runs:
    rng = np.random.default_rng(0)
    for size, count in zip(SIZES, (100, 2000, 20_000), strict=True):
        for number, pixels in enumerate(rng.integers(128, size=(count, 32, 32, 3), dtype="u1")):
            (place := folder / size / str(number % 4)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels + 40 * (number % 4)).save(place / f"{number}.jpg")
        ours = [*HARDY, "adapt", folder / size, folder / size, "--steps", "200", "-o", folder / "o"]
        yield "images", size, ours, "source-only", [*ours, "--method", "source-only"]


def merge(folder: Path) -> Runs:
    paths = [folder / f"{name}.safetensors" for name in "ab"]
    for size, layers in zip(SIZES, (1, 25, 250), strict=True):
        for seed, path in enumerate(paths):
            layer = np.random.default_rng(seed).random((1000, 1000), np.float32)
            save_file({f"layer.{number}": layer for number in range(layers)}, path)
        ours = [*HARDY, "merge", "average", *paths, "-o", folder / size]
        yield "weights", size, ours, "a NumPy script", [*PYTHON, AVERAGE, *paths, folder / "out"]


def ten_million(folder: Path) -> Runs:
    for name, is_amount in (("labels.csv", False), ("amounts.parquet", True)):
        path = written(folder / name, "tall", 10_000_000, 20, is_amount)
        ours = [*HARDY, "fit", path, "--target", "y", "-o", folder]
        yield name, "10,000,000 x 20", ours, "a LightGBM script", [*PYTHON, FIT, path]


COMMANDS = {
    **{job: partial(examine, job) for job in ("audit", "fit")},
    **{run.__name__.replace("_", "-"): run for run in (predict, study, adapt, merge, ten_million)},
}
