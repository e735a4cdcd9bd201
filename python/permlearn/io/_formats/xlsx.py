"""The sheets of an xlsx workbook."""

import datetime
import io
import re
import warnings
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from permlearn._tables.names import name_key
from permlearn._utils.memory import require_memory
from permlearn._utils.spelling import option
from permlearn.io._cells import show, show_all
from permlearn.io._detect.header import find_header
from permlearn.io._formats.rows import is_filled, table_from_records, without_blanks
from permlearn.io._options import Options
from permlearn.io._table import UNNAMED, Table

_COPIES = 4

Formula = tuple[str, str, str]  # Its cell's address, its text and its stored result.
Cells = dict[int, dict[int, Any]]  # By line, and then by column from 0.


def read(data: bytes, options: Options) -> dict[str, Callable[[], Table]]:
    """The named sheet, or else each visible one, largest first."""
    try:
        import openpyxl
    except ImportError:
        raise ImportError(
            "Reading xlsx needs openpyxl: install permlearn's excel extra, or save it as CSV."
        ) from None

    def is_wanted(page: Any) -> bool:
        return (
            name_key(page.title) == name_key(options.sheet)
            if options.sheet
            else page.sheet_state == "visible"
        )

    try:
        with ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            size = sum(member.file_size for member in archive.infolist())
            require_memory(_COPIES * size, "Reading the workbook", "Save it as CSV.")
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it skips.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            paths = _sheet_paths(archive)
            sheets = {
                p.title: (_cells(p), *_formulas_and_merges(archive, paths[p.title]))
                for p in book.worksheets
                if is_wanted(p)
            }
    except MemoryError:
        raise
    except Exception as error:  # Damage surfaces as any error of zipfile, the parser or openpyxl.
        raise ValueError(
            f"The file is not a readable xlsx workbook or zip archive ({error}). Save it again "
            "as xlsx or CSV."
        ) from error
    if not book.sheetnames:
        raise ValueError("The workbook may be Strict Open XML. Save it as ordinary xlsx, or CSV.")
    if not sheets:
        raise ValueError(
            f"Choose one of the sheets {show_all(book.sheetnames)} with {option('sheet')}."
        )
    for _, formulas, _ in sheets.values():
        _require_results(formulas, bool(book.calculation and book.calculation.fullCalcOnLoad))
    by_size = sorted(sheets, key=lambda name: -sum(map(len, sheets[name][0].values())))
    return {name: partial(_table, *sheets[name][::2], options) for name in by_size}


def _sheet_paths(archive: ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.attrib["Id"]: re.sub("^(/?xl/)?", "xl/", link.attrib["Target"]) for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return {
        s.attrib["name"]: paths[v] for s in sheets for key, v in s.items() if key.endswith("}id")
    }


def _cells(page: Any) -> Cells:
    page.reset_dimensions()  # The stored size is often wrong, and would cut rows off.
    rows = enumerate(page.iter_rows(values_only=True), 1)
    return {n: {j: v for j, v in enumerate(row) if v is not None} for n, row in rows if row}


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return re.sub(r"(?i)(_x000D_|\r)(_x000A_|\n)?|_x000A_", "\n", str(value))


def _formulas_and_merges(archive: ZipFile, path: str) -> tuple[list[Formula], list[str]]:
    """openpyxl, when it streams a sheet, gives either formulas or results, and no merged cells."""
    formulas = []
    merges = []
    for _, element in ElementTree.iterparse(archive.open(path)):
        space, _, tag = element.tag.rpartition("}")
        if tag == "c" and (formula := element.findtext(space + "}f")) is not None:
            result = element.findtext(space + "}v") or ""
            if not result and element.get("t") == "str":
                result = "text"  # The formula was computed, and its result is the empty string.
            formulas.append((element.get("r", ""), formula, result))
        elif tag == "mergeCell":
            merges.append(element.attrib["ref"])
        elif tag == "row":
            element.clear()
    return formulas, merges


def _require_results(formulas: list[Formula], is_stale: bool) -> None:
    """Programs that write workbooks store no results, or store 0 and ask for a calculation."""
    are_zeros = is_stale and all(result in ("", "0") for *_, result in formulas)
    for address, formula, result in formulas:
        if are_zeros or not result:
            raise ValueError(
                f"Cell {address} holds the formula {show('=' + formula)} but not its result. "
                "Open the workbook in a spreadsheet program and save it."
            )


def _table(cells: Cells, merges: list[str], options: Options) -> Table:
    from openpyxl.utils import get_column_letter, range_boundaries

    # One empty column stands for any run of them, however far out a stray cell lies.
    used = {j for row in cells.values() for j in row}
    kept = sorted(used | {j - 1 for j in used if j > 0} | {0})
    require_memory(48 * len(cells) * len(kept), "The sheet", "Delete its stray cells.")
    # A column may mix numeric cells with text such as "1,5". Write the numbers with that comma too.
    typed = ((j, v) for row in cells.values() for j, v in row.items() if isinstance(v, str))
    commas = {j for j, text in typed if re.fullmatch(r" *-?[0-9.]+,([0-9]{1,2}|[0-9]{4,}) *", text)}
    floats = {j for row in cells.values() for j, value in row.items() if isinstance(value, float)}
    for row in cells.values():
        row |= {j: _text(row[j]).replace(".", ",") for j in commas if type(row.get(j)) is float}
    rows = {line: [_text(row.get(j, "")) for j in kept] for line, row in cells.items()}
    rows = {line: row for line, row in rows.items() if is_filled(row)}
    headings, header_line = find_header(iter(rows.items()), options.header)
    last_line = max(rows)
    lines = range(last_line + 1) if options.keeps_empty_rows else rows
    data = {line: rows.get(line) or [""] * len(kept) for line in lines if line > header_line}
    for left, top, right, bottom in map(range_boundaries, merges):
        # Below the header, a merged cell holds its value in all the cells that it covers.
        for line in filter(data.get, range(top, min(bottom, last_line) + 1)) if top in data else ():
            for at in range(bisect_left(kept, left - 1), bisect_left(kept, right)):
                data[line][at] = _text(cells.get(top, {}).get(left - 1, ""))
    for at, (heading, j) in enumerate(zip(headings, kept, strict=False)):
        name = heading.name if options.header else str(j)
        name = f"{UNNAMED}{j}" if name.startswith(UNNAMED) else name
        headings[at] = replace(
            heading, name=name, letters=get_column_letter(j + 1), has_points=j in floats - commas
        )
    return without_blanks(table_from_records(headings, data.items()), options.keeps_empty_rows)
