"""The score models: speed against their peers on one thread, memory, and accuracy."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import (
    DATA,
    in_fresh_process,
    load,
    peak_bytes,
    report,
    report_ratio,
    run_sections,
    timed,
    typical_time,
    typical_times,
)
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from permlearn import AutoLabelRanker, KernelRidgeLabelRankerCV, PlackettLuceRanker
from permlearn.datasets import make_label_ranking
from permlearn.embeddings import PositionEmbedding
from permlearn.io import read_rankings
from permlearn.models import PlackettLuce
from permlearn.rankings import from_comparisons, to_orderings

FOLDS = KFold(4, shuffle=True, random_state=0)
SOLVERS = {"qbf-2016": 24, "sat11-hand": 15}


def matches(n: int, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Winners, losers and the true scores."""
    rng = np.random.default_rng(0)
    first = rng.integers(0, k, n)
    scores = rng.normal(size=k)
    second = (first + rng.integers(1, k, n)) % k
    wins = scores[first] - scores[second] + rng.logistic(size=n) > 0
    return np.where(wins, first, second), np.where(wins, second, first), scores


def rate(winners: np.ndarray, losers: np.ndarray, alpha: float | str) -> np.ndarray:
    return PlackettLuce(alpha=alpha).fit(from_comparisons(winners, losers)).scores_


def by_newton(winners: np.ndarray, losers: np.ndarray, k: int) -> np.ndarray:
    """Maximum likelihood from a table of wins, with no check of the input."""
    wins = np.bincount(winners * k + losers, minlength=k * k).reshape(k, k)
    scores = np.zeros(k)
    games = wins + wins.T
    step = np.ones(k)
    while abs(step).max() > 1e-3:  # Convergence is quadratic, so the error is then about 1e-6.
        chances = 1 / (1 + np.exp(scores - scores[:, np.newaxis]))
        variances = games * chances * (1 - chances)
        hessian = np.diag(variances.sum(axis=1)) - variances + 1  # The 1 fixes the mean at 0.
        step = np.linalg.solve(hessian, (wins - games * chances).sum(axis=1))
        scores += step
    return scores


def bradley_terry() -> None:
    import evalica

    winners, losers, _ = matches(10**6, 200)
    outcomes = [evalica.Winner.X] * len(winners)

    def by_evalica(sides: tuple[Any, Any], index: pd.Index | None) -> np.ndarray:
        result = evalica.bradley_terry(*sides, outcomes, index=index)
        scores = np.log(result.scores.sort_index().to_numpy())
        return scores - scores.mean()

    forms = (winners, losers), (winners.tolist(), losers.tolist())
    peers = [
        partial(by_evalica, form, index) for form in forms for index in (None, pd.RangeIndex(200))
    ]
    fastest = min(peers, key=lambda peer: typical_time(peer, 0.5))
    assert_allclose(rate(winners, losers, 0), fastest(), atol=1e-4)
    assert_allclose(rate(winners, losers, 0), by_newton(winners, losers, 200), atol=1e-4)
    ours, *times = typical_times(
        partial(rate, winners, losers, 0), fastest, partial(by_newton, winners, losers, 200)
    )
    report_ratio("10^6 matches of 200 items, against evalica", ours, times[0], 3)
    report_ratio("The same, against Newton's method in NumPy", ours, times[1], None)

    winners, losers, _ = matches(10**6, 10_000)

    def by_scikit_learn(solver: str, tol: float) -> np.ndarray:
        signs = np.resize([1.0, -1.0], len(winners))
        entries = (
            np.column_stack([signs, -signs]).ravel(),
            np.column_stack([winners, losers]).ravel().astype(np.int32),
        )
        design = csr_array((*entries, np.arange(0, 2 * len(signs) + 1, 2, dtype=np.int32)))
        peer = LogisticRegression(fit_intercept=False, solver=solver, tol=tol, max_iter=1000)
        return peer.fit(design, signs).coef_[0]

    # Each solver gets the loosest tolerance at which its scores are right to 0.001.
    scores = rate(winners, losers, 1)
    peers = []
    for solver in ("lbfgs", "newton-cg", "liblinear"):
        tries = (partial(by_scikit_learn, solver, 10.0**-digits) for digits in range(3, 12))
        peers.append(next(peer for peer in tries if abs(peer() - scores).max() < 1e-3))
    ours, default, *times = typical_times(
        *(partial(rate, winners, losers, a) for a in (1, "auto")), *peers
    )
    report_ratio("10,000 items, against LogisticRegression", ours, min(times), 4)
    report_ratio("The same, with alpha chosen from the data", default, min(times), 2)


