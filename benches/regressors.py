"""Nearest neighbours and ridge against the strongest peers, and the accuracy of ridge's walk."""

import os
from functools import partial
from typing import Any

import numpy as np
from harness import STANDARD, load, report, report_ratio, run_sections, timed, typical_times
from scipy.spatial import KDTree
from threadpoolctl import threadpool_info, threadpool_limits

from permlearn import AutoLabelRanker, KernelRidgeLabelRankerCV, KNeighborsLabelRanker
from permlearn._rankers.regressors.feature_kernels import gamma_grid
from permlearn.datasets import make_label_ranking
from permlearn.embeddings import KemenyEmbedding

N_NEIGHBORS = 5


def by_permlearn(X: np.ndarray, Y: np.ndarray, new: np.ndarray, n_jobs: int = 1) -> np.ndarray:
    return KNeighborsLabelRanker(N_NEIGHBORS, n_jobs=n_jobs).fit(X, Y).predict(new)


def by_scipy(X: np.ndarray, new: np.ndarray) -> np.ndarray:
    """With the rows stored leaf by leaf, and the queries sorted, which is about twice as fast."""
    rows = KDTree(X, leafsize=96, balanced_tree=False).indices
    queries = KDTree(new, leafsize=4, balanced_tree=False).indices
    tree = KDTree(X[rows], leafsize=96, balanced_tree=False)
    return rows[tree.query(new[queries], N_NEIGHBORS)[1][np.argsort(queries)]]


def tell_faiss_the_processor() -> None:
    """faiss brings an old OpenBLAS, five times slower on a processor that it does not know.

    That reads the variable once, when faiss is imported.
    """
    for library in threadpool_info():
        if library["internal_api"] == "openblas":
            os.environ.setdefault("OPENBLAS_CORETYPE", library["architecture"])


def by_faiss(X: np.ndarray, new: np.ndarray) -> np.ndarray:
    import faiss

    faiss.omp_set_num_threads(1)
    return faiss.knn(new, X, N_NEIGHBORS)[1]


def agreement(ranks: np.ndarray, Y: np.ndarray, nearest: np.ndarray) -> float:
    """The share of the rows at which our ranks are the consensus of the peer's neighbours."""
    embedding = KemenyEmbedding()
    consensus = embedding.inverse_transform(embedding.transform(Y)[nearest].mean(axis=1))
    return float((consensus == ranks).all(axis=1).mean())


def few_features() -> None:
    """We fit, search and decode. The peer only builds its tree and searches."""
    X, Y = make_label_ranking(1_100_000, 10, 5, random_state=0)
    new = X[:100_000]
    X = X[100_000:]
    Y = Y[100_000:]
    nearest, peer = timed(partial(by_scipy, X, new))
    assert agreement(by_permlearn(X, Y, new), Y, nearest) == 1
    one, two = typical_times(*(partial(by_permlearn, X, Y, new, n) for n in (1, 2)), turns=3)
    report_ratio("kNN, 100,000 among 10⁶ × 10, against SciPy", one, peer, 12)
    report_ratio("The same on two threads, against one", two, one, 1.7)


def many_features() -> None:
    """faiss gets single precision, and may miss a neighbour by its rounding."""
    X, Y = make_label_ranking(102_000, 384, 5, random_state=0)
    new = X[:2000]
    X = X[2000:]
    Y = Y[2000:]
    tell_faiss_the_processor()
    peer = partial(by_faiss, np.float32(X), np.float32(new))
    assert agreement(by_permlearn(X, Y, new), Y, peer()) > 0.995
    times = typical_times(partial(by_permlearn, X, Y, new), peer, turns=3)
    report_ratio("kNN, 2,000 among 100,000 × 384, against faiss", *times, 1.5)


def blas_threads() -> None:
    """Users leave the linear algebra on every core, so that must not be the slower way."""
    X, Y = load("pendigits")
    for ranker in (KernelRidgeLabelRankerCV(random_state=0), AutoLabelRanker(random_state=0)):
        fit = partial(fit_with_threads, ranker, X, Y)
        assert abs(fit(1).score(X, Y) - fit(2).score(X, Y)) < 0.002
        two, one = typical_times(partial(fit, 2), partial(fit, 1), turns=3)
        report_ratio(f"{type(ranker).__name__}, two BLAS threads against one", two, one, 1)


def fit_with_threads(ranker: Any, X: np.ndarray, Y: np.ndarray, threads: int) -> Any:
    with threadpool_limits(threads):
        return ranker.fit(X, Y)


def grid_errors(ranker: KernelRidgeLabelRankerCV, X: np.ndarray, Y: np.ndarray) -> dict:
    """The leave-one-out error of every default cell, by eigenvectors in double precision."""
    from sklearn.metrics.pairwise import rbf_kernel

    targets = KemenyEmbedding().transform(Y)
    targets -= targets.mean(axis=0)
    errors = {}
    for gamma in gamma_grid("rbf", None, X, np.ones(len(X))):
        if len(X) <= ranker._EXACT_ROWS:
            spectrum, vectors = np.linalg.eigh(rbf_kernel(X, gamma=gamma))
        else:
            landmarks = X[np.random.default_rng(ranker._seed()).permutation(len(X))[:1000]]
            sizes, axes = np.linalg.eigh(rbf_kernel(landmarks, gamma=gamma))
            is_kept = sizes > 1e-12 * sizes[-1]
            features = rbf_kernel(X, landmarks, gamma=gamma) @ (
                axes[:, is_kept] / sizes[is_kept] ** 0.5
            )
            spectrum, axes = np.linalg.eigh(features.T @ features)
            vectors = features @ (axes / np.sqrt(spectrum))
        rotated = vectors.T @ targets
        squares = vectors**2
        for alpha in ranker.alphas:
            kept = spectrum / (spectrum + alpha)
            residuals = targets - vectors @ (kept[:, np.newaxis] * rotated)
            errors[gamma, alpha] = np.square(residuals.T / (1 - squares @ kept)).sum()
    return errors


def walk() -> None:
    """How far the chosen cell's error is above the least in the grid."""
    for name in STANDARD:
        X, Y = load(name)
        rows = np.sort(np.unique(X, axis=0, return_index=True)[1])
        ranker = KernelRidgeLabelRankerCV(scale=False, random_state=0).fit(X[rows], Y[rows])
        errors = grid_errors(ranker, X[rows], Y[rows])
        excess = errors[ranker.gamma_, ranker.alpha_] / min(errors.values()) - 1
        report(f"The walk on {name}", f"{excess:.2%} above the best cell", excess <= 0.01)


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(few_features, many_features, blas_threads, walk)
