import numpy as np
import polars as pl
import pytest
from scipy import optimize, sparse
from sklearn.linear_model import HuberRegressor, LinearRegression, LogisticRegression, Ridge
from sklearn.svm import SVC

import hardy
from hardy.corrupt import cancel_ridge
from hardy.linear import (
    MassartClassifier,
    Sever,
    SeverClassifier,
    SeverRegressor,
    TrimmedRegressor,
)
from hardy.linear._scram import constrained_removals
from hardy.linear._sever import spectral_scores

norm = np.linalg.norm
REGRESSORS = [SeverRegressor(), SeverRegressor(method="descent"), TrimmedRegressor()]
every_regressor = pytest.mark.parametrize("model", REGRESSORS, ids=repr)


def linear(rng, n=2000, d=20, noise=0.1):
    X, w = rng.standard_normal((n, d)), rng.standard_normal(d)
    return X, X @ (w := w / norm(w)) + noise * rng.standard_normal(n), w


def squared_gradients(model, X, y):
    return (model.predict(X) - y)[:, None] * np.c_[X, np.ones(len(X))]


@pytest.mark.parametrize("model", [*REGRESSORS, Sever(Ridge(), squared_gradients)])
@pytest.mark.parametrize("strength", [1, 4, 8])
def test_poison_costs_nothing(model, strength, rng):
    X, y, w = linear(rng)
    poisoned = cancel_ridge(X, y, 0.1, strength=strength)
    model.fit(poisoned.X, poisoned.y)
    assert norm(model.coef_ - w) < 1.2 * norm(LinearRegression().fit(X, y).coef_ - w)
    assert not model.support_[poisoned.planted].any() and model.support_[:2000].mean() > 0.98


def test_sever_alone_finds_poison_in_sparse_rows(rng):
    X = sparse.random_array((3000, 200), density=0.05, rng=rng, data_sampler=rng.standard_normal)
    y = X @ (w := rng.standard_normal(200)) + 0.1 * rng.standard_normal(3000)
    poisoned = cancel_ridge(X.toarray(), y, 0.05, strength=2)
    model = SeverRegressor().fit(sparse.csr_array(poisoned.X), poisoned.y)
    assert norm(model.coef_ - w) < 1.2 * norm(Ridge().fit(X, y).coef_ - w)


def test_spectral_scores_are_those_of_the_explicit_gradients(rng):
    rows, factors = rng.standard_normal((300, 6)) * [5, 3, 1, 1, 1, 1], rng.standard_normal(300)
    gradients = factors[:, None] * rows
    left, singular, _ = np.linalg.svd(gradients - gradients.mean(axis=0), full_matrices=False)
    expected = left[:, :2] ** 2 @ (singular[:2] ** 2 - singular[2] ** 2)
    assert np.allclose(spectral_scores(sparse.csr_array(rows), factors, 2), expected)


@every_regressor
@pytest.mark.parametrize("trouble", ["targets", "huge", "leverage", "scattered", "zeroed"])
def test_the_classical_outliers_do_not_pull_the_fit(model, trouble, rng):
    X, y, w = linear(rng, n=600, d=8)
    match trouble:
        case "targets":
            y[:150] += 5
        case "huge":
            y[:100], X[100:150, 0] = 1e200, -1e200
        case "leverage":
            X[:150] += 10 * w
        case "scattered":
            X[:150] *= 8
        case "zeroed":
            y[:150] = 0
    assert norm(model.fit(X, y).coef_ - w) < 2 * 0.1 * np.sqrt(8 / 450)  # twice the expected error


@pytest.mark.parametrize("model", [SeverRegressor(), TrimmedRegressor()], ids=repr)
def test_sound_data_keeps_the_efficiency_of_least_squares(model, rng):
    draws = [linear(rng, n=80, d=4) for _ in range(60)]
    ours, plain = (
        sum(norm(m.fit(X, y).coef_ - w) ** 2 for X, y, w in draws)
        for m in (model, LinearRegression())
    )
    assert plain / ours > 0.9


@every_regressor
def test_units_change_nothing(model, rng):
    X, y, _ = linear(rng, n=300, d=3)
    y[:30] += 5
    scale = np.array([1e8, 1, -1e-8])
    expected = model.fit(X, y).predict(X)
    moved = model.fit((X + 100) * scale, 1e6 * y + 7).predict((X + 100) * scale)
    assert np.allclose((moved - 7) / 1e6, expected)


