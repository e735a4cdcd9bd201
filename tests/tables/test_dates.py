"""Dates that come as text are the dates that they spell, or are refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from permlearn import ForestLabelRanker
from permlearn._tables.encoder import FeatureEncoder, Treatment
from permlearn.models import BradleyTerry

DAYS = pd.date_range("2020-05-01 15:00", periods=120, freq="125h")
Y = np.where(np.arange(120)[:, np.newaxis] > 60, [1, 2, 3], [3, 2, 1])
DATES = ["%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d.%m.%Y", "%d/%m/%y", "%d-%b-%y", "%d %b %y"]
DATES += ["%B %d, %Y", "%a, %d %B %Y", "%Y年%m月%d日", "%Y-%m-%d", "%d-%m-%y", "%d%b%Y"]
MOMENTS = ["%Y/%m/%d %H:%M:%S", "%d/%m/%y %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%MZ"]


def fitted(cells):
    encoder = FeatureEncoder()
    encoder.fit(pd.DataFrame({"when": list(cells)}), np.ones(len(cells)), Treatment())
    return encoder


def as_read(encoder, cells):
    seconds = encoder.read(pd.DataFrame({"when": list(cells)}))[:, 0]
    return pd.to_datetime(seconds, unit="s")


@pytest.mark.parametrize("written", DATES + MOMENTS)
def test_any_format_is_read_in_training_and_in_new_rows(written):
    expected = DAYS if written in MOMENTS else DAYS.normalize()
    texts = DAYS.strftime(written)
    for training in (texts, ["TBC 2020", *texts[1:]], DAYS.strftime("%Y-%m-%d"), DAYS):
        assert_array_equal(as_read(fitted(training), texts), expected)


@pytest.mark.parametrize("written", DATES)
def test_ratings_read_the_same_dates(written):
    X = pd.DataFrame({"a": "x", "b": "y", "day": DAYS.normalize()})
    model = BradleyTerry("a", "b", time="day", alpha=1, drift=0.5)
    expected = model.fit(X, Y[:, 0] == 1).history()
    found = model.fit(X.assign(day=DAYS.strftime(written)), Y[:, 0] == 1).history()
    pd.testing.assert_frame_equal(found, expected)


def test_training_settles_only_what_new_rows_leave_open():
    encoder = fitted(DAYS.strftime("%d/%m/%Y"))
    assert as_read(encoder, ["03/04/2021"])[0] == pd.Timestamp("2021-04-03")
    assert as_read(encoder, ["03/04/2021", "03/25/2021"])[0] == pd.Timestamp("2021-03-04")
    with pytest.raises(ValueError, match=r"'when'.*day or the month first"):
        as_read(fitted(DAYS), ["03/04/2021"])


def test_seasons_are_times_and_months_are_months():
    seasons = fitted(["2010-11", "2011-12", "2012/13", "2013-2014"] * 2)
    assert as_read(seasons, ["2011-12", "1999/00"]).year.tolist() == [2011, 1999]
    assert as_read(seasons, ["2011-12"])[0].month == 7
    months = fitted(["2011-10", "2011-11", "2011-12"] * 2)
    assert as_read(months, ["2011-12"])[0] == pd.Timestamp("2011-12-01")


FIRSTS = list(pd.date_range("2021-01-01", periods=36, freq="MS").strftime("%m/%d/%Y"))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (FIRSTS, "day or the month first"),
        ([*FIRSTS, "00/00/0000"], "day or the month first"),
        ([*FIRSTS, "31/01/2021"], "day or the month first"),
        ([f"20/01/{year}" for year in range(62, 74)], "century"),
        (DAYS[:40].strftime("%y-%m-%d"), "day or the year first"),
        ([*DAYS[:60].strftime("%d/%m/%Y"), *DAYS[60:].strftime("%m/%d/%Y")], "in some rows"),
    ],
)
def test_dates_with_two_readings_are_refused(texts, message):
    with pytest.raises(ValueError, match=f"'born'.*{message}"):
        ForestLabelRanker().fit(pd.DataFrame({"born": texts}), Y[: len(texts)])


def test_a_time_that_is_no_date_is_named_with_its_row():
    X = pd.DataFrame({"a": "x", "b": "y", "day": ["soon", *DAYS.strftime("%d %b %Y")[1:]]})
    with pytest.raises(ValueError, match="'day' holds 'soon' in row 0"):
        BradleyTerry("a", "b", time="day").fit(X, Y[:, 0] == 1)


def test_rate_takes_seasons_and_fixtures_with_dates_of_their_own(run, tmp_path):
    games = ["Alder,Birch,2,0", "Birch,Cedar,1,0", "Cedar,Alder,0,1", "Birch,Alder,1,1"] * 3
    rows = [
        f"2024-03-{10 + at},202{at // 4}/2{at // 4 + 1},{game}" for at, game in enumerate(games)
    ]
    header = "date,season,home,away,home_score,away_score"
    (tmp_path / "f.csv").write_text("\n".join([header, *rows]))
    (tmp_path / "g.csv").write_text("date,home,away\n13/07/2024,Alder,Cedar\n")
    assert '"item": "Alder"' in run("rate f.csv --time season --json").out
    assert '"predictions"' in run("rate f.csv --time date --predict g.csv --json").out
