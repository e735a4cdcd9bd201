import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

from permlearn import (
    AutoLabelRanker,
    ConformalLabelRanker,
    ForestLabelRanker,
    KernelRidgeLabelRankerCV,
    LabelRanker,
)
from permlearn._utils.warn import UnconnectedWarning
from permlearn.embeddings import CostEmbedding
from permlearn.io import read_rankings
from permlearn.metrics import closed_gap_score, get_scorer, regret


@pytest.fixture
def risky(rng):
    """Where x > 0, the first item is usually a little faster, but now and then times out."""
    X = rng.uniform(-1, 1, (600, 1))
    costs = np.tile([9.0, 10.0, 30.0], (600, 1))
    costs[(X[:, 0] > 0) & (rng.random(600) < 0.3), 0] = 100
    costs[X[:, 0] < 0, 1] = 60
    return X, costs


def test_costs_see_what_ranks_forget(ranker, risky):
    X, costs = risky
    new = np.linspace(0.3, 0.9, 40)[:, np.newaxis]
    by_rank = (ranker.fit(X, costs).predict(new)[:, 0] == 1).mean()
    by_cost = (ranker.set_params(embedding="cost").fit(X, costs).predict(new)[:, 0] == 1).mean()
    assert by_cost < 0.3 < 0.7 < by_rank
    assert ranker.score(X, costs) == closed_gap_score(costs, ranker.predict(X)) > 0.6


def test_the_metrics_equal_their_definitions(rng):
    costs = rng.exponential(size=(30, 4))
    ranks = rng.integers(1, 4, (30, 4))
    weights = rng.random(30)
    losses = [c[r == r.min()].mean() - c.min() for c, r in zip(costs, ranks, strict=True)]
    expected = np.average(losses, weights=weights)
    single = np.average(costs - costs.min(axis=1, keepdims=True), axis=0, weights=weights).min()
    assert regret(costs, ranks, sample_weight=weights) == pytest.approx(expected)
    assert closed_gap_score(costs, ranks, sample_weight=weights) == pytest.approx(
        1 - expected / single
    )
    assert regret([[np.nan, 5, 2]], [[1, 2, 3]]) == 3


def test_scorers_and_wrappers(risky):
    ranker = ForestLabelRanker(embedding="cost", random_state=0)
    own, gap, loss = (
        cross_val_score(ranker, *risky, cv=2, scoring=name and get_scorer(name)).tolist()
        for name in (None, "closed_gap", "neg_regret")
    )
    assert own == gap
    assert max(loss) < 0
    wrapped = ConformalLabelRanker(ranker, random_state=0).fit(*risky)
    assert wrapped.score(*risky) == closed_gap_score(risky[1], wrapped.predict(risky[0]))


def test_an_infinite_cost_is_located(ranker, risky):
    risky[1][7, 2] = np.inf
    with pytest.raises(ValueError, match="row 7"):
        ranker.set_params(embedding="cost").fit(*risky)


def test_an_item_does_not_look_cheap_beside_a_slow_one(ranker, rng):
    X = rng.normal(size=(200, 2))
    costs = pd.DataFrame(rng.normal([10, 20, 200], 0.1, (200, 3)), columns=["A", "B", "slow"])
    costs.loc[:99, "slow"] = costs.loc[100:, "A"] = np.nan
    ranker.set_params(embedding="cost").fit(X, costs)
    assert (ranker.predict(X) == [1, 2, 3]).all(axis=None)
    assert_allclose(ranker.predict_costs(X)[["A", "B", "slow"]], [[10, 20, 200]] * 200, rtol=0.05)


def test_one_cost_in_each_row_is_enough(ranker, rng):
    topic = rng.integers(2, size=600)
    X = rng.normal(size=(600, 2)) + 6 * topic[:, np.newaxis]
    costs = np.column_stack([1 + topic, 2 - topic, np.full(600, 1.6)]) + rng.normal(
        0, 0.1, (600, 3)
    )
    log = np.where(np.eye(3)[rng.integers(3, size=600)], costs, np.nan)
    assert ranker.set_params(embedding="cost").fit(X, log).score(X, costs) > 0.8


