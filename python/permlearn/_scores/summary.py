"""The tables of scores and of coefficients that every score model gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permlearn._core.batch import as_names, ranks_by_score, show
from permlearn._scores.covariance import Uncertainty
from permlearn._scores.rank_intervals import (
    chances_of_first,
    simultaneous_intervals,
    single_intervals,
    t_quantile,
    t_tail,
)
from permlearn._utils.params import check_flag, check_option, check_share
from permlearn._utils.typing import Array, Floats, Ints, Mask

# Each scale's centre and unit. A lead of 400 Elo points stands for odds of 10 to 1.
SCALES = {"logit": (0.0, 1.0), "elo": (1000.0, 400 / np.log(10))}
# Scores tie if they agree to this many digits of the largest one. If all are below the least scale,
# the digits are of that, so that scores which are 0 but for rounding error tie too.
_TIE_DIGITS = 9
_LEAST_SCALE = 1e-4


def ranks_of(scores: Floats, shrinkage: float) -> Ints:
    """Rank by score. Scores within the optimiser's error tie, and the earlier column wins.

    `shrinkage` is alpha over the rows' total weight. A penalty that outweighs the data shrinks the
    real differences and that error alike.
    """
    unit = max(abs(scores).max(), _LEAST_SCALE / (1 + shrinkage))
    return ranks_by_score((scores / (unit or 1)).round(_TIE_DIGITS))


@dataclass(frozen=True)
class Standings:
    names: Any
    scores: Floats
    ranks: Ints
    n_ranked: Floats
    groups: Array
    uncertainty: Uncertainty

    def among(self, is_kept: Mask) -> "Standings":
        """Some of the items, with the same scores, ranked among themselves."""
        at = np.flatnonzero(is_kept)
        return Standings(
            self.index[at],
            self.scores[at],
            ranks_by_score(-self.ranks[at]),
            self.n_ranked[at],
            np.unique(self.groups[at], return_inverse=True)[1],
            self.uncertainty.map(lambda covariance: covariance.take(at)),
        )

    def find(self, anchor: Any) -> int | None:
        if anchor is None:
            return None
        [at] = self.index.get_indexer(as_names([anchor]))
        if at < 0:
            examples = ", ".join(map(show, self.index[:5]))
            raise ValueError(f"anchor must name an item, such as {examples}; got {anchor!r}.")
        return int(at)

    def chances_of_first(self) -> pd.Series:
        """By item. Each group's add up to 1."""
        chances = chances_of_first(self.scores, self.uncertainty, self.groups)
        return pd.Series(chances, self.index)

    def summary(
        self,
        confidence: float,
        simultaneous: bool,
        scale: str = "logit",
        anchor: Any = None,
        is_ranked: Mask | None = None,
    ) -> pd.DataFrame:
        """The table of the items that `is_ranked` marks, or of all. Any item may be the anchor."""
        level = check_share(confidence, "confidence", strictly=True)
        centre, unit = SCALES[check_option(scale, "scale", SCALES)]
        is_simultaneous = check_flag(simultaneous, "simultaneous")
        at = self.find(anchor)
        kept = slice(None) if is_ranked is None else is_ranked
        ranked = self if is_ranked is None else self.among(is_ranked)
        intervals = simultaneous_intervals if is_simultaneous else single_intervals
        best, worst = intervals(ranked.scores, ranked.uncertainty, ranked.groups, level)
        columns = {
            "score": centre + unit * (ranked.scores - (0 if at is None else self.scores[at])),
            "standard_error": unit * self.uncertainty.errors(at)[kept],
            "rank": ranked.ranks,
            "best": np.minimum(best, ranked.ranks),
            "worst": np.maximum(worst, ranked.ranks),
            "n_ranked": ranked.n_ranked,
        }
        return pd.DataFrame(columns, ranked.index).sort_values("rank")

    @property
    def index(self) -> pd.Index:
        names = range(len(self.scores)) if self.names is None else self.names
        return as_names(names).rename("item")


def coefficient_table(
    names: list[Any], values: Floats, uncertainty: Uncertainty, confidence: float
) -> pd.DataFrame:
    tail = (1 - check_share(confidence, "confidence", strictly=True)) / 2
    errors = uncertainty.errors()
    half_widths = -t_quantile(uncertainty.freedom, tail) * errors
    columns = {
        "coefficient": values,
        "standard_error": errors,
        "low": values - half_widths,
        "high": values + half_widths,
        "pvalue": 2 * t_tail(uncertainty.freedom, abs(values) / errors),
    }
    return pd.DataFrame(columns, as_names(names).rename("covariate"))
