"""Matches, leaderboards and lists; the options; and DataFrames as input."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from permlearn.io import read_rankings
from permlearn.rankings import SparseRankings, to_orderings

MATCHES = [["Ann", "Bob"], ["Cy", "Bob"], [("Ann", "Cy")]]
LAYOUTS = {
    "pairs": ("left,right,winner\nAnn,Bob,left\nBob,Cy,right\nAnn,Cy,tie\n", {}),
    "items": ("model,maths,code\nAnn,0.9,0.2\nBob,0.5,0.7\nCy,0.1,\n", {"higher_is_better": True}),
    "lists": ("north,south\nAnn,Bob\nBob,Cy\nCy,\n", {}),
    "positions": ("1st choice,2nd choice\nAnn,Bob\nCy,Ann\nBob,Cy\n", {}),
    "long": ("ranker,item,rank\nu,Ann,1\nu,Bob,2\nv,Cy,1\nv,Ann,2\n", {}),
    "order": ("age,ranking\n3,Ann>Bob\n4,Cy>Ann=Bob\n", {}),
    "ranks": ("Ann,Bob,Cy\n1,2,3\n2,,1\n", {}),
}


def read(text, **options):
    return read_rankings(io.StringIO(text), **options)


@pytest.mark.parametrize(
    "outcomes",
    ["Ann Cy draw", "a b tie", "left RIGHT Tied", "1 0 0.5", "1.0 0.0 ½"],
)
def test_every_way_to_write_an_outcome(outcomes):
    rows = zip(["Ann,Bob", "Bob,Cy", "Ann,Cy"], outcomes.split(), strict=True)
    text = "a,b,result\n" + "".join(f"{pair},{outcome}\n" for pair, outcome in rows)
    assert to_orderings(read(text, layout="pairs").rankings) == MATCHES


def test_scores_decide_a_match_and_a_missing_one_is_no_draw():
    text = "home,away,hg,ag\nAnn,Bob,2,0\nBob,Cy,0,10\nAnn,Cy,1,1\nAnn,Bob,,\n"
    assert to_orderings(read(text, layout="pairs").rankings) == [*MATCHES, []]


def test_leaderboards_and_lists_are_indexed_by_ranker():
    board = read(LAYOUTS["items"][0], layout="items", higher_is_better=True)
    assert to_orderings(board.rankings) == [["Ann", "Bob", "Cy"], ["Bob", "Ann"]]
    assert (list(board.rankings.index), board.features.shape) == (["maths", "code"], (2, 0))
    lists = read(LAYOUTS["lists"][0], layout="lists")
    assert to_orderings(lists.rankings) == [["Ann", "Bob", "Cy"], ["Bob", "Cy"]]
    assert list(lists.rankings.index) == ["north", "south"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("unranked", ["unknown", "last"])
def test_frames_sparse_results_and_titles_change_nothing(layout, unranked):
    text, options = LAYOUTS[layout]
    options = options | {"layout": layout, "unranked": unranked}
    expected = read(text, **options).rankings
    assert_frame_equal(read_rankings(pd.read_csv(io.StringIO(text)), **options).rankings, expected)
    assert_frame_equal(read("Results of 2031\n\n" + text, **options).rankings, expected)
    sparse = read(text, sparse=True, **options).rankings
    assert isinstance(sparse, SparseRankings)
    assert_frame_equal(sparse.to_frame(), expected)


def test_a_frame_keeps_its_index_and_its_features():
    features = pd.DataFrame(
        {"when": pd.to_datetime(["2031-01-02", None]), 7: [0.1, 1 / 3]}, ["u", "v"]
    )
    data = read_rankings(features.assign(ranking=["a>b", "b>a"]))
    assert_frame_equal(data.features, features)
    assert list(data.rankings.index) == ["u", "v"]


def test_weights():
    text = "votes,ranking\n7,a>b\n2,b>a\n"
    data = read(text, weights="votes")
    assert (data.weights.tolist(), data.features.shape[1]) == ([7, 2], 0)
    with pytest.warns(UserWarning, match='weights="votes"'):
        assert read(text).weights.tolist() == [1, 1]
    assert list(read(text, weights=False).features) == ["votes"]
    assert read("7,a>b\n2,b>a\n", header=False, weights=0).weights.tolist() == [7, 2]


def test_an_encoding_can_be_given():
    content = "ranking\nчай>кофе\n".encode("cp1251")
    data = read_rankings(io.BytesIO(content), encoding="cp1251")
    assert to_orderings(data.rankings) == [["чай", "кофе"]]


def test_missing_takes_any_spelling_of_a_mark():
    data = read("L1,L2,L3\n1,-99.0,2\ndnf,1,2\n", missing=[-99, "DNF"])
    np.testing.assert_array_equal(data.rankings, [[1, np.nan, 2], [np.nan, 1, 2]])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("winner,loser\na,b\na,\n", {}, "Line 3: .*needs two items"),
        ("winner,loser\na,b\na,A\n", {}, "Line 3: .*meets itself"),
        ("left,right,winner\na,b,left\na,b,c\n", {}, "Line 3: 'c' .*is no outcome"),
        ("left,right,winner\n1,0,0\n0,1,1\n", {}, "winner's number or the first item's score"),
        ("n,ranking\n-1,a>b\n", {"weights": "n"}, "Line 2: '-1' .*no weight"),
        ("n;ranking\n35;a>b\n1.200;b>a\n", {"weights": "n"}, "Line 3: .*thousands"),
        ("x,y\n0.5,1\n0.7,2\n", {"layout": "items"}, "Line 2: '0.5' .*is no name"),
        ("ranking\na>b\n", {"higher_is_better": True}, "holds no scores"),
        (LAYOUTS["items"][0], {}, 'layout="items"'),
        (LAYOUTS["lists"][0], {}, 'layout="lists"'),
        ("m,x\nAnn,1\nann,2\nBob,3\n", {"layout": "items"}, "Line 3: .*second time"),
        ('[{"a": 1}]', {}, "is JSON"),
    ],
)
def test_errors(text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


def test_several_questions_are_listed_one_a_line():
    questions = ["Drinks", "Snacks"]
    header = ",".join(f"{question} [{item}]" for question in questions for item in "abc")
    with pytest.raises(ValueError, match="several rankings") as caught:
        read(header + "\n1,2,3,3,2,1\n")
    assert str(caught.value).split("\n")[1:] == [f'  columns="{name}"' for name in questions]


def test_a_table_too_large_to_be_dense_names_the_option(monkeypatch):
    monkeypatch.setattr("permlearn._utils.memory.available_memory", lambda: 10**9)
    text = "winner,loser\n" + "".join(f"w{i},l{i}\n" for i in range(10_000))
    with pytest.raises(ValueError, match="sparse=True"):
        read(text)
    assert read(text, sparse=True).rankings.shape == (10_000, 20_000)
