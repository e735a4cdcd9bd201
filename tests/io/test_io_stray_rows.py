"""Rows of units under the header, and totals below the data."""

from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from permlearn.io import read_rankings
from permlearn.io._features import read_features

NEW = "name,age,grade\nAl,20,good\nBo,41,poor\n"


@pytest.mark.parametrize("units", ["-,-,-", ",-,", "years,–,—", "(-),---,:--:"])
@pytest.mark.parametrize(
    "clean",
    [
        "age,town,ranking\n31,x,a>b\n40,y,b>a\n",
        "age,L1,L2\n31,1,2\n40,2,1\n",
        "age,1st,2nd\n31,a,b\n40,b,a\n",
        "age,winner,loser\n31,a,b\n40,b,c\n",
    ],
)
def test_a_row_of_dashes_under_the_header_is_skipped(clean, units):
    found = read_rankings(StringIO(clean.replace("\n", f"\n{units}\n", 1)))
    expected = read_rankings(StringIO(clean))
    assert_frame_equal(found.rankings, expected.rankings)
    assert_frame_equal(found.features, expected.features)
    assert "Line 2 is skipped" in found.description


@pytest.mark.parametrize("rows", ["7,-,-\n8,1,2\n9,2,1\n", "-,-,-\n8,1,2\n-,-,-\n"])
def test_dashes_may_mean_no_answer(rows):
    assert len(read_rankings(StringIO("age,L1,L2\n" + rows)).rankings) == 3


@pytest.mark.parametrize(
    "text",
    ["ranking,count\na>b,7\nb>a,2\nTotal,9\n", "1st,2nd,count\na,b,7\nb,a,2\nTotal,,9\n"],
)
def test_a_total_is_no_item(text):
    with pytest.raises(ValueError, match=r"Line 4: 'Total' .* marks a summary"):
        read_rankings(StringIO(text))


@pytest.mark.parametrize(
    ("rows", "n_rows", "n_skipped"),
    [
        ("Total,61,\n", 2, 1),
        ("Total,,\n", 2, 1),
        (",,\nSum,61,-\nAverage,30.5,\n", 2, 2),
        ("Total,35,good\n", 3, 0),
        ("Cy,35,average\n", 3, 0),
        ("Cy,30.5,average\n", 3, 0),
        ("Cy,35,average\nTotal,96,\n", 3, 1),
    ],
)
def test_totals_among_new_rows_are_skipped(rows, n_rows, n_skipped):
    like = pd.DataFrame({"age": [1.0], "grade": ["good"]})
    told = []
    new = read_features(StringIO(NEW + rows), like, tell=told.append)
    assert len(new) == n_rows
    assert len(told) == n_skipped


def test_the_commands_say_which_rows_they_skip(run):
    Path("train.csv").write_text("age,ranking\n" + "20,a>b\n41,b>a\n" * 10)
    Path("new.csv").write_text("name,age\n-,years\nAl,20\nBo,41\nTotal,61\n")
    out, err = run("predict train.csv new.csv")
    assert out == "a > b\nb > a\n"
    assert "new.csv: Line 2 is skipped" in err
    assert "new.csv: Line 5 is skipped" in err
    Path("games.csv").write_text("winner,loser\na,b\nb,a\na,b\n")
    Path("next.csv").write_text("home,away,seats\na,b,10\nb,a,20\nTotal,,30\n")
    assert "next.csv: Line 4 is skipped" in run("rate games.csv --predict next.csv").err
