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
    lists = read(LAYOUTS["lists"][0], layout="lists", unranked="unknown")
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
    assert read(text).weights.tolist() == [7, 2]
    assert read("a,b,n\n1,2,7\n2,1,2\n").weights.tolist() == [7, 2]
    assert list(read("l,m,n\n1,2,3\n2,3,1\n").rankings) == ["l", "m", "n"]
    assert list(read("weight,ranking\n71.5,a>b\n80,b>a\n", weights=False).features) == ["weight"]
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
        ("winner,loser\na,b\na,a\n", {}, "Line 3: .*meets itself"),
        ("left,right,winner\na,b,left\na,b,c\n", {}, "Line 3: 'c' .*is no outcome"),
        ("left,right,winner\n1,0,0\n0,1,1\n", {}, "winner's number or the first item's score"),
        ("n,ranking\n-1,a>b\n", {"weights": "n"}, "Line 2: '-1' .*no weight"),
        ("n;ranking\n35;a>b\n1.200;b>a\n", {"weights": "n"}, "Line 3: .*thousands"),
        ("x,y\n0.5,1\n0.7,2\n", {"layout": "items"}, "Line 2: '0.5' .*is no name"),
        ("ranking\na>b\n", {"higher_is_better": True}, "holds no scores"),
        (LAYOUTS["items"][0], {}, 'layout="items"'),
        (LAYOUTS["lists"][0], {}, 'layout="lists"'),
        ("m,x\nAnn,1\nann,2\nBob,3\n", {"layout": "items"}, "Line 3: .*second time"),
        ("n,ranking\n3,a>b\n2,b>a\n4,a>b\n", {}, 'weights="n" if it does'),
        ("age,count,ranking\n30,3,a>b\n40,2,b>a\n", {}, "weights=False"),
        ("n,ranking\nmany,a>b\n", {"weights": "n"}, "not a number. Write a number"),
        ("a,b,c\n1,2,3\n1,2,-99\n", {"columns": ["a", "b", "c"]}, "Line 3: '-99'.*missing="),
        ("a,b,c\n1,2,3\n1,2,99\n", {"higher_is_better": False}, "Line 3: '99'.*missing="),
        (LAYOUTS["items"][0], {"layout": "items"}, "higher_is_better=True.*=False"),
        (
            "u,i,points\nx,a,1\nx,b,2\n",
            {"layout": "long", "columns": ["u", "i", "points"]},
            "higher_is_better",
        ),
        (
            "L1,L2,L3\n1,2,3\n3,2,1\n3,3,3\n2,2,3\n3,2,3\n1,3,2\n",
            {"layout": "ranks"},
            "higher_is_better",
        ),
        (
            "ranker,item,rank,query\nr,a,1,p\nr,b,2,p\nr,c,1,q\nr,d,2,q\n",
            {},
            "'ranker', 'query', 'item'",
        ),
        (",a,b\na,0,3\nb,1,0\n", {"layout": "items"}, "matrix"),
        (
            "choice1,choice2,choice3,winner\na,b,c,b\nb,c,a,a\n",
            {},
            "'winner' looks like the winner",
        ),
        (
            "home,away,neutral\na,b,0\nb,c,1\n",
            {"layout": "pairs"},
            "No column clearly says who won",
        ),
        ("x1,x2,x3,best,worst\na,b,c,a,b\na,b,c,d,a\n", {}, "Line 3: 'd'.*none of the items shown"),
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


@pytest.mark.parametrize(
    ("text", "layout", "unranked"),
    [
        ("1st choice,2nd choice\na,b\nc,\n", "positions", "last"),
        ("Preference 1,Preference 2\na,b\nc,\n", "positions", "last"),
        ("rank1,rank2\na,b\nc,\n", "positions", "unknown"),
        ("choice1,choice2,winner\na,b,a\nc,a,a\n", "pairs", "unknown"),
        ("# NUMBER ALTERNATIVES: 3\n4: 1,2\n2: 3\n", "preflib", "last"),
        ("# NUMBER ALTERNATIVES: 3\n4: 1,2\n2: 3,1\n", "preflib", "unknown"),
    ],
)
def test_what_a_gap_means(text, layout, unranked):
    data = read(text)
    assert (data.layout, data.unranked) == (layout, unranked)
    assert data.rankings.isna().any(axis=None) == (unranked == "unknown")


def test_several_columns_may_name_the_ranker():
    text = "run,query,doc,rank\nr,p,a,1\nr,p,b,2\nr,q,b,1\nr,q,a,2\n"
    data = read(text, layout="long", columns=[["run", "query"], "doc", "rank"])
    assert to_orderings(data.rankings) == [["a", "b"], ["b", "a"]]
    assert data.features["query"].tolist() == ["p", "q"]


def test_a_leaderboard_s_names_may_be_the_index_or_a_later_column():
    board = pd.DataFrame({"t1": [70, 85], "t2": [95, 90]}, pd.Index([2021, 2022], name="model"))
    for table in (board, board.reset_index(drop=True).assign(model=["v2021", "v2022"])):
        ranks = read_rankings(table, layout="items", higher_is_better=True).rankings
        assert ranks.to_numpy().tolist() == [[2, 1], [1, 2]]
