"""A call holds a few times its input, or what its guards asked about, and a few chunks."""

import tracemalloc

import numpy as np
import pytest

import permlearn as pl
from permlearn import datasets, embeddings, kernels, metrics, rankings, solvers, stats
from permlearn._consensus.find import METHODS
from permlearn._utils import memory

CHUNK = 2**18
RNG = np.random.default_rng(0)
TALL = RNG.integers(0, 50, (20_000, 50), dtype=np.int8)
X, WIDE = datasets.make_label_ranking(400, 3, 60, random_state=0)
GAPS = np.where(np.arange(60) == 0, np.where(X[:, :1] > 0, np.nan, 1), WIDE)
MANY, FEW = datasets.make_label_ranking(1000, 3, 4, random_state=0)
LONG = RNG.random((3, 900))
OBJECTS = TALL[:4000].astype(object)
# Work in proportion to the input has no guard. Each has the bytes that it may hold.
LINEAR_CALLS = {
    "top_k": (lambda: rankings.top_k(TALL, 3), 16 * TALL.size),
    "fill_unranked": (lambda: rankings.fill_unranked(TALL), 16 * TALL.size),
    "break_ties": (lambda: rankings.break_ties(TALL), 16 * TALL.size),
    "objects": (lambda: rankings.pairwise_preferences(OBJECTS), 48 * OBJECTS.size),
    "metric": (lambda: metrics.spearman_rho_score(TALL, TALL), 16 * TALL.size),
}
CALLS = {
    "to_orderings": lambda: rankings.to_orderings(TALL[:5000]),
    "from_orderings": lambda: rankings.from_orderings([[n, n + 1] for n in range(1000)]),
    "gram": lambda: kernels.MallowsKernel(gamma_bounds=(1, 2))(FEW, eval_gradient=True),
    "weight function": lambda: kernels.WeightedKendallKernel(lambda *a: a[0] * 1.0)(LONG[:1]),
    "embedding": lambda: embeddings.HammingEmbedding().transform(WIDE),
    "names": lambda: embeddings.KemenyEmbedding().fit([range(500)]).get_feature_names_out(),
    "mallows": lambda: datasets.make_mallows(20_000, 50, dispersion=0.5, center=range(50)),
    "label ranking": lambda: datasets.make_label_ranking(20_000, 5, 50),
    "two samples": lambda: stats.two_sample_test(WIDE, TALL[:600, :30].repeat(2, 1), n_resamples=9),
    "solve_kemeny": lambda: solvers.solve_kemeny(np.triu(np.ones((900, 900)))),
    "LabelRanker": lambda: pl.LabelRanker().fit(X, WIDE, X[:, 0] ** 2).predict_pairwise(X),
    "LabelRanker, gaps": lambda: pl.LabelRanker().fit(X, GAPS),
    "ridge": lambda: pl.KernelRidgeLabelRanker().fit(X, GAPS),
    "ridge, tuned": lambda: pl.KernelRidgeLabelRankerCV([1], [1, 2]).fit(X, WIDE),
    "ridge, many rows": lambda: pl.KernelRidgeLabelRankerCV([1], [1, 2]).fit(MANY, FEW),
    "landmarks": lambda: pl.KernelRidgeLabelRankerCV([1], [1], n_components=300).fit(X, WIDE),
    "neighbours": lambda: pl.KNeighborsLabelRankerCV([1, 2]).fit(X, GAPS),
    "auto": lambda: pl.AutoLabelRanker().fit(X[:200], WIDE[:200, :25]),
    "learned": lambda: pl.LearnedWeightsRegressor(solver="svd").fit(WIDE, X[:, 0]),
    "learned classes": lambda: pl.LearnedWeightsClassifier(tol=9).fit(WIDE, WIDE[:, 0] % 3),
} | {method: lambda method=method: pl.consensus(LONG[:1], method=method) for method in METHODS}


def peak_of(call, monkeypatch):
    """The most bytes held at once, apart from the room for chunks."""
    monkeypatch.setattr(memory, "CHUNK_BYTES", CHUNK)
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] - memory._SCRATCH_CHUNKS * CHUNK
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("call", "most"), LINEAR_CALLS.values(), ids=LINEAR_CALLS)
def test_the_peak_follows_the_input(call, most, monkeypatch):
    assert peak_of(call, monkeypatch) <= most


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_peak_is_within_the_guards(call, monkeypatch):
    granted = [0]

    def has_room(n_bytes):
        granted.append(tracemalloc.get_traced_memory()[0] + n_bytes)
        return True

    monkeypatch.setattr(memory, "has_room", has_room)
    monkeypatch.setattr("permlearn._core.solver.has_room", has_room)
    peak = peak_of(call, monkeypatch)
    assert peak <= max(granted)


def test_memory_that_the_process_holds_is_not_available():
    before = memory.available_memory()
    held = np.ones(2**25)
    assert before - memory.available_memory() > 0.9 * held.nbytes
