"""From a point of a grid to an estimator, here or on a worker."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from hardy import __version__
from hardy._errors import InputError
from hardy._extras import require
from hardy._words import names, quote
from hardy.study._catalogue import CATALOGUE, look_up
from hardy.study._grids import Spec, flatten


@dataclass(frozen=True)
class Source:
    """Where a model's code is. A file of the user's travels to the workers as text."""

    module: str
    name: str
    fingerprint: str  # changes when the code does
    text: str | None = None


def models_in(spec: Spec) -> list[str]:
    return [str(value) for key, value in flatten(spec) if key.rpartition(".")[2] == "model"]


def suits(spec: Spec, n_classes: int) -> bool:
    entry = look_up(spec["model"])
    return bool(n_classes) or entry is None or not entry.classifies_only


def locate(model: str, folder: Path) -> Source:
    """Find a model in the catalogue, in a file in `folder`, or in an installed module."""
    if entry := look_up(model):
        require(entry.library, f"The model {quote(model)}")
        module, _, name = entry.maker.partition(":")
        versions = map(_version, ("sklearn", "lightgbm", entry.library))
        return Source(module, name, repr([__version__, entry.maker, entry.fixed, *versions]))
    module, _, name = model.rpartition(":" if ":" in model else ".")
    if not module:
        raise InputError(
            f'There is no model {quote(model)}; set model to "module:Name" for one of your own, or '
            f"to one of {names(CATALOGUE, len(CATALOGUE))}."
        )
    if (file := folder / f"{module.removesuffix('.py')}.py").is_file():
        text = file.read_text("utf-8-sig")
        return Source(file.stem, name, _digest(text.encode()), text)
    with suppress(ImportError, ValueError):
        if (found := find_spec(module)) and found.origin and found.has_location:
            code = _digest(Path(found.origin).read_bytes())
            return Source(module, name, _version(module.partition(".")[0]) + code)
    raise InputError(f"{quote(module)} is neither a Python file in {folder} nor installed.")


def build(spec: Spec, sources: dict[str, Source], n_classes: int, seed: int) -> Any:
    """Make the object that `spec` describes. Any `random_state` that it leaves out is `seed`."""
    params = {
        key: build(value, sources, n_classes, seed) if _is_model(value) else value
        for key, value in spec.items()
    }
    model = str(params.pop("model"))
    entry = look_up(model)
    made = _maker(sources[model], n_classes)(**(entry.fixed if entry else {}) | params)
    given = tuple(key for key, value in spec.items() if key == "random_state" or _is_model(value))
    for name in made.get_params() if hasattr(made, "get_params") else ():
        if name.endswith("random_state") and not name.startswith(given):
            made.set_params(**{name: seed})
    return made


def _is_model(value: object) -> bool:
    return isinstance(value, dict) and "model" in value


def _maker(source: Source, n_classes: int) -> Callable[..., Any]:
    regressor, _, classifier = source.name.partition("|")
    module = import_module(source.module) if source.text is None else _run(source)
    return getattr(module, classifier if n_classes and classifier else regressor)


@cache
def _run(source: Source) -> ModuleType:
    module = ModuleType(f"{source.module}_{source.fingerprint[:8]}")
    sys.modules[module.__name__] = module  # dataclasses and pickle look classes up there
    exec(compile(source.text or "", f"{source.module}.py", "exec"), vars(module))
    return module


def _digest(code: bytes) -> str:
    return hashlib.sha256(code).hexdigest()


def _version(package: str) -> str:
    return " ".join(metadata.version(name) for name in _distributions().get(package, ()))


_distributions = cache(metadata.packages_distributions)
