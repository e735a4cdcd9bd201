import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest

from permlearn import consensus, summarize
from permlearn.io import read_rankings
from permlearn.models import PlackettLuce
from permlearn.rankings import from_comparisons, from_orderings


def ballots(**counts):
    return {"Y": from_orderings(list(map(list, counts))), "sample_weight": list(counts.values())}


@pytest.mark.parametrize(
    ("counts", "headline"),
    [
        ({"abc": 50}, "a leads clearly; c is last."),
        ({"abc": 26, "acb": 24}, "a leads clearly."),
        ({"bac": 26, "abc": 24}, "b and a lead, too close to call; c is last."),
        ({"abc": 2}, "a, b and c are too close to call."),
        ({"abcde": 2}, "a is ahead, but it is too close to call: any item could be first."),
        ({"abc": 0.5, "cba": 0.25}, "a, c and b are too close to call."),
        ({"abc": 2e9, "cba": 1e9}, "a is ahead; how surely was not measured."),
    ],
)
def test_the_headline_claims_what_the_data_support(counts, headline):
    assert summarize(**ballots(**counts)).headline == headline


def test_every_form_shows_the_same(tmp_path):
    report = summarize(**ballots(abc=26, bac=24), confidence=0.9)
    found = json.loads(json.dumps(report.to_dict()))
    page = report.to_html(tmp_path / "page.html")
    pd.testing.assert_frame_equal(pd.DataFrame(found["table"]).set_index("item"), report.table)
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page
    for form in (str(report), page, report._repr_html_(), str(pickle.loads(pickle.dumps(report)))):
        assert all(words in form for words in [found["headline"], "1-2", "52.0%", "90% confidence"])
    assert str(report).startswith(report.headline)
    assert str(report).endswith("(proved optimal).")
    assert not any("--" in note for note in report.notes)


def test_matches_get_each_item_s_own_interval_from_the_scores(rng):
    sides = np.array([rng.permutation(12)[:2] for _ in range(300)])
    Y = from_comparisons(*np.sort(sides).T)
    clusters = np.arange(300) % 9
    report = summarize(Y, clusters=clusters)
    expected = PlackettLuce().fit(Y, clusters=clusters).summary(simultaneous=False)
    pd.testing.assert_frame_equal(report.table, expected, check_index_type=False)
    assert report.method == "plackett_luce"


def test_head_to_head_counts_the_preferences_among_the_leaders(rng):
    Y = np.where(rng.random((50, 20)) < 0.2, np.nan, rng.integers(0, 9, (50, 20)) + np.arange(20))
    wins = summarize(Y, method="borda").head_to_head
    assert wins.shape == (15, 15)
    assert all(wins.loc[a, b] == (Y[:, a] < Y[:, b]).sum() for a in wins.index for b in wins.index)


def test_groups_have_reports_of_their_own():
    Y = from_orderings([list("abc"), list("cba"), list("bac"), list("abc")])
    days = pd.to_datetime(pd.Series(["2024-01-01", "2024-01-02", "2024-01-02", None]))
    report = summarize(Y, sample_weight=[30, 30, 1, 5], groups=days)
    assert [own.headline[0] + str(own.size) for own in report.groups.values()] == ["a30.0", "c31.0"]
    assert report.comparison.pvalue < 0.001
    assert json.loads(json.dumps(report.to_dict()))["groups"][0]["group"].startswith("2024-01-01")
    assert "The groups differ" in report.to_html()


def test_a_group_of_one_cluster_says_so():
    Y = from_orderings([list("abc"), list("cba"), list("bac")])
    report = summarize(Y, sample_weight=[9, 9, 9], groups=list("xyy"), clusters=[1, 2, 3])
    assert "All the rows have the same cluster" in " ".join(report.groups["x"].notes)


def test_what_limits_the_result_is_in_the_notes():
    Y = from_orderings([list("abc"), list("de"), ["a"]], list("abcdef"))
    with pytest.warns(UserWarning, match="No row ranks|never compared"):
        notes = " ".join(summarize(Y).notes)
    assert all(words in notes for words in ["No row ranks f", "joins d and e", "Left out: 1 row"])


def test_long_rankings_still_get_intervals(rng):
    Y = rng.normal(size=(30, 260)) + np.arange(260)
    report = summarize(Y)
    assert list(report.table.index) == consensus(Y).order
    assert 0 < (report.table["worst"] - report.table["best"]).mean() < 5


def test_a_high_confidence_gets_the_resamples_that_it_needs():
    assert summarize(**ballots(abc=50), confidence=0.999).n_resamples == 1999


def test_a_failed_write_leaves_the_old_page(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    (page := tmp_path / "page.html").write_text("old")
    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(OSError, match="No space"):
        summarize(**ballots(abc=9)).to_html(page)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1]}, "a label for each row"),
        ({"groups": [1, 1]}, "Two groups"),
        ({"clusters": [1, None]}, "no label in row 1"),
        ({"confidence": 95}, "confidence must be"),
        ({"method": "best"}, "method must be"),
        ({"Y": [[1, np.nan]]}, "nothing to sum up"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        summarize(**{"Y": [[1, 2], [2, 1]]} | options)


def test_groups_and_clusters_may_name_a_column_of_the_file():
    table = pd.DataFrame({"Region": list("ns") * 10, "ranking": ["a>b", "b>a"] * 10})
    data = read_rankings(table.assign(school=list("vwxyz") * 4))
    report = summarize(data, groups="region", clusters="school")
    assert [group.table.index[0] for group in report.groups.values()] == ["a", "b"]
    assert "only 5 such clusters" in " ".join(report.notes)
    with pytest.raises(ValueError, match=r"names no feature\. The file has 'Region' and 'school'"):
        summarize(data, groups="town")
    with pytest.raises(ValueError, match=r"groups=table\['Region'\]"):
        summarize(data.rankings, groups="Region")
