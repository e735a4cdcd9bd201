"""Prepares the training rows for the forest and the blend."""

import numpy as np

from permlearn._label_ranking.observations import observe
from permlearn._label_ranking.targets import Targets
from permlearn._utils.typing import Floats

# Rows are held out one at a time, so counts are expanded into repeated rows: about this many at
# most.
_MOST_WRITTEN_OUT = 10_000


def shuffled_observations(
    features: Floats, targets: Targets, rng: np.random.RandomState
) -> tuple[Floats, Targets]:
    """A row for each observation, in random order, with positive weights whose mean is 1."""
    records = observe(features, targets.ranking_codes(), targets.weights).merged()
    rows, weights = records.written_out(_MOST_WRITTEN_OUT)
    order = rng.permutation(len(rows))
    shuffled = Targets(
        targets.embedding, targets.rankings[rows[order]], weights[order] / weights.mean()
    )
    return features[rows[order]], shuffled
