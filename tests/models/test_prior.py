"""The default prior, and the errors of rows that share a cluster."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import pairs, plackett_luce
from scipy.optimize import approx_fprime
from scipy.special import expit
from scipy.stats import spearmanr

from permlearn import stats
from permlearn.models import Mixture, PlackettLuce
from permlearn.rankings import from_comparisons, from_orderings


def played(rng, skill, a, b):
    a, b = (side[(a != b) & (b < len(skill))] for side in (a, b))
    won = rng.random(len(a)) < expit(skill[a] - skill[b])
    return from_comparisons(np.where(won, a, b), np.where(won, b, a), items=range(len(skill)))


@pytest.mark.parametrize("n_items", [200, 1500])
def test_matchmaking(rng, n_items):
    skill = np.sort(1.5 * rng.normal(size=n_items))
    a = rng.integers(n_items, size=250 * n_items)
    model = PlackettLuce().fit(played(rng, skill, a, a + rng.integers(1, n_items // 20, len(a))))
    assert spearmanr(model.scores_, skill)[0] > 0.98
    assert model.opponent_alpha_ > 10 * model.alpha_


@pytest.mark.parametrize("seed", range(5))
def test_divisions_that_seldom_meet(seed):
    rng = np.random.default_rng(seed)
    skill = np.sort(rng.normal(size=200))
    a, b = rng.integers(200, size=(2, 8000))
    games = played(rng, skill, a, np.where(rng.random(8000) < 0.02, b, a // 40 * 40 + b % 40))
    assert spearmanr(PlackettLuce().fit(games).scores_, skill)[0] > 0.8


def test_the_fit_is_the_maximum_of_the_literal_objective(rng):
    skill = np.linspace(4, -4, 30)
    fields = [
        start + rng.permutation(4)[: rng.integers(2, 5)] for start in rng.integers(27, size=300)
    ]
    orders = [field[np.argsort(-skill[field] - rng.gumbel(size=len(field)))] for field in fields]
    Y = from_orderings([order.tolist() for order in orders], range(30))
    model = PlackettLuce().fit(Y)
    games = np.bincount(np.concatenate(orders))
    assert model.opponent_alpha_ > 0

    def objective(s):
        total = -(model.alpha_ * s @ s + np.exp(-(games - 1) / 3) @ (s - s.mean()) ** 2) / 2
        for order in orders:
            spread = np.mean([(s[order[i]] - s[order[j]]) ** 2 for i, j in pairs(len(order))])
            total -= model.opponent_alpha_ * np.mean(1 / games[order]) * spread * len(order) / 4
            total += (s[order] - np.logaddexp.accumulate(s[order][::-1])[::-1]).sum()
        return total

    assert_allclose(approx_fprime(model.scores_, objective, 1e-7), 0, atol=1e-4)
    rows = np.asarray(Y, float)[:20]
    assert_allclose(model.score_samples(rows), [plackett_luce(model.scores_, row) for row in rows])


def test_one_win_over_the_champion_is_not_first_place(rng):
    skill = np.append(np.sort(rng.normal(size=20)), 99)
    a, b = rng.integers(20, size=(2, 4000))
    assert PlackettLuce().fit(played(rng, skill, np.append(a, 20), np.append(b, 19))).ranks_[20] > 1


def test_a_mixture_finds_opposite_blocs(rng):
    scores = np.linspace(2, -2, 50) * np.resize([1, -1], (2000, 1))
    Y = np.where(
        rng.random(scores.shape).argsort(axis=1) < 3,
        -scores - rng.gumbel(size=scores.shape),
        np.nan,
    )
    assert_allclose(Mixture(n_init=3, random_state=0).fit(Y).weights_, 0.5, atol=0.1)


def test_a_draw_counts():
    games = from_comparisons(list("aabc"), list("cccb"), draws=[False, True, False, False])
    model = PlackettLuce().fit(games, sample_weight=[10, 190, 160, 40])
    assert (model.ties_, model.summary().index[0]) == ("davidson", "b")


def test_clustered_errors_are_the_sandwich_and_never_narrower(rng):
    a = rng.integers(4, size=900)
    prompts = rng.integers(30, size=900)
    b = (a + rng.integers(1, 4, 900)) % 4
    own = 2 * rng.normal(size=(30, 4))
    won = own[prompts, a] - own[prompts, b] + rng.logistic(size=900) > 0
    winners = np.where(won, a, b)
    losers = np.where(won, b, a)
    Y = from_comparisons(winners, losers)
    design = np.eye(4)[winners] - np.eye(4)[losers]
    model = PlackettLuce(alpha=0).fit(Y, clusters=prompts)
    misses = expit(-design @ model.scores_)
    bread = np.linalg.pinv(design.T * misses * (1 - misses) @ design, 1e-10)
    effects = np.eye(30)[prompts].T * misses @ design @ bread
    assert_allclose(model.standard_errors_, np.sqrt((effects**2).sum(axis=0) * 30 / 29), 1e-4)
    halves = PlackettLuce(alpha=0).fit(Y, clusters=np.arange(900) % 2).standard_errors_
    assert (halves >= np.sqrt(bread.diagonal()) * (1 - 1e-6)).all()


def test_statistics_count_a_cluster_as_one_opinion(rng):
    opinions = rng.random((12, 4))
    Y = opinions.repeat(40, axis=0)
    raters = np.arange(12).repeat(40)
    alone, clustered = (
        stats.describe(Y, clusters=c, n_resamples=199, random_state=0) for c in (None, raters)
    )
    assert (clustered.worst - clustered.best).sum() > (alone.worst - alone.best).sum() + 4
    found = stats.compare_groups(Y, raters % 2, clusters=raters, n_resamples=999, random_state=0)
    expected = stats.compare_groups(opinions, np.arange(12) % 2, random_state=0)
    assert found.pvalue == pytest.approx(expected.pvalue, abs=0.06)


def test_the_options_of_summary(rng):
    model = PlackettLuce().fit(played(rng, rng.normal(size=40), *rng.integers(40, size=(2, 3000))))
    plain = model.summary()
    own = model.summary(simultaneous=False, scale="elo")
    assert_allclose(own.score, 1000 + 400 / np.log(10) * plain.score)
    assert (own.worst - own.best).sum() < 0.7 * (plain.worst - plain.best).sum()
    anchored = model.summary(anchor=7)
    assert_allclose(anchored.score, plain.score - plain.score[7])
    assert anchored.standard_error[7] == 0 < plain.standard_error[7]
    with pytest.raises(ValueError, match="anchor must name an item"):
        model.summary(anchor="nobody")
