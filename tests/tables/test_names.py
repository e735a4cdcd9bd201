"""Which spellings are one name."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.testing import assert_allclose

from permlearn.io import read_matches, read_rankings
from permlearn.models import BradleyTerry, RankOrderedLogit
from permlearn.stats import compare_groups


def items(winners, losers):
    X = pd.DataFrame({"winner": winners, "loser": losers})
    return list(BradleyTerry("winner", "loser", alpha=1).fit(X).item_names_)


def test_case_and_spacing_make_no_new_item_in_any_order():
    winners = ["ajax", "Ajax", "AJAX ", "PSV"]
    losers = ["PSV", "PSV", "psv", "Real  Madrid"]
    assert items(winners, losers) == ["Ajax", "PSV", "Real Madrid"]
    assert items(winners[::-1], losers[::-1]) == ["Ajax", "PSV", "Real Madrid"]


def test_spellings_that_meet_and_short_codes_are_different_items():
    assert items(["Max", "max"], ["max", "Eve"]) == ["Eve", "Max", "max"]
    assert items(["Aa", "aa"], ["Eve", "Eve"]) == ["Aa", "aa", "Eve"]
    X = read_matches(io.StringIO("winner,loser\nMax,max\nmax,Eve\n"))[0]
    assert X["first"].tolist() == ["Max", "max"]
    data = read_rankings(io.StringIO("ranking\nMax>max>Eve\nmax>eve>Max\n"))
    assert list(data.rankings) == ["Eve", "Max", "max"]


def test_names_are_in_natural_order():
    assert items(["P10", "p11"], ["P2", "P10"]) == ["P2", "P10", "p11"]


def test_an_id_is_the_same_item_as_text():
    X = pd.DataFrame({"a": [1, 2, 7, 7], "b": [2, 7, 1, 2]})
    model = BradleyTerry("a", "b").fit(X)
    assert_allclose(model.predict_proba(X.astype(str)), model.predict_proba(X))
    assert items([7, "7", 8], ["8", 9, 9.0]) == [7, 8, 9]


def test_long_ids_stay_apart_beside_a_null():
    a, b, c = range(76561198000000001, 76561198000000004)
    X = pa.table({"p1": [a, b, None], "p2": [None, None, a], "q": [c, c, c]})
    model = BradleyTerry(["p1", "p2"], "q", alpha=1).fit(X, [1, 0, 1])
    assert list(model.item_names_) == [a, b, c]


def test_the_levels_of_a_covariate_are_names():
    X = pd.DataFrame({"task": np.arange(12) // 2, "colour": ["Red", "blue", "red ", "Blue"] * 3})
    model = RankOrderedLogit("task", covariates="colour").fit(X, [1, 2] * 4 + [2, 1] * 2)
    assert list(model.coefficients().index) == ["colour[Red]"]


def test_case_matters_in_groups_only_for_short_codes(run, tmp_path):
    groups = ["AA", "Aa", "aa", "North", "north "] * 6
    found = compare_groups([[1, 2], [2, 1]] * 15, groups, n_resamples=9)
    assert list(found.items)[:-1] == ["AA", "Aa", "aa", "North"]
    table = pd.DataFrame({"type": groups, "ranking": ["a>b", "b>a"] * 15})
    table.to_csv(tmp_path / "f.csv", index=False)
    assert len(json.loads(run("consensus f.csv --by type --json").out)["groups"]) == 4
