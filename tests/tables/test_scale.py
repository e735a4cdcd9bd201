"""Scaling is chosen by held-out error, and no single cell sets it."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone

import permlearn
from permlearn import KernelRidgeLabelRankerCV, KNeighborsLabelRanker
from permlearn.datasets import make_label_ranking


@pytest.mark.parametrize("stray", [999, 1e20, -1e300])
@pytest.mark.parametrize(
    "model",
    [
        permlearn.AutoLabelRanker(random_state=0),
        permlearn.ForestLabelRanker(random_state=0),
        permlearn.KNeighborsLabelRankerCV(),
        permlearn.KernelRidgeLabelRanker(),
        permlearn.KernelRidgeLabelRankerCV(),
        permlearn.PlackettLuceRanker(random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_stray_cells_erase_no_feature(model, stray):
    X, Y = make_label_ranking(700, 3, 4, noise=0.2, random_state=0)
    X *= [1, 1, 5]
    spoilt = X[:200].copy()
    spoilt[:2, 1] = spoilt[2] = stray
    clean = clone(model).fit(X[:200], Y[:200])
    found = clone(model).fit(spoilt, Y[:200])
    assert found.score(X[200:], Y[200:]) > clean.score(X[200:], Y[200:]) - 0.05
    assert clean.feature_limits_ == {}
    assert list(found.feature_limits_) == [0, 1, 2]


def test_long_tails_and_rare_flags_are_no_strays(rng):
    X = np.column_stack([rng.lognormal(size=500), np.arange(500) < 3])
    assert KNeighborsLabelRanker().fit(X, rng.random((500, 3))).feature_limits_ == {}


@pytest.mark.parametrize("kind", [KNeighborsLabelRanker, KernelRidgeLabelRankerCV])
def test_one_small_feature_among_larger_ones_is_scaled_up(rng, kind):
    signal = rng.random(400)
    Y = np.outer(signal - 0.5, [12, 4, -4, -12]) + rng.gumbel(size=(400, 4))
    others = pd.DataFrame(rng.normal(size=(400, 4)) * [15, 10, 14, 11], columns=list("abcd"))
    for small in (signal / 30, np.where(signal > 0.5, "yes", "no")):
        X = others.assign(small=small)
        ranker = kind().fit(X[:300], Y[:300])
        assert ranker.scaled_
        assert ranker.score(X[300:], Y[300:]) > 0.45


def test_counts_with_rare_bits_are_left_as_they_are(rng):
    group = rng.integers(2, size=160)
    X = 1.0 * (rng.random((160, 1024)) < 0.01)
    X[:, :4] = rng.poisson(1 + 5 * group[:, np.newaxis], (160, 4))
    Y = np.where(group[:, np.newaxis], [1, 2, 3], [3, 2, 1])
    dense = KNeighborsLabelRanker().fit(X[:80], Y[:80])
    sparse = KNeighborsLabelRanker().fit(csr_array(X[:80]), Y[:80])
    assert not dense.scaled_
    assert dense.score(X[80:], Y[80:]) > sparse.score(X[80:], Y[80:]) - 0.05


def test_even_spreads_are_left_alone():
    assert not KNeighborsLabelRanker().fit(*make_label_ranking(200, 5, 3, random_state=0)).scaled_
