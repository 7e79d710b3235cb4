"""LightGBM, which is only ever handed numbers under neutral names."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import lightgbm
import numpy as np

from hardy._features import Examples, Features, from_raw
from hardy._trials import Trial, assemble, cores, each_fold, in_parallel
from hardy._types import Floats, Ints, Mask
from hardy.trees._text import checked_text

LARGE_ROWS = 100_000  # from here on, fewer and bigger trees take bigger steps
MAX_ROUNDS, MAX_LARGE_ROUNDS = 1500, 200
PATIENCE = 20
MIN_GAIN = 1e-3  # the relative fall in held-out loss that is worth `PATIENCE` more rounds
NEGLIGIBLE = 2e-5  # of the first loss; on separable classes the loss would fall for ever
ROWS_A_THREAD = 15_000
MAX_TERMS = 3000


@dataclass(frozen=True)
class BoostedTrees:
    text: str  # LightGBM's own format
    n_classes: int
    centre: float = 0.0  # LightGBM keeps targets in single precision, so it sees them standardised
    scale: float = 1.0

    @cached_property
    def booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    @classmethod
    def of(cls, booster: lightgbm.Booster, examples: Examples) -> Self:
        return cls(booster.model_to_string(), examples.n_classes, *examples.target_units())

    def unpack(self) -> Self:
        """Return trees from a file in a form that is safe to hand to LightGBM."""
        outputs = self.n_classes if self.n_classes > 2 else 1
        return replace(self, text=checked_text(self.text, outputs))

    def predict(self, features: Features) -> Floats:
        raw = self.booster.predict(features.stacked(), raw_score=True, num_threads=threads(cores()))
        return from_raw(np.asarray(raw), self.n_classes, self.centre, self.scale)

    def gains(self) -> Floats:
        """Return how much each stacked feature lowered the training loss."""
        return self.booster.feature_importance("gain").astype(float)


def threads(wanted: int) -> int:
    if sys.platform == "darwin" and "torch" in sys.modules:
        return 1  # each brings its own OpenMP there, and two at work crash the interpreter
    return int(np.clip(wanted, 1, cores()))


def settings(examples: Examples, **changes: Any) -> dict[str, Any]:
    k, rows = examples.n_classes, len(examples)
    width = examples.features.values.shape[1]
    is_wide = width > max(rows / 2, 200)
    # Histograms by row are a quarter faster on narrow tables, but need a second copy of the bins.
    by_row = width <= 100 and rows <= 5 * LARGE_ROWS and examples.features.terms is None
    return {
        "objective": "multiclass" if k > 2 else "binary" if k else "l2",
        "num_class": k if k > 2 else 1,
        "learning_rate": 0.2 if k > 5 or rows > LARGE_ROWS else 0.1,
        "num_leaves": 63 if rows > LARGE_ROWS else 31,
        "lambda_l2": 1.0,
        "max_bin": 31 if is_wide else 255,
        "feature_fraction": 0.3 if is_wide else 1.0,
        "min_gain_to_split": 0.005 if k > 2 else 0.0,  # or a class that is learned keeps growing
        "max_delta_step": 3.0 if k else 0.0,  # a rare class otherwise takes enormous first steps
        "min_data_in_leaf": int(np.clip(rows // 40, 2, 20)),
        "min_data_in_bin": 3 if rows > 200 else 1,
        "min_data_per_group": int(np.clip(rows // 40, 2, 100)),
        "num_threads": threads(rows // ROWS_A_THREAD),
        "deterministic": True,
        "force_row_wise" if by_row else "force_col_wise": True,
        "verbose": -1,
    } | changes


def as_dataset(examples: Examples, params: dict[str, Any]) -> lightgbm.Dataset:
    centre, scale = examples.target_units()
    return lightgbm.Dataset(
        _with_common_terms(examples.features).stacked(),
        (examples.y - centre) / scale,
        weight=examples.weights / examples.weights.mean(),
        categorical_feature=list(examples.features.categorical),
        params=params | {"feature_pre_filter": examples.features.terms is not None},
    ).construct()


def _with_common_terms(features: Features) -> Features:
    """Blank all but the commonest terms: each costs LightGBM a pass, and rare ones suit no tree."""
    if features.terms is None or features.terms.shape[1] <= MAX_TERMS:
        return features
    terms = features.terms.copy()
    is_rare = np.ones(terms.shape[1], dtype=bool)
    is_rare[np.argsort(-terms.getnnz(axis=0), kind="stable")[:MAX_TERMS]] = False
    terms.data[is_rare[terms.indices]] = 0
    terms.eliminate_zeros()
    return replace(features, terms=terms)


def split_dataset(data: lightgbm.Dataset, held_out: Mask) -> list[lightgbm.Dataset]:
    """Return the training and the held-out rows, which share the bins of `data`."""
    return [data.subset(np.flatnonzero(m).tolist()).construct() for m in (~held_out, held_out)]


def fit_trees(examples: Examples, rounds: int, **changes: Any) -> BoostedTrees:
    params = settings(examples, **changes)
    booster = lightgbm.train(
        params, as_dataset(examples, params), rounds, keep_training_booster=True
    )
    return BoostedTrees.of(booster, examples)


def try_trees(examples: Examples, folds: Ints, most: int = MAX_ROUNDS, **changes: Any) -> Trial:
    """Boost each fold until its held-out loss stalls, then stop all at the best common round."""
    held = each_fold(folds)
    most = min(most, MAX_LARGE_ROUNDS) if len(examples) > LARGE_ROWS else most
    params = settings(examples, **changes)
    changes |= {name: params[name] for name in ("learning_rate", "num_leaves")}
    data = as_dataset(examples, params)  # binned once for all folds
    params["num_threads"] = max(1, params["num_threads"] // len(held))
    parts = [split_dataset(data, fold) for fold in held]
    boosters, curves = zip(
        *in_parallel(lambda p: _boost(params, p[0], p[1], most), parts), strict=True
    )
    longest = max(map(len, curves))
    total = sum(np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves)
    rounds = int(np.argmin(total)) + 1

    def predict(pair: tuple[lightgbm.Booster, Mask]) -> Floats:
        booster, rows = pair[0], np.flatnonzero(pair[1])
        options = {"num_iteration": rounds, "num_threads": params["num_threads"], "raw_score": True}
        chunks = np.array_split(rows, len(rows) // LARGE_ROWS + 1)
        raw = [booster.predict(examples.features[chunk].stacked(), **options) for chunk in chunks]
        return from_raw(np.concatenate(raw), examples.n_classes, *examples.target_units())

    held_out = assemble(folds, in_parallel(predict, zip(boosters, held, strict=True)))
    trained_on = len(examples) * (1 - 1 / len(held))

    def refit(more: Examples) -> BoostedTrees:
        # More rows support more rounds.
        return fit_trees(
            more, min(most, round(rounds * (len(more) / trained_on) ** 0.4)), **changes
        )

    return Trial("boosted trees", held_out, refit)


def _boost(
    params: dict[str, Any], train: lightgbm.Dataset, valid: lightgbm.Dataset, most: int
) -> tuple[lightgbm.Booster, list[float]]:
    booster = lightgbm.Booster(params, train).add_valid(valid, "held out")
    losses: list[float] = []
    best, best_at = np.inf, 0
    while len(losses) < min(most, best_at + PATIENCE):
        booster.update()
        losses.append(booster.eval_valid()[0][2])
        if losses[-1] < best * (1 - MIN_GAIN) - NEGLIGIBLE * losses[0]:
            best, best_at = losses[-1], len(losses)
    return booster, losses


def fit_plain(examples: Examples, held_out: Mask, **changes: Any) -> BoostedTrees:
    """Fit the plain model: find the number of rounds on the `held_out` rows, then use all rows."""
    params = settings(examples, **changes)
    data = as_dataset(examples, params)
    train, valid = split_dataset(data, held_out)
    rounds = int(np.argmin(_boost(params, train, valid, MAX_ROUNDS)[1])) + 1
    return BoostedTrees.of(
        lightgbm.train(params, data, rounds, keep_training_booster=True), examples
    )
