"""Files of matches, in the ways that they are published."""

import io

import numpy as np
import pytest

from permlearn.io import read_matches, read_rankings
from permlearn.rankings import to_orderings

SIDES = ["Ann,Tierney", "Tierney,Cy", "Ann,Cy"]


def table(header, cells):
    return io.StringIO("\n".join([header, *map(",".join, zip(SIDES, cells.split(), strict=True))]))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("home,away,result", "home away draw"),
        ("home,away,FTR", "H A D"),
        ("home,away,res", "H A D"),
        ("home,away,result", "1 2 X"),
        ("home,away,result", "W L D"),
        ("White,Black,Result", "1-0 0-1 1/2-1/2"),
        ("White,Black,Result", "1–0 0–1 ½–½"),
        ("white,black,winner", "white black draw"),
        ("Team 1,Team 2,FT", "2-1 0:3 1-1"),
        ("model_a,model_b,winner", "model_a model_b tie(bothbad)"),
        ("model_a,model_b,label", "A B both_bad"),
        ("model_a,model_b,judge", "[[A>>B]] B>A A=B"),
        ("model_b,model_a,winner", "model_b model_a tie"),
        ("model_a,model_b,winner_model_a,winner_model_b,winner_tie", "1,0,0 0,1,0 0,0,1"),
        ("player,opponent,outcome", "win loss draw"),
        ("p1,p2,winner", "Ann Cy draw"),
        ("host,guest,winner", "Ann Cy draw"),
        ("home,away,away_win", "0 1 0.5"),
        ("home,away,away goals,home goals", "0,2 3,1 1,1"),
        ("home_team,away_team,neutral,home_score,away_score", "1,2,0 0,1,3 0,1,1"),
        ("model_a,model_b,answer_a,answer_b,winner", "yes,no,A no,so,B so,yes,tie"),
    ],
)
def test_a_win_a_loss_and_a_draw(header, cells):
    expected = [["Ann", "Tierney"], ["Cy", "Tierney"], [("Ann", "Cy")]]
    assert to_orderings(read_rankings(table(header, cells)).rankings) == expected
    X, y = read_matches(table(header, cells))
    assert (X["first"] + "," + X["second"]).tolist() == SIDES
    assert y.tolist() == [1, 0, 0.5]


@pytest.mark.parametrize(
    ("header", "cells", "shares"),
    [
        ("winner,loser,overtime", "0 1 0", [1, 1, 1]),
        ("chosen,rejected,prompt", "p q r", [1, 1, 1]),
        ("Loser name,Winner name,day", "1 2 3", [0, 0, 0]),
        ("winner,loser,draw", "False True False", [1, 0.5, 1]),
        ("winner,loser,result", "KO draw KO", [1, 0.5, 1]),
        ("winner,loser,winner_points,loser_points", "3,1 2,2 9,0", [1, 0.5, 1]),
        ("winner_name,loser_name,winner_rank_points,loser_rank_points", "3,9 2,2 9,0", [1, 1, 1]),
        (
            "winner_name,loser_name,winner_id,loser_id,winner_hand,loser_hand",
            "1,2,R,L 2,3,L,R 1,3,R,R",
            [1, 1, 1],
        ),
        ("White,Black,Result", "1-0 * 0-1", [1, np.nan, 0]),
        ("model_a,model_b,winner", "Tierney Tierney Cy", [0, 1, 0]),
    ],
)
def test_columns_beside_the_winner(header, cells, shares):
    X, y = read_matches(table(header, cells))
    assert X["first"].tolist() == ["Ann", "Tierney", "Ann"]
    np.testing.assert_array_equal(y, shares)


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("home,away,result,winner", "H,H A,H D,A", "disagree on who won"),
        ("model_0,model_1,winner", "0 1 1", 'outcome="index"'),
        ("winner,loser,result", "1 0 1", "Line 3: .* the other side won"),
        ("home,away,result", "H postponed A", "Line 3: 'postponed'.*missing="),
    ],
)
def test_doubtful_outcomes_stop(header, cells, message):
    with pytest.raises(ValueError, match=message):
        read_matches(table(header, cells))


def test_the_other_columns_come_along_and_counts_repeat_rows():
    X, _ = read_matches(table("winner,loser,neutral,first", "TRUE,x FALSE,y TRUE,z"))
    assert list(X) == ["first", "second", "neutral", "first.1"]
    assert X["neutral"].tolist() == [True, False, True]
    assert read_matches(table("winner,loser,count", "2 1 0"))[0]["second"].tolist() == [
        "Tierney"
    ] * 2 + ["Cy"]


def test_a_ballot_beside_an_age_group_is_no_match():
    assert (
        read_rankings(table("1st choice,2nd choice,age,arm", "18-25,A 26-40,B 18-25,A")).layout
        == "positions"
    )


def test_the_margin_comes_from_the_scores_unless_they_contradict_the_result():
    rows = ["a,b,3,1,a"] * 20 + ["b,a,0,2,a", "a,b,1,1,b", "a,b,2,0,b", "a,b,,,"]
    text = "\n".join(["home,away,home_score,away_score,winner", *rows])
    margins = read_matches(io.StringIO(text))[0]["margin"]
    np.testing.assert_array_equal(margins[19:], [2, -2, 0, np.nan, np.nan])
    own = "home,away,home_score,away_score,margin\na,b,1,3,2\nb,a,2,1,1\n"
    assert read_matches(io.StringIO(own))[0]["margin"].tolist() == [2, 1]
    strokes = io.StringIO("player1,player2,score1,score2\na,b,70,72\nb,a,75,71\n")
    assert read_matches(strokes, higher_is_better=False)[0]["margin"].tolist() == [2, -4]
