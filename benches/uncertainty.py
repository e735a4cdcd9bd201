"""Whether the guarantees, intervals and tests hold their levels, and how long they take."""

import io
import json
import tempfile
import warnings
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import DATA, load, report, run_sections, typical_time
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from permlearn import AutoLabelRanker, ConformalLabelRanker, KNeighborsLabelRanker, LabelRanker
from permlearn._cli import main
from permlearn.io import read_rankings
from permlearn.models import PlackettLuce
from permlearn.stats import compare_groups, compare_items, describe

LEVELS = (0.8, 0.9, 0.95)
# Each race is the items' true scores, the number of rows, and how many items a row ranks.
RACES = {
    "8 items far apart, 100 rankings": (np.linspace(2, 0, 8), 100, 8),
    "8 items in a near dead heat, 100 rankings": (np.linspace(0.05, 0, 8), 100, 8),
    "20 items, 2,000 matches": (np.linspace(2, 0, 20), 2000, 2),
}


def draw(scores: np.ndarray, n_rows: int, length: int, rng: np.random.Generator) -> np.ndarray:
    """Plackett–Luce rankings of `length` random items each, by the Gumbel trick."""
    Y = -(scores + rng.gumbel(size=(n_rows, len(scores))))
    return np.where(rng.random(Y.shape).argsort(axis=1) < length, Y, np.nan)


def is_level(shares: np.ndarray, level: float) -> bool:
    """Whether the mean is at the level, or within 2.5 standard errors below it."""
    return bool(shares.mean() + 2.5 * shares.std() / np.sqrt(len(shares)) >= level)


