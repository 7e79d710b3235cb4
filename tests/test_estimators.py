"""The default models' contract: any table in, the user's own labels out."""

import pickle
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hardy
from hardy import RobustClassifier, RobustRegressor
from hardy.trees import BoostedClassifier


@pytest.fixture(scope="module")
def X(loans):
    return loans.drop("repaid")


@pytest.fixture(scope="module")
def model(X, loans):
    return RobustClassifier().fit(X, loans["repaid"])


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.to_pandas(),
        lambda X: X.to_pandas().convert_dtypes(),
        lambda X: X.to_pandas().astype({"region": "category"}),
        lambda X: X.to_pandas().astype(object),
        lambda X: X.to_pandas().to_numpy(),
        lambda X: X.to_arrow(),
        lambda X: X.cast({"region": pl.Categorical}),
        lambda X: X.cast({"region": pl.Categorical}).to_arrow(),
        lambda X: X.cast({"region": pl.Enum(["south", "east", "north"])}),
        lambda X: X.cast(pl.String),
    ],
)
def test_every_container_gives_the_same_model(model, X, loans, convert):
    assert_array_equal(model.predict_proba(convert(X)), model.predict_proba(X))
    again = RobustClassifier().fit(convert(X), loans["repaid"].to_list())
    assert_allclose(again.predict_proba(convert(X)), model.predict_proba(X))


def test_columns_are_matched_by_name(model, X):
    other = X.select(reversed(X.columns)).rename(str.upper).drop("LOAN_ID").with_columns(extra=1)
    assert_array_equal(model.predict_proba(other), model.predict_proba(X))
    with pytest.raises(hardy.InputError, match="'income'"):
        model.predict(X.drop("income"))


def test_retyped_values_mean_the_same(model, X):
    retyped = X.with_columns(" " + pl.col("region").str.to_uppercase(), pl.col("owner").cast(int))
    assert_array_equal(model.predict_proba(retyped), model.predict_proba(X))


def test_unseen_levels_are_counted_and_missing(model, X):
    with pytest.warns(UserWarning, match="'region' has 3 values .* 'west'"):
        unseen = model.predict_proba(X[:3].with_columns(region=pl.lit("west")))
    assert_array_equal(unseen, model.predict_proba(X[:3].with_columns(region=None)))


def test_a_column_of_the_wrong_kind_is_refused(model, X):
    with pytest.raises(hardy.InputError, match="Most values of 'income'"):
        model.predict(X.with_columns(income=pl.col("region")))


def test_any_column_names(model, X, loans):
    odd = X.to_pandas().set_axis(["loan_id", "^a.*$", "*", 'b,"{[:]}"\n', 7], axis=1)
    renamed = RobustClassifier().fit(odd, loans["repaid"])
    assert_allclose(renamed.predict_proba(odd), model.predict_proba(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "Yes!"]),
        np.array([False, True]),
        np.array([-1, 40]),
        np.array([0.0, 3.0]),
        pd.Categorical(["low", "high"], categories=["low", "unused", "high"]),
    ],
)
def test_labels_come_back_as_given(labels, rng):
    X = rng.normal(size=(80, 2))
    y = labels[(X[:, 0] > 0).astype(int)]
    predicted = RobustClassifier().fit(X, y).predict([[-2, 0], [2, 0]])
    assert predicted.tolist() == list(labels)
    assert predicted.dtype == np.asarray(y).dtype


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_missing_labels_are_refused_at_once(X, gap):
    y = pd.Series(["a", "b"] * 199 + [gap] * 2, name="outcome", dtype=object)
    with pytest.raises(hardy.InputError, match=r"'outcome' is missing .* 2 rows"):
        RobustClassifier().fit(X, y)


def test_rare_classes_are_kept_and_named_once(rng, found):
    X = rng.normal(size=(300, 3))
    y = np.where(X[:, 0] > 0, "a", "b")
    y[:3] = "c", "d", "d"
    model = RobustClassifier().fit(X, y)
    assert model.predict_proba(X).shape == (300, 4)
    assert not model.suspicion_[:3].any()
    (finding,) = found(model.report_, "rare-class")
    assert "'c' and 'd'" in finding.message


