"""ARFF files, with the RANKING attribute that Weka's label ranking extension adds."""

import re
from collections.abc import Iterator

from permlearn._utils.names import tidy
from permlearn.io._cells import show
from permlearn.io._formats.rows import table_from_records
from permlearn.io._table import Heading, Record, Table

START = re.compile(rb"(?i)(?:\s++|%.*+)*+@(?:relation|attribute)\s")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_RANKING = re.compile(r"ranking\s*\{(.*)\}\s*(?:%.*)?", re.IGNORECASE)
_NUMERIC = re.compile(r"numeric|real|integer", re.IGNORECASE)
_TEXT = re.compile(r"string|date|\{", re.IGNORECASE)
# A bare value may hold a tie in braces.
_VALUES = {
    mark: re.compile(
        rf"""{space}*+({_QUOTED}|(?!['"])(?:\{{[^{{}}]*+\}}|[^{mark}%{{])*+){space}*+({mark}|%.*|$)"""
    )
    for mark, space in ((",", r"\s"), ("\t", " "))
}
_WEIGHT = re.compile(r"\{\s*([^,{}]*)\}")


def read(text: bytes) -> Table:
    """The table, whose columns know the types and items that were declared for them."""
    stripped = enumerate(map(tidy, text.decode().split("\n")), 1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    attributes = []
    for number, line in lines:
        if line.casefold().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.fullmatch(line):
            attributes.append((number, _unquote(attribute[1]), attribute[2]))
        elif not line.casefold().startswith("@relation"):
            raise ValueError(
                f"Line {number}: expected '@attribute NAME TYPE' or '@data', not {show(line)}."
            )
    if not attributes:
        raise ValueError(
            "The ARFF file declares nothing. Add an '@attribute' line for each column."
        )
    headings = [_heading(*attribute) for attribute in attributes]
    records = list(_records(lines))
    weights = [_pop_weight(cells, len(headings)) for _, cells in records]
    table = table_from_records(headings, records)
    for column in table:
        if not column.heading.is_text and column.heading.items is None:
            column.as_numbers()  # Raises for a cell that breaks the declaration.
    if any(weights):
        rows = [(line, [weight or "1"]) for (line, _), weight in zip(records, weights, strict=True)]
        table += table_from_records([Heading("{weight}", is_weight=True)], rows)
    return table


def _heading(number: int, name: str, kind: str) -> Heading:
    if ranking := _RANKING.fullmatch(kind):
        items = list(map(_unquote, _values(number, ranking[1])))
        if len(set(items)) < len(items):
            raise ValueError(f"Line {number}: the items need names that differ. Rename them.")
        return Heading(name, items=dict(zip(items, items, strict=True)))
    if not (_TEXT.match(kind) or _NUMERIC.match(kind)):
        raise ValueError(
            f"Line {number}: the type {show(kind)} is not supported. "
            "Use NUMERIC, STRING, DATE, {a,b} or RANKING {a,b}."
        )
    return Heading(name, is_text=bool(_TEXT.match(kind)))


def _pop_weight(cells: list[str], width: int) -> str | None:
    weight = _WEIGHT.fullmatch(cells[-1]) if len(cells) == width + 1 else None
    del cells[width if weight else len(cells) :]
    return weight[1] if weight else None


def _records(lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
    for number, line in lines:
        if re.match(r"\{\s*[0-9]+\s+[^\s,]", line):
            raise ValueError(f"Line {number}: {show(line)} is sparse. Save the data as dense ARFF.")
        # A weight may follow its row after a space alone.
        line = (
            re.sub(r"(?<=[^\s,>=]) +(?=\{[0-9.e+-]+\}$)", ",", line) if line.endswith("}") else line
        )
        yield number, ["" if value == "?" else _unquote(value) for value in _values(number, line)]


def _values(number: int, line: str) -> list[str]:
    if not re.search(r"""['"{%]""", line):
        return [value.strip() for value in line.split("," if "," in line else "\t")]
    bare = re.sub(rf"{_QUOTED}|\{{[^{{}}]*+\}}|%.*", "", line)
    mark, values, start = "\t" if "," not in bare and "\t" in bare.strip(" ") else ",", [], 0
    while match := _VALUES[mark].match(line, start):
        if match[1] or mark == ",":
            values.append(match[1].strip())
        if match[2] != mark:
            return values
        start = match.end()
    raise ValueError(
        f"Line {number}: {show(line[start:])} cannot be read. Close every quote and brace, and "
        "put commas between values."
    )


def _unquote(value: str) -> str:
    if value[:1] not in ("'", '"'):
        return value
    escapes = {"n": "\n", "r": "\n", "t": "\t"}
    return tidy(re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), value[1:-1]))
