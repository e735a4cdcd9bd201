"""Everything that a report knows, for the renderers to lay out. `Report` documents it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from permlearn._consensus.result import ConsensusResult
from permlearn.stats import GroupComparison, ItemComparison


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    table: pd.DataFrame
    headline: str
    notes: list[str]
    method: str
    size: float
    confidence: float
    head_to_head: pd.DataFrame
    title: str = "Consensus ranking"
    unit: str = "ranking"
    consensus: ConsensusResult | None = None
    n_resamples: int = 0
    groups: Mapping[Any, "Contents"] = field(default_factory=dict)
    comparison: GroupComparison | None = None
    group_notes: list[str] = field(default_factory=list)
    item_comparison: ItemComparison | None = None
    coefficients: pd.DataFrame | None = None
    history: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    peaks: pd.DataFrame | None = None
    next_pairs: pd.DataFrame | None = None
    as_of: Any = None
    noun: str = "item"
    scale: str = "logit"
    n_unranked: int = 0
    has_gaps: bool = False
