"""JSON, Parquet, compressed files and other libraries' tables; and the formats' fine print."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow import parquet

from permlearn.exceptions import BadCellError
from permlearn.io import read_rankings
from permlearn.io._formats import json_text
from permlearn.rankings import to_orderings

FRAME = pd.DataFrame({"winner": ["007", "NA"], "loser": ["NA", "é"], "size": [1.5, 2]})
LISTS = pd.DataFrame({"ranking": [["b", "a", "c"], ["c", "a"]], "turns": [[{"x": 1}], []]})
FORMS = {
    "records": lambda t: t.to_json(orient="records", indent=1),
    "lines": lambda t: t.to_json(orient="records", lines=True),
    "columns": lambda t: t.to_json(),
    "split": lambda t: t.to_json(orient="split"),
    "wrapped": lambda t: json.dumps({"version": 1, "votes": t.to_dict("records")}),
    "utf-16": lambda t: t.to_json(orient="records", force_ascii=False).encode("utf-16"),
    "parquet": lambda t: t.to_parquet(),
    "gz": lambda t: gzip.compress(t.to_csv(index=False).encode()),
    "bz2": lambda t: bz2.compress(t.to_json(orient="records", lines=True).encode()),
    "xz": lambda t: lzma.compress(t.to_csv(index=False).encode()),
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "arrow types": lambda t: pa.table(t).to_pandas(types_mapper=pd.ArrowDtype),
}


def read(source, **options):
    source = source.encode() if isinstance(source, str) else source
    return read_rankings(io.BytesIO(source) if isinstance(source, bytes) else source, **options)


@pytest.mark.parametrize("write", FORMS.values(), ids=FORMS)
def test_every_form_reads_as_the_table(write):
    data = read(write(FRAME))
    assert to_orderings(data.rankings) == [["007", "NA"], ["NA", "é"]]
    assert data.features["size"].tolist() == [1.5, 2]
    assert to_orderings(read(write(LISTS)).rankings) == LISTS["ranking"].tolist()


@pytest.mark.parametrize("cell", ["['a b' 'c']", "['a b', 'c']", '["a b",null,"c"]'])
def test_a_list_in_a_cell(cell):
    assert to_orderings(read(pd.DataFrame({"order": [cell]})).rankings) == [["a b", "c"]]


def test_a_cell_is_never_run(tmp_path):
    cells = ["['a', 'b']", "['b', 'a']", f"[open({str(tmp_path / 'made')!r}, 'w')]"]
    with pytest.raises(ValueError, match=r"Row 2: .* is not a list"):
        read(pd.DataFrame({"order": cells}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"winner": "a", "loser": "b"}\n{"winner": "a", "los', "Line 2, character 21"),
        ('[{"a": ' + "[" * 150 + "]" * 150 + "}]", "more than 100 levels"),
        ("[" * 10**6, "more than 100 levels"),
        ('[{"a": 1}, 2]', "Row 1 of the JSON"),
        (gzip.compress(b"winner,loser\na,b\n")[:-9], "compressed file is damaged"),
        (FRAME.to_parquet()[:-20], "Parquet file cannot be read"),
        ("L1,L2,note\n" + "1,2,x\n" * 900 + '2,1,"Best" film\n', "Line 902"),
    ],
    ids=range(7),
)
def test_damage_is_named(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_data_that_expand_past_the_memory_limit_are_refused(monkeypatch):
    monkeypatch.setattr("permlearn._utils.memory.available_memory", lambda: 3 * 10**8)
    repeated = pa.DictionaryArray.from_arrays(np.zeros(5000, np.int32), ["x" * 10**6])
    parquet.write_table(pa.table({"text": repeated}), columnar := io.BytesIO(), store_schema=False)
    with zipfile.ZipFile(book := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(4 * 10**7))
    for content in (gzip.compress(bytes(10**7)) * 1000, columnar.getvalue(), book.getvalue()):
        with pytest.raises(MemoryError, match="GB of memory"):
            read(content)


def workbook(rows, merge=None, edit=lambda xml: xml):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    if merge:
        book.active.merge_cells(merge)
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(edited := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(
                name,
                edit(source.read(name))
                if "xl/work" in name and "rels" not in name
                else source.read(name),
            )
    return edited.getvalue()


def test_workbooks_whose_xml_has_prefixes():
    def prefixed(xml):
        return re.sub(rb"<(/?)(?![?/])", rb"<\1x:", xml).replace(b'xmlns="', b'xmlns:x="')

    rows = [["L1", "L2", "L3"], [1, None, 2], [1, 2, 3]]
    assert read(workbook(rows, "A2:B2", prefixed)).rankings.iloc[0].tolist() == [1, 1, 2]
    with pytest.raises(ValueError, match="C4 holds the formula"):
        read(workbook([*rows, [1, 2, "=1+2"]], edit=prefixed))
    with pytest.raises(ValueError, match="Strict Open XML"):
        read(workbook(rows, edit=lambda xml: xml.replace(b"/2006/", b"/")))


def test_a_workbook_s_numbers_keep_their_value():
    data = read(
        workbook([[0.125, "b", "x", "y"], [1, 2, 1.234, 1.234], [2, 1, "2,5", 2]]),
        columns=["0.125", "b"],
    )
    assert data.features.to_dict("list") == {"x": [1.234, 2.5], "y": [1.234, 2]}


def test_the_fine_print_of_text():
    assert read('L1,L2,note\n2,1,"say ""hi"" , ok" \n').features["note"][0] == 'say "hi" , ok'
    assert (
        list(read("ranking\na>社会\nb>社会".encode("utf-16-be"), encoding="utf-16-be").rankings)[-1]
        == "社会"
    )


@pytest.mark.parametrize(
    "row", ["08 A>B>C {1.125}", "8\t\tA > B > C\t{1.125}", "8,A>B|B>C,{1.125}"]
)
def test_the_fine_print_of_arff(row):
    head = "@relation r\n@attribute x numeric\n@attribute L RANKING {A,B,C}\n@data\n"
    data = read(head + row)
    assert (data.features["x"][0], *data.rankings.iloc[0], *data.weights) == (8, 1, 2, 3, 1.125)
    with pytest.raises(ValueError, match=r"Line 5: .* partial order"):
        read(head + "8,A>B|A>C")


def test_the_fine_print_of_frames():
    first = pd.Series([np.float64(1), np.float64(2)], dtype=object)
    frame = pd.DataFrame({"1st choice": first, "2nd choice": pd.arrays.SparseArray([2, 1])})
    frame["tags"] = pd.Series([[1], [2]], dtype=pd.ArrowDtype(pa.list_(pa.int64())))
    data = read(frame, layout="positions")
    assert (list(data.rankings), list(data.features)) == (["1", "2"], ["tags"])


def test_damage_to_a_parquet_footer_is_an_error_and_no_crash():
    content = pd.DataFrame({"id": [1, 2], "ranking": ["a>b", "b>a"]}).to_parquet()
    footer_size = int.from_bytes(content[-8:-4], "little")
    footer = len(content) - 8 - footer_size
    n_refused = 0
    # The columns' metadata come first.
    for at in range(footer, footer + 300):
        try:
            read(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :])
        except ValueError:
            n_refused += 1
    assert n_refused > 100


def as_parquet(table, **options):
    parquet.write_table(pa.table(table), file := io.BytesIO(), **options)
    return file.getvalue()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


ORDERS = pd.DataFrame({"age": [31, 58], "ranking": ["a>b>c", "c>a>b"]})


@pytest.mark.parametrize(
    "content",
    [
        ORDERS.to_json(orient="values"),
        json.dumps(ORDERS["ranking"].tolist()),
        json.dumps(ORDERS["ranking"].tolist(), indent=1),
        '{"ranking":"a>b>c","prompt":"hi \\ud83d"}\n{"ranking":"c>a>b","prompt":"\\ud83d\\ude00"}',
        as_parquet(
            {"r": ORDERS["ranking"]}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"
        ),
        as_parquet(
            {"r": ORDERS["ranking"]},
            use_dictionary=False,
            column_encoding="DELTA_LENGTH_BYTE_ARRAY",
        ),
        as_parquet({"ranking": [list("abc"), list("cab")]}, row_group_size=1),
        as_parquet(
            pa.table({"ranking": [list("abc"), list("cab")]}).to_pandas(types_mapper=pd.ArrowDtype)
        ),
        zipped(**{"votes.csv": ORDERS.to_csv(), "README.md": "Votes", "__MACOSX/._votes.csv": "x"}),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("measures_text", [False, True])
def test_what_the_formats_specifications_allow(content, measures_text, monkeypatch):
    monkeypatch.setattr("permlearn.io._formats.parquet.has_room", lambda _: not measures_text)
    assert to_orderings(read(content).rankings) == [list("abc"), list("cab")]


def test_a_zip_of_several_files_says_to_unzip():
    with pytest.raises(ValueError, match=r"\['a', 'b'\]. Unzip it"):
        read(zipped(a="r\na>b", b="r\nb>a"))


def test_a_zip_past_the_memory_limit_is_refused(monkeypatch):
    monkeypatch.setattr("permlearn._utils.memory.available_memory", lambda: 3 * 10**8)
    with pytest.raises(MemoryError, match="The zipped file"):
        read(zipped(votes=bytes(2 * 10**7)))


def test_an_index_is_not_lost():
    board = pd.DataFrame({"t1": [1, 2], "t2": [2, 1]}, ["small", "large"])
    for content in (board.to_json(orient="split"), board.to_parquet()):
        assert list(read(content, layout="items").rankings) == ["small", "large"]
    long = pd.DataFrame({"ranker": list("aabb"), "item": list("xyxy"), "rank": [1, 2, 2, 1]})
    ranks = read(long.set_index(["ranker", "item"]).to_parquet()).rankings
    assert ranks.to_dict("list") == {"x": [1, 2], "y": [2, 1]}


def test_a_null_in_a_list_of_numbers_is_a_gap():
    content = as_parquet({"ranking": [[10, 20, None], [2**60 + 1, 10, 2**60]]})
    assert list(read(content, layout="order").rankings) == ["10", "20", str(2**60), str(2**60 + 1)]


def test_ordered_categories_and_long_integers_are_ranks():
    medal = pd.CategoricalDtype(["silver", "gold"], ordered=True)
    medals = pd.DataFrame({"a": ["gold", "silver"], "b": ["silver", "gold"]}, dtype=medal)
    nanoseconds = pd.DataFrame({"a": [2**60 + 1, 2**60], "b": [2**60, 2**60 + 1]})
    for table in (medals, nanoseconds):
        ranks = read(table, layout="ranks", higher_is_better=True).rankings
        assert ranks.to_dict("list") == {"a": [1, 2], "b": [2, 1]}


ROWS = [
    {"ranking": "a>b", "user_id": 76561198000000001, "day": "2024-01-31", "vector": [0.5, 1.5]},
    {"ranking": "b>a", "user_id": 76561198000000002, "day": "2024-02-01", "vector": [2.5, 0.1]},
    {"ranking": "b>a", "user_id": None, "day": None, "vector": [0.25, 1.0]},
]


@pytest.mark.parametrize(
    "content",
    [json.dumps(ROWS), as_parquet(pa.Table.from_pylist(ROWS)), pl.DataFrame(ROWS)],
    ids=["json", "parquet", "polars"],
)
def test_features_keep_their_digits_and_their_vectors(content):
    features = read(content).features
    assert features["user_id"][:2].tolist() == [76561198000000001, 76561198000000002]
    assert list(map(list, features["vector"])) == [row["vector"] for row in ROWS]


@pytest.mark.parametrize(
    "last", [{}, {"new": 1}, {"day": 7}, {"day": "\ud83d"}, {"user_id": 10**20}]
)
def test_long_json_lines_read_as_short_ones_do(last, monkeypatch):
    content = "".join(json.dumps(row) + "\n" for row in [*ROWS * 300, ROWS[0] | last])
    expected = read(content)
    monkeypatch.setattr(json_text, "_LEAST_BYTES_FOR_ARROW", 0)
    assert (json_text.read_lines(content.encode()) is None) == bool(last)
    data = read(content)
    pd.testing.assert_frame_equal(data.rankings, expected.rankings)
    pd.testing.assert_frame_equal(data.features, expected.features)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["Wałęsa", "Kwaśniewski"], "cp1250"),
        (["чай", "кофе"], "cp1251"),
        (["紅茶", "珈琲", "緑茶"], "cp932"),
        (["Café", "Crème brûlée"], "cp1252"),
    ],
)
def test_windows_code_pages(names, encoding):
    content = ("ranking\n" + f"{'>'.join(names)}\n" * 20).encode(encoding)
    assert to_orderings(read(content).rankings)[0] == names


@pytest.mark.parametrize("typo", [22, "x"])
def test_a_typo_switches_no_sheet(typo):
    book = Workbook()
    for page, n_rows in [(book.active, 60), (book.create_sheet("Example"), 2)]:
        for row in [["tea", "coffee", "cola"], *[[1, 2, 3]] * n_rows]:
            page.append(row)
    book.active["B50"] = typo
    book.save(file := io.BytesIO())
    with pytest.raises(BadCellError, match=r"Sheet 'Sheet': .*[Ll]ine 50"):
        read(file.getvalue())
