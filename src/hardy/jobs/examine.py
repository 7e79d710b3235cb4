"""`hardy audit` and `hardy fit`."""

from functools import partial
from pathlib import Path
from typing import Any

from hardy._files import check_outputs
from hardy._progress import announce
from hardy.auto import Goal, Roles, audit_table, fit_table
from hardy.report import Report
from hardy.store import write_model
from hardy.tables import ReadOptions, Table, as_table

MODEL_FILE = "model.hardy"


def audit(
    path: Path, deploy: Path | None, folder: Path, roles: Roles, options: ReadOptions, seed: int
) -> Report:
    table, deployed = _read(path, deploy, folder, Report.FILES, options)
    report = audit_table(table, roles, seed, deployed)
    announce("Writing the report")
    report.write(report.writers(folder))
    return report


def fit(
    path: Path,
    deploy: Path | None,
    folder: Path,
    roles: Roles,
    options: ReadOptions,
    seed: int,
    goal: Goal,
) -> Report:
    table, deployed = _read(path, deploy, folder, (MODEL_FILE, *Report.FILES), options)
    model = fit_table(table, roles, goal, seed, deployed)
    write_outputs(model, folder)
    return model.report_


def write_outputs(model: Any, folder: Path) -> None:
    announce("Writing the model and the report")
    report = model.report_
    report.write({folder / MODEL_FILE: partial(write_model, model), **report.writers(folder)})


def _read(
    path: Path, deploy: Path | None, folder: Path, outputs: tuple[str, ...], options: ReadOptions
) -> tuple[Table, Table | None]:
    check_outputs([folder / name for name in outputs], filter(None, [path, deploy]))
    announce("Reading the table")
    return as_table(path, options), as_table(deploy, options) if deploy else None
