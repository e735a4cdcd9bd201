"""Dates and amounts that come as text predict as well as their numbers do."""

import numpy as np
import pandas as pd
import pytest

from permlearn import ForestLabelRanker
from permlearn.models import BradleyTerry

DAYS = pd.date_range("2020-01-01", periods=120, freq="5D")
Y = np.where(np.arange(120)[:, np.newaxis] > 60, [1, 2, 3], [3, 2, 1])
FORMATS = ["%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y/%m/%d %H:%M:%S", "%d.%m.%Y", "%d/%m/%y"]
TEXTS = [DAYS.strftime(one) for one in FORMATS]
TEXTS += [[one.format(97 * n) for n in range(120)] for one in ["${:,}", "{:,.2f} €", "{}%"]]


@pytest.mark.parametrize("texts", TEXTS, ids=lambda texts: texts[-1])
def test_a_ranker_reads_them(texts):
    X = pd.DataFrame({"when": list(texts)})
    X.loc[[0, 20], "when"] = None, "unknown"
    ranker = ForestLabelRanker(20, random_state=0).fit(X[::2], Y[::2])
    assert ranker.ignored_features_ == []
    assert ranker.score(X[1::2], Y[1::2]) > 0.9
    # One row alone could have its day and month either way round.
    assert ranker.predict(X[75:76]).tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("date_format", FORMATS)
def test_ratings_read_the_same_dates(date_format):
    X = pd.DataFrame({"a": "x", "b": "y", "day": DAYS})
    fits = [
        BradleyTerry("a", "b", time="day").fit(one, Y[:, 0] == 1).history()
        for one in (X, X.assign(day=DAYS.strftime(date_format)))
    ]
    pd.testing.assert_frame_equal(*fits)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([f"01/{month:02}/2020" for month in range(1, 13)], "day or the month first"),
        ([f"20/01/{year}" for year in range(62, 74)], "century"),
    ],
)
def test_dates_with_two_readings_are_refused(texts, message):
    with pytest.raises(ValueError, match=f"'born'.*{message}"):
        ForestLabelRanker().fit(pd.DataFrame({"born": texts}), Y[55:67])
