"""Text as a feature: routing real prompts, and time and memory on many rows."""

from functools import partial

import numpy as np
import pandas as pd
from harness import DATA, in_fresh_process, peak_bytes, report, run_sections, timed
from sklearn.model_selection import KFold, cross_val_predict
from threadpoolctl import threadpool_limits

from permlearn import AutoLabelRanker
from permlearn.metrics import closed_gap_score


def routing() -> None:
    """3-fold, pooled, as a mean over three ways to split."""
    table = pd.read_csv(DATA / "algorithm_selection" / "mmlu-routing.csv.gz")
    prompts = table[["prompt"]]
    costs = table.filter(regex="^c:").to_numpy()
    router = AutoLabelRanker(embedding="cost", random_state=0)
    gaps = []
    for seed in range(3):
        folds = KFold(3, shuffle=True, random_state=seed)
        gaps.append(closed_gap_score(costs, cross_val_predict(router, prompts, costs, cv=folds)))
    figures = " ".join(f"{gap:.3f}" for gap in gaps) + f"; mean {np.mean(gaps):.3f}"
    report("Closed gap from the prompts alone", figures, np.mean(gaps) >= 0.13)


def fit_planted(n_rows: int) -> tuple[float, float, int]:
    """Texts of 60 words with Zipf's frequencies. Ten of the words tell the topic."""
    rng = np.random.default_rng(0)
    topics = rng.integers(3, size=n_rows + 1000)
    words = rng.zipf(1.2, (len(topics), 60)) % 50_000
    words[:, :10] = words[:, :10] % 300 + 50_000 + 300 * topics[:, np.newaxis]
    X = pd.DataFrame({"prompt": [" ".join(f"w{word}" for word in row) for row in words]})
    costs = 1 - np.eye(3)[topics] + rng.normal(0, 0.1, (len(topics), 3))
    router = AutoLabelRanker(embedding="cost", random_state=0)
    with threadpool_limits(1):
        seconds = timed(partial(router.fit, X[:n_rows], costs[:n_rows]))[1]
    return seconds, router.score(X[n_rows:], costs[n_rows:]), peak_bytes()


def scale() -> None:
    few_seconds = in_fresh_process(fit_planted, 10_000)[0]
    seconds, gap, peak = in_fresh_process(fit_planted, 100_000)
    assert gap > 0.9
    growth = seconds / few_seconds
    figures = f"{seconds:.1f} s, {growth:.1f}× the time of 10,000; {peak / 1e9:.2f} GB"
    report("AutoLabelRanker on 100,000 texts", figures, peak < 2e9 and growth < 12)


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(routing, scale)
