"""Measuring shift, and forecasting the score."""

import json
import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special, stats
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import hardy
from hardy.shift import (
    bbse,
    em_shares,
    error_decomposition,
    measure_shift,
    vc_term,
    zhao_lower_bound,
)
from hardy.shift._columns import distance


def customers(rng, n, start=0):
    X = pl.DataFrame(
        {
            "customer_id": np.arange(start, start + n),
            "day": [
                date(2024, 1, 1) + timedelta(int(d) + 366 * bool(start))
                for d in rng.integers(0, 365, n)
            ],
            "income": rng.normal(size=n),
            "age": rng.normal(size=n),
            "noise": rng.normal(size=n),
            "region": rng.choice(["north", "south", "east"], n),
            "street": rng.zipf(1.3, n).astype(str).astype(object) + " St",
        }
    )
    return X, outcome(rng, X)


def outcome(rng, X):
    score = 3 * X["income"] + X["age"] + 2 * (X["region"] == "north").cast(int)
    return score.to_numpy() + rng.logistic(size=len(X)) > 0


def mixture(rng, n, shares):
    y = rng.choice(len(shares), n, p=shares)
    return rng.normal(size=(n, 4)) + 1.5 * np.eye(4)[y], y


@pytest.mark.parametrize("rows", [40, 250, 3000])
def test_like_tables_raise_no_warning_despite_ids_dates_and_rare_categories(rng, rows):
    alarms = 0
    for trial in range(10):
        (X, y), (X_deploy, _) = customers(rng, rows), customers(rng, rows, start=10_000)
        alarms += measure_shift(X, X_deploy, y if trial % 2 else None).matters
    assert alarms <= 1


def test_a_significant_but_tiny_difference_is_no_warning(rng):
    X, X_deploy = rng.normal(size=(2, 100_000, 3))
    assert not measure_shift(X, X_deploy + 0.05).matters


@pytest.mark.parametrize(
    ("change", "column", "kind", "words"),
    [
        (pl.col("income") + 0.5, "income", "values", "'income' has a median of 0.[45]"),
        (
            pl.col("region").replace("east", "north"),
            "region",
            "values",
            "'region' is '(north|east)'",
        ),
        (pl.col("region").replace("east", "west"), "region", "new-categories", "such as 'west'"),
        (
            pl.when(pl.col("noise") > -1).then("age"),
            "age",
            "missing",
            "'age' is missing in 1[5-7]%",
        ),
    ],
)
def test_a_changed_column_is_named(rng, change, column, kind, words):
    (X, y), (X_deploy, _) = customers(rng, 1000), customers(rng, 1000)
    shift = measure_shift(X, X_deploy.with_columns(change), y)
    assert shift.matters
    assert {c.column for c in shift.columns} == {column}
    assert kind in {c.kind for c in shift.columns}
    assert re.search(words, repr(shift))


def test_a_column_that_the_target_ignores_is_only_noted(rng):
    X, X_deploy = rng.normal(size=(2, 3000, 3))
    y, X_deploy = X[:, 0] + X[:, 1] > 0, X_deploy + np.array([0, 0, 9])
    assert measure_shift(X, X_deploy).matters
    shift = measure_shift(X, X_deploy, y)
    assert not shift.matters
    assert shift.estimate.trusted
    assert [c.column for c in shift.columns] == ["column_3"]


def test_a_change_in_how_columns_go_together_or_in_terms(rng):
    X, X_deploy = rng.normal(size=(2, 2000, 2))
    X_deploy[:, 1] = 0.95 * X_deploy[:, 0] + 0.31 * X_deploy[:, 1]
    assert "how the columns go together" in repr(measure_shift(X, X_deploy))
    terms, others = (
        sparse.csr_matrix(rng.random((500, 3000)) < p) for p in (0.01, np.linspace(0, 0.02, 3000))
    )
    assert measure_shift(terms, others).auc > 0.8


@pytest.mark.parametrize("share", [0.2, 0.6])
def test_the_share_outside_the_training_data(rng, share):
    X, X_deploy = rng.normal(size=(2, 3000, 2))
    X_deploy[: int(3000 * share), 0] += 10
    shift = measure_shift(X, X_deploy, X[:, 0] + X[:, 1] > 0)
    assert shift.outside == pytest.approx(share, abs=0.03)
    assert not shift.estimate.trusted
    assert "cannot be trusted" in repr(shift)


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_the_forecast_under_covariate_shift(rng, task):
    def draw(centre):
        X = rng.normal(size=(6000, 2)) * [1 - 0.4 * centre, 1] + [centre, 0]
        y = X[:, 1] + np.exp(X[:, 0].clip(max=1.5) - 1) * rng.normal(size=6000)
        return X, y > 0 if task == "classify" else y

    (X, y), (X_deploy, y_deploy) = draw(0), draw(0.9)
    estimate = measure_shift(X, X_deploy, y).estimate
    right = np.mean((X_deploy[:, 1] > 0) == y_deploy)
    truth = right if task == "classify" else np.std(y_deploy - X_deploy[:, 1])
    assert estimate.trusted
    assert estimate.low < truth < estimate.high
    assert abs(estimate.value - truth) < abs(estimate.validation - truth) / 3