@every_regressor
def test_exact_flat_and_collinear_data(model, rng):
    X, y, w = linear(rng, n=200, d=3, noise=0)
    assert model.fit(X, y).support_.all()
    y[:40] += 0.01
    assert np.allclose(model.fit(X, y).coef_, w) and not model.support_[:40].any()
    assert np.allclose(model.fit(X, np.full(200, 3.0)).predict(X), 3)
    assert np.allclose(model.fit(X, np.where(np.arange(200) < 10, 50, 3)).predict(X), 3)
    wider = np.c_[X, X[:, 0] - X[:, 1], np.ones(200)]
    assert np.allclose(model.fit(wider, y).predict(wider), X @ w)


@every_regressor
def test_a_mostly_zero_target_is_reported_and_not_called_corrupt(model, rng):
    X, y, w = linear(rng, n=1000, d=3)
    y[400:], y[:5] = 0, 1e4
    with pytest.warns(UserWarning, match="exactly 0 in 60%"):
        model.fit(X, y)
    assert np.allclose(model.coef_, 0.4 * w, atol=0.05) and model.support_[5:].mean() > 0.99


@every_regressor
def test_zeros_within_the_noise_do_not_pull_the_fit(model, rng):
    X = rng.standard_normal((4000, 3))
    y = X @ [1, -1, 1] + rng.standard_normal(4000)
    is_zeroed = rng.random(4000) < 0.25
    model.fit(X, y * ~is_zeroed)
    assert model.coef_ == pytest.approx([1, -1, 1], abs=0.06)
    assert not model.support_[is_zeroed].any()
    assert model.support_[~is_zeroed].mean() > 0.995


@every_regressor
@pytest.mark.parametrize("shape", [np.round, lambda y: y.clip(-1), lambda y: y * (abs(y) > 0.3)])
def test_a_common_value_that_is_an_outcome_is_kept(model, shape, rng):
    X = rng.standard_normal((4000, 3))
    y = shape(X @ [1, -1, 1] + rng.standard_normal(4000))
    assert model.fit(X, y).support_.mean() > 0.99


@every_regressor
def test_a_rare_flag_keeps_its_effect(model, rng):
    X, y, _ = linear(rng, n=30_000, d=3)
    flag = np.arange(30_000) < 8
    assert model.fit(np.c_[X, flag], y + 3 * flag).coef_[-1] == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("kind", [SeverRegressor, TrimmedRegressor])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_with_nothing_to_drop_it_is_weighted_ridge(kind, fit_intercept, rng):
    X, y, _ = linear(rng, n=100, d=4)
    X, y, weights = X * [1, 10, 0.1, 1] + 3, y + 5, rng.integers(0, 4, 100)
    ours = kind(l2=0.3, contamination=0, fit_intercept=fit_intercept).fit(X, y, weights)
    plain = Ridge(0.3 * weights.sum(), fit_intercept=fit_intercept).fit(X, y, weights)
    assert np.allclose(ours.predict(X), plain.predict(X))
    assert np.array_equal(ours.support_, weights > 0)


def rare_feature(rng, rate, n=6000, d=60):
    X, kind = rng.standard_normal((n, d)) * np.sqrt(1e-4 / d), rng.random(n)
    X[kind > 0.8] = np.where(kind[kind > 0.8] > 0.9, 1, -0.5)[:, None] * np.eye(1, d)
    return X, (X[:, 0] + 0.1 * rng.standard_normal(n)) * (rng.random(n) > rate)


def clean_error(model, X, y):
    return np.mean((model.fit(X, y).predict(X) - X[:, 0]) ** 2)


def test_from_zero_only_the_spectral_constraint_learns_a_rare_feature(rng):
    X, y = rare_feature(rng, 0.2)
    assert clean_error(TrimmedRegressor(init=0, contamination=0.2), X, y) < 5e-5
    assert clean_error(TrimmedRegressor("lts", init=0, contamination=0.2), X, y) > 0.1


