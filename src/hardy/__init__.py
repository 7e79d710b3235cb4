"""Learning from data that cannot be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hardy._errors import InputError
    from hardy._findings import Finding
    from hardy.auto import RobustClassifier, RobustRegressor, audit
    from hardy.report import Report
    from hardy.store import load, save
    from hardy.tables import read_table

__version__ = "0.1.0"

__all__ = [
    "Finding",
    "InputError",
    "Report",
    "RobustClassifier",
    "RobustRegressor",
    "audit",
    "load",
    "read_table",
    "save",
]

# Names load on first use, so that `hardy --help` imports no numerical library.
_HOMES = {
    "Finding": "_findings",
    "InputError": "_errors",
    "Report": "report",
    "RobustClassifier": "auto",
    "RobustRegressor": "auto",
    "audit": "auto",
    "load": "store",
    "read_table": "tables",
    "save": "store",
}
_PACKAGES = {
    *("corrupt", "deep", "linear", "merge", "moments", "online"),
    *("risks", "shift", "study", "subgroups", "trees"),
}


def __getattr__(name: str) -> object:
    if name in _PACKAGES:
        return import_module(f"hardy.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'hardy' has no attribute {name!r}")
    return getattr(import_module(f"hardy.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
