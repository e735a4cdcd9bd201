"""A row with a survey weight is one respondent, whatever the weights' scale."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from permlearn import summarize
from permlearn.io import read_matches, read_rankings
from permlearn.stats import compare_groups, describe


@pytest.fixture
def survey(rng):
    """Sixty respondents, split nearly evenly, each standing for thousands."""
    return pd.DataFrame(
        {
            "region": ["north"] * 30 + ["south"] * 30,
            "ranking": ["a>b>c", "b>a>c"] * 30,
            "weight": rng.integers(1000, 4000, 60),
        }
    )


@pytest.mark.parametrize("method", ["kemeny", "plackett_luce"])
def test_the_scale_of_the_weights_changes_nothing(survey, method):
    data = read_rankings(survey, weights="weight")
    weights = survey["weight"]
    given = {"Y": data.rankings, "method": method, "groups": survey["region"]}
    reports = [
        summarize(data, method=method, groups="region"),
        summarize(**given, sample_weight=weights, weight_kind="survey"),
        summarize(**given, sample_weight=weights / 7),
    ]
    for report in reports:
        assert_frame_equal(report.table, reports[0].table, atol=1e-4)
        assert report.table["best"].tolist() == [1, 1, 3]
        assert report.table["n_ranked"].tolist() == [60] * 3
        assert (report.size, report.groups["north"].size) == (60, 30)
        assert report.comparison.pvalue > 0.2
        assert f"as precise as {weights.sum() ** 2 / (weights**2).sum():.0f} " in str(report)
    assert_frame_equal(
        describe(data, random_state=0),
        describe(data.rankings, sample_weight=weights, weight_kind="survey", random_state=0),
    )


@pytest.mark.parametrize(
    ("heading", "kind", "is_survey"),
    [
        ("weight", None, True),
        ("final_wt", None, True),
        ("PERWT", None, True),
        ("count", None, False),
        ("growth", None, False),
        ("weight", "counts", False),
        ("count", "survey", True),
    ],
)
def test_the_heading_tells_the_kind_unless_the_caller_does(survey, heading, kind, is_survey):
    table = survey.rename(columns={"weight": heading})
    data = read_rankings(table, weights=heading, weight_kind=kind)
    assert data.weights.sum() == pytest.approx(60 if is_survey else survey["weight"].sum())
    assert ("its survey weight" in data.description) == is_survey
    assert_allclose(read_rankings(table, **data.options).weights, data.weights)


def test_a_tally_under_weight_holds_counts():
    tally = pd.DataFrame({"ranking": ["a>b", "b>a"], "weight": [70, 30]})
    data = read_rankings(tally, weights="weight")
    assert data.weights.tolist() == [70, 30]
    assert 'weight_kind="survey"' in data.description


def test_a_few_heavy_respondents_settle_nothing():
    Y = [[1, 2]] * 4 + [[2, 1]] * 100
    table = describe(Y, sample_weight=[900.5] * 4 + [1] * 100, random_state=0)
    assert table["worst"].tolist() == [2, 2]


def test_the_test_of_groups_holds_its_level_where_one_is_oversampled(rng):
    is_small = np.arange(100) < 30
    pvalues = []
    for _ in range(150):
        weights = np.where(is_small, 20 * rng.lognormal(size=100), 1)
        Y = rng.random((100, 3))
        found = compare_groups(Y, is_small, sample_weight=weights, n_resamples=49, random_state=rng)
        pvalues.append(found.pvalue)
    assert 0.04 < np.mean(np.array(pvalues) <= 0.1) < 0.17
    Y = np.where(is_small[:, np.newaxis], [1, 2, 3], [2, 1, 3])
    assert compare_groups(Y, is_small, sample_weight=weights, random_state=0).pvalue < 0.001


def test_the_commands_take_the_kind(run, survey):
    survey.rename(columns={"weight": "w"}).to_csv("f.csv", index=False)
    assert "--weight-kind survey" in run("consensus f.csv --weights w").err
    assert "60 rankings of 3" in run("consensus f.csv --weights w --weight-kind survey").out
    assert "with --weights" in run("consensus f.csv --no-weights --weight-kind survey", 1).err
    votes = pd.DataFrame({"winner": list("ab") * 30, "loser": list("ba") * 30})
    votes.assign(pweight=survey["weight"]).to_csv("f.csv", index=False)
    table = json.loads(run("rate f.csv --weights pweight --json").out)["table"]
    assert [(row["worst"], row["n_ranked"]) for row in table] == [(2, 60)] * 2
    with pytest.raises(ValueError, match="not whole counts"):
        read_matches("f.csv", weights="pweight")
