"""Small inputs that other ranking software gets wrong."""

import tracemalloc

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import KernelPCA
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from permlearn import (
    KernelRidgeLabelRanker,
    KernelRidgeLabelRankerCV,
    KNeighborsLabelRanker,
    consensus,
    embeddings,
    kernels,
    metrics,
)
from permlearn.datasets import make_label_ranking
from permlearn.rankings import fill_unranked, from_orderings
from permlearn.solvers import solve_assignment, solve_kemeny
from permlearn.stats import two_sample_test

_ = np.nan
FOLDS = KFold(3, shuffle=True, random_state=0)


def test_orderings_are_not_ranks():
    first = [1, 3, 2]
    second = [3, 1, 2]
    tau = metrics.kendall_tau_score(from_orderings([first]), from_orderings([second]))
    assert tau == pytest.approx(1 / 3)
    assert metrics.kendall_tau_score(first, second) == -1


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.AdditiveKendallKernel(),
        kernels.MultiplicativeKendallKernel(),
        kernels.TopKKendallKernel(3),
    ],
)
def test_the_top_is_the_weighted_end(kernel):
    top_swapped, bottom_swapped = kernel([[1, 2, 3, 4, 5]], [[2, 1, 3, 4, 5], [1, 2, 3, 5, 4]])[0]
    assert top_swapped < bottom_swapped


def test_nan_on_either_side():
    kernel = kernels.KendallKernel()
    full = [[1, 2, 3]]
    partial = [[1, 2, _]]
    assert kernel(full, partial) == kernel(partial, full) == 1 / 3


def test_no_32_bit_overflow():
    ranks = np.arange(70_000)
    assert metrics.kendall_distance(ranks, -ranks, normalize=False) == 2_449_965_000
    assert metrics.pairwise_kendall_distances([ranks], [-ranks], normalize=False) == 2_449_965_000


def test_no_factorial_overflow(rng):
    Y = oracles.random_rankings(rng, 3, 200)
    embedding = embeddings.LehmerEmbedding()
    assert_array_equal(embedding.inverse_transform(embedding.transform(Y)), Y)


def test_the_paper_s_lehmer_example():
    code = embeddings.LehmerEmbedding().transform([[2, 1, 4, 5, 7, 3, 6, 9, 8]])
    assert_array_equal(code, [[0, 1, 0, 0, 0, 3, 1, 0, 1]])


def test_everything_tied(kernel):
    assert metrics.tau_x_score([1, 1, 1, 1], [1, 1, 1, 1]) == 1
    if "HighOrder" in repr(kernel) or callable(getattr(kernel, "weights", None)):
        with pytest.raises(ValueError, match="break_ties"):
            kernel([[1] * 5])
    else:
        assert np.isfinite(kernel([[1] * 5]))


def test_fast_paths_with_ties():
    x = [1, 1, 2, 3]
    y = [1, 2, 2, 3]
    for copies in (1, 100):
        assert_allclose(metrics.pairwise_kendall_tau_b([x] * copies, [y] * copies), 0.8)
    assert metrics.tau_x_score(x, y) == pytest.approx(2 / 3)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_decoders_refuse_what_is_not_finite(bad):
    for solve in (solve_kemeny, solve_assignment):
        with pytest.raises(ValueError, match=f"{bad} at row 0, column 1"):
            solve([[0, bad], [1, 0]])
    for name in embeddings.__all__:
        embedding = getattr(embeddings, name)()
        vectors = embedding.transform([[1, 2, 3]] * 2)
        vectors[1, 2] = bad
        with pytest.raises(ValueError, match=f"{bad} at row 1, column 2"):
            embedding.inverse_transform(vectors)


@pytest.mark.parametrize("scale", [1e-200, 1e200, 1 / 3])
@pytest.mark.parametrize("k", [6, 20])
def test_the_scale_of_the_weights_never_matters(rng, scale, k):
    gaussian = rng.normal(size=(20, k, k))
    votes = rng.integers(0, 4, (20, k, k))
    stack = np.vstack([gaussian, votes, gaussian * (votes == 0)])
    assert_array_equal(solve_kemeny(stack * scale).ranks, solve_kemeny(stack).ranks)


