import itertools
import json
from pathlib import Path

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from permlearn import kernels
from permlearn.rankings import fill_unranked

# Outputs of Jiao and Vert's R package, kernrank 1.1.0.
REFERENCE = json.loads((Path(__file__).parents[1] / "data" / "kernel_values.json").read_text())


def weighted_cases(k):
    """Each unnormalised kernel of the K_U family, with its weight function."""
    rng = np.random.default_rng(1)
    positions = np.arange(1, k + 1)
    top = max(2, k // 2)
    u = rng.normal(size=k)
    U = rng.normal(size=(k, k))
    log = 1 / np.log2(positions + 1)
    cases = [
        (kernels.TopKKendallKernel(top), lambda *places: float(max(places) <= top)),
        (kernels.AverageKendallKernel(), lambda a, b, a2, b2: (k + 1 - max(b, b2)) / k),
        (kernels.AdditiveKendallKernel(u), oracles.rank_one(np.add.outer(u, u))),
        (kernels.AdditiveKendallKernel("log"), oracles.rank_one(np.add.outer(log, log))),
        (kernels.MultiplicativeKendallKernel(u), oracles.rank_one(np.outer(u, u))),
        (kernels.WeightedKendallKernel(U), oracles.rank_one(U)),
    ]
    return [(kernel.set_params(normalize=False), weight) for kernel, weight in cases]


@pytest.mark.parametrize("case", REFERENCE)
def test_the_authors_values(case):
    x = [case["x"]]
    y = [case["y"]]
    raw = {"normalize": False}
    by_key = {
        "concordant": kernels.KendallKernel(**raw),
        "average": kernels.AverageKendallKernel(**raw),
        "top_k": kernels.TopKKendallKernel(case["k"], **raw),
        "additive_hyperbolic": kernels.AdditiveKendallKernel(**raw),
        "additive_log": kernels.AdditiveKendallKernel("log", **raw),
        "multiplicative_hyperbolic": kernels.MultiplicativeKendallKernel(**raw),
        "multiplicative_log": kernels.MultiplicativeKendallKernel("log", **raw),
        "interleaving": kernels.KendallKernel("average"),
        "top_list": lambda x, y: kernels.KendallKernel()(fill_unranked(x), fill_unranked(y)),
    }
    for key, expected in case["expected"].items():
        # One pair is swept; many go through packed bits or the explicit embedding.
        for copies in (1, 40):
            assert_allclose(by_key[key](x * copies, y * copies), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("n", "k"), [(4, 2), (4, 9), (35, 6), (2, 70)])
def test_weighted_kernels_equal_the_literal_sum(rng, n, k):
    X = oracles.random_rankings(rng, n, k)
    Y = oracles.random_rankings(rng, n + 1, k)
    for kernel, weight in weighted_cases(k):
        expected = np.array([[oracles.k_w(weight, s, t) for t in Y] for s in X])
        assert_allclose(kernel(X, Y), expected, atol=1e-10)
        own = oracles.k_w(weight, X[0], X[0])
        assert_allclose(kernel.set_params(normalize=True)(X, Y), expected / own, atol=1e-10)


@pytest.mark.parametrize("case", range(6))
def test_ties_give_the_mean_over_extensions(case):
    kernel, weight = weighted_cases(5)[case]
    full = oracles.all_rankings(5)
    weak = oracles.all_weak_orders(5)[::3]
    on_full = np.array([[oracles.k_w(weight, s, t) for t in full] for s in full])
    agrees = np.array([[(np.diff(w[np.argsort(s)]) >= 0).all() for s in full] for w in weak])
    mixture = agrees / agrees.sum(axis=1, keepdims=True)
    expected = mixture @ on_full @ mixture.T
    assert_allclose(kernel(weak), expected, atol=1e-10)
    assert_allclose(np.vstack([kernel([w], weak) for w in weak]), expected, atol=1e-10)


@pytest.mark.parametrize("n", [3, 40])
def test_kendall_and_mallows_with_ties_and_unranked_items(rng, n):
    X = oracles.random_rankings(rng, n, 5, ties=True, missing=True)
    signs = np.array([oracles.kemeny(row) for row in X])
    means = np.array([oracles.mean_over_extensions(oracles.kemeny, row) for row in X])
    distances = abs(signs[:, np.newaxis] - signs).sum(axis=2) / 2
    assert_allclose(kernels.KendallKernel()(X), signs @ signs.T / 10)
    assert_allclose(kernels.KendallKernel(normalize=False)(X), (signs @ signs.T + 10) / 2)
    assert_allclose(kernels.KendallKernel("average")(X), means @ means.T / 10, atol=1e-12)
    assert_allclose(kernels.MallowsKernel()(X), np.exp(-distances / 10))
    assert_allclose(kernels.MallowsKernel(0.7)(X), np.exp(-0.7 * distances))


@pytest.mark.parametrize("k", [4, 40])
def test_many_tiles(rng, k):
    X = oracles.random_rankings(rng, 600, k)
    X[400:, 0] = X[400:, 1]
    signs = oracles.kemeny_with_gaps(X)
    expected = signs @ signs.T / signs.shape[1]
    assert_allclose(kernels.KendallKernel()(X), expected)
    assert_allclose(kernels.KendallKernel(n_jobs=2)(X[:300], X), expected[:300])


def test_many_blocks(rng):
    # Each of these rankings embeds to megabytes, so that only a few are prepared at a time.
    X = oracles.random_rankings(rng, 17, 1000).astype(int)
    U = np.triu(rng.random((1000, 1000)), 1)
    embedded = np.array([U[np.ix_(row - 1, row - 1)].ravel() for row in X])
    assert_allclose(kernels.WeightedKendallKernel(U, normalize=False)(X), embedded @ embedded.T)


def test_a_weight_function_equals_the_literal_sum(rng):
    def weight(a, b, a2, b2):
        return np.exp(-abs(a - a2)) * np.minimum(b, b2)

    X = oracles.random_rankings(rng, 5, 7)
    Y = oracles.random_rankings(rng, 4, 7)
    expected = oracles.gram(lambda s, t: oracles.k_w(weight, s, t), X, Y)
    assert_allclose(kernels.WeightedKendallKernel(weight, normalize=False)(X * 0.1, Y), expected)


def test_a_rank_one_function_gives_k_u(rng):
    X = oracles.random_rankings(rng, 9, 6)
    U = rng.normal(size=(6, 6))
    by_function = kernels.WeightedKendallKernel(oracles.rank_one(U))(X)
    assert_allclose(by_function, kernels.WeightedKendallKernel(U)(X))


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_tensor_kernels_equal_the_literal_sum(rng, order):
    X = oracles.random_rankings(rng, 6, 5)
    U = rng.normal(size=(5,) * order)
    embedded = np.array([oracles.tensor_embedding(U, row).ravel() for row in X])
    assert_allclose(kernels.HighOrderKernel(U, normalize=False)(X), embedded @ embedded.T)


@pytest.mark.parametrize(("n", "k", "order"), [(4, 9, 2), (4, 9, 4), (4, 4, 4), (33, 5, 3)])
def test_high_order_kendall_counts_subsets(rng, n, k, order):
    X = oracles.random_rankings(rng, n, k)
    expected = oracles.gram(lambda s, t: oracles.alike_subsets(order, s, t), X, X)
    assert_array_equal(kernels.HighOrderKendallKernel(order, normalize=False)(X), expected)


def test_the_lemma_on_g_u(rng):
    X = oracles.random_rankings(rng, 12, 6)
    U = np.triu(rng.normal(size=(6, 6)), 1)
    assert_allclose(kernels.HighOrderKernel(U)(X), kernels.WeightedKendallKernel(U)(X))
    signs = np.sign(np.subtract.outer(range(6), range(6)))
    assert_allclose(kernels.HighOrderKernel(signs)(X), kernels.KendallKernel()(X), atol=1e-12)
    # For other skew-symmetric weights, G_U is not affine in K_U.
    skew = kernels.HighOrderKernel(U - U.T)(X)
    plain = kernels.WeightedKendallKernel(U)(X)
    assert np.corrcoef(skew.ravel(), plain.ravel())[0, 1] < 0.99


def test_relabelling_the_items_changes_nothing(rng, kernel):
    X = oracles.random_rankings(rng, 10, 5)
    for items in itertools.islice(itertools.permutations(range(5)), 1, None, 17):
        assert_allclose(kernel(X[:, items]), kernel(X), atol=1e-12)


def test_the_diagonal_and_the_empty_gradient(rng, kernel):
    X = oracles.random_rankings(rng, 7, 5)
    values, gradient = kernel(X, eval_gradient=True)
    assert_allclose([kernel.diag(X), values.diagonal()], 1)
    assert gradient.shape == (7, 7, 0)


def test_normalising_survives_extreme_weights(rng):
    X = oracles.random_rankings(rng, 5, 4)
    u = rng.random(4)
    for scale in (1e-200, 1e200):
        kernel = kernels.MultiplicativeKendallKernel
        assert_allclose(kernel(u * scale)(X), kernel(u)(X))


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        (kernels.TopKKendallKernel(1), [[1, 2, 3]], "k must be an integer from 2 to 3"),
        (kernels.TopKKendallKernel(4), [[1, 2, 3]], "k must be an integer from 2 to 3"),
        (kernels.HighOrderKendallKernel(4), [[1, 2, 3]], "order must be an integer from 2 to 3"),
        (kernels.HighOrderKendallKernel(900), [range(2000)], "too many"),
        (kernels.AdditiveKendallKernel([1, 2]), [[1, 2, 3]], r"shape \(3,\)"),
        (kernels.AdditiveKendallKernel("linear"), [[1, 2, 3]], "'hyperbolic', 'log'"),
        (kernels.AdditiveKendallKernel([1, np.nan]), [[1, 2]], "NaN"),
        (kernels.WeightedKendallKernel(np.ones((2, 3))), [[1, 2, 3]], r"shape \(3, 3\)"),
        (kernels.WeightedKendallKernel(np.eye(2)), [[1, 2]], "cannot be normalised"),
        (kernels.WeightedKendallKernel(lambda *_: np.nan), [[1, 2]], r"W\(1, 2, 1, 2\) is nan"),
        (kernels.WeightedKendallKernel(lambda *_: [1, 2]), [[1, 2]], "one value for each"),
        (kernels.WeightedKendallKernel(lambda *_: 1), [[1, 1]], "break_ties"),
        (kernels.HighOrderKernel(1.0), [[1, 2]], r"shape \(2,\)"),
        (kernels.HighOrderKernel([1e200, 1], normalize=False), [[1, 2]], "overflow"),
        (kernels.HighOrderKernel([1, 2]), [[1, 2], [5, 5]], "row 1, at the value 5.*break_ties"),
        (kernels.AverageKendallKernel(), [[1, 2], [1, None]], "row 1, column 1.*fill_unranked"),
        (kernels.MallowsKernel(-1), [[1, 2]], "gamma"),
    ],
)
def test_refusals_say_what_was_expected(kernel, X, message):
    with pytest.raises(ValueError, match=message):
        kernel(X)