@pytest.mark.parametrize("rate", [0.1, 0.4])
def test_a_rare_feature_is_learned_far_better_than_by_huber(rate, rng):
    X, y = rare_feature(rng, rate)
    assert clean_error(TrimmedRegressor(), X, y) < clean_error(HuberRegressor(alpha=1), X, y) / 10


def test_the_constrained_step_matches_a_cutting_plane_programme(rng):
    along = rng.standard_t(4, (400, 3)) / np.sqrt(200)
    costs = (along[:, 0] + along[:, 1] / 2) ** 2 * 200 + rng.exponential(size=400)
    cuts, limits = [np.ones(400)], [80]
    while True:
        exact = optimize.linprog(-costs, cuts, limits, bounds=(0, 1)).x
        sizes, directions = np.linalg.eigh(along.T * exact @ along)
        if sizes[-1] < 1.001:
            break
        cuts.append((along @ directions[:, -1]) ** 2)
        limits.append(1)
    found = constrained_removals(costs, along, 80)
    assert len(cuts) > 1 and found @ costs == pytest.approx(exact @ costs, rel=0.02)
    assert found.sum() < 81 and np.linalg.eigvalsh(along.T * found @ along)[-1] < 1.03


@pytest.mark.parametrize("noise", ["even", "uneven", "heavy", "outliers"])
def test_intervals_cover_as_often_as_they_claim(noise, rng):
    covered = []
    for _ in range(100):
        X, errors = rng.standard_normal((150, 17)), rng.standard_normal(150)
        errors *= {"uneven": 0.5 + np.abs(X[:, 0]), "heavy": rng.chisquare(3, 150) ** -0.5}.get(
            noise, 1
        )
        errors[:15] += 12 * (noise == "outliers")
        table = TrimmedRegressor().fit(X, 10 * X.sum(axis=1) + errors).summary().columns
        covered.append((table["lower"][:-1] < 10) & (table["upper"][:-1] > 10))
    assert 0.93 <= np.mean(covered) <= 0.975


def test_the_summary_names_its_terms(rng):
    X, y, _ = linear(rng, n=100, d=2)
    summary = TrimmedRegressor().fit(pl.DataFrame(X, schema=["dose", "age"]), y).summary(0.9)
    assert pl.DataFrame(summary.columns)["term"].to_list() == ["dose", "age", "(intercept)"]
    assert "std_error" in repr(summary) and "90% intervals" in repr(summary)


def noisy_classes(rng, n=1500, d=10, k=2):
    X = rng.standard_normal((n, d))
    return X, np.argmax(3 * X[:, :k] + rng.gumbel(size=(n, k)), axis=1)


@pytest.mark.parametrize("k", [2, 4])
def test_on_sound_data_the_classifier_is_logistic_regression(k, rng):
    X, y = noisy_classes(rng, k=k)
    ours = SeverClassifier(l2=0.01).fit(X, y)
    plain = LogisticRegression(C=100 / len(y), tol=1e-9).fit(X, y)
    assert ours.support_.all()
    assert np.allclose(ours.predict_proba(X), plain.predict_proba(X), atol=1e-3)


def test_the_hinge_is_the_exact_svm(rng):
    X, y = noisy_classes(rng, n=400)
    ours = SeverClassifier("hinge", l2=0.02, contamination=0).fit(sparse.csr_array(X), y)
    assert np.allclose(ours.coef_, SVC(kernel="linear", C=50 / 400).fit(X, y).coef_, atol=0.01)


@pytest.mark.parametrize("method", ["refit", "descent"])
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_poison_in_one_of_many_classes_of_sparse_counts(loss, method, rng):
    topics = rng.dirichlet(np.full(400, 0.5), 4)
    y, new = rng.integers(0, 4, (2, 1200))
    X, test = (rng.poisson(15 * topics[labels]) for labels in (y, new))
    poison = rng.poisson(150 * np.clip(topics[0] - topics[1], 0, None), (40, 400))
    table, labels = sparse.csr_array(np.vstack([X, poison])), np.r_[y, [1] * 40]
    model = SeverClassifier(loss, l2=0.03, method=method)
    sound = model.fit(sparse.csr_array(X), y).score(test, new)
    assert (
        model.fit(table, labels).score(test, new) > sound - 0.01 and not model.support_[-40:].any()
    )
    assert model.set_params(contamination=0).fit(table, labels).score(test, new) < sound - 0.015


