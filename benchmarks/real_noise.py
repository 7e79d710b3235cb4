"""Train on labels from crowd workers and keyword rules, and score on the true ones.

    python benchmarks/real_noise.py DATA [SET ...]

DATA holds the noisy_*.parquet files listed in docs/benchmarks.md. The peers are logistic regression
with its penalty chosen by cross-validation, alone and inside cleanlab.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from peers import cleanlab
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.preprocessing import StandardScaler

import hardy

SETS = ["music_genre", "labelme", "sentiment_polarity", "hausa_news", "yoruba_news"]


def measure(frame: pd.DataFrame, seeds: int) -> dict[str, float]:
    train, test = (frame[frame["split"] == part] for part in ("train", "test"))
    columns = ["text"] if "text" in frame else list(frame.filter(regex=r"^f\d+$"))
    classes, given = np.unique(train["y_noisy"], return_inverse=True)
    wrong = train["y_noisy"] != train["y"]

    encoder, inputs = (
        (TfidfVectorizer(), "text") if "text" in frame else (StandardScaler(), columns)
    )
    X, X_test = encoder.fit_transform(train[inputs]), encoder.transform(test[inputs])
    search = GridSearchCV(LogisticRegression(max_iter=2000), {"C": np.logspace(-3, 2, 6)})
    plain = search.fit(X, given).best_estimator_
    chances = cross_val_predict(plain, X, given, method="predict_proba")
    models = [
        hardy.RobustClassifier(random_state=s).fit(train[columns], train["y_noisy"])
        for s in range(seeds)
    ]
    return {
        "plain": np.mean(classes[plain.predict(X_test)] == test["y"]),
        "cleanlab": np.mean(
            classes[cleanlab("classify", X, given, plain).predict(X_test)] == test["y"]
        ),
        "hardy": np.mean([model.score(test[columns], test["y"]) for model in models]),
        "cleanlab AP": average_precision_score(wrong, -get_label_quality_scores(given, chances)),
        "hardy AP": np.mean([average_precision_score(wrong, model.suspicion_) for model in models]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    results = {
        name: measure(pd.read_parquet(args.data / f"noisy_{name}.parquet"), args.seeds)
        for name in args.sets
    }
    table = 100 * pd.DataFrame.from_dict(results, orient="index")
    table.loc["mean"] = table.mean()
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
