"""Rankings as input: Jiao and Vert's experiments, and synthetic data with planted weights."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import DATA, permutations, report, run_sections
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.svm import SVC, LinearSVC

from permlearn import LearnedWeightsClassifier, LearnedWeightsRegressor, kernels
from permlearn.io import read_rankings

# The authors' mean accuracies; a kernel, or the name of a solver that learns one.
AUTHORS: list[tuple[Any, float]] = [
    (kernels.AverageKendallKernel(), 0.641),
    ("svd", 0.635),
    (kernels.TopKKendallKernel(4), 0.632),
    (kernels.TopKKendallKernel(5), 0.631),
    (kernels.AdditiveKendallKernel(), 0.628),
    (kernels.KendallKernel(), 0.627),
    (kernels.AdditiveKendallKernel("log"), 0.627),
    ("alternating", 0.626),
    (kernels.TopKKendallKernel(3), 0.624),
    (kernels.MultiplicativeKendallKernel(), 0.623),
    (kernels.MultiplicativeKendallKernel("log"), 0.618),
    (kernels.TopKKendallKernel(2), 0.590),
]
AUTHORS_DIAGONAL = [0.165, 0.187, 0.156, 0.026, -0.147, -0.388]
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
warnings.simplefilter("ignore", ConvergenceWarning)


def eurobarometer() -> tuple[np.ndarray, np.ndarray]:
    sources = ["TV", "RAD", "NEWSP", "SCIMAG", "WWW", "EDINST"]
    data = read_rankings(DATA / "rank_inputs" / "eurobarometer55_2.csv", columns=sources)
    return data.rankings.to_numpy(), (data.features.age4 >= 3).to_numpy()


def balanced_draws(y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """50 draws of 400 training and 100 test people, half of each class."""
    rng = np.random.default_rng(0)
    for _ in range(50):
        drawn = np.array([rng.choice(np.flatnonzero(y == c), 250, replace=False) for c in (0, 1)])
        yield drawn[:, :200].ravel(), drawn[:, 200:].ravel()


def tuned_svm() -> Any:
    return GridSearchCV(SVC(kernel="precomputed"), {"C": [0.01, 0.1, 1, 10, 100]}, cv=FOLDS)


def accuracy(
    kernel: Any, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> float:
    if isinstance(kernel, str):
        learner = LearnedWeightsClassifier(LinearSVC(C=0.01), solver=kernel, random_state=0)
        kernel = learner.fit(X[train], y[train]).kernel_
    svm = tuned_svm().fit(kernel(X[train]), y[train])
    return svm.score(kernel(X[test], X[train]), y[test])


def twelve_kernels() -> None:
    X, y = eurobarometer()
    for kernel, theirs in AUTHORS:
        scores = Parallel(-1)(delayed(accuracy)(kernel, X, y, *rows) for rows in balanced_draws(y))
        figures = f"{np.mean(scores):.3f} ± {np.std(scores):.3f} (authors {theirs:.3f})"
        report(str(kernel), figures, np.mean(scores) >= theirs - 0.03)


def everyone() -> None:
    X, y = eurobarometer()
    for solver in ["alternating", "svd"]:
        score = cross_val_score(LearnedWeightsClassifier(solver=solver), X, y, cv=FOLDS).mean()
        report(f"All {len(y):,} people, {solver}", f"{score:.4f}", score >= 0.64)
    weights = LearnedWeightsClassifier(order=1, solver="svd").fit(X, y).weights_
    correlation = abs(np.corrcoef(weights, AUTHORS_DIAGONAL)[0, 1])
    report(
        "Order-1 SVD weights against the authors' diagonal",
        f"{correlation:.4f}",
        correlation > 0.99,
    )


def colon() -> None:
    data = np.load(DATA / "rank_inputs" / "ct.npz")
    gram = kernels.KendallKernel()(data["xtrain"])
    y = data["ytrain"].ravel()
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0)
    score = cross_val_score(tuned_svm(), gram, y, cv=folds).mean()
    report("Colon, Kendall SVM, 10 × 5-fold", f"{score:.3f} (authors 0.858)", score >= 0.83)


def planted() -> None:
    """Test R² on h(σ) = ⟨B, Φ^U(σ)⟩ with Gaussian U and B, from 3,000 rankings of 7 items."""
    for order in [1, 2, 3]:
        scores = []
        for seed in range(5):
            X = permutations(4000, 7, seed)
            U, B = np.random.default_rng(seed + 100).normal(size=(2, *[7] * order))
            y = np.array([(B * U[np.ix_(*[row - 1] * order)]).sum() for row in X])
            y -= y[:3000].mean()
            models = [LearnedWeightsRegressor(order=d) for d in (1, 2, 3)]
            models.append(KernelRidge(kernel=kernels.KendallKernel()))
            scores.append([m.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) for m in models])
        *learned, kendall = np.mean(scores, axis=0)
        figures = ", ".join(f"order {d} {r2:.3f}" for d, r2 in enumerate(learned, start=1))
        met = learned[order - 1] > max(0.9, kendall + 0.3, *learned[: order - 1])
        report(f"Planted order {order}", f"{figures}, Kendall {kendall:.3f}", met)


if __name__ == "__main__":
    run_sections(twelve_kernels, everyone, colon, planted)
