import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import hardy
from hardy.linear import DRORegressor
from hardy.risks import CVaR, Trimmed
from hardy.trees import BoostedRegressor


@pytest.mark.parametrize(
    ("model", "target", "method"),
    [
        (hardy.RobustClassifier(), "repaid", "predict_proba"),
        (hardy.RobustRegressor(categorical=["owner"]), "income", "predict"),
        (BoostedRegressor(Trimmed(CVaR(0.9))), "income", "predict"),
    ],
)
def test_a_new_process_predicts_identically(tmp_path, loans, model, target, method):
    loans.write_parquet(tmp_path / "t.parquet")
    hardy.save(model.fit(loans.drop(target, "loan_id"), loans[target]), tmp_path / "m.hardy")
    code = f"import hardy, numpy; numpy.save('p', hardy.load('m.hardy').{method}('t.parquet'))"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert_array_equal(np.load(tmp_path / "p.npy"), getattr(model, method)(loans))
    assert repr(hardy.load(tmp_path / "m.hardy")) == repr(model)


def test_the_command_line_takes_any_saved_model(tmp_path, fitted, loans, run):
    model = BoostedRegressor().fit(loans.select("region", "age"), loans["income"])
    hardy.save(model, tmp_path / "m.hardy")
    run("predict", tmp_path / "m.hardy", fitted / "loans.csv", "-o", tmp_path / "p.csv")
    assert_array_equal(hardy.read_table(tmp_path / "p.csv")["prediction"], model.predict(loans))


def test_a_model_of_arrays_is_for_python_alone(tmp_path, fitted, run):
    hardy.save(DRORegressor().fit([[0], [1], [2]], [0, 1, 2]), tmp_path / "m.hardy")
    result = run("predict", tmp_path / "m.hardy", fitted / "loans.csv", "-o", tmp_path / "p.csv")
    assert (result.exit_code, "use hardy.load" in result.output) == (2, True)


def test_the_file_holds_no_pickle_and_no_rows(fitted):
    with zipfile.ZipFile(fitted / "model.hardy") as archive:
        for name in archive.namelist():
            assert b"L0007" not in archive.read(name)
            if name.endswith(".npy"):
                np.load(archive.open(name), allow_pickle=False)
            else:
                assert name.endswith((".json", ".txt"))


def test_damage_anywhere_gives_a_clear_error_or_the_same_model(fitted, loans, write, rng):
    whole = (fitted / "model.hardy").read_bytes()
    expected = hardy.load(fitted / "model.hardy").predict_proba(loans[:5])
    for at in [*rng.integers(len(whole), size=40), *range(len(whole) - 400, len(whole), 7)]:
        for broken in (whole[:at], whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]):
            try:
                model = hardy.load(write(broken, "m.hardy"))
            except hardy.InputError as error:
                assert "damaged" in str(error) or "4 GB" in str(error)
            else:
                assert_array_equal(model.predict_proba(loans[:5]), expected)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"format": 2, "model": None}, "upgrade hardy"),
        ({"format": 1, "model": {"type": "Popen", "params": {}}}, "not a hardy model"),
        ({"format": 1, "model": 3}, "not a hardy model"),
        ([], "not a hardy model"),
    ],
)
def test_foreign_files(tmp_path, manifest, message):
    with zipfile.ZipFile(tmp_path / "m.hardy", "w") as archive:
        archive.writestr("model.json", json.dumps(manifest))
    with pytest.raises(hardy.InputError, match=message):
        hardy.load(tmp_path / "m.hardy")


def test_a_refused_save_keeps_the_earlier_file(write):
    path = write("earlier", "m.hardy")
    with pytest.raises(hardy.InputError, match="joblib"):
        hardy.save(Ridge().fit([[0], [1]], [0, 1]), path)
    with pytest.raises(NotFittedError):
        hardy.save(hardy.RobustClassifier(), path)
    assert [p.read_text() for p in path.parent.iterdir()] == ["earlier"]
