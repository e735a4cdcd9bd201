"""On a real cluster of two worker processes on loopback."""

import os
from pathlib import Path

import dask.array as da
import joblib
import numpy as np
import oracles
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from permlearn import KernelRidgeLabelRanker, LabelRanker, distributed, kernels
from permlearn.datasets import make_label_ranking

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", processes=True, **options) as cluster, Client(cluster) as c:
        yield c


def test_gram_equals_the_local_matrix(rng, kernel):
    X = oracles.random_rankings(rng, 23, 5)
    Y = oracles.random_rankings(rng, 11, 5)
    lazy = distributed.gram(kernel, da.from_array(X, chunks=(4, 2)), Y, chunks=(10, 6))
    assert lazy.chunks == ((10, 10, 3), (6, 5))
    assert_allclose(lazy.compute(), kernel(X, Y), atol=1e-12)


def test_gram_matches_columns_by_name(rng):
    X = pd.DataFrame(rng.random((9, 3)), columns=list("abc"))
    kernel = kernels.KendallKernel()
    assert_array_equal(distributed.gram(kernel, X, X[list("cab")], chunks=4), kernel(X))


def test_errors_name_the_row_of_the_whole_input():
    X = np.tile([1.0, 2.0], (10, 1))
    kernel = kernels.AverageKendallKernel()
    X[7, 0] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        distributed.gram(kernel, X)
    with pytest.raises(ValueError, match=r"row 0 is row 5: X has an unranked .* row 2"):
        distributed.gram(kernel, da.from_array(X, chunks=5)).compute()
    with pytest.raises(ValueError, match="k must be"):
        distributed.gram(kernels.TopKKendallKernel(3), X[:2])


def test_predict_is_lazy_and_keeps_the_ranker_as_it_was():
    X, Y = make_label_ranking(random_state=0)
    ranker = make_pipeline(StandardScaler(), KernelRidgeLabelRanker())
    expected = ranker.fit(X, pd.DataFrame(Y)).predict(X)
    lazy = [distributed.predict(ranker, rows) for rows in (X, da.from_array(X, chunks=(30, 4)))]
    ranker.fit(X, -Y)
    assert_array_equal(da.compute(*lazy), [expected, expected])


def test_preferences_reduce_chunks_of_unknown_size(rng):
    Y = oracles.random_rankings(rng, 60, 4, ties=True, missing=True)
    kept = np.arange(60) % 30 > 15
    weights = np.arange(28) // 15
    lazy = da.from_array(Y, chunks=(10, 3))[da.from_array(kept, chunks=10)]
    assert_array_equal(distributed.pairwise_preferences(lazy), oracles.preferences(Y[kept]))
    weighted = distributed.pairwise_preferences(lazy, weights)
    assert_array_equal(weighted, oracles.preferences(Y[kept], weights))


def test_a_search_runs_through_the_joblib_backend():
    X, Y = make_label_ranking(random_state=0)
    search = GridSearchCV(KernelRidgeLabelRanker(), {"alpha": [0.01, 1, 100]})
    expected = search.fit(X, Y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask"):
        assert_allclose(
            search.set_params(n_jobs=-1).fit(X, Y).cv_results_["mean_test_score"], expected
        )


def test_a_worker_killed_mid_job_changes_nothing(rng, tmp_path):
    X = rng.random((400, 30))
    kernel = kernels.MallowsKernel()
    marker = str(tmp_path / "killed")

    def die_once(block, block_id=None):
        if block_id == (4, 4) and not os.path.exists(marker):
            Path(marker).touch()
            os._exit(1)
        return block

    lazy = distributed.gram(kernel, X, chunks=30).map_blocks(die_once, dtype=float)
    assert_array_equal(lazy.compute(), kernel(X))
    assert os.path.exists(marker)


def test_a_lazy_prediction_ignores_later_edits():
    ranker = LabelRanker().fit([[0], [1]], [[1, 2], [2, 1]])
    X = np.zeros((1, 1))
    lazy = distributed.predict(ranker, X)
    X[:] = 1
    assert lazy.compute().tolist() == [[1, 2]]
