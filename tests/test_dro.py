"""Linear models under a risk, against a convex solver."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import hardy
from hardy.linear import DROClassifier, DRORegressor
from hardy.risks import Average, ChiSquare, CVaR, GroupDRO, LossVariance, Trimmed

LOSSES = {
    "logistic": lambda s, y: cp.logistic(-cp.multiply(np.sign(y), s)),
    "hinge": lambda s, y: cp.pos(1 - cp.multiply(np.sign(y), s)),
    "squared": lambda s, y: cp.square(s - y) / 2,
    "absolute": lambda s, y: cp.abs(s - y),
}


@pytest.fixture
def problem(rng):
    X = rng.normal(size=(150, 4)) * [1, 5, 0.3, 1] + 1
    return X, (X - 1) @ [3, 0.4, 0, -1] + rng.logistic(size=150) / 2, rng.integers(0, 3, 150)


def dual(risk, losses, groups):
    """The risk as a convex programme of its own."""
    n, level = losses.shape[0], cp.Variable()
    excess = cp.pos(losses - level)
    if isinstance(risk, CVaR):
        return level + cp.sum(excess) / (n * risk.alpha)
    if isinstance(risk, GroupDRO):
        return cp.max(cp.hstack([cp.mean(losses[groups == g]) for g in range(3)]))
    if risk.penalty:
        return level + risk.penalty / 2 + cp.sum_squares(excess) / (2 * n * risk.penalty)
    return level + np.sqrt((1 + 2 * risk.radius) / n) * cp.norm(excess)


def least(objective):
    return cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")


def fitted(loss, X, y, groups=None, **params):
    if loss in ("logistic", "hinge"):
        return DROClassifier(loss=loss, **params).fit(X, y > 0, subgroups=groups)
    return DRORegressor(loss=loss, **params).fit(X, y, subgroups=groups)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("risk", [CVaR(0.6), CVaR(0.02), ChiSquare(0.3), GroupDRO()], ids=repr)
@pytest.mark.parametrize("l2", [0, 0.05])
def test_the_optimum_is_the_convex_solvers(problem, loss, risk, l2):
    X, y, groups = problem
    w, b = cp.Variable(4), cp.Variable()
    best = least(dual(risk, LOSSES[loss](X @ w + b, y), groups) + l2 / 2 * cp.sum_squares(w))
    model = fitted(loss, X, y, groups, risk=risk, l2=l2)
    losses = LOSSES[loss](X @ model.coef_.ravel() + model.intercept_, y).value
    ours = risk.value(losses, subgroups=groups) + l2 / 2 * np.sum(model.coef_**2)
    assert ours == pytest.approx(best, abs=2e-5)


def test_the_penalised_optimum(problem):
    X, y, _ = problem
    risk, w, b = ChiSquare(penalty=0.5), cp.Variable(4), cp.Variable()
    best = least(dual(risk, LOSSES["logistic"](X @ w + b, y), None))
    scores = fitted("logistic", X, y, risk=risk, l2=0).decision_function(X)
    assert risk.value(LOSSES["logistic"](scores, y).value) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("lipschitz", [0.3, 3])
def test_marginal_dro_solves_its_programme(problem, lipschitz):
    X, y, risk = problem[0][:40], problem[1][:40], ChiSquare(2)
    prices = lipschitz * cdist(X / X.std(axis=0), X / X.std(axis=0))

    def objective(scores):
        flows = cp.Variable((40, 40), nonneg=True)
        moved = LOSSES["squared"](scores, y) - cp.sum(flows, 1) + cp.sum(flows, 0)
        return least(dual(risk, moved, None) + cp.sum(cp.multiply(prices, flows)) / 40)

    model = DRORegressor(risk, lipschitz=lipschitz).fit(X, y)
    assert objective(model.predict(X)) == pytest.approx(
        objective(X @ cp.Variable(4) + cp.Variable()), abs=2e-4
    )


def test_marginal_dro_runs_from_the_average_to_chi_square(problem):
    X, y, _ = problem
    for lipschitz, risk in ((0, Average()), (1e4, ChiSquare(2))):
        marginal = DRORegressor(ChiSquare(2), lipschitz=lipschitz).fit(X, y)
        assert_allclose(marginal.coef_, DRORegressor(risk).fit(X, y).coef_, atol=5e-3)


def test_marginal_dro_refuses_many_rows(rng):
    with pytest.raises(hardy.InputError, match="at most 3,000"):
        DRORegressor(lipschitz=1).fit(rng.normal(size=(3001, 1)), rng.normal(size=3001))


def test_the_average_is_logistic_regression(rng):
    X = rng.normal(size=(300, 3))
    y = (X + rng.gumbel(size=X.shape)).argmax(axis=1)
    ours = DROClassifier(Average(), l2=0.01).fit(X, y)
    theirs = LogisticRegression(C=1 / 3, tol=1e-10).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


def test_the_variance_penalty_reaches_a_stationary_point(problem, rng):
    X, y, risk = problem[0], problem[1] > 0, LossVariance(3)
    model = DROClassifier(risk, l2=0).fit(X, y)

    def value(nudge):
        return risk.value(np.logaddexp(0, (1 - 2 * y) * (model.decision_function(X) + X @ nudge)))

    assert all(value(nudge) > value(0 * nudge) for nudge in 0.01 * rng.normal(size=(20, 4)))


@pytest.mark.parametrize("inner", [CVaR(0.3), ChiSquare(1)], ids=repr)
def test_doro_ignores_the_outliers_that_hold_dro(rng, inner):
    X = rng.normal(size=(500, 3))
    y = X @ [1, 2, 3] + 0.1 * rng.normal(size=500)
    y[:25] = 50
    assert_allclose(DRORegressor(Trimmed(inner, 0.06)).fit(X, y).coef_, [1, 2, 3], atol=0.05)
    assert DRORegressor(inner).fit(X, y).intercept_ > 5


@pytest.mark.parametrize("risk", [None, CVaR(0.3), LossVariance(1)], ids=repr)
def test_units_copies_and_sparsity_do_not_matter(problem, rng, risk):
    X, y, _ = problem
    expected, scale = DRORegressor(risk).fit(X, y).predict(X), np.array([1e6, 1, 1e-6, 1])
    scaled = DRORegressor(risk).fit(X * scale, 1e5 * y + 7).predict(X * scale)
    assert_allclose((scaled - 7) / 1e5, expected, atol=0.01)
    stored = DRORegressor(risk, l2=0).fit(sparse.csr_array(X), y)
    assert_allclose(stored.predict(X), expected, atol=0.02)
    copies = rng.integers(0, 3, len(y))
    weighted = DROClassifier(risk, 0.01).fit(X, y > 0, copies)
    repeated = DROClassifier(risk, 0.01).fit(X.repeat(copies, axis=0), y.repeat(copies) > 0)
    assert_allclose(weighted.coef_, repeated.coef_, atol=0.01)


def test_groups_can_be_named_columns_and_risks_can_be_searched(problem):
    X, y, groups = problem
    frame = pd.DataFrame(X, columns=list("abcd")).assign(site=groups)
    named = DRORegressor(GroupDRO()).fit(frame, y, subgroups="site")
    assert_allclose(named.coef_, DRORegressor(GroupDRO()).fit(frame, y, subgroups=groups).coef_)
    search = GridSearchCV(DROClassifier(CVaR()), {"risk__alpha": [0.5, 1]}, cv=2).fit(X, y > 0)
    assert search.best_score_ > 0.85


@pytest.mark.parametrize(
    "params", [{"risk": "cvar"}, {"risk": GroupDRO()}, {"loss": "huber"}, {"lipschitz": -1}]
)
def test_bad_parameters(problem, params):
    with pytest.raises(hardy.InputError):
        DRORegressor(**params).fit(*problem[:2])
