"""Each adaptation method beside skada's, and `measure_shift` on a million rows.

    python benchmarks/adaptation_speed.py DATA [methods] [large]

Importing skada changes scikit-learn's global settings, so it runs in a process of its own. Times
cover the fit around one logistic regression, and predicting the deployment rows, with one BLAS
thread, which is the faster setting for both.
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from rivals import run_parts, timed
from shifts import Pair, office_caltech
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from hardy.shift import AdaptedClassifier, measure_shift

RIVALS = {
    "none": (None, {}),
    "importance": ("DiscriminatorReweightAdapter", {}),
    "em": ("MMDTarSReweightAdapter", {"gamma": 0.001}),
    "coral": ("CORALAdapter", {}),
    "mmd": ("TransferComponentAnalysisAdapter", {"kernel": "linear", "n_components": 32}),
    "jda": ("TransferJointMatchingAdapter", {"n_components": 32, "max_iter": 6}),
    "transport": ("OTMappingAdapter", {}),
    "sinkhorn": ("EntropicOTMappingAdapter", {"reg_e": 0.01, "norm": "max"}),
    "goat": ("GradualEstimator", {"n_steps": 5, "advanced_ot_plan_sampling": True}),
}


def ours(method: str, pair: Pair) -> np.ndarray:
    model = AdaptedClassifier(LogisticRegression(max_iter=1000), method)
    return model.fit(pair.X, pair.y, X_deploy=pair.X_deploy).predict(pair.X_deploy)


def theirs(method: str, pair: Pair) -> np.ndarray:
    import skada
    from ot.da import EMDTransport
    from skada._gradual_da import GradualEstimator  # which it does not export

    name, params = RIVALS[method]
    model = LogisticRegression(max_iter=1000)
    if name is None:
        return model.fit(pair.X, pair.y).predict(pair.X_deploy)
    model.set_fit_request(sample_weight=True)
    domains = np.repeat([1, -1], [len(pair.X), len(pair.X_deploy)])
    X, y = np.vstack([pair.X, pair.X_deploy]), np.r_[pair.y, np.full(len(pair.X_deploy), -1)]
    if method == "goat":
        pipeline = GradualEstimator(ot_method=EMDTransport(), base_estimator=model, **params)
    else:
        pipeline = skada.make_da_pipeline(getattr(skada, name)(**params), model)
    return pipeline.fit(X, y, sample_domain=domains).predict(pair.X_deploy)


def measured(run: Callable[[str, Pair], np.ndarray], method: str, pairs: list[Pair]) -> str:
    first = pairs[0]
    run(
        method, Pair("", "", first.X[::4], first.y[::4], first.X_deploy[::4], first.y_deploy)
    )  # imports
    with threadpool_limits(1):
        results = [timed(partial(run, method, pair)) for pair in pairs]
    errors = [
        pair.errors(predicted).mean() for pair, (predicted, _) in zip(pairs, results, strict=True)
    ]
    return f"{100 - 100 * np.mean(errors):5.1f}% {sum(seconds for _, seconds in results):6.2f} s"


def tall() -> list[Pair]:
    """4,000 rows of 20 columns on each side, where the second table is stretched and moved."""
    rng = np.random.default_rng(0)
    y, y_deploy = rng.integers(0, 3, (2, 4000))
    X, X_deploy = (rng.normal(size=(4000, 20)) + 2 * np.eye(20)[labels] for labels in (y, y_deploy))
    return [Pair("", "", X, y, X_deploy * rng.uniform(0.5, 2, 20) + rng.normal(size=20), y_deploy)]


def methods(folder: Path) -> None:
    for title, pairs in (("Office-Caltech", list(office_caltech(folder))), ("4,000 x 20", tall())):
        print(f"{title}: hardy, then skada")
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            for method in RIVALS:
                if title != "Office-Caltech" and method in ("em", "mmd", "jda"):
                    continue  # skada takes minutes
                peer: Any = apart.submit(measured, theirs, method, pairs)
                peer = peer.exception() or peer.result()
                print(f"{method:12}", measured(ours, method, pairs), " ", peer, flush=True)


def large(_: Path) -> None:
    rng = np.random.default_rng(0)
    for width in (10, 50):
        X, X_deploy = rng.normal(size=(2, 1_000_000, width))
        y = X[:, 0] + X[:, 1] * X[:, 2] + rng.logistic(size=len(X)) > 0
        X_deploy[:, 0] += 0.5
        plain = timed(partial(LGBMClassifier(verbose=-1).fit, X, y))[1]
        frames = pl.DataFrame(X), pl.DataFrame(X_deploy)
        seconds = (timed(partial(measure_shift, *frames, labels))[1] for labels in (None, y))
        print(
            f"{width} columns: LightGBM {plain:.1f} s; without and with y",
            *(f"{s:.1f} s" for s in seconds),
        )


if __name__ == "__main__":
    run_parts(__doc__, methods, large)
