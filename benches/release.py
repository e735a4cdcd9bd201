"""The rankers against an earlier release, which is installed in the folder PERMLEARN_RELEASE."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import (
    RELEASE,
    in_fresh_process,
    load,
    peak_bytes,
    release_process,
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
TAU_TOLERANCE = 0.015
cached_load = cache(load)


def both(measure: Callable[..., Any], *arguments: Any) -> tuple[Any, Any]:
    ours = in_fresh_process(measure, *arguments)
    with release_process() as theirs:
        return ours, theirs.submit(measure, *arguments).result()


def in_turns(measure: Callable[..., Any], cases: list[tuple], turns: int) -> np.ndarray:
    """Our median results and the release's, for each case. They take turns, as the load varies."""
    with ProcessPoolExecutor(1, get_context("spawn")) as ours, release_process() as theirs:
        results = [
            [
                [pool.submit(measure, *case).result() for pool in (ours, theirs)]
                for _ in range(turns)
            ]
            for case in cases
        ]
    return np.median(results, axis=1).swapaxes(0, 1)


def fit_and_predict(kind: str, name: str, change: str) -> tuple[float, float]:
    """The seconds to fit and to predict a tenth, and τ."""
    X, new, Y, truth = train_test_split(*cached_load(name), test_size=0.1, random_state=0)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, len(X)) if change == "weights" else None
    Y = Y // 2 if change == "ties" else Y
    Y = np.where(rng.random(Y.shape) < 0.3, np.nan, Y) if change == "gaps" else Y
    ranker = getattr(permlearn, kind)()
    if "random_state" in ranker.get_params():
        ranker.set_params(random_state=0)
    with threadpool_limits(1):
        seconds = typical_time(lambda: ranker.fit(X, Y, weights).predict(new), 0.2)
    return seconds, ranker.score(new, truth)


def compare(
    what: str, kind: str, names: list[str], target: float, change: str = "", turns: int = 5
) -> None:
    ours, theirs = in_turns(fit_and_predict, [(kind, name, change) for name in names], turns)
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
    compare("Tuned Nyström on pendigits", "KernelRidgeLabelRankerCV", ["pendigits"], 5, turns=1)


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


@cache
def fitted(kind: str, form: str) -> tuple[Any, Any]:
    X, Y = cached_load("vehicle")
    if form == "frame":
        X = pd.DataFrame(X).add_prefix("x")
        Y = pd.DataFrame(Y).add_prefix("item")
    ranker = getattr(permlearn, kind)().fit(X, Y)
    assert np.array_equal(ranker.predict(X[:1]), ranker.predict(X)[:1])
    return ranker, X[:1]


def predict_one_row(kind: str, form: str) -> float:
    with threadpool_limits(1):
        ranker, row = fitted(kind, form)
        return typical_time(partial(ranker.predict, row), 0.05)


def one_row() -> None:
    cases = [(kind, form) for kind in RANKERS for form in ("array", "frame")]
    for case, ours, theirs in zip(cases, *in_turns(predict_one_row, cases, 5), strict=True):
        report_ratio(f"One row: {', '.join(case)}", ours, theirs, 6)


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
            "Install a release with `pip install --no-deps --target`, and set PERMLEARN_RELEASE. "
            "The commands of 0.3.0 also need the package `safer` there."
        )
    run_sections(neighbors, imperfect, tuned_landmarks, million, one_row, command)
