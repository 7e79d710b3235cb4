"""Adapting to unlabelled rows, and learning what holds across labelled domains."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import hardy
from hardy.linear import InvariantClassifier, InvariantRegressor
from hardy.linear._invariant import condensed, logistic_loss, penalised, squared_loss
from hardy.risks import VREx
from hardy.shift import AdaptedClassifier, AdaptedRegressor, InvariantSubspace
from hardy.shift._estimators import FOR_CLASSES, METHODS
from hardy.shift._self_training import confident
from hardy.trees import BoostedRegressor


class Witness(RegressorMixin, BaseEstimator):
    """Keeps the rows that it was trained on."""

    def fit(self, X, y):
        self.X_ = X
        return self


def moved(method, X, X_deploy):
    return (
        AdaptedRegressor(Witness(), method)
        .fit(X, np.arange(len(X)), X_deploy=X_deploy)
        .estimator_.X_
    )


def blobs(rng, n, share=0.5, angle=0, width=0.3):
    y, turn = rng.random(n) < share, np.radians(angle)
    return np.outer(2 * y - 1, [np.cos(turn), np.sin(turn)]) + width * rng.normal(size=(n, 2)), y


def test_importance_weights_are_the_density_ratio_at_unequal_sizes(rng):
    X, X_deploy = rng.normal(size=(6000, 1)), rng.normal(0.7, size=(2000, 1))
    model = AdaptedRegressor(LinearRegression(), "importance").fit(
        X, X[:, 0] ** 2, X_deploy=X_deploy
    )
    assert_allclose(np.polyfit(X[:, 0], np.log(model.weights_), 1), [0.7, -(0.7**2) / 2], atol=0.07)


def test_weights_reach_the_end_of_a_pipeline_or_are_refused(rng):
    X, X_deploy = rng.normal(size=(3000, 1)), rng.normal(1, 0.5, size=(3000, 1))
    pipeline = make_pipeline(StandardScaler(), LinearRegression())
    model = AdaptedRegressor(pipeline).fit(X, X[:, 0] ** 2, X_deploy=X_deploy)
    assert model.method_ == "importance"
    assert model.score(X_deploy, X_deploy[:, 0] ** 2) > 0.8
    with pytest.raises(hardy.InputError, match="takes no sample_weight"):
        AdaptedClassifier(KNeighborsClassifier(), "importance").fit(
            X, X[:, 0] > 0, X_deploy=X_deploy
        )


def test_maps_reach_the_deployment_moments(rng):
    X = rng.normal(size=(3000, 3))
    X_deploy = rng.normal(size=(2500, 3)) @ rng.normal(size=(3, 3)) * [1, 1e4, 1e-4] + 5
    scale = X_deploy.std(axis=0)
    assert_allclose(moved("standardise", X, X_deploy).std(axis=0), scale)
    for method in ("coral", "transport"):
        rows = moved(method, X, X_deploy)
        assert_allclose((rows.mean(axis=0) - X_deploy.mean(axis=0)) / scale, 0, atol=0.05)
        assert_allclose(np.cov((rows / scale).T), np.cov((X_deploy / scale).T), atol=0.08)


def test_transport_recovers_a_translation_and_the_sorted_order(rng):
    X, line = rng.normal(size=(200, 3)), rng.exponential(size=(200, 1))
    assert_allclose(moved("transport", X, rng.permutation(X) + 4), X + 4)
    assert_allclose(moved("transport", X[:, :1], line)[np.argsort(X[:, 0])], np.sort(line, axis=0))
    assert np.abs(moved("sinkhorn", X, X + 4) - X - 4).mean() < 0.2


def test_maps_leave_gaps_flags_and_categories_and_the_users_table(loans):
    X = loans.drop("repaid").to_pandas()
    before, rows = X.copy(), moved("coral", X, X.assign(income=2 * X["income"], age=X["age"] + 10))
    pd.testing.assert_frame_equal(X, before)
    assert rows["age"].isna().equals(X["age"].isna())
    assert_array_equal(rows[["loan_id", "region", "owner"]], X[["loan_id", "region", "owner"]])
    assert rows["income"].mean() == pytest.approx(2 * X["income"].mean())


@pytest.mark.parametrize(
    "method", ["mmd", "jda", "meda", "standardise", "transport", "self-training"]
)
def test_alignment_undoes_an_offset(rng, method):
    (X, y), (X_deploy, y_deploy) = blobs(rng, 600, width=0.4), blobs(rng, 600, width=0.4)
    X, X_deploy = (np.c_[rows[:, 0], rows[:, 0] + rows[:, 1]] for rows in (X, X_deploy))
    X_deploy += [0.9, 0] if method == "self-training" else [1.6, 0]
    plain, adapted = (
        AdaptedClassifier(LogisticRegression(), m)
        .fit(X, y, X_deploy=X_deploy)
        .score(X_deploy, y_deploy)
        for m in ("none", method)
    )
    assert adapted > plain + 0.03


@pytest.mark.parametrize("method", ["auto", "em", "bbse"])
@pytest.mark.parametrize("estimator", [None, LinearSVC()], ids=["own", "svm"])
def test_label_shift_is_corrected(rng, method, estimator):
    (X, y), (X_deploy, y_deploy) = (
        blobs(rng, 3000, 0.2, width=1.2),
        blobs(rng, 5000, 0.9, width=1.2),
    )
    plain, adapted = (
        AdaptedClassifier(estimator, m).fit(X, y, X_deploy=X_deploy).score(X_deploy, y_deploy)
        for m in ("none", method)
    )
    oracle = np.mean((2 * X_deploy[:, 0] / 1.2**2 + np.log(9) > 0) == y_deploy)
    assert adapted - plain > 0.95 * (oracle - plain) > 0.1


def test_guesses_fill_each_classes_quota_with_its_surest_rows():
    chances = np.array([0.01, 0.1, 0.2, 0.3, 0.4, 0.45, 0.6, 0.9])
    rows, labels = confident(np.c_[1 - chances, chances], np.array([0.25, 0.375]))
    assert (rows.tolist(), labels.tolist()) == ([0, 1, 5, 6, 7], [0, 0, 1, 1, 1])


def test_a_gradual_turn_is_followed_where_a_sudden_one_is_not(rng):
    (X, y), (X_last, y_last) = blobs(rng, 400), blobs(rng, 400, angle=120)

    def score(method, angles):
        path = [*(blobs(rng, 400, angle=angle)[0] for angle in angles), X_last]
        return (
            AdaptedClassifier(LogisticRegression(), method)
            .fit(X, y, X_deploy=path)
            .score(X_last, y_last)
        )

    assert min(score("gradual", range(10, 120, 10)), score("goat", [60])) > 0.98
    assert (
        max(score("self-training", []), score("goat", [])) < 0.2
    )  # transport pairs the wrong classes


def test_goat_bridges_a_gap_that_self_training_cannot(rng):
    X, y = blobs(rng, 500, width=0.2)
    X_deploy = np.c_[2 * y + 1.5, 0 * y] + 0.2 * rng.normal(size=X.shape)
    models = (AdaptedClassifier(LogisticRegression(), m) for m in ("gradual", "goat"))
    direct, bridged = (m.fit(X, y, X_deploy=X_deploy[::-1]).score(X_deploy, y) for m in models)
    assert direct < 0.6 < 0.95 < bridged


def test_alignment_fails_on_the_counterexample_and_auto_does_not_try_it():
    grid = (np.arange(400)[:, None] + 0.5) / 400
    X, X_deploy = grid - 1, grid + 1
    y, y_deploy = (np.abs(rows[:, 0] - 0.5) < 1 for rows in (X, X_deploy))
    aligned, auto = (
        AdaptedClassifier(DecisionTreeClassifier(), m).fit(X, y, X_deploy=X_deploy)
        for m in ("standardise", "auto")
    )
    assert aligned.score(X_deploy, y_deploy) == 0
    assert (auto.method_, auto.score(X_deploy, y_deploy)) == ("none", 0.5)


def wide(rng, n, shares, drift):
    centres, y = np.random.default_rng(1).normal(size=(2, 4, 80)), rng.choice(4, n, p=shares)
    return 0.35 * centres[0, y] + drift * (centres[1, 0] + centres[1, y] / 2) + rng.normal(
        size=(n, 80)
    ), y


def test_wide_tables_are_aligned_only_if_class_shares_are_steady(rng):
    X, y = wide(rng, 1000, [0.25] * 4, 0)
    for shares, is_aligned in (([0.25] * 4, True), ([0.7, 0.1, 0.1, 0.1], False)):
        X_deploy, y_deploy = wide(rng, 1000, shares, 0.4)
        plain, auto = (
            AdaptedClassifier(method=m).fit(X, y, X_deploy=X_deploy) for m in ("none", "auto")
        )
        assert (auto.method_ == "meda") == is_aligned
        gain = auto.score(X_deploy, y_deploy) - plain.score(X_deploy, y_deploy)
        assert gain > (0.02 if is_aligned else -0.01)


@pytest.mark.parametrize("offset", [0, 0.7, 4])
@pytest.mark.parametrize("width", [3, 60])
def test_auto_does_no_harm_when_the_rule_holds(rng, offset, width):
    X, X_deploy = rng.normal(size=(2, 3000, width))
    X_deploy[:, 0] += offset
    y, y_deploy = (rows[:, :3].sum(axis=1) + rng.logistic(size=3000) > 0 for rows in (X, X_deploy))
    plain, auto = (
        AdaptedClassifier(method=m).fit(X, y, X_deploy=X_deploy) for m in ("none", "auto")
    )
    assert auto.score(X_deploy, y_deploy) > plain.score(X_deploy, y_deploy) - 0.01


@pytest.mark.parametrize("method", [*METHODS, *FOR_CLASSES])
def test_every_method_takes_a_raw_table_and_is_stored(loans, method, tmp_path):
    X, y = loans.drop("repaid"), loans["repaid"]
    X_deploy = X[250:].select(reversed(X.columns)).with_columns(pl.col("age") + 3, extra=1)
    model = AdaptedClassifier(method=method).fit(X[:250], y[:250], X_deploy=X_deploy)
    hardy.save(model, tmp_path / "m.hardy")
    assert_array_equal(hardy.load(tmp_path / "m.hardy").predict(X_deploy), model.predict(X_deploy))
    assert model.score(X_deploy, y[250:]) > 0.65


@pytest.mark.parametrize("method", ["importance", "em", "coral", "self-training", "goat"])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_users_pipeline_gets_frames_by_name(loans, method, library):
    X, y = loans.drop("repaid", "age"), loans["repaid"].to_numpy()
    X = X.to_pandas() if library == "pandas" else X
    columns = make_column_transformer((OneHotEncoder(), ["region"]), (StandardScaler(), ["income"]))
    model = AdaptedClassifier(make_pipeline(columns, LogisticRegression()), method)
    assert model.fit(X[:250], y[:250], X_deploy=X[250:]).score(X[250:], y[250:]) > 0.7


def test_sparse_rows_stay_sparse(rng):
    X = sparse.random(600, 5000, 0.002, "lil", random_state=0)
    X[:, 0] = y = 1 * (rng.random((600, 1)) < 0.5)
    X, y = X.tocsr(), y.ravel()
    for method in ("auto", "self-training", "importance"):
        model = AdaptedClassifier(LogisticRegression(), method).fit(
            X[:300], y[:300], X_deploy=X[300:]
        )
        assert model.score(X[300:], y[300:]) == 1
    with pytest.raises(hardy.InputError, match="dense columns"):
        AdaptedClassifier(method="coral").fit(X, y, X_deploy=X)


@pytest.mark.parametrize("make", [AdaptedClassifier, hardy.RobustClassifier])
def test_deployment_rows_pass_through_pipelines_and_cross_validation(rng, make):
    (X, y), (X_deploy, y_deploy) = blobs(rng, 1500, 0.2, width=1), blobs(rng, 1000, 0.9, width=1)
    X, X_deploy = 100 * X + 7, 100 * X_deploy + 7
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [("scale", StandardScaler()), ("model", make().set_fit_request(X_deploy=True))]
        pipeline = Pipeline(steps, transform_input=["X_deploy"])
        assert pipeline.fit(X, y, X_deploy=X_deploy).score(X_deploy, y_deploy) > 0.9
        # The folds are scored on training rows, where a model that was adapted does worse.
        for rows in (X_deploy, np.resize(X_deploy, X.shape)):  # the second is sliced with the folds
            assert cross_val_score(pipeline, X, y, params={"X_deploy": rows}, cv=2).mean() < 0.75


def coloured(rng, n, flip):
    """The shape is right 75% of the time everywhere; the colour's reliability varies."""
    shape = rng.random(n) < 0.5
    y = shape ^ (rng.random(n) < 0.25)
    return 2.0 * np.c_[shape, y ^ (rng.random(n) < flip)] - 1, y


