import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from permlearn import LabelRanker, datasets


@pytest.mark.parametrize("dispersion", [0.3, 0.8, 1])
def test_mallows_frequencies(dispersion):
    centre = [3, 1, 4, 2]
    Y = datasets.make_mallows(60_000, 4, dispersion=dispersion, center=centre, random_state=0)
    rankings = oracles.all_rankings(4)
    odds = np.array([dispersion ** oracles.kendall_distance(row, centre) for row in rankings])
    assert_allclose(
        [(row == Y).all(axis=1).mean() for row in rankings], odds / odds.sum(), atol=5e-3
    )


@pytest.mark.parametrize(
    "options", [{"dispersion": 2}, {"dispersion": -1}, {"center": [1, 2]}, {"center": [1, 1, 2]}]
)
def test_mallows_refuses(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        datasets.make_mallows(1, 3, **{"dispersion": 0.5} | options)


def test_noise_makes_label_ranking_harder():
    def score(noise):
        X, Y = datasets.make_label_ranking(300, 4, 5, noise=noise, random_state=0)
        return LabelRanker().fit(X, Y).score(X, Y)

    assert score(0) > 0.9 > 0.5 > score(3)


def test_the_example_holds_full_rankings():
    X, Y = datasets.load_example()
    assert len(X) == len(Y) == 178
    assert_array_equal(np.sort(Y), [[1, 2, 3]] * 178)
