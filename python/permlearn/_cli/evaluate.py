"""`permlearn evaluate`."""

import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from permlearn._cli.files import read_training_data
from permlearn._cli.terminal import print_json, print_table, progress_bar
from permlearn._core.checks import check_lists
from permlearn._label_ranking.auto.features import FeatureEncoder
from permlearn._label_ranking.auto.ranker import AutoLabelRanker
from permlearn._label_ranking.generic import LabelRanker
from permlearn._label_ranking.neighbors import KNeighborsLabelRankerCV
from permlearn._label_ranking.ridge import KernelRidgeLabelRankerCV
from permlearn._utils.params import check_integer
from permlearn._utils.tables import take_rows
from permlearn._utils.typing import Array
from permlearn.datasets import load_example
from permlearn.io._read import RankingData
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


def _folds(data: RankingData, options: Namespace) -> list[tuple[Array, Array]]:
    """Shuffled folds, less any whose test rows order no pair."""
    if len(data.weights) < _LEAST_ROWS:
        raise ValueError(f"Cross-validation needs {_LEAST_ROWS} rows; got {len(data.weights)}.")
    n_folds = check_integer(options.folds, "--folds", 2, len(data.weights))
    orders_a_pair = check_lists(data.rankings).orders_items() & (data.weights > 0)
    if not orders_a_pair.any():
        raise ValueError("No row prefers one item to another, so there is nothing to evaluate.")
    folds = KFold(n_folds, shuffle=True, random_state=options.seed).split(data.weights)
    return [(train, test) for train, test in folds if orders_a_pair[test].any()]


def _score(ranker: Any, data: RankingData, train: Array, test: Array) -> tuple[float, ...]:
    """One fold's τ, Hamming distance and seconds."""
    start, X, Y = time.perf_counter(), data.features, data.rankings
    seen, new = X.iloc[train], X.iloc[test]
    if not isinstance(ranker, AutoLabelRanker):
        encoder = FeatureEncoder().fit(seen)
        seen, new = encoder.transform(seen), encoder.transform(new)
    predicted = ranker.fit(seen, take_rows(Y, train), data.weights[train]).predict(new)
    truth, weights = take_rows(Y, test), data.weights[test]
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
            for train, test in folds:
                scores.append(_score(ranker, data, train, test))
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
