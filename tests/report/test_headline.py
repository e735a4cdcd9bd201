"""The headline never contradicts its table."""

import io

import numpy as np
import pandas as pd
import pytest

from permlearn import summarize
from permlearn._report.headline import write_headline
from permlearn.io import read_rankings


def table_of(*intervals):
    table = pd.DataFrame(intervals, list("abcdefgh")[: len(intervals)], ["best", "worst"])
    return table.assign(rank=range(1, len(table) + 1), n_ranked=9)


@pytest.mark.parametrize(
    ("intervals", "rivals", "headline"),
    [
        ([(1, 1), (2, 3), (2, 3)], [], "a leads clearly."),
        ([(1, 3), (2, 3), (2, 3)], [], "a is ahead, but its interval reaches place 3."),
        (
            [(1, 1), (2, 3), (2, 3)],
            ["b"],
            "a is ahead, though a stricter test does not set it apart from b.",
        ),
    ],
)
def test_only_first_place_alone_is_a_clear_lead(intervals, rivals, headline):
    assert write_headline(table_of(*intervals), rivals) == headline


def test_rivals_are_named_by_their_chance_and_only_if_connected():
    table = table_of(*[(1, 7)] * 7)
    chances = pd.Series({"a": 0.4, "c": 0.05, "d": 0.1, "e": 0.3, "f": 0.03, "g": 0.12})
    expected = "a is ahead, but e, g, d and 2 more could also be first."
    assert write_headline(table, chances=chances) == expected


def test_a_best_worst_survey_gets_a_headline_that_fits_its_table(rng):
    rows = []
    for task in range(480):
        shown = rng.choice(8, 4, replace=False)
        values = 1.5 * (shown == 0) + 0.8 * (shown == 1) + rng.gumbel(size=4)
        marks = 1 * (values == values.max()) - (values == values.min())
        rows += [(task // 8, task % 8, f"issue {n}", m) for n, m in zip(shown, marks, strict=True)]
    columns = ["id", "task", "issue", "value"]
    table = pd.DataFrame(rows, columns=columns)
    data = read_rankings(table, layout="long", columns=columns, higher_is_better=True)
    report = summarize(data)
    assert report.table["worst"].iloc[0] == 1
    assert report.headline == "issue 0 leads clearly."


@pytest.mark.parametrize("sparse", [False, True])
def test_ranked_by_counts_those_who_named_the_item(sparse):
    ballots = "1st choice,2nd choice\n" + "Ann,Bob\n" * 30 + "Bob,Ann\n" * 19 + "Cy,Ann\n"
    data = read_rankings(io.StringIO(ballots), sparse=sparse)
    report = summarize(data, groups=np.arange(50) % 2)
    assert report.table["n_ranked"].to_dict() == {"Ann": 50, "Bob": 49, "Cy": 1}
    assert report.groups[1].table["n_ranked"].to_dict() == {"Ann": 25, "Bob": 24, "Cy": 1}
