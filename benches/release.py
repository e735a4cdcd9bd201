"""The rankers against an earlier release, which is installed in the folder PERMLEARN_RELEASE."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import (
    RELEASE,
    in_fresh_process,
    in_release,
    load,
    peak_bytes,
    report,
    report_ratio,
    run_sections,
    timed,
    typical_time,
    typical_times,
)
from scipy.stats import gmean
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import permlearn
from permlearn.datasets import make_label_ranking

KNN_SETS = ["pendigits", "fried", "calhousing", "authorship"]
RANKERS = [name for name in permlearn.__all__ if "Ranker" in name]
# Equally near neighbours, and landmarks, are drawn differently from release to release.
TAU_TOLERANCE = 0.01


def both(measure: Callable[..., Any], *arguments: Any) -> tuple[Any, Any]:
    return in_fresh_process(measure, *arguments), in_release(measure, *arguments)


def fit_and_predict(kind: str, names: list[str], change: str = "") -> np.ndarray:
    """For each data set, the seconds to fit and to predict a tenth, and τ."""
    results = []
    for name in names:
        X, new, Y, truth = train_test_split(*load(name), test_size=0.1, random_state=0)
        rng = np.random.default_rng(0)
        weights = rng.uniform(0.5, 2, len(X)) if change == "weights" else None
        Y = Y // 2 if change == "ties" else Y
        Y = np.where(rng.random(Y.shape) < 0.3, np.nan, Y) if change == "gaps" else Y
        ranker = getattr(permlearn, kind)()
        if "random_state" in ranker.get_params():
            ranker.set_params(random_state=0)

        def work(ranker: Any = ranker, data: Any = (X, Y, weights), new: Any = new) -> None:
            ranker.fit(*data).predict(new)

        with threadpool_limits(1):
            results.append([typical_time(work, 1), ranker.score(new, truth)])
    return np.array(results)


def compare(what: str, kind: str, names: list[str], target: float, change: str = "") -> None:
    ours, theirs = both(fit_and_predict, kind, names, change)
    assert (ours[:, 1] > theirs[:, 1] - TAU_TOLERANCE).all(), (ours, theirs)
    report_ratio(what, gmean(ours[:, 0]), gmean(theirs[:, 0]), target)
    if len(names) > 1:
        report("", " ".join(f"{ratio:.1f}×" for ratio in theirs[:, 0] / ours[:, 0]))


def neighbors() -> None:
    compare("kNN fit and predict", "KNeighborsLabelRanker", KNN_SETS, 3.5)
    compare("Tuning k", "KNeighborsLabelRankerCV", KNN_SETS, 5)


def imperfect() -> None:
    for change in ("weights", "ties", "gaps"):
        for kind in ("KNeighborsLabelRankerCV", "KernelRidgeLabelRankerCV", "AutoLabelRanker"):
            compare(f"{kind} with {change}", kind, ["vehicle"], 1, change)


def tuned_landmarks() -> None:
    compare("Tuned Nyström on pendigits", "KernelRidgeLabelRankerCV", ["pendigits"], 5)


def fit_a_million() -> tuple[float, float, int]:
    X, Y = make_label_ranking(1_010_000, 10, 10, noise=0.1, random_state=0)
    ranker = permlearn.KernelRidgeLabelRanker(random_state=0)
    with threadpool_limits(1):
        seconds = timed(partial(ranker.fit, X[10_000:], Y[10_000:]))[1]
    return seconds, ranker.score(X[:10_000], Y[:10_000]), peak_bytes()


def million() -> None:
    (ours, tau, peak), (theirs, their_tau, _) = both(fit_a_million)
    assert tau > their_tau - 0.002
    report_ratio("One Nyström fit on 10⁶ rows", ours, theirs, 3)
    report("Its peak memory", f"{peak / 1e9:.2f} GB", peak < 1e9)


def predict_one_row() -> dict[str, float]:
    X, Y = load("vehicle")
    frames = pd.DataFrame(X).add_prefix("x"), pd.DataFrame(Y).add_prefix("item")
    times = {}
    for kind in RANKERS:
        for form, (features, ranks) in {"array": (X, Y), "frame": frames}.items():
            with threadpool_limits(1):
                ranker = getattr(permlearn, kind)().fit(features, ranks)
                row = features[:1]
                assert np.array_equal(ranker.predict(row), ranker.predict(features)[:1])
                times[f"{kind}, {form}"] = typical_time(partial(ranker.predict, row), 0.3)
    return times


def one_row() -> None:
    ours, theirs = both(predict_one_row)
    for name in ours:
        report_ratio(f"One row: {name}", ours[name], theirs[name], 6)


def command() -> None:
    survey = Path(__file__).parents[1] / "examples" / "survey.csv"

    def run(path: str, *flags: str) -> bytes:
        line = [sys.executable, "-m", "permlearn", "consensus", str(survey), *flags]
        environment = os.environ | {"PYTHONPATH": path}
        return subprocess.run(line, env=environment, capture_output=True, check=True).stdout

    paths = os.environ.get("PYTHONPATH", ""), RELEASE
    ours, theirs = (json.loads(run(path, "--json"))["order"] for path in paths)
    assert ours == theirs
    report_ratio(
        "permlearn consensus", *typical_times(*(partial(run, path) for path in paths)), 1.5
    )


if __name__ == "__main__":
    if not RELEASE:
        sys.exit(
            "Install a release with `pip install --no-deps --target`, and set PERMLEARN_RELEASE."
        )
    run_sections(neighbors, imperfect, tuned_landmarks, million, one_row, command)
