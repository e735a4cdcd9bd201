"""ARFF files, with the RANKING attribute that Weka's label ranking extension adds."""

import re
from collections.abc import Iterator
from dataclasses import replace

from permlearn.io._cells import show, tidy
from permlearn.io._delimited import table_from_records
from permlearn.io._table import Column, Heading, Record, Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_RANKING = re.compile(r"ranking\s*\{(.*)\}\s*(?:%.*)?", re.IGNORECASE)
_NUMERIC = re.compile(r"numeric|real|integer", re.IGNORECASE)
_TEXT = re.compile(r"string|date|\{", re.IGNORECASE)
# A bare value may hold a tie in braces.
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])(?:\{{[^{{}}]*+\}}|[^,%{{])*+)\s*+(,|%.*|$)""")


def is_arff(text: bytes) -> bool:
    return bool(re.match(rb"(?i)(?:\s++|%.*+)*+@(?:relation|attribute)\s", text))


def read_arff(text: bytes) -> Table:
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
    headings = [Heading(name) for _, name, _ in attributes]
    table = table_from_records(headings, _records(lines))
    return [
        _with_type(column, number, kind)
        for column, (number, _, kind) in zip(table, attributes, strict=True)
    ]


def _with_type(column: Column, number: int, kind: str) -> Column:
    if ranking := _RANKING.fullmatch(kind):
        return replace(column, declared_items=tuple(map(_unquote, _values(number, ranking[1]))))
    if _TEXT.match(kind):
        return replace(column, declared_text=True)
    if not _NUMERIC.match(kind):
        raise ValueError(
            f"Line {number}: the type {show(kind)} is not supported. "
            "Use NUMERIC, STRING, DATE, {a,b} or RANKING {a,b}."
        )
    column.as_numbers()  # Raises for a cell that breaks the declaration.
    return column


def _records(lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
    for number, line in lines:
        if re.match(r"\{\s*[0-9]+\s+[^\s,]", line):
            raise ValueError(f"Line {number}: {show(line)} is sparse. Save the data as dense ARFF.")
        yield number, ["" if value == "?" else _unquote(value) for value in _values(number, line)]


def _values(number: int, line: str) -> list[str]:
    if not re.search(r"""['"{%]""", line):
        return [value.strip() for value in line.split("," if "," in line else "\t")]
    values = []
    start = 0
    while match := _VALUE.match(line, start):
        values.append(match[1].strip())
        if match[2] != ",":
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
