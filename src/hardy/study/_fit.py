"""One fit of a study, and its record."""

import inspect
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from hardy._trials import one_core
from hardy.study._data import Dataset, Part
from hardy.study._grids import Spec
from hardy.study._models import Source, build
from hardy.subgroups import SELECTIONS, Outcomes, measure, selection_loss

Record: TypeAlias = dict[str, Any]

METRICS = {
    "score": "overall",
    **{name: name for name in ("worst_group", "worst_class", "disparity", "parity_gap")},
    **{name: name for name in ("odds_gap", "cvar", "doro", "mwld")},
}
SELECTORS = {rule: f"select_{rule.replace('-', '_')}" for rule in SELECTIONS}
FIGURES = (
    *(f"{part}_{name}" for part in ("valid", "test") for name in METRICS),
    *("test_worst_group_low", "test_worst_group_high", *SELECTORS.values(), "seconds"),
)
SCHEMA = pl.Schema(
    dict.fromkeys(("key", "table", "method", "params", "metric"), pl.String())
    | {"seed": pl.Int64()}
    | dict.fromkeys(FIGURES, pl.Float64())
    | {"error": pl.String()}
)
MAX_ERROR_LENGTH = 500


@dataclass(frozen=True)
class Fit:
    key: str  # a hash of the data, the parameters and the code
    spec: Spec
    sources: dict[str, Source]
    seed: int


def run_fit(fit: Fit, data: Dataset) -> Record:
    """Train and score on one core. Whatever goes wrong becomes the record's `error`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            model = build(fit.spec, fit.sources, data.n_classes, fit.seed)
            with one_core():
                return _scored(model, data)
    except (Exception, SystemExit) as error:
        return {"error": " ".join(f"{type(error).__name__}: {error}".split())[:MAX_ERROR_LENGTH]}


def _scored(model: Any, data: Dataset) -> Record:
    start = time.perf_counter()
    _call(model.fit, data.train, data.seed, data.train.y.copy())
    record = {"seconds": time.perf_counter() - start}
    for name, part in (("valid", data.valid), ("test", data.test)):
        outcomes = _outcomes(model, part, data)
        metrics = measure(outcomes, part.groupings, data.min_rows)
        record |= {f"{name}_{key}": getattr(metrics, own).value for key, own in METRICS.items()}
        if part is data.valid:
            record |= {c: selection_loss(r, outcomes, part.slices) for r, c in SELECTORS.items()}
    _, record["test_worst_group_low"], record["test_worst_group_high"] = metrics.worst_group
    return record


def _outcomes(model: Any, part: Part, data: Dataset) -> Outcomes:
    predicted = np.asarray(_call(model.predict, part, data.seed)).reshape(len(part.y))
    weights, k = np.ones(len(predicted)), data.n_classes
    if not (np.isin(predicted, range(k)) if k else np.isfinite(predicted)).all():
        raise ValueError(f"not every prediction is {'a class' if k else 'a finite number'}")
    chances = None
    if k and hasattr(model, "predict_proba"):
        chances = np.zeros((len(predicted), k))
        known = np.asarray(getattr(model, "classes_", range(k)), dtype=int)
        chances[:, known] = _call(model.predict_proba, part, data.seed)
    return Outcomes(part.y, predicted.astype(part.y.dtype), k, weights, chances)


def _call(method: Callable[..., Any], part: Part, seed: int, *more: Any) -> Any:
    """Call a method on a copy of the rows, with the groups and the seed if it names them."""
    offered = {"subgroups": part.groups, "sensitive_features": part.groups, "random_state": seed}
    wanted = offered.keys() & inspect.signature(method).parameters
    return method(np.array(part.X), *more, **{name: offered[name] for name in wanted})