@pytest.mark.parametrize(
    "model",
    [SeverRegressor(), TrimmedRegressor(), SeverClassifier(), MassartClassifier()],
    ids=repr,
)
def test_models_survive_the_model_file(model, rng, tmp_path):
    X, y = noisy_classes(rng, n=200, d=3)
    hardy.save(
        model.fit(X, y if hasattr(model, "decision_function") else X[:, 0] + y), tmp_path / "m"
    )
    assert np.array_equal(hardy.load(tmp_path / "m").predict(X), model.predict(X))


def test_a_real_cluster_that_holds_most_of_a_class_is_not_poison(rng):
    X = rng.standard_normal((4000, 6))
    X[:1200, 0] += 12
    y = rng.random(4000) < np.where(X[:, 0] > 6, 0.25, 0.04)
    assert SeverClassifier().fit(X, y).support_.mean() > 0.995


@pytest.mark.parametrize("kind", [SeverClassifier, MassartClassifier])
def test_a_wild_cell_costs_a_classifier_nothing(kind, rng):
    X, y = noisy_classes(rng, n=600, d=4)
    wild = X.copy()
    wild[:4, 0] = 1e300
    assert kind().fit(wild, y).score(X, y) > kind().fit(X, y).score(X, y) - 0.02


def test_a_fit_that_nearly_interpolates_distrusts_nothing(rng):
    X = sparse.random_array((1000, 1600), density=0.02, rng=rng)
    y = X @ rng.standard_normal(1600) + 0.3 * rng.standard_normal(1000)
    assert SeverRegressor().fit(X, y).support_.mean() > 0.995


def test_the_default_model_takes_up_sever_against_poison(rng, tmp_path):
    X, y, _ = linear(rng, n=2000, d=10)
    poisoned = cancel_ridge(X[:1200], y[:1200], 0.1)
    model = hardy.RobustRegressor().fit(poisoned.X, poisoned.y)
    assert "Sever" in " ".join(model.report_.method)
    hardy.save(model, tmp_path / "m")
    assert np.std(hardy.load(tmp_path / "m").predict(X[1200:]) - y[1200:]) < 0.13


def test_poison_in_a_tall_table_is_found_from_a_sample(rng):
    X = rng.standard_normal((40_000, 8))
    y = np.where(X[:, 2] > 3, 2, X[:, 0] + rng.logistic(size=40_000) / 5 > 0)
    clean = SeverClassifier().fit(X, y)
    assert clean.support_.mean() > 0.999
    X[:2000], y[:2000] = rng.normal(2 * np.eye(8)[0] + 2 * np.eye(8)[1], 0.1, (2000, 8)), 0
    model = SeverClassifier().fit(X, y)
    assert model.support_[:2000].mean() < 0.02 and model.support_[y == 2].mean() > 0.9
    assert np.mean(model.predict(X[2000:]) == clean.predict(X[2000:])) > 0.99


@pytest.mark.parametrize("l2", [0.3, "auto"])
def test_a_wide_table_gets_the_ridge_fit_of_all_its_columns(l2, rng):
    X = rng.standard_normal((30, 100)) * rng.uniform(0.1, 10, 100) + 5
    X[:, 7] = 1
    y = X[:, 0] + rng.standard_normal(30)
    model = TrimmedRegressor(l2=l2, contamination=0).fit(X, y)
    full = SeverRegressor(l2, contamination=0) if l2 == "auto" else Ridge(30 * l2)
    assert model.coef_ == pytest.approx(full.fit(X, y).coef_, abs=1e-7)
    assert model.intercept_ == pytest.approx(full.intercept_, abs=1e-5)
    assert TrimmedRegressor(l2=l2, init=0).fit(X, y).coef_covariance_.shape == (101, 101)


def test_exact_and_iterated_spectral_scores_agree(rng):
    rows, factors = rng.standard_normal((400, 60)), rng.uniform(0.5, 2, 400)
    rows[:40, 0] += 30
    exact, iterated = (
        spectral_scores(r, factors, 1) for r in (rows[:, :20], sparse.csr_array(rows))
    )
    assert np.corrcoef(exact, iterated)[0, 1] > 0.999
