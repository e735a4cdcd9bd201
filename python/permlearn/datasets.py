"""Example and synthetic rankings."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

from permlearn._core.batch import dense_ranks
from permlearn._core.checks import check_rankings
from permlearn._utils.memory import require_memory
from permlearn._utils.params import as_random_state, check_integer, check_number
from permlearn._utils.typing import Floats, Ints, Seed
from permlearn.embeddings import LehmerEmbedding

__all__ = ["load_example", "make_label_ranking", "make_mallows"]


def _require_room(n_rows: int, n_columns: int) -> None:
    what = f"Drawing {n_rows:,} rows of {n_columns:,} columns"
    require_memory(32 * n_rows * n_columns, what, "Draw them in batches.")


def make_mallows(
    n_rankings: int,
    n_items: int,
    *,
    dispersion: float,
    center: Any = None,
    random_state: Seed = None,
) -> Ints:
    """Draw rankings with probability proportional to ``dispersion ** distance`` from a centre.

    Parameters
    ----------
    n_rankings, n_items : int
        The numbers of rows and of columns.
    dispersion : float
        From 0, where every ranking is the centre, to 1, where all are equally likely. The distance
        is the number of discordant pairs.
    center : array-like of shape (n_items,), optional
        A full ranking, as ranks. By default 1, 2, …, `n_items`.
    random_state : int, RandomState or Generator, optional
        Seeds the draws.

    Returns
    -------
    ndarray of shape (n_rankings, n_items)

    See Also
    --------
    permlearn.models.Mallows : Fits this model.
    make_label_ranking : Rankings that depend on features.

    References
    ----------
    Mallows, "Non-Null Ranking Models. I", 1957.

    Examples
    --------
    >>> make_mallows(2, 3, dispersion=0, center=[3, 1, 2])
    array([[3, 1, 2],
           [3, 1, 2]])
    """
    shape = check_integer(n_rankings, "n_rankings", 1), check_integer(n_items, "n_items", 2)
    if check_number(dispersion, "dispersion") > 1:
        raise ValueError(f"dispersion must be from 0 to 1; got {dispersion!r}.")
    _require_room(*shape)
    # The Lehmer digits sum to the distance, so they are independent truncated geometric variables.
    uniform = as_random_state(random_state).random_sample(shape)
    n_values = np.arange(n_items) + 1
    if dispersion in (0, 1):
        digits = uniform * n_values * dispersion
    else:
        rate = np.log(dispersion)
        digits = np.log1p(uniform * np.expm1(rate * n_values)) / rate
    ranks = LehmerEmbedding().inverse_transform(np.floor(digits))
    if center is None:
        return np.asarray(ranks)
    centre = check_rankings(center, "center", allow_single=True)
    if centre.values.shape != (1, n_items):
        raise ValueError(f"center must be one ranking of {n_items} items; got {np.shape(center)}.")
    centre.require_full("make_mallows")
    return np.asarray(ranks.take(dense_ranks(centre.values)[0] - 1, axis=1))


def make_label_ranking(
    n_samples: int = 100,
    n_features: int = 10,
    n_items: int = 5,
    *,
    noise: float = 0.1,
    random_state: Seed = None,
) -> tuple[Floats, Ints]:
    """Draw Gaussian features, and rank the items by noisy linear utilities of them.

    Parameters
    ----------
    n_samples, n_features, n_items : int
        The numbers of rows, of columns in `X`, and of columns in `Y`.
    noise : float, default=0.1
        The standard deviation of the noise on each utility, whose own is 1 on average.
    random_state : int, RandomState or Generator, optional
        Seeds the draws.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        Independent standard normal features.
    Y : ndarray of shape (n_samples, n_items)
        Full rankings, as positions from 1.

    See Also
    --------
    make_mallows : Rankings without features.
    load_example : A small real data set.

    Examples
    --------
    >>> X, Y = make_label_ranking(50, 4, 3, noise=0.1, random_state=0)
    >>> X.shape, Y.shape
    ((50, 4), (50, 3))
    """
    n_columns = check_integer(n_features, "n_features", 1) + check_integer(n_items, "n_items", 2)
    _require_room(check_integer(n_samples, "n_samples", 1), n_columns)
    rng = as_random_state(random_state)
    slopes = rng.standard_normal((n_features, n_items))
    X = rng.standard_normal((n_samples, n_features))
    utilities = X @ slopes / np.sqrt((slopes**2).sum(axis=0).mean())
    utilities += check_number(noise, "noise") * rng.standard_normal(utilities.shape)
    return X, dense_ranks(-utilities)


def load_example() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load 178 wines, each with three cultivars ranked by naive Bayes probability.

    The features are the UCI wine data that scikit-learn ships. The standard label ranking
    benchmarks were made from classification data in the same way.

    Returns
    -------
    X : DataFrame of shape (178, 13)
        Chemical measurements, unscaled. The rows are sorted by cultivar, so shuffle any folds.
    Y : DataFrame of shape (178, 3)
        Full rankings, as positions from 1.

    See Also
    --------
    make_label_ranking : Synthetic data of any size.
    permlearn.io.read_rankings : Reads your own data.

    Examples
    --------
    >>> X, Y = load_example()
    >>> Y.head(1)
       class_0  class_1  class_2
    0        1        2        3
    """
    wine = load_wine(as_frame=True)
    log_probabilities = GaussianNB().fit(wine.data, wine.target).predict_log_proba(wine.data)
    return wine.data, pd.DataFrame(dense_ranks(-log_probabilities), columns=wine.target_names)
