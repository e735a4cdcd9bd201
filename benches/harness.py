"""What the benchmark scripts share: the data folder, timing, and a row of results."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from permlearn.io import read_rankings

DATA = Path(os.environ.get("PERMLEARN_DATA", Path(__file__).parents[2] / "shared" / "data"))
RELEASE = os.environ.get("PERMLEARN_RELEASE", "")
REFERENCE = Path(__file__).parent / "reference"
TABLE_2 = ["authorship", "glass", "iris", "vehicle", "vowel", "wine"]
STANDARD = [*TABLE_2, "bodyfat", "calhousing", "cpu-small", "fried", "pendigits", "wisconsin"]


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The features and ranks of a label ranking benchmark."""
    data = read_rankings(DATA / "label_ranking" / f"{name}.txt")
    return np.ascontiguousarray(data.features), np.ascontiguousarray(data.rankings)


def permutations(n: int, k: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).random((n, k)).argsort(axis=1) + 1


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def typical_time(work: Callable[[], Any], seconds: float = 2) -> float:
    """The median time of the runs that fit in about `seconds`, or that of one."""
    end = time.perf_counter() + seconds
    times = [timed(work)[1]]
    while time.perf_counter() < end:
        times.append(timed(work)[1])
    return float(np.median(times))


def typical_times(*works: Callable[[], Any], turns: int = 5) -> list[float]:
    """Each one's median time. They take turns, so that a slow spell falls on all."""
    rounds = [[typical_time(work, 0.3) for work in works] for _ in range(turns)]
    return list(np.median(rounds, axis=0))


def peak_bytes() -> int:
    """The most memory that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    if sys.platform == "linux":
        # Unlike ru_maxrss, this does not start from the parent's peak.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def release_process() -> ProcessPoolExecutor:
    """A process with the earlier release that is installed in the folder `RELEASE`."""
    pool = ProcessPoolExecutor(1, mp_context=get_context("spawn"))
    sys.path.insert(0, RELEASE)  # It takes over this path when its first task starts it.
    pool.submit(int).result()
    sys.path.remove(RELEASE)
    return pool


def report(what: str, figures: str, met: bool | None = None) -> None:
    verdict = "" if met is None else "  met" if met else "  MISSED"
    print(f"{what:<52} {figures}{verdict}", flush=True)


def report_ratio(what: str, ours: float, peer: float, target: float | None) -> None:
    figures = f"{ours * 1e3:10.3f} ms against {peer * 1e3:10.3f} ms: {peer / ours:7.2f}×"
    if target is None:
        report(what, figures)
    else:
        report(what, f"{figures} (target {target}×)", peer / ours >= target)


def run_sections(*sections: Callable[[], None]) -> None:
    """Run the sections that the command line names, or all of them."""
    by_name = {section.__name__: section for section in sections}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"Unknown section {', '.join(unknown)}; choose from {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