def test_top_k_lists():
    lists = [[2, 1, _, _], [2, _, 1, _], [2, _, _, 1]]
    assert consensus(lists).order[-1] == consensus(fill_unranked(lists)).order[0] == 0


def test_named_incomplete_lists():
    result = consensus(from_orderings([list("abcd"), list("abd"), list("bc")]))
    assert (result.order, result.cost) == (list("abcd"), 0)


def test_kemeny_is_not_borda():
    Y = [[1, 2, 3]] * 3 + [[3, 1, 2]] * 2
    assert (consensus(Y).ranks.tolist(), consensus(Y).cost) == ([1, 2, 3], 4)
    assert consensus(Y, method="borda").ranks.tolist() == [2, 1, 3]


def test_a_majority_cycle():
    result = consensus(from_orderings([list("abc"), list("bca"), list("cab")]))
    assert (result.cost, result.optimal) == (4, True)


def test_incomplete_truth_does_not_break_a_search(rng):
    assert metrics.kendall_tau_score([1, _, 2], [1, 2, 3]) == 1
    X, Y = make_label_ranking(random_state=0)
    search = GridSearchCV(KNeighborsLabelRanker(), {"n_neighbors": [1, 5]}, cv=FOLDS)
    search.fit(X, np.where(rng.random(Y.shape) < 0.4, _, Y))
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_columns_in_another_order(ranker):
    X, Y = make_label_ranking(random_state=0)
    Y = pd.DataFrame(Y, columns=list("abcde"))
    pipeline = make_pipeline(StandardScaler(), ranker).fit(X, Y)
    expected = pipeline.score(X, Y)
    flipped = Y[list("edcba")]
    assert expected > 0.5
    assert pipeline.score(X, flipped) == expected
    assert ranker.score(pipeline[0].transform(X), flipped) == expected
    assert metrics.get_scorer("kendall_tau")(pipeline, X, flipped) == expected


def test_one_kernel_object_fits_every_estimator():
    kernel = kernels.KendallKernel()
    X = np.array([[1, 2, 3], [2, 1, 3]])
    features = Nystroem(kernel, n_components=2).fit_transform(X)
    assert features[0] @ features[1] == pytest.approx(1 / 3)
    assert KernelRidge(0, kernel=kernel).fit(X[:1], [1]).predict(X[1:]) == pytest.approx(1 / 3)
    # Both of these give the squared distance between the two rankings, 2 − 2k.
    assert KernelPCA(1, kernel=kernel).fit(X).eigenvalues_ == pytest.approx(1 - 1 / 3)
    dual = SVC(C=100, kernel=kernel).fit(X, [0, 1]).dual_coef_
    assert_allclose(abs(dual), 1 / (1 - 1 / 3), rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "by_name"),
    [(KernelRidgeLabelRanker, {"gamma": 0.1}), (KernelRidgeLabelRankerCV, {"gammas": [0.1]})],
)
def test_precomputed_input_in_cross_validation(kind, by_name):
    X, Y = make_label_ranking(random_state=0)
    precomputed = cross_val_score(kind(kernel="precomputed"), rbf_kernel(X, gamma=0.1), Y, cv=FOLDS)
    assert_allclose(precomputed, cross_val_score(kind(**by_name), X, Y, cv=FOLDS))


def test_kernels_are_positive_semidefinite(kernel):
    assert np.linalg.eigvalsh(kernel(oracles.all_rankings(5))).min() > -1e-9


def test_p_values(rng):
    group = oracles.random_rankings(rng, 20, 5)
    assert two_sample_test(group, group).pvalue == two_sample_test(group[:3], group[:3]).pvalue == 1
    assert two_sample_test([[1, 2, 3]] * 3, [[3, 2, 1]] * 3).pvalue == 0.1


@pytest.mark.parametrize("name", sorted(set(metrics.__all__) - {"get_scorer", "correlation"}))
def test_metrics_need_memory_linear_in_the_items(rng, name):
    # This sees NumPy's memory. test_runtime.py runs the same under a cap on the whole process.
    X, Y = rng.random((2, 20, 100_000))
    tracemalloc.start()
    getattr(metrics, name)(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes
