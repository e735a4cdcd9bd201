"""Kendall matrices against their peers, one thread each."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import simsimd
from harness import (
    permutations,
    report,
    report_ratio,
    run_sections,
    timed,
    typical_time,
    typical_times,
)
from numpy.testing import assert_allclose
from scipy.stats import kendalltau, weightedtau
from threadpoolctl import threadpool_limits

from permlearn import _native
from permlearn.kernels import KendallKernel
from permlearn.metrics import (
    correlation,
    kendall_tau_score,
    pairwise_kendall_tau_b,
    pairwise_weighted_tau,
)

# SciPy takes one pair at a time, so it is timed on this many, and scaled to the triangle.
SCIPY_PAIRS = 40


def simsimd_gram(X: np.ndarray) -> np.ndarray:
    ranks = X.astype(np.int16)
    k = X.shape[1]
    signs = (ranks[:, item + 1 :] > ranks[:, item : item + 1] for item in range(k - 1))
    bits = np.hstack([np.packbits(sign, axis=1) for sign in signs])
    values = np.asarray(simsimd.cdist(bits, bits, "hamming", dtype="bin8", out_dtype="float64"))
    values *= -4 / (k * (k - 1))
    values += 1
    return values


def scipy_neighbours(X: np.ndarray, **options: str) -> list[float]:
    return [kendalltau(X[i], X[i + 1], **options).statistic for i in range(SCIPY_PAIRS)]


def gram() -> None:
    kernel = KendallKernel()
    for n, k, target in [(2000, 100, 5), (500, 1000, 6.5)]:
        X = permutations(n, k)
        assert_allclose(kernel(X), simsimd_gram(X), atol=1e-12)
        times = typical_times(partial(kernel, X), partial(simsimd_gram, X))
        report_ratio(f"Gram {n} × {k}, against SimSIMD", *times, target)
    for k, target in [(10, 0.8), (30, 0.55 if _native.simd_backend() == "avx512" else None)]:
        X = permutations(5000, k)
        assert_allclose(kernel(X), simsimd_gram(X), atol=1e-12)
        times = typical_times(partial(kernel, X), lambda: np.ones((5000, 5000)))
        report_ratio(f"Gram 5000 × {k}, against numpy.ones", *times, target)


def one_hot_tau_b(X: np.ndarray, n_levels: int) -> np.ndarray:
    """One product of the indicators of "above the level" gives every contingency table."""
    n, k = X.shape
    above = (
        (X.astype(np.int8)[:, None] > np.arange(n_levels - 1)[:, None].astype(np.int8))
        .reshape(-1, k)
        .astype(np.float32)
    )
    sums = np.zeros((n, n_levels + 1, n, n_levels + 1))
    sums[:, 1:-1, :, 1:-1] = (above @ above.T).reshape(n, n_levels - 1, n, n_levels - 1)
    sizes = np.einsum("iaia->ia", sums)[:, 1:-1]
    sums[:, 0, :, 0] = k
    sums[:, 0, :, 1:-1] = sizes
    sums[:, 1:-1, :, 0] = sizes[..., None]
    cells = np.diff(np.diff(sums, axis=1), axis=3)
    leads = sums[:, 1:, :, 1:] + sums[:, 1:, :, :-1] - sums[:, 1:, :, :1]
    products = (cells * leads).sum(axis=(1, 3))
    return products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))


def few_levels() -> None:
    for n_levels in (2, 5):
        X = np.random.default_rng(0).integers(n_levels, size=(100, 50_000)).astype(float)
        ours = partial(pairwise_kendall_tau_b, X)
        peer = partial(one_hot_tau_b, X, n_levels)
        assert_allclose(ours(), peer(), atol=1e-12)
        report_ratio(
            f"τ_b 100 × 50000, {n_levels} levels, against NumPy", *typical_times(ours, peer), 4
        )


def scipy_weighted(X: np.ndarray) -> list[float]:
    return [weightedtau(-X[i], -X[i + 1]).statistic for i in range(SCIPY_PAIRS)]


def weighted() -> None:
    for n, k, target in [(1000, 20, 500), (100, 1000, 50)]:
        scores = np.random.default_rng(0).lognormal(size=(n, k))
        for X, kind in [(scores, ""), (scores.round(1), " with ties")]:
            assert_allclose(
                pairwise_weighted_tau(X).diagonal(1)[:SCIPY_PAIRS], scipy_weighted(X), atol=1e-12
            )
            ours, peer = typical_times(
                partial(pairwise_weighted_tau, X), partial(scipy_weighted, X)
            )
            peer *= n * (n - 1) / 2 / SCIPY_PAIRS
            report_ratio(f"Weighted τ {n} × {k}{kind}, against SciPy", ours, peer, target)


def columns() -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 300)))
    for X, kind in [(table, ""), (table.mask(rng.random(table.shape) < 0.1), " with gaps")]:
        expected, seconds = timed(partial(X.corr, "kendall"))
        assert_allclose(correlation(X), expected, atol=1e-12)
        report_ratio(
            f"correlation 1000 × 300{kind}, against pandas",
            typical_time(partial(correlation, X)),
            seconds,
            20,
        )
    expected, by_r = cor_fk(table.to_numpy().T)  # It takes no gaps.
    assert_allclose(correlation(table), expected, atol=1e-12)
    ours = typical_time(partial(correlation, table))
    report_ratio("correlation 1000 × 300, against pcaPP", ours, by_r, None)


# It prints the median time of three runs, and writes the matrix over its input.
COR_FK = """
arguments <- commandArgs(TRUE); shape <- as.integer(arguments[2:3])
x <- matrix(readBin(arguments[1], "double", prod(shape)), shape[2])
cat(median(replicate(3, system.time(tau <<- pcaPP::cor.fk(x))[["elapsed"]])))
writeBin(c(tau), arguments[1])
"""


def cor_fk(X: np.ndarray) -> tuple[np.ndarray, float]:
    """τ_b between the rows by R's pcaPP, and the seconds that it takes within R."""
    with tempfile.TemporaryDirectory() as folder:
        X.astype(float).tofile(path := Path(folder) / "matrix")
        command = ["Rscript", "-e", COR_FK.strip().replace("\n", ";"), path, *map(str, X.shape)]
        seconds = float(subprocess.run(command, capture_output=True, check=True).stdout)
        return np.fromfile(path).reshape(len(X), len(X)), seconds


