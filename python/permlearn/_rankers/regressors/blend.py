"""The regressor of `AutoLabelRanker`: a weighted mean of other regressors."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from permlearn._rankers.regressors.base import HeldOut, Regressor
from permlearn._rankers.regressors.members import Member, choose_members
from permlearn._rankers.regressors.mixing import mixing_shares
from permlearn._rankers.targets import Targets
from permlearn._utils.memory import require_memory
from permlearn._utils.typing import Floats
from permlearn.embeddings._pairwise import PairwiseEmbedding

# The shares are fitted on about this many entries of the embedding, or five times as many if some
# are unknown, and on a number of rows within these bounds.
_HELD_OUT_ENTRIES = 500_000
_LEAST_HELD_OUT_ROWS = 200
_MOST_HELD_OUT_ROWS = 4000
# With more rows than this, at most a third are held out, and they are one fold.
_ROWS_TO_SPARE = 3000
# With fewer rows than this there are five folds and not three, so that each holds out less.
_FEW_ROWS = 350
# Peak bytes for each cell of X, from the copies that the members make.
_BYTES_PER_CELL = 56


class Blend(Regressor, stored_as="blend"):
    """It says which rows are held out, and weighs the members by their estimates for those."""

    members: dict[str, Regressor]
    """Those that have any weight."""
    shares: dict[str, Floats]
    """Every member's weight: one for each pair of items, or one for all."""
    scales: dict[str, Floats]
    """For the members that weigh the features: a factor for each."""

    def __init__(self, seed: int, shows_progress: bool) -> None:
        self.seed = seed
        self.shows_progress = shows_progress

    def fit(self, X: Any, targets: Targets, threads: int) -> None:
        require_memory(
            _BYTES_PER_CELL * X.size,
            f"AutoLabelRanker on features of shape {X.shape}",
            "Keep fewer features, or use a ridge or nearest-neighbour ranker.",
        )
        rng = np.random.RandomState(self.seed)
        rows, targets = targets.shuffled_observations(rng)
        X = X[rows]
        if len(targets) < 2:
            raise ValueError("AutoLabelRanker needs two rows with weight; got n_samples=1.")
        forest, members = choose_members(X, targets, rng.randint(2**31))
        held_out = _hold_out(targets)
        require_memory(
            32 * held_out.n_rows * targets.width * (len(members) + 1),
            f"AutoLabelRanker on {targets.rankings.shape[1]:,} items",
            'embedding="position" is narrower.',
        )
        values, weights = targets.embed(slice(held_out.n_rows))
        self.range = targets.extremes()
        self.scales = {}
        fitted = {}
        estimates = []
        for name, member in self._tracked(members):
            features = X
            if member.weighs_features:
                self.scales[name] = np.sqrt(forest.importances * len(forest.importances))
                features = X * self.scales[name]
            fitted[name] = member.build(features)
            own = fitted[name].fit_and_estimate(features, targets, held_out, threads)
            estimates.append(own.clip(*self.range))
        is_pairwise = isinstance(targets.embedding, PairwiseEmbedding)
        shares = mixing_shares(estimates, values, weights, is_pairwise, rng)
        self.shares = dict(zip(members, shares, strict=True))
        self.members = {name: fitted[name] for name in members if self.shares[name].any()}
        self.importances = forest.importances

    def predict(self, X: Any, threads: int) -> Floats:
        low, high = self.range
        total: Any = 0
        for name, member in self.members.items():
            estimates = member.predict(X * self.scales[name] if name in self.scales else X, threads)
            total = total + self.shares[name] * np.minimum(np.maximum(estimates, low), high)
        return np.asarray(total)

    def floats_per_row(self) -> int:
        return max(member.floats_per_row() for member in self.members.values())

    def _tracked(self, members: dict[str, Member]) -> Iterable[tuple[str, Member]]:
        if not self.shows_progress:
            return members.items()
        from rich.console import Console
        from rich.progress import track

        return track(members.items(), "Fitting", console=Console(stderr=True))


def _hold_out(targets: Targets) -> HeldOut:
    n_entries = 5 * _HELD_OUT_ENTRIES if targets.has_unknowns else _HELD_OUT_ENTRIES
    wanted = int(np.clip(n_entries // targets.width, _LEAST_HELD_OUT_ROWS, _MOST_HELD_OUT_ROWS))
    n_rows = len(targets)
    if n_rows > _ROWS_TO_SPARE or n_rows >= 3 * wanted:
        return HeldOut(min(wanted, n_rows // 3))
    return HeldOut(min(wanted, n_rows), min(5 if n_rows < _FEW_ROWS else 3, n_rows))
