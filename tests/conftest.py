import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from hardy.cli import app


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def loans():
    """A small table with every kind of column, whose target follows from three of them."""
    rng = np.random.default_rng(0)
    n = 400
    income = rng.lognormal(10, 0.5, n).round(2)
    region = rng.choice(["north", "south", "east"], n)
    owner = rng.random(n) < 0.4
    score = 4 * (np.log(income) - 10) + 2 * (region == "north") + owner - 1
    return pl.DataFrame(
        {
            "loan_id": [f"L{i:04}" for i in range(n)],
            "income": income,
            "region": region,
            "owner": owner,
            "age": pl.Series(rng.integers(20, 70, n)).scatter([3, 50], None),
            "repaid": np.where(score + 0.5 * rng.logistic(size=n) > 0, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def run():
    """Run the command line, letting any exception other than an exit reach the test."""
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, loans, run):
    """A folder with `loans.csv` and the outputs of `hardy fit` on it."""
    folder = tmp_path_factory.mktemp("fitted")
    loans.write_csv(folder / "loans.csv")
    result = run("fit", folder / "loans.csv", "--target", "repaid", "-o", folder)
    assert result.exit_code == 0, result.output
    return folder


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def found():
    return lambda report, kind: [finding for finding in report.findings if finding.kind == kind]
