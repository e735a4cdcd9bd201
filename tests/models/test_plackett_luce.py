import math
import pickle
from itertools import permutations

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.sparse.csgraph import connected_components
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from permlearn import PlackettLuceRanker
from permlearn._core.checks import check_lists
from permlearn._scores.covariance import Covariance, Uncertainty
from permlearn._scores.likelihood import Likelihood
from permlearn._scores.rank_intervals import simultaneous_intervals
from permlearn.models import PlackettLuce
from permlearn.rankings import fill_unranked, from_comparisons, from_orderings, to_orderings


def sparse(Y):
    return from_orderings(to_orderings(Y), range(np.shape(Y)[1]), sparse=True)


@pytest.mark.parametrize("spread", [1, 30, 300])
@pytest.mark.parametrize("last", [False, True])
def test_any_order_equals_enumeration(rng, spread, last):
    Y = oracles.random_rankings(rng, 25, 5, ties=True, missing=True)
    scores = spread * rng.normal(size=5)
    rows, lists = (fill_unranked(Y), fill_unranked(sparse(Y))) if last else (Y, Y)
    likelihood = Likelihood(check_lists(lists), rng.random(25))

    def enumerated(scores):
        return np.array([oracles.plackett_luce(scores, 1.0 * row) for row in rows])

    assert_allclose(likelihood.rows(scores), enumerated(scores), atol=1e-9)
    slope = approx_fprime(scores, lambda s: likelihood.weights @ enumerated(s), 1e-6)
    assert_allclose(likelihood.evaluate(scores).gradient, slope, atol=1e-4)


@pytest.mark.parametrize("spread", [1, 300])
def test_davidson_equals_enumeration(rng, spread):
    Y = oracles.random_rankings(rng, 25, 5, ties=True, missing=True)
    sizes = np.arange(2, 6)
    likelihood = Likelihood(check_lists(Y), rng.random(25), sizes)
    point = np.append(spread * rng.normal(size=5), rng.normal(size=4))

    def enumerated(point):
        return np.array([oracles.davidson(point[:5], [0, *point[5:]], row) for row in Y])

    assert_allclose(likelihood.rows(point), enumerated(point), atol=1e-9)
    slope = approx_fprime(point, lambda p: likelihood.weights @ enumerated(p), 1e-6)
    assert_allclose(likelihood.evaluate(point).gradient, slope, atol=1e-4)


def test_a_large_tie_has_its_exact_chance():
    lists = check_lists([[1] * 1000 + [2] * 500])
    [found] = Likelihood(lists, np.ones(1)).rows(np.zeros(1500))
    assert found == pytest.approx(-math.log(math.comb(1500, 500)), abs=1e-9)


def matches(rng, n, k):
    first = rng.integers(0, k, n)
    second = (first + rng.integers(1, k, n)) % k
    scores = rng.normal(size=k)
    wins = scores[first] - scores[second] + rng.logistic(size=n) > 0
    return *np.where(wins, [first, second], [second, first]), scores


@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # The peer has no `alpha` before 1.10.
def test_bradley_terry_is_logistic_regression_with_its_standard_errors(rng):
    winners, losers, _ = matches(rng, 400, 12)
    model = PlackettLuce(alpha=0.7).fit(from_comparisons(winners, losers))
    design = np.eye(12)[winners] - np.eye(12)[losers]
    signs = rng.choice([-1, 1], 400)
    peer = LogisticRegression(C=1 / 0.7, fit_intercept=False, tol=1e-12)
    assert_allclose(model.scores_, peer.fit(design * signs[:, None], signs).coef_[0], atol=1e-5)
    curvatures = peer.predict_proba(design).prod(axis=1)
    centring = np.eye(12) - 1 / 12
    covariance = (
        centring @ np.linalg.inv(design.T * curvatures @ design + 0.7 * np.eye(12)) @ centring
    )
    assert_allclose(model.standard_errors_, np.sqrt(covariance.diagonal()), atol=1e-5)
    assert_allclose(
        model.pairwise_probabilities().to_numpy()[winners, losers],
        peer.predict_proba(design)[:, 1],
        atol=1e-5,
    )


def test_results_are_identical_for_any_n_jobs(rng):
    Y = from_comparisons(*matches(rng, 100_000, 1000)[:2])
    assert_array_equal(*(PlackettLuce(n_jobs=n).fit(Y).scores_ for n in (1, 3)))


def test_auto_finds_the_spread_of_the_scores(rng):
    assert PlackettLuce().fit(
        from_comparisons(*matches(rng, 20_000, 500)[:2])
    ).alpha_ == pytest.approx(1, abs=0.2)


def test_an_item_seen_once_does_not_top_the_list(data_dir):
    races = pd.read_csv(data_dir / "models" / "nascar.csv").iloc[:, :83]
    assert PlackettLuce(alpha=0).fit(races).summary().n_ranked[:3].tolist() == [1, 1, 1]
    assert PlackettLuce().fit(races).summary().n_ranked[:3].min() > 30


@pytest.mark.filterwarnings("ignore:The items fall into")
@pytest.mark.parametrize("last", [False, True])
def test_maximum_likelihood_is_refused_just_where_it_does_not_exist(rng, last):
    model = PlackettLuce(alpha=0, ties="any_order")
    for _ in range(150):
        Y = oracles.random_rankings(rng, rng.integers(1, 5), 5, ties=True, missing=True)
        beats = oracles.preferences(fill_unranked(Y) if last else Y)
        exists = (
            connected_components(beats, connection="strong")[0] == connected_components(beats)[0]
        )
        Y = fill_unranked(sparse(Y)) if last else Y
        if exists:
            assert abs(model.fit(Y).scores_).max() < 10
        else:
            with pytest.raises(ValueError, match=r"does not exist, because of (item|column) \d"):
                model.fit(Y)


def test_degenerate_data_gives_finite_answers():
    unanimous = PlackettLuce().fit([[1, 2, 3]] * 1000)
    assert unanimous.summary()[["rank", "best", "worst"]].to_numpy().tolist() == [
        [1] * 3,
        [2] * 3,
        [3] * 3,
    ]
    apart = PlackettLuce(alpha=0).fit([[1, 2], [2, 1]], sample_weight=[1e200, 1])
    assert_allclose(apart.scores_, [np.log(1e100), -np.log(1e100)])
    assert_allclose(apart.standard_errors_, 0.5, rtol=1e-4)
    assert_array_equal(PlackettLuce().fit([[2, 3, 1]], sample_weight=[1e-30]).ranks_, [2, 3, 1])
    assert_array_equal(PlackettLuce().fit([[1, 1, 1]]).scores_, 0)


@pytest.mark.parametrize("alpha", [0, "auto"])
def test_groups_that_never_meet_warn(alpha):
    with pytest.warns(UserWarning, match="2 groups.*item 'c', item 'd'"):
        model = PlackettLuce(alpha=alpha).fit(from_comparisons(list("abacd"), list("babdc")))
    assert_allclose(model.scores_[2:], 0, atol=1e-7)
    if alpha == 0:
        with pytest.raises(ValueError, match="no standard errors"):
            model.summary()


def test_davidson_s_ties_run_away_only_without_a_penalty():
    with pytest.warns(ConvergenceWarning):
        PlackettLuce(alpha=0).fit([[1, 2], [1, 1]])
    assert 2 < PlackettLuce().fit([[1, 1]] * 5).tie_weights_[2] < 100


def test_a_long_chain_of_items_converges(rng):
    first = np.repeat(np.arange(199), 3)
    Y = from_comparisons(first + np.tile([0, 0, 1], 199), first + np.tile([1, 1, 0], 199))
    assert_allclose(np.diff(PlackettLuce(alpha=0).fit(Y).scores_), -np.log(2), atol=1e-5)


@pytest.mark.parametrize("ties", ["any_order", "davidson"])
def test_samples_follow_the_likelihood(rng, ties):
    Y = oracles.all_weak_orders(3) if ties == "davidson" else oracles.all_rankings(3)
    model = PlackettLuce(ties=ties).fit(Y, sample_weight=10 * rng.random(len(Y)) / Y[:, 0] ** 3)
    drawn = model.sample(40_000, random_state=0)
    shares = [(drawn == row).all(axis=1).mean() for row in Y]
    assert_allclose(shares, np.exp(model.score_samples(Y)), atol=0.01)
    outcomes = np.exp(model.score_samples([[1, 2, None], [1, 1, None]]))
    assert model.pairwise_probabilities()[0, 1] == pytest.approx(
        outcomes @ [1, 0.5 * (ties == "davidson")]
    )


def test_criteria_names_and_pickling():
    Y = pd.DataFrame([[1, 2, 3], [2, 1, 1], [3, 1, 2]], columns=list("abc"))
    counts = [5, 2, 4]
    model = pickle.loads(pickle.dumps(PlackettLuce(ties="davidson").fit(Y, sample_weight=counts)))
    total = model.log_likelihood_
    reordered = Y[list("cab")]
    assert model.score(reordered, sample_weight=counts) == pytest.approx(total / 11)
    assert model.aic(reordered, counts) == pytest.approx(-2 * total + 2 * 3)
    assert model.bic(Y, counts) == pytest.approx(-2 * total + 3 * np.log(11))
    assert model.summary().equals(model.summary())
    assert list(model.sample(2)) == list("abc")
    assert len(model.fit([[1, 2]]).standard_errors_) == 2


def test_holm_s_intervals_hold_the_simulated_ones():
    scores = np.arange(30.0)
    plain = Covariance.of_table(np.eye(30))
    groups = np.zeros(30, int)
    best, worst = simultaneous_intervals(scores, Uncertainty(plain), groups, 0.95)
    # Clusters always take Holm's steps, and with this many, Student's t is the normal.
    least, most = simultaneous_intervals(scores, Uncertainty(plain, plain, 10**9), groups, 0.95)
    assert set(best - least) | set(most - worst) <= {0, 1}


@pytest.mark.parametrize("options", [{"ties": "x"}, {"alpha": -1}, {"alpha": "best"}, {"tol": 0}])
def test_bad_parameters(options):
    with pytest.raises(ValueError, match="must be"):
        PlackettLuce(**options).fit([[1, 2]])


@pytest.mark.parametrize(
    ("Y", "row", "weight"),
    [
        ([[3, 2, 1]] * 3 + [[1, 1, 2]] * 4, [2, 2, 1], 0),
        ([[3, 2, 1], [1, 2, 3], [1, 3, 2]], [2, 2, 1], 0),
        ([[1, 2, 3, 3], [3, 1, 2, 3], [1, 3, 3, 2]], [np.nan] * 4, 5),
    ],
)
def test_rows_that_do_not_count_leave_alpha_as_it_is(Y, row, weight):
    padded = PlackettLuce().fit([*Y, row], sample_weight=[1] * len(Y) + [weight])
    assert padded.alpha_ == pytest.approx(PlackettLuce().fit(Y).alpha_)


@pytest.mark.parametrize("weight", [1e-12, 1, 1e9])
@pytest.mark.parametrize("n_items", [3, 4, 5])
def test_a_dead_heat_goes_by_the_columns_but_any_real_lead_counts(n_items, weight):
    Y = list(permutations(range(n_items)))
    weights = np.full(len(Y), float(weight))
    assert PlackettLuce().fit(Y, None, weights).ranks_.tolist() == list(range(1, n_items + 1))
    weights[-1] *= 1.001
    assert PlackettLuce().fit(Y, None, weights).ranks_.tolist() == list(range(n_items, 0, -1))


@pytest.mark.parametrize("n_items", [3, 4])
def test_rounding_error_in_light_rows_moves_no_score(n_items):
    Y = list(permutations(range(n_items)))
    for weight in np.geomspace(1e-21, 1e-6, 46):
        model = PlackettLuce().fit(Y, None, np.full(len(Y), weight))
        assert_allclose(model.scores_, 0, atol=1e-18)


@pytest.mark.parametrize("heavy", [1e4, 1e8, 1e12])
def test_light_rows_set_the_lead_between_groups_that_heavy_ones_hold(heavy):
    matches = from_comparisons(list("abcdbc"), list("badccb"))
    weights = [heavy] * 4 + [3, 1]
    expected = np.log(3) / 2 * np.array([1, 1, -1, -1])
    assert_allclose(PlackettLuce(alpha=0).fit(matches, None, weights).scores_, expected, atol=1e-3)
    ranker = PlackettLuceRanker(alpha=0).fit(np.zeros((6, 1)), matches, weights)
    assert_allclose(ranker.intercept_, expected, atol=1e-3)
