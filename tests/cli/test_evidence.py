"""Clusters by default, the report of a leaderboard, and the verdict of `evaluate`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from permlearn import summarize
from permlearn.stats import compare_items


def as_json(run, line):
    return json.loads(run(f"{line} --json").out)


@pytest.fixture
def votes(run, rng):
    """Each prompt has its own favourites, and the workers are alike."""
    prompts = np.arange(600) // 50
    Y = (2 * rng.normal(size=(12, 4))[prompts] + rng.normal(size=(600, 4))).argsort().argsort() + 1
    votes = pd.DataFrame(Y, columns=list("abcd")).assign(
        worker=np.arange(600) % 7, PromptID=prompts, topic=prompts % 2
    )
    votes.to_csv("votes.csv", index=False)
    return votes


def test_the_cluster_with_the_widest_intervals_is_used(run, votes):
    line = "consensus votes.csv --columns a b c d --method plackett_luce"
    for flags, column in [
        ("", "PromptID"),
        ("--cluster worker", "worker"),
        ("--no-cluster", None),
        ("--by promptid", "worker"),
    ]:
        report = as_json(run, f"{line} {flags}")
        expected = summarize(
            votes[list("abcd")], method="plackett_luce", clusters=votes.get(column)
        )
        assert report["table"] == expected.to_dict()["table"]
        assert (f"the same {column}" if column else "independent") in " ".join(report["notes"])


def test_groups_are_compared_by_their_clusters(run, votes):
    line = "consensus votes.csv --columns a b c d --by topic"
    assert as_json(run, f"{line} --no-cluster")["comparison"]["pvalue"] < 0.001
    assert as_json(run, line)["comparison"]["pvalue"] > 0.05


def test_a_page_names_no_flag_and_no_folder(run, votes):
    out = run(
        f"consensus {Path('votes.csv').resolve().as_posix()} --columns a b c d --html page.html"
    ).out
    page = Path("page.html").read_text(encoding="utf-8")
    assert "--no-cluster" in out
    assert "-cluster" not in page
    assert "<title>Consensus ranking from votes.csv</title>" in page


def test_a_column_that_never_repeats_is_no_cluster(run):
    Path("f.csv").write_text("respondent,ranking\n" + "".join(f"R{n},a>b>c\n" for n in range(9)))
    assert "independent" in run("consensus f.csv").out
    assert (
        "Its columns are ['respondent', 'ranking']" in run("consensus f.csv --cluster who", 1).err
    )


def test_a_leaderboard_compares_its_items_whichever_way_it_lies(run, rng):
    scores = pd.DataFrame(rng.normal(size=(30, 4)) + np.array([3, 3, 0, -3]), columns=list("wxyz"))
    scores.iloc[:5, 2] = np.nan
    scores.index = [f"task {n}" for n in scores.index]
    scores.T.to_csv("by_method.csv", index_label="method")
    scores.to_csv("by_task.csv", index_label="dataset")
    expected = compare_items(-scores)
    for file in ("by_method.csv --layout items", "by_task.csv"):
        found = as_json(run, f"consensus {file} --higher-is-better --html page.html")
        assert found["item_comparison"]["cliques"] == expected.cliques
        assert found["item_comparison"]["pvalues"] == expected.pvalues.to_numpy().tolist()
        assert found["headline"].endswith("lead, too close to call; z is last.")
        assert "Critical-difference diagram" in Path("page.html").read_text(encoding="utf-8")


def write_training(rng, signal, **more):
    X = pd.DataFrame(rng.normal(size=(80, 3)).round(3), columns=["size", "noise", "hum"])
    X = X.assign(id=[f"R{n}" for n in range(80)], **more)
    X.assign(ranking=np.where(signal(X) > 0, "a>b>c", "c>b>a")).to_csv("train.csv", index=False)


def test_the_verdict_names_the_features_that_matter(run, rng):
    write_training(rng, lambda X: X["size"])
    out = run("evaluate train.csv").out
    assert "It beats the constant consensus" in out
    assert "matter most: size (" in out
    assert "only identify rows: id." in out


def test_the_verdict_sees_through_noise(run, rng):
    write_training(rng, lambda X: rng.normal(size=80))
    assert as_json(run, "evaluate train.csv")["verdict"]["beats_consensus"] is False


def test_a_respondent_is_never_on_both_sides_of_a_fold(run, rng):
    who = np.arange(80) // 4
    taste = rng.normal(size=20)
    write_training(rng, lambda X: taste[who], respondent=who, age=rng.permutation(20)[who])
    verdicts = (
        as_json(run, f"evaluate train.csv {flags}")["verdict"] for flags in ("", "--no-cluster")
    )
    assert [verdict["beats_consensus"] for verdict in verdicts] == [False, True]


def test_costs_keep_their_size(run, rng):
    size = rng.random(100).round(3)
    times = {"time_a": np.where(size > 0.5, 900.5, 1.5), "time_b": 10.5, "time_c": 99.5}
    pd.DataFrame({"size": size} | times).to_csv("runs.csv", index=False)
    baseline, *others = as_json(run, "evaluate runs.csv --columns time --costs")["results"]
    assert baseline["regret"] == pytest.approx(9 * (size <= 0.5).mean())
    assert baseline["closed_gap"] == pytest.approx(0)
    assert {row["embedding"] for row in others} == {"cost"}
    Path("new.csv").write_text("size\n0.1\n0.9\n")
    first, second = as_json(run, "predict runs.csv new.csv --columns time --costs")["orderings"]
    assert (first[0][-1], second[-1][-1]) == ("a", "a")


def test_survey_weights_are_not_passed_over(run):
    Path("f.csv").write_text("ranking,Survey weight\na>b,0.5\na>b,0.5\nb>a,1.5\n")
    assert "--no-weights" in run("consensus f.csv", 1).err
    assert run("consensus f.csv --weights 'Survey weight'").out.startswith("b and a are too")
    assert json.loads(run("consensus f.csv --no-weights --json").out)["order"] == ["a", "b"]
    Path("f.csv").write_text("ranking,w\na>b,2000000000\nb>a,2000000000\n")
    assert "in one of several equally good orders" in run("consensus f.csv --weights w").out
