"""Files as people save them give the clean file's table, or an error that names the cure."""

import gzip
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import hardy
from hardy.tables import _read

CLEAN = """id,name,amount,day
1,Zoë,1234.5,2024-01-15
2,"Lee, B",0.25,2024-02-03
3,Ann,12000,2024-03-04
"""
TABLE = pl.DataFrame(
    {
        "id": [1, 2, 3],
        "name": ["Zoë", "Lee, B", "Ann"],
        "amount": [1234.5, 0.25, 12000],
        "day": [date(2024, 1, 15), date(2024, 2, 3), date(2024, 3, 4)],
    }
)
SEMICOLONS = """id;name;amount;day
1;Zoë;1.234,5;15.01.2024
2;Lee, B;0,25;03.02.2024
3;Ann;12.000;04.03.2024
"""


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("\n2,", "\n\n  \n,,,\n2,") + "\n\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", ", ").replace("Lee,  B", "Lee, B"),
        CLEAN.replace("ë", "e\u0308"),
        CLEAN.replace("1234.5", '"1,234.5"').replace("12000", '"12,000"'),
        CLEAN.replace("1234.5", "1.2345e3"),
        CLEAN.replace("2024-01-15", "15 Jan 2024").replace("2024-02-03", '"February 3, 2024"'),
        CLEAN.replace("2024-01-15", "1/15/24").replace("2024-02-03", "2/3/24"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", "|"),
        SEMICOLONS.replace("1.234,5", "1\u00a0234,5 €").replace("0,25", "0,25 €"),
    ],
)
def test_spellings_of_one_table(write, content):
    assert_frame_equal(hardy.read_table(write(content)), TABLE)


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("Loans report,,,\n,,,\n" + CLEAN, "Loans report"),
        ("# Exported: 2024-05-01\n# By: billing\n" + CLEAN, "2 lines above"),
        ("sep=;\n" + SEMICOLONS, "above the header"),
        ("Who,,What,\n" + CLEAN, "Who What"),
        (CLEAN.replace("day\n", "day\n,,EUR,\n"), "units"),
        (CLEAN + "Total,,13234.75,\n", "line 5: 'Total"),
        (CLEAN + "Source: billing\n", "below the table"),
        (CLEAN.replace("\n3,", "\nid,name,amount,day\n3,"), "repeating the header"),
    ],
)
def test_lines_that_are_not_data_are_named(write, content, told):
    with pytest.warns(UserWarning, match=told):
        assert_frame_equal(hardy.read_table(write(content)), TABLE)


def test_other_formats(tmp_path, write):
    TABLE.write_parquet(tmp_path / "t.parquet")
    TABLE.write_ndjson(tmp_path / "t.jsonl")
    TABLE.write_excel(tmp_path / "t.XLSX")
    write(gzip.compress(CLEAN.encode()), "t.csv.gz")
    for name in ("t.parquet", "t.jsonl", "t.XLSX", "t.csv.gz"):
        assert_frame_equal(hardy.read_table(tmp_path / name), TABLE)