@pytest.mark.parametrize("n_gaps", [0, 3])
@pytest.mark.parametrize("kind", [AutoLabelRanker, ForestLabelRanker, KernelRidgeLabelRankerCV])
def test_expected_costs_include_what_the_items_share(rng, kind, n_gaps):
    X = rng.random((700, 3))
    costs = 10 + 100 * X[:, :1] ** 2 + np.column_stack([X[:, 1], 1 - X[:, 1]])
    costs[:n_gaps, 0] = np.nan
    ranker = kind(embedding="cost", random_state=0).fit(X[:500], costs[:500])
    expected = ranker.predict_costs(X[500:])
    assert abs(expected / costs[500:] - 1).mean() < 0.06
    assert ranker.score(X[500:], costs[500:]) > 0.95
    assert_array_equal(expected.argsort(axis=1).argsort(axis=1) + 1, ranker.predict(X[500:]))


def test_an_item_that_was_never_measured_is_last(ranker, risky):
    X, costs = risky
    costs[:, 0] = np.nan
    with pytest.warns(UnconnectedWarning, match="column 0.* last"):
        ranker.set_params(embedding="cost").fit(X[:100], costs[:100])
    assert (ranker.predict(X)[:, 0] == 3).all()
    assert np.isnan(ranker.predict_costs(X)).all(axis=0).tolist() == [True, False, False]


def test_only_the_cost_embedding_predicts_costs(risky):
    assert not hasattr(LabelRanker(), "predict_costs")
    assert not hasattr(ConformalLabelRanker(), "predict_costs")
    sure = ConformalLabelRanker(LabelRanker(embedding="cost"), random_state=0).fit(*risky)
    assert_array_equal(sure.predict_costs(risky[0]), sure.ranker_.predict_costs(risky[0]))


@pytest.mark.parametrize("has_gaps", [False, True])
def test_gains_are_learned_and_given_back_in_their_own_units(ranker, risky, has_gaps):
    X, costs = risky
    gains = 200 - costs
    if has_gaps:
        gains[::5, 2] = np.nan
    ranker.set_params(embedding=CostEmbedding(higher_is_better=True)).fit(X, gains)
    assert_allclose(ranker.predict_costs(X[X[:, 0] < -0.3]).mean(axis=0), [191, 140, 170], atol=8)
    assert ranker.score(X, 200 - costs) == closed_gap_score(costs - 200, ranker.predict(X)) > 0.6


def test_gains_calibrate_as_their_negatives_do(risky):
    X, costs = risky
    on_gains = LabelRanker(embedding=CostEmbedding(higher_is_better=True))
    found = ConformalLabelRanker(on_gains, random_state=0).fit(X, -costs)
    expected = ConformalLabelRanker(LabelRanker(embedding="cost"), random_state=0).fit(X, costs)
    assert_array_equal(found.predict_interval(X), expected.predict_interval(X))


@pytest.mark.parametrize("options", [{}, {"sparse": True}, {"unranked": "last"}])
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_the_readers_ranks_are_no_costs(risky, options, is_wrapped):
    X, costs = risky
    costs[::9, 2] = np.nan
    table = pd.DataFrame(costs, columns=list("abc"))
    ranks = read_rankings(table, columns=list("abc"), higher_is_better=False, **options).rankings
    ranker = LabelRanker(embedding="cost")
    with pytest.raises(ValueError, match=r"needs costs, but .* Pass"):
        (ConformalLabelRanker(ranker) if is_wrapped else ranker).fit(X[:300], ranks[:300])
    with pytest.raises(ValueError, match="needs costs"):
        ranker.fit(X, table).score(X, ranks)


def test_costs_may_be_small_whole_numbers():
    X = np.arange(20.0)[:, np.newaxis]
    table = pd.DataFrame([[2, 1, 3]] * 20, columns=list("abc"))
    ranks = read_rankings(table).rankings
    ranker = LabelRanker(embedding="cost")
    assert_allclose(ranker.fit(X, table).predict_costs(X[:1]), [[2, 1, 3]])
    assert_allclose(ranker.fit(X, ranks.to_numpy()).predict_costs(X[:1]), [[2, 1, 3]])
    assert_allclose(ranker.fit(X, ranks**2).predict_costs(X[:1]), [[4, 1, 9]])
