"""Time every estimator and command beside its plain twin, with peak memory. It needs Linux.

python benchmarks/everything.py [NAME ...]

A name is an estimator's, a command's or `ten-million`; by default, all. The rows that are measured
replace theirs in results/timings.csv. The rows of docs/benchmarks-speed.md are then printed from
that file; `show` does this alone.
"""

import multiprocessing
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
from commands import COMMANDS
from rivals import measured
from shapes import SHAPES, SIZES, simulate
from twins import CASES, PLAIN

RESULTS = Path(__file__).with_name("results") / "timings.csv"
PATIENCE, REPEATED = 150, 0.15  # seconds: to give up after, and to repeat a quick fit for


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(name: str, shape: str, size: int) -> tuple[float, float]:
    """Return the least time, and the memory beyond what the process held with its data."""
    warnings.simplefilter("ignore")
    work = PLAIN[name] if name in PLAIN else CASES[name][0]
    data = simulate(shape, *SHAPES[shape][size])
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, seconds = megabytes("VmRSS"), []
    while sum(seconds) < REPEATED or (len(seconds) < 2 and seconds[0] < 0.5):
        start = time.perf_counter()
        work(data)
        seconds.append(time.perf_counter() - start)
    return min(seconds), megabytes("VmHWM") - before


@cache
def apart(name: str, shape: str, size: int) -> tuple[float | None, float | None]:
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        try:
            return pool.apply_async(measure, (name, shape, size)).get(PATIENCE)
        except multiprocessing.TimeoutError as error:
            print(f"{name} on {shape}, {SIZES[size]}: {error!r}", file=sys.stderr)
            return None, None


def rows(name: str) -> Iterator[tuple[Any, ...]]:
    if name in CASES:
        _, twin, shapes = CASES[name]
        for shape in shapes.split():
            for at, size in enumerate(SIZES):
                yield name, twin, shape, size, *apart(name, shape, at), *apart(twin, shape, at)
        return
    with tempfile.TemporaryDirectory() as folder:
        for shape, size, ours, twin, theirs in COMMANDS[name](Path(folder)):
            yield name, twin, shape, size, *measured(ours), *measured(theirs)


def cell(row: dict[str, Any]) -> str:
    if row["seconds"] is None:
        return f"over {PATIENCE} s"
    ratio = f" ({row['seconds'] / row['twin_seconds']:.1f}x)" if row["twin_seconds"] else ""
    return f"{row['seconds']:.3g} s{ratio}"


def show(table: pl.DataFrame) -> None:
    for (name, twin, shape), sized in table.group_by("name", "twin", "shape", maintain_order=True):
        *_, last = cells = list(sized.iter_rows(named=True))
        memory = f"{last['megabytes'] or 0:,.0f} / {last['twin_megabytes'] or 0:,.0f}"
        print("|", " | ".join([f"`{name}`", twin, shape, *map(cell, cells), memory]), "|")


def main() -> None:
    multiprocessing.set_forkserver_preload(
        ["everything", "sklearn.ensemble", "torch._dynamo", "accelerate"]
    )
    table, names = pl.read_csv(RESULTS), [*CASES, *COMMANDS]
    for name in [] if sys.argv[1:] == ["show"] else sys.argv[1:] or names:
        new = pl.DataFrame(list(rows(name)), table.schema, orient="row")
        table = pl.concat([table.filter(pl.col("name") != name), new])
        table = table.sort(pl.col("name").cast(pl.Enum(names)), maintain_order=True)
        table.write_csv(RESULTS, float_precision=5)
    show(table)


if __name__ == "__main__":
    main()
