"""What a report is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._core.batch import as_names
from permlearn._core.lists import Lists
from permlearn._utils.typing import Array, Floats, Ints, Mask
from permlearn._utils.weights import are_survey_weights, with_mean_one


class Clusters(NamedTuple):
    codes: Ints
    """Equal for the rows of one cluster."""
    name: str | None = None
    """The column that they come from."""


@dataclass(frozen=True)
class Sample:
    lists: Lists
    weights: Floats
    clusterings: Sequence[Clusters] = ()
    """Of several, the one that gives the widest intervals is used."""
    groups: pd.Series | None = None
    n_named: Ints | None = None
    """How many items each row named, if the others were then tied last."""
    is_survey: bool = False
    """Whether each row is one respondent. The weights then have the mean 1."""

    @classmethod
    def weighted(cls, lists: Lists, weights: Floats, kind: str | None) -> "Sample":
        """With counts or survey weights, as `kind` or else their values say."""
        if not are_survey_weights(weights, kind):
            return cls(lists, weights)
        return cls(lists, with_mean_one(weights, lists.compares_items()), is_survey=True)

    @property
    def counts(self) -> Floats:
        """How many people gave each row."""
        return (self.weights > 0).astype(float) if self.is_survey else self.weights

    @property
    def size(self) -> float:
        return float(self.counts @ self.is_answer)

    def units(self, clusters: Clusters | None) -> Ints | None:
        """The codes for a sandwich estimate, which survey weights need even without clusters."""
        if clusters is not None:
            return clusters.codes
        return np.arange(len(self.weights)) if self.is_survey else None

    @cached_property
    def is_answer(self) -> Mask:
        return self.lists.compares_items() & (self.weights > 0)

    def count(self, clusters: Clusters) -> int:
        return len(np.unique(clusters.codes[self.is_answer]))

    def usable_clusterings(self) -> list[Clusters | None]:
        """Those with at least two clusters, the coarsest first; `[None]` if there are none."""
        usable = [one for one in self.clusterings if self.count(one) > 1]
        return [*sorted(usable, key=self.count)] or [None]

    def with_clusters(self, labels: pd.Series | None) -> "Sample":
        """With a file's clusters, which are named after their column."""
        if labels is None:
            return self
        return self.clustered_by(Clusters(pd.factorize(labels)[0], str(labels.name)))

    def clustered_by(self, clusters: Clusters | None) -> "Sample":
        return replace(self, clusterings=[] if clusters is None else [clusters])

    def group(self, rows: Ints) -> "Sample":
        clusterings = [one._replace(codes=one.codes[rows]) for one in self.clusterings]
        n_named = None if self.n_named is None else self.n_named[rows]
        kind = "survey" if self.is_survey else None
        part = Sample.weighted(self.lists.take(rows), self.weights[rows], kind)
        return replace(part, clusterings=clusterings, n_named=n_named)

    def times_named(self) -> pd.Series:
        """By item, how many people name it, and do not just leave it to be last."""
        lists = self.lists
        times: Array = lists.times_ranked(self.counts)
        if self.n_named is not None:
            is_named = (
                np.arange(len(lists.columns)) < (lists.starts[:-1] + self.n_named)[lists.rows]
            )
            times = np.bincount(lists.columns, is_named * self.counts[lists.rows], lists.n_items)
        return pd.Series(times, as_names(lists.item_list()))


@dataclass(frozen=True)
class Settings:
    confidence: float
    rng: np.random.Generator
    n_jobs: int | None
    max_work: float | None = None
    time_limit: float | None = None
    announce: Callable[[str], None] = lambda step: None
    """Called with the name of each step as it starts."""
    share: float = 1.0
    """This report's share of the work budgets, which the groups' reports divide among them."""

    def search_limits(self) -> tuple[float | None, float | None]:
        work = 1.0 if self.max_work is None and self.time_limit is None else self.max_work
        return work and work * self.share, self.time_limit and self.time_limit * self.share
