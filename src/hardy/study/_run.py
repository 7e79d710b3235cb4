"""Running a study, or what is left of it."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np

from hardy._choices import check_count
from hardy._errors import InputError
from hardy._files import check_outputs
from hardy._progress import announce
from hardy._words import quote
from hardy.study._config import Config, read_config
from hardy.study._data import Dataset, read_problem, split_problem
from hardy.study._fit import Fit, Record
from hardy.study._grids import as_text
from hardy.study._ledger import Ledger, as_results
from hardy.study._models import Source, locate, models_in, suits
from hardy.study._runners import runner
from hardy.study._study import Study

FORMAT = 1  # of the records; part of every key


def run_study(
    config: str | PathLike[str],
    output: str | PathLike[str],
    *,
    scheduler: str | None = None,
    jobs: int | None = None,
    data: str | PathLike[str] | None = None,
    retry_failed: bool = False,
) -> Study:
    """Run the fits that a TOML file describes and that `output` does not hold yet, then report.

    Parameters
    ----------
    config, output
        The study's file, and the folder for its results.
    scheduler
        The address of a Dask scheduler. Without one, the fits run in local processes.
    jobs
        How many local processes; by default one for each core.
    data
        The folder of the tables, if it is not the file's own.
    retry_failed
        Whether to run again the fits that failed before.
    """
    if jobs is not None:
        check_count("jobs", jobs)
    plan, folder = read_config(Path(config), None if data is None else Path(data)), Path(output)
    outputs = [folder / name for name in (*Study.FILES, "fits/.part")]
    check_outputs(outputs, [plan.path, *(table.path for table in plan.tables.values())])
    models = {m for method in plan.methods.values() for s in method.specs for m in models_in(s)}
    sources = {model: locate(model, plan.path.parent) for model in sorted(models)}
    for name, table in plan.tables.items():  # so that a mistake in the last shows at once
        announce(f"Checking {name}")
        with _blaming(name):
            read_problem(table)

    ledger, records, ran = Ledger(folder / "fits"), [], 0
    with runner(scheduler, jobs) as run:
        for number, (name, table) in enumerate(plan.tables.items(), start=1):
            announce(f"Splitting {name}")
            with _blaming(name):
                datasets = split_problem(
                    read_problem(table), table.overlap, plan.seeds, plan.min_rows
                )
            listed = list(_fits(plan, name, datasets, sources))
            labels = {fit.key: label for fit, label in listed}
            known = {key: record for key in labels if (record := ledger.read(key))}
            done = {k: r for k, r in known.items() if not (retry_failed and r["error"])}
            pending = list({fit.key: fit for fit, _ in listed if fit.key not in done}.values())
            where = f"{name} (table {number} of {len(plan.tables)})"
            announce(f"{where}: {len(done):,} of {len(labels):,} fits")
            for key, record in run(pending, datasets):
                done[key] = record | labels[key]
                ledger.write(done[key])
                announce(f"{where}: {len(done):,} of {len(labels):,} fits")
            records += [done[fit.key] | label for fit, label in listed]
            ran += len(pending)
    if not records:
        raise InputError("No method suits any table: these ones only classify.")
    announce("Writing the report")
    study = Study(as_results(records), plan.path.name, ran)
    study.save(folder)
    return study


def _fits(
    plan: Config, table: str, datasets: list[Dataset], sources: dict[str, Source]
) -> Iterator[tuple[Fit, Record]]:
    """Yield each of a table's fits, with the columns that label it."""
    for data in datasets:
        fingerprint, metric = _fingerprint(data), "accuracy" if data.n_classes else "RMSE"
        for name, method in plan.methods.items():
            for spec in method.specs if table in method.tables else ():
                if not suits(spec, data.n_classes):
                    continue
                used, params = {model: sources[model] for model in models_in(spec)}, as_text(spec)
                parts = [FORMAT, fingerprint, params, sorted(s.fingerprint for s in used.values())]
                key = hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
                label = {"table": table, "method": name, "params": params, "metric": metric}
                yield Fit(key, spec, used, data.seed), label | {"key": key, "seed": data.seed}


def _fingerprint(data: Dataset) -> str:
    """Hash the very arrays that a fit sees, so that no change to a table can be missed."""
    digest = hashlib.sha256(repr([data.n_classes, data.seed, data.min_rows]).encode())
    for part in (data.train, data.valid, data.test):
        for array in (
            part.X,
            part.y,
            part.groups,
            *(g.codes for g in part.groupings),
            *part.slices,
        ):
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


@contextmanager
def _blaming(table: str) -> Iterator[None]:
    """Name the table in an error, and its settings as the file does."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"(?<= )--([a-z-]+)", lambda m: m[1].replace("-", "_"), f" {error}")
        raise InputError(f"Table {quote(table)}:{message}") from None
