"""Counts, clusters, gaps and benchmarks; what the reader tells; and what holds in every layout."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from permlearn import consensus, summarize
from permlearn.exceptions import AmbiguousFileError
from permlearn.io import read_matches, read_rankings
from permlearn.rankings import to_orderings
from permlearn.stats import describe

TALLY = ",ranking\n90,tea>coffee>cola\n6,cola>coffee>tea\n4,cola>tea>coffee\n"
LAYOUTS = {
    "order": ("ranking\nb>a>c\na>c=b\nc>b>a\nb>c>a\n", {}),
    "counts": ("count" + TALLY, {}),
    "labels": ("L1,L2,L3\n1,2,3\n2,,1\n3,1,2\n1,3,2\n", {}),
    "bare ranks": ("a,b,c\n1,2,3\n2,3,1\n3,1,2\n1,3,2\n", {}),
    "positions": ("1st choice,2nd choice\nKim,Lee\nAli,NA\nLee,Ali\nKim,Ali\n", {}),
    "long": ("ranker,item,rank\nu,a,1\nu,b,2\nv,b,1\nv,c,2\nv,a,3\n", {}),
    "pairs": ("home,away,home_score,away_score\na,b,0,2\nb,c,3,1\nc,a,1,1\na,c,2,0\n", {}),
    "log": ("game_id,team,opponent,won\n1,a,b,1\n2,b,c,0\n1,b,a,0\n3,c,a,1\n", {}),
    "best_worst": ("x1,x2,x3,best,worst\na,b,c,a,c\nd,a,c,d,a\nb,d,a,b,d\n", {}),
    "benchmark": ("dataset,p,q\nd1,.9,.8\nd2,.7,.75\nd3,.6,.5\n", {"higher_is_better": True}),
    "items": ("model,t1,t2\np,1,3\nq,2,1\nr,3,2\n", {"layout": "items"}),
}


def read(source, **options):
    text = source if isinstance(source, str) else source.to_csv(index=False)
    return read_rankings(io.StringIO(text), **options)


def as_multiset(data):
    def places(row):
        return [sorted(place) if isinstance(place, tuple) else [place] for place in row]

    return sorted(zip(map(places, to_orderings(data.rankings)), data.weights.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_columns_and_the_order_change_no_ranking(layout, seed):
    text, options = LAYOUTS[layout]
    rng = np.random.default_rng(seed)
    table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    unrelated = {"town": ["Ely", "Rye"], "seen": ["2024-03-14"], "clock": ["15:00", "9:30"]}
    table = table.assign(
        **{name: np.resize(cells, len(table)) for name, cells in unrelated.items()}
    )
    table = table.iloc[rng.permutation(len(table)), rng.permutation(table.shape[1])]
    assert as_multiset(read(table, **options)) == as_multiset(read(text, **options))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_options_repeat_every_reading(layout):
    text, options = LAYOUTS[layout]
    first = read(text, **options)
    again = read(text, **json.loads(json.dumps(first.options)))
    assert_frame_equal(again.rankings, first.rankings)
    assert_frame_equal(again.features, first.features)
    assert again.weights.tolist() == first.weights.tolist()
    assert again.options == first.options


def test_options_read_a_file_that_would_be_read_otherwise():
    options = read("count,ranking\n7,a>b\n2,b>a\n").options
    assert read("count,ranking\n7,a>b\n2,a>b\n", **options).weights.tolist() == [7, 2]


def test_the_description_names_what_decided_and_works_a_row_through():
    text = "kickoff,home,away,home_score,away_score\n15:00,Alder,Birch,0,2\n12:30,Birch,Elm,1,1\n"
    assert read(text).description == (
        "2 matches of home against away, decided by home_score and away_score. In line 2, Birch "
        "beat Alder."
    )
    ballots = "count,1st choice,2nd choice\n5,чай,кофе\n3,сок,\n".encode("cp1251")
    assert read_rankings(io.BytesIO(ballots)).description == (
        "2 rankings of 3 items, from a column for each place: 1st choice and 2nd choice. In line "
        "2, чай > кофе. Items that a row leaves out are tied last. Each row counts as its count "
        "says, 8 in all. The encoding is cp1251."
    )


@pytest.mark.parametrize("heading", ["vote_count", "respondents", "size", "total", "Anzahl"])
@pytest.mark.parametrize("function", [summarize, consensus, describe])
def test_possible_counts_stop_if_they_decide_the_winner(heading, function):
    with pytest.raises(AmbiguousFileError, match=f'tea wins: pass weights="{heading}"'):
        function(read(heading + TALLY))


def test_possible_counts_that_decide_nothing_are_features():
    data = read("size,ranking\n90,a>b>c\n6,a>c>b\n4,b>a>c\n")
    assert consensus(data).order[0] == "a"
    assert list(data.features) == ["size"]


def test_a_running_number_is_no_count(rng):
    orders = [">".join(rng.permutation(list("ABCDEFGH"))) for _ in range(40)]
    assert read(pd.DataFrame({"N": rng.permutation(40) + 1, "r": orders})).weights.sum() == 40


@pytest.mark.parametrize("cells", [(70, 81), (9.5, 0.25)])
@pytest.mark.parametrize("reader", [read_rankings, read_matches])
def test_a_weight_stops_the_reader(reader, cells):
    with pytest.raises(AmbiguousFileError, match='weights="weight"'):
        reader(pd.DataFrame({"winner": ["a", "b"], "loser": ["b", "a"], "weight": cells}))


def test_an_item_or_a_covariate_is_no_weight(run):
    assert list(read("price,weight,size\n1,2,3\n3,1,2\n").rankings) == ["price", "weight", "size"]
    rows = [f"a,b,{'HA'[at % 3 % 2]},{at % 11 - 5}\n" for at in range(30)]
    Path("f.csv").write_text("home,away,result,weight\n" + "".join(rows))
    assert "--no-weights" in run("rate f.csv", 1).err
    assert "30 matches" in run("rate f.csv --covariates weight").err


def answers(heading, labels):
    return pd.DataFrame({heading: labels, "ranking": np.resize(["a>b", "b>a", "a>b"], len(labels))})


@pytest.mark.parametrize("heading", ["respondent", "subject", "customer_id", "ranker", "Person"])
def test_who_answered_is_the_cluster(heading):
    data = read(answers(heading, np.arange(24) // 4))
    assert data.clusters.tolist() == [at // 4 for at in range(24)]
    assert data.options["cluster"] == heading


@pytest.mark.parametrize(
    ("heading", "labels"),
    [
        ("judge", ["human", "gpt"] * 20),
        ("user", [*range(30), 0, 1, 2]),
        ("prompt", [f"write a poem on topic {at // 2}" for at in range(400)]),
        ("prompt", [f"[0.{at // 4}, 1.5]" for at in range(40)]),
    ],
)
def test_kinds_rare_repeats_text_and_vectors_are_no_clusters(heading, labels):
    data = read(answers(heading, labels))
    assert data.clusters is None
    assert list(data.features) == [heading]


def test_a_part_of_the_ranker_can_be_the_cluster_or_the_group(run):
    rows = [f"r{p},{t},{i},{(p + t + i) % 3}" for p in range(6) for t in range(2) for i in range(3)]
    Path("f.csv").write_text("\n".join(["id,task,issue,value", *rows]))
    line = "consensus f.csv --layout long --columns id task issue value --higher-is-better --json"
    assert "only 6 such clusters" in " ".join(json.loads(run(f"{line} --cluster id").out)["notes"])
    assert len(json.loads(run(f"{line} --by task").out)["groups"]) == 2


def test_python_and_the_command_give_the_same_table(run, rng):
    who = np.repeat(np.arange(8), 20)
    orders = (2 * rng.normal(size=(8, 4))[who] + rng.gumbel(size=(160, 4))).argsort()
    clustered = answers("subject", who).assign(ranking=[">".join(map(str, o)) for o in orders])
    for text in ("count" + TALLY, clustered.to_csv(index=False)):
        Path("f.csv").write_text(text)
        data = read(text)
        printed = json.loads(run("consensus f.csv --json").out)
        assert summarize(data).to_dict()["table"] == printed["table"]
        expected = describe(
            data.rankings, sample_weight=data.weights, clusters=data.clusters, random_state=0
        )
        assert_frame_equal(describe(data, random_state=0), expected)


@pytest.mark.parametrize(
    "text",
    [
        "rank1,rank2\n" + "tea,coffee\n" * 40 + "coffee,juice\n" * 360,
        "preference\n" + "new>old\n" * 40 + "old>tiny\n" * 300 + "old>new\n" * 5,
    ],
    ids=["places", "pairs under preference"],
)
def test_an_open_meaning_of_gaps_stops_if_it_decides_the_winner(text):
    data = read(text)
    for reading in (data, read(text, **data.options)):
        with pytest.raises(AmbiguousFileError, match='unranked="last"'):
            summarize(reading)


def test_the_headline_holds_under_both_meanings_of_a_gap():
    text = "rank1,rank2\n" + "tea,coffee\ntea,juice\n" * 100 + "coffee,juice\n" * 50
    text += "tea,cola\ncola,coffee\ncola,juice\n" * 10
    assert "juice is last" in summarize(read(text, unranked="unknown")).headline
    assert summarize(read(text)).headline == "tea and cola lead, too close to call."


@pytest.mark.parametrize("mark", ["NA", "None", "NULL"])
@pytest.mark.parametrize(
    ("n_ahead", "n_behind", "is_name"),
    [(0, 20, False), (2, 0, False), (3, 40, False), (3, 9, True)],
)
def test_na_on_a_ballot_is_a_name_only_if_it_often_stands_ahead(mark, n_ahead, n_behind, is_name):
    text = "choice1,choice2\nKim,Lee\n" + f"{mark},Kim\n" * n_ahead + f"Lee,{mark}\n" * n_behind
    assert (mark in read(text).rankings) == is_name


BENCHMARK = pd.DataFrame({"boost": [0.9, 0.8, 0.7], "svm": [0.8, 0.7, 0.75]})


@pytest.mark.parametrize("heading", ["dataset", "Benchmark dataset", "task_name"])
def test_a_benchmark_may_have_notes(heading):
    table = BENCHMARK.assign(**{heading: list("xyz"), "notes": ["small", "noisy", "small"]})
    data = read(table, higher_is_better=True)
    assert list(data.rankings) == ["boost", "svm"]
    assert list(data.features) == [heading, "notes"]


@pytest.mark.parametrize("setting", [{"seed": 0}, {"classes": [2, 5, 3]}, {"alpha": 0.05}])
def test_a_setting_is_no_method(setting):
    table = BENCHMARK.assign(dataset=list("xyz"), **setting)
    with pytest.raises(AmbiguousFileError, match=r"columns=\['boost', 'svm'\]"):
        read(table, higher_is_better=False)
    assert read(table, columns=["svm", *setting], higher_is_better=False).rankings.shape == (3, 2)


def test_a_method_that_always_comes_first_stays_among_plain_ranks():
    text = "dataset,p,q,r\nx,1,2,3\ny,1,2.5,2.5\nz,1,3,2\n"
    assert list(read(text, higher_is_better=False).rankings) == ["p", "q", "r"]
