"""Scores and distances between rankings.

The row-by-row metrics take arrays or frames of shape (n_rankings, n_items), or two single rankings,
and return the weighted mean over the rows. Items that `y_true` leaves unranked are dropped from
that row of both, and rows with nothing left to judge are skipped. `y_pred` must rank every item.
`rank_biased_overlap` reads both sides as lists, of any length, and `weighted_tau_score` leaves out
what either side does not rank.
"""

from permlearn.metrics._correlation import correlation
from permlearn.metrics._costs import closed_gap_score, regret
from permlearn.metrics._matrices import pairwise_kendall_distances, pairwise_kendall_tau_b
from permlearn.metrics._rows import (
    hamming_distance,
    kendall_distance,
    kendall_tau_score,
    spearman_rho_score,
    tau_x_score,
)
from permlearn.metrics._scorers import get_scorer
from permlearn.metrics._top_weighted import ap_correlation_score, rank_biased_overlap
from permlearn.metrics._weighted_tau import pairwise_weighted_tau, weighted_tau_score

__all__ = [
    "ap_correlation_score",
    "closed_gap_score",
    "correlation",
    "get_scorer",
    "hamming_distance",
    "kendall_distance",
    "kendall_tau_score",
    "pairwise_kendall_distances",
    "pairwise_kendall_tau_b",
    "pairwise_weighted_tau",
    "rank_biased_overlap",
    "regret",
    "spearman_rho_score",
    "tau_x_score",
    "weighted_tau_score",
]
