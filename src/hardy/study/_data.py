"""A table as the arrays that every method of a study is given."""

from dataclasses import dataclass, replace

import numpy as np

from hardy import tables
from hardy._errors import InputError
from hardy._features import Examples, Features
from hardy._groups import Grouping, cross, overlapping, pool_tiny
from hardy._types import Array, Ints, Mask
from hardy.auto import Problem, hold_out, pose
from hardy.linear import Design
from hardy.study._config import Cut, TableConfig
from hardy.subgroups import Outcomes, weak_rules
from hardy.trees import try_trees

MAX_TERMS = 500
MIN_ROWS = 50


@dataclass(frozen=True)
class Part:
    X: Array
    y: Array
    groups: Ints  # crossed, and none of them tiny: for the methods that use groups
    groupings: list[Grouping]  # for the metrics
    slices: list[Mask]


@dataclass(frozen=True)
class Dataset:
    train: Part
    valid: Part
    test: Part
    n_classes: int
    seed: int
    min_rows: int


def read_problem(config: TableConfig) -> Problem:
    """Read a table, and give its columns their roles as `hardy fit` would."""
    table = tables.as_table(config.path, config.options)
    spelling = table.spelling.completed_from(table.columns.values())
    columns, ignore = (
        dict(table.columns),
        tables.find_columns(config.roles.ignore, table.columns, "ignore"),
    )
    keep = tables.find_columns(config.roles.keep, table.columns, "keep")

    def add(cut: Cut, role: str) -> str:
        """Return the name of the cut's column, adding one if it is made binary."""
        name = tables.find_column(cut.column, table.columns, role)
        if cut.among is None and cut.above is None:
            return name
        if name not in keep or role == "target":
            ignore.append(name)
        halves = tables.halve(name, table.columns[name], spelling, cut.among, cut.above)
        columns.update(added := tables.renamed_beside(columns, {name: halves}))
        return next(iter(added))

    target, subgroups = (
        add(config.target, "target"),
        [add(c, "subgroups") for c in config.subgroups],
    )
    if config.rows and config.rows < len(table):
        drawn = np.random.default_rng(0).permutation(len(table)) < config.rows
        columns = tables.filter_rows(columns, drawn)
    roles = replace(config.roles, target=target, subgroups=subgroups, ignore=ignore)
    problem = pose(replace(table, columns=columns), roles)[0]
    if problem.target is None or len(problem.target.values) < MIN_ROWS:
        raise InputError(f"A study needs at least {MIN_ROWS} rows with a target.")
    return problem


def split_problem(problem: Problem, overlap: bool, seeds: int, min_rows: int) -> list[Dataset]:
    """For each seed: three fifths of the rows to train on, one to choose by, and one to test."""
    target, spelling = problem.target, problem.spelling
    assert target is not None
    survey = tables.survey_columns(problem.inputs, spelling, problem.keep, problem.categorical)
    examples = Examples.of(survey.features(), target.values, target.n_classes)
    named = tables.read_groupings(problem.context.subgroups, spelling)
    crossed = cross(list(named.values()))
    groupings, groups = overlapping(named) if overlap else [crossed], pool_tiny(crossed).codes

    def dataset(seed: int) -> Dataset:
        rng = np.random.default_rng(seed)
        holdout = hold_out(target, survey.copies, problem.context, survey, spelling, rng, [])
        folds, valid = holdout.split.folds, holdout.split.folds == holdout.split.folds.max()
        trains = holdout.split.train & ~valid
        if not holdout.split.test.any() or len(np.unique(folds[trains])) < 2:
            raise InputError("Too few rows or entities differ to train, choose and test on.")
        train = examples[trains]
        mistakes = Outcomes.of(train.y, try_trees(train, folds[trains]).held_out)
        rules = weak_rules(train.features, mistakes, holdout.groups[trains])
        X = _inputs(examples.features, train.features)
        slices = [rule.holds(examples.features) for rule in rules]

        def part(rows: Mask) -> Part:
            among = [grouping.among(rows) for grouping in groupings]
            return Part(X[rows], examples.y[rows], groups[rows], among, [s[rows] for s in slices])

        parts = part(trains), part(valid), part(holdout.split.test)
        return Dataset(*parts, target.n_classes, seed, min_rows)

    return [dataset(seed) for seed in range(seeds)]


def _inputs(features: Features, train: Features) -> Array:
    """Return standardised numbers, indicators, and the commonest terms of any free text."""
    dense = Design.learn(train)(features)
    if features.terms is None:
        return dense
    common = np.argsort(-train.terms.getnnz(axis=0), kind="stable")[:MAX_TERMS]
    return np.hstack([dense, features.terms[:, common].toarray()], dtype=np.float32)