def ballots() -> None:
    import choix

    data = read_rankings(DATA / "preflib" / "00001-00000002.soi", unranked="unknown")
    Y = data.rankings.to_numpy().repeat(data.weights.astype(int), axis=0)
    orderings = [ordering for ordering in to_orderings(Y) if len(ordering) > 1]

    def ours() -> tuple[np.ndarray, np.ndarray]:
        model = PlackettLuce(alpha=0).fit(Y)
        return model.scores_, model.standard_errors_

    peer = partial(choix.ilsr_rankings, Y.shape[1], orderings, tol=1e-4)
    assert_allclose(ours()[0], peer(), atol=1e-4)
    report_ratio("Dublin West, with standard errors, against choix", *typical_times(ours, peer), 30)


def rate_many(n: int, k: int) -> tuple[float, float, int]:
    winners, losers, truth = matches(n, k)
    with threadpool_limits(1):
        correlation = np.corrcoef(rate(winners, losers, "auto"), truth)[0, 1]
        return typical_time(partial(rate, winners, losers, "auto"), 5), correlation, peak_bytes()


def scale() -> None:
    times = []
    for n, k in [(200_000, 10_000), (2_000_000, 100_000), (2_000_000, 10_000)]:
        seconds, correlation, peak = in_fresh_process(rate_many, n, k)
        assert correlation > 0.9
        times.append(seconds)
        figures = f"{seconds:.2f} s ({seconds / times[0]:.1f}× the first), {peak / 1e6:.0f} MB"
        report(f"{n:,} matches of {k:,} items", figures, peak < 1e9)


def load_solvers(name: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(DATA / "algorithm_selection" / f"{name}.csv").to_numpy(float)
    return table[:, : -SOLVERS[name]], table[:, -SOLVERS[name] :]


def keep_only(Y: np.ndarray, count: int) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(Y.shape).argsort(axis=1) < count, Y, np.nan)


def few_items() -> None:
    auto = AutoLabelRanker(random_state=0)
    for name, count, target in [("wisconsin", 3, 0.35), ("vowel", 4, 0.79), ("qbf-2016", 4, 0.5)]:
        X, Y = load_solvers(name) if name in SOLVERS else load(name)
        seen = keep_only(Y, count)
        tau = np.mean([auto.fit(X[a], seen[a]).score(X[b], Y[b]) for a, b in FOLDS.split(X)])
        report(f"{name}, {count} items a row", f"τ {tau:.3f} (target {target})", tau >= target)
    X, Y = make_label_ranking(4000, 10, 50, noise=0.5, random_state=0)
    taus = []
    for ranker in (PlackettLuceRanker(random_state=0), auto):
        seconds = timed(partial(ranker.fit, X[:3000], keep_only(Y[:3000], 3)))[1]
        taus.append(ranker.score(X[3000:], Y[3000:]))
        met = seconds < 60 and taus[-1] >= taus[0] - 0.02
        report(
            f"3 of 50 items, {type(ranker).__name__}", f"τ {taus[-1]:.3f} in {seconds:.1f} s", met
        )


def positions() -> None:
    X, Y = make_label_ranking(1500, 10, 1000, noise=0.5, random_state=0)
    for kind in (KernelRidgeLabelRankerCV, AutoLabelRanker):
        for name, ranks in [
            ("in order", Y),
            ("shuffled", Y[:, np.random.default_rng(0).permutation(1000)]),
        ]:
            ranker = kind(embedding="position", random_state=0)
            fit_seconds = timed(partial(ranker.fit, X[:1000], ranks[:1000]))[1]
            tau, seconds = timed(partial(ranker.score, X[1000:], ranks[1000:]))
            report(
                f"1,000 items {name}, {kind.__name__}",
                f"τ {tau:.4f} in {fit_seconds + seconds:.1f} s",
            )
    for name in SOLVERS:
        X, Y = load_solvers(name)
        for discount in ("linear", "log"):
            ranker = AutoLabelRanker(embedding=PositionEmbedding(discount), random_state=0)
            hits = []
            for seed in range(3):
                for a, b in KFold(4, shuffle=True, random_state=seed).split(X):
                    first = ranker.fit(X[a], Y[a]).predict(X[b]).argmin(axis=1)
                    hits += list(Y[b, first] == Y[b].min(axis=1))
            report(f"{name}, {discount} discount", f"top-1 accuracy {np.mean(hits):.3f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(bradley_terry, ballots, scale, few_items, positions)
