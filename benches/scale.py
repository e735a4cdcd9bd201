"""A million rows on one machine, and a 20 GB Gram matrix on Dask."""

from typing import Any

from dask.distributed import Client, LocalCluster
from harness import in_fresh_process, peak_bytes, permutations, report, run_sections, timed
from numpy.testing import assert_allclose

from permlearn import (
    KernelRidgeLabelRanker,
    KernelRidgeLabelRankerCV,
    KNeighborsLabelRanker,
    distributed,
)
from permlearn.datasets import make_label_ranking
from permlearn.kernels import KendallKernel


def fit_and_score(ranker: Any, n_rows: int) -> tuple[float, float, float, int]:
    X, Y = make_label_ranking(n_rows + 100_000, 10, 10, noise=0.1, random_state=0)
    fit_time = timed(lambda: ranker.fit(X[:n_rows], Y[:n_rows]))[1]
    return fit_time, *timed(lambda: ranker.score(X[n_rows:], Y[n_rows:])), peak_bytes()


def million_rows() -> None:
    ridge = KernelRidgeLabelRanker(random_state=0)
    fit_times = []
    for name, ranker, n_rows in [
        ("Nyström ridge", ridge, 100_000),
        ("Nyström ridge", ridge, 1_000_000),
        ("Nyström ridge, tuned", KernelRidgeLabelRankerCV(random_state=0), 1_000_000),
        ("kNN", KNeighborsLabelRanker(n_jobs=-1), 1_000_000),
    ]:
        fit_time, tau, predict_time, peak = in_fresh_process(fit_and_score, ranker, n_rows)
        fit_times.append(fit_time)
        figures = (
            f"τ {tau:.3f}, fit {fit_time:.1f} s, predict {predict_time:.1f} s, {peak / 1e6:.0f} MB"
        )
        report(f"{name}, {n_rows:,} rows", figures, peak < 2e9)
    growth = fit_times[1] / fit_times[0]
    report("Ridge fit, ten times the rows", f"{growth:.1f}× the time", growth <= 13)


def dask_gram() -> None:
    X = permutations(50_000, 20)
    kernel = KendallKernel()
    options = {"threads_per_worker": 1, "memory_limit": "2GB", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, host="127.0.0.1", **options) as cluster,
        Client(cluster) as client,
    ):
        sums, seconds = timed(distributed.gram(kernel, X).sum(axis=1).compute)
        peak = max(client.run(peak_bytes).values())
    assert_allclose(sums[::100], kernel(X[::100], X).sum(axis=1), atol=1e-8)
    figures = f"{seconds:.1f} s, {peak / 1e6:.0f} MB a worker"
    report("Row sums of a 50,000 × 50,000 Gram matrix", figures, peak < 2e9)


if __name__ == "__main__":
    run_sections(million_rows, dask_gram)
