import numpy as np
import pytest

import hardy
from hardy.auto import _examine
from hardy.tables import link, split_rows


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("timed", [False, True])
def test_no_entity_or_duplicate_straddles_a_split(seed, timed):
    rng = np.random.default_rng(seed)
    entities, copies = rng.integers(0, rng.integers(30, 400), 500), np.arange(500)
    copies[:10] = copies[10:20]
    times = rng.integers(0, 50, 500).astype(float) if timed else None
    split = split_rows(link(copies, entities), rng.integers(0, 3, 500), times, rng)
    used = split.train | split.test
    for grouping in (entities, copies):
        pairs = np.unique(np.c_[grouping, split.folds][used], axis=0)
        assert len(pairs) == len(np.unique(grouping[used]))
    assert split.test.any() and len(np.unique(split.folds[split.train])) == 4
    assert times[split.train].max() < times[split.test].min() if timed else used.all()


def test_each_class_is_shared_out(rng):
    y = (np.arange(1000) < 25).astype(int)
    split = split_rows(np.arange(1000), y, None, rng)
    assert np.unique(split.folds[y == 1], return_counts=True)[1].tolist() == [5] * 5


def test_held_out_targets_steer_nothing(rng, monkeypatch):
    X, times = rng.normal(size=(500, 3)), np.arange(500)
    y = np.where(rng.random(500) < 0.1, 0, 10 + X[:, 0] + 0.2 * rng.normal(size=500))
    scored, compare = [], _examine.diagnose.compare
    monkeypatch.setattr(
        _examine.diagnose, "compare", lambda *a: scored.append(a[1:3]) or compare(*a)
    )
    for labels in (y, np.where(times >= 400, rng.normal(size=500), y)):
        hardy.RobustRegressor().fit(X, labels, times=times)
    np.testing.assert_array_equal(*scored)


def test_a_huge_table_chooses_on_a_sample_and_still_judges_every_row(rng, monkeypatch):
    monkeypatch.setattr("hardy.auto._holdout.MAX_TRAINING_ROWS", 1500)
    X = rng.normal(size=(4000, 3))
    is_wrong = rng.random(4000) < 0.15
    model = hardy.RobustClassifier().fit(X, (X[:, 0] > 0) ^ is_wrong, entities=np.arange(4000) // 2)
    assert model.report_.evaluation.rows == 800
    assert np.mean((model.suspicion_ > 0.5) == is_wrong) > 0.95
