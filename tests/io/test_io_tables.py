"""A table reads alike however it was saved, and its features keep their meaning."""

import csv
import io
import sys

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from pandas.testing import assert_frame_equal

from permlearn.io import read_rankings
from permlearn.io._features import read_features

CLEAN = "id,name,size,L1,L2,L3\n007,Zoë,1.5,1,2,3\n008,NA,0.25,2,,1\n009,Al Lee,-3,3,1,2\n"
HEADER, ROWS = CLEAN.split("\n", 1)
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "decomposed accents": lambda text: text.replace("ë", "e\u0308"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: '"' + text[:-1].replace(",", '","').replace("\n", '"\n"') + '"',
    "blank rows": lambda text: text.replace("\n008", "\n\n,,,,,\n  \n008") + "\n,,,,,\n",
    "bare separators": lambda text: text + ",,,,,\n",
    "title": lambda text: "Survey, spring\n\n" + text,
    "padded title": lambda text: "Survey,,,,,\n" + text,
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "trailing separator on rows": lambda text: text.replace("2\n", "2,\n"),
    "row of types": lambda text: text.replace("L3\n", "L3\n" + "STRING," * 5 + "NUMERIC\n\n"),
}


def read(content, **options):
    return read_rankings(
        io.BytesIO(content.encode() if isinstance(content, str) else content), **options
    )


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for name, text in sheets.items():
        page = book.create_sheet(name)
        for row in csv.reader(io.StringIO(text)):
            page.append([float(c) if c in ("1", "2", "3", "1.5") else c or None for c in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def assert_same(left, right):
    assert_frame_equal(left.rankings, right.rankings)
    assert_frame_equal(left.features, right.features)


def test_the_clean_file():
    data = read(CLEAN)
    np.testing.assert_array_equal(data.rankings, [[1, 2, 3], [2, np.nan, 1], [3, 1, 2]])
    assert data.features.to_dict("list") == {
        "id": ["007", "008", "009"],
        "name": ["Zoë", "NA", "Al Lee"],
        "size": [1.5, 0.25, -3],
    }


@pytest.mark.parametrize("repeats", [1, 100])  # Long columns are stored as dictionaries.
@pytest.mark.parametrize("how", SAVED)
def test_ways_of_saving(how, repeats):
    text = f"{HEADER}\n{ROWS * repeats}"
    assert_same(read(SAVED[how](text)), read(text))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("items", [["кофе", "чай"], ["珈琲", "紅茶"], ["Ann’s", "€5"]])
@pytest.mark.parametrize("n_rows", [3, 500])
def test_wide_encodings_without_a_mark(encoding, items, n_rows):
    text = "age,ranking\n" + f"31,{'>'.join(items)}\n" * n_rows
    assert read(text.encode(encoding)).rankings.to_dict("list") == {
        item: [rank] * n_rows for rank, item in enumerate(items, 1)
    }


def test_paths_and_open_files(tmp_path):
    path = tmp_path / "misnamed.xlsx"
    path.write_text(CLEAN, encoding="utf-8-sig")
    with path.open(encoding="utf-8") as text, path.open("rb") as binary:
        for source in (path, str(path), text, binary):
            assert_same(read_rankings(source), read(CLEAN))
        assert not text.closed


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,5", "2"], [1234.5, 2]),
        (["1,234.5", "2"], [1234.5, 2]),
        (["1\u00a0234,5", "−2"], [1234.5, -2]),
        (["1,234", "2"], [1.234, 2]),
        (["N/A", "2"], [np.nan, 2]),
        (["about 3", "2"], ["about 3", "2"]),
        (["12345678901234567890", "2"], ["12345678901234567890", "2"]),
    ],
)
def test_feature_cells(cells, expected):
    features = read("x;r\n" + "".join(f"{cell};a>b\n" for cell in cells)).features
    assert_frame_equal(features, pd.DataFrame({"x": expected}))


@pytest.mark.parametrize("last", ["007", "many", "12345678901234567890"])
def test_text_far_down_a_column_of_numbers(last):
    cells = [*map(str, range(500)), last]
    assert read("x,r\n" + "".join(f"{c},a>b\n" for c in cells)).features["x"].tolist() == cells


@pytest.mark.parametrize("n_before", [2, 500])
@pytest.mark.parametrize("row", ["1,2", "1,2,3,4", '1,"2,3', "1,x,3"])
def test_a_bad_row_is_named(row, n_before):
    with pytest.raises(ValueError, match=rf"Line {n_before + 2}\b"):
        read("L1,L2,L3\n" + "1,2,3\n" * n_before + f"{row}\n3,2,1\n")