def test_free_text_is_learned(rng):
    filler = [f"word{i}" for i in range(200)]
    y = rng.choice(["sport", "health"], 400)
    cues = {"sport": ["goal", "match", "足球"], "health": ["clinic", "fever", "医生"]}
    text = [" ".join([*rng.choice(filler, 6), rng.choice(cues[label])]) for label in y]
    model = RobustClassifier().fit(pl.DataFrame({"text": text}), y)
    new = pl.DataFrame({"text": ["What a GOAL!", "a new clinic", "我的医生", "", None]})
    assert model.predict(new)[:3].tolist() == ["sport", "health", "health"]


def test_dates_are_learned_in_any_spelling(rng):
    days = [date(2024, 1, 1) + timedelta(int(d)) for d in rng.integers(0, 700, 500)]
    y = np.array([10.0 * (day.weekday() >= 5) for day in days]) + rng.normal(size=500)
    model = RobustRegressor().fit(pl.DataFrame({"day": days}), y)
    for spelled in (["2025-03-15", "2025-03-12"], ["15/03/2025", "12/03/2025"], [45731, 45728]):
        assert_allclose(model.predict(pl.DataFrame({"day": spelled})), [10, 0], atol=1.5)


def test_units_do_not_matter(rng):
    X = rng.normal(size=(400, 3))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=400)
    scale, shift = np.array([1e8, 1e-6, 1]), np.array([0, 0, 1e9])
    plain = RobustRegressor().fit(X, y).predict(X)
    scaled = RobustRegressor().fit(X * scale + shift, 1e6 * y - 1e12).predict(X * scale + shift)
    assert np.std((scaled + 1e12) / 1e6 - plain) < 0.06


def test_row_order_hardly_matters(model, X, loans):
    backwards = RobustClassifier().fit(X.reverse(), loans["repaid"].reverse())
    assert np.mean(backwards.predict(X) == model.predict(X)) > 0.96


def test_weights_change_the_fit(rng):
    X = rng.normal(size=(600, 2))
    flag = rng.random(600) < 0.5
    y = X[:, 0] + flag + 0.5 * rng.normal(size=600)
    means = [RobustRegressor().fit(X, y, 1 + 9 * f).predict(X).mean() for f in (flag, ~flag)]
    assert means[0] - means[1] == pytest.approx(9 / 11, abs=0.15)


def test_rows_of_zero_weight_are_as_good_as_absent(model, X, loans):
    more = pl.concat([X, X[:50].with_columns(pl.col("income") + 1)])
    y = [*loans["repaid"], *["no"] * 50]
    weighted = RobustClassifier().fit(more, y, np.arange(450) < 400)
    assert_allclose(weighted.predict_proba(X), model.predict_proba(X))
    assert np.isnan(weighted.suspicion_[400:]).all()


def test_pipelines_searches_and_pickle(rng):
    X = rng.normal(size=(150, 3))
    pipeline = make_pipeline(StandardScaler(), RobustClassifier())
    search = GridSearchCV(pipeline, {"robustclassifier__random_state": [0, 1]}, cv=2)
    assert search.fit(X, X[:, 0] > 0).best_score_ > 0.9
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_any_number_of_cores_gives_the_same_model(model, X, loans, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    alone = RobustClassifier().fit(X, loans["repaid"])
    assert_array_equal(alone.predict_proba(X), model.predict_proba(X))


def test_help_imports_nothing_heavy():
    code = "import hardy.cli, sys; print({'numpy', 'polars', 'sklearn', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("kind", [RobustClassifier, RobustRegressor, BoostedClassifier])
def test_a_wide_sparse_matrix_is_learned_without_being_made_dense(rng, tmp_path, kind):
    rows, words = np.arange(600).repeat(6), rng.integers(40, size=3600) * 100_000
    X = sparse.csr_matrix((np.ones(3600), (rows, words)), (600, 4_000_000))
    X = sparse.hstack([X, measured := 1000 * rng.normal(size=(600, 1))], format="csr")
    y = X[:, :1_000_000].sum(axis=1).A1 + measured[:, 0] / 1000 > 1.5
    model = kind().fit(X[:500], y[:500])
    assert np.mean((model.predict(X[500:]) > 0.5) == y[500:]) > 0.78
    assert (model.n_features_in_, len(model.predict(X[:3] * 0))) == (4_000_001, 3)
    hardy.save(model, tmp_path / "m.hardy")
    assert (hardy.load(tmp_path / "m.hardy").predict(X[:2].toarray()) == model.predict(X[:2])).all()
    with pytest.raises(hardy.InputError, match="expecting 4000001 features"):
        model.predict(X[:, :-1])
    if hasattr(model, "report_"):
        model.report_.save(tmp_path)
