"""Accuracy of the label rankers on public data. Every model is tuned inside its training fold."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from harness import DATA, REFERENCE, TABLE_2, load, report, run_sections
from joblib import Parallel, delayed
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from permlearn import (
    AutoLabelRanker,
    KernelRidgeLabelRankerCV,
    KNeighborsLabelRankerCV,
)
from permlearn.io import read_rankings
from permlearn.metrics import get_scorer, hamming_distance, kendall_tau_score, tau_x_score

PUBLISHED = pd.read_csv(REFERENCE / "published_tau.csv", index_col="dataset")


def cross_validate(
    model: Any,
    X: np.ndarray,
    Y: np.ndarray,
    *metrics: Callable[..., float],
    repeats: int = 1,
    n_folds: int = 10,
    deleted: float = 0,
) -> np.ndarray:
    """Each metric's mean, with a share of each training ranking's items deleted at random."""

    def fold(seed: int, train: np.ndarray, test: np.ndarray) -> list[float]:
        seen = Y[train]
        if deleted:
            kept = np.where(np.random.default_rng(seed).random(seen.shape) < deleted, np.nan, seen)
            seen = rankdata(kept, axis=1, nan_policy="omit")
        # scikit-lr's Plackett–Luce model warns for nearly every row.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            predicted = clone(model).fit(X[train], seen).predict(X[test])
        return [metric(Y[test], predicted) for metric in metrics]

    folds = RepeatedKFold(n_splits=n_folds, n_repeats=repeats, random_state=0).split(X)
    scores = Parallel(-1)(delayed(fold)(seed, *rows) for seed, rows in enumerate(folds))
    return np.mean(scores, axis=0)


def tuned_scikit_lr(with_ties: bool = False, model: str = "mallows") -> Any:
    from sklr.neighbors import KNeighborsLabelRanker, KNeighborsPartialLabelRanker

    return GridSearchCV(
        KNeighborsPartialLabelRanker() if with_ties else KNeighborsLabelRanker(model=model),
        {"n_neighbors": [1, 3, 5, 10, 20, 40], "weights": ["uniform", "distance"]},
        scoring=get_scorer("tau_x" if with_ties else "kendall_tau"),
        cv=KFold(5, shuffle=True, random_state=0),
    )


def table2() -> None:
    """Table 2 of Korba et al., with the Hamming distance after each τ."""
    regressors = {"knn": KNeighborsLabelRankerCV, "ridge": KernelRidgeLabelRankerCV}
    for name in TABLE_2:
        X, Y = load(name)
        for regressor, kind in regressors.items():
            for embedding in ["kemeny", "lehmer", "hamming"]:
                metrics = kendall_tau_score, hamming_distance
                tau, hamming = cross_validate(kind(embedding=embedding), X, Y, *metrics, repeats=5)
                figures = f"τ {tau:.3f}, Hamming {hamming:.3f}"
                if embedding == "kemeny":
                    kemeny_tau = tau
                if embedding == "hamming":
                    met = abs(tau - kemeny_tau) <= 0.03
                else:
                    paper = PUBLISHED.loc[name, f"{regressor}_{embedding}"]
                    figures = f"{figures} (paper {paper})"
                    met = tau >= paper - 0.02
                report(f"{name}, {regressor}, {embedding}", figures, met)


CONTENDERS = {
    "auto": lambda: AutoLabelRanker(random_state=0),
    "forest": lambda: RandomForestRegressor(random_state=0),
    "scikit-lr": tuned_scikit_lr,
}


def records() -> None:
    scores = {name: score_as_published(name, "auto") for name in PUBLISHED.index}
    margins = pd.Series(scores) - PUBLISHED.best_seen
    report("At or above the best seen", str((margins >= 0).sum()), (margins >= 0).sum() >= 9)
    report("Worst margin", f"{margins.min():+.4f}", margins.min() >= -0.01)
    report("Mean", f"{pd.Series(scores).mean():.4f}", pd.Series(scores).mean() >= 0.797)


def rivals() -> None:
    for name in PUBLISHED.index:
        score_as_published(name, "forest")
        score_as_published(name, "scikit-lr")


def score_as_published(name: str, contender: str) -> float:
    X, Y = load(name)
    repeats = 5 if len(X) < 1000 else 1
    [tau] = cross_validate(CONTENDERS[contender](), X, Y, kendall_tau_score, repeats=repeats)
    report(f"{name} (best seen {PUBLISHED.best_seen[name]}), {contender}", f"{tau:.4f}")
    return float(tau)


def incomplete() -> None:
    for deleted in [0.3, 0.6]:
        leads = []
        for name in TABLE_2:
            peers = [tuned_scikit_lr(model=model) for model in ("mallows", "plackett_luce")]
            auto, ridge, *peer_taus = (
                cross_validate(model, *load(name), kendall_tau_score, deleted=deleted)[0]
                for model in (CONTENDERS["auto"](), KernelRidgeLabelRankerCV(), *peers)
            )
            peer = max(peer_taus)
            leads.append(auto - peer)
            figures = f"auto {auto:.3f}, ridge {ridge:.3f}, scikit-lr {peer:.3f}"
            report(f"{name}, {deleted:.0%} deleted", figures, auto > peer)
        report(f"Mean lead, {deleted:.0%} deleted", f"{np.mean(leads):.3f}")


def ties() -> None:
    from sklr.tree import DecisionTreePartialLabelRanker

    published = pd.read_csv(REFERENCE / "published_tau_x.csv", index_col="dataset")
    models = {
        "auto": AutoLabelRanker(embedding="weak_order", random_state=0),
        "ridge": KernelRidgeLabelRankerCV(embedding="weak_order"),
        "scikit-lr kNN": tuned_scikit_lr(with_ties=True),
        "scikit-lr tree": DecisionTreePartialLabelRanker(random_state=0),
    }
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(sparse_output=False),
    )
    for path in [DATA / "label_ranking" / "algae.txt", *sorted((DATA / "with_ties").iterdir())]:
        data = read_rankings(path)
        X = encoder.fit_transform(data.features)
        Y = data.rankings.to_numpy()
        taus = {n: cross_validate(m, X, Y, tau_x_score)[0] for n, m in models.items()}
        figures = ", ".join(f"{label} {tau:.3f}" for label, tau in taus.items())
        report(f"{path.stem} (best seen {published.best_seen[path.stem]})", figures)


if __name__ == "__main__":
    run_sections(table2, records, rivals, incomplete, ties)
