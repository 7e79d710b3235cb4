"""The parts that a user gives to a table's columns."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

from hardy._errors import InputError
from hardy._types import Task
from hardy._words import quote
from hardy.tables import Columns, Context, Names, find_column, find_columns

MAX_SUBGROUP_COLUMNS = 8


@dataclass(frozen=True)
class Roles:
    """Column names as the user typed them, until `resolved` matches them to a table's."""

    target: str | None = None
    task: Task | None = None
    subgroups: Names = None
    trusted: str | None = None
    time: str | None = None
    entity: str | None = None
    weight: str | None = None
    ignore: Names = None
    keep: Names = None
    categorical: Names = None
    domain: str | None = None

    def resolved(self, present: Collection[str]) -> Self:
        single = {
            role: find_column(name, present, f"--{role}")
            for role in ("target", "trusted", "time", "entity", "weight", "domain")
            if (name := getattr(self, role)) is not None
        }
        several = {
            role: find_columns(getattr(self, role), present, f"--{role}")
            for role in ("subgroups", "ignore", "keep", "categorical")
        }
        if self.target is None and self.subgroups:
            raise InputError("--subgroups scores a model within groups, so it needs --target too.")
        if self.target is None and self.domain:
            raise InputError("--domain scores a model in each domain, so it needs --target too.")
        if len(several["subgroups"]) > MAX_SUBGROUP_COLUMNS:
            raise InputError(
                f"--subgroups takes at most {MAX_SUBGROUP_COLUMNS} columns; name fewer."
            )
        for role, name in [
            *single.items(),
            *((r, n) for r in ("ignore", "keep") for n in several[r]),
        ]:
            if role != "target" and name == single.get("target"):
                raise InputError(f"{quote(name)} is the target, so take it out of --{role}.")
            if role == "ignore" and name in several["keep"]:
                raise InputError(f"{quote(name)} is in both --ignore and --keep; choose one.")
        is_coded = single.get("target") in several["categorical"]
        changes: dict[str, Any] = {**single, **several}
        return replace(self, **changes, task=self.task or ("classify" if is_coded else None))

    def inputs(self, columns: Columns) -> Columns:
        """Return the columns to learn from. One with a role is among them only if it is kept."""
        with_role = {self.trusted, self.entity, self.weight, self.domain, *(self.subgroups or ())}
        left_out = (with_role - set(self.keep or ())) | {self.target, *(self.ignore or ())}
        return {name: cells for name, cells in columns.items() if name not in left_out}

    def context(self, columns: Columns) -> Context:
        def named(*names: str | None) -> Columns:
            return {name: columns[name] for name in names if name is not None}

        return Context(
            weight=named(self.weight),
            trusted=named(self.trusted),
            time=named(self.time),
            entity=named(self.entity),
            domain=named(self.domain),
            subgroups=named(*(self.subgroups or ())),
        )
