import copy
import pickle

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, SGDRegressor

import hardy
from hardy import InputError
from hardy.online import Bandit, Decision, OnlineRegressor, evaluate_policy, squarecb

W = np.array([1.0, -1.0, 0.5])


def problem(rng, rounds=2000, is_shared=False, rate=0.2):
    contexts = rng.standard_normal((rounds, 3) if is_shared else (rounds, 3, 3))
    truth = contexts if is_shared else contexts @ W
    noisy = truth + 0.1 * rng.standard_normal(truth.shape)
    return contexts, np.where(rng.random((rounds, 1)) < rate, -4 * truth, noisy), truth


def play(bandit, contexts, seen, delay=1):
    log = []
    for start in range(0, len(seen), delay):
        batch = [bandit.choose(context) for context in contexts[start : start + delay]]
        bandit.learn_many(batch, [seen[start + i, d.action] for i, d in enumerate(batch)])
        log += batch
    return log


def regret(log, truth):
    taken = truth[np.arange(len(log)), [decision.action for decision in log]]
    return np.mean((taken - truth.min(axis=1))[len(log) // 2 :])


class Averager:
    """A regressor in river's style, which knows only dicts."""

    def __init__(self):
        self.weights = {}

    def predict_one(self, x):
        return sum(self.weights.get(key, 0) * value for key, value in x.items())

    def learn_one(self, x, y):
        step = 0.05 * (y - self.predict_one(x))
        self.weights = {key: self.weights.get(key, 0) + step * value for key, value in x.items()}


def test_squarecb_meets_its_bound(rng):
    for _ in range(2000):
        actions, gamma = rng.integers(1, 8), 10 ** rng.uniform(-1, 3)
        truth = rng.random(actions) - 2
        predicted = (truth + rng.standard_normal(actions) * 10 ** rng.uniform(-3, 0)).round(2)
        chances = np.array(squarecb(predicted.tolist(), gamma))
        assert chances.min() > 0 and chances.sum() == pytest.approx(1)
        assert chances[predicted.argmin()] >= 1 / actions - 1e-12
        excess = truth - truth.min() - gamma / 4 * (predicted - truth) ** 2
        assert chances @ excess <= 2 * actions / gamma


def test_actions_are_drawn_with_the_stated_probability(rng):
    bandit = Bandit(greed=0.2)
    play(bandit, *problem(rng, 100)[:2])
    log = [bandit.choose(np.eye(3)) for _ in range(5000)]
    assert np.allclose(np.bincount([d.action for d in log]) / 5000, log[0].probabilities, atol=0.02)
    assert all(d.probability == d.probabilities[d.action] for d in log)
    assert Bandit().choose(np.eye(4)).probabilities == [0.25] * 4


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("delay", [1, 100])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_corrupted_losses_do_not_steer_it(rng, is_shared, delay, unit):
    contexts, seen, truth = problem(rng, is_shared=is_shared)
    assert regret(play(Bandit(actions=3), contexts, seen * unit, delay), truth) < 0.01


def test_without_trimming_they_do(rng):
    contexts, seen, truth = problem(rng, rate=0.25)
    assert regret(play(Bandit(OnlineRegressor(contamination=0)), contexts, seen), truth) > 0.05


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("regressor", [SGDRegressor(), Averager(), OnlineRegressor("gradient")])
def test_any_regressor_will_do(rng, regressor, is_shared):
    contexts, seen, truth = problem(rng, 600, is_shared, rate=0)
    before = pickle.dumps(regressor)
    assert regret(play(Bandit(regressor, actions=3), contexts, seen), truth) < 0.08
    assert pickle.dumps(regressor) == before


def test_rare_clicks_are_not_outliers(rng):
    truth = np.tile([-0.01, -0.03, -0.015], (20_000, 1))
    seen = -1.0 * (rng.random(truth.shape) < -truth)
    seen[100] = 1e300
    assert regret(play(Bandit(actions=3), rng.random((20_000, 1)), seen), truth) < 0.003


@pytest.mark.parametrize("offset", [0, 100])
def test_a_lost_sale_is_an_outcome(rng, offset):
    prices, buys = np.array([10, 11, 12]), np.array([0.95, 0.7, 0.55])
    seen = offset - (prices + rng.random((3000, 3))) * (rng.random((3000, 3)) < buys)
    truth = np.tile(-(prices + 0.5) * buys, (3000, 1))
    assert regret(play(Bandit(actions=3), rng.random((3000, 1)), seen), truth) < 0.2


@pytest.mark.parametrize("is_shared", [False, True])
def test_actions_may_come_and_go(rng, is_shared):
    bandit, costs, log = Bandit(), {"old": 0.5, "dear": 1, "new": 0}, []
    for time in range(3000):
        offered = list(rng.permutation(list(costs)[: 2 + (time > 2000)]))[: rng.integers(2, 4)]
        x = {"hour": rng.random()}
        log.append(bandit.choose(x if is_shared else [x | {"ad": a} for a in offered], offered))
        bandit.learn(log[-1], costs[log[-1].action] + rng.normal(0, 0.1))
    assert np.mean([d.action == min(d.actions, key=costs.get) for d in log[-500:]]) > 0.98


def test_forgetting_finds_an_action_that_became_the_best(rng):
    truth = np.repeat([[0, 1.0], [0, -1.0]], [3000, 5000], axis=0)
    bandit = Bandit(OnlineRegressor(half_life=300), actions=2)
    log = play(bandit, rng.random((8000, 1)), truth + 0.1 * rng.standard_normal(truth.shape))
    assert regret(log[4000:], truth[4000:]) < 0.05


def test_a_reused_array_does_not_change_a_decision():
    contexts = np.eye(2)
    decision = Bandit().choose(contexts)
    contexts[:] = 7
    assert np.array_equal(decision.contexts, np.eye(2))


def test_an_enormous_context_gives_valid_probabilities(rng):
    contexts, seen, truth = problem(rng)
    contexts[[0, 50, 900], :, 0] = 1.7e308
    log = play(Bandit(), contexts, seen)
    assert all(min(d.probabilities) > 0 and np.isclose(sum(d.probabilities), 1) for d in log)
    assert regret(log, truth) < 0.01


@pytest.mark.parametrize(
    "call",
    [
        lambda b, d: b.choose(np.full((3, 3), np.nan)),
        lambda b, d: b.choose(np.ones((3, 2))),
        lambda b, d: b.choose(np.ones((0, 3))),
        lambda b, d: b.choose([]),
        lambda b, d: b.choose(np.ones(3), 3),
        lambda b, d: b.choose(np.ones((3, 3)), ["a", "b"]),
        lambda b, d: b.choose(np.ones((2, 3)), ["a", "a"]),
        lambda b, d: b.learn(d, np.inf),
        lambda b, d: b.learn(d.action, 1.0),
        lambda b, d: b.learn(d._replace(action=5), 1.0),
        lambda b, d: b.learn_many([d, d], [1.0]),
        lambda b, d: b.learn_many([d, d._replace(contexts=np.ones((3, 2)))], [1.0, 1.0]),
    ],
)
def test_an_invalid_call_changes_nothing(rng, call):
    bandit = Bandit()
    decision = play(bandit, *problem(rng, 50)[:2])[-1]
    before = pickle.dumps(copy.deepcopy(bandit))
    with pytest.raises(InputError):
        call(bandit, decision)
    assert pickle.dumps(copy.deepcopy(bandit)) == before


def test_unusable_arguments_are_refused():
    with pytest.raises(InputError, match="LinearRegression has neither"):
        Bandit(LinearRegression())
    with pytest.raises(InputError, match="give the actions too"):
        Bandit().choose({"age": 3})
    with pytest.raises(InputError, match="up to 1,000 actions"):
        Bandit().choose({"age": 3}, 1001)


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("regressor", [None, OnlineRegressor("gradient", half_life=500)])
@pytest.mark.parametrize("cut_at", [0, 700])
def test_saving_mid_stream_changes_nothing(rng, tmp_path, is_shared, regressor, cut_at):
    contexts, seen, _ = problem(rng, 1500, is_shared)
    bandit = Bandit(regressor, actions=3, greed=1)
    play(bandit, contexts[:cut_at], seen[:cut_at])
    waiting = bandit.choose(contexts[0])
    hardy.save(bandit, tmp_path / "bandit.hardy")
    outcomes = []
    for each in (bandit, hardy.load(tmp_path / "bandit.hardy")):
        each.learn(waiting, 1.0)
        outcomes.append([d[:2] for d in play(each, contexts[cut_at:], seen[cut_at:])])
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_policy_is_evaluated_through_the_corruption(rng, is_shared):
    contexts, seen, truth = problem(rng, 4000, is_shared)
    chances = np.array([0.6, 0.3, 0.1])
    actions = rng.choice(3, len(seen), p=chances).tolist()
    log = [Decision(a, chances[a], x, range(3)) for a, x in zip(actions, contexts, strict=True)]
    losses = seen[np.arange(len(seen)), actions]
    value = evaluate_policy(lambda x, _: (x if is_shared else x @ W).argmin(), log, losses)
    assert value.loss == pytest.approx(truth.min(axis=1).mean(), abs=0.02)
    assert abs(value.as_logged) < 0.3 and value.distrusted == pytest.approx(0.2, abs=0.03)


def test_a_wrong_model_is_corrected_and_its_error_is_honest(rng):
    scores = []
    for _ in range(12):
        x, actions = rng.uniform(-1, 1, (600, 1)), rng.integers(0, 2, 600)
        losses = rng.random(600) < np.where(actions, x[:, 0] ** 2, 0.5)
        log = [Decision(a, 0.5, row, (0, 1)) for a, row in zip(actions.tolist(), x, strict=True)]
        value = evaluate_policy(lambda x, _: {int(abs(x[0]) < 0.5): 1.0}, log, losses)
        scores.append((value.loss - (0.25 + 1 / 24)) / value.error)
    assert abs(np.mean(scores)) < 1 and 0.5 < np.std(scores) < 1.6
