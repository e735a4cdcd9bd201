"""Small files in the forms of real ballots, surveys and results, with their right readings."""

import csv
import io
import json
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


def mentions(message, words):
    return all(word in message or word in message.lower() for word in words)


def is_accepted(source, case, **options):
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            data = read_rankings(source, **{"unranked": "unknown"} | case["options"], **options)
    except ValueError as error:
        if any(mentions(str(error), o["raises"]) for o in case["accept"] if "raises" in o):
            return True
        raise
    found = {"weights": data.weights.tolist(), "features": list(map(str, data.features))}
    return any(
        as_sets(to_orderings(data.rankings)) == as_sets(outcome["orderings"])
        and all(outcome[key] == found[key] for key in found.keys() & outcome.keys())
        and (
            "warns" not in outcome
            or any(mentions(str(w.message), outcome["warns"]) for w in caught)
        )
        for outcome in case["accept"]
        if "orderings" in outcome
    )


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_case(case, sparse):
    assert is_accepted(FOLDER / case["file"], case, sparse=sparse)


@pytest.mark.parametrize(
    ("separator", "encoding", "line_end"),
    [(";", "utf-8-sig", "\r\n"), ("\t", "utf-16", "\r\n"), (",", "utf-8", "\n\n")],
)
@pytest.mark.parametrize("case", TABLES, ids=lambda case: case["file"])
def test_each_table_saved_in_another_way(case, separator, encoding, line_end):
    with open(FOLDER / case["file"], encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end).writerows(rows)
    assert is_accepted(io.BytesIO(text.getvalue().encode(encoding)), case)
