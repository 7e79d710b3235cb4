"""Input past a stated limit is refused quickly, by a process whose memory is capped."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest

import hardy
from hardy.tables import _read

CAPPED = """
import resource, sys
from hardy.cli import app
import hardy.jobs.examine, hardy.jobs.predict, hardy.study
held = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (held + 2**30, held + 2**30))
for words in sys.argv[1:]:
    print(app(words.split(), standalone_mode=False), file=sys.stderr)
"""


def swollen(path, name, content, claimed):
    """An archive whose directory says how much one entry unpacks to."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, content)
        archive.getinfo(name).file_size = claimed


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_each_limit_is_a_refusal_and_not_a_crash(tmp_path):
    def members(head, block, times):  # a gzip file may be many joined together
        return gzip.compress(head) + gzip.compress(block) * times

    (tmp_path / "line.csv.gz").write_bytes(members(b"a,b\n", b"1" * 2**24, 500))
    (tmp_path / "line.jsonl.gz").write_bytes(members(b"", b"[" * 2**24, 500))
    (tmp_path / "wide.csv.gz").write_bytes(members(b"", b"1," * 2**21 + b"1\n", 500))
    rows = "".join(
        ",".join(map(str, row)) + "\n"
        for row in np.random.default_rng(0).integers(9, size=(200, 20))
    )
    (tmp_path / "tall.csv.gz").write_bytes(members(b"", rows.encode() * 500, 2000))
    (tmp_path / "wide.jsonl").write_text(json.dumps({f"k{j}": 1 for j in range(100_001)}))
    (tmp_path / "classes.csv").write_text(
        "x,y\n" + "".join(f"{i},c{i % 501}\n" for i in range(2000))
    )
    swollen(tmp_path / "book.xlsx", "xl/workbook.xml", "<a/>", 5 * 2**30)
    swollen(tmp_path / "large.hardy", "model.json", "{}", 5 * 2**30)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (2**34,)}
    )
    with zipfile.ZipFile(tmp_path / "array.hardy", "w") as archive:
        archive.writestr("model.json", '{"format": 1, "model": {"file": "0.npy"}}')
        archive.writestr("0.npy", header.getvalue())
    grid = "\n".join(f"p{j} = {list(range(10))}" for j in range(12))
    (tmp_path / "study.toml").write_text(
        f'[tables.t]\npath = "t.csv"\ntarget = "y"\nsubgroups = "g"\n[methods.forest]\n{grid}'
    )
    refusals = {
        "audit line.csv.gz": "over 10,000,000 characters",
        "audit line.jsonl.gz": "over 10,000,000 characters",
        "audit wide.csv.gz": "at most 100,000",
        "audit wide.jsonl": "at most 100,000",
        "audit tall.csv.gz": "over 2,000,000,000 cells",
        "audit book.xlsx": "unpacks to over 4 GB",
        "fit classes.csv --target y": "at most 500",
        "predict large.hardy classes.csv": "unpacks to over 4 GB",
        "predict array.hardy classes.csv": "damaged",
        "study study.toml": "100,000 or less",
    }
    commands = [f"{words} -o out" for words in refusals]
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *commands], cwd=tmp_path, capture_output=True, text=True
    )
    lines = done.stderr.splitlines()
    assert lines[1::2] == ["2"] * len(refusals), done.stderr
    for line, cause in zip(lines[::2], refusals.values(), strict=True):
        assert cause in line


def test_a_large_file_reads_as_a_small_one_does(tmp_path, rng, monkeypatch):
    n = 600
    late = np.arange(n) > 500
    cells = {
        "whole": rng.integers(-5, 5, n).astype(str),
        "real": [f"{value:.6f}" for value in rng.normal(size=n)],
        "gaps": np.where(rng.random(n) < 0.2, "", rng.normal(size=n).astype(str)),
        "postcode": np.where(late, "01234", "98765"),
        "turns_real": np.where(late, "2.5", "2"),
        "marked": np.where(late, "NA", rng.normal(size=n).astype(str)),
        "turns_text": np.where(late, rng.choice(list("abcde"), n), "7"),
        "account": [str(10**19 + i) for i in range(n)],
        "sale date": rng.integers(44000, 45000, n).astype(str),
    }
    pl.DataFrame(cells).write_csv(path := tmp_path / "t.csv")
    small = hardy.read_table(path)
    monkeypatch.setattr(_read, "LARGE_CELLS", 0)
    monkeypatch.setattr(_read, "BATCH_CELLS", 900)
    assert hardy.read_table(path).equals(small)
    assert hardy.read_table(path).schema == small.schema
    assert _read.as_table(path).columns["real"].dtype == pl.Float64
