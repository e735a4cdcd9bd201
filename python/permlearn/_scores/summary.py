"""The table of scores, errors and ranks that every score model gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permlearn._core.batch import as_names, ranks_by_score, show
from permlearn._scores.covariance import Uncertainty
from permlearn._scores.rank_intervals import simultaneous_intervals, single_intervals
from permlearn._utils.params import check_flag, check_option, check_share
from permlearn._utils.typing import Array, Floats, Ints, Mask

# Each scale's centre and unit. A lead of 400 Elo points stands for odds of 10 to 1.
SCALES = {"logit": (0.0, 1.0), "elo": (1000.0, 400 / np.log(10))}


def ranks_of(scores: Floats, shrinkage: float) -> Ints:
    """Rank by score. Scores within the optimiser's error tie, and the earlier column wins.

    `shrinkage` is alpha over the rows' total weight. A penalty that outweighs the data shrinks the
    real differences and that error alike.
    """
    unit = max(abs(scores).max(), 1e-4 / (1 + shrinkage))
    return ranks_by_score((scores / (unit or 1)).round(9))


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
            self.names[at],
            self.scores[at],
            ranks_by_score(-self.ranks[at]),
            self.n_ranked[at],
            np.unique(self.groups[at], return_inverse=True)[1],
            self.uncertainty.map(lambda covariance: covariance.take(at)),
        )

    def summary(
        self, confidence: float, simultaneous: bool, scale: str, anchor: Any
    ) -> pd.DataFrame:
        level = check_share(confidence, "confidence", strictly=True)
        centre, unit = SCALES[check_option(scale, "scale", SCALES)]
        is_simultaneous = check_flag(simultaneous, "simultaneous")
        names = as_names(range(len(self.scores)) if self.names is None else self.names)
        at = None if anchor is None else _find_anchor(names, anchor)
        intervals = simultaneous_intervals if is_simultaneous else single_intervals
        best, worst = intervals(self.scores, self.uncertainty, self.groups, level)
        columns = {
            "score": centre + unit * (self.scores - (0 if at is None else self.scores[at])),
            "standard_error": unit * self.uncertainty.errors(at),
            "rank": self.ranks,
            "best": np.minimum(best, self.ranks),
            "worst": np.maximum(worst, self.ranks),
            "n_ranked": self.n_ranked,
        }
        return pd.DataFrame(columns, names.rename("item")).sort_values("rank")


def _find_anchor(names: pd.Index, anchor: Any) -> int:
    [at] = names.get_indexer(as_names([anchor]))
    if at < 0:
        examples = ", ".join(map(show, names[:5]))
        raise ValueError(f"anchor must name an item, such as {examples}; got {anchor!r}.")
    return int(at)
