"""The rows of an xlsx workbook's sheets, as text."""

import datetime
import io
import re
import warnings
import zipfile
from typing import Any

from permlearn._utils.spelling import option
from permlearn.io._cells import name_key, show, show_all
from permlearn.io._table import Record

# Programs that write workbooks leave the results out, which would read as empty cells.
_FORMULA_WITHOUT_RESULT = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?![^>]*t="str")[^>]*><f[^>]*>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>'
)


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def read_sheets(data: bytes, sheet: str | None) -> dict[str, list[Record]]:
    """The rows of the named sheet, or else of each visible one."""
    try:
        import openpyxl
    except ImportError:
        raise ImportError(
            "Reading xlsx needs openpyxl: install permlearn's excel extra, or save it as CSV."
        ) from None

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it skips.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {
                page.title: _records(page)
                for page in book.worksheets
                if (
                    name_key(page.title) == name_key(sheet)
                    if sheet
                    else page.sheet_state == "visible"
                )
            }
        formula = _formula_without_result(data)
    except (
        Exception
    ) as error:  # Damage surfaces as any error of zipfile, the XML parser or openpyxl.
        raise ValueError(
            f"The file is not a readable xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error
    if formula:
        raise ValueError(
            f"Cell {formula[1].decode()} holds the formula "
            f"{show('=' + formula[2].decode(errors='replace'))} but not its result. "
            "Open the workbook in a spreadsheet program and save it."
        )
    if not sheets:
        raise ValueError(
            f"Choose one of the sheets {show_all(book.sheetnames)} with {option('sheet')}."
        )
    return sheets


def _records(page: Any) -> list[Record]:
    page.reset_dimensions()  # The stored size is often wrong, and would cut rows off.
    rows = enumerate(page.iter_rows(values_only=True), 1)
    return [(line, [_text(value) for value in row]) for line, row in rows if row]


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        # A fourth decimal keeps 1.234 from passing for a thousand among typed decimal commas.
        return re.sub(r"(\.[0-9]{3})$", r"\g<1>0", repr(value).removesuffix(".0"))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).replace("\r\n", "\n").replace("\r", "\n")


def _formula_without_result(data: bytes) -> re.Match[bytes] | None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (
                found := _FORMULA_WITHOUT_RESULT.search(archive.read(name))
            ):
                return found
    return None
