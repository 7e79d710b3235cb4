import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hardy
from hardy import InputError
from hardy.online import Memory, OnlineRegressor
from hardy.online._memory import TIME
from hardy.online._reductions import cut, gradient_step

METHODS = ["refit", "cutting-plane", "gradient"]
ATTACKS = {
    "zero": lambda y, rng: 0,
    "opposite": lambda y, rng: -4 * y,
    "huge": lambda y, rng: 1e9 * rng.random(len(y)),
    "extremes": lambda y, rng: np.where(y > 0, -5.0, 5.0),
}


def stream(rng, rows=4000, attack="opposite", rate=0.2, size=1, columns=5):
    X, w = rng.standard_normal((rows, columns)), size * np.linspace(1, 0.2, columns)
    y = X @ w + 0.1 * rng.standard_normal(rows)
    return X, np.where(rng.random(rows) < rate, ATTACKS[attack](y, rng), y), w


def error(model, w, intercept=0):
    return np.sum((model.coef_ - w) ** 2) + (model.intercept_ - intercept) ** 2


def follow(model, X, y):
    predicted = []
    for x, target in zip(X, y, strict=True):
        predicted.append(model.predict_one(x))
        model.learn_one(x, target)
    return np.array(predicted)


def state(model):
    return pickle.dumps(copy.deepcopy(model))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.parametrize("size", [1, 1e4])
def test_error_does_not_grow_with_the_range(rng, method, attack, size):
    X, y, w = stream(rng, attack=attack, size=size)
    assert error(OnlineRegressor(method).partial_fit(X, y), w) < (
        1e-4 if method == "refit" else 1e-3
    )


def test_zeros_within_the_noise_are_dropped(rng):
    X, y, w = stream(rng, attack="zero", size=0.15)
    assert error(OnlineRegressor().partial_fit(X, y), w) < 1e-4


def test_sound_data_gives_least_squares(rng):
    X, y, _ = stream(rng, rate=0)
    weights = rng.uniform(0.5, 2, len(y))
    *w, intercept = np.linalg.lstsq(np.c_[X, y**0] * weights[:, None] ** 0.5, y * weights**0.5)[0]
    assert error(OnlineRegressor().fit(X, y, weights), w, intercept) < 1e-6


def test_rare_features_keep_their_rows(rng):
    X = 0.002 * rng.standard_normal((6000, 10))
    X[:, 0] += rng.choice([0, 1, -0.5], len(X), p=[0.8, 0.1, 0.1])
    y = np.where(rng.random(len(X)) < 0.3, 0.1 * X[:, 0], 2 * X[:, 0]) + 0.1 * rng.standard_normal(
        len(X)
    )
    assert np.mean((OnlineRegressor().partial_fit(X, y).predict(X) - 2 * X[:, 0]) ** 2) < 1e-4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_late_direction_is_learned(rng, method, unit):
    X, w = rng.standard_normal((24_000, 3)), np.array([1, 2, 30])
    X[:20_100, 2] = 0
    y = (X @ w + 0.1 * rng.standard_normal(len(X))) * np.where(rng.random(len(X)) < 0.2, -1, 1)
    X[:, 2] *= unit
    model = OnlineRegressor(method).partial_fit(X, y)
    assert np.allclose(model.coef_ * [1, 1, unit], w, atol=0.05)


def test_a_late_direction_between_columns_is_learned(rng):
    X = rng.standard_normal((24_000, 2))
    X[:20_100, 1] = X[:20_100, 0]
    y = (X @ [5, -4] + 0.1 * rng.standard_normal(len(X))) * np.where(
        rng.random(len(X)) < 0.2, -1, 1
    )
    assert error(OnlineRegressor().partial_fit(X[:22_000], y[:22_000]), [5, -4]) < 1e-3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("half_life", [100, 1000])
def test_forgetting_follows_a_real_change(rng, method, half_life):
    X, y, w = stream(rng, 10_000 + 4 * half_life)
    y[10_000:] = 3 - y[10_000:]
    assert error(OnlineRegressor(method, half_life=half_life).partial_fit(X, y), -w, 3) < 0.02


def test_a_burst_does_not_steer_it(rng):
    X, y, w = stream(rng, 12_000)
    y[9000:11_000] = 7 - y[9000:11_000]
    assert np.mean((follow(OnlineRegressor(), X, y) - X @ w)[9000:] ** 2) < 1e-3


def test_noise_that_grows_is_not_refused_for_long(rng):
    X, y, _ = stream(rng, 16_000, rate=0)
    y[5000:] += 0.3 * rng.standard_normal(11_000)
    (track,) = OnlineRegressor().partial_fit(X, y).stream_.tracks
    assert track.admitted[-2, -2] > 0.85 * len(y)


