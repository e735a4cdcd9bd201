"""The flags that name a column: each row's group, its cluster, a covariate or a time."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from permlearn._report.groups import MOST_GROUPS
from permlearn._report.inputs import Sample
from permlearn._tables.names import in_commonest_spelling, name_key
from permlearn.io._cells import show, show_all


def with_clusters(sample: Sample, clusters: pd.Series | None, options: Namespace) -> Sample:
    sample = sample.with_clusters(clusters)
    if options.cluster and sample.count(sample.clusterings[0]) < 2:
        raise ValueError(f"--cluster needs two clusters, but {show(options.cluster)} has one.")
    return sample


def with_labels(
    sample: Sample, clusters: pd.Series | None, features: pd.DataFrame, options: Namespace
) -> Sample:
    if options.cluster and name_key(options.cluster) == name_key(options.by or ""):
        raise ValueError("--by and --cluster must name different columns.")
    sample = with_clusters(sample, clusters, options)
    if options.by is None:
        return sample
    groups = _groups(features[find_column(features, options.by, "--by")], options.missing)
    if not 2 <= (n_groups := groups[sample.is_answer].nunique()) <= MOST_GROUPS:
        raise ValueError(
            f"--by needs 2 to {MOST_GROUPS} groups, but {show(options.by)} has {n_groups:,}."
        )
    return replace(sample, groups=groups)


def find_column(features: pd.DataFrame, name: str, flag: str) -> Any:
    found = [c for c in features if c == name] or [
        c for c in features if name_key(str(c)) == name_key(name)
    ]
    if not found:
        others = f" Those are {show_all(list(map(str, features)))}." if features.shape[1] else ""
        raise ValueError(
            f"{flag} needs a column with one value for each ranking, not {show(name)}.{others}"
        )
    return found[0]


def _groups(column: pd.Series, missing: Iterable[str]) -> pd.Series:
    """Each label in its commonest spelling, or NaN."""
    texts = column.reset_index(drop=True).map(str, na_action="ignore")
    marks = set(map(name_key, missing))
    return in_commonest_spelling(texts.mask(texts.map(name_key, na_action="ignore").isin(marks)))
