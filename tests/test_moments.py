import warnings
from itertools import combinations

import dask.array as da
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA

import hardy
from hardy.moments import FilterCovariance, FilterDetector, FilterPCA, robust_mean, sparse_mean
from hardy.moments._cloud import Cloud
from hardy.moments._fourth import fourth_moment_step
from hardy.moments._sdp import relax_second_moment
from hardy.moments._search import que_form
from hardy.moments._sos import lifted, relax_quartic
from hardy.moments._units import Units

norm = np.linalg.norm


def unit(rng, count, d):
    vectors = rng.standard_normal((count, d))
    return vectors / norm(vectors, axis=1, keepdims=True)


def mixing(rng, d):
    turns = [np.linalg.qr(rng.standard_normal((d, d)))[0] for _ in range(2)]
    return turns[0] * np.geomspace(0.1, 10, d) @ turns[1]


ATTACKS = {
    "ordinary norm": lambda X, rng: 1.2 + 0.1 * X,
    "point mass": lambda X, rng: 6 * unit(rng, 1, X.shape[1]) + 0 * X,
    "shifted copy": lambda X, rng: 6 * unit(rng, 1, X.shape[1]) + X,
    "many directions": lambda X, rng: 7 * np.resize(unit(rng, 10, X.shape[1]), X.shape) + X,
    "ray": lambda X, rng: 6 * 100 ** rng.random((len(X), 1)) * unit(rng, 1, X.shape[1]) + X,
    "far points": lambda X, rng: X * 10 ** rng.uniform(1, 200, (len(X), 1)),
}


def attacked(name, rng, n=3000, d=30, rate=0.1):
    X = rng.standard_normal((n, d))
    bad = np.arange(n) < rate * n
    X[bad] = ATTACKS[name](X[bad], rng)
    return X, bad


@pytest.mark.parametrize("rate", [0.05, 0.2])
@pytest.mark.parametrize("attack", ATTACKS)
def test_estimates_match_the_sound_rows_whatever_the_covariance(attack, rate, rng):
    Z, bad = attacked(attack, rng, rate=rate)
    root = mixing(rng, 30)
    back, eye = np.linalg.inv(root), np.eye(30)
    assert norm(robust_mean(Z @ root) @ back) < 1.25 * norm(Z[~bad].mean(axis=0))
    covariance = back.T @ FilterCovariance().fit(Z @ root).covariance_ @ back
    assert norm(covariance - eye) < 1.25 * norm(np.cov(Z[~bad].T) - eye)


@pytest.mark.parametrize("law", ["standard_normal", "lognormal", "standard_exponential", "laplace"])
def test_sound_data_loses_nothing_whatever_its_tails(law, rng):
    X = getattr(rng, law)(size=(2000, 20))
    assert norm((robust_mean(X) - X.mean(axis=0)) / X.std(axis=0)) < 0.2 * (20 / 2000) ** 0.5


def test_one_slip_in_a_heavy_tail_is_dropped(rng):
    X = rng.lognormal(size=(1000, 5))
    X[7, 2] = 5000
    assert not FilterCovariance().fit(X).support_[7]


@pytest.mark.parametrize("far", [1, 2, 3, 4])
@pytest.mark.parametrize("spread", [0, 1])
def test_near_outliers_do_no_more_harm_than_to_the_plain_mean(far, spread, rng):
    X = rng.standard_normal((4000, 20))
    X[:400] = spread * X[:400] + far * unit(rng, 1, 20)
    assert norm(robust_mean(X)) <= 1.05 * norm(X.mean(axis=0))


@pytest.mark.parametrize("score", ["top", "que"])
@pytest.mark.parametrize("bounded", [False, True])
def test_a_known_covariance_catches_outliers_that_do_not_stand_apart(score, bounded, rng):
    Z, root = rng.standard_normal((8000, 10)), mixing(rng, 10)
    options = {"covariance": root.T @ root, "score": score, "bounded": bounded}
    assert np.allclose(robust_mean(Z @ root, **options), Z.mean(axis=0) @ root)
    Z[:1200, 0] += 3.5
    found = robust_mean(Z @ root, **options) @ np.linalg.inv(root)
    assert norm(found) < 0.6 * norm(Z.mean(axis=0))