def test_bots_that_start_late_are_noticed(rng):
    X, y, w = stream(rng, 16_000, rate=0, size=0.15)
    y[8000:] *= rng.random(8000) > 0.3
    assert error(OnlineRegressor().partial_fit(X, y), w) < 3e-5


@pytest.mark.parametrize("kind", ["clicks", "revenue", "no sale", "ratings"])
def test_honest_outcomes_count(rng, kind):
    X, u = rng.uniform(0, 1, (30_000, 1)), rng.random(30_000)
    x = X[:, 0]
    y = {
        "clicks": u < 0.01 + 0.02 * x,
        "revenue": (u < 0.02 + 0.04 * x) * rng.lognormal(size=len(x)),
        "no sale": (u > 0.1 + 0.4 * x) * (10 + x + 0.1 * rng.random(len(x))),
        "ratings": np.digitize(u + 0.05 * x, [0.2, 0.25, 0.35, 0.6]),
    }[kind].astype(float)
    predicted = OnlineRegressor().partial_fit(X, y).predict([[0.2], [0.8]])
    assert np.allclose(predicted, np.polyval(np.polyfit(x, y, 1), [0.2, 0.8]), rtol=0.05)


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize("when", [0, 3, 100, 3000])
@pytest.mark.parametrize("where", ["input", "rare input", "target", "weight"])
@pytest.mark.parametrize("size", [1e6, -1.7e308])
def test_one_enormous_value_does_no_lasting_harm(rng, is_binary, when, where, size):
    X, y, _ = stream(rng, 9000, rate=0)
    X[:, 4] = (rng.random(len(y)) < 0.3) * (np.arange(len(y)) > 4000)
    y = (
        (y + X[:, 4] > 1.5).astype(float)
        if is_binary
        else X.sum(axis=1) + 0.1 * rng.standard_normal(len(y))
    )
    expected, weights, spoilt = (
        OnlineRegressor().partial_fit(X, y).predict(X),
        np.ones(len(y)),
        X.copy(),
    )
    spot = {"input": spoilt[:, 0], "rare input": spoilt[:, 4], "target": y, "weight": weights}[
        where
    ]
    spot[when] = abs(size) if where == "weight" else size
    model = (
        OnlineRegressor().partial_fit(spoilt[:when], y[:when], weights[:when])
        if when
        else OnlineRegressor()
    )
    assert np.isfinite(model.predict_one(spoilt[when]))
    model.learn_one(spoilt[when], y[when], float(weights[when]))
    model.partial_fit(spoilt[when + 1 :], y[when + 1 :])
    if is_binary:
        assert np.mean(model.predict(X).round() == expected.round()) > 0.98
    else:
        assert np.mean((model.predict(X) - expected) ** 2) < 1e-4


@pytest.mark.parametrize(
    "event",
    [
        ([1.0, np.nan], 1.0),
        (np.array([np.inf, 1]), 1.0),
        (np.ones(1), 1.0),
        (np.ones(3), 1.0),
        (np.ones((1, 2)), 1.0),
        (np.ones(2), np.nan),
        (np.ones(2), None),
        (np.ones(2), "3"),
        (np.ones(2), [1.0, 2.0]),
        (np.ones(2), 1.0, -1.0),
        (np.ones(2), 1.0, np.inf),
        (np.ones(2), 1.0, np.nan),
        ({"a": 1.0, "b": None}, 1.0),
        ({"a": 1.0, "b": np.nan}, 1.0),
        ({"a": 1.0, "new": 1.0}, np.inf),
        ({"a": 1.0, "b": 10**400}, 1.0),
        (None, 1.0),
    ],
)
def test_an_invalid_event_changes_nothing(rng, event):
    X, y, _ = stream(rng, 100, columns=2)
    model = OnlineRegressor().partial_fit(pd.DataFrame(X, columns=["a", "b"]), y)
    before = state(model)
    with pytest.raises(InputError):
        model.learn_one(*event)
    with pytest.raises(InputError):
        model.partial_fit(X, np.r_[y[1:], np.nan])
    assert state(model) == before


@pytest.mark.parametrize("method", METHODS)
def test_rows_dicts_and_batches_agree(rng, method):
    X, y, _ = stream(rng, 1500)
    by_row, by_dict, by_batch = (OnlineRegressor(method) for _ in range(3))
    dicts = [dict(enumerate(x)) for x in X]
    dicts[1:] = [dict(reversed(row.items())) for row in dicts[1:]]
    assert np.array_equal(follow(by_row, X, y), follow(by_dict, dicts, y))
    for part in np.split(np.arange(len(y)), [1, 8, 700]):
        by_batch.partial_fit(X[part], y[part])
    assert np.array_equal(by_batch.coef_, by_row.coef_)
    assert np.allclose(by_batch.predict(X[:3]), [by_row.predict_one(x) for x in X[:3]])


