"""A study's TOML file, checked."""

import difflib
import os
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from hardy._choices import check_count
from hardy._errors import InputError
from hardy._words import names, quote
from hardy.auto import Roles
from hardy.study._catalogue import default_grid
from hardy.study._grids import Spec, expand
from hardy.tables import ReadOptions

ROLES = ("task", "time", "entity", "ignore", "keep", "categorical")
READING = tuple(field.name for field in fields(ReadOptions))
MAX_FITS = 1_000_000


@dataclass(frozen=True)
class Cut:
    """A column, perhaps made binary: is it among these values, or above this one?"""

    column: str
    among: list[Any] | None = None
    above: float | None = None


@dataclass(frozen=True)
class TableConfig:
    path: Path
    options: ReadOptions
    target: Cut
    subgroups: list[Cut]
    roles: Roles
    overlap: bool
    rows: int | None


@dataclass(frozen=True)
class MethodConfig:
    specs: list[Spec]  # one for each point of the grid
    tables: list[str]


@dataclass(frozen=True)
class Config:
    path: Path
    tables: dict[str, TableConfig]
    methods: dict[str, MethodConfig]
    seeds: int
    min_rows: int


def read_config(path: Path, data: Path | None) -> Config:
    """The tables' paths are relative to `data`, or else to the file's own folder."""
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    _check_keys(document, path.name, ("tables", "methods"), ("seeds", "min_rows"))
    seeds, min_rows = document.get("seeds", 1), document.get("min_rows", 10)
    check_count("seeds", seeds)
    check_count("min_rows", min_rows)
    tables = {
        name: _table(name, section, data or path.parent)
        for name, section in _sections(document, "tables").items()
    }
    methods = {
        name: _method(name, section, tables)
        for name, section in _sections(document, "methods").items()
    }
    if (fits := seeds * sum(len(m.specs) * len(m.tables) for m in methods.values())) > MAX_FITS:
        raise InputError(f"That is {fits:,} fits, and a study takes at most {MAX_FITS:,}.")
    return Config(path, tables, methods, seeds, min_rows)


def _sections(document: Spec, kind: str) -> dict[str, Spec]:
    found = document[kind]
    if not isinstance(found, dict) or not found or {type(v) for v in found.values()} != {dict}:
        raise InputError(f"Give each of the {kind} a section of its own, as in [{kind}.NAME].")
    return found


def _table(name: str, section: Spec, folder: Path) -> TableConfig:
    where = f"[tables.{name}]"
    optional = (*ROLES, *READING, "overlap", "rows")
    _check_keys(section, where, ("path", "target", "subgroups"), optional)
    kinds = {"header_row": int, "rows": int, "overlap": bool}
    for key in {"path", *optional} & section.keys():
        is_list = key in ("ignore", "keep", "categorical")
        for value in _listed(section[key]) if is_list else [section[key]]:
            if type(value) is not (kind := kinds.get(key, str)):
                wanted = {int: "a whole number", bool: "true or false", str: "text in quotes"}
                raise InputError(f"{key} in {where} must be {wanted[kind]}, not {value!r}.")
    check_count(f"rows in {where}", section.get("rows", 1))
    if not (subgroups := [_cut(item, where) for item in _listed(section["subgroups"])]):
        raise InputError(f"{where} needs at least one column in subgroups.")
    return TableConfig(
        folder / os.path.expanduser(section["path"]),  # noqa: PTH111, as `Path` raises on ~nobody
        ReadOptions(**{key: section[key] for key in READING if key in section}),
        _cut(section["target"], where),
        subgroups,
        Roles(**{key: section[key] for key in ROLES if key in section}),
        section.get("overlap", False),
        section.get("rows"),
    )


def _cut(item: object, where: str) -> Cut:
    match item:
        case str(column):
            return Cut(column)
        case {"column": str(column), "is": values, **rest} if not rest:
            return Cut(column, among=_listed(values))
        case {"column": str(column), "above": int(limit) | float(limit), **rest} if not rest:
            return Cut(column, above=limit)
    raise InputError(
        f'{where} has {item!r} for a column; write "sex", {{ column = "race", is = "White" }} or '
        '{ column = "age", above = 25 }.'
    )


def _method(name: str, section: Spec, tables: Collection[str]) -> MethodConfig:
    grid: Spec = {"model": name} | section
    wanted, sample = _listed(grid.pop("tables", list(tables))), grid.pop("sample", None)
    if unknown := [table for table in wanted if str(table) not in tables]:
        raise InputError(
            f"[methods.{name}] names the table {names(unknown)}, which has no section."
        )
    if sample is not None:
        check_count(f"sample in [methods.{name}]", sample)
    if len(grid) == 1:
        grid |= default_grid(grid["model"])
    return MethodConfig(expand(grid, sample, f"[methods.{name}]"), list(map(str, wanted)))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _check_keys(
    section: Spec, where: str, needed: tuple[str, ...], others: tuple[str, ...]
) -> None:
    for key in section.keys() - {*needed, *others}:
        close = difflib.get_close_matches(key.lower(), [*needed, *others], 1)
        hint = (
            f"did you mean {quote(close[0])}?"
            if close
            else f"it takes {names(needed + others, 20)}."
        )
        raise InputError(f"{where} has no setting {quote(key)}; {hint}")
    if missing := [key for key in needed if key not in section]:
        raise InputError(f"{where} needs {names(missing)}.")