def test_que_runs_from_the_distance_to_the_top_direction(rng):
    X = rng.standard_normal((200, 4)) * [3, 1, 1, 0.5]
    cloud, centred = Cloud(X, Units.learn(X)), X - X.mean(axis=0)
    assert np.allclose(que_form(cloud, 0)(X), np.sum(centred**2, axis=1) / 4)
    assert np.allclose(que_form(cloud, 1e4)(X), (centred @ np.linalg.svd(centred)[2][0]) ** 2)


def test_the_fourth_moment_step_is_the_dense_operator(rng):
    Y, M = rng.standard_t(5, (300, 4)), rng.standard_normal((4, 4))
    dense = np.cov(lifted(Y).T, bias=True) @ M.ravel()
    assert np.allclose(fourth_moment_step(Y, np.vecdot(Y @ M, Y)).ravel(), dense)


def test_variance_hidden_in_a_subspace_is_removed(rng):
    X = rng.standard_normal((6000, 30))
    X[:600, :5] = 7 * unit(rng, 600, 5)
    kept = FilterCovariance().fit(X @ mixing(rng, 30)).support_
    assert kept[:600].mean() < 0.02 and kept[600:].mean() > 0.98


def test_dropping_rows_leaves_the_moments_of_the_rest(rng):
    X = rng.standard_normal((100, 3))
    X[:3] *= 1e12
    cloud = Cloud(X, Units.learn(X))
    for count in (3, 20):
        cloud.drop(np.arange(100) < count)
        assert np.allclose(cloud.covariance, np.cov(X[count:].T, bias=True))


def test_units_and_order_change_nothing(rng):
    X, _ = attacked("point mass", rng)
    rows, columns = rng.permutation(len(X)), rng.permutation(30)
    scale = 10.0 ** rng.integers(-8, 9, 30) * rng.choice([-1, 1], 30)
    moved = ((X + 1000) * scale)[rows][:, columns]
    first, second = FilterCovariance().fit(X), FilterCovariance().fit(moved)
    assert np.array_equal(first.support_[rows], second.support_)
    assert np.allclose(first.dist_[rows], second.dist_)
    assert np.allclose(robust_mean(moved) / scale[columns] - 1000, robust_mean(X)[columns])


def awkward(rng, n):
    x = rng.standard_normal((n, 2))
    flag, parts = rng.random(n) < 0.03, rng.dirichlet([5, 5, 5], n).round(3)
    mostly_zero = (rng.random(n) < 0.2) * rng.uniform(100, 200, n)
    return np.column_stack([x, x @ [1, 2], flag, ~flag, rng.poisson(0.4, n), mostly_zero, parts])


def test_flags_ties_and_collinear_columns_are_not_outliers(rng):
    X = awkward(rng, 3000)
    assert FilterCovariance().fit(X).support_.mean() > 0.998
    assert np.mean(FilterDetector().fit_predict(X)[X[:, 3] == 1] == 1) > 0.95
    X[:150, 0] += 10
    assert not FilterCovariance().fit(X).support_[:150].any()


@pytest.mark.parametrize("n", [2, 3, 5, 12, 40])
def test_few_rows_give_finite_results(n, rng):
    for X in (awkward(rng, n), np.ones((n, 3)), rng.standard_normal((n, 1)), np.eye(n, 50)):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Column.* constant")
            model = FilterCovariance().fit(X)
        results = [model.precision_, model.dist_, robust_mean(X), sparse_mean(X, 1)]
        results += [FilterPCA().fit_transform(X), FilterDetector().fit(X).score_samples(X)]
        assert all(np.isfinite(result).all() for result in results)


def test_a_constant_column_is_named_and_set_aside(rng):
    frame = pl.DataFrame({"a": rng.standard_normal(50), "b": np.full(50, 0.1)})
    with pytest.warns(UserWarning, match="'b' is constant"):
        model = FilterCovariance().fit(frame)
    assert np.allclose(model.dist_, (frame["a"] - frame["a"].mean()) ** 2 / frame["a"].var(0))


def test_with_no_majority_only_wild_rows_go(rng):
    X = rng.standard_normal((2000, 20)) + np.resize(12 * unit(rng, 8, 20), (2000, 20))
    X[0] = 1e6
    assert np.flatnonzero(~FilterCovariance().fit(X).support_).tolist() == [0]


