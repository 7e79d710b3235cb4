"""Running and timing benchmarks, and peers that need a process of their own."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import TypeVar

import numpy as np

Result = TypeVar("Result")

METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
R_SCRIPT = """
library(robustbase); set.seed(0)
M <- matrix(readBin("in", "double", {size}), ncol = {columns}, byrow = TRUE)
seconds <- system.time(result <- {expression})[["elapsed"]]
writeBin(as.double(c(seconds, result)), "out")
"""
ROBPY_SCRIPT = """
import time, numpy
from robpy.covariance import *
M = numpy.fromfile("in").reshape(-1, {columns})
start = time.perf_counter()
result = {expression}
numpy.r_[time.perf_counter() - start, result].tofile("out")
"""


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """Return the result and the median seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, median(seconds)


def measured(command: Sequence[str | Path]) -> tuple[float, float]:
    """Return a command's seconds and peak megabytes.

    A small process starts it, since a child's peak begins at its parent's.
    """
    done = subprocess.run([sys.executable, "-c", METER, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr[-2000:]}")
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def has_r() -> bool:
    return shutil.which("Rscript") is not None


def in_r(expression: str, matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Evaluate an expression of the matrix `M` in R. Start-up and reading are not timed."""
    return _run("Rscript", R_SCRIPT, expression, matrix)


def in_robpy(python: str, expression: str, matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The same in another environment's Python, as RobPy pins an older scikit-learn."""
    return _run(python, ROBPY_SCRIPT, expression, matrix)


def _run(
    program: str, script: str, expression: str, matrix: np.ndarray
) -> tuple[np.ndarray, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        matrix.tofile(folder / "in")
        text = script.format(size=matrix.size, columns=matrix.shape[1], expression=expression)
        (folder / "script").write_text(text)
        subprocess.run([program, "script"], cwd=folder, check=True)
        seconds, *result = np.fromfile(folder / "out")
    return np.array(result), seconds


def run_parts(doc: str, *parts: Callable[[Path], None]) -> None:
    """Run the parts that the command line names, or all, on the data folder that it gives."""
    by_name = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(by_name))
    arguments = parser.parse_args()
    for name in arguments.parts:
        by_name[name](arguments.folder)
