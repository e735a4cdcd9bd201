import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from permlearn.models import BradleyTerry

ADVANTAGE = "first side's advantage"


@pytest.fixture
def games(run, rng):
    names = np.array(["Ajax", "AZ", "PSV", "Twente", "Utrecht"])
    sides = np.array([rng.permutation(5)[:2] for _ in range(400)])
    neutral = rng.random(400) < 0.3
    leads = 0.5 * (sides[:, 1] - sides[:, 0]) + 0.8 * ~neutral + rng.logistic(size=400)
    games = pd.DataFrame(names[sides], columns=["home", "away"]).assign(
        result=np.select([leads > 0.4, leads < -0.4], ["H", "A"], "D"),
        date=pd.date_range("2020-01-01", periods=400, freq="5D"),
        neutral=neutral,
        cup=np.where(neutral, "cup", "league"),
        referee=np.arange(400) // 20,
    )
    games.to_csv("games.csv", index=False)
    return games.assign(y=games["result"].map({"H": 1, "D": 0.5, "A": 0}), one=1)


def rated(run, flags, file="games.csv"):
    return json.loads(run(f"rate {file} --json {flags}").out)


@pytest.mark.parametrize(
    ("flags", "settings", "shown"),
    [
        ("", {}, {}),
        ("--cluster Referee", {"cluster": "referee"}, {}),
        ("--time date --elo --anchor psv", {"time": "date"}, {"scale": "elo", "anchor": "PSV"}),
    ],
)
def test_it_gives_the_numbers_of_the_model(run, games, flags, settings, shown):
    Path("next.csv").write_text(
        "date,away,home,neutral\n2026-01-01,az,PSV,true\n2026-01-01,AZ,NEC,false\n"
    )
    report = rated(run, f"--covariates neutral --predict next.csv {flags}")
    model = BradleyTerry("home", "away", covariates=["neutral", "one"], **settings).fit(
        games, games["y"]
    )
    table = pd.DataFrame(report["table"]).drop(columns="last_played", errors="ignore")
    pd.testing.assert_frame_equal(table, model.summary(**shown).reset_index(), check_dtype=False)
    effects = pd.DataFrame(report["coefficients"])
    unit = 400 / np.log(10) if shown else 1
    assert list(effects["covariate"]) == ["neutral", ADVANTAGE]
    assert_allclose(effects["high"], unit * model.coefficients()["high"])
    new = pd.DataFrame(
        {"home": ["PSV", "NEC"], "away": "AZ", "neutral": [1, 0], "one": 1, "date": "2026-01-01"}
    )
    assert_allclose(
        pd.DataFrame(report["predictions"])[["win", "draw", "loss"]], model.predict_proba(new)
    )
    assert "no result yet: NEC." in " ".join(report["notes"])


def test_the_history_ends_at_the_table(run, games):
    report = rated(run, "--time date --elo --anchor AZ --html page.html")
    latest = pd.DataFrame(report["history"]).groupby("item", sort=False)["score"].last()
    assert_allclose(latest, [row["score"] for row in report["table"]])
    assert "The leaders over time" in Path("page.html").read_text(encoding="utf-8")
    assert "scores over time" in run("rate games.csv --time date").out


def test_fixtures_need_neither_a_date_nor_the_same_headings(run, games):
    Path("a.csv").write_text("player_1,player_2\nAjax,AZ\n")
    Path("b.csv").write_text(f"home,away,date\nAjax,AZ,{games['date'].max():%Y-%m-%d}\n")
    a, b = (rated(run, f"--time date --predict {name}.csv")["predictions"] for name in "ab")
    assert a == b
    assert a[0]["first"] == "Ajax"


def test_a_file_by_winner_has_no_advantage(run):
    Path("f.csv").write_text("winner,loser\n" + "a,b\na,b\nb,a\nb,c\n" * 9)
    report = rated(run, "", "f.csv")
    assert ([row["item"] for row in report["table"]], report["coefficients"]) == (list("abc"), [])


def test_an_advantage_that_the_data_cannot_show_is_left_out(run):
    Path("f.csv").write_text("home,away,result\n" + "a,b,H\na,b,A\na,c,H\na,c,H\na,c,A\n" * 9)
    assert f"Not estimated: {ADVANTAGE}" in run("rate f.csv").out


def test_rare_items_are_hidden_but_still_count(run, games):
    with Path("games.csv").open("a") as file:
        file.write("Guest,Ajax,H,2021-01-01,False,cup,1\n" * 3)
    every = rated(run, "")["table"]
    busy = rated(run, "--min-games 4")["table"]
    assert [row["score"] for row in busy] == [
        row["score"] for row in every if row["item"] != "Guest"
    ]
    assert [row["rank"] for row in busy] == [1, 2, 3, 4, 5]
    assert busy[-1]["worst"] == 5


def test_each_group_has_its_own_ratings(run, games):
    report = rated(run, "--by cup --covariates neutral --html page.html")
    cup = games[games["neutral"]]
    expected = BradleyTerry("home", "away", covariates=["one"]).fit(cup, cup["y"]).summary()
    assert [group["group"] for group in report["groups"]] == ["cup", "league"]
    assert_allclose([row["score"] for row in report["groups"][0]["table"]], expected["score"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--time day", "no column 'day'. Its columns are ['home', 'away'"),
        ("--covariates cup", "in line 2, but needs a finite number"),
        ("--anchor NEC", "--anchor must be one of"),
        ("--min-games 999", "Fewer than two teams have 999 matches"),
        ("--by cup --cluster cup", "different columns"),
        ("--html games.csv", "input file"),
        ("--since 2021", "--since needs --time"),
        ("--time date --since soon", "--since must be a date"),
        ("--neutral referee", "holds 2 in line 42, but needs yes or no"),
        ("--layout ranks", "rate reads matches"),
        ("--covariates neutral --predict next.csv", "next.csv: The file has no column 'neutral'"),
        ("--predict next.csv", "In the fixtures: 'AZ' is in both 'home' and 'away' in line 3"),
    ],
)
def test_errors_name_the_cause(run, games, flags, message):
    Path("next.csv").write_text("home,away\nAjax,AZ\nAZ,AZ\n")
    out, err = run(f"rate games.csv {flags}", 1)
    assert out == ""
    assert message in err