def test_contamination_caps_what_is_dropped(rng):
    X, _ = attacked("shifted copy", rng, rate=0.2)
    assert FilterCovariance(contamination=0.05).fit(X).support_.mean() == 0.9
    assert np.allclose(robust_mean(X, contamination=0), X.mean(axis=0))


def test_on_sound_data_the_estimators_are_the_plain_ones(rng):
    X = rng.standard_normal((500, 6)) @ mixing(rng, 6) + 5
    ours, plain = FilterCovariance().fit(X), EmpiricalCovariance().fit(X)
    assert np.allclose(ours.precision_, plain.precision_)
    assert np.allclose(ours.mahalanobis(X), plain.mahalanobis(X))
    assert np.isclose(ours.score(X), plain.score(X))
    for rows, wanted in ((X, 0.99), (rng.standard_normal((30, 80)), 5)):
        ours, plain = FilterPCA(wanted).fit(rows), PCA(wanted, svd_solver="full").fit(rows)
        assert np.allclose(ours.transform(rows), plain.transform(rows))
        assert np.allclose(ours.explained_variance_ratio_, plain.explained_variance_ratio_)


def test_wide_data_loses_its_outliers_on_and_off_the_plane(rng):
    X = rng.standard_normal((120, 3)) @ rng.standard_normal((3, 600))
    X += 0.3 * rng.standard_normal(X.shape)
    X[:8] += rng.standard_normal(600)
    X[8:12] += 2 * rng.standard_normal((4, 600))
    assert np.array_equal(FilterPCA(3).fit(X[:80]).support_, np.arange(80) >= 12)
    assert np.mean(FilterDetector().fit(X[:80]).predict(X[80:]) == 1) > 0.9


def test_the_detector_knows_a_cluster_of_ordinary_distance_in_new_rows(rng, tmp_path):
    X, bad = attacked("point mass", rng, n=8000, d=80)
    hardy.save(FilterDetector().fit(X[::2]), tmp_path / "detector.hardy")
    flagged = hardy.load(tmp_path / "detector.hardy").predict(X[1::2]) == -1
    assert flagged[bad[1::2]].all() and flagged[~bad[1::2]].mean() < 0.005


def test_outliers_too_rare_for_the_sample_are_found(rng):
    X = rng.standard_normal((400_000, 3)).astype(np.float32)
    X[[5, 200_000]] = 1e7
    X[1000:21_000, 0] += 9
    kept = FilterCovariance().fit(X).support_
    assert not kept[[5, 200_000]].any() and kept[1000:21_000].mean() < 0.001
    assert kept.mean() > 0.949


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_array_on_worker_processes_gives_the_same_answers(rng, tmp_path):
    X, _ = attacked("point mass", rng, n=48_000, d=16)
    log = tmp_path / "reads"

    def read(block):
        with log.open("a") as file:
            file.write("." * bool(block.size))
        return block

    lazy = da.from_array(X, chunks=(12_000, 16)).map_blocks(read, meta=X[:0])
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(processes=True, **options) as cluster, Client(cluster):
        assert np.allclose(robust_mean(lazy), robust_mean(X))
        assert len(log.read_text()) == 3 * 4  # three passes over four blocks
        spread, whole = FilterCovariance().fit(lazy.rechunk((7000, 10))), FilterCovariance().fit(X)
        assert np.array_equal(spread.support_, whole.support_)
        assert np.allclose(spread.covariance_, whole.covariance_)
        positions = FilterPCA(2).fit_transform(lazy)
        assert np.allclose(positions.compute(), FilterPCA(2).fit_transform(X))


def best_sparse(value, d, k, rng):
    """Search a fine random net of every support."""
    net = unit(rng, 4000, k)
    directions = [net @ np.eye(d)[list(support)] for support in combinations(range(d), k)]
    return value(np.vstack(directions)).max()


