import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster
from polars.testing import assert_frame_equal

import hardy
from hardy.study import Study, run_study
from hardy.study._catalogue import CATALOGUE
from hardy.study._grids import expand
from hardy.study._ledger import as_results

TABLE = """
[tables.loans]
path = "loans.csv"
target = "repaid"
subgroups = ["owner", { column = "region", is = "North" }]
"""
MODELS = '''
import os, time
from pathlib import Path
from sklearn.linear_model import LogisticRegression


class Diarist:
    """Notes each fit in a folder, and misbehaves on request."""

    def __init__(self, folder, n, act=""):
        self.folder, self.n, self.act = Path(folder), n, act

    def fit(self, X, y, subgroups):
        with (self.folder / "diary").open("a") as diary:
            print(self.n, os.getpid(), file=diary)
        while self.act == "wait" and self.n >= 3 and not (self.folder / "go").exists():
            time.sleep(0.05)
        if self.act == "raise" and not (self.folder / "go").exists():
            raise RuntimeError("<b>no</b>")
        if self.act == "crash":
            os._exit(1)
        self.model = LogisticRegression(C=1 + self.n).fit(X, y)

    def predict(self, X):
        return self.model.predict(X)
'''


@pytest.fixture
def study(tmp_path, loans):
    """Write a study of `loans`. Given parameters, its method is the diarist."""
    loans.write_csv(tmp_path / "loans.csv")
    (tmp_path / "mine.py").write_text(MODELS)

    def write(text="", **params):
        if params:
            params = {"model": "mine:Diarist", "folder": str(tmp_path)} | params
            text += "[methods.mine]\n" + "".join(
                f"{k} = {json.dumps(v)}\n" for k, v in params.items()
            )
        (tmp_path / "study.toml").write_text(text if "[tables" in text else TABLE + text)
        return tmp_path / "study.toml", tmp_path / "out"

    return write


def diary(folder):
    lines = (folder / "diary").read_text().splitlines() if (folder / "diary").exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def wait_until(holds):
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_every_built_in_method_runs_and_is_reported(study, run):
    small = {
        "trees": "risk = { model = 'Trimmed', risk = [{ model = 'CVaR' }, { model = 'GroupDRO' }] }"
    }
    small |= {"exponentiated-gradient": "max_iter = 2", "hardy": "goal = 'worst-subgroup'"}
    models = [name for name, entry in CATALOGUE.items() if entry.grid]
    methods = "".join(f"[methods.{name}]\n{small.get(name, 'sample = 1')}\n" for name in models)
    amounts = '[tables.incomes]\npath = "loans.csv"\ntarget = "income"\nsubgroups = "region"\n'
    config, out = study(TABLE + amounts + methods)
    result = run("study", config, "-o", out)
    results = pl.read_parquet(out / "results.parquet")
    assert result.exit_code == 0
    assert results["error"].drop_nulls().to_list() == []
    loans, incomes = results.partition_by("table")
    assert set(loans["method"]) == set(models)
    assert set(incomes["method"]) == {
        name for name in models if not CATALOGUE[name].classifies_only
    }
    assert loans["test_score"].min() > 0.6
    assert (loans["test_worst_group"] <= loans["test_score"]).all()
    page = (out / "report.html").read_text("utf-8")
    assert all(
        part in page
        for part in ("Frontier", "Agreement", "without the groups", "Sensitivity", "Cost")
    )
    assert json.loads((out / "report.json").read_text())["tables"][1]["metric"] == "RMSE"


def test_only_what_changed_is_run_again(study, loans, tmp_path):
    first = run_study(*study(n=[0, 1]))
    again = run_study(*study(n=[0, 1]))
    assert (first.ran, again.ran) == (2, 0)
    assert_frame_equal(again.results, first.results)

    moved = run_study(*study(n=[1, 2]))
    assert moved.ran == 1
    assert [json.loads(text)["n"] for text in moved.results["params"]] == [1, 2]

    loans.with_columns(loans["income"].clone().scatter(5, 1e4)).write_csv(tmp_path / "loans.csv")
    assert run_study(*study(n=[1, 2])).ran == 2
    (tmp_path / "mine.py").write_text(MODELS.replace("1 + self.n", "1e-9"))
    edited = run_study(*study(n=[1, 2]))
    assert edited.results["test_score"].max() < first.results["test_score"].min()
    (tmp_path / "out" / "fits" / f"{edited.results['key'][0]}.parquet").write_bytes(b"PAR1 torn")
    assert run_study(*study(n=[1, 2])).ran == 1
    assert len(diary(tmp_path)) == 8


def test_failures_and_crashes_are_recorded_and_stop_nothing(study, tmp_path):
    paths = study(n=0, act=["", "crash", "raise", "nothing"])
    result = run_study(*paths)
    errors = result.results["error"].to_list()
    assert errors[0] is errors[3] is None
    assert "died" in errors[1]
    assert errors[2] == "RuntimeError: <b>no</b>"
    assert "2 fits failed" in repr(result)
    assert "<b>no</b>" not in result.to_html()
    assert run_study(*paths).ran == 0
    (tmp_path / "go").touch()
    assert run_study(*study(n=0, act="raise"), retry_failed=True).failed == 0


