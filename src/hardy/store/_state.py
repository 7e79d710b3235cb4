"""Objects of the listed types to plain data and back."""

from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from hardy._errors import InputError
from hardy.auto import STORED_TYPES

Attachments: TypeAlias = dict[str, Any]  # arrays and long texts, by file name

TYPES = {kind.__name__: kind for kind in STORED_TYPES}
# By name, as they import PyTorch.
DEEP_TYPES = (
    "MLPClassifier",
    "MLPRegressor",
    "Network",
    "AdaptedNetwork",
    "PackedClassifier",
    "Augment",
    "Perturb",
)
ABOUT_TRAINING_ROWS = {"report_", "suspicion_", "weights_", "deployed_"}
LONG_TEXT = 1000


def _find(kind: str) -> Any:
    return getattr(import_module("hardy.deep"), kind) if kind in DEEP_TYPES else TYPES.get(kind)


def to_state(value: Any, attachments: Attachments) -> Any:
    if isinstance(value, np.generic):
        return {"scalar": value.item(), "dtype": value.dtype.str}  # the type affects rounding
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": to_state(value.tolist(), attachments)}
    if isinstance(value, np.ndarray) or (isinstance(value, str) and len(value) > LONG_TEXT):
        name = f"{len(attachments)}.{'txt' if isinstance(value, str) else 'npy'}"
        attachments[name] = value
        return {"file": name}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [to_state(item, attachments) for item in value]
    if type(value) is tuple:
        return {"tuple": to_state(list(value), attachments)}
    if isinstance(value, dict):
        return {"items": to_state([list(item) for item in value.items()], attachments)}
    value = value.packed() if hasattr(value, "packed") else value
    kind = type(value).__name__
    if type(value).__module__.partition(".")[0] != "hardy" or _find(kind) is not type(value):
        raise InputError(
            f"hardy.save cannot store a {type(value).__name__}, as it stores only hardy's own "
            "models and plain values; joblib.dump stores any object."
        )

    def states(names: list[str]) -> dict[str, Any]:
        return {name: to_state(getattr(value, name), attachments) for name in names}

    if is_dataclass(value):
        return {"type": kind, "params": states([field.name for field in fields(value)])}
    learned = [
        name for name in vars(value) if name.endswith("_") and name not in ABOUT_TRAINING_ROWS
    ]
    return {
        "type": kind,
        "params": states(value.get_params(deep=False)),
        "learned": states(learned),
    }


def from_state(state: Any, attachments: Attachments) -> Any:
    match state:
        case list():
            return [from_state(item, attachments) for item in state]
        case {"tuple": items}:
            return tuple(from_state(items, attachments))
        case {"items": items}:
            return dict(from_state(items, attachments))
        case {"scalar": item, "dtype": dtype}:
            return np.dtype(dtype).type(item)
        case {"objects": items}:
            return np.array(from_state(items, attachments), dtype=object)
        case {"file": name}:
            return attachments[name]
        case {"type": kind, "params": params}:
            value = _find(kind)(**{k: from_state(v, attachments) for k, v in params.items()})
            for name, item in state.get("learned", {}).items():
                vars(value)[name] = from_state(item, attachments)
            return value.unpack() if hasattr(value, "unpack") else value
        case dict():
            raise ValueError("unknown entry")
    return state
