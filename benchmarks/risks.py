"""The speed of training under a risk, and of post-processing.

    python benchmarks/risks.py DATA [linear] [boosting] [post-processing]

`linear` needs the dro package: pip install --no-deps dro
"""

import sys
import types
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from lightgbm import LGBMClassifier, LGBMRegressor
from rivals import run_parts, timed
from sklearn.frozen import FrozenEstimator
from tables import TABLES, load

from hardy.linear import DROClassifier, DRORegressor
from hardy.risks import ChiSquare, CVaR, GroupDRO, LossVariance, Trimmed
from hardy.subgroups import PostProcessedClassifier, evaluate
from hardy.trees import BoostedClassifier, BoostedRegressor

RISKS = (
    *(CVaR(), ChiSquare(), ChiSquare(penalty=1), Trimmed(CVaR(), 0.05)),
    *(Trimmed(ChiSquare(), 0.05), GroupDRO(), LossVariance(1)),
)


def dro_models() -> tuple[Any, Any]:
    """Import two of the package's linear models alone; the rest of it needs torchvision."""
    root = Path(find_spec("dro").origin).parent
    for name, folder in (("dro", root), ("dro.linear_model", root / "linear_model")):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(folder)]
    cvar, chi2 = (import_module(f"dro.linear_model.{name}_dro") for name in ("cvar", "chi2"))
    return cvar.CVaRDRO, chi2.Chi2DRO


def linear(_: Path) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 50))
    values = X @ rng.normal(size=50) + rng.logistic(size=len(X))
    losses = {
        "logistic": lambda s: np.logaddexp(0, -np.sign(values) * s),
        "hinge": lambda s: np.maximum(1 - np.sign(values) * s, 0),
        "squared": lambda s: (s - values) ** 2 / 2,
    }
    cvar, chi2 = dro_models()
    # dro's eps bounds the whole chi-square divergence, and hardy's radius half of it.
    pairs = ((CVaR(0.3), cvar, {"alpha": 0.3}), (ChiSquare(0.5), chi2, {"eps": 1.0}))
    for (risk, peer, setting), (loss, kind) in product(
        pairs, zip(losses, ("logistic", "svm", "ols"), strict=True)
    ):
        ours = (DRORegressor if loss == "squared" else DROClassifier)(risk, 0, loss=loss)
        theirs, y = (
            peer(50, model_type=kind, solver="CLARABEL"),
            values if loss == "squared" else np.sign(values),
        )
        theirs.update(setting)
        fast = timed(partial(ours.fit, X, y), 5)[1]
        try:
            found, slow = timed(partial(theirs.fit, X, y))
        except Exception as error:
            print(f"{risk!r:16} {loss:9} hardy {fast:.3f} s; dro failed: {error}", flush=True)
            continue
        reached = (
            risk.value(losses[loss](X @ np.ravel(w) + b))
            for w, b in ((ours.coef_, ours.intercept_), (found["theta"], found["b"]))
        )
        print(
            f"{risk!r:16} {loss:9} hardy {fast:.3f} s, dro {slow:.1f} s, {slow / fast:.0f}x; "
            f"objective above dro's by {np.subtract(*reached):.1e}",
            flush=True,
        )


def boosting(folder: Path) -> None:
    print("100 rounds, over LightGBM's seconds for the same frame:", *RISKS, sep="\n  ")
    for name in (
        "german_credit",
        "california_housing",
        "letter_recognition",
        "adult",
        "acs_nist_excerpts",
        "brfss2015",
    ):
        X, y = load(folder, TABLES[name])
        classifies, groups = TABLES[name].task == "classify", np.arange(len(y)) % 4
        plain = (LGBMClassifier if classifies else LGBMRegressor)(verbose=-1)
        kind = BoostedClassifier if classifies else BoostedRegressor
        fits = [partial(plain.fit, X, y)]
        for risk in RISKS:
            given = groups if risk.uses_subgroups else None
            fits.append(partial(kind(risk, n_estimators=100).fit, X, y, subgroups=given))
        base, *robust = np.median([[timed(fit)[1] for fit in fits] for _ in range(5)], axis=0)
        print(f"{name:20} {base:.2f} s", *(f"{s / base:.2f}" for s in robust), flush=True)


def post_processing(folder: Path) -> None:
    """Both get one trained LightGBM, 15,000 other rows to fit on, and the rest to be scored on."""
    X, y = load(folder, TABLES["adult"])
    groups = X["sex"].astype(str) + (X["race"] == "White").astype(str)
    constraints = {"demographic-parity": "demographic_parity", "equalised-odds": "equalized_odds"}
    for ours, theirs in constraints.items():
        figures: dict[str, list[list[float]]] = {}
        for seed in range(5):
            train, fit, test = np.split(
                np.random.default_rng(seed).permutation(len(y)), [18_000, 33_000]
            )
            trained = LGBMClassifier(verbose=-1).fit(X.iloc[train], y[train])
            for keyword, model in (
                ("subgroups", PostProcessedClassifier(FrozenEstimator(trained), constraint=ours)),
                (
                    "sensitive_features",
                    ThresholdOptimizer(estimator=trained, constraints=theirs, prefit=True),
                ),
            ):
                seconds = timed(partial(model.fit, X.iloc[fit], y[fit], **{keyword: groups[fit]}))[
                    1
                ]
                predicted = model.predict(X.iloc[test], random_state=0, **{keyword: groups[test]})
                metrics = evaluate(y[test], predicted, groups[test])
                gap = metrics.parity_gap if ours == "demographic-parity" else metrics.odds_gap
                figures.setdefault(type(model).__name__, []).append(
                    [metrics.overall.value, gap.value, seconds]
                )
        for name, own in figures.items():
            print(f"{ours:20} {name:24} accuracy, gap, seconds:", np.mean(own, axis=0).round(3))


if __name__ == "__main__":
    run_parts(__doc__, linear, boosting, post_processing)
