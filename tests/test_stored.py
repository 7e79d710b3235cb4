"""Files of every released format open, and no altered file does worse than raise InputError."""

import json
import random
import re
import runpy
import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from lightgbm.basic import LightGBMError

import hardy
from hardy._features import Features
from hardy.study import Study, run_study
from hardy.study._config import read_config
from hardy.study._ledger import Ledger, as_results

STORED = Path(__file__).with_name("stored")
FIRST = STORED / "format-1"
MAKER = runpy.run_path(str(STORED / "make.py"))
NUMBERS = ["0", "1", "-1", "2", "99", "-99", "4294967296", "1e+308", "nan", "x", ""]


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.hardy")), ids=lambda path: path.stem)
def test_a_stored_model_gives_the_answers_it_gave(path, tmp_path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.name]
    X = MAKER["inputs"](path.parent)[1][expected["inputs"]]
    hardy.save(hardy.load(path), tmp_path / "again.hardy")
    for model in map(hardy.load, (path, tmp_path / "again.hardy")):
        np.testing.assert_allclose(MAKER["answers"](model, X), expected["answers"], 1e-4, 1e-6)


def test_a_stored_study_opens_whole_and_goes_on(tmp_path):
    folder = shutil.copytree(FIRST, tmp_path / "copy") / "study"
    results, ledger = pl.read_parquet(folder / "results.parquet"), Ledger(folder / "fits")
    assert as_results([ledger.read(key) for key in results["key"]]).equals(results)
    assert "logistic" in Study(results, "stored", 0).to_html()
    again = run_study(folder / "study.toml", folder, jobs=1)
    assert again.results["params"].equals(results["params"])
    assert all(ledger.read(key) for key in results["key"])


def test_a_fit_file_that_is_not_one_is_run_again(tmp_path):
    (whole,) = [path.read_bytes() for path in (FIRST / "study/fits").iterdir()][:1]
    record = pl.read_parquet(whole)
    for frame in (record[:0], record.drop("error"), record.with_columns(seconds=pl.lit("x"))):
        frame.write_parquet(tmp_path / "key.parquet")
        assert Ledger(tmp_path).read("key") is None
    for cut in range(0, len(whole), 97):
        (tmp_path / "key.parquet").write_bytes(whole[:cut])
        assert Ledger(tmp_path).read("key") is None


def mutated(text, draw):
    """Change a number, or drop, repeat or shorten a line."""
    lines = text.split("\n")
    at = draw.randrange(len(lines))
    numbers = list(re.finditer(r"-?\d[\d.]*", line := lines[at]))
    if numbers and draw.random() < 0.7:
        start, end = draw.choice(numbers).span()
        lines[at] = line[:start] + draw.choice(NUMBERS) + line[end:]
    else:
        lines[at : at + 1] = draw.choice([[], [line, line], [line[: draw.randint(0, len(line))]]])
    return "\n".join(lines)


def test_an_edit_to_any_entry_is_noticed(tmp_path):
    draw = random.Random(0)
    with zipfile.ZipFile(FIRST / "RobustClassifier.hardy") as archive:
        entries = {name: archive.read(name).decode("latin-1") for name in archive.namelist()}
    for name in [*entries, *["model.json"] * 100]:
        edited = entries | {name: mutated(entries[name], draw)}
        with zipfile.ZipFile(tmp_path / "m.hardy", "w") as archive:
            for entry, text in edited.items():
                archive.writestr(entry, text.encode("latin-1"))
        if edited != entries:
            with pytest.raises(hardy.InputError):
                hardy.load(tmp_path / "m.hardy")
    shutil.unpack_archive(FIRST / "RobustClassifier.hardy", tmp_path / "open", "zip")
    assert hardy.load(shutil.make_archive(tmp_path / "again", "zip", tmp_path / "open")).classes_[1]


def test_no_text_of_trees_can_crash_or_hang_lightgbm(rng):
    X = pl.DataFrame({"kind": rng.choice(list("abcdef"), 400), "size": rng.random(400)})
    model = hardy.trees.BoostedClassifier(n_estimators=2, max_leaves=5)
    trees = model.fit(X, X["kind"].is_in(["a", "d"]) ^ (X["size"] > 0.8)).trees_
    features, draw, outcomes = Features(model.encode(X).values), random.Random(0), []
    assert "cat_threshold" in trees.text
    np.testing.assert_array_equal(trees.unpack().predict(features), trees.predict(features))
    for _ in range(1500):
        altered = type(trees)(mutated(trees.text.partition("end of")[0], draw), 2)
        try:
            outcomes.append(altered.unpack().predict(features).shape)
        except (ValueError, KeyError, LightGBMError):
            outcomes.append(None)
    assert set(outcomes) == {None, (400, 2)}


def test_any_study_file_is_read_or_refused(tmp_path):
    text = (Path(__file__).parents[1] / "benchmarks/tree_study.toml").read_text()
    values = [
        "0",
        "-1",
        "1.5",
        "nan",
        "true",
        '""',
        '"x"',
        "[]",
        "[[]]",
        "{}",
        "[{}]",
        "1979-05-27",
    ]
    values += ["{ model = 1 }", "{ model = [] }", '{ column = "a", is = {} }', '"~nobody-here/a"']
    values += ['"a\\u0000b"', "[" * 2000 + "]" * 2000, "9" * 5000]
    draw, refused = random.Random(0), 0
    settings = list(re.finditer(r"(?m)^\w+ = (.*)$", text))
    keys = ["model", "tables", "sample", "path", "rows", "decimal", "task", "separator", "seeds"]
    for _ in range(300):
        found, value = draw.choice(settings), draw.choice(values)
        line = f"{draw.choice([*keys, *[found[0].split()[0]] * 9])} = {value}"
        edits = [text[: found.start()] + line + text[found.end() :], mutated(text, draw)]
        (tmp_path / "s.toml").write_text(edits[draw.random() < 0.2])
        with pytest.raises(hardy.InputError) as refusal:  # its tables are not there
            run_study(tmp_path / "s.toml", tmp_path / "out")
        refused += "does not exist" not in str(refusal.value)
    assert 50 < refused < 300
    assert read_config(Path(__file__).parents[1] / "benchmarks/tree_study.toml", None).methods
