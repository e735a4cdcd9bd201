"""Small files in the forms of real ballots, surveys and results, with their right readings."""

import csv
import io
import json
import re
import warnings
from pathlib import Path

import pytest

from permlearn.io import read_rankings
from permlearn.rankings import to_orderings

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))
TABLES = [case for case in CASES if case["file"].endswith(".csv")]


def as_sets(orderings):
    return [
        [{*map(str, place if isinstance(place, list | tuple) else [place])} for place in row]
        for row in orderings
    ]


def has_words(message, words):
    return all(word in message or word in message.lower() for word in words)


def check(source, case, **options):
    expected = case["expected"]
    options = {"unranked": "unknown"} | case["options"] | options
    if "raises" in expected:
        with pytest.raises(ValueError, match=re.escape(expected["raises"][0])) as error:
            read_rankings(source, **options)
        assert has_words(str(error.value), expected["raises"])
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data = read_rankings(source, **options)
    assert as_sets(to_orderings(data.rankings)) == as_sets(expected["orderings"])
    found = {"weights": data.weights.tolist(), "features": list(map(str, data.features))}
    assert all(expected[key] == found[key] for key in found.keys() & expected.keys())
    assert has_words(" ".join(str(one.message) for one in caught), expected.get("warns", []))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_case(case, sparse):
    check(FOLDER / case["file"], case, sparse=sparse)


@pytest.mark.parametrize(
    ("separator", "encoding", "line_end"),
    [(";", "utf-8-sig", "\r\n"), ("\t", "utf-16", "\r\n"), (",", "utf-8", "\n\n")],
)
@pytest.mark.parametrize("case", TABLES, ids=lambda case: case["file"])
def test_each_table_saved_in_another_way(case, separator, encoding, line_end):
    with open(FOLDER / case["file"], encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end).writerows(rows)
    check(io.BytesIO(text.getvalue().encode(encoding)), case)