def long_rankings() -> None:
    for n, k in [(320, 3000), (160, 10_000), (48, 60_000)]:
        scores = np.random.default_rng(0).lognormal(size=(n, k))
        for X, kind in [(scores, ""), (scores.round(1), " with ties")]:
            expected, by_r = cor_fk(X)
            assert_allclose(pairwise_kendall_tau_b(X), expected, atol=1e-12)
            ours, by_scipy = typical_times(
                partial(pairwise_kendall_tau_b, X), partial(scipy_neighbours, X)
            )
            by_scipy *= n * (n - 1) / 2 / SCIPY_PAIRS
            report_ratio(f"τ_b {n} × {k}{kind}, against pcaPP", ours, by_r, None)
            report_ratio("The same, against SciPy", ours, by_scipy, None)


def gaps() -> None:
    rng = np.random.default_rng(0)
    scores = rng.lognormal(size=(2000, 60))
    is_gap = rng.random((2000, 60)) < 0.1
    for X, kind in [(scores, ""), (scores.round(1), " with ties")]:
        gapped = np.where(is_gap, np.nan, X)
        found = pairwise_kendall_tau_b(gapped).diagonal(1)[:SCIPY_PAIRS]
        assert_allclose(found, scipy_neighbours(gapped, nan_policy="omit"), atol=1e-12)
        slow, fast = typical_times(*(partial(pairwise_kendall_tau_b, Z) for Z in (gapped, X)))
        figures = f"{slow * 1e3:.1f} ms, {slow / fast:.1f}× the time without"
        report(f"τ_b 2000 × 60{kind}, 10% NaN", figures, slow <= 5 * fast)


def one_pair() -> None:
    scores = np.random.default_rng(0).normal(size=(2, 10**6))
    for name, (x, y) in [("ranks", permutations(2, 10**6)), ("real scores", scores)]:
        assert_allclose(kendall_tau_score(x, y), kendalltau(x, y).statistic, atol=1e-12)
        times = typical_times(partial(kendall_tau_score, x, y), partial(kendalltau, x, y))
        report_ratio(f"One pair of 10^6 {name}, against SciPy", *times, 4)
        report_ratio("The same, against pcaPP", times[0], cor_fk(np.array([x, y]))[1], None)


if __name__ == "__main__":
    print("Backend:", backend := _native.simd_backend())
    if backend == "avx2":  # As on a CPU without AVX-512, also where PERMLEARN_SIMD chose it.
        for capability in ["skylake", "ice", "genoa", "sapphire", "turin"]:
            simsimd.disable_capability(capability)
    with threadpool_limits(1):
        run_sections(gram, few_levels, weighted, columns, long_rankings, gaps, one_pair)
