import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from permlearn import embeddings
from permlearn.embeddings import (
    HammingEmbedding,
    KemenyEmbedding,
    LehmerEmbedding,
    PositionEmbedding,
    WeakOrderEmbedding,
)

CASES = [
    (KemenyEmbedding(), oracles.kemeny),
    (HammingEmbedding(), oracles.hamming),
    (LehmerEmbedding(), oracles.lehmer),
    (WeakOrderEmbedding(), oracles.weak_order),
]
every_embedding = pytest.mark.parametrize(("embedding", "formula"), CASES)


@every_embedding
@pytest.mark.parametrize("k", [2, 7, 64, 65, 150])
def test_full_rankings_follow_the_formula_and_round_trip(rng, embedding, formula, k):
    Y = oracles.random_rankings(rng, 5, k)
    embedded = embedding.transform(Y)
    assert_array_equal(embedded, [formula(row) for row in Y])
    assert_array_equal(embedding.inverse_transform(embedded), Y)


@pytest.mark.parametrize(
    ("embedding", "formula"), [(KemenyEmbedding("average"), oracles.kemeny), *CASES[1:3]]
)
@pytest.mark.parametrize("missing", [False, True])
def test_partial_rankings_embed_as_the_mean_of_their_extensions(rng, embedding, formula, missing):
    Y = np.vstack([oracles.random_rankings(rng, 25, 5, ties=True, missing=missing), [np.nan] * 5])
    expected = [oracles.mean_over_extensions(formula, row) for row in Y]
    assert_allclose(embedding.transform(Y), expected, atol=1e-12)


@pytest.mark.parametrize(("embedding", "formula"), [CASES[0], CASES[3]])
def test_pairs_with_an_unranked_item_are_zero(rng, embedding, formula):
    Y = oracles.random_rankings(rng, 25, 6, ties=True, missing=True)
    assert_array_equal(embedding.transform(Y), [formula(row) for row in Y])


def test_lehmer_tie_options():
    Y = [[2, 2, 1, 2]]
    assert_array_equal(LehmerEmbedding("strict").transform(Y), [[0, 0, 2, 0]])
    assert_array_equal(LehmerEmbedding("weak").transform(Y), [[0, 1, 2, 2]])


def test_lehmer_rounds_halves_down_and_clips():
    decoded = LehmerEmbedding().inverse_transform([[9, 0.5, 1.5, -3], [0, 1e300, 0.51, 3.5]])
    assert_array_equal([oracles.lehmer(row) for row in decoded], [[0, 0, 1, 0], [0, 1, 1, 3]])


@every_embedding
@pytest.mark.parametrize("k", [2, 3, 4, 5, 6])
def test_decoders_equal_brute_force(rng, embedding, formula, k):
    candidates = oracles.all_weak_orders if formula is oracles.weak_order else oracles.all_rankings
    points = np.array([formula(row) for row in candidates(k)])
    shape = 40, points.shape[1]
    vectors = np.vstack([rng.normal(0.3, 1, shape), rng.integers(-1, 2, shape)])
    decoded = embedding.inverse_transform(vectors)
    assert {tuple(row) for row in decoded} <= {tuple(row) for row in candidates(k)}
    found = [((formula(row) - v) ** 2).sum() for row, v in zip(decoded, vectors, strict=True)]
    assert_allclose(found, [((points - v) ** 2).sum(axis=1).min() for v in vectors])


@every_embedding
def test_zero_decodes_to_the_identity(embedding, formula):
    zero = np.zeros((1, len(formula(np.arange(1, 13)))))
    assert_array_equal(embedding.inverse_transform(zero), [np.arange(1, 13)])


def test_the_default_budget_proves_weak_orders_of_15_items(rng):
    vectors = rng.normal(size=(8, 15 * 14)) + rng.uniform(-0.5, 0.5, (8, 1))
    unlimited = WeakOrderEmbedding(max_work=None).inverse_transform(vectors)
    assert_array_equal(WeakOrderEmbedding().inverse_transform(vectors), unlimited)


@pytest.mark.parametrize(("kind", "width"), [(KemenyEmbedding, 1770), (WeakOrderEmbedding, 3540)])
def test_a_spent_budget_warns_once(rng, kind, width):
    with pytest.warns(ConvergenceWarning, match="3 of 3 .* gap .* max_work") as caught:
        ranks = kind(max_work=0.01).inverse_transform(rng.normal(size=(3, width)))
    assert len(caught) == 1
    assert ranks.shape == (3, 60)


def test_a_fitted_embedding_matches_columns_by_name():
    frame = pd.DataFrame([[1, 3, 2]], columns=list("abc"))
    embedding = KemenyEmbedding().fit(frame).set_output(transform="pandas")
    assert embedding.transform(frame[["c", "a", "b"]]).to_dict("list") == {
        "a>b": [1],
        "a>c": [1],
        "b>c": [-1],
    }


@pytest.mark.parametrize(
    ("embedding", "message"),
    [
        (KemenyEmbedding(), "4 columns"),
        (LehmerEmbedding().fit([[1, 2, 3]]), "of 3 items has 3"),
        (KemenyEmbedding(missing="drop"), "missing must be one of"),
        (KemenyEmbedding(max_work=-1), "max_work"),
        (HammingEmbedding(n_jobs=0), "n_jobs"),
    ],
)
def test_bad_widths_and_parameters(embedding, message):
    with pytest.raises(ValueError, match=message):
        embedding.inverse_transform(np.zeros((1, 4)))


def test_decoding_matches_columns_by_name():
    frame = pd.DataFrame([[2, 4, 3, 1]], columns=list("abcd"))
    embedding = KemenyEmbedding().set_output(transform="pandas").fit(frame)
    assert_array_equal(embedding.inverse_transform(embedding.transform(frame).iloc[:, ::-1]), frame)


def test_feature_names_in():
    embedding = KemenyEmbedding().fit(pd.DataFrame([[1, 2, 3]], columns=list("abc")))
    assert embedding.feature_names_in_.tolist() == ["a", "b", "c"]
    assert not hasattr(embedding.fit([[1, 2]]), "feature_names_in_")


@pytest.mark.parametrize(
    ("discount", "worths"),
    [("linear", [4, 3, 2, 1, 0]), ("log", 1 / np.log2(np.arange(2, 7))), ([9, 4, 4, 0, -1],) * 2],
)
def test_positions_embed_as_the_mean_over_extensions_and_decode_exactly(rng, discount, worths):
    Y = oracles.random_rankings(rng, 60, 5, ties=True, missing=True)
    embedding = PositionEmbedding(discount)
    expected = [oracles.mean_over_extensions(lambda s: np.take(worths, s - 1), row) for row in Y]
    assert_allclose(embedding.transform(Y), expected)
    vectors = rng.normal(size=(20, 5))
    every = np.take(worths, oracles.all_rankings(5) - 1)
    decoded = np.take(worths, embedding.inverse_transform(vectors) - 1)
    assert_allclose((decoded * vectors).sum(axis=1), (vectors @ every.T).max(axis=1))


def test_a_rising_discount_is_refused():
    with pytest.raises(ValueError, match="never rise"):
        PositionEmbedding([1, 2]).transform([[1, 2]])


@pytest.mark.parametrize("name", embeddings.__all__)
def test_every_embedding_decodes_to_a_ranking_with_the_same_embedding(name):
    embedding = getattr(embeddings, name)()
    Y = oracles.all_rankings(4)
    vectors = embedding.transform(Y)
    assert_allclose(embedding.transform(embedding.inverse_transform(vectors)), vectors)