@pytest.mark.parametrize(
    ("content", "option", "settled", "first"),
    [
        (
            "a,b\n01/02/2024,1\n03/04/2024,2\n",
            "--date-order",
            {"date_order": "dmy"},
            date(2024, 2, 1),
        ),
        (
            "a,b\n01/02/2024,1\n03/04/2024,2\n",
            "--date-order",
            {"date_order": "mdy"},
            date(2024, 1, 2),
        ),
        ("a;b\n1,234;1\n5,678;2\n", "--decimal", {"decimal": ","}, 1.234),
        ("a;b\n1,234;1\n5,678;2\n", "--decimal", {"decimal": "."}, 1234),
        ("a,b\nZoë,1\nAnn,2\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, "Zoë"),
    ],
)
def test_ambiguity_is_refused_until_settled(write, content, option, settled, first):
    with pytest.raises(hardy.InputError, match=option):
        hardy.read_table(write(content))
    assert hardy.read_table(write(content), **settled)["a"][0] == first


def test_one_column_settles_another(write):
    table = hardy.read_table(write("a;b;c;d\n1.234;0,5;01/02/2024;25/02/2024\n"))
    assert table.row(0) == (1234, 0.5, date(2024, 2, 1), date(2024, 2, 25))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "no rows"),
        ("a,b\n", "t.csv", "no rows"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "t.csv", "Line 4 has 3 cells"),
        ('a,b\n1,x\n2,"open\n3,y\n', "t.csv", "Line 3 has a quotation mark"),
        ("by,me\na,b\n1,2\n3,4\n5,6\n", "t.csv", "--header-row"),
        ('{"a": 1}\n[2]\n', "t.jsonl", "Line 2"),
        ("not a workbook", "t.xlsx", "not a readable workbook"),
        ("not parquet", "t.parquet", "damaged"),
        (gzip.compress(CLEAN.encode())[:-12], "t.csv.gz", "damaged"),
    ],
)
def test_broken_files(write, content, name, message):
    with pytest.raises(hardy.InputError, match=message):
        hardy.read_table(write(content, name))


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ("25, Private, ?\n38, Private, 7\n28, Local, 9\n", ["column_1", "column_2", "column_3"], 3),
        ("A11 6 A34\nA12 48 A32\nA14 12 A34\n", ["column_1", "column_2", "column_3"], 3),
        ("1,2\n3,4\n", ["column_1", "column_2"], 2),
        ("name,2019,2020\nx,5,3\ny,7,2\n", ["name", "2019", "2020"], 2),
        ("0,1,2\n5,3,9\n7,2,4\n", ["0", "1", "2"], 2),
        ("text,label\ngood film,pos\nbad film,neg\n", ["text", "label"], 2),
        ("review\nit was good, really\nbad\nso so\n", ["review"], 3),
        (",a\n0,5\n1,3\n", ["column_1", "a"], 2),
        ("a,b\nr1,5,3\nr2,7,2\n", ["column_1", "a", "b"], 2),
        ("a,a,a_2\n5,3,9\n", ["a", "a_3", "a_2"], 1),
        ('t\tn\n"Hi" he said\t5\nplain\t3\nmore\t2\n', ["t", "n"], 3),
    ],
)
def test_headers(write, content, columns, rows):
    table = hardy.read_table(write(content))
    assert (table.columns, table.height) == (columns, rows)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "?", "NA", "n/a", "#DIV/0!", "3"], [1, None, None, None, None, 3]),
        (["None", "Norm", "?"], ["None", "Norm", None]),
        (["NA", "FR", "DE"], ["NA", "FR", "DE"]),
        (["01234", "90210"], ["01234", "90210"]),
        (["12345678901234567", "1"], [12345678901234567, 1]),
        (["TRUE", "false", ""], [True, False, None]),
        (["5%", "7.5%"], [5, 7.5]),
        (["5 kg", "7 lb"], ["5 kg", "7 lb"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["5", "about 6", "7"], ["5", "about 6", "7"]),
        (["2024-01-02T03:04:05+02:00"], [datetime(2024, 1, 2, 1, 4, 5)]),
        (["1/13/2024 3:04 PM"], [datetime(2024, 1, 13, 15, 4)]),
    ],
)
def test_cells(write, cells, values):
    content = "n,x\n" + "".join(f"{i * i},{cell}\n" for i, cell in enumerate(cells))
    assert hardy.read_table(write(content))["x"].to_list() == values


def test_late_cells_decide_the_type(write, monkeypatch):
    monkeypatch.setattr(_read, "BATCH_CELLS", 500)
    table = hardy.read_table(write("a,b\n" + "3,x\n" * 30_000 + "2.7,y\n"))
    assert (table.height, table.row(-1)) == (30_001, (2.7, "y"))


def test_short_rows_are_padded_and_named(write):
    with pytest.warns(UserWarning, match="line 3"):
        table = hardy.read_table(write("a,b,c\n1,5,3\n4,2\n7,1,9\n6,6,2\n"))
    assert table.row(1) == (4, 2, None)


def test_json_keys_may_nest_and_appear_late(write, monkeypatch):
    monkeypatch.setattr(_read, "JSON_BATCH_ROWS", 1)
    table = hardy.read_table(write('{"a": {"b": 1}}\n{"a": {"b": 2}, "c": "x"}\n', "t.jsonl"))
    assert table.to_dict(as_series=False) == {"a.b": [1, 2], "c": [None, "x"]}


def test_sheets(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "one.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "See the next sheet")
        TABLE.write_excel(book, "Data", position="B3")
    assert_frame_equal(hardy.read_table(tmp_path / "one.xlsx"), TABLE)

    with xlsxwriter.Workbook(tmp_path / "two.xlsx") as book:
        TABLE.write_excel(book, "Old")
        TABLE.reverse().write_excel(book, "New")
    with pytest.raises(hardy.InputError, match="--sheet"):
        hardy.read_table(tmp_path / "two.xlsx")
    assert_frame_equal(hardy.read_table(tmp_path / "two.xlsx", sheet="New"), TABLE.reverse())
