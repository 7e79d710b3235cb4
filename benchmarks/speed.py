"""Time hardy's commands as whole processes, each beside its baseline. Needs no data, and Unix.

python benchmarks/speed.py [help] [fit] [predict] [large]
"""

import argparse
import statistics
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from rivals import measured

HARDY = str(Path(sys.executable).with_name("hardy"))
ADULT = str(files("hardy") / "data" / "adult.parquet")
PLAIN_FIT = """
import sys, lightgbm, pandas
table = (pandas.read_csv if sys.argv[1].endswith("csv") else pandas.read_parquet)(sys.argv[1])
y = table.pop("income")
table = table.astype({name: "category" for name in table.select_dtypes(exclude="number")})
lightgbm.LGBMClassifier(verbose=-1).fit(table, y)
"""
COPIES = """
import sys, polars
table = polars.concat([polars.read_parquet(sys.argv[1])] * int(sys.argv[3]))
(table.write_csv if sys.argv[2].endswith("csv") else table.write_parquet)(sys.argv[2])
"""
LARGE_FIT = """
import sys, hardy, lightgbm, numpy
rng = numpy.random.default_rng(0)
X = rng.standard_normal((1_000_000, 50))
y = X[:, 0] + numpy.tanh(2 * X[:, 1]) + X[:, 2] * X[:, 3] + 0.2 * X[:, 4:20].sum(axis=1)
y += 0.5 * rng.standard_normal(len(y))
hit = rng.random(len(y)) < 0.1
y = (y > 0) ^ hit if sys.argv[2] == "Classifier" else (y + 10) * (1 + 9 * hit)
getattr(hardy if sys.argv[1] == "Robust" else lightgbm, sys.argv[1] + sys.argv[2])().fit(X, y)
"""


def side_by_side(name: str, ours: list, baseline: list, repeats: int) -> None:
    runs = [(*measured(ours), *measured(baseline)) for _ in range(repeats)]
    seconds, memory, base_seconds, base_memory = map(statistics.median, zip(*runs, strict=True))
    print(
        f"{name}: {seconds:.3f} s / {base_seconds:.3f} s = {seconds / base_seconds:.1f}x; "
        f"{memory:.0f} MB / {base_memory:.0f} MB = {memory / base_memory:.1f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["help", "fit", "predict", "large"])
    parts, python = parser.parse_args().parts, [sys.executable, "-c"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def fit(table: str | Path) -> list:
            return [HARDY, "fit", table, "--target", "income", "-o", folder]

        if "help" in parts:
            side_by_side("--help", [HARDY, "--help"], [*python, "pass"], 21)
        if "fit" in parts:
            measured([*python, COPIES, ADULT, folder / "adult.csv", "1"])
            for table in (Path(ADULT), folder / "adult.csv"):
                side_by_side(f"fit {table.name}", fit(table), [*python, PLAIN_FIT, table], 5)
        if "predict" in parts:
            measured(fit(ADULT))
            for table in (folder / "new.csv", folder / "new.parquet"):
                for copies in (1, 10, 50):
                    measured([*python, COPIES, ADULT, table, str(copies)])
                    seconds, memory = measured(
                        [HARDY, "predict", folder / "model.hardy", table, "-o", folder / "p.csv"]
                    )
                    print(f"predict {copies} x {table.name}: {seconds:.1f} s, {memory:.0f} MB")
        for kind in ("Classifier", "Regressor") if "large" in parts else ():
            ours, theirs = ([*python, LARGE_FIT, prefix, kind] for prefix in ("Robust", "LGBM"))
            side_by_side(f"1,000,000 x 50, {kind}", ours, theirs, 1)


if __name__ == "__main__":
    main()