def test_the_relaxations_bracket_brute_force(rng):
    X = rng.standard_t(6, (200, 5)) @ (np.eye(5) + 0.4 * rng.standard_normal((5, 5)))
    second, fourth = X.T @ X / 200, lifted(X).T @ lifted(X) / 200
    brute = best_sparse(lambda V: np.vecdot(V @ second, V), 5, 2, rng)
    objective = np.outer(second, np.eye(5))
    sos = np.vdot(objective, relax_quartic(objective, 2))
    assert sos == pytest.approx(brute, rel=0.01)
    assert 0.99 * sos <= np.vdot(second, relax_second_moment(second, 2, gap=1e-4)) < 1.1 * brute
    brute = best_sparse(lambda V: np.mean((V @ X.T) ** 4, axis=1), 5, 2, rng)
    assert np.vdot(fourth, relax_quartic(fourth, 2)) == pytest.approx(brute, rel=0.01)


@pytest.mark.parametrize("bound", [None, 1.0])
@pytest.mark.parametrize(("method", "d", "k"), [("fast", 1000, 10), ("sdp", 80, 5), ("sos", 7, 3)])
def test_the_sparse_mean_matches_the_sound_rows(method, d, k, bound, rng):
    mean = 3.0 * (np.arange(d) < k)
    X = mean + rng.standard_normal((500, d)) * rng.uniform(0.1, 1, d) ** 0.5
    X[:50, :k] += 3
    found = sparse_mean(X, k, method=method, max_variance=bound)
    assert np.count_nonzero(found) == k
    assert norm(found - mean) < 1.5 * norm(X[50:, :k].mean(axis=0) - 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: sparse_mean(X, 2, method="sos"), "up to 12 columns"),
        (lambda X: sparse_mean(X, 0), "k must be"),
        (lambda X: robust_mean(X, covariance=np.ones((13, 13))), "positive definite"),
        (lambda X: robust_mean(X, covariance=[1, 2]), "13 variances"),
        (lambda X: robust_mean(X, bounded=True), "needs the bound"),
        (lambda X: robust_mean(X, contamination=0.7), "from 0 to 0.5"),
        (lambda X: robust_mean(np.where(X > 2, np.nan, X)), "NaN"),
        (lambda X: FilterPCA(14).fit(X), "from 1 to 13"),
    ],
)
def test_bad_arguments_are_named(call, message, rng):
    with pytest.raises(hardy.InputError, match=message):
        call(rng.standard_normal((50, 13)))


@pytest.mark.filterwarnings("ignore:Column.* constant")
def test_the_audit_describes_a_cluster_and_says_when_it_is_a_known_group(rng, found):
    X = rng.standard_normal((2000, 12))
    X[:160, 3:6] += 5
    frame = pl.DataFrame(X, schema=list("abcdefghijkl"))
    (finding,) = found(report := hardy.audit(frame), "cluster")
    assert (finding.severity, set(finding.columns), finding.rows) == ("warning", set("def"), 160)
    assert "towards the cluster" in report.to_html() and "rows 1, 2, 3 and 4" in finding.message
    (finding,) = found(hardy.audit(frame.with_columns(y=np.arange(2000) < 400)), "cluster")
    assert finding.severity == "warning" and "real group;" not in finding.message

    frame = frame.with_columns(site=np.where(np.arange(2000) < 160, "island", "mainland"))
    (finding,) = found(report := hardy.audit(frame), "cluster")
    assert finding.severity == "info" and "'site' is 'island'" in finding.message
    assert "towards the cluster" in report.to_html()
    assert not found(hardy.audit(pl.DataFrame(rng.lognormal(size=(2000, 12)))), "cluster")


@pytest.mark.parametrize("width", [1.25, 1.5, 2.5])
def test_many_rows_do_not_make_a_very_heavy_tail_look_broken(width, rng):
    assert FilterCovariance().fit(rng.lognormal(0, width, (20_000, 4))).support_.mean() > 0.999


def test_outliers_that_are_ordinary_in_all_but_one_turned_direction(rng):
    root = np.sqrt(np.r_[100, np.ones(19)])
    sound = rng.standard_normal((3800, 20)) * root
    parts = (rng.integers(-1, 2, (200, 10)) / 2, 0.8 * rng.integers(-2, 3, (200, 9)))
    outliers = np.hstack([*parts, rng.integers(-100, 101, (200, 1))])
    X = np.vstack([sound, outliers @ np.linalg.qr(rng.standard_normal((20, 20)))[0]])
    ours, ideal = FilterCovariance().fit(X).covariance_, np.cov(sound.T)
    ours, ideal = (norm(c / np.outer(root, root) - np.eye(20)) for c in (ours, ideal))
    assert ours < 1.05 * ideal
