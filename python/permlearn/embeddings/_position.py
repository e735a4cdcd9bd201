"""A number for each item, which falls with its position."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from permlearn._core.batch import ranks_by_score, tie_spans
from permlearn._core.discounts import named_discount
from permlearn._stored.format import public
from permlearn._utils.memory import row_chunks
from permlearn._utils.params import check_finite, check_option
from permlearn._utils.typing import Array, Floats, Ints
from permlearn.embeddings._base import Embedding


@public("permlearn.embeddings")
class PositionEmbedding(Embedding):
    """The worth of each item's position, φ(σ)ᵢ = u(σ(i)), decoded exactly by a sort.

    It has one column an item and does not depend on their order, so it is the choice for many
    items. With a discount, a ranker learns the top of the list first.

    Parameters
    ----------
    discount : {"linear", "log", "hyperbolic"} or array-like of shape (n_items,), default="linear"
        u(a) = K − a, 1 / log₂(a + 1) or 1 / (a + 1), or numbers that do not rise, best first.
    n_jobs : int, optional
        Unused; it is there so that the embeddings can replace each other.

    See Also
    --------
    KemenyEmbedding : With a column for each pair, which is more accurate for few items.

    Examples
    --------
    >>> PositionEmbedding().transform([[3, 1, 1]])
    array([[0. , 1.5, 1.5]])
    >>> PositionEmbedding().inverse_transform([[0.2, 1.4, 0.9]])
    array([[3, 1, 2]])
    """

    def __init__(self, discount: Any = "linear", n_jobs: int | None = None) -> None:
        self.discount = discount
        self.n_jobs = n_jobs

    def _worths(self, n_items: int) -> Floats:
        if isinstance(self.discount, str):
            name = check_option(self.discount, "discount", ("linear", "log", "hyperbolic"))
            return named_discount(name, n_items)
        worths = check_finite(self.discount, "discount")
        if worths.shape != (n_items,) or (np.diff(worths) > 0).any() or worths[0] == worths[-1]:
            raise ValueError(
                f"discount must be {n_items} numbers, one for each position, that never rise and "
                f"are not all equal; got {self.discount!r}."
            )
        return worths

    def _check_decodable(self, n_items: int) -> None:
        self._worths(n_items)

    def _width(self, n_items: int) -> int:
        return n_items

    def _column_names(self, items: list[str]) -> list[str]:
        return items

    def _fill(self, values: Array, out: Floats, threads: int) -> None:
        worths = self._worths(values.shape[1])
        is_linear = isinstance(self.discount, str) and self.discount == "linear"
        for chunk in row_chunks(len(values), 8 * values.shape[1]):
            ranked = ~np.isnan(values[chunk])
            starts, ends = tie_spans(values[chunk])
            n_ranked = ranked.sum(axis=1)
            part = out[chunk]
            # An unranked item is equally likely to be anywhere.
            part[:] = worths.mean()
            expected = worths
            for count in np.unique(n_ranked[n_ranked > 0])[::-1]:
                expected = _linear_among(worths, count) if is_linear else _among(expected, count)
                cells = ranked & (n_ranked == count)[:, np.newaxis]
                sums = np.append(0, expected.cumsum())
                start = starts[cells]
                end = ends[cells]
                means = (sums[end] - sums[start]) / (end - start)
                part[cells] = np.where(end - start == 1, expected[start], means)

    def _decode(self, vectors: Floats, n_items: int) -> tuple[Ints, Floats]:
        self._worths(n_items)
        return ranks_by_score(vectors), np.empty(0)

    def _item_scores(self, vectors: Floats, n_items: int) -> Floats:
        return vectors


def _linear_among(worths: Floats, count: int) -> Floats:
    """`_among` in closed form: the r-th of k is expected at position r·(K + 1)/(k + 1)."""
    return len(worths) - np.arange(1, count + 1) * (len(worths) + 1) / (count + 1)


def _among(worths: Floats, count: int) -> Floats:
    """The expected worth of the best, second best, … of `count` positions drawn at random.

    The r-th of k is at position p of K with the chance C(p − 1, r − 1)·C(K − p, k − r)/C(K, k).
    Drawing from a draw is drawing from the whole, so `worths` may be this function's own result.
    """
    n_spare = len(worths) - count
    log_factorials = gammaln(np.arange(len(worths)) + 1)
    if n_spare == 0:
        return worths
    expected = np.empty(count)
    skipped = np.arange(n_spare + 1)
    for part in row_chunks(count, 4 * len(skipped)):
        at = np.arange(part.start, part.stop)[:, np.newaxis] + skipped
        # Only the factors that vary with p, since each line is then normalised.
        logs = log_factorials[at] + log_factorials[len(worths) - 1 - at]
        logs -= log_factorials[skipped] + log_factorials[n_spare - skipped]
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        expected[part] = (chances * worths[at]).sum(axis=1) / chances.sum(axis=1)
    return expected
