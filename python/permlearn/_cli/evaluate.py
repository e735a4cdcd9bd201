"""`permlearn evaluate`."""

import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from threadpoolctl import threadpool_limits

from permlearn._cli.files import read_training_data
from permlearn._cli.terminal import print_json, print_table, progress_bar
from permlearn._core.checks import check_lists
from permlearn._label_ranking.auto.ranker import AutoLabelRanker
from permlearn._label_ranking.generic import LabelRanker
from permlearn._label_ranking.neighbors import KNeighborsLabelRankerCV
from permlearn._label_ranking.observations import as_numbers, fold_sizes, observe
from permlearn._label_ranking.ridge import KernelRidgeLabelRankerCV
from permlearn._utils.params import are_counts, check_integer
from permlearn._utils.tables import take_rows
from permlearn._utils.typing import Floats
from permlearn.datasets import load_example
from permlearn.io import RankingData
from permlearn.metrics import hamming_distance, kendall_tau_score

_LEAST_ROWS = 4
# On fewer rows, threads cost more than they save.
_ROWS_FOR_THREADS = 500


def _rankers(seed: int) -> Iterator[tuple[str, Any]]:
    # Decoding the mean Kemeny embedding is the Kemeny consensus.
    yield "consensus", LabelRanker(DummyRegressor())
    for name, ranker in [
        ("knn", KNeighborsLabelRankerCV()),
        ("ridge", KernelRidgeLabelRankerCV(random_state=seed)),
    ]:
        for embedding in ("kemeny", "hamming", "lehmer"):
            yield name, clone(ranker).set_params(embedding=embedding)
    yield "auto", AutoLabelRanker(random_state=seed)


def _folds(data: RankingData, options: Namespace) -> list[Floats]:
    """Each fold's test weights, less any fold whose test rows order no pair.

    The observations of a counted row are dealt among the folds, and copies of a row stay together.
    """
    lists = check_lists(data.rankings)
    if not (lists.orders_items() & (data.weights > 0)).any():
        raise ValueError("No row prefers one item to another, so there is nothing to evaluate.")
    seen = observe(as_numbers(data.features), lists.hashes(), data.weights * lists.compares_items())
    if seen.size < _LEAST_ROWS:
        raise ValueError(f"Cross-validation needs {_LEAST_ROWS} rows; got {seen.size}.")
    sizes = fold_sizes(seen.size, check_integer(options.folds, "--folds", 2, seen.size))
    folds = np.zeros((len(sizes), len(lists)))
    folds[:, seen.rows] = seen.deal(sizes, np.random.RandomState(options.seed)) * seen.weights
    folds = folds.round() if are_counts(data.weights) else folds
    return [fold for fold in folds if fold[lists.orders_items()].any()]


def _score(ranker: Any, data: RankingData, held_out: Floats) -> tuple[float, ...]:
    """One fold's τ, Hamming distance and seconds."""
    start, X, Y = time.perf_counter(), data.features, data.rankings
    train, test = np.flatnonzero(held_out < data.weights), np.flatnonzero(held_out)
    ranker.fit(X.iloc[train], take_rows(Y, train), (data.weights - held_out)[train])
    predicted, truth, weights = ranker.predict(X.iloc[test]), take_rows(Y, test), held_out[test]
    scores = (
        metric(truth, predicted, sample_weight=weights)
        for metric in (kendall_tau_score, hamming_distance)
    )
    return *scores, time.perf_counter() - start


def run(options: Namespace) -> None:
    if options.file is None:
        X, Y = load_example()
        data = RankingData(Y, X, np.ones(len(X)))
    else:
        data = read_training_data(options.file, options)
    folds, rankers = _folds(data, options), list(_rankers(options.seed))
    results: list[dict[str, Any]] = []
    is_small = len(data.weights) < _ROWS_FOR_THREADS
    with progress_bar() as progress, threadpool_limits(1 if is_small else None):
        task = progress.add_task("", total=len(rankers) * len(folds))
        for name, ranker in rankers:
            progress.update(task, description=f"{name}, {ranker.embedding}")
            ranker.set_params(n_jobs=1 if is_small else options.jobs)
            scores = []
            for fold in folds:
                scores.append(_score(ranker, data, fold))
                progress.advance(task)
            taus, distances, seconds = np.transpose(scores)
            results.append(
                {
                    "regressor": name,
                    "embedding": ranker.embedding,
                    "tau_mean": taus.mean(),
                    "tau_sd": taus.std(),
                    "hamming_distance": distances.mean(),
                    "seconds": seconds.sum(),
                }
            )
        progress.update(task, description="Cross-validated")

    if options.json:
        print_json({"results": results})
        return
    (n_rows, n_items), n_features = data.rankings.shape, data.features.shape[1]
    print(f"{n_rows} rankings of {n_items} items, {n_features} features, {len(folds)} folds\n")
    cells = ["{regressor}", "{embedding}", "{tau_mean:.3f} ± {tau_sd:.3f}"]
    cells += ["{hamming_distance:.3f}", "{seconds:.2f}"]
    print_table(
        ["regressor", "embedding", "τ ± sd", "Hamming distance", "seconds"],
        ([cell.format(**result) for cell in cells] for result in results),
    )
