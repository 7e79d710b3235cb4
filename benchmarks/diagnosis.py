"""Check what hardy says about planted damage: its suspects, their calibration, and its verdict.

    python benchmarks/diagnosis.py DATA [TABLE ...]

DATA holds the tables listed in docs/benchmarks.md. cleanlab scores five-fold LightGBM predictions.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab import rank
from cleanlab.regression import rank as regression_rank
from peers import default_lightgbm, numeric, stopped_lightgbm
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from tables import MAIN, TABLES, Table, load

import hardy
from hardy.corrupt import DAMAGES


def cleanlab_suspicion(task: str, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    method = "predict_proba" if task == "classify" else "predict"
    predicted = cross_val_predict(default_lightgbm(task), X, y, method=method)
    return -(rank if task == "classify" else regression_rank).get_label_quality_scores(y, predicted)


def cases(data: Path, table: Table) -> Iterator[dict[str, object]]:
    X, y = load(data, table)
    kind = hardy.RobustClassifier if table.task == "classify" else hardy.RobustRegressor
    for split in range(4 if len(y) < 2000 else 1):
        rng = np.random.default_rng([split, 2])
        rows = rng.permutation(len(y))[:15_000]
        test, train = np.split(rows, [len(rows) // 3])
        inputs = X.iloc[train]
        for name, damage in {"clean": None, **DAMAGES[table.task]}.items():
            given = damage(y[train], numeric(inputs), rng) if damage else y[train]
            model, plain = kind().fit(inputs, given), stopped_lightgbm(table.task, inputs, given)
            gaps = [m.predict(X.iloc[test]) - y[test] for m in (model, plain)]
            ours, theirs = (
                np.mean(g != 0) if table.task == "classify" else np.linalg.norm(g) for g in gaps
            )
            score, wrong = model.report_.evaluation.scores[0], given != y[train]
            case = {"task": table.task, "table": table.name, "damage": name, "wrong": wrong}
            case |= {"suspicion": model.suspicion_, "leader": score.leader, "winner": score.winner}
            case["truth"] = (
                "tie" if abs(ours / theirs - 1) <= 0.05 else "hardy" if ours < theirs else "plain"
            )
            if damage:
                case["hardy"] = average_precision_score(wrong, model.suspicion_)
                case["cleanlab"] = average_precision_score(
                    wrong, cleanlab_suspicion(table.task, inputs, given)
                )
            yield case


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=[table.name for table in MAIN])
    args = parser.parse_args()
    results = pd.DataFrame(
        [case for name in args.tables for case in cases(args.data, TABLES[name])]
    )

    precision = results.groupby(["task", "table", "damage"])[["hardy", "cleanlab"]].mean().dropna()
    print(
        "Average precision",
        precision.round(2).to_string(),
        precision.groupby("task").mean().round(3),
        sep="\n",
    )
    for task, some in results.groupby("task"):
        suspicion, wrong = (np.concatenate(some[c].tolist()) for c in ("suspicion", "wrong"))
        bands = pd.cut(suspicion, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1], include_lowest=True)
        rows = pd.DataFrame({"suspicion": suspicion, "wrong": wrong})
        print(f"Calibration, {task}", rows.groupby(bands, observed=True).mean().round(2), sep="\n")
    decided = results[results["truth"] != "tie"]
    missed = decided[decided["leader"] != decided["truth"]]
    named = len(decided) - len(missed)
    print(f"Of {len(decided)} fits with a true winner, the verdict names {named},")
    print(f"and calls it beyond chance in {sum(decided['winner'] == decided['truth'])}. Missed:")
    print(missed[["table", "damage", "truth", "leader"]].to_string())


if __name__ == "__main__":
    main()