@pytest.mark.parametrize("method", ["irm", "vrex"])
def test_invariance_ignores_the_colour(rng, method):
    X, y = map(
        np.concatenate, zip(coloured(rng, 20_000, 0.1), coloured(rng, 20_000, 0.2), strict=True)
    )
    test, domains = coloured(rng, 5000, 0.9), np.arange(40_000) // 20_000
    assert InvariantClassifier(method).fit(X, y, domains=domains).score(*test) > 0.72
    assert InvariantClassifier(method).fit(X, y).score(*test) < 0.15


def caused(rng, n, noise):
    """The second column is an effect of the target, measured with each domain's own noise."""
    cause = rng.normal(size=n)
    y = cause + rng.normal(size=n)
    return np.c_[cause, y + noise * rng.normal(size=n)], y


@pytest.mark.parametrize(
    "model",
    [InvariantRegressor("irm"), InvariantRegressor("vrex"), BoostedRegressor(VREx(100))],
    ids=repr,
)
def test_invariance_leans_on_the_cause(rng, model):
    X, y = map(np.concatenate, zip(caused(rng, 8000, 0.2), caused(rng, 8000, 1.5), strict=True))
    test, plain = caused(rng, 5000, 5), LinearRegression().fit(X, y)
    assert model.fit(X, y, domains=np.arange(16_000) // 8000).score(*test) > plain.score(*test) + 1


@pytest.mark.parametrize("method", ["irm", "vrex"])
@pytest.mark.parametrize(
    ("loss", "outputs"), [(logistic_loss, 1), (logistic_loss, 3), (squared_loss, 1)]
)
def test_the_penalties_gradients(rng, method, loss, outputs):
    loss = partial(loss, np.eye(3)[rng.integers(0, 3, 12), :outputs])
    scores, domains = rng.normal(size=(12, outputs)), np.repeat([0, 1, 2], [3, 4, 5])
    numeric = optimize.approx_fprime(
        scores.ravel(), lambda s: penalised(method, 3, loss, s.reshape(12, -1), domains)[0]
    )
    assert_allclose(penalised(method, 3, loss, scores, domains)[1].ravel(), numeric, atol=1e-5)


def test_the_irm_penalty_has_its_known_value():
    at = partial(
        penalised,
        "irm",
        loss=partial(logistic_loss, np.ones((2, 1))),
        scores=np.array([[2.0], [-1]]),
        domains=np.zeros(2, int),
    )
    assert at(1)[0] - at(0)[0] == pytest.approx(0.0607, abs=1e-4)


@pytest.mark.parametrize(("method", "count"), [("mean", 6), ("cov", 2)])
@pytest.mark.parametrize("n_spurious", [5, "auto"])
def test_subspace_recovery_nears_the_oracle(rng, method, count, n_spurious):
    n, mixing = 20_000, stats.ortho_group.rvs(10, random_state=0)
    sign, domains = rng.choice([-1, 1], (n, 1)), np.arange(n) % count
    means, spreads = rng.normal(size=(count, 5)), np.linspace(0.1, 0.3, count)
    invariant = 0.1 * (sign + rng.normal(size=(n, 5)))
    spurious = sign * means[domains] + spreads[domains, None] * rng.normal(size=(n, 5))
    X, X_test = (np.c_[invariant, part] @ mixing for part in (spurious, rng.permutation(spurious)))
    model = make_pipeline(InvariantSubspace(method, n_spurious), LogisticRegression())
    model.fit(X, sign[:, 0], invariantsubspace__domains=domains)
    assert model[0].n_spurious_ == 5
    assert model.score(X_test, sign[:, 0]) > 0.975
    assert LogisticRegression().fit(X, sign[:, 0]).score(X_test, sign[:, 0]) < 0.8
    assert (
        InvariantSubspace(method).fit(X, sign[:, 0], domains=rng.permutation(domains)).n_spurious_
        == 0
    )


def test_more_columns_than_rows_leave_a_whole_invariant_subspace(rng):
    X, y, domains = rng.normal(size=(60, 90)), np.arange(60) % 2, np.arange(60) // 20
    model = InvariantSubspace(n_spurious=4).fit(X, y, domains=domains)
    assert np.linalg.matrix_rank(model.components_) == 86
    Z = model.transform(X)
    means = np.array([Z[(y == 0) & (domains == domain)].mean(axis=0) for domain in range(3)])
    assert np.ptp(means, axis=0).max() < 1e-6


@pytest.mark.parametrize("method", ["irm", "vrex"])
def test_condensed_domains_have_the_objective_of_their_rows(method, rng):
    domains = rng.choice(3, 500, p=[0.7, 0.29, 0.01])
    table = rng.standard_normal((500, 6)) * (1 + domains[:, None]) * [1e-3, 1, 1e3, 0, 1, 1]
    coef = rng.standard_normal((5, 1)) / [[1e-3], [1], [1e3], [1], [1]]
    short, whole = (
        penalised(method, 3, partial(squared_loss, rows[:, -1:]), rows[:, :-1] @ coef, groups)[0]
        for rows, groups in (condensed(table, domains), (table, domains))
    )
    assert len(condensed(table, domains)[0]) == 18
    assert short == pytest.approx(whole)
