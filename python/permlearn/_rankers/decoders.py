"""Turns a regressor's estimates into rankings, scores and chances."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from permlearn._core.batch import ranks_by_score
from permlearn._rankers.targets import ratio
from permlearn._scores import davidson
from permlearn._utils.typing import Floats, Ints
from permlearn.embeddings import CostEmbedding, WeakOrderEmbedding
from permlearn.embeddings._base import Embedding
from permlearn.embeddings._pairwise import PairwiseEmbedding
from permlearn.metrics import closed_gap_score, kendall_tau_score, tau_x_score

# No finite sample makes a pair certain, and a log loss must stay finite.
_LEAST_CHANCE = 0.001
# Far less than one vote among thousands, and far more than the rounding to these digits.
_TIE_BREAK = 1e-6
_DIGITS = 12


@dataclass(frozen=True)
class Decoder(ABC):
    n_items: int

    @property
    def width(self) -> int:
        """The length of an estimate."""
        return self.n_items

    @property
    def metric(self) -> Callable[..., float]:
        """What `score` measures."""
        return kendall_tau_score

    @property
    def estimates_pairs(self) -> bool:
        return False

    @abstractmethod
    def decode(self, estimates: Floats) -> tuple[Ints, Floats]:
        """Each estimate's ranking, and the optimality gaps of those that were not proved best."""

    @abstractmethod
    def item_scores(self, estimates: Floats) -> Floats: ...

    def chances(self, estimates: Floats) -> Floats:
        """For each estimate, the K × K chances that i is preferred to j, a tie counting half."""
        return self._preferences(estimates).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)

    def leads(self, estimates: Floats) -> Floats:
        """For each estimate, a K × K table that increases with the evidence that i precedes j."""
        scores = self.item_scores(estimates)
        return scores[:, :, np.newaxis] - scores[:, np.newaxis]

    @abstractmethod
    def _preferences(self, estimates: Floats) -> Floats: ...


@dataclass(frozen=True)
class ScoreDecoder(Decoder):
    """For a Plackett–Luce score for each item."""

    tie_weights: dict[int, float]

    def decode(self, estimates: Floats) -> tuple[Ints, Floats]:
        return ranks_by_score(estimates), np.empty(0)

    def item_scores(self, estimates: Floats) -> Floats:
        return estimates

    def _preferences(self, estimates: Floats) -> Floats:
        return davidson.expected_shares(self.leads(estimates), self.tie_weights)


@dataclass(frozen=True)
class EmbeddingDecoder(Decoder):
    embedding: Embedding
    known_share: Floats | float = 1.0
    """If unranked pairs were regressed as 0, each estimate has shrunk by this factor."""
    sharpness: float = 1.0
    """The factor by which the log odds of the chances are multiplied."""

    @property
    def width(self) -> int:
        return self.embedding._width(self.n_items)

    @property
    def metric(self) -> Callable[..., float]:
        if isinstance(self.embedding, CostEmbedding):
            return closed_gap_score
        return tau_x_score if isinstance(self.embedding, WeakOrderEmbedding) else kendall_tau_score

    @property
    def estimates_pairs(self) -> bool:
        return isinstance(self.embedding, PairwiseEmbedding)

    def decode(self, estimates: Floats) -> tuple[Ints, Floats]:
        return self.embedding._decode(estimates, self.n_items)

    def item_scores(self, estimates: Floats) -> Floats:
        if not self.estimates_pairs:
            return self.embedding._item_scores(estimates, self.n_items)
        return np.asarray((self.chances(estimates).sum(axis=2) - 0.5) / (self.n_items - 1))

    def leads(self, estimates: Floats) -> Floats:
        leads = super().leads(estimates)
        if not isinstance(self.embedding, PairwiseEmbedding):
            return leads
        # Neighbours' votes often tie, and the items' mean scores break those ties. The margins are
        # rounded, so that equal votes stay equal whatever the order of summation.
        return (self.embedding._margins(estimates, self.n_items) + _TIE_BREAK * leads).round(
            _DIGITS
        )

    def _preferences(self, estimates: Floats) -> Floats:
        assert isinstance(self.embedding, PairwiseEmbedding)
        unshrunk = ratio(estimates, np.asarray(self.known_share))
        return sharpened(self.embedding._preferences(unshrunk, self.n_items), self.sharpness)


def sharpened(chances: Floats, sharpness: float) -> Floats:
    if sharpness == 1:
        return chances
    odds_for = chances**sharpness
    return np.asarray(odds_for / (odds_for + (1 - chances) ** sharpness))