def test_units_change_nothing(rng):
    X, y, _ = stream(rng)
    moved = X * [1e-8, 1, 1e8, 3, 1e3] + [0, 5, 0, -9, 1.7e9]
    expected = OnlineRegressor().partial_fit(X, y).predict(X)
    predicted = OnlineRegressor().partial_fit(moved, 1e-5 * y + 2).predict(moved)
    assert np.allclose((predicted - 2) * 1e5, expected, atol=1e-3)


def test_keys_and_levels_may_come_and_go(rng):
    model, effects = OnlineRegressor(), {"north": 0, "south": 3, "east": -2}
    for time in range(4000):
        x = {"price": rng.random(), "region": str(rng.choice(list(effects)[: 2 + (time > 1500)]))}
        x |= {"coupon": True} if time > 2000 and rng.random() < 0.3 else {}
        y = x["price"] + effects[x["region"]] + 5 * ("coupon" in x) + rng.normal(0, 0.1)
        model.learn_one(x, y if rng.random() > 0.2 else -50 * y)
    rows = [{"price": 1, "region": "east", "coupon": 1, "unseen": 9}, {"region": "south"}]
    assert np.allclose(model.predict(rows), [4, 3], atol=0.05)
    frame = pl.DataFrame({"coupon": [1], "region": ["east"], "price": [1.0]})
    assert model.predict(frame) == pytest.approx(model.predict(rows[:1]))
    with pytest.raises(InputError, match="lacks the columns 'price'"):
        model.predict(frame.drop("price"))


def test_too_many_columns_are_refused():
    with pytest.raises(InputError, match="2,000 is the most"):
        OnlineRegressor().learn_one(dict.fromkeys(range(2001), 1.0), 1.0)


def test_memory_is_bounded(rng):
    X, y, _ = stream(rng, 5000)
    model = OnlineRegressor().partial_fit(X, y)
    early = len(state(model))
    for _ in range(20):
        model.partial_fit(X, y)
    assert len(state(model)) < early + 100


@pytest.mark.parametrize(("half_life", "median_age"), [(np.inf, 51_200), (10_000, 10_000)])
def test_the_sample_spans_the_stream(half_life, median_age):
    memory = Memory.empty(1)
    for start in range(256, 102_400, len(memory.buffer)):
        memory.buffer[:, TIME], memory.filled = (
            start + np.arange(len(memory.buffer)),
            len(memory.buffer),
        )
        memory.flush(half_life, seed=0)
    assert np.median(102_400 - memory.sample[:, TIME]) == pytest.approx(median_age, rel=0.1)


def test_correlated_residuals_are_carried_forward(rng):
    X, y, _ = stream(rng, rate=0)
    drift = np.convolve(rng.standard_normal(len(y)), 0.9 ** np.arange(60))[: len(y)]
    seen = np.where(rng.random(len(y)) < 0.1, 1000, y + drift)
    predicted = follow(OnlineRegressor(), X, seen)
    assert np.mean((predicted - y - drift)[1000:] ** 2) < 0.35 * drift.var()
    assert OnlineRegressor().fit(X, seen).carry_ == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cut_at", [0, 5, 700, 2600])
def test_saving_mid_stream_changes_nothing(rng, tmp_path, method, cut_at):
    X, y, _ = stream(rng, 3500)
    rows, model = (
        [dict(zip("abcde", x, strict=True)) for x in X],
        OnlineRegressor(method, half_life=900),
    )
    follow(model, rows[:cut_at], y[:cut_at])
    hardy.save(model, tmp_path / "model.hardy")
    resumed = follow(hardy.load(tmp_path / "model.hardy"), rows[cut_at:], y[cut_at:])
    assert np.array_equal(resumed, follow(model, rows[cut_at:], y[cut_at:]))


def test_each_cut_keeps_the_truth_and_shrinks_the_ellipsoid(rng):
    truth, w, axes = rng.uniform(-0.4, 0.4, 4), np.zeros(4), np.eye(4)
    gram = np.cov(rng.standard_normal((4, 9)))
    for _ in range(200):
        volume = abs(np.linalg.det(axes))
        w, axes = cut(w, axes, gram @ (w - truth))
        assert np.linalg.norm(np.linalg.solve(axes, truth - w)) <= 1
        assert abs(np.linalg.det(axes)) < volume * np.exp(-1 / 10)


def test_each_gradient_step_nears_the_truth(rng):
    w, gram = rng.standard_normal(4), np.cov(rng.standard_normal((4, 9)))
    for _ in range(20):
        before, w = np.linalg.norm(w), gradient_step(w, gram @ w, w @ gram @ w)
        assert np.linalg.norm(w) < before