def conformal(n_splits: int = 30) -> None:
    """Half of the rows train, a sixth calibrate, and a third test."""
    rankers = {
        "default": lambda: AutoLabelRanker(random_state=0),
        "kNN": lambda: make_pipeline(StandardScaler(), KNeighborsLabelRanker()),
        "constant": lambda: LabelRanker(DummyRegressor()),
    }
    for name in ["authorship", "glass", "vehicle", "vowel", "wine"]:
        X, Y = load(name)
        for label, make in rankers.items():
            covered, asserted = np.empty((2, len(LEVELS), n_splits))
            for split in range(n_splits):
                rows = np.random.default_rng(split).permutation(len(X))
                train, held, test = np.split(rows, [len(X) // 2, 2 * len(X) // 3])
                ranker = FrozenEstimator(make().fit(X[train], Y[train]))
                is_wrong = Y[test, :, np.newaxis] > Y[test, np.newaxis]
                for at, level in enumerate(LEVELS):
                    model = ConformalLabelRanker(ranker, confidence=level).fit(X[held], Y[held])
                    pairs = model.predict_partial(X[test])
                    covered[at, split] = 1 - (pairs & is_wrong).any(axis=(1, 2)).mean()
                    asserted[at, split] = pairs.sum() / is_wrong.sum()
            means = zip(covered.mean(axis=1), asserted.mean(axis=1), strict=True)
            figures = " | ".join(f"{coverage:.3f} ({share:.2f})" for coverage, share in means)
            met = all(map(is_level, covered, LEVELS))
            if (name, label) == ("vowel", "default"):
                met &= asserted[1].mean() >= 0.75
            report(f"{name}, {label}: coverage (asserted)", figures, met)


def intervals(n_trials: int = 400) -> None:
    tables = {
        "summary": lambda Y: PlackettLuce().fit(Y).summary(),
        "describe": partial(describe, n_resamples=199, random_state=0),
    }
    for race, (scores, n_rows, length) in RACES.items():
        truth = np.arange(1, len(scores) + 1)
        for name, tabulate in tables.items():
            covered = np.empty((n_trials, len(scores)), bool)
            for trial in range(n_trials):
                table = tabulate(draw(scores, n_rows, length, np.random.default_rng(trial)))
                best, worst = table.sort_index()[["best", "worst"]].to_numpy().T
                covered[trial] = (best <= truth) & (truth <= worst)
            at_once = covered.all(axis=1)
            each = covered.mean(axis=0)
            figures = f"all at once {at_once.mean():.3f}, mean {each.mean():.3f}, "
            figures += f"worst item {each.min():.3f}"
            promised = at_once if name == "summary" else covered.mean(axis=1)
            report(f"{name}, {race}", figures, is_level(promised, 0.95))


def groups(n_trials: int = 4000) -> None:
    """Groups of 60, 40 and 30 rank 8 items. In the planted case, the last swaps two of them."""
    scores = np.linspace(2, 0, 8)
    labels = np.repeat([0, 1, 2], [60, 40, 30])
    is_planted = np.isin(np.arange(8), [1, 6])
    for has_swap in (False, True):
        rejected = np.empty(n_trials, bool)
        items = np.empty((n_trials, 8), bool)
        for trial in range(n_trials):
            Y = draw(scores, len(labels), 8, np.random.default_rng(trial))
            if has_swap:
                Y[-30:, [1, 6]] = Y[-30:, [6, 1]]
            found = compare_groups(Y, labels, n_resamples=199, random_state=trial)
            rejected[trial] = found.pvalue <= 0.05
            items[trial] = found.items["pvalue"] <= 0.05
        is_false = items[:, ~(is_planted & has_swap)].any(axis=1)
        figures = f"rejects {rejected.mean():.3f}, names a wrong item {is_false.mean():.3f}"
        met = is_level(~is_false, 0.95)
        if has_swap:
            figures += f", names both {items[:, is_planted].all(axis=1).mean():.3f}"
            report("compare_groups at 0.05, two items swapped", figures, met)
        else:
            met &= is_level(~rejected, 0.95)
            report("compare_groups at 0.05, no difference", figures, met)


def command_json(*words: object) -> Any:
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(io.StringIO()):
        assert main([*map(str, words), "--json"]) == 0
    return json.loads(output.getvalue())


def prompts(n_trials: int = 100) -> None:
    """The command on an arena whose 13 prompts are put into three categories at random."""
    votes = pd.read_csv(DATA / "models" / "llmfao_crowd.csv.gz")
    codes = pd.factorize(votes["prompt"])[0]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "votes.csv"
        for flags, trials in [([], n_trials), (["--no-cluster"], n_trials // 10)]:
            rejected = np.empty(trials, bool)
            for trial in range(trials):
                category = np.random.default_rng(trial).permutation(codes.max() + 1) % 3
                votes.assign(category=category[codes]).to_csv(path, index=False)
                found = command_json("consensus", path, "--by", "category", *flags)
                rejected[trial] = found["comparison"]["pvalue"] <= 0.05
            met = None if flags else is_level(~rejected, 0.95)
            figures = f"differ in {rejected.sum()} of {trials}"
            report(f"Random categories of prompts {' '.join(flags)}", figures, met)


def items(n_trials: int = 2000) -> None:
    """Equally good methods on data sets, with gaps at random or mostly in a few methods."""
    for n_rows, k, gaps in [(30, 5, 0.3), (12, 10, 0.5), (40, 8, np.linspace(0, 0.85, 8))]:
        rejected, named = np.empty((2, n_trials), bool)
        for trial in range(n_trials):
            rng = np.random.default_rng(trial)
            Y = np.where(rng.random((n_rows, k)) < gaps, np.nan, rng.random((n_rows, k)).round(1))
            with warnings.catch_warnings(action="ignore"):  # Some methods are never scored.
                found = compare_items(Y)
            rejected[trial] = found.pvalue <= 0.05
            named[trial] = found.pvalues.min().min() <= 0.05
        figures = f"rejects {rejected.mean():.3f}, names a pair {named.mean():.3f}"
        what = f"compare_items, {n_rows} × {k}, {np.mean(gaps):.0%} gaps"
        report(what, figures, is_level(~rejected, 0.95) and is_level(~named, 0.95))


def verdicts(n_trials: int = 100) -> None:
    """How often `permlearn evaluate` finds that features of pure noise help."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "noise.csv"
        helped = np.empty(n_trials, bool)
        for trial in range(n_trials):
            rng = np.random.default_rng(trial)
            ranks = draw(np.linspace(1, 0, 4), 100, 4, rng).argsort(axis=1).argsort(axis=1) + 1
            table = pd.DataFrame(ranks, columns=["L1", "L2", "L3", "L4"])
            table.join(pd.DataFrame(rng.normal(size=(100, 3))).add_prefix("x")).to_csv(
                path, index=False
            )
            helped[trial] = command_json("evaluate", path)["verdict"]["beats_consensus"]
    figures = f"in {helped.sum()} of {n_trials}"
    report("evaluate says that noise helps", figures, is_level(~helped, 0.95))


def times() -> None:
    sources = ["TV", "RAD", "NEWSP", "SCIMAG", "WWW", "EDINST"]
    for name, path, options in [
        ("Dublin West", DATA / "preflib" / "00001-00000002.soi", {}),
        ("Eurobarometer", DATA / "rank_inputs" / "eurobarometer55_2.csv", {"columns": sources}),
    ]:
        data = read_rankings(path, **options)
        seconds = typical_time(partial(describe, data.rankings, sample_weight=data.weights))
        report(
            f"describe on {name}, {data.weights.sum():,.0f} rows", f"{seconds:.2f} s", seconds < 10
        )


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="error"):
        run_sections(times, groups, prompts, items, verdicts, intervals, conformal)
