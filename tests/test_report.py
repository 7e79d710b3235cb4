import csv
import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

import hardy

MARKUP = "<script>document.title='ran'</script><img src=x>$\\frac{{ 7*7 }}$"
FORMULAS = ["=1+1", "@SUM(A1)", "+cmd|' /C x'!A0", "-2+3"]


@pytest.fixture(scope="module")
def hostile(loans):
    labels = pl.col("repaid").replace({"yes": MARKUP, "no": FORMULAS[0]})
    return loans.with_columns(
        labels,
        pl.Series("loan_id", [f"{FORMULAS[i % 4]} {i}" for i in range(400)]),
        pl.col("region").replace({"north": MARKUP + "x" * 500}),
        pl.col("age").fill_null(9999),
    ).rename({"age": "=age" + MARKUP, "region": "region" + MARKUP})


@pytest.fixture(scope="module")
def report(hostile):
    return hardy.audit(hostile, "repaid", subgroups=["region" + MARKUP, "owner"])


def test_the_page_in_a_browser(report, tmp_path):
    """It shows every picture, fits a phone, and turns none of the user's text into markup."""
    browser = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if browser is None:
        pytest.skip("needs Chromium on PATH")
    probe = """<script>onload = () => {
        const page = frames[0].document, root = page.documentElement;
        document.body.textContent = JSON.stringify({
            title: page.title, text: page.body.innerText, scripts: page.scripts.length,
            pictures: [...page.images].map(image => image.naturalWidth > 0),
            overflow: root.scrollWidth - root.clientWidth,
        })}</script>"""
    frame = f'<iframe width=375 srcdoc="{html.escape(report.to_html())}"></iframe>'
    (tmp_path / "page.html").write_text(f"<meta charset=utf-8><body>{frame}{probe}", "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/user",
    ]
    dom = subprocess.run(
        [*command, (tmp_path / "page.html").as_uri()], capture_output=True, timeout=90
    ).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom.decode(), re.S)[1]))

    assert (seen["scripts"], seen["overflow"]) == (0, 0)
    assert len(seen["pictures"]) >= 3 and all(seen["pictures"])
    assert "<script>document.title" in seen["text"] and seen["title"] != "ran"
    order = [seen["text"].index(part) for part in ("This table", "Findings", "beside a plain")]
    assert order == sorted(order)


def test_the_page_needs_no_network_and_is_isolated_in_a_notebook(report):
    assert not re.search(r'(src|href)="(?!data:)', report.to_html())
    assert report._repr_html_().startswith("<iframe sandbox")
    assert "<h1>" not in report._repr_html_()


def test_no_csv_cell_is_a_formula(hostile, run, tmp_path):
    hostile.write_parquet(tmp_path / "t.parquet")
    run("fit", tmp_path / "t.parquet", "--target", "repaid", "-o", tmp_path)
    run("predict", tmp_path / "model.hardy", tmp_path / "t.parquet", "-o", tmp_path / "p.csv")
    for name in ("suspects.csv", "p.csv"):
        with (tmp_path / name).open(newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell.startswith(("=", "@", "+", "-"))]


def test_the_page_stays_small_however_much_is_wrong(rng):
    values = rng.normal(size=(3000, 300))
    values[:5] = 9999
    table = pl.DataFrame(values, [f"{j}{'x' * 2000}" for j in range(300)])
    report = hardy.audit(table)
    assert len(report.findings) > 300
    assert len(report.to_html().encode()) < 500_000


def test_it_says_when_the_plain_model_is_as_good(rng):
    x = rng.choice([-1.0, 1.0], 300) * rng.uniform(1, 2, 300)
    report = hardy.audit({"x": x, "y": np.where(x > 0, "a", "b")}, "y")
    assert "A plain model is as good" in report.verdict


def test_save(report, tmp_path):
    report.save(tmp_path / "one.html")
    report.save(tmp_path / "all")
    assert (tmp_path / "one.html").read_bytes() == (tmp_path / "all/report.html").read_bytes()
    assert json.loads((tmp_path / "all/report.json").read_text()) == report.to_dict()


def test_noise_subgroups_and_a_deployment_give_one_model_and_steps_to_take(rng, run, tmp_path):
    def people(n, older):
        age, debt, is_rare = rng.normal(older, 1, n), rng.normal(size=n), rng.random(n) < 0.2
        repaid = 3 * (age - debt) - 4 * is_rare + rng.logistic(size=n) > 0
        return pl.DataFrame({"age": age, "{debt}": debt, "rare": is_rare, "repaid": repaid})

    train, deploy = people(3000, 0), people(1500, 1)
    missed = pl.col("repaid") & pl.Series(rng.random(3000) > 0.3)
    coded = train["{debt}"].clone().scatter(range(60), -999)
    train.with_columns(missed, coded).write_csv(tmp_path / "train.csv")
    deploy.drop("repaid").write_csv(tmp_path / "deploy.csv")
    roles = ["--target", "repaid", "--subgroups", "rare", "--keep", "rare", "--goal", "worst-class"]
    run("fit", tmp_path / "train.csv", *roles, "--deploy", tmp_path / "deploy.csv", "-o", tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert {"suspect-labels", "shift", "fill-value"} <= {f["kind"] for f in report["findings"]}
    assert "suspects.csv" in report["next_steps"][0]
    assert any("odd values in '{debt}'" in step for step in report["next_steps"])
    predicted = hardy.load(tmp_path / "model.hardy").predict(deploy) == "true"
    cells = deploy.with_columns(right=pl.col("repaid") == predicted).group_by("rare", "repaid")
    assert cells.mean()["right"].min() > 0.7
