"""This code against an earlier release, on one thread.

Set PERMLEARN_RELEASE to a folder that holds that release's `permlearn` package:

    pip install --no-deps --target ../release "git+file://$PWD@4f0bdfb"
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import load, permutations, report, report_ratio, run_sections, timed
from scale import table_in

from permlearn.datasets import make_label_ranking
from permlearn.metrics import kendall_tau_score

ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
OURS, RELEASE = ONE_THREAD, ONE_THREAD | {"PYTHONPATH": os.environ["PERMLEARN_RELEASE"]}
WORKER = """
import pickle, sys, time, pathlib, permlearn
path = pathlib.Path(sys.argv[1])
name, options, X, Y, new = pickle.loads(path.read_bytes())
model, start = getattr(permlearn, name)(**options), time.perf_counter()
model.fit(X, Y)
fitted = time.perf_counter()
path.write_bytes(pickle.dumps((model.predict(new), fitted - start, time.perf_counter() - fitted)))
"""


def fit_and_predict(environment: dict[str, str], *job: Any) -> tuple[np.ndarray, float, float]:
    """The predictions, and the seconds to fit and to predict."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job"
        path.write_bytes(pickle.dumps(job))
        subprocess.run([sys.executable, "-c", WORKER, path], env=environment, check=True)
        return pickle.loads(path.read_bytes())


def auto() -> None:
    """Three quarters of the rows train, and the rest test."""
    sets = {n: load(n) for n in ["vowel", "vehicle", "authorship", "cpu-small", "pendigits"]}
    sets["calhousing"] = load("calhousing")
    for n, d, k in [(700, 10, 60), (2300, 24, 20), (4000, 40, 6), (1400, 8, 35)]:
        sets[f"planted, {d} features"] = make_label_ranking(n, d, k, noise=0.3, random_state=1)
    speedups, gains = [], []
    for name, (X, Y) in sets.items():
        test, train = np.split(np.random.default_rng(0).permutation(len(X)), [len(X) // 4])
        job = "AutoLabelRanker", {"random_state": 0}, X[train], Y[train], X[test]
        ours, theirs = (fit_and_predict(side, *job) for side in (OURS, RELEASE))
        tau, old_tau = (kendall_tau_score(Y[test], side[0]) for side in (ours, theirs))
        speedups.append(theirs[1] / ours[1])
        gains.append(tau - old_tau)
        figures = f"{ours[1]:.1f} s, {speedups[-1]:.1f}×; τ {tau:.4f} against {old_tau:.4f}"
        report(f"{name}, {len(train):,} rows of {Y.shape[1]} items", figures)
    speedup, gain = np.exp(np.log(speedups).mean()), np.mean(gains)
    report("Geometric mean", f"{speedup:.1f}×; mean τ {gain:+.4f}", speedup >= 3 and gain >= 0)


def neighbors() -> None:
    X, Y = make_label_ranking(1_100_000, 10, 10, noise=0.1, random_state=0)
    job = "KNeighborsLabelRanker", {}, X[: 10**6], Y[: 10**6], X[10**6 :]
    ours, theirs = (fit_and_predict(side, *job) for side in (OURS, RELEASE))
    assert (ours[0] == theirs[0]).all()
    report_ratio("kNN, 100,000 predictions from 10⁶ rows", ours[2], theirs[2], 3)
    report_ratio("Its fit", ours[1], theirs[1], None)


def reading() -> None:
    """The least of five reads, each in a new process."""
    code = "import sys, time; from permlearn.io import read_rankings; start = time.perf_counter(); "
    code += "print(len(read_rankings(sys.argv[1]).rankings), time.perf_counter() - start)"

    def seconds(environment: dict[str, str], path: Path) -> float:
        output = subprocess.check_output([sys.executable, "-c", code, path], env=environment)
        n_rows, time = map(float, output.split())
        assert n_rows == 10**6
        return time

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rankings.csv"
        for layout in ["ranks", "order", "positions", "long"]:
            table_in(layout, permutations(10**6, 10)).to_csv(path, index=False)
            turns = [[seconds(side, path) for side in (OURS, RELEASE)] for _ in range(5)]
            report_ratio(f"Reading 1,000,000 rankings, {layout}", *np.min(turns, axis=0), 1)


def start_up() -> None:
    def seconds(environment: dict[str, str], flag: str) -> float:
        command = [sys.executable, "-m", "permlearn", flag]
        done, time = timed(lambda: subprocess.run(command, env=environment, capture_output=True))
        assert b"permlearn" in done.stdout
        return time

    for flag in ["--version", "--help"]:
        turns = [[seconds(side, flag) for side in (OURS, RELEASE)] for _ in range(5)]
        report_ratio(f"permlearn {flag}", *np.min(turns, axis=0), 4)


if __name__ == "__main__":
    run_sections(start_up, reading, neighbors, auto)
