"""Ratings from a table of matches."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from permlearn._scores.contests import Contests
from permlearn._scores.davidson import match_chances
from permlearn._stored.format import public
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.typing import Array, Floats
from permlearn.models._coding import CovariateCoding, ItemCoding
from permlearn.models._table import Table, as_list
from permlearn.models._table_model import TableModel


@public("permlearn.models")
class BradleyTerry(TableModel):
    """Rate players or teams from a table of matches, with covariates, draws and time.

    The first side's lead is its score less the second's, plus the covariates times their
    coefficients. The odds that it wins are exp(lead), and draws follow Davidson's model. An item
    that training never saw is predicted as a typical newcomer.

    Parameters
    ----------
    first, second : column or list of columns
        The two sides. With lists they are teams, whose score is the sum of their players'. An
        empty cell is no player.
    covariates : list of columns, default=()
        Numbers from the first side's point of view, such as 1 at home. A constant column measures
        the bias toward the first side.
    time : column, optional
        Dates or numbers. Scores then change over time, each as a random walk.
    cluster : column, optional
        A label that the matches of one rater or prompt share. Errors then allow for those
        resembling each other.
    alpha : float or "auto", default="auto"
        The prior on the scores, as in `PlackettLuce`. 0 is maximum likelihood.
    drift : float or "auto", default="auto"
        The standard deviation of a score's change in a year, or in one unit if `time` is a number.
    warm_start : bool, default=False
        Whether a later `fit` keeps the tuned settings and starts from the last scores. It still
        needs all the rows, which may have new items.
    n_jobs : int, optional
        Threads for the likelihood.

    Attributes
    ----------
    item_names_ : ndarray of shape (n_items,)
        The items, in the order of the following arrays.
    scores_, standard_errors_, ranks_ : ndarray of shape (n_items,)
        As in `summary`. The errors are computed on first use.
    coef_ : ndarray
        The coefficients, in the order of `coefficients`.
    alpha_, opponent_alpha_, drift_ : float
        The prior that was used. `drift_` is 0 without `time`.
    log_likelihood_ : float
        The weighted total, without the penalty.
    n_iter_ : int
        The steps of the last fit.
    tie_weights_ : dict
        Davidson's weight of a draw, under the key 2. It is empty if no match was drawn.

    See Also
    --------
    RankOrderedLogit : For races and choices among more than two.
    permlearn.io.read_matches : Reads such a table from a file.
    permlearn.plot.plot_history : Draws the scores over time.

    References
    ----------
    Bradley and Terry, "Rank Analysis of Incomplete Block Designs", 1952. Coulom, "Whole-History
    Rating: A Bayesian Rating System for Players of Time-Varying Strength", 2008.

    Examples
    --------
    >>> import pandas as pd
    >>> matches = pd.DataFrame({"home": ["a", "a", "b", "b"], "away": ["b", "b", "a", "a"]})
    >>> model = BradleyTerry("home", "away", covariates=["at_home"], alpha=0)
    >>> model = model.fit(matches.assign(at_home=1), [1, 0, 1, 0], sample_weight=[9, 1, 5, 5])
    >>> model.coefficients()[["coefficient", "standard_error"]].round(2)
               coefficient  standard_error
    covariate
    at_home            1.1            0.61
    >>> model.predict_proba(matches[:1].assign(at_home=0)).round(2)
        win  draw  loss
    0  0.75   0.0  0.25
    """

    _CONSTANT = "it is 0 in every match"

    def __init__(
        self,
        first: Any,
        second: Any,
        *,
        covariates: Any = (),
        time: Hashable = None,
        cluster: Hashable = None,
        alpha: float | str = "auto",
        drift: float | str = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.first = first
        self.second = second
        self.covariates = covariates
        self.time = time
        self.cluster = cluster
        self.alpha = alpha
        self.drift = drift
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the scores and the coefficients.

        Parameters
        ----------
        X : DataFrame
            A row for each match, in any order.
        y : array-like of shape (n_matches,), optional
            The first side's share: 1, 0.5 or 0, or booleans. A row with NaN takes no part. By
            default, the first side won.
        sample_weight : array-like of shape (n_matches,), optional
            How many times each row was seen.
        """
        last, first, second = self._start_fit(), as_list(self.first), as_list(self.second)
        if not (first and second):
            raise ValueError("first and second must each name a column, or a list of them.")
        table, shares, weights = _played(X, y, sample_weight)
        self._items, players = ItemCoding.learn(table, first + second, np.arange(len(table)))
        self._n_first, columns = len(first), as_list(self.covariates)
        self._covariates = CovariateCoding.learn(table, columns, takes_categories=False)
        self._by_item = CovariateCoding([], {})
        self._learn_time(table)
        contests = self._contests(table, players, shares, weights)
        has_draws = bool((shares == 0.5).any())
        self._fit_contests(replace(contests, clusters=self._clusters(table)), has_draws, last)
        self.tie_weights_ = {2: self._fit.tie_weight} if has_draws else {}
        return self

    def predict_proba(self, X: Any) -> pd.DataFrame:
        """The chances of each result, from the first side's point of view.

        With `time`, they allow for how unsure the scores are on the day.

        Parameters
        ----------
        X : DataFrame
            A row for each match.

        Returns
        -------
        DataFrame
            With the columns ``win``, ``draw`` and ``loss``, and the index of `X`.
        """
        table = Table.of(X)
        chances = match_chances(self._leads(table), self._fit.tie_weight)
        return pd.DataFrame(np.transpose(chances), table.frame.index, ["win", "draw", "loss"])

    def predict(self, X: Any) -> pd.Series:
        """The likeliest result of each match, as the first side's share: 1, 0.5 or 0.

        Parameters
        ----------
        X : DataFrame
            A row for each match.
        """
        return self.predict_proba(X).idxmax(axis=1).map({"win": 1.0, "draw": 0.5, "loss": 0.0})

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the results.

        If training had no draw, one counts as half a win and half a loss.

        Parameters
        ----------
        X : DataFrame
            A row for each match.
        y : array-like of shape (n_matches,), optional
            As in `fit`.
        sample_weight : array-like of shape (n_matches,), optional
            Each row's weight in the mean.
        """
        table, shares, weights = _played(X, y, sample_weight)
        halves, tie_weight = self._leads(table) / 2, self._fit.tie_weight
        # A win, a draw and a loss weigh exp(lead/2), the tie weight, and exp(−lead/2).
        own, totals = (2 * shares - 1) * halves, np.logaddexp(halves, -halves)
        if tie_weight:
            own += (shares == 0.5) * np.log(tie_weight)
            totals = np.logaddexp(totals, np.log(tie_weight))
        return float(np.average(own - totals, weights=weights))

    def _leads(self, table: Table) -> Floats:
        check_is_fitted(self)
        ones = np.ones(len(table))
        scores = self._fit.forecast(self._contests(table, self._items.numbers(table), ones, ones))
        return scores[::2] - scores[1::2]

    def _contests(self, table: Table, players: Array, shares: Floats, weights: Floats) -> Contests:
        n, sides = len(table), np.split(players, [self._n_first], axis=1)
        self._check_sides(table, players)
        teams = np.full((n, 2, max(side.shape[1] for side in sides)), -1, np.int32)
        teams[:, 0, : sides[0].shape[1]], teams[:, 1, : sides[1].shape[1]] = sides
        # Move empty cells to one end, so that teams of equal size fill the same slots.
        if teams.min() < 0:
            teams = -np.sort(-teams, axis=2)
            teams = teams[:, :, (teams >= 0).any(axis=(0, 1))]
        is_lost = shares == 0
        teams[is_lost] = teams[is_lost, ::-1]
        values = self._covariates.values(table)
        covariates = np.zeros((2 * n, values.shape[1]))
        covariates[2 * np.arange(n) + is_lost] = values
        places = np.ones(2 * n, np.uint32)
        places[1::2] += shares != 0.5
        entries = np.arange(0, 2 * n + 1, 2), places, teams.reshape(2 * n, -1)
        n_items, times = len(self._items.names), self._times(table)
        return Contests(*entries, n_items, covariates, np.empty((n, 0)), times, weights)

    def _check_sides(self, table: Table, players: Array) -> None:
        columns = self._items.columns
        for side in (slice(self._n_first), slice(self._n_first, None)):
            table.refuse((players[:, side] < 0).all(axis=1), columns[side][0], "a player or a team")
        for at in range(1, len(columns)):
            is_same = (players[:, :at] == players[:, [at]]) & (players[:, [at]] >= 0)
            if is_same.any():
                row, other = np.argwhere(is_same)[0]
                name = table.column(columns[at]).iloc[[table.rows[row]]].tolist()[0]
                raise ValueError(
                    f"{name!r} is in both {columns[other]!r} and {columns[at]!r} in "
                    f"{table.row(row)}, but cannot play against itself, or beside itself."
                )


def _played(X: Any, y: Any, sample_weight: Any) -> tuple[Table, Floats, Floats]:
    """The matches that have a result and a weight."""
    table = Table.of(X)
    shares, weights = table.outcomes(np.ones(len(table)) if y is None else y, sample_weight)
    if (is_bad := ~np.isin(shares, (0, 0.5, 1)) & ~np.isnan(shares)).any():
        raise ValueError(
            f"y holds {shares[is_bad][0]:g} in {table.row(int(is_bad.argmax()))}, but must be the "
            "first side's share: 1 for a win, 0.5 for a draw and 0 for a loss. From two columns of "
            "goals, that is (numpy.sign(first - second) + 1) / 2."
        )
    rows = np.flatnonzero(~np.isnan(shares) & (weights > 0))
    if len(rows) == 0:
        raise ValueError("No row of X has a result in y.")
    return table.take(rows), shares[rows], weights[rows]
