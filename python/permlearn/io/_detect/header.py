"""Find a table's header among titles and the extra rows that some programs write."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from permlearn._tables.names import name_key, tidy
from permlearn._tables.numbers import is_number, number
from permlearn.exceptions import NoRankingsError
from permlearn.io._detect import words
from permlearn.io._detect.text import is_display_order, is_ordering, named_items, place
from permlearn.io._table import UNNAMED, Heading, Record

TOP_ROWS = 50  # Enough to hold any title, the header and some data.
_MOST_CELLS = 20_000
_LEAST_RECORDS = 8
# Also in brackets, as units are, and with the colons of a Markdown table's rule.
_DASHES = re.compile(r"[(\[:]?[-–—−]+[)\]:]?")


def first_records(records: Iterable[Record], most: int) -> Iterator[Record]:
    """Up to `most`, and fewer of a wide table, whose cells would take too long to look at."""
    for count, record in enumerate(records, 1):
        yield record
        if count >= min(most, max(_LEAST_RECORDS, _MOST_CELLS // len(record[1]))):
            return


def find_header(records: Iterator[Record], has_header: bool) -> tuple[list[Heading], int]:
    """The headings, and the line on which the header's last row starts."""
    top = list(first_records(records, TOP_ROWS))
    if not top:
        raise NoRankingsError("The file is empty.")
    if has_header:
        headings, n_before_data = _find_header(top)
        return headings, top[n_before_data - 1][0]
    width = max(j + 1 for _, cells in top for j, cell in enumerate(cells) if cell.strip())
    return [Heading(str(j)) for j in range(width)], 0


def _find_header(records: Sequence[Record]) -> tuple[list[Heading], int]:
    """The headings, and the number of records before the data. No record may be blank."""
    width = max(len(cells) for _, cells in records)
    rows = [[*map(tidy, cells), *[""] * (width - len(cells))] for _, cells in records]
    used = {j for row in rows for j, cell in enumerate(row) if cell}
    top = 0
    while top + 1 < len(rows):
        if _is_question_row(rows[top:], used):
            _refuse_stray_choice(rows[top:], records[top + 1][0])
            headings = _surveymonkey_headings(rows[top], rows[top + 1])
            return headings[: max(len(cells) for _, cells in records[top : top + 2])], top + 2
        if not _is_title(rows[top:], used):
            break
        top += 1
    if len(used) <= 2:
        # In a narrow table a title is as wide as the header, so the data below must decide.
        after_gap = [i for i in range(top + 1, len(rows)) if records[i][0] > records[i - 1][0] + 1]
        top = _header_above_orderings(rows, after_gap, top) or next(
            (i for i in after_gap[:1] if _heads_pair(rows[i:], used, rows[top + 1 : i])), top
        )

    names = rows[top][: len(records[top][1])]
    below = rows[top + 1 : top + 3]
    if n_extra := _qualtrics_rows(names, below):
        return list(map(_qualtrics_heading, names, below[0])), top + 1 + n_extra
    has_types = bool(below) and _is_type_row(below[0], rows[top + 2 :])
    headings = [heading_of(name, j) for j, name in enumerate(names)]
    if below and _is_units_row(below[0], rows[top + 2 :]):
        return [replace(one, units_line=records[top + 1][0]) for one in headings], top + 2
    return headings, top + 1 + has_types


def _is_units_row(cells: list[str], data: list[list[str]]) -> bool:
    """Whether it has only dashes, and perhaps words such as `kg` above columns of numbers."""
    others = [j for j, cell in enumerate(cells) if cell and not _DASHES.fullmatch(cell)]
    if not data or len(others) == sum(map(bool, cells)):
        return False
    if not all(_is_unit(cells[j], [row[j] for row in data]) for j in others):
        return False
    # If it recurs, such a row is how the file writes "no answer".
    return cells not in data


def _is_unit(cell: str, below: list[str]) -> bool:
    is_word = number(cell) is None and not any(map(str.isdigit, cell))
    values = [text for text in below if text]
    return is_word and any(map(is_number, values)) and all(map(_is_number_or_gap, values))


def _is_number_or_gap(text: str) -> bool:
    return is_number(text) or number(text) is not None


def _is_type_row(cells: list[str], data: list[list[str]]) -> bool:
    """KEBI's row of types, as opposed to a ranking of items that are called so."""
    types = [j for j, cell in enumerate(cells) if cell.casefold() in words.KEBI_TYPES]
    return 2 * len(types) > len(cells) and any(is_number(row[j]) for row in data for j in types)


def heading_of(name: str, position: int) -> Heading:
    question, bracket, choice = name.partition("[")
    if bracket and choice.endswith("]"):  # Google Forms
        if choice.find("]") < choice.find("["):  # The first brackets belong to the question.
            question, _, choice = name.rpartition("[")
        return Heading(name, question.strip(), choice[:-1].strip())
    return Heading(name or f"{UNNAMED}{position}")


