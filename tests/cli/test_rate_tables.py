"""Who `rate` ranks, what its headline says, and what it takes from the file unasked."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from permlearn.io import read_matches
from permlearn.models import BradleyTerry

TEAMS = np.array(["Ajax", "Breda", "Como", "Derby", "Essen", "Fulham"])


@pytest.fixture
def rate(run):
    def rated(table, flags=""):
        table.to_csv("f.csv", index=False)
        return json.loads(run(f"rate f.csv --json {flags}").out)

    return rated


@pytest.fixture
def league(rng):
    """Ajax is best. One match in three is on neutral ground, and the home side gains elsewhere."""
    skill = np.linspace(0.6, -0.6, 6)
    home = rng.integers(6, size=400)
    away = (home + rng.integers(1, 6, 400)) % 6
    is_neutral = np.arange(400) % 3 == 0
    leads = skill[home] - skill[away] + 0.4 * ~is_neutral
    return pd.DataFrame(
        {
            "date": pd.date_range("2020-01-01", periods=400, freq="3D"),
            "home": TEAMS[home],
            "away": TEAMS[away],
            "home_score": rng.poisson(1.4 * np.exp(leads)),
            "away_score": rng.poisson(1.4 * np.exp(-leads)),
            "neutral": is_neutral,
        }
    )


def by_winner(strengths, n_matches, rng, start="2020-01-01", days=365):
    names = np.array(list(strengths))
    skill = np.array(list(strengths.values()))
    a = rng.integers(len(skill), size=n_matches)
    b = (a + rng.integers(1, len(skill), size=n_matches)) % len(skill)
    won = rng.logistic(size=n_matches) < skill[a] - skill[b]
    dates = pd.Timestamp(start) + pd.to_timedelta(rng.integers(days, size=n_matches), "D")
    sides = {"winner": names[np.where(won, a, b)], "loser": names[np.where(won, b, a)]}
    return pd.DataFrame(sides | {"date": dates})


def scores(report):
    return pd.DataFrame(report["table"]).set_index("item")["score"].sort_index()


def notes(report):
    return " ".join(report["notes"])


@pytest.mark.parametrize(("flags", "margin"), [("", "margin"), ("--no-margin", None)])
def test_it_uses_the_margins_of_the_scores_and_the_neutral_grounds(rate, league, flags, margin):
    report = rate(league, flags)
    X, y = read_matches("f.csv")
    model = BradleyTerry("first", "second", covariates="home", margin=margin)
    assert_allclose(scores(report), model.fit(X.assign(home=~X["neutral"]), y).scores_)
    assert ("The margins of the scores count" in notes(report)) == bool(margin)
    # The file's own margin has no sign.
    own = league.assign(margin=abs(league["home_score"] - league["away_score"]))
    assert_allclose(scores(rate(own, flags)), scores(report))


@pytest.mark.parametrize(
    ("heading", "neutral", "home"),
    [
        ("neutral", 1, 0),
        ("Neutral Site", "Y", "N"),
        ("is_neutral", "N", ""),
        ("location", "Neutral", "Home"),
    ],
)
def test_neutral_ground_has_no_advantage(rate, league, heading, neutral, home):
    expected = scores(rate(league))
    marks = [neutral if is_neutral else home for is_neutral in league.pop("neutral")]
    rows = [f"Como,Derby,{neutral}", f"Derby,Como,{neutral}", f"Como,Derby,{home}"]
    Path("next.csv").write_text("\n".join([f"home,away,{heading}", *rows]))
    report = rate(league.assign(**{heading: marks}), "--predict next.csv")
    there, back, at_home = report["predictions"]
    assert at_home["win"] > there["win"] == pytest.approx(back["loss"])
    assert_allclose(scores(report), expected)
    assert "neutral ground" not in notes(rate(league.assign(**{heading: marks}), "--no-neutral"))


def test_a_file_by_winner_that_says_who_was_at_home_has_an_advantage(rate, league):
    games = league[league["home_score"] != league["away_score"]]
    won = games["home_score"] > games["away_score"]
    sides = np.where(won, [games["home"], games["away"]], [games["away"], games["home"]])
    places = np.where(games["neutral"], "N", np.where(won, "H", "A"))
    report = rate(pd.DataFrame({"winner": sides[0], "loser": sides[1], "WLoc": places}))
    assert_allclose(scores(report), scores(rate(games, "--no-margin")), atol=1e-5)


def test_one_row_the_other_way_round_gives_no_advantage(rate, rng):
    table = by_winner(dict(zip(TEAMS, np.linspace(1.5, -1.5, 6), strict=True)), 400, rng)
    table = table.set_axis(["player1", "player2", "date"], axis=1).assign(score1=3, score2=1)
    expected = scores(rate(table))
    table.iloc[7] = table.iloc[7, [1, 0, 2, 4, 3]].to_numpy()
    report = rate(table)
    assert_allclose(scores(report), expected)
    assert "seems to be sorted by the result" in notes(report)


def test_a_covariate_of_the_winner_is_refused(run, rng):
    table = by_winner(dict.fromkeys(TEAMS, 0), 100, rng).assign(rest=rng.integers(1, 8, 100))
    table.to_csv("f.csv", index=False)
    assert "'rest': one side wins nearly" in run("rate f.csv --covariates rest", 1).err


def test_several_files_are_one_history(run, rate, league):
    expected = rate(league, "--time date")
    league[:100].to_csv("a.csv", index=False)
    later = league[100:].rename(columns=str.title).replace("Ajax", "ajax")
    later.to_csv("b.csv", index=False, date_format="%d/%m/%y")
    found = json.loads(run("rate a.csv b.csv --time date --json --html page.html").out)
    assert_allclose(scores(found).rename(str.title).sort_index(), scores(expected), atol=1e-6)
    assert "Ratings from a.csv and 1 more file" in Path("page.html").read_text(encoding="utf-8")

    assert "named twice" in run("rate a.csv ./a.csv", 1).err
    later.drop(columns="Date").to_csv("b.csv", index=False)
    assert "b.csv: " in run("rate a.csv b.csv --time date", 1).err
    league.loc[150, "date"] = pd.Timestamp("2109-01-01")
    league[100:].to_csv("b.csv", index=False)
    assert "2109-01-01 in line 52 of b.csv" in run("rate a.csv b.csv --time date", 1).err
    Path("b.csv").write_text("winner,loser\n" + "Ajax,Como\nComo,Derby\n" * 10)
    assert "b.csv lists the winner first" in run("rate a.csv b.csv", 1).err


def test_sides_that_folded_are_not_ranked_but_keep_their_peaks(rate, rng):
    clubs = {"Ash": 1, "Birch": 1, "Cedar": -1, "Damson": -1}
    early = by_winner(clubs | {"Old": 3.5, "Older": 0}, 600, rng, "1960-01-01", 3650)
    table = pd.concat([early, by_winner(clubs, 800, rng, "1970-01-01", 7300)])
    report = rate(table, "--time date")
    assert set(scores(report).index) == set(clubs)
    assert report["headline"].endswith("lead, too close to call.")
    assert "Not ranked: 2 items with no match since 1988-12" in notes(report)
    assert report["as_of"] == str(table["date"].max())
    assert report["as_of"] == max(row["last_played"] for row in report["table"])
    assert report["peaks"][0]["item"] == "Old"
    assert max(row["time"] for row in report["history"] if row["item"] == "Old") < "1970"
    assert rate(table, "--time date --since 1965")["table"][0]["item"] == "Old"


def test_a_time_that_is_a_number_ranks_its_last_tenth(rate):
    early = [(year, *pair) for year in range(35) for pair in [("Old", "Best"), ("Best", "Old")]]
    always = [(year, "Best", "Weak") for year in range(40)]
    report = rate(pd.DataFrame(early + always, columns=["year", "winner", "loser"]), "--time year")
    assert report["headline"] == "Best leads clearly."
    assert list(scores(report).index) == ["Best", "Weak"]


@pytest.mark.parametrize("days_later", [30, 360])
def test_one_late_match_does_not_retire_the_rivals(rate, days_later):
    pairs = [("Ajax", "Breda"), ("Breda", "Ajax"), ("Ajax", "Como"), ("Breda", "Como")]
    days = list(pd.date_range("2023-08-05", periods=30, freq="7D"))
    rows = [(day, *pair) for day in days for pair in pairs]
    rows.append((days[-1] + pd.Timedelta(days=days_later + 7), "Ajax", "Como"))
    report = rate(pd.DataFrame(rows, columns=["date", "winner", "loser"]), "--time date")
    assert report["headline"] == "Ajax and Breda lead, too close to call; Como is last."


def test_strangers_are_no_rivals(rate, rng):
    islanders = pd.DataFrame({"winner": ["Islander A"], "loser": ["Islander B"]})
    many = by_winner({"Ace": 3} | {f"Pro {n}": 0 for n in range(20)}, 1000, rng)
    report = rate(pd.concat([many, islanders]))
    assert (report["headline"], len(report["table"])) == ("Ace leads clearly.", 21)
    assert "Not ranked: 2 items that no chain of matches joins" in notes(report)
    few = by_winner({"Ace": 3, "Pro": 0, "Con": 0}, 200, rng)
    headline = rate(pd.concat([few, islanders]))["headline"]
    assert headline == "Ace is ahead, but no chain of results joins it to some of the items."


def test_a_clear_lead_needs_an_interval_of_first_place_alone(rate, rng):
    rows = [("me", f"guest{n}", rng.choice(["1-0", "0-1"])) for n in range(300)]
    rows = [(b, a, result) if n % 2 else (a, b, result) for n, (a, b, result) in enumerate(rows)]
    report = rate(pd.DataFrame(rows, columns=["white", "black", "result"]))
    assert report["table"][0]["worst"] > 10
    assert "clearly" not in report["headline"]


def test_groups_that_differ_by_a_covariate_are_not_tested_without_it(rate, rng):
    group = np.arange(400) % 2
    extra = rng.normal(size=400) + 2 * group - 1
    winner = np.where(rng.logistic(size=400) < 1.5 * extra, "x", "y")
    table = pd.DataFrame({"model_a": "x", "model_b": "y", "winner": winner, "extra": extra})
    report = rate(table.assign(g=group), "--covariates extra --by g")
    assert report["comparison"] is None
    assert "not tested" in report["group_notes"][0]
    assert "whom each model met" in notes(report)


def test_a_group_that_ended_before_since_has_its_own_last_year(rate, league):
    table = league.assign(era=np.where(league["date"] < "2021", "early", "late"))
    report = rate(table, "--time date --since 2022 --by era")
    assert [len(group["table"]) for group in report["groups"]] == [6, 6]


def test_it_proposes_the_next_matches(run, rate, rng):
    table = by_winner({"Ajax": 2, "Breda": 2, "Como": -1, "Derby": -1}, 300, rng)
    pairs = rate(table, "--next 7")["next_pairs"]
    assert [set(pair.values()) for pair in pairs] == [{"Ajax", "Breda"}] * 7
    pairs = rate(table, "--next 7 --top 3 --html page.html")["next_pairs"]
    assert [set(pair.values()) for pair in pairs] == [{"Como", "Derby"}] * 7
    assert "To compare next" in Path("page.html").read_text(encoding="utf-8")
    assert "To compare next" in run("rate f.csv --next 2").out
    assert "--top must be below the number of items, 4" in run("rate f.csv --next 2 --top 4", 1).err
    assert "--top needs --next" in run("rate f.csv --top 2", 1).err


def test_a_folder_stands_for_its_tables(run, rate, league):
    Path("seasons").mkdir()
    assert "has no file that ends in .csv" in run("rate seasons", 1).err
    league[:200].to_csv("seasons/2020.csv", index=False)
    league[200:].to_csv("seasons/2022.CSV.gz", index=False)
    for name in ("README.md", "~$2020.xlsx", "._2020.csv"):
        Path("seasons", name).write_text("no matches")
    out, err = run("rate seasons --json")
    assert_allclose(scores(json.loads(out)), scores(rate(league)))
    assert "Not read in seasons: README.md." in err
    assert "Will not write over" in run("rate seasons --html seasons/2020.csv", 1).err


def test_no_margin_is_offered_only_where_margins_count(rate, league):
    assert "--no-margin" in notes(rate(league))
    home_won = (league["home_score"] > league["away_score"]).astype(int)
    report = rate(league.assign(home_score=1 + home_won, away_score=2 - home_won))
    assert "tell no more than the results" in notes(report)
    assert "--no-margin" not in notes(report)


def test_a_season_saved_in_two_formats_is_not_counted_twice(run, league):
    Path("seasons").mkdir()
    league.to_csv("seasons/2020.csv", index=False)
    league.to_parquet("seasons/2020.parquet")
    assert "would count double" in run("rate seasons", 1).err
