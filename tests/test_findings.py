from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn import datasets

import hardy


@pytest.mark.parametrize("name", ["breast_cancer", "wine", "digits", "diabetes", "iris"])
def test_clean_tables_get_a_short_calm_report(name):
    report = hardy.audit(getattr(datasets, f"load_{name}")(as_frame=True).frame, target="target")
    assert {finding.severity for finding in report.findings} == {"info"}
    assert len(report.findings) <= 4
    assert report.verdict.startswith("This table looks sound.")


def test_fill_values_and_wild_cells(rng):
    n = 2000
    table = {
        "cholesterol": np.where(np.arange(n) < 300, 0, rng.normal(240, 40, n).round()),
        "pdays": np.where(np.arange(n) < 1900, 999, rng.integers(0, 28, n)),
        "visits": np.where(np.arange(n) < 100, -1, rng.integers(0, 40, n)),
        "imputed": np.where(np.arange(n) < 200, 50.3317, rng.normal(50, 9, n)),
        "height": np.r_[175, 182, rng.normal(1.7, 0.1, n - 2)],
        "income": rng.lognormal(10, 1.2, n),
        "claims": np.where(rng.random(n) < 0.8, 0, rng.gamma(9, 100, n)),
        "children": rng.poisson(3, n),
    }
    findings = {(f.kind, *f.columns, f.rows) for f in hardy.audit(table).findings}
    assert findings == {
        ("fill-value", "cholesterol", 300),
        ("fill-value", "pdays", 1900),
        ("fill-value", "visits", 100),
        ("fill-value", "imputed", 200),
        ("wild-cells", "height", 2),
    }


def test_every_changed_cell_and_dropped_row_is_reported(loans):
    messy = loans.cast(pl.String)
    messy[0, "income"], messy[1, "income"], messy[2, "repaid"] = "about 9", "?", "NA"
    messy[4, "region"], messy[5, "repaid"] = "NORTH", "Yes"
    report = hardy.audit(messy.with_columns(site=pl.lit("x")), target="repaid")
    assert {(f.kind, *f.columns, f.rows) for f in report.findings} >= {
        ("unreadable-cells", "income", 1),
        ("missing-markers", "income", 0),
        ("missing-target", "repaid", 1),
        ("spellings", "region", 1),
        ("spellings", "repaid", 1),
        ("constant-column", "site", 0),
    }
    assert report.rows == 400


def test_duplicates_that_disagree(loans, found):
    flipped = loans[:7].with_columns(pl.col("repaid").replace({"yes": "no", "no": "yes"}))
    report = hardy.audit(pl.concat([loans, loans[7:10], flipped]).drop("loan_id"), "repaid")
    assert found(report, "duplicates")[0].rows == 10
    assert found(report, "conflicting-duplicates")[0].rows == 14


def test_ids_are_left_out_unless_kept(loans, rng):
    table = loans.with_columns(
        n=pl.int_range(400),
        price=rng.choice(10**6, 400, replace=False),
        heat_index=rng.integers(60, 110, 400),
        type_id=rng.integers(0, 5, 400),
    )
    assert set(table.columns) - set(hardy.audit(table).inputs) == {"loan_id", "n"}
    assert "n" in hardy.audit(table, keep="n").inputs


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("repaid").replace({"yes": "closed", "no": "written off"}),
        pl.when(pl.col("repaid") == "no").then(pl.col("income") / 3),
        (pl.col("repaid") == "yes") ^ (pl.int_range(400) % 100 == 0),
    ],
)
def test_a_leak_leads_the_report_with_the_score_without_it(loans, leak):
    report = hardy.audit(loans.with_columns(status=leak), "repaid")
    first = report.findings[0]
    assert (first.kind, first.severity, first.columns) == ("leak", "serious", ("status",))
    with_it, without = first.plot.values
    assert with_it > 0.97 > without > 0.7
    assert f"{without:.1%} without" in first.message


@pytest.mark.parametrize("combine", [np.add, np.multiply])
def test_parts_of_the_target_are_a_leak(rng, combine):
    hour = rng.uniform(1, 5, 600)
    a, b = rng.gamma(4, hour), rng.gamma(9, hour)
    report = hardy.audit({"hour": hour, "a": a, "b": b, "total": combine(a, b)}, "total")
    assert (report.findings[0].kind, set(report.findings[0].columns)) == ("leak", {"a", "b"})