def _is_title(rows: list[list[str]], used: set[int]) -> bool:
    """Whether the first row leaves too many columns unnamed to be the header."""
    named = {j for j, cell in enumerate(rows[0]) if cell}
    # pandas and R write the index column without a name.
    unnamed = {j for j in used - named - {min(used)} if any(row[j] for row in rows[1:])}
    if not unnamed or any(is_ordering(rows[1][j]) for j in named):
        return False
    if len(named) == 1 or _names_numbers(rows, unnamed):
        return True
    if sum(map(bool, rows[1])) > len(named) and _looks_like_data(rows[1:]):
        return False
    # A stray note beside the table must not turn its header into a title.
    full = [j for j in unnamed if 2 * sum(bool(row[j]) for row in rows[1:]) >= len(rows) - 1]
    return bool(full) and len(named) <= max(2, len(used) / 2)


def _looks_like_data(rows: list[list[str]]) -> bool:
    """Whether the first row has an ordering, or is half numbers and names that recur below."""
    cells = [cell for cell in rows[0] if cell]
    below = {cell for row in rows[1:] for cell in row}
    n_values = sum(is_number(cell) or cell in below for cell in cells)
    return 2 * n_values >= len(cells) or any(map(is_ordering, cells))


def _names_numbers(rows: list[list[str]], columns: set[int]) -> bool:
    """Whether the second row is all words, and has numbers below it in one of these columns."""
    return not any(map(is_number, rows[1])) and any(
        rows[1][j] and any(is_number(row[j]) or row[j][:1].isdigit() for row in rows[2:])
        for j in columns
    )


def _header_above_orderings(rows: list[list[str]], after_gap: list[int], top: int) -> int | None:
    """A row between `top` and the first ordering that stands out as the header."""
    for first, row in enumerate(rows[top + 1 :], top + 1):
        for j, cell in enumerate(row):
            if is_ordering(cell) or cell.count(";") > 1:
                items = set().union(*(named_items(later[j]) for later in rows[first:]))
                for i in range(first - 1, top, -1):
                    key = name_key(rows[i][j])
                    stands_out = i in after_gap or re.search("rank|order", key)
                    if key and key not in items and stands_out and not any(map(is_number, rows[i])):
                        return i
                return None
    return None


def _heads_pair(rows: list[list[str]], used: set[int], above: list[list[str]]) -> bool:
    """Whether the first row names two places, or two columns whose numbers start below it."""
    names = [rows[0][j] for j in used]
    if len(rows) < 2 or not all(names) or any(map(is_number, names)):
        return False
    numbers_above = any(all(is_number(row[j]) for j in used) for row in above)
    return not numbers_above and (
        None not in map(place, names) or all(is_number(rows[1][j]) for j in used)
    )


def _is_question_row(rows: list[list[str]], used: set[int]) -> bool:
    """SurveyMonkey writes each question once, above the first of its choices."""
    questions, choices = rows[:2]
    continued = {j for j in used if j and choices[j - 1] and choices[j] and not questions[j]}
    has_plain_column = any(
        question and not _is_choice(choice)
        for question, choice in zip(questions, choices, strict=True)
    )
    starts_question = any(questions[j - 1] for j in continued)
    return has_plain_column and starts_question and _names_numbers(rows, continued)


def _is_choice(cell: str) -> bool:
    return bool(cell) and cell.casefold() not in words.SURVEYMONKEY_PLAIN_ANSWERS


def _refuse_stray_choice(rows: list[list[str]], line: int) -> None:
    """Once columns have been moved, a choice may no longer follow its question."""
    questions, choices = rows[:2]
    for j, choice in enumerate(choices):
        follows = questions[j] or (j > 0 and _is_choice(choices[j - 1]))
        if _is_choice(choice) and not follows and any(is_number(row[j]) for row in rows[2:]):
            raise ValueError(
                f"Line {line}: the choice {choice!r} has no question above it. Write each question "
                "above its leftmost choice."
            )


def _surveymonkey_headings(questions: list[str], choices: list[str]) -> list[Heading]:
    headings = []
    current = ""
    for j, (question, choice) in enumerate(zip(questions, choices, strict=True)):
        current = question or current
        if _is_choice(choice):
            headings.append(Heading(f"{current} [{choice}]".strip(), current, choice))
        else:
            headings.append(heading_of(question, j))
    return headings


def _qualtrics_rows(names: list[str], below: list[list[str]]) -> int:
    """How many more header rows follow: question texts and, except in workbooks, import ids."""
    if len(below) == 2 and any("importid" in cell.casefold() for cell in below[1]):
        return 2
    pairs = zip(map(name_key, names), map(name_key, below[0] if below else []), strict=False)
    return int(not words.QUALTRICS_OWN_COLUMNS.isdisjoint(pairs))


def _qualtrics_heading(name: str, text: str) -> Heading:
    question = re.fullmatch(r"(.+)_[0-9]+", name)
    if not question or is_display_order(name):
        return Heading(name or UNNAMED)
    return Heading(name, question[1], text.replace(" – ", " - "))