def test_the_forecast_and_the_shares_under_label_shift(rng):
    (X, y), (X_held, y_held) = (mixture(rng, 4000, [0.7, 0.2, 0.1]) for _ in range(2))
    X_deploy, y_deploy = mixture(rng, 4000, [0.2, 0.2, 0.6])
    model = LogisticRegression().fit(X, y)
    shift = measure_shift(X_held, X_deploy, y_held, estimator=FrozenEstimator(model))
    assert shift.deploy_shares == pytest.approx({"0": 0.2, "1": 0.2, "2": 0.6}, abs=0.05)
    assert shift.estimate.validation == pytest.approx(model.score(X_held, y_held))
    assert shift.estimate.low < model.score(X_deploy, y_deploy) < shift.estimate.high < 0.7


def test_distances_match_scipy(rng):
    first, second, copies = rng.normal(size=150), rng.normal(0.3, size=120), rng.integers(1, 4, 150)
    assert distance(first, 1.0 * copies, second, False)[0] == pytest.approx(
        stats.ks_2samp(first.repeat(copies), second).statistic
    )
    codes = [rng.choice(3, 300, p=p).astype(float) for p in ([0.5, 0.3, 0.2], [0.4, 0.4, 0.2])]
    table = [np.bincount(c.astype(int)) for c in codes]
    assert distance(codes[0], np.ones(300), codes[1], True)[1] == pytest.approx(
        stats.chi2_contingency(table).pvalue
    )


def test_bbse_with_an_asymmetric_matrix_and_em_against_a_solver(rng):
    joint, ratios = rng.dirichlet(np.ones(9)).reshape(3, 3) + np.eye(3), rng.random(3)
    joint /= joint.sum()
    ratios /= ratios @ joint.sum(axis=0)
    assert_allclose(bbse(joint, joint @ ratios), ratios, atol=1e-6)
    chances = special.expit(rng.normal(1, 2, 500))
    best = optimize.minimize_scalar(
        lambda q: -np.log(q * chances / 0.4 + (1 - q) * (1 - chances) / 0.6).sum(), bounds=(0, 1)
    )
    assert em_shares(np.c_[1 - chances, chances], [0.6, 0.4])[1] == pytest.approx(best.x, abs=1e-4)


def test_the_bound_holds_with_labels_and_is_unknown_without(rng):
    X, X_deploy = rng.normal(size=(2, 2000, 3))
    y, y_deploy = X[:, 0] > 0, X_deploy[:, 0] < 0  # the same inputs, and the opposite rule
    blind, told = (
        measure_shift(X, X_deploy, y, estimator=LogisticRegression(), y_deploy=labels)
        for labels in (None, y_deploy)
    )
    assert blind.bounds.joint_error is blind.bounds.decomposition is None
    assert blind.bounds.sampling == vc_term(4, 2000) == pytest.approx(0.7484, abs=1e-3)
    assert told.estimate == blind.estimate
    assert told.bounds.joint_error == pytest.approx(1, abs=0.06)
    assert sum(told.bounds.decomposition) == pytest.approx(1, abs=0.1)


def test_the_lower_bound_holds_for_every_classifier_of_aligned_features():
    assert zhao_lower_bound([0.9, 0.1], [0.1, 0.9], feature_distance=0.8) == 0
    for p, q in np.random.default_rng(0).random((50, 2)):
        # Both tables then get one rate of positive predictions, so the errors cover this gap.
        assert zhao_lower_bound([p, 1 - p], [q, 1 - q]) <= abs(p - q)


def test_the_aligned_counterexample_leaves_only_the_labelling_gap():
    z = np.tile((np.arange(100) + 0.5) / 100, 2)
    rule, deploy_rule, is_deploy = z > 0.5, z < 0.5, np.arange(200) >= 100
    for model in (z > 0.3, z < 0.8, z > 2):
        assert np.mean(model != rule) + np.mean(model != deploy_rule) == pytest.approx(1)
    assert error_decomposition(rule, rule, deploy_rule, is_deploy, 0) == (0, 0, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop("income"), "deployment table.*'income'"),
        (lambda X: X[:0], "deployment table.*no rows"),
    ],
)
def test_a_bad_deployment_table_is_named(loans, change, message):
    X, y = loans.drop("repaid"), loans["repaid"]
    with pytest.raises(hardy.InputError, match=message):
        measure_shift(X, change(X))
    with pytest.raises(hardy.InputError, match=message):
        hardy.RobustClassifier().fit(X, y, X_deploy=change(X))


