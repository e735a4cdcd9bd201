"""ARFF files, with the RANKING attribute that Weka's label ranking extension adds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from permlearn._tables.names import tidy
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
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])(?:\{{[^{{}}]*+\}}|[^,%{{])*+)\s*+(,|%.*|$)""")
# Weka also takes any white space between values. Around the marks of an ordering it means nothing.
_WORD = re.compile(rf"""{_QUOTED}|%.*|(?:\{{[^{{}}]*+\}}|\s*+[>=|]\s*+|[^\s,%'"])++|\S(?<!,)""")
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
    records = list(_records(lines, headings))
    weights = [_pop_weight(cells, len(headings)) for _, cells in records]
    table = table_from_records(headings, records)
    for column in table:
        if column.heading.is_number:
            column.as_numbers()  # Raises for a cell that breaks the declaration.
    if any(weights):
        rows = [(line, [weight or "1"]) for (line, _), weight in zip(records, weights, strict=True)]
        table += table_from_records([Heading("{weight}", has_points=True, is_weight=True)], rows)
    return table


def _heading(number: int, name: str, kind: str) -> Heading:
    if ranking := _RANKING.fullmatch(kind):
        items = list(map(_unquote, _values(ranking[1]) or _words(number, ranking[1])))
        if len(set(items)) < len(items):
            raise ValueError(f"Line {number}: the items need names that differ. Rename them.")
        return Heading(name, items=dict(zip(items, items, strict=True)))
    if not (_TEXT.match(kind) or _NUMERIC.match(kind)):
        raise ValueError(
            f"Line {number}: the type {show(kind)} is not supported. "
            "Use NUMERIC, STRING, DATE, {a,b} or RANKING {a,b}."
        )
    is_text = bool(_TEXT.match(kind))
    return Heading(name, is_text=is_text, is_number=not is_text, has_points=not is_text)


def _pop_weight(cells: list[str], width: int) -> str | None:
    weight = _WEIGHT.fullmatch(cells[-1]) if len(cells) == width + 1 else None
    del cells[width if weight else len(cells) :]
    return weight[1] if weight else None


def _records(lines: Iterator[tuple[int, str]], headings: list[Heading]) -> Iterator[Record]:
    for number, line in lines:
        if re.match(r"\{\s*[0-9]+\s+[^\s,]", line):
            raise ValueError(f"Line {number}: {show(line)} is sparse. Save the data as dense ARFF.")
        # A weight may follow its row after white space alone.
        if line.endswith("}"):
            line = re.sub(r"(?<=[^\s,>=])\s+(?=\{[0-9.e+-]+\}$)", ",", line)
        values = _values(line)
        if len(values) - bool(values and _WEIGHT.fullmatch(values[-1])) < len(headings):
            values = _words(number, line)
        cells = ["" if value == "?" else _unquote(value) for value in values]
        for at, heading in enumerate(headings[: len(cells)] if "|" in line else []):
            if heading.items is not None and "|" in cells[at]:
                cells[at] = _joined_chains(number, cells[at])
        yield number, cells


def _values(line: str) -> list[str]:
    """The comma-separated values, which may hold spaces; empty if the line has another form."""
    if not re.search(r"""['"{%]""", line):
        return [value.strip() for value in line.split(",")]
    values = []
    start = 0
    while match := _VALUE.match(line, start):
        values.append(match[1].strip())
        if match[2] != ",":
            return values
        start = match.end()
    return []


def _words(number: int, line: str) -> list[str]:
    words = [word for word in _WORD.findall(line) if not word.startswith("%")]
    if {"'", '"'} & set(words):
        raise ValueError(f"Line {number}: {show(line)} cannot be read. Close every quote.")
    return words


def _joined_chains(number: int, text: str) -> str:
    """WEKA-LR writes a partial order as chains, `A>B|B>C`. They must add up to one chain."""
    pairs = {
        pair for chain in text.split("|") for pair in pairwise(map(str.strip, chain.split(">")))
    }
    sorter = TopologicalSorter[str]()
    for better, worse in pairs:
        sorter.add(worse, better)
    with suppress(CycleError):
        if (order := list(sorter.static_order())) and pairs >= set(pairwise(order)):
            return ">".join(order)
    raise ValueError(
        f"Line {number}: {show(text)} is a partial order that no one ranking stands for. Give each "
        "of its chains a row."
    )


def _unquote(value: str) -> str:
    if value[:1] not in ("'", '"'):
        return value
    escapes = {"n": "\n", "r": "\n", "t": "\t"}
    return tidy(re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), value[1:-1]))
