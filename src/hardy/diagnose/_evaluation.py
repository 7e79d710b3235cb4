"""Everything that the held-out rows say about the model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from hardy._features import Examples, Features
from hardy._types import Floats
from hardy.diagnose._comparison import Score
from hardy.diagnose._curves import Curve, Cut, by_class, calibration, residuals, roc, thresholds
from hardy.diagnose._goal import TradeOff
from hardy.tables import Schema, Target

IMPORTANCE_ROWS = 300
IMPORTANCE_COLUMNS = 12


@dataclass(frozen=True)
class Evaluation:
    """Curves are given by name, then for `hardy` and for the `plain` model."""

    rows: int
    split: str  # how the rows were chosen, as a phrase
    scores: list[Score]
    importance: dict[str, float]
    curves: dict[str, dict[str, Curve]] = field(default_factory=dict)
    positive: str | None = None  # the rarer of two classes, which the thresholds pick
    cuts: list[Cut] = field(default_factory=list)
    trade_off: TradeOff | None = None  # with a goal other than the average


def add_curves(
    evaluation: Evaluation,
    test: Examples,
    target: Target,
    models: dict[str, Floats],
    correction: Floats | None,
) -> Evaluation:
    """Add the plots' figures. Calibration and cuts use `correction`, as `compare` does."""
    y, w, rows = test.y, test.weights, np.arange(len(test))
    if target.classes is None:
        return replace(evaluation, curves={"residuals": {"hardy": residuals(y, models["hardy"])}})
    labels = [str(label) for label in target.classes]
    truth = test.outcomes() if correction is None else correction
    if len(labels) > 2 or len(np.unique(y)) < 2:
        sure = {
            m: calibration(truth[rows, p.argmax(axis=1)], p.max(axis=1), w)
            for m, p in models.items()
        }
        cuts = by_class(labels, truth, models["hardy"].argmax(axis=1), w)
        return replace(evaluation, curves={"confidence": sure}, cuts=cuts)
    k = int(2 * target.values.sum() <= len(target.values))
    curves = {
        "roc": {model: roc(y == k, p[:, k], w) for model, p in models.items()},
        "calibration": {model: calibration(truth[:, k], p[:, k], w) for model, p in models.items()},
    }
    cuts = thresholds(truth[:, k], models["hardy"][:, k], w)
    return replace(evaluation, curves=curves, positive=labels[k], cuts=cuts)


def importance(
    predict: Callable[[Features], Floats], features: Features, schema: Schema, gains: Floats
) -> dict[str, float]:
    """Return each leading column's share of how far predictions move when it is shuffled.

    `gains`, one for each stacked feature, picks the columns that are worth trying.
    """
    rng = np.random.default_rng(0)
    features = features[rng.permutation(len(features))[:IMPORTANCE_ROWS]]
    owners = schema.owners
    by_column = np.bincount(owners, gains)
    by_column[owners[features.values.shape[1] :]] = np.inf  # trees underrate free text
    before, others = predict(features), features[np.roll(np.arange(len(features)), 1)]
    moved = {
        schema.names[j]: np.abs(predict(features.borrow(owners == j, others)) - before).sum()
        for j in np.argsort(-by_column)[:IMPORTANCE_COLUMNS]
    }
    total = sum(moved.values())
    ranked = sorted(moved, key=lambda name: -moved[name])
    return {name: float(moved[name] / total) for name in ranked if moved[name] > 0.001 * total}
