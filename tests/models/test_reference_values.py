"""Values from R's PlackettLuce, mlogit, PerMallows, PLMIX and csranks, and from other peers.

Each case names its source.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from permlearn import PlackettLuceRanker, metrics, stats
from permlearn._scores.covariance import Covariance, Uncertainty
from permlearn._scores.rank_intervals import simultaneous_intervals
from permlearn.io import read_rankings
from permlearn.models import Mallows, Mixture, PlackettLuce
from permlearn.rankings import fill_unranked, from_comparisons, from_orderings, to_orderings

CASES = json.loads((Path(__file__).parents[1] / "data" / "models.json").read_text(encoding="utf-8"))


def cases(model, **options):
    chosen = [c for c in CASES if c["model"] == model and options.items() <= c["options"].items()]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


@pytest.fixture(params=["dense", "sparse"])
def given(request, case):
    """The case's features, rankings and weights."""
    items = case["items"]
    X = None
    if "rankings" in case:
        Y = pd.DataFrame(case["rankings"], columns=items, dtype=float)
        weights = case.get("weights")
    elif case["format"] == "preflib":
        data = read_rankings(request.getfixturevalue("data_dir") / case["file"], unranked="unknown")
        Y = data.rankings[items]
        weights = data.weights
    else:
        table = pd.read_csv(request.getfixturevalue("data_dir") / case["file"])
        X = table.get(case.get("features"))
        weights = table.get(case.get("weights"))
        if case["format"] == "battles":
            sides = np.where(
                table.winner == "right", [table.right, table.left], [table.left, table.right]
            )
            table = from_comparisons(*sides, draws=table.winner == "tie").to_frame()
        Y = table[items]
    if request.param == "sparse":
        Y = from_orderings(to_orderings(Y), items, sparse=True)
    return X, fill_unranked(Y) if case.get("unranked") == "last" else Y, weights


def by_item(case, values):
    return [values[item] for item in case["items"]]


def assert_close(case, found, values):
    assert_allclose(found, by_item(case, values), atol=1e-5)


@cases("plackett_luce")
def test_plackett_luce(case, given):
    _, Y, weights = given
    model = PlackettLuce(alpha=0, **case["options"]).fit(Y, None, weights)
    expected = case["expected"]
    assert_close(case, model.scores_, expected["scores"])
    assert_close(case, model.standard_errors_, expected["standard_errors"])
    assert model.log_likelihood_ == pytest.approx(expected["log_likelihood"])
    ties = {
        int(size): value for size, value in expected.get("tie_weights", {}).items() if size != "1"
    }
    assert model.tie_weights_ == pytest.approx(ties, abs=1e-5)


@cases("rank_ordered_logit")
def test_rank_ordered_logit(case, given):
    ranker = PlackettLuceRanker(alpha=0).fit(*given)
    expected = case["expected"]
    assert_close(case, ranker.intercept_, expected["intercepts"])
    assert_close(case, ranker.intercept_standard_errors_, expected["intercept_standard_errors"])
    for at, feature in enumerate(case["features"]):
        assert_close(case, ranker.coef_[:, at], expected["coefficients"][feature])
        assert_close(
            case, ranker.standard_errors_[:, at], expected["coefficient_standard_errors"][feature]
        )
    assert ranker.log_likelihood_ == pytest.approx(expected["log_likelihood"])


@cases("mallows")
def test_mallows(case, given):
    model = Mallows().fit(given[1], sample_weight=given[2])
    expected = case["expected"]
    assert_array_equal(model.center_, by_item(case, expected["center"]))
    assert model.dispersion_ == pytest.approx(expected["dispersion"])
    assert model.log_likelihood_ == pytest.approx(expected["log_likelihood"])
    assert model.optimal_


@cases("mixture")
def test_mixtures_reach_the_best_known_likelihood(case, given):
    model = Mixture(PlackettLuce(alpha=0), case["options"]["groups"], random_state=0)
    model = model.fit(given[1], sample_weight=given[2])
    expected = case["expected"]
    assert model.log_likelihood_ == pytest.approx(expected["log_likelihood"], rel=1e-7)
    assert_allclose(model.weights_, expected["proportions"], atol=1e-4)
    for component, scores in zip(model.components_, expected["group_scores"], strict=True):
        assert_allclose(component.scores_, by_item(case, scores), atol=1e-4)


@cases("rank_intervals", stepdown=True)
def test_rank_intervals(case):
    covariance = case.get("covariance") or np.diag(case["standard_errors"]) ** 2
    best, worst = simultaneous_intervals(
        np.array(case["estimates"]),
        Uncertainty(Covariance.of_table(np.array(covariance))),
        np.zeros(len(covariance), int),
        case["options"]["confidence"],
    )
    narrowest = case["expected"]["narrowest"]
    widest = case["expected"]["widest"]
    assert_array_equal(
        best.clip(by_item(case, widest["lower"]), by_item(case, narrowest["lower"])), best
    )
    assert_array_equal(
        worst.clip(by_item(case, narrowest["upper"]), by_item(case, widest["upper"])), worst
    )


@cases("metric", metric="rbo")
def test_rank_biased_overlap(case):
    found = metrics.rank_biased_overlap(*case["rankings"], p=case["options"]["p"])
    assert found == pytest.approx(case["expected"]["value"], abs=1e-7)


@cases("metric", metric="ap_correlation")
def test_ap_correlation(case):
    found = [metrics.ap_correlation_score(*case["rankings"][::step]) for step in (1, -1)]
    assert_allclose(
        found, [case["expected"]["value"], case["expected"]["value_swapped"]], atol=1e-7
    )


@cases("metric", metric="fagin_k")
def test_fagin_s_tie_penalty(case):
    lists = fill_unranked(case["rankings"])
    penalty = case["options"]["p"]
    found = metrics.kendall_distance(*lists, normalize=False, tie_penalty=penalty)
    assert found == case["expected"]["value_all_items"]


@cases("metric", metric="kendall_w")
def test_kendall_s_w(case, given):
    found = stats.kendall_w(given[1], sample_weight=given[2])
    assert found.statistic == pytest.approx(case["expected"]["value"], abs=1e-7)
