"""The reach of the Kemeny solver on one thread. Every cost is checked before its time counts."""

import multiprocessing
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from harness import (
    DATA,
    REFERENCE,
    in_fresh_process,
    peak_bytes,
    report,
    report_ratio,
    run_sections,
    timed,
    typical_time,
    typical_times,
)
from kemeny_peers import highs_cost, igraph_cost
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from permlearn import consensus
from permlearn.datasets import make_mallows
from permlearn.io import read_rankings
from permlearn.rankings import pairwise_preferences
from permlearn.solvers import solve_kemeny

PEER_CAP = 20.0
PEERS = {
    "lazy HiGHS": partial(highs_cost, lazy=True),
    "igraph": igraph_cost,
    "full HiGHS": partial(highs_cost, lazy=False),
}
warnings.simplefilter("ignore", ConvergenceWarning)
warnings.filterwarnings("ignore", "No row ranks|The items fall into")


def read_lolib(name: str) -> np.ndarray:
    k, *entries = map(int, (DATA / "lolib" / name).read_text().split())
    return np.reshape(entries, (k, k)).astype(float)


def lolib_costs(status: str) -> list[tuple[str, int]]:
    table = pd.read_csv(REFERENCE / "lolib_costs.csv")
    return list(table.loc[table.status == status, ["file", "cost"]].itertuples(index=False))


def synthetic(family: str, k: int, seed: int) -> np.ndarray:
    if family == "Gaussian":
        margins = np.triu(np.random.default_rng(seed).normal(size=(k, k)), 1)
        return np.maximum(margins - margins.T, 0)
    dispersion = 1 - 2 / k if family == "Mallows" else 1
    return pairwise_preferences(make_mallows(15, k, dispersion=dispersion, random_state=seed)) / 15


def lolib() -> None:
    for name, cost in lolib_costs("optimal"):
        result, seconds = timed(partial(solve_kemeny, read_lolib(name)))
        assert result.lower_bound <= cost <= result.cost
        limit = 1 if name.startswith(("IO", "SGB", "MB", "Spec/econ")) else np.inf
        met = result.optimal and seconds <= limit
        report(name, f"{seconds:8.3f} s, proved: {result.optimal}", met)


def preflib() -> None:
    table = pd.read_csv(REFERENCE / "preflib_costs.csv")
    for name, cost in table[["file", "cost"]].itertuples(index=False):
        data = read_rankings(DATA / "preflib" / name, unranked="unknown")
        solve = partial(consensus, data.rankings, method="kemeny", sample_weight=data.weights)
        result, seconds = timed(solve)
        assert result.lower_bound <= cost <= result.cost
        report(name, f"{seconds:8.3f} s, proved: {result.optimal}", result.optimal and seconds <= 2)


def capped(
    peer: Callable[..., float], matrix: np.ndarray, cap: float
) -> tuple[float, float] | None:
    """The peer's cost and median time of three or more, or None if one run takes over `cap`."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(peer, [synthetic("Gaussian", 6, 0)])  # loads the peer's code
        try:
            cost, first = pool.apply_async(timed, [partial(peer, matrix)]).get(cap + 0.05)
        except multiprocessing.TimeoutError:
            return None
        return cost, float(np.median([first, *pool.map(typical_time, [partial(peer, matrix)] * 2)]))


def peers() -> None:
    families = {"LOLIB IO": [read_lolib(n) for n, _ in lolib_costs("optimal") if n[:2] == "IO"]}
    sizes = [
        ("Gaussian", 16),
        ("Gaussian", 25),
        ("Gaussian", 30),
        ("uniform", 50),
        ("Mallows", 100),
    ]
    for family, k in sizes:
        families[f"{family} K={k}"] = [synthetic(family, k, seed) for seed in range(3)]
    for name, matrices in families.items():
        ours = []
        theirs = []
        unchecked = 0
        for matrix in matrices:
            result = solve_kemeny(matrix)
            fastest = PEER_CAP
            assert result.optimal
            # Only the fastest peer counts, so each is capped at twice the best time so far.
            for peer in PEERS.values():
                if answer := capped(peer, matrix, min(2 * fastest, PEER_CAP)):
                    assert_allclose(answer[0], result.cost, rtol=1e-7)
                    fastest = min(fastest, answer[1])
            unchecked += fastest == PEER_CAP
            ours.append(typical_time(partial(solve_kemeny, matrix)))
            theirs.append(fastest)
        what = f"{name}, mean of {len(matrices)} ({unchecked} past the peers' cap)"
        report_ratio(what, np.mean(ours), np.mean(theirs), 10)


def reach() -> None:
    for family, k in [("Gaussian", 40), ("uniform", 80), ("Mallows", 150)]:
        runs = []
        for seed in range(5):
            matrix = synthetic(family, k, seed)
            result, seconds = timed(partial(solve_kemeny, matrix, max_work=10))
            # No peer finishes these, so the check is that a relabelled search agrees.
            assert_allclose(solve_kemeny(matrix[::-1, ::-1], max_work=10).cost, result.cost)
            runs.append((result.optimal, f"{seconds:.2f}"))
        proved, times = zip(*runs, strict=True)
        report(f"{family} K={k}", f"{', '.join(times)} s", all(proved))


def anytime() -> None:
    for name, best_known in lolib_costs("best_known"):
        matrix = read_lolib(name)
        result, seconds = timed(partial(solve_kemeny, matrix, time_limit=10))
        assert result.cost == matrix.T[np.less.outer(result.ranks, result.ranks)].sum()
        assert result.lower_bound <= best_known
        excess = result.cost / best_known - 1
        gap = 1 - result.lower_bound / result.cost
        figures = f"{excess:+.2%} on the best known, gap {gap:.1%}, {seconds:.1f} s"
        report(name, figures, excess <= 0.01)


def solve_board_games(limit: float) -> tuple[float, float, float, int]:
    data = read_rankings(DATA / "preflib" / "00041-00000001.soc")
    options = {"sample_weight": data.weights, "time_limit": limit, "max_work": None}
    result, seconds = timed(partial(consensus, data.rankings, **options))
    return result.cost, result.lower_bound, seconds, peak_bytes()


def limits() -> None:
    for limit in [0.1, 1, 10]:
        cost, bound, seconds, peak = in_fresh_process(solve_board_games, limit)
        figures = f"cost {cost:.0f}, bound {bound:.0f}, {seconds:.3f} s, {peak / 1e6:.0f} MB"
        report(
            f"885 board games in {limit} s", figures, seconds <= 1.1 * limit + 0.05 and peak < 1e9
        )
    for shape in [(60, 60), (1000, 1000), (200, 50, 50)]:
        problem = np.random.default_rng(0).normal(size=shape)
        for limit in [0.01, 0.3, 2]:
            seconds = timed(partial(solve_kemeny, problem, time_limit=limit))[1]
            met = seconds <= 1.1 * limit + 0.05
            report(f"Gaussian {shape} in {limit} s", f"{seconds:.3f} s", met)


def work() -> None:
    """A unit of `max_work` should take about as long at any size."""
    problems = {k: np.random.default_rng(0).integers(0, 4, (k, k)) for k in (100, 300, 1000, 2372)}
    times = typical_times(*(partial(solve_kemeny, p, max_work=0.1) for p in problems.values()))
    for k, seconds in zip(problems, times, strict=True):
        figures = f"{seconds:.2f} s, {seconds / times[0]:.2f}× the time at K=100"
        report(f"max_work=0.1, K={k}", figures, seconds <= 2 * times[0])


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(lolib, preflib, peers, reach, anytime, limits, work)
