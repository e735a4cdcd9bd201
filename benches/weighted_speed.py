"""The weighted kernels against SciPy and NumPy, one thread each, and the learners' memory."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import (
    in_fresh_process,
    peak_bytes,
    permutations,
    report,
    report_ratio,
    run_sections,
    timed,
    typical_time,
    typical_times,
)
from numpy.testing import assert_allclose
from scipy.stats import weightedtau
from threadpoolctl import threadpool_limits

from permlearn import LearnedWeightsClassifier, LearnedWeightsRegressor, kernels
from permlearn.rankings import top_k


def fast_kernels(k: int) -> Iterator[tuple[str, Any, np.ndarray | None]]:
    """Each kernel with its matrix U, which the average kernel does not have."""
    u = 1 / np.arange(2, k + 2)
    in_top = 1.0 * (np.arange(k) < k // 2)
    yield "top-K/2", kernels.TopKKendallKernel(k // 2), np.outer(in_top, in_top)
    yield "average", kernels.AverageKendallKernel(), None
    yield "additive", kernels.AdditiveKendallKernel(), np.add.outer(u, u)
    yield "multiplicative", kernels.MultiplicativeKendallKernel(), np.outer(u, u)


def explicit_gram(U: np.ndarray | None, X: np.ndarray) -> np.ndarray:
    k = X.shape[1]
    first, second = (X[:, items] - 1 for items in np.nonzero(~np.eye(k, dtype=bool)))
    if U is None:
        embedded = np.hstack([(first < second) & (second < top) for top in range(2, k + 1)]) * 1.0
    else:
        embedded = np.triu(U, 1)[first, second]
    embedded /= np.linalg.norm(embedded[0])
    return embedded @ embedded.T


def literal(U: np.ndarray | None, x: np.ndarray, y: np.ndarray) -> float:
    def total(x: np.ndarray, y: np.ndarray) -> float:
        both = np.less.outer(x, x) & np.less.outer(y, y)
        if U is None:
            return both.sum(axis=0) @ (len(x) + 1 - np.maximum(x, y))
        return (U[np.ix_(x - 1, x - 1)] * U[np.ix_(y - 1, y - 1)])[both].sum()

    return total(x, y) / total(x, x)


def long_rankings() -> None:
    X = permutations(100, 1000)
    longer = permutations(100, 10_000)
    lists = top_k(X, 10)
    peer = typical_time(lambda: [weightedtau(x, y) for x, y in itertools.combinations(-X * 1.0, 2)])
    for (name, kernel, U), (_, longer_kernel, _) in zip(
        fast_kernels(1000), fast_kernels(10_000), strict=True
    ):
        assert_allclose(kernel(X)[3, 7], literal(U, X[3], X[7]))
        if U is not None:
            assert_allclose(kernel(lists[:4]), kernels.WeightedKendallKernel(U)(lists[:4]))
        ours, on_longer, on_lists = typical_times(
            partial(kernel, X), partial(longer_kernel, longer), partial(kernel, lists)
        )
        report_ratio(f"{name}, 100 × 1000, against weightedtau", ours, peer, 50)
        growth = on_longer / ours
        share = on_lists / ours
        report(f"{name}, K from 1,000 to 10,000", f"{growth:.1f}× the time", growth <= 18)
        report(f"{name}, top-10 lists", f"{share:.2f}× the time", share <= 3)


def short_rankings() -> None:
    for n in [100, 500, 2000, 5000]:
        X = permutations(n, 10)
        for name, kernel, U in fast_kernels(10):
            assert_allclose(kernel(X), explicit_gram(U, X), atol=1e-12)
            times = typical_times(partial(kernel, X), partial(explicit_gram, U, X))
            report_ratio(f"{name}, {n} × 10, against NumPy", *times, 1)


def learn(kind: type, solver: str) -> tuple[int, float]:
    X = permutations(5000, 50)
    signal = 1 / X[:, 0] - 1 / X[:, 1]
    y = signal > 0 if kind is LearnedWeightsClassifier else signal
    model, seconds = timed(lambda: kind(solver=solver).fit(X, y))
    assert model.score(X, y) > 0.5
    return peak_bytes(), seconds


def memory() -> None:
    kinds = [LearnedWeightsClassifier, LearnedWeightsRegressor]
    for kind, solver in itertools.product(kinds, ["alternating", "svd"]):
        peak, seconds = in_fresh_process(learn, kind, solver)
        what = f"{kind.__name__}, {solver}, 5000 × 50"
        report(what, f"{peak / 1e6:.0f} MB, {seconds:.0f} s", peak < 1e9)


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(long_rankings, short_rankings, memory)
