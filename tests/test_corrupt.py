import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import HuberRegressor, LinearRegression

from hardy import corrupt
from hardy.trees import BoostedClassifier


@pytest.mark.parametrize(
    ("damage", "share"),
    [
        (corrupt.Uniform(0.3), 0.3),
        (corrupt.Regional(0.3), 0.15),
        (corrupt.OneSided(0.3), 0.3 * 0.3),
        (corrupt.OneSided(0.3, rare=False), 0.3 * 0.7),
    ],
)
def test_labels_are_damaged_at_the_stated_rate(rng, damage, share):
    y = rng.choice(4, 20_000, p=[0.1, 0.2, 0.3, 0.4])
    given = damage(y, rng.normal(size=(len(y), 2)), rng)
    assert np.mean(given != y) == pytest.approx(share, abs=0.01)
    assert set(given) == {0, 1, 2, 3}


def test_the_scorecard_tells_a_robust_model_from_a_plain_one(rng):
    X = rng.normal(size=(600, 2))
    y = 5 + X[:, 0] + 0.5 * rng.normal(size=600)
    models = {"plain": LinearRegression(), "huber": HuberRegressor()}
    card = corrupt.stress_test(models, X, y, splits=2)
    plain, huber = card.summary()["damage"]
    assert card.errors["damage"].to_list() == ["clean", *corrupt.DAMAGES["regress"]]
    assert card.errors["plain"][0] == pytest.approx(100 * 0.5 / y.std(), rel=0.1)
    assert huber < plain / 3
    assert "wrong-unit" in repr(card)


def test_summary_arithmetic():
    errors = {"a": [10, 30], "b": [11, 12]}
    rows = [(d, 0, m, e[i], 1.0) for m, e in errors.items() for i, d in enumerate(["clean", "x"])]
    trials = pl.DataFrame(rows, ["damage", "split", "method", "error", "seconds"], orient="row")
    assert corrupt.Scorecard(trials).summary().row(1) == pytest.approx(("b", 0.15, 0.1, 2))


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_tables_and_text_labels(loans, convert):
    models = {"dummy": DummyClassifier(), "trees": BoostedClassifier()}
    X = convert(loans.drop("repaid", "loan_id"))
    card = corrupt.stress_test(models, X, loans["repaid"], damages={}, splits=1)
    assert card.errors["trees"][0] < 25 < card.errors["dummy"][0]
