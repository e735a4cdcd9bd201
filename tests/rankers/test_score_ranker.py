import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from permlearn import PlackettLuceRanker, distributed
from permlearn.datasets import make_label_ranking
from permlearn.kernels import KendallKernel

X, Y = make_label_ranking(300, 4, 5, noise=0.5, random_state=0)


@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # The peer has no `alpha` before 1.10.
def test_two_items_are_logistic_regression_on_standardised_features():
    ranker = PlackettLuceRanker(alpha=6).fit(10 * X + 3, Y[:, :2])
    # The two scores are ±half the log odds, so their penalty is half of the odds' own.
    peer = LogisticRegression(C=1 / 3, tol=1e-10).fit((X - X.mean(0)) / X.std(0), Y[:, 0] < Y[:, 1])
    assert_allclose(ranker.coef_[0] - ranker.coef_[1], peer.coef_[0] / (10 * X.std(0)), atol=1e-4)
    assert_allclose(ranker.decision_function(X), X @ ranker.coef_.T + ranker.intercept_)


def test_sparse_and_dense_features_agree_even_if_they_repeat():
    features = np.maximum(np.column_stack([X, X[:, 0], np.zeros(300)]), 0)
    fits = [PlackettLuceRanker(alpha=2).fit(form, Y) for form in (features, csr_array(features))]
    for name in ("coef_", "intercept_", "standard_errors_", "intercept_standard_errors_"):
        assert_allclose(*(getattr(fit, name) for fit in fits), atol=2e-3)


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_a_kernel_learns_what_a_line_cannot(kernel):
    rankings = np.column_stack([X[:, 0] ** 2, X[:, 0] * X[:, 1], np.full(300, 0.4)])
    features = X[:, :2] if kernel == "rbf" else rbf_kernel(X[:, :2], X[:200, :2])
    ranker = PlackettLuceRanker(kernel=kernel, random_state=0).fit(features[:200], rankings[:200])
    assert ranker.score(features[200:], rankings[200:]) > 0.85
    assert not hasattr(ranker, "coef_")


def test_rankings_as_features_and_dask():
    ranker = PlackettLuceRanker(kernel=KendallKernel(), random_state=0).fit(Y, Y[:, ::-1])
    assert (distributed.predict(ranker, Y).compute(scheduler="sync") == Y[:, ::-1]).mean() > 0.95


def test_degenerate_data():
    with pytest.warns(ConvergenceWarning, match="separate"):
        PlackettLuceRanker(alpha=0).fit([[0], [1], [2], [3]], [[1, 2], [1, 2], [2, 1], [2, 1]])
    with pytest.raises(ValueError, match="does not exist, because of column"):
        PlackettLuceRanker(alpha=0).fit(X, [[1, 2]] * 300)
    for n_rows in (1, 300):
        ranker = PlackettLuceRanker().fit(X[:n_rows], [[2, 1, 3]] * n_rows)
        assert ranker.predict(X).tolist() == [[2, 1, 3]] * 300


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(("seed", "row"), [(0, 7), (2, 22), (5, 27)])
def test_a_category_with_one_row_has_no_maximum_likelihood(form, seed, row):
    # On some processors, these rows take the curvature low enough to overflow an L-BFGS step.
    features, rankings = make_label_ranking(300, 4, 5, noise=0.5, random_state=seed)
    features = form(np.c_[features, np.arange(300) == row])
    with pytest.warns(ConvergenceWarning, match="separate"):
        ranker = PlackettLuceRanker(alpha=0).fit(features, rankings)
    assert np.isfinite(ranker.coef_).all()
    assert (ranker.predict(features)[row] == rankings[row]).all()


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_wide_scores_that_have_an_optimum_get_no_warning(form):
    far = np.vstack([X, 30 * X[:1]])
    ranker = PlackettLuceRanker(alpha=0).fit(X, Y)
    refitted = PlackettLuceRanker(alpha=0).fit(form(far), np.vstack([Y, ranker.predict(far[-1:])]))
    assert np.ptp(refitted.decision_function(far)) > 30
    assert_allclose(refitted.coef_, ranker.coef_, atol=0.05)
