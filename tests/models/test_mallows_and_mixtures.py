import pickle

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from permlearn.datasets import make_mallows
from permlearn.models import Mallows, Mixture, PlackettLuce


def enumerated(center, dispersion, Y):
    def weight(full):
        return dispersion ** oracles.kendall_distance(full, center)

    total = sum(map(weight, oracles.all_rankings(len(center))))
    return np.log([sum(map(weight, oracles.extensions(row))) / total for row in Y])


def test_mallows_maximises_the_enumerated_likelihood(rng):
    Y = oracles.random_rankings(rng, 8, 4, ties=True)
    counts = rng.integers(1, 5, 8)
    model = Mallows().fit(Y, sample_weight=counts)
    assert_allclose(model.score_samples(Y), enumerated(model.center_, model.dispersion_, Y))
    assert model.aic(Y, counts) == pytest.approx(8 - 2 * model.log_likelihood_)
    for center in oracles.all_rankings(4):
        for factor in (0.99, 1.01):
            assert (
                counts @ enumerated(center, factor * model.dispersion_, Y) < model.log_likelihood_
            )


def test_the_ends_of_the_dispersion():
    unanimous = Mallows().fit([[2, 1, 3]] * 3)
    assert (unanimous.dispersion_, unanimous.log_likelihood_) == (0, 0)
    assert unanimous.sample(2).tolist() == [[2, 1, 3]] * 2
    assert Mallows().fit([[1, 2, 3], [3, 2, 1]]).dispersion_ == pytest.approx(1)


def test_mallows_refuses_unranked_items_and_reports_a_spent_budget(rng):
    with pytest.raises(ValueError, match=r"row 1, column 2.*fill_unranked.*PlackettLuce"):
        Mallows().fit([[1, 2, 3], [1, 2, None]])
    with pytest.warns(ConvergenceWarning):
        assert not Mallows(max_work=0).fit(oracles.random_rankings(rng, 5, 30)).optimal_


@pytest.mark.parametrize("model", [PlackettLuce(), Mallows()], ids=str)
def test_a_mixture_finds_planted_blocs(model):
    centers = [1, 2, 3, 4, 5, 6], [5, 6, 1, 4, 3, 2]
    blocs = zip((300, 100), centers, strict=True)
    Y = np.vstack([make_mallows(n, 6, dispersion=0.3, center=c, random_state=0) for n, c in blocs])
    mixture = pickle.loads(pickle.dumps(Mixture(model, n_init=4, random_state=0).fit(Y)))
    assert_allclose(mixture.weights_, [0.75, 0.25], atol=0.03)
    assert (mixture.predict(Y) == (np.arange(400) >= 300)).mean() > 0.97
    assert mixture.bic(Y) < Mixture(model, 1).fit(Y).bic(Y)
    chances = np.exp(mixture.score_samples(oracles.all_rankings(6)))
    assert chances.sum() == pytest.approx(1)
    assert_allclose(
        mixture.sample(5000, 0).mean(axis=0), chances @ oracles.all_rankings(6), atol=0.1
    )
    threaded = Mixture(model, n_init=4, random_state=0, n_jobs=2).fit(Y)
    assert_array_equal(threaded.predict_proba(Y), mixture.predict_proba(Y))


@pytest.mark.parametrize("model", [PlackettLuce(), Mallows()], ids=str)
def test_too_many_components_give_finite_answers(model, recwarn):
    mixture = Mixture(model, 3, n_init=2, random_state=0).fit([[1, 2, 3]] * 20)
    assert_allclose(mixture.predict_proba([[3, 2, 1], [1, 2, 3]]).sum(axis=1), 1)
    assert np.isfinite(mixture.score_samples([[3, 2, 1]])).all()
    assert any("do not support" in str(warning.message) for warning in recwarn)


@pytest.mark.parametrize("counts", [[10, 10], [1000, 3]])
def test_a_mixture_whose_components_have_no_optimum_warns(counts):
    mixture = Mixture(PlackettLuce(alpha=0), random_state=0)
    with pytest.warns(ConvergenceWarning, match="alpha"):
        mixture.fit([[1, 2, 3], [3, 2, 1]], sample_weight=counts)


@pytest.mark.parametrize("method", ["score", "aic", "bic"])
def test_a_row_of_no_weight_is_not_scored(method):
    Y = [[1, 2, 3], [2, 1, 3], [2, 1, np.nan]]
    weights = [4, 1, 0]
    measure = getattr(Mallows().fit(Y, sample_weight=weights), method)
    assert measure(Y, sample_weight=weights) == measure(Y[:2], sample_weight=weights[:2])
