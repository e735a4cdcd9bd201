"""The decoders and the rankers against their peers, one thread each."""

from functools import partial

import lap
import numpy as np
from harness import (
    in_fresh_process,
    load,
    peak_bytes,
    permutations,
    report,
    report_ratio,
    run_sections,
    typical_time,
    typical_times,
)
from kemeny_peers import igraph_cost
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, train_test_split
from threadpoolctl import threadpool_limits

from permlearn import KernelRidgeLabelRankerCV, KNeighborsLabelRanker
from permlearn.embeddings import KemenyEmbedding
from permlearn.kernels import KendallKernel
from permlearn.metrics import kendall_tau_score
from permlearn.solvers import solve_assignment, solve_kemeny


def kemeny() -> None:
    X, Y = load("wisconsin")
    tuned = KernelRidgeLabelRankerCV().fit(X, Y)
    embedding = KemenyEmbedding()
    ridge = KernelRidge(tuned.alpha_, kernel="rbf", gamma=tuned.gamma_)
    targets = embedding.transform(Y)
    folds = KFold(10, shuffle=True, random_state=0)
    mean = targets.mean(axis=0)
    outputs = cross_val_predict(ridge, X, targets - mean, cv=folds) + mean
    margins = np.zeros((len(Y), Y.shape[1], Y.shape[1]))
    margins[:, *np.triu_indices(Y.shape[1], 1)] = outputs
    preferences = np.maximum(margins - margins.transpose(0, 2, 1), 0)

    def peer() -> list[float]:
        return [igraph_cost(matrix) for matrix in preferences]

    decoded = embedding.transform(embedding.inverse_transform(outputs))
    assert_allclose(np.maximum(-decoded * outputs, 0).sum(axis=1), peer(), atol=1e-7)
    times = typical_times(lambda: embedding.inverse_transform(outputs), peer)
    report_ratio("Kemeny decoding on wisconsin, against igraph", *times, 30)


def hungarian() -> None:
    """The peer is the fastest of SciPy and lapx's batch calls in double precision."""
    alone = {"return_cost": False, "n_threads": 1}
    peers = [
        lambda costs: [linear_sum_assignment(one)[1] for one in costs],
        lambda costs: lap.lapjvx_batch(costs, **alone)[1],
        lambda costs: lap.lapjvh_batch(costs, **alone)[1],
        lambda costs: lap.lapjvr_batch(costs, **alone)[1],
    ]
    for n, k, target in [(10_000, 10, 4), (500, 50, 3), (5, 1000, 1)]:
        costs = np.random.default_rng(0).random((n, k, k))
        assert all((solve_assignment(costs) == peer(costs)).all() for peer in peers)
        ours, *theirs = typical_times(*(partial(one, costs) for one in [solve_assignment, *peers]))
        report_ratio(f"Hungarian {n} × K={k}, against lapx and SciPy", ours, min(theirs), target)


def tuning() -> None:
    X, Y = load("vowel")
    alphas = np.geomspace(1e-4, 10, 12)
    gammas = np.geomspace(0.01, 10, 12)
    ours = KernelRidgeLabelRankerCV(alphas, gammas)
    targets = KemenyEmbedding().transform(Y)
    folds = KFold(5, shuffle=True, random_state=0)
    grid = {"alpha": alphas, "gamma": gammas}
    peer = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=folds, scoring="neg_mean_squared_error")
    times = typical_times(lambda: ours.fit(X, Y), lambda: peer.fit(X, targets))
    chosen = peer.cv_results_["params"].index({"alpha": ours.alpha_, "gamma": ours.gamma_})
    assert peer.cv_results_["mean_test_score"][chosen] >= 1.1 * peer.best_score_
    report_ratio("Tuning ridge 12 × 12 on vowel, against GridSearchCV", *times, 8)

    def on_factors() -> tuple[float, float]:
        """Ridge on a Cholesky factor is kernel ridge, and RidgeCV leaves out in closed form."""
        fits = []
        for gamma in gammas:
            factor = np.linalg.cholesky(rbf_kernel(X, gamma=gamma) + 1e-10 * np.eye(len(X)))
            fit = RidgeCV(alphas, fit_intercept=False).fit(factor, targets - targets.mean(axis=0))
            fits.append((fit.best_score_, fit.alpha_, gamma))
        return max(fits)[1:]

    assert_allclose(on_factors(), (ours.alpha_, ours.gamma_))
    times = typical_times(lambda: ours.fit(X, Y), on_factors)
    report_ratio("The same, against RidgeCV on Cholesky factors", *times, 7)


def neighbors() -> None:
    from sklr.neighbors import KNeighborsLabelRanker as Peer

    for name in ["pendigits", "fried"]:
        X, new, Y, truth = train_test_split(*load(name), test_size=0.1, random_state=0)
        runs = [
            lambda kind=kind, X=X, Y=Y, new=new: kind(n_neighbors=5).fit(X, Y).predict(new)
            for kind in (KNeighborsLabelRanker, Peer)
        ]
        ours, peer = (kendall_tau_score(truth, run()) for run in runs)
        assert abs(ours - peer) < 0.02  # Kemeny and Borda aggregate the same neighbours
        what = f"kNN on {name} (τ {ours:.3f}), against scikit-lr ({peer:.3f})"
        report_ratio(what, *map(typical_time, runs), 1)


def threads() -> None:
    jobs = {
        f"Gram {n} × {k}": lambda jobs, X=permutations(n, k): KendallKernel(n_jobs=jobs)(X)  # noqa: B008
        for n, k in [(8000, 100), (1500, 1000), (200, 10_000)]
    }
    stack = np.random.default_rng(0).normal(size=(2000, 20, 20))
    costs = np.random.default_rng(0).random((1000, 200, 200))
    jobs["Kemeny 2000 × K=20"] = lambda jobs: solve_kemeny(stack, n_jobs=jobs).ranks
    jobs["Hungarian 1000 × K=200"] = lambda jobs: solve_assignment(costs, n_jobs=jobs)
    for name, job in jobs.items():
        assert (job(1) == job(2)).all()
        times = typical_times(partial(job, 2), partial(job, 1))
        report_ratio(f"{name}, two threads against one", *times, 1.7)


def extra_bytes(n: int, k: int) -> int:
    X = np.empty((n, k), dtype=np.int64)
    rng = np.random.default_rng(0)
    for row in X:
        row[:] = rng.permutation(k)
    before = peak_bytes()
    output = KendallKernel(n_jobs=2)(X)
    return peak_bytes() - before - output.nbytes


def memory() -> None:
    for n, k in [(15_000, 10), (3000, 1000), (40, 1_000_000)]:
        extra = in_fresh_process(extra_bytes, n, k) / 1e6
        report(f"Gram {n} × {k}, beyond input and output", f"{extra:.0f} MB", extra <= 256)


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(kemeny, hungarian, tuning, neighbors, threads, memory)
