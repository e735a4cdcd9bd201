"""Davidson's model of ties: when it applies, its tie sizes and probabilities, and sampling."""

import numpy as np
from scipy.special import expit

from permlearn._core.lists import Lists
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Floats, Ints

# A row needs a table of its length times the sum of the sizes, here 400 MB and a second.
_MOST_CELLS = 50_000_000
# Ties are draws if at least this share of the rows are matches.
_MATCH_SHARE = 0.9


def choose_ties(ties: str, lists: Lists, weights: Floats | None = None) -> str:
    """Under "auto", a tie is a draw if nearly all rows are matches, or else an unknown order."""
    if ties != "auto":
        return ties
    if lists.rest_last and lists.n_items > 2:
        return "any_order"
    weights = np.ones(len(lists)) if weights is None else weights
    is_match = lists.lengths == 2
    if weights @ is_match < _MATCH_SHARE * (weights @ (lists.lengths >= 2)):
        return "any_order"
    is_drawn = lists.places[lists.starts[:-1][is_match] + 1] == 1
    return "davidson" if is_drawn.any() else "any_order"


def match_chances(leads: Floats, tie_weight: float) -> tuple[Floats, Floats, Floats]:
    """The probabilities of a win, a draw and a loss, in the ratio wᵢ : δ·√(wᵢwⱼ) : wⱼ."""
    # Over wᵢ + wⱼ, the middle term is δ·r / (1 + r²), with r = √(the lesser w / the greater).
    odds = np.exp(-abs(leads) / 2)
    draws = tie_weight * odds / (1 + odds**2)
    return expit(leads) / (1 + draws), draws / (1 + draws), expit(-leads) / (1 + draws)


def expected_shares(leads: Floats, tie_weights: dict[int, float]) -> Floats:
    """The chance of a win, a draw counting half."""
    if 2 not in tie_weights:
        return np.asarray(expit(leads))
    wins, draws, _ = match_chances(leads, tie_weights[2])
    return wins + draws / 2


def tie_sizes(lists: Lists) -> Ints:
    sizes = np.flatnonzero(np.bincount(np.diff(lists.group_bounds())))
    if lists.lengths.max() * sizes.sum() > _MOST_CELLS:
        raise ValueError(
            f'Ties of up to {sizes[-1]:,} items are too large for ties="davidson". If they are the '
            'ends of top-k lists, ties="any_order" is the right model.'
        )
    return sizes[sizes > 1]


def draw(
    scores: Floats, tie_weights: dict[int, float], count: int, rng: np.random.RandomState
) -> Ints:
    ranks = np.zeros((count, len(scores)), dtype=np.int64)
    weights = {1: 1.0} | tie_weights
    for rows in row_chunks(count, (len(scores) + 1) * sum(size + 1 for size in weights)):
        chunk = ranks[rows]
        place = 1
        while (unfinished := np.flatnonzero((chunk == 0).any(axis=1))).size:
            left = np.where(chunk[unfinished] == 0, scores, -np.inf)
            chunk[unfinished] += place * _draw_group(left, weights, rng)
            place += 1
    return ranks


def _draw_group(scores: Floats, weights: dict[int, float], rng: np.random.RandomState) -> Ints:
    """Sample the next tied group of each row: first its size, and then its items one by one."""
    n_rows, k = scores.shape
    # tables[d][t, :, c] is the log of the summed weight of the ways to take c items from t on.
    tables = {size: np.full((k + 1, n_rows, size + 1), -np.inf) for size in weights}
    for size, table in tables.items():
        table[:, :, 0] = 0
        for t in reversed(range(k)):
            taking = scores[:, [t]] / size + table[t + 1, :, :-1]
            table[t, :, 1:] = np.logaddexp(table[t + 1, :, 1:], taking)
    totals = np.array([np.log(weights[size]) + table[0, :, -1] for size, table in tables.items()])
    chosen = (totals + rng.gumbel(size=totals.shape)).argmax(axis=0)
    is_drawn = np.zeros(scores.shape, dtype=np.int64)
    for number, (size, table) in enumerate(tables.items()):
        rows = np.flatnonzero(chosen == number)
        needed = np.full(len(rows), size)
        for t in range(k):
            skipping = np.exp(table[t + 1, rows, needed] - table[t, rows, needed])
            is_drawn[rows, t] = rng.random_sample(len(rows)) >= skipping
            needed -= is_drawn[rows, t]
    return is_drawn
