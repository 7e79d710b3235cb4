import errno
import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hardy
from hardy.tables import _read

OUTPUTS = {"model.hardy", "report.html", "report.json", "suspects.csv"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_fit_writes_its_files(fitted, loans):
    assert set(contents(fitted)) == OUTPUTS | {"loans.csv"}
    report = json.loads((fitted / "report.json").read_text(), parse_constant=pytest.fail)
    assert (report["rows"], report["columns"]) == (400, loans.columns)
    assert all({"kind", "severity", "columns", "message"} <= set(f) for f in report["findings"])


def test_a_seed_repeats_the_files_and_the_summary_is_short(fitted, run, tmp_path):
    result = run("fit", fitted / "loans.csv", "--target", "REPAID", "-o", tmp_path)
    assert contents(tmp_path).items() <= contents(fitted).items()
    assert len(result.stdout.splitlines()) <= 10


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_predict_keeps_order_and_ids_across_batches(
    fitted, loans, run, tmp_path, monkeypatch, suffix
):
    monkeypatch.setattr(_read, "BATCH_CELLS", 500)
    shuffled = loans.drop("repaid").sample(fraction=1, shuffle=True, seed=0)
    shuffled.write_csv(tmp_path / "new.csv", separator=";", decimal_comma=True)
    run("predict", fitted / "model.hardy", tmp_path / "new.csv", "-o", tmp_path / f"p{suffix}")
    model = hardy.load(fitted / "model.hardy")
    no, yes = model.predict_proba(shuffled).T
    expected = shuffled.select(
        "loan_id",
        prediction=pl.Series(model.predict(shuffled).tolist()),
        probability_no=no,
        probability_yes=yes,
    )
    assert_frame_equal(hardy.read_table(tmp_path / f"p{suffix}"), expected)


def test_predict_replays_the_spelling_decided_at_fit(run, write, tmp_path, rng):
    x = rng.uniform(0, 3, 200).round(2)
    lines = [f"{value};{'01' if value > 1.5 else '02'}".replace(".", ",") for value in x]
    run("fit", write("\n".join(["x;y", *lines])), "--target", "y", "-o", tmp_path)
    run(
        "predict",
        tmp_path / "model.hardy",
        write("x;z\n1,001;a\n2,900;b\n"),
        "-o",
        tmp_path / "p.csv",
    )
    assert hardy.read_table(tmp_path / "p.csv")["prediction"].to_list() == ["02", "01"]


def test_suspects_point_to_the_users_rows(loans, run, write, tmp_path):
    richest = loans["income"].arg_max()
    table = loans.clone()
    table[richest, "repaid"], table[0, "repaid"] = "no", None
    text = "Loans, first quarter\n\n" + table.write_csv()
    run("audit", write(text), "--target", "repaid", "-o", tmp_path)
    top = pl.read_csv(tmp_path / "suspects.csv").row(0, named=True)
    assert (top["row"], top["given"], top["suggested"]) == (richest + 1, "no", "yes")
    assert text.splitlines()[top["line"] - 1].startswith(top["loan_id"])
    assert not (tmp_path / "model.hardy").exists()


@pytest.mark.parametrize(("level", "code"), [("info", 1), ("warning", 1), ("serious", 0)])
def test_fail_on(loans, run, tmp_path, level, code):
    loans.with_columns(pl.col("age").fill_null(9999)).write_csv(tmp_path / "t.csv")
    assert run("audit", tmp_path / "t.csv", "--fail-on", level, "-o", tmp_path).exit_code == code
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "does not exist"),
        ("", [], "no rows"),
        ("x,y\n", [], "no rows"),
        ("x,z\n1,a\n5,b\n", [], "no column 'y' for --target"),
        ("x,y\n1,a\n5,a\n", [], "only one class"),
        ("x,y\n1,\n5,?\n", [], "missing in every row"),
        ("x,y\n1,a\n1,b\n", [], "No column is left"),
        ("x,y\n1,a\n5,b\n", ["--task", "regress"], "not numbers"),
        ("x,y\n1,a\n5,b\n", ["--ignore", "x,w"], "no column 'w' for --ignore"),
        ("x,y\n1,a\n5,b\n", ["--weight", "y"], "is the target"),
        ("x,w,y\n1,-1,a\n5,1,b\n", ["--weight", "w"], "negative in 1 row"),
        ("x,w,y\n1,p,a\n5,q,b\n", ["--trusted", "w"], "cannot mark trusted"),
        ("x,w,y\n1,p,a\n5,q,b\n", ["--time", "w"], "neither dates nor numbers"),
        ("x,w,y\n1,p,a\n5,p,b\n", ["--entity", "w"], "one entity"),
        ("x,y\n1,a\n5,b\n", ["--encoding", "klingon"], "unknown"),
        ("x,y\n" + "".join(f"{i % 7},name{i}\n" for i in range(99)), [], "too many for classes"),
    ],
)
def test_bad_input_gets_one_line(run, write, tmp_path, content, options, message):
    table = tmp_path / "absent.csv" if content is None else write(content)
    result = run("fit", table, "--target", "y", *options, "-o", tmp_path / "out")
    assert result.exit_code == 2
    assert message in result.stderr and len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("rows", [2, 5, 12, 30])
