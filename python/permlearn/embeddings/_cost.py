"""The one embedding that sees the values, and not only their order."""

import numpy as np

from permlearn._core.batch import count_ranked, has_unranked, ranks_by_score
from permlearn._stored.format import public
from permlearn._utils.params import check_flag
from permlearn._utils.typing import Array, Floats, Ints, Mask
from permlearn.embeddings._base import Embedding

# Rankers square the costs, and add the squares up.
_LARGEST_COST = 1e100


@public("permlearn.embeddings")
class CostEmbedding(Embedding):
    """Each item's cost less the row's mean, decoded by a sort. Smaller is preferred.

    Use it where `y` holds run times, prices or errors, as in algorithm selection. Ranks forget
    whether second place lost by a second or by an hour. Any loss Σ u(position of i) · costᵢ, with a
    falling u, is least on average when the items are sorted by their expected cost. An unknown cost
    (NaN) embeds as 0.

    Parameters
    ----------
    n_jobs : int, optional
        Unused; it is there so that the embeddings can replace each other.
    centre : bool, default=True
        Whether to subtract the row's mean. A ranker turns that off if its costs have gaps, since
        the mean would then depend on which items were measured.
    higher_is_better : bool, default=False
        Whether the values are gains, such as accuracies. They are negated to embed them. A ranker
        then takes gains in `fit` and `score`, and gives gains from `predict_costs`.

    See Also
    --------
    permlearn.metrics.regret, permlearn.metrics.closed_gap_score : Judge predictions by their cost.
    PositionEmbedding : Sees only the order.

    Examples
    --------
    >>> CostEmbedding().transform([[1, 2, 60]])
    array([[-20., -19.,  39.]])
    >>> CostEmbedding().inverse_transform([[5.0, -9.0, 4.0]])
    array([[3, 1, 2]])
    """

    def __init__(
        self, n_jobs: int | None = None, *, centre: bool = True, higher_is_better: bool = False
    ) -> None:
        self.n_jobs = n_jobs
        self.centre = centre
        self.higher_is_better = higher_is_better

    def _check_params(self) -> None:
        super()._check_params()
        check_flag(self.centre, "centre")
        check_flag(self.higher_is_better, "higher_is_better")

    def _width(self, n_items: int) -> int:
        return n_items

    def _column_names(self, items: list[str]) -> list[str]:
        return items

    def _fill(self, values: Array, out: Floats, threads: int) -> None:
        is_known = ~np.isnan(values)
        out[:] = np.where(is_known, values, 0)
        if abs(out).max(initial=0) > _LARGEST_COST:
            raise ValueError(
                f"A cost of {abs(out).max():g} is too large to learn from. Give a failure a finite "
                "penalty, such as ten times the time limit."
            )
        if self.higher_is_better:
            out *= -1
        if self.centre:
            out -= out.sum(axis=1, keepdims=True) / is_known.sum(axis=1, keepdims=True).clip(1)
            out *= is_known

    def _informs(self, values: Array) -> Mask:
        # One cost says something of its item, and equal costs say that the choice matters little.
        return count_ranked(values) > 0

    def _has_unknowns(self, values: Array) -> bool:
        return has_unranked(values)

    def _known(self, values: Array, columns: Array | slice = slice(None)) -> Mask | None:
        return ~np.isnan(values[:, columns]) if has_unranked(values) else None

    def _groups(self, values: Array) -> list[Array]:
        patterns = np.packbits(np.isnan(values), axis=0)
        kinds = np.unique(patterns, axis=1, return_inverse=True)[1].ravel()
        return [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]

    def _decode(self, vectors: Floats, n_items: int) -> tuple[Ints, Floats]:
        return ranks_by_score(-vectors), np.empty(0)

    def _item_scores(self, vectors: Floats, n_items: int) -> Floats:
        return -vectors
