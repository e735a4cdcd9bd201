import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from permlearn import ConformalLabelRanker, ForestLabelRanker
from permlearn.metrics import closed_gap_score, get_scorer, regret


@pytest.fixture
def risky(rng):
    """Where x > 0, the first item is usually a little faster, but now and then times out."""
    X, costs = rng.uniform(-1, 1, (600, 1)), np.tile([9.0, 10.0, 30.0], (600, 1))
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
    costs, ranks = rng.exponential(size=(30, 4)), rng.integers(1, 4, (30, 4))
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