@pytest.mark.parametrize("task", ["classify", "regress"])
def test_tiny_tables(loans, run, tmp_path, rows, task):
    loans[:rows].with_columns(y=np.arange(rows) % 2).write_csv(tmp_path / "t.csv")
    options = ["--target", "y", "--task", task, "--subgroups", "region"]
    assert run("fit", tmp_path / "t.csv", *options, "-o", tmp_path).exit_code == 0
    assert (
        run(
            "predict", tmp_path / "model.hardy", tmp_path / "t.csv", "-o", tmp_path / "p.csv"
        ).exit_code
        == 0
    )


def test_no_output_replaces_an_input(fitted, run, tmp_path):
    shutil.copy(fitted / "loans.csv", tmp_path / "suspects.csv")
    (tmp_path / "link.csv").symlink_to(tmp_path / "suspects.csv")
    before = contents(tmp_path)
    for words in (
        ["fit", tmp_path / "suspects.csv", "--target", "repaid", "-o", tmp_path],
        ["predict", fitted / "model.hardy", tmp_path / "link.csv", "-o", tmp_path / "suspects.csv"],
    ):
        assert "would be overwritten" in run(*words).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("failure", "code"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space left"), 2)]
)
def test_a_failed_write_leaves_earlier_outputs_whole(
    fitted, run, tmp_path, monkeypatch, failure, code
):
    shutil.copytree(fitted, tmp_path, dirs_exist_ok=True)
    (tmp_path / "p.csv").write_text("earlier")
    before = contents(tmp_path)

    def fail(*args):
        raise failure

    monkeypatch.setattr("hardy.tables._write._defused", fail)
    table = tmp_path / "loans.csv"
    assert run("fit", table, "--target", "owner", "-o", tmp_path).exit_code == code
    assert (
        run("predict", tmp_path / "model.hardy", table, "-o", tmp_path / "p.csv").exit_code == code
    )
    assert contents(tmp_path) == before


def test_demo(run, tmp_path):
    result = run("demo", "-o", tmp_path)
    assert set(contents(tmp_path)) == OUTPUTS
    assert "relabelled" in result.stdout and "were caught" in result.stdout
    findings = json.loads((tmp_path / "report.json").read_text())["findings"]
    assert "true '>50K' rows are labelled '<=50K'" in findings[0]["message"]


@pytest.mark.parametrize("command", ["fit", "audit", "predict"])
def test_a_kill_while_writing_leaves_the_earlier_outputs(fitted, tmp_path, command):
    folder = shutil.copytree(fitted, tmp_path / "out")
    (folder / "p.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    words = {"predict": ["model.hardy", "loans.csv", "-o", "p.csv"]}.get(
        command, ["loans.csv", "--target", "owner", "-o", "."]
    )
    program = "import os; os.fsync = lambda _: os._exit(9); from hardy.cli import app; app()"
    assert (
        subprocess.run([sys.executable, "-c", program, command, *words], cwd=folder).returncode == 9
    )
    assert {path: path.read_bytes() for path in folder.glob("[!.]*")} == before
