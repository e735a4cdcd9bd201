"""The metrics as scikit-learn scorers."""

from functools import partial
from typing import Any

from sklearn.metrics import make_scorer

from permlearn._stored.format import public
from permlearn._utils.params import check_option
from permlearn.metrics._costs import closed_gap_score, regret
from permlearn.metrics._rows import (
    hamming_distance,
    kendall_distance,
    kendall_tau_score,
    spearman_rho_score,
    tau_x_score,
)
from permlearn.metrics._top_weighted import ap_correlation_score, rank_biased_overlap
from permlearn.metrics._weighted_tau import weighted_tau_score

_SCORERS = {
    "kendall_tau": partial(make_scorer, kendall_tau_score),
    "tau_x": partial(make_scorer, tau_x_score),
    "spearman_rho": partial(make_scorer, spearman_rho_score),
    "ap_correlation": partial(make_scorer, ap_correlation_score),
    "rank_biased_overlap": partial(make_scorer, rank_biased_overlap),
    "weighted_tau": partial(make_scorer, weighted_tau_score),
    "neg_kendall_distance": partial(make_scorer, kendall_distance, greater_is_better=False),
    "neg_hamming_distance": partial(make_scorer, hamming_distance, greater_is_better=False),
    "neg_regret": partial(make_scorer, regret, greater_is_better=False),
    "closed_gap": partial(make_scorer, closed_gap_score),
}


@public("permlearn.metrics")
def get_scorer(name: str) -> Any:
    """A scorer for scikit-learn's ``scoring=``; greater is always better.

    Parameters
    ----------
    name : str
        "kendall_tau", "tau_x", "spearman_rho", "ap_correlation", "rank_biased_overlap",
        "weighted_tau", "neg_kendall_distance", "neg_hamming_distance", "neg_regret" or
        "closed_gap".

    Returns
    -------
    callable
        ``scorer(estimator, X, y)``.

    See Also
    --------
    kendall_tau_score : What the rankers' ``score`` uses.

    Examples
    --------
    >>> get_scorer("tau_x")
    make_scorer(tau_x_score, ...)
    """
    return _SCORERS[check_option(name, "name", _SCORERS)]()
