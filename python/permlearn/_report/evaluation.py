"""Cross-validates the label rankers and a constant baseline."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GroupKFold

from permlearn._rankers.auto import AutoLabelRanker
from permlearn._rankers.forest import ForestLabelRanker
from permlearn._rankers.generic import LabelRanker
from permlearn._rankers.neighbors import KNeighborsLabelRankerCV
from permlearn._rankers.observations import as_numbers, fold_sizes, observe
from permlearn._rankers.ridge import KernelRidgeLabelRankerCV
from permlearn._report.inputs import Sample
from permlearn._utils.params import are_counts, check_integer
from permlearn._utils.tables import take_rows
from permlearn._utils.typing import Floats
from permlearn.metrics import closed_gap_score, hamming_distance, kendall_tau_score, regret

_LEAST_ROWS = 4


@dataclass(frozen=True)
class Trial:
    """One ranker over all the folds."""

    regressor: str
    embedding: str
    folds: pd.DataFrame
    """A row for each fold, with its measures."""
    closed_gap: float | None
    """Pooled over all held-out rows, since within one fold the best single item may have no regret.
    """
    importances: pd.Series | None
    ignored: list[Any]

    def record(self) -> dict[str, Any]:
        means = self.folds.mean().to_dict()
        costs = (
            {}
            if self.closed_gap is None
            else {"regret": means["regret"], "closed_gap": self.closed_gap}
        )
        return {
            "regressor": self.regressor,
            "embedding": self.embedding,
            "tau_mean": means["tau"],
            "tau_sd": float(self.folds["tau"].std(ddof=0)),
            "hamming_distance": means["hamming_distance"],
            "seconds": float(self.folds["seconds"].sum()),
        } | costs

    @property
    def merits(self) -> Floats:
        """The measure that the verdict uses, for each fold. Larger is better."""
        return np.asarray(self.folds["tau"] if self.closed_gap is None else -self.folds["regret"])


def rankers(seed: int, on_costs: bool) -> Iterator[tuple[str, Any]]:
    """The constant ranking comes first: decoding the mean Kemeny embedding is the consensus."""
    embeddings = ["cost"] if on_costs else ["kemeny", "hamming", "lehmer"]
    yield "consensus", LabelRanker(DummyRegressor(), embedding=embeddings[0])
    for name, ranker in [
        ("knn", KNeighborsLabelRankerCV()),
        ("ridge", KernelRidgeLabelRankerCV(random_state=seed)),
    ]:
        for embedding in embeddings:
            yield name, clone(ranker).set_params(embedding=embedding)
    yield "forest", ForestLabelRanker(embedding=embeddings[0], random_state=seed)
    yield "auto", AutoLabelRanker(embedding=embeddings[0], random_state=seed)


def make_folds(X: pd.DataFrame, sample: Sample, n_folds: int, seed: int) -> list[Floats]:
    """Each fold's test weights. Folds whose test rows order no pair are dropped.

    A cluster stays in one fold, and so do copies of a row. Otherwise a row's count is split among
    the folds.
    """
    lists = sample.lists
    weights = sample.weights * sample.is_answer
    if not weights[lists.orders_items()].any():
        raise ValueError("No row prefers one item to another, so there is nothing to evaluate.")
    seen = observe(as_numbers(X), lists.hashes().take, weights)
    if seen.size < _LEAST_ROWS:
        raise ValueError(f"Cross-validation needs {_LEAST_ROWS} rows; got {seen.size}.")
    n_folds = check_integer(n_folds, "--folds", 2, seen.size)
    if (clusters := sample.usable_clusterings()[0]) is None:
        folds = np.zeros((n_folds, len(lists)))
        shares = seen.split(fold_sizes(seen.size, n_folds), np.random.RandomState(seed))
        folds[:, seen.rows] = shares * seen.weights
        folds = folds.round() if are_counts(weights) else folds
    else:
        folds = np.zeros((min(n_folds, sample.count(clusters)), len(lists)))
        splitter = GroupKFold(len(folds), shuffle=True, random_state=seed)
        for fold, (_, test) in zip(
            folds, splitter.split(seen.rows, groups=clusters.codes[seen.rows]), strict=True
        ):
            fold[seen.rows[test]] = seen.weights[test]
    return [fold for fold in folds if fold[lists.orders_items()].any()]


def cross_validate(
    name: str,
    ranker: Any,
    X: pd.DataFrame,
    Y: Any,
    weights: Floats,
    folds: list[Floats],
    advance: Callable[[], None],
) -> Trial:
    metrics = {"tau": kendall_tau_score, "hamming_distance": hamming_distance}
    metrics |= {"regret": regret} if ranker.embedding == "cost" else {}
    measures = []
    held_out = []
    importances = []
    for fold in folds:
        start = time.perf_counter()
        train = np.flatnonzero(fold < weights)
        test = np.flatnonzero(fold)
        ranker.fit(X.iloc[train], take_rows(Y, train), (weights - fold)[train])
        truth = take_rows(Y, test)
        predicted = ranker.predict(X.iloc[test])
        scores = {
            key: metric(truth, predicted, sample_weight=fold[test])
            for key, metric in metrics.items()
        }
        measures.append(scores | {"seconds": time.perf_counter() - start})
        held_out.append((truth, predicted, fold[test]))
        if hasattr(ranker, "feature_importances_"):
            importances.append(ranker.feature_importances_)
        advance()
    closed_gap = None
    if "regret" in metrics:
        costs, ranks, counts = map(np.concatenate, zip(*held_out, strict=True))
        closed_gap = closed_gap_score(costs, ranks, sample_weight=counts)
    shares = pd.Series(np.mean(importances, axis=0), X.columns) if importances else None
    ignored = getattr(ranker, "ignored_features_", [])
    return Trial(name, ranker.embedding, pd.DataFrame(measures), closed_gap, shares, ignored)


def gain_over(trial: Trial, baseline: Trial) -> tuple[float, float]:
    """The mean gain in a fold, and the margin of its 95% interval.

    Folds share most of their training rows, so their variance is too small. Nadeau and Bengio
    (2003) correct for that by adding the ratio of test rows to training rows, 1/(k − 1), to 1/k.
    """
    gains = trial.merits - baseline.merits
    k = len(trial.folds)
    if k < 2:
        return float(gains.mean()), np.inf
    error = np.sqrt(gains.var(ddof=1) * (1 / k + 1 / (k - 1)))
    return float(gains.mean()), float(stdtrit(k - 1, 0.975) * error)