def test_subgroups(rng, found):
    n = 1500
    x, site = rng.normal(size=n), rng.choice(["a", "b"], n, p=[0.8, 0.2]).tolist()
    y = np.where(np.array(site) == "b", x + 2 * rng.normal(size=n), x) > 0
    site[:2], site[2:42], y[:2] = ["tiny"] * 2, [None] * 40, x[:2] < 0
    table = {"x": x, "site": site, "age": rng.integers(18, 90, n), "y": y}
    report = hardy.audit(table, "y", subgroups="site,age")

    assert report.inputs == ["x"]
    assert [t.columns for t in report.subgroups] == [("site",), ("age",), ("site", "age")]
    assert all(sum(group.rows for group in t.groups) == n for t in report.subgroups)
    by_site, by_age, _ = report.subgroups
    assert [by_site.groups[0].name, by_site.groups[-1].name] == ["b", "tiny"]
    assert {group.name: group.rows for group in by_site.groups}["(missing)"] == 40
    assert len(by_age.groups) == 4
    assert all("'b" in finding.message for finding in found(report, "weak-subgroup"))
    assert "site" in hardy.audit(table, "y", subgroups="site", keep="site").inputs


def test_a_repeated_id_is_noticed_so_that_memory_earns_nothing(rng, found):
    patient = np.repeat(np.arange(400), 5)
    x, y = rng.normal(size=(400, 2))[patient], rng.integers(0, 2, 400)[patient]
    a = x[:, 0] + rng.normal(0, 1e-3, len(y))
    table = {"patient_index": patient, "a": a, "b": x[:, 1], "y": y}
    honest, fooled = (hardy.audit(table, "y", ignore=i) for i in (None, "patient_index"))
    assert found(honest, "split")[0].columns == ("patient_index",)
    assert honest.evaluation.scores[0].hardy < 0.7 < 0.85 < fooled.evaluation.scores[0].hardy


def test_a_date_is_noticed_and_the_latest_rows_are_scored(rng, found):
    days, x = rng.permutation(500), rng.normal(size=500)
    dates = [str(date(2020, 1, 1) + timedelta(int(day))) for day in days]
    table = {"when": dates, "x": x, "y": (x > 0) ^ (days >= 400)}
    report = hardy.audit(table, "y")
    assert "2021-02-04" in found(report, "split")[0].message
    assert report.evaluation.scores[0].hardy < 0.1
    assert not found(hardy.audit(table, "y", keep="when"), "split")


def test_rows_that_coincide_by_chance_raise_no_warning(rng, found):
    answers = rng.random((6000, 25)) < rng.beta(1, 3, (6000, 1))
    survey = pl.DataFrame(answers).with_columns(y=rng.random(6000) < 0.5)
    assert all(f.severity == "info" for f in hardy.audit(survey, "y").findings if "dupl" in f.kind)
    (finding,) = found(hardy.audit(survey.drop("y")), "duplicates")
    assert finding.rows > 600 and "by chance" in finding.message
    (finding,) = found(hardy.audit(pl.concat([survey, survey[:2000]])), "duplicates")
    assert finding.severity == "warning"


def test_sizes_over_many_magnitudes_are_not_wild(found):
    kilos = np.r_[np.geomspace(0.005, 500, 60), 2500, 6600]
    assert not found(hardy.audit({"kilos": kilos}), "wild-cells")
    assert found(hardy.audit({"kilos": np.r_[kilos, 6.6e6]}), "wild-cells")


def test_a_top_grade_among_good_rows_is_not_damage(rng, found):
    X = rng.normal(size=(4000, 3))
    grade = np.digitize(X[:, 0] + rng.normal(size=4000) / 4, [-0.6, 0.6])
    grade[(grade == 2) & (rng.random(4000) < 0.15)] = 3
    (finding,) = found(hardy.RobustClassifier().fit(X, grade).report_, "suspect-labels")
    assert finding.severity == "info"
