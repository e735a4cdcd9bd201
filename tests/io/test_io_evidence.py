"""Who won: the table of evidence, and matches that are listed twice or counted."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from seasons import BYSTANDERS, SIDES, Season, season_file

from permlearn.exceptions import AmbiguousFileError, BadCellError, NoRankingsError
from permlearn.io import read_matches, read_rankings
from permlearn.io._features import read_fixtures
from permlearn.io._options import Options
from permlearn.io._read import read_match_table

PAIRINGS = ["Alder,Birch", "Birch,Cedar", "Cedar,Alder", "Alder,Birch"]


def table(header, cells):
    rows = map(",".join, zip(PAIRINGS, cells.split(), strict=True))
    return io.StringIO("\n".join([header, *rows]).replace("~", " "))


def winners(text, **options):
    X, y = read_matches(io.StringIO(text), **options)
    return np.select([y == 1, y == 0], [X["first"], X["second"]], "").tolist()


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("home,away,time,home_score,away_score", "15:00,0,2 12:30,3,1 20:00,1,1 19:45,4,0"),
        ("home,away,season,ht,result", "2019-20,1-0,1-2 2019-20,0-1,3-1 2019-20,0-0,1-1 ,,4-0"),
        ("home,away,division,home_goals,away_goals", "A,0,2 A,3,1 A,1,1 A,4,0"),
        ("team_a,team_b,group,score_a,score_b", "A,0,2 B,3,1 A,1,1 B,4,0"),
        ("player1,player2,first_serve,score1,score2", "Alder,0,2 Cedar,3,1 Alder,1,1 Birch,4,0"),
        ("home,away,shootout_winner,homescore,awayscore", ",0,2 ,3,1 Cedar,1,1 ,4,0"),
        ("home,away,home_wins,away_wins,FTHG,FTAG", "9,1,0,2 0,7,3,1 4,2,1,1 1,3,4,0"),
        ("home,away,is_final,home_pts,away_pts", "1,0,2 0,3,1 0,1,1 0,4,0"),
        ("home,away,result,home_score,away_score", "-2,0,2 2,3,1 0,1,1 1,1,0"),
        ("home,away,winner,home_score,away_score", "1,0,2 0,3,1 ,1,1 0,4,0"),
        ("home,away,winner,home_score,away_score", "0,0,2 1,3,1 ,1,1 1,4,0"),
        ("home,away,score", "25:28 28:25 30:30 31:22"),
        ("home,away,score", "4-6~3-6 6-4~3-6~7-6(5) draw 6-0~6-1"),
        ("home,away,ended,lasted", "0-2,2:05 3-1,3:01 1-1,2:01 4-0,1:58"),
        ("home,away,loser", "Alder Cedar draw Birch"),
        ("home,away,winner", "0 1 0.5 1"),
        ("home,away,visitor_win,home_win", "1,0 0,1 0,0 0,1"),
        ("home,away,visitor_win,draw", "1,0 0,0 0,1 0,0"),
        ("home,away,winner,loser", "Birch,Alder Birch,Cedar draw, Alder,Birch"),
        ("team,opponent,opp_win,tie", "yes,no no,no no,yes no,no"),
        ("team,opponent,result", "L W T W"),
        ("team,opponent,result", "-1 1 0 1"),
        ("team,opponent,result", "L~0-2 W~3-1 D~1-1 W~4-0"),
        ("team,opponent,GF,GA", "0,2 3,1 1,1 4,0"),
        ("team,opponent,score,opp_score", "0,1 1,0 1,1 1,0"),
        ("opponent,team,result", "W L T L"),
        ("opponent,team,result", "1 -1 0 -1"),
        ("model_a,model_b,coach_a,coach_b,result", "x,y,L y,z,W z,x,D x,y,W"),
        ("player1,player2,rank1,rank2,winner", "1,2,2 2,3,1 3,1,X 1,2,1"),
    ],
)
def test_the_strongest_evidence_decides(header, cells):
    X, y = read_matches(table(header, cells))
    assert (X["first"] + "," + X["second"]).tolist() == PAIRINGS
    assert y.tolist() == [0, 1, 0.5, 1]
    data = read_rankings(table(header, cells))
    again = read_rankings(table(header, cells), **json.loads(json.dumps(data.options)))
    pd.testing.assert_frame_equal(again.rankings, data.rankings)


@pytest.mark.parametrize(
    ("header", "cells", "error", "message"),
    [
        ("home,away,year,attendance", "2020,9 2020,8 2020,7 2020,6", NoRankingsError, "who won"),
        ("home,away,half_time", "0-1 1-0 0-0 2-0", NoRankingsError, "who won"),
        ("home,away,favourite", "Birch Birch Cedar Alder", NoRankingsError, "who won"),
        ("home,away,elo1,elo2", "1,2 3,1 2,2 5,4", NoRankingsError, "who won"),
        ("home,away,start", "15:00 12:30 20:00 19:45", NoRankingsError, "who won"),
        ("left,right,winner", "0 0 1 1", AmbiguousFileError, 'outcome="index"'),
        ("left,right,chosen", "0 0 1 1", AmbiguousFileError, 'outcome="index"'),
        ("left,right,preference", "0 0 1 tie", AmbiguousFileError, 'outcome="index"'),
        ("home,away,home_wins,away_wins", "0,0 3,1 2,2 4,0", AmbiguousFileError, 'outcome="wins"'),
        ("opponent,team,score", "0-2 3-1 1-1 4-0", AmbiguousFileError, "either side's"),
        (
            "home,away,home_goals,away_goals,home_pts,away_pts",
            "0,2,9,3 3,1,4,4 1,1,0,1 4,0,1,6",
            AmbiguousFileError,
            "'home_goals', 'away_goals'.*\n.*'home_pts', 'away_pts'",
        ),
        (
            "home,away,winner,toss_winner",
            "Birch,Alder Birch,Cedar Abandoned,Cedar Alder,Birch",
            BadCellError,
            "Line 4: 'Abandoned'",
        ),
        ("home,away,home_score,away_score", "0,2 3,1 P,P 4,0", BadCellError, "Line 4: 'P'"),
        (
            "player1,player2,partner1,partner2,result",
            "Mo,Lu,L Mo,Lu,W Lu,Mo,W Lu,Mo,L",
            AmbiguousFileError,
            "doubles",
        ),
    ],
)
def test_what_cannot_be_told_stops(header, cells, error, message):
    with pytest.raises(error, match=message):
        read_matches(table(header, cells))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("home,away\nAlder,Birch\nBirch,Cedar\n", "who won"),
        ("bout,outcome\nIna vs. Joe,W/L\nKai vs. Lu,L/W\n", "both sides of a match in one cell"),
        ("d1,ina,joe,1\nd2,joe,kai,.5\nd3,kai,ina,0\nd4,ina,joe,0\n", "header=False"),
    ],
)
def test_a_refusal_says_what_the_file_is(text, message):
    for read in (read_matches, read_rankings):
        with pytest.raises(NoRankingsError, match=message):
            read(io.StringIO(text))


@pytest.mark.parametrize(
    ("header", "cells", "options", "shares"),
    [
        ("left,right,winner", "0 0 1 1", {"outcome": "index"}, [1, 1, 0, 0]),
        ("left,right,winner", "0 0 1 1", {"outcome": "share"}, [0, 0, 1, 1]),
        ("left,right,result", "0 0 1 1", {}, [0, 0, 1, 1]),
        ("x,y,note", "p q r s", {"columns": ["x", "y"]}, [1, 1, 1, 1]),
        ("home,away,result", "0-1 1-0 0-1 1-1", {"columns": ["home", "away"]}, [0, 1, 0, 0.5]),
        ("a,b,a_wins,b_wins", "0,3 3,1 2,3 3,0", {"outcome": "scores"}, [0, 1, 0, 1]),
        ("winner,loser,draw", "Main Qualifying Main Main", {}, [1, 1, 1, 1]),
        ("winner,loser,score", "2-1 1-1 0-3 6-4~6-4", {}, [1, 0.5, 1, 1]),
    ],
)
def test_options_and_the_order_of_the_sides(header, cells, options, shares):
    assert read_matches(table(header, cells), **options)[1].tolist() == shares


def test_two_score_columns_with_one_name():
    text = "Visitor/Neutral,PTS,Home/Neutral,PTS,LOG\nElm,91,Fir,104,2:00\nFir,99,Ash,97,2:31\n"
    assert winners(text) == ["Fir", "Fir"]
    assert winners(text, **read_rankings(io.StringIO(text)).options) == ["Fir", "Fir"]


def test_ids_of_the_winner_and_the_loser():
    text = "WTeamID,WScore,LTeamID,LScore,WLoc\n11,70,12,61,H\n12,66,13,60,A\n14,59,12,58,N\n"
    assert winners(text) == ["11", "12", "14"]


def test_a_nested_score_is_not_replaced_by_the_time():
    rows = [{"time": "15:00", "team1": "Elm", "team2": "Fir", "score": {"ft": [0, 2]}}] * 2
    with pytest.raises(NoRankingsError, match=r"who won.*'score'"):
        read_matches(io.StringIO(json.dumps(rows)))


def test_counts_of_wins_are_that_many_matches():
    text = "home,away,home.wins,away.wins,ties\nElm,Fir,2,1,0\nFir,Elm,0,1,2\n"
    assert winners(text) == ["Elm", "Elm", "Fir", "", "", "Elm"]


LOG = "date,team,opponent,result\n1/5/24,Elm,Fir,W\n2/5/24,Elm,Fir,W\n1/5/24,Fir,Elm,L\n"


@pytest.mark.parametrize(
    ("text", "options", "n_matches"),
    [
        (LOG, {}, 2),
        (LOG, {"mirrored": False}, 3),
        (LOG + "1/5/24,Elm,Fir,W\n", {}, 3),
        (LOG + "2/5/24,Fir,Elm,W\n", {}, 3),
        (LOG.replace("date", "game_id"), {}, 2),
        (LOG.replace("team,opponent", "home,away"), {}, 3),
        (LOG.replace("team,opponent", "home,away"), {"mirrored": True}, 2),
    ],
)
def test_mirrored_rows_are_one_match(text, options, n_matches):
    assert len(winners(text, **options)) == n_matches


def test_scores_are_kept_for_ratings_and_hidden_from_rankers():
    header = "a,b,winner,score_b,score_a,noise"
    cells = "b,2,0,7 a,1,3,8 tie,1,1,9 a,0,4,7"
    assert list(read_rankings(table(header, cells)).features) == ["noise"]
    matches = read_match_table(table(header, cells), Options())
    assert list(matches.X) == ["first", "second", "score_b", "score_a", "noise"]
    assert matches.margins.tolist() == [-2, 2, 0, 4]
    in_one_cell = read_match_table(table("a,b,result", "0-2 3-1 1-1 4-0"), Options())
    assert in_one_cell.margins.tolist() == matches.margins.tolist()


@pytest.mark.parametrize("header", ["away_team,home_team", "Visitor,Host", "away,home"])
def test_fixtures_take_their_sides_by_heading(header):
    like = pd.DataFrame({"home": ["Elm"], "away": ["Fir"]})
    fixtures = read_fixtures(io.StringIO(f"{header}\nElm,Fir\n"), like, None, Options())
    assert fixtures.to_dict("list") == {"home": ["Fir"], "away": ["Elm"]}


@pytest.mark.parametrize(
    "options", [{"unranked": "junk"}, {"outcome": "goals"}, {"mirrored": "no"}]
)
def test_options_are_checked(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read_matches(io.StringIO("winner,loser\nA,B\n"), **options)


def test_private_options_are_refused():
    with pytest.raises(TypeError, match="keeps_empty_rows"):
        read_matches(io.StringIO("winner,loser\nA,B\n"), keeps_empty_rows=True)


@pytest.mark.parametrize("seed", range(120))
def test_an_ordinary_season(seed):
    text, shares = season_file(seed)
    np.testing.assert_array_equal(read_matches(io.StringIO(text))[1], shares)


@pytest.mark.parametrize("at", range(len(BYSTANDERS)))
def test_no_bystander_stands_in_for_a_result(at):
    season = Season(np.random.default_rng(at), SIDES[at % len(SIDES)])
    columns = dict(zip(season.headings[:2], [season.first, season.second], strict=True))
    with pytest.raises(NoRankingsError):
        read_matches(pd.DataFrame(columns | BYSTANDERS[at](season)))


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("1st choice,2nd choice,score\na,b,1\nb,c,0\nc,a,1\n", "positions"),
        ("a,b,c,result\n1,2,3,yes\n2,3,1,no\n3,1,2,no\n1,3,2,no\n", "ranks"),
        ("home_town,work_town,outcome,ranking\nEly,Rye,yes,a>b\nRye,Ely,no,b>a\n", "order"),
    ],
)
def test_a_survey_beside_a_flag_is_no_match(text, layout):
    assert read_rankings(io.StringIO(text)).layout == layout


def test_scores_under_unknown_headings_are_no_ranks():
    with pytest.raises(NoRankingsError):
        read_rankings(table("north,south,p,q", "2,1 1,2 2,1 2,1"))
