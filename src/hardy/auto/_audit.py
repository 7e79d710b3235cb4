"""Auditing and fitting a whole table, whose columns are given their roles by name."""

from dataclasses import replace
from typing import Any

import numpy as np

from hardy import tables
from hardy._errors import InputError
from hardy._findings import Finding
from hardy._types import Mask, Task
from hardy.auto._estimators import RobustClassifier, RobustRegressor
from hardy.auto._examine import Problem
from hardy.auto._goal import Goal
from hardy.auto._reporting import Result, investigate, note_missing_target
from hardy.auto._roles import Roles
from hardy.report import Report
from hardy.tables import Names, Table


def audit(
    table: Any,
    target: str | None = None,
    *,
    task: Task | None = None,
    subgroups: Names = None,
    domain: str | None = None,
    deploy: Any = None,
    trusted: str | None = None,
    time: str | None = None,
    entity: str | None = None,
    weight: str | None = None,
    ignore: Names = None,
    keep: Names = None,
    categorical: Names = None,
    random_state: int | None = 0,
) -> Report:
    """Say what is wrong with a table. The arguments are the options of `hardy audit`.

    Parameters
    ----------
    table
        A path, or a pandas, polars or Arrow table, or an array.
    target
        The column to predict. With it, labels are checked and a model is scored.
    task
        ``"classify"`` or ``"regress"``; by default it follows from the target's values.
    subgroups
        Columns within whose groups the model is scored.
    domain
        A column that says where each row comes from; one domain at a time is left out.
    deploy
        A table from where the model will run, to compare with this one. It needs no target.
    trusted
        A column that marks the rows whose target was verified.
    time
        A column of dates or numbers; the model is scored on the latest rows.
    entity
        A column that says who or what each row is about; no entity is split up.
    weight
        A column that says how much each row counts.
    ignore
        Columns to leave out.
    keep
        Columns to use as ordinary inputs even if they have a role or look like an ID.
    categorical
        Columns to treat as categories even if they hold numbers.
    random_state
        Seeds the choice of held-out rows.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> report = audit(load_wine(as_frame=True).frame, target="target")
    >>> [finding for finding in report.findings if finding.severity == "serious"]
    []
    """
    roles = Roles(
        target, task, subgroups, trusted, time, entity, weight, ignore, keep, categorical, domain
    )
    deployed = None if deploy is None else tables.as_table(deploy)
    return audit_table(tables.as_table(table), roles, random_state, deployed)


def audit_table(
    table: Table, roles: Roles, seed: int | None, deploy: Table | None = None
) -> Report:
    return _run(table, roles, Goal(), seed, deploy, fit=False)[1].report


def fit_table(
    table: Table, roles: Roles, goal: Goal, seed: int, deploy: Table | None = None
) -> RobustClassifier | RobustRegressor:
    problem, result = _run(table, roles, goal, seed, deploy, fit=True)
    assert problem.target is not None
    kind = RobustClassifier if problem.target.task == "classify" else RobustRegressor
    model = kind(goal=goal.name, selection=goal.selection, random_state=seed)
    return model.adopt(result, problem.target, result.report.inputs, named=True)


def _run(
    table: Table, roles: Roles, goal: Goal, seed: int | None, deploy: Table | None, *, fit: bool
) -> tuple[Problem, Result]:
    problem, used, notes = pose(table, roles)
    problem, rng = replace(problem, goal=goal, deploy=deploy), np.random.default_rng(seed)
    return problem, investigate(replace(table, notes=notes), problem, used, rng, fit=fit)


def pose(table: Table, roles: Roles) -> tuple[Problem, Mask, list[Finding]]:
    """Return the problem that a table poses, the rows that it holds, and notes on the reading."""
    if not len(table):
        raise InputError("The table has no rows; check the step that made it.")
    roles = roles.resolved(table.columns)
    spelling = table.spelling.completed_from(table.columns.values())
    notes, target, used = list(table.notes), None, np.ones(len(table), dtype=bool)
    if roles.target is not None:
        cells = table.columns[roles.target]
        target, used = tables.read_target(roles.target, cells, roles.task, spelling, notes)
        notes += note_missing_target(roles.target, used)
    columns = tables.filter_rows(table.columns, used)
    keep, categorical = list(roles.keep or ()), list(roles.categorical or ())
    problem = Problem(
        roles.inputs(columns), target, roles.context(columns), spelling, keep, categorical
    )
    return problem, used, notes