def test_a_killed_study_resumes_with_nothing_lost_or_repeated(study, tmp_path):
    config, out = study(n=list(range(6)), act="wait")
    command = [sys.executable, "-m", "hardy", "study", config, "-o", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_until(lambda: len(list(out.glob("fits/*.parquet"))) == 3)
        process.kill()
        process.communicate(timeout=30)  # the workers hold these pipes until they are gone too
    (tmp_path / "go").touch()
    result = run_study(config, out)
    assert (result.ran, len(result.results), result.failed) == (3, 6, 0)
    assert sorted(n for n, _ in diary(tmp_path) if n < 3) == [0, 1, 2]


def test_a_cluster_outlives_a_killed_worker(study, tmp_path):
    config, out = study(n=list(range(6)), act="wait")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as cluster, ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_study, config, out, scheduler=cluster.scheduler_address)
        try:
            wait_until(lambda: running.done() or any(n >= 3 for n, _ in diary(tmp_path)))
            victim, pid = next((n, pid) for n, pid in diary(tmp_path) if n >= 3)
            os.kill(pid, signal.SIGKILL)
        finally:
            (tmp_path / "go").touch()
        result = running.result()
    assert (len(result.results), result.failed) == (6, 0)
    assert [n for n, _ in diary(tmp_path)].count(victim) == 2
    local = run_study(config, tmp_path / "local")
    assert_frame_equal(result.results.drop("seconds"), local.results.drop("seconds"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[methods.logistic\n", "not valid TOML"),
        ("", "needs 'methods'"),
        ("[methods.boosting]\n", "no model 'boosting'"),
        ("[methods.a]\nmodel = 'absent:Model'\n", "neither a Python file"),
        ("[methods.logistic]\nC = []\n", "empty list"),
        ("[methods.logistic]\ntables = 'loan'\n", "'loan', which has no section"),
        ("ignor = 'age'\n[methods.logistic]\n", "did you mean 'ignore'"),
        ("keep = 3\n[methods.logistic]\n", "text in quotes"),
        ("ignore = 'agee'\n[methods.logistic]\n", "Table 'loans': .*'agee'"),
        (TABLE.replace("North", "Nord") + "[methods.logistic]\n", "never Nord; it holds"),
        (TABLE.replace("is =", "equals =") + "[methods.logistic]\n", "for a column"),
        ("[methods.logistic]\n" + "".join(f"p{i} = [1, 2]\n" for i in range(60)), "set sample"),
    ],
)
def test_a_mistake_is_named_before_any_fit(study, text, message):
    config, out = study(text)
    with pytest.raises(hardy.InputError, match=message):
        run_study(config, out)
    assert not out.exists()


def test_grids_nest_and_a_larger_sample_extends_a_smaller():
    grid = {"a": [1, 2], "b": [[3], [3, 3]], "c": [{"model": "x", "d": [4, 5]}, {"model": "y"}]}
    points = expand(grid, None, "")
    assert len(points) == 12
    assert {"a": 2, "b": [3, 3], "c": {"model": "x", "d": 5}} in points
    assert all(point in expand(grid, 6, "") for point in expand(grid, 3, ""))


def analyse(valid, test, **more):
    """Analyse one method's fits, given as pairs of the average and the worst group's accuracy."""
    records = [
        {
            "table": "t",
            "method": "m",
            "seed": 0,
            "metric": "accuracy",
            "params": json.dumps({"n": i}),
        }
        | dict(
            zip(
                ("valid_score", "valid_worst_group", "test_score", "test_worst_group"),
                v + t,
                strict=True,
            )
        )
        | {name: values[i] for name, values in more.items()}
        for i, (v, t) in enumerate(zip(valid, test, strict=True))
    ]
    return Study(as_results(records), "s", 0).analysis


def test_a_frontier_leaves_out_a_pareto_point_below_a_chord():
    points = [(0.9, 0.5), (0.84, 0.58), (0.8, 0.7), (0.7, 0.75), (0.6, 0.6)]
    curve = analyse(points, points).tables[0].frontiers["worst_group"]["m"]
    assert list(zip(curve.x, curve.y, strict=True)) == [(0.9, 0.5), (0.8, 0.7), (0.7, 0.75)]


def test_choices_follow_the_validation_rows_alone():
    valid, test = [(0.9, 0.5), (0.8, 0.7), (0.7, 0.6)], [(0.9, 0.45), (0.8, 0.65), (1.0, 1.0)]
    analysis = analyse(valid, test, select_average=[0.1, 0.2, 0.3], select_cvar=[2, 1, 3])
    (standing,) = analysis.tables[0].standings
    assert (standing.worst_group, standing.params) == (0.65, {"n": 1})
    assert analysis.shortfalls["m"] == pytest.approx({"average": 0.2, "cvar": 0})
    assert analysis.sensitivities[0].effects == pytest.approx({"n": 0.55})


def test_agreement_is_positive_when_metrics_prefer_the_same_fits():
    points = [(x, x**2) for x in np.linspace(0.5, 0.9, 5)]
    agreement = analyse(
        points, points, test_cvar=[5, 4, 3, 2, 1], test_odds_gap=[1, 2, 3, 4, 5]
    ).agreement
    assert agreement["score"] == pytest.approx(
        {"score": 1, "worst_group": 1, "odds_gap": -1, "cvar": 1}
    )
