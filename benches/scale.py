"""A million rows on one machine, a 20 GB Gram matrix on Dask, and reading large files."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster
from harness import in_fresh_process, peak_bytes, permutations, report, run_sections, timed
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl import Workbook

from permlearn import (
    KernelRidgeLabelRanker,
    KernelRidgeLabelRankerCV,
    KNeighborsLabelRanker,
    distributed,
)
from permlearn.datasets import make_label_ranking
from permlearn.io import read_rankings
from permlearn.kernels import KendallKernel


def fit_and_score(ranker: Any, n_rows: int) -> tuple[float, float, float, int]:
    X, Y = make_label_ranking(n_rows + 100_000, 10, 10, noise=0.1, random_state=0)
    fit_time = timed(lambda: ranker.fit(X[:n_rows], Y[:n_rows]))[1]
    return fit_time, *timed(lambda: ranker.score(X[n_rows:], Y[n_rows:])), peak_bytes()


def million_rows() -> None:
    ridge, fit_times = KernelRidgeLabelRanker(random_state=0), []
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
    X, kernel = permutations(50_000, 20), KendallKernel()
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


def table_in(layout: str, ranks: np.ndarray) -> pd.DataFrame:
    n, k = ranks.shape
    items = np.array([f"L{item + 1}" for item in range(k)], dtype=object)
    listed = items[ranks.argsort(axis=1)]
    if layout == "ranks":
        return pd.DataFrame(ranks, columns=items)
    if layout == "order":
        return pd.DataFrame({"ranking": list(map(">".join, listed))})
    if layout == "positions":
        return pd.DataFrame(listed, columns=[f"rank{place + 1}" for place in range(k)])
    rankers = np.repeat(np.arange(n), k)
    return pd.DataFrame({"ranker": rankers, "item": np.tile(items, n), "rank": ranks.ravel()})


def read_once(reader: Any, path: Path) -> float:
    return timed(lambda: reader(path))[1]


def reading() -> None:
    """Each read is in a new process, as a user's is: the least of three."""

    def seconds(reader: Any, path: Path) -> float:
        return min(in_fresh_process(read_once, reader, path) for _ in range(3))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rankings.csv"
        for layout in ["ranks", "order", "positions", "long"]:
            times = []
            for n_rows in [100_000, 1_000_000]:
                ranks = permutations(n_rows, 10)
                table_in(layout, ranks).to_csv(path, index=False)
                assert_array_equal(read_rankings(path).rankings, ranks)
                times.append(seconds(read_rankings, path))
            growth = times[1] / times[0]
            figures = f"{times[1]:.2f} s, {growth:.1f}× the time of 100,000"
            report(f"Reading 1,000,000 rankings, {layout}", figures, growth <= 12)
            if layout == "ranks":
                share = times[1] / seconds(pd.read_csv, path)
                report("The same against pandas.read_csv", f"{share:.1f}× the time", share <= 3)


def read_matches(path: Path) -> tuple[float, int, tuple[int, int]]:
    data, seconds = timed(lambda: read_rankings(path, sparse=True))
    return seconds, peak_bytes(), data.rankings.shape


def odd_files() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path, winners = Path(folder) / "table", rng.permutation(10**6) % 100_000
        losers = (winners + rng.integers(1, 100_000, 10**6)) % 100_000
        matches = "player " + pd.DataFrame({"winner": winners, "loser": losers}).astype(str)
        matches.to_csv(path, index=False)
        seconds, peak, shape = in_fresh_process(read_matches, path)
        assert shape == (10**6, 100_000)
        report("10⁶ matches of 100,000 items", f"{seconds:.1f} s, {peak / 1e6:.0f} MB", peak < 1e9)

        table = table_in("order", permutations(100, 5))
        table.join(pd.DataFrame(rng.random((100, 5000))).add_prefix("x")).to_csv(path, index=False)
        data, seconds = timed(lambda: read_rankings(path))
        assert data.features.shape == (100, 5000)
        report("100 rows of 5,000 columns", f"{seconds:.2f} s", seconds < 1)

        for address in ["XFD2", "C1048576"]:
            book = Workbook()
            for row in [["ranking"], *table.to_numpy().tolist()]:
                book.active.append(row)
            book.active[address] = "note"
            book.save(path)
            data, seconds = timed(lambda: read_rankings(path))
            assert_array_equal(data.rankings[:100], permutations(100, 5))
            report(f"A workbook with a stray cell at {address}", f"{seconds:.2f} s", seconds < 1)


if __name__ == "__main__":
    run_sections(million_rows, dask_gram, reading, odd_files)
