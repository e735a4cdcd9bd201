"""The forest and the default ranker against scikit-learn's forests, and training on costs."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from harness import (
    DATA,
    STANDARD,
    in_fresh_process,
    load,
    peak_bytes,
    report,
    report_ratio,
    run_sections,
    timed,
    typical_times,
)
from joblib import Parallel, delayed
from scipy.stats import gmean
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from permlearn import AutoLabelRanker, ForestLabelRanker
from permlearn.datasets import make_label_ranking
from permlearn.embeddings import KemenyEmbedding
from permlearn.metrics import closed_gap_score, kendall_tau_score

SCENARIOS = ["qbf-2011", "asp-potassco", "sat11-hand", "sat11-rand", "sat12-indu", "maxsat19-ucms"]


def speed() -> None:
    """On three quarters of each standard set. The rest are predicted, and scored."""
    rows = []
    for name in STANDARD:
        X, new, Y, truth = train_test_split(*load(name), random_state=0)
        ours = ForestLabelRanker(random_state=0)
        auto = AutoLabelRanker(random_state=0)
        extra = ExtraTreesRegressor(random_state=0)
        random = RandomForestRegressor(random_state=0)
        fits = [(ours, Y), (extra, KemenyEmbedding().transform(Y)), (auto, Y), (random, Y)]
        turns = 3 if len(X) < 5000 else 1
        times = typical_times(*(partial(model.fit, X, y) for model, y in fits), turns=turns)
        times += typical_times(partial(ours.predict, new), partial(extra.predict, new), turns=turns)
        taus = [kendall_tau_score(truth, model.predict(new)) for model in (ours, auto, random)]
        rows.append([*times, *taus])
        fit, by_auto, predict = (times[at + 1] / times[at] for at in (0, 2, 4))
        report(
            name,
            f"fit {times[0]:.3f} s {fit:.1f}×, predict {predict:.1f}×, auto {times[2]:.2f} s "
            f"{by_auto:.2f}×; τ " + " ".join(f"{tau:.3f}" for tau in taus),
        )
    times = gmean(rows)[:6]
    taus = np.mean(rows, axis=0)[6:]
    report_ratio("Forest fit, against ExtraTreesRegressor", *times[:2], 10)
    report_ratio("Forest predict, against ExtraTreesRegressor", *times[4:], 3)
    report_ratio("AutoLabelRanker fit, against RandomForestRegressor", *times[2:4], 2.7)
    report(
        "Mean τ: forest, auto, RandomForestRegressor",
        " ".join(f"{tau:.4f}" for tau in taus),
        taus[0] > taus[2],
    )


def fit_planted(n_rows: int, n_jobs: int) -> tuple[float, float, int]:
    X, Y = make_label_ranking(n_rows + 10_000, 10, 10, noise=0.1, random_state=0)
    ranker = ForestLabelRanker(random_state=0, n_jobs=n_jobs)
    with threadpool_limits(1):
        seconds = timed(partial(ranker.fit, X[:n_rows], Y[:n_rows]))[1]
    return seconds, ranker.score(X[n_rows:], Y[n_rows:]), peak_bytes()


def scale() -> None:
    for n_rows in (100_000, 1_000_000):
        (one, tau, peak), (two, same, _) = (
            in_fresh_process(fit_planted, n_rows, n) for n in (1, 2)
        )
        assert tau == same
        figures = f"τ {tau:.3f}, {one:.1f} s, {peak / 1e9:.2f} GB; two threads {one / two:.2f}×"
        report(f"Forest on {n_rows:,} rows", figures, peak < 2e9 and one / two >= 1.7)


class ForestForEachItem(BaseEstimator):
    """What a user would do about gaps: a random forest on each solver's raw costs."""

    def __init__(self, random_state: int) -> None:
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, costs: pd.DataFrame) -> "ForestForEachItem":
        forest = RandomForestRegressor(random_state=self.random_state, max_features="sqrt")
        self.forests_ = [
            clone(forest).fit(X[own.notna()], own.dropna()) for _, own in costs.items()
        ]
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.column_stack([forest.predict(X) for forest in self.forests_])


def hidden(gaps: str, shape: tuple[int, int], seed: int) -> np.ndarray:
    """The costs to delete: 40%, or another third of the items in each half of the rows."""
    rng = np.random.default_rng(seed)
    if gaps == "halves":
        return rng.integers(2, size=(shape[0], 1)) == rng.permutation(shape[1]) % 3
    return rng.random(shape) < (0.4 if gaps == "random" else 0)


def closed_gap(name: str, model: Any, gaps: str = "") -> float:
    """5-fold by the file's own folds, pooled. Only the training rows have gaps."""
    table = pd.read_csv(DATA / "algorithm_selection" / f"{name}-costs.csv.gz")
    X = table.filter(regex="^x:")
    costs = table.filter(regex="^c:")
    folds = table["fold"] % 5
    y = np.log(costs + 1) if isinstance(model, RandomForestRegressor) else costs
    y = y.mask(hidden(gaps, y.shape, model.random_state))
    predicted = np.empty(costs.shape)
    with threadpool_limits(1):
        for fold in range(5):
            fitted = clone(model).fit(X[folds != fold], y[folds != fold])
            predicted[folds == fold] = fitted.predict(X[folds == fold])
    return closed_gap_score(costs, predicted)


def mean_closed_gap(label: str, kind: Any, n_seeds: int, gaps: str = "") -> float:
    runs = product(SCENARIOS, range(n_seeds))
    found = Parallel(-1)(
        delayed(closed_gap)(name, kind(random_state=seed), gaps) for name, seed in runs
    )
    means = np.reshape(found, (len(SCENARIOS), -1)).mean(axis=1)
    report(label, " ".join(f"{gap:.3f}" for gap in means) + f"; mean {means.mean():.3f}")
    return float(means.mean())


def costs() -> None:
    gap = mean_closed_gap("AutoLabelRanker on costs", partial(AutoLabelRanker, embedding="cost"), 3)
    report("Its mean", f"{gap:.3f}", gap >= 0.74)
    mean_closed_gap("ForestLabelRanker on costs", partial(ForestLabelRanker, embedding="cost"), 3)
    mean_closed_gap("AutoLabelRanker on ranks", AutoLabelRanker, 1)
    mean_closed_gap("RandomForestRegressor on log costs", RandomForestRegressor, 1)


def costs_with_gaps() -> None:
    for gaps in ("random", "halves"):
        auto = partial(AutoLabelRanker, embedding="cost")
        ours = mean_closed_gap(f"AutoLabelRanker, gaps: {gaps}", auto, 3, gaps)
        peer = mean_closed_gap(
            f"A forest for each solver, gaps: {gaps}", ForestForEachItem, 3, gaps
        )
        report("The lead", f"{ours - peer:+.3f}", ours >= peer)


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(speed, scale, costs, costs_with_gaps)