@pytest.mark.parametrize("rows", [1, 5, 40])
def test_tiny_and_empty_columned_deployments(loans, rows):
    X_deploy = loans[:rows].with_columns(age=None)
    assert np.isfinite(
        measure_shift(loans.drop("repaid"), X_deploy, loans["repaid"]).estimate.value
    )
    assert hardy.audit(loans, "income", deploy=X_deploy).to_html()


def test_the_command_line_adapts_and_never_reads_the_deployment_target(rng, run, tmp_path):
    (X, y), (X_deploy, y_deploy) = mixture(rng, 3000, [0.8, 0.2]), mixture(rng, 3000, [0.2, 0.8])
    pl.DataFrame(X).with_columns(y=y).write_csv(tmp_path / "train.csv")
    for name, labels in (("true", y_deploy), ("shuffled", rng.permutation(y_deploy))):
        pl.DataFrame(X_deploy).with_columns(y=labels).write_csv(tmp_path / f"{name}.csv")
        options = ["--target", "y", "--deploy", tmp_path / f"{name}.csv", "-o", tmp_path / name]
        assert (
            "In deployment, accuracy is estimated at"
            in run("fit", tmp_path / "train.csv", *options).output
        )
    assert (tmp_path / "true/model.hardy").read_bytes() == (
        tmp_path / "shuffled/model.hardy"
    ).read_bytes()
    accuracy = hardy.load(tmp_path / "true/model.hardy").score(X_deploy, y_deploy)
    assert accuracy > hardy.RobustClassifier().fit(X, y).score(X_deploy, y_deploy) + 0.1
    report = json.loads((tmp_path / "true/report.json").read_text())
    assert report["shift"]["estimate"]["low"] < accuracy < report["shift"]["estimate"]["high"]
    assert "shift-classes" in {finding["kind"] for finding in report["findings"]}
    assert "Where the model will run" in (tmp_path / "true/report.html").read_text("utf-8")


def test_an_audit_without_a_target_can_gate_a_pipeline(fitted, loans, run, tmp_path):
    loans.with_columns(pl.col("income") * 100).write_csv(tmp_path / "cents.csv")
    for deploy, code in ((fitted / "loans.csv", 0), (tmp_path / "cents.csv", 1)):
        options = ["--deploy", deploy, "--fail-on", "warning", "-o", tmp_path / "out"]
        assert run("audit", fitted / "loans.csv", *options).exit_code == code


def test_class_shares_are_corrected_despite_wrong_labels(rng):
    (X, y), (X_deploy, y_deploy) = mixture(rng, 8000, [0.7, 0.3]), mixture(rng, 4000, [0.1, 0.9])
    X[:, :2] += y[:, None] * [-1, 1]
    X_deploy[:, :2] += y_deploy[:, None] * [-1, 1]
    model = hardy.RobustClassifier().fit(X, y ^ (rng.random(8000) < 0.15), X_deploy=X_deploy)
    assert model.report_.shift.deploy_shares["1"] == pytest.approx(0.9, abs=0.06)


def test_without_a_shift_the_model_is_unchanged(loans):
    X, y = loans.drop("repaid"), loans["repaid"]
    adapted, plain = (
        hardy.RobustClassifier().fit(X[:300], y[:300], X_deploy=d) for d in (X[300:], None)
    )
    assert_array_equal(adapted.predict_proba(X), plain.predict_proba(X))


def test_leaving_a_domain_out_shows_the_one_with_its_own_rule(rng, found):
    site, X = rng.choice(["a", "b", "odd"], 3000), rng.normal(size=(3000, 2))
    X[:, 1] += 6 * (site == "odd")
    table = pl.DataFrame(X).with_columns(site=site, y=(X[:, 0] > 0) ^ (site == "odd"))
    report = hardy.audit(table, "y", domain="site")
    odd, *others = report.domains.domains
    assert (odd.name, odd.is_worse, [d.is_worse for d in others]) == ("odd", True, [False, False])
    assert odd.scores["hardy"] < 0.3 < 0.9 < odd.scores["seen"]
    assert found(report, "new-domain")[0].severity == "warning"
    assert "site" not in report.inputs
    assert "V-REx" in report.to_html()
    with pytest.raises(hardy.InputError, match="another --domain"):
        hardy.audit(table.with_columns(site=pl.lit("a")), "y", domain="site")
