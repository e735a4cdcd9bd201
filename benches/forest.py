"""The forest and the default ranker against scikit-learn's forests, and training on costs."""

from functools import partial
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
from sklearn.base import clone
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
        ours, auto = ForestLabelRanker(random_state=0), AutoLabelRanker(random_state=0)
        extra, random = ExtraTreesRegressor(random_state=0), RandomForestRegressor(random_state=0)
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
    times, taus = gmean(rows)[:6], np.mean(rows, axis=0)[6:]
    report_ratio("Forest fit, against ExtraTreesRegressor", *times[:2], 10)
    report_ratio("Forest predict, against ExtraTreesRegressor", *times[4:], 3)
    report_ratio("AutoLabelRanker fit, against RandomForestRegressor", *times[2:4], 1.5)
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


def closed_gap(name: str, model: Any) -> float:
    """5-fold by the file's own folds, pooled."""
    table = pd.read_csv(DATA / "algorithm_selection" / f"{name}-costs.csv.gz")
    X, costs, folds = table.filter(regex="^x:"), table.filter(regex="^c:"), table["fold"] % 5
    y, predicted = (
        np.log(costs + 1) if isinstance(model, RandomForestRegressor) else costs,
        np.empty(costs.shape),
    )
    with threadpool_limits(1):
        for fold in range(5):
            predicted[folds == fold] = (
                clone(model).fit(X[folds != fold], y[folds != fold]).predict(X[folds == fold])
            )
    return closed_gap_score(costs, predicted)


def costs(n_seeds: int = 3) -> None:
    for label, kind, target in [
        ("AutoLabelRanker on costs", partial(AutoLabelRanker, embedding="cost"), 0.74),
        ("ForestLabelRanker on costs", partial(ForestLabelRanker, embedding="cost"), None),
        ("AutoLabelRanker on ranks", AutoLabelRanker, None),
        ("RandomForestRegressor on log costs", RandomForestRegressor, None),
    ]:
        seeds = range(n_seeds if "on costs" in label else 1)
        gaps = Parallel(-1)(
            delayed(closed_gap)(name, kind(random_state=seed))
            for name in SCENARIOS
            for seed in seeds
        )
        means = np.reshape(gaps, (len(SCENARIOS), -1)).mean(axis=1)
        figures = " ".join(f"{gap:.3f}" for gap in means) + f"; mean {means.mean():.3f}"
        report(label, figures, target and means.mean() >= target)


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(speed, scale, costs)
