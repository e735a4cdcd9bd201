"""The columns of a file that say which group, and which cluster, each row is in."""

import re
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from permlearn._report.groups import MOST_GROUPS
from permlearn._report.inputs import Clusters, Sample
from permlearn._tables.cells import Cells
from permlearn._tables.headings import heading_words
from permlearn._tables.kinds import is_free_text
from permlearn._tables.names import in_commonest_spelling, name_key
from permlearn.io._cells import show, show_all

# Headings such as "rater" or "prompt_id": who gave a ranking, or what it is about.
_CLUSTER_NAME = re.compile(
    "(prompt|question|worker|respondent|rater|annotator|labell?er|judge|assessor|reviewer|"
    "participant|panell?ist|user|voter)(id|uid|no|num|number|name)?"
)


def with_labels(sample: Sample, features: pd.DataFrame, options: Namespace) -> Sample:
    sample = replace(sample, clusterings=find_clusters(sample, features, options))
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


def find_clusters(sample: Sample, features: pd.DataFrame, options: Namespace) -> list[Clusters]:
    """The column that the user names, or else those that are named like clusters and repeat."""
    by = name_key(getattr(options, "by", None) or "")
    if options.cluster is False:
        return []
    if options.cluster is not None:
        if name_key(options.cluster) == by:
            raise ValueError("--by and --cluster must name different columns.")
        clusters = _clusters(features[find_column(features, options.cluster, "--cluster")])
        if sample.count(clusters) < 2:
            raise ValueError(f"--cluster needs two clusters, but {show(options.cluster)} has one.")
        return [clusters]
    found = [
        _clusters(features[name])
        for name in features
        if _CLUSTER_NAME.fullmatch("".join(heading_words(str(name))))
        and name_key(name) != by
        and not (options.command == "evaluate" and is_free_text(Cells(features[name])))
    ]
    return [clusters for clusters in found if 1 < sample.count(clusters) < sample.is_answer.sum()]


def _clusters(column: pd.Series) -> Clusters:
    """A row with no label is a cluster of its own."""
    codes = pd.factorize(column)[0]
    codes = np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
    return Clusters(codes, str(column.name))


def _groups(column: pd.Series, missing: Iterable[str]) -> pd.Series:
    """Each label in its commonest spelling, or NaN."""
    texts = column.reset_index(drop=True).map(str, na_action="ignore")
    marks = set(map(name_key, missing))
    return in_commonest_spelling(texts.mask(texts.map(name_key, na_action="ignore").isin(marks)))
