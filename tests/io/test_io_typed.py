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

from permlearn.io import read_rankings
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