def test_line_numbers_count_breaks_inside_cells():
    with pytest.raises(ValueError, match="Line 4: 'x'"):
        read('note,L1,L2\n"two\nlines",1,2\nok,x,1\n')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"L1,L2\n", "no rows"),
        (b"\xd0\xcf\x11\xe0", "Save it as CSV or xlsx"),
        (CLEAN.encode() + "010,Zoë".encode()[:-1], "cannot be decoded.*encoding="),
    ],
)
def test_unreadable_files(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_workbooks():
    assert_same(read(workbook(Notes="About\nAsked in May", Data="Title\n\n" + CLEAN)), read(CLEAN))
    both = workbook(May=CLEAN, June="r\na>b")
    assert_same(read(both, sheet="may"), read(CLEAN))
    for content, options, message in [
        (both, {}, "'May', 'June'.*sheet="),
        (both, {"sheet": "July"}, "'May', 'June'.*sheet="),
        (both[:500], {}, "not a readable xlsx"),
        (workbook(Data="L1,L2\n\n1,x\n1,2"), {}, "Line 3: 'x'"),
        (workbook(Data="L1,L2\n1,=1+1"), {}, "B2 holds the formula"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(content, **options)


def test_a_workbook_without_openpyxl(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match="excel extra"):
        read(b"PK\x03\x04")


def test_new_features_follow_the_training_ones():
    like = read(CLEAN).features
    new = read_features(io.StringIO("SIZE ;extra;Name;id\n2,5;x;12;10\n;y;Bo;11\n"), like)
    expected = {"id": ["10", "11"], "name": ["12", "Bo"], "size": [2.5, np.nan]}
    assert_frame_equal(new, pd.DataFrame(expected))
    assert_frame_equal(read_features(io.StringIO(CLEAN), like), like)
    with pytest.raises(ValueError, match="no column 'size'"):
        read_features(io.StringIO("id,name\n1,Bo\n"), like)
    with pytest.raises(ValueError, match="Line 2: 'big' in column 'size' is not a number"):
        read_features(io.StringIO("id,name,size\n1,Bo,big\n"), like)


def test_names_that_look_like_decimals_stay_as_written():
    text = "rank1,rank2\n" + "1.1,1.10\n1.10,1.1\n" * 150 + ",\n"
    assert list(read(text, layout="positions").rankings.columns) == ["1.1", "1.10"]
    new = read_features(io.StringIO(text), pd.DataFrame({"rank2": ["1.1"]}))
    assert new["rank2"].tolist() == ["1.10", "1.1"] * 150


@pytest.mark.parametrize("layout", ["long", "ranks", "order"])
def test_a_file_of_many_blocks_reads_as_one(rng, monkeypatch, layout):
    ranks = rng.random((300, 3)).argsort(axis=1) + 1
    towns = rng.choice(["north", "south"], 300)
    if layout == "long":
        lines = ["ranker,item,rank,town"]
        lines += [f"{i},L{j + 1},{rank},{towns[i]}" for (i, j), rank in np.ndenumerate(ranks)]
    else:
        cells = [",".join(map(str, row)) for row in ranks]
        if layout == "order":
            cells = [">".join(f"L{j + 1}" for j in row.argsort()) for row in ranks]
        header = "ranking" if layout == "order" else "L1,L2,L3"
        lines = [f"{header},town", *map(",".join, zip(cells, towns, strict=True))]
    monkeypatch.setattr("permlearn.io._formats.delimited._PIECE_BYTES", 256)
    monkeypatch.setattr("permlearn.io._formats.delimited._BYTES_PER_COLUMN", 1)
    monkeypatch.setattr("permlearn.io._formats.rows._ROWS_PER_PART", 250)
    data = read_rankings(io.StringIO("\n".join(lines)))
    assert data.rankings.to_numpy().tolist() == ranks.tolist()
    assert data.features["town"].tolist() == towns.tolist()


def test_a_stray_cell_far_from_a_single_column_is_ignored(tmp_path):
    book = Workbook()
    for row in ["ranking", "a>b", "b>a", "a>b"]:
        book.active.append([row])
    book.active["XFD2"] = "note"
    book.save(tmp_path / "stray.xlsx")
    assert read_rankings(tmp_path / "stray.xlsx").rankings["a"].tolist() == [1, 2, 1]
