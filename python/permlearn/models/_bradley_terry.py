"""Ratings from a table of matches."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from permlearn._scores.next_pairs import next_pairs
from permlearn._scores.objective import is_unpenalised
from permlearn._stored.format import public
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.params import as_generator
from permlearn._utils.typing import Seed
from permlearn.models._matches import MatchCoding, Played
from permlearn.models._table import Table, as_list
from permlearn.models._table_model import TableModel


@public("permlearn.models")
class BradleyTerry(TableModel):
    """Rate players or teams from a table of matches, with covariates, draws, margins and time.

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
        Dates or numbers. Scores then change over time: they drift, and may revert toward the mean.
    margin : column, optional
        The first side's score less the second's. Large wins then count for more, as far as the
        data show that they should. Only `fit` reads it, and a gap leaves the bare result.
    cluster : column, optional
        A label that the matches of one rater or prompt share. Errors then allow for those
        resembling each other.
    alpha : float or "auto", default="auto"
        The prior on the scores, as in `PlackettLuce`. 0 is maximum likelihood.
    drift : float or "auto", default="auto"
        The standard deviation of a score's change in a year, or in one unit if `time` is a number.
        A number means a plain random walk, and "auto" also tunes the rate of reversion.
    warm_start : bool, default=False
        Whether a later `fit` keeps the tuned settings and starts from the last scores. It still
        needs all the rows, which may have new items. Once they have doubled, it tunes again.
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
    reversion_ : float
        The rate at which scores revert toward the mean: exp(−reversion_) of a lead is expected to
        remain after a year, or one unit. It may be 0.
    log_likelihood_ : float
        The weighted total of the results, without the penalty or the margins.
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

    _coding: MatchCoding

    def __init__(
        self,
        first: Any,
        second: Any,
        *,
        covariates: Any = (),
        time: Hashable = None,
        margin: Hashable = None,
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
        self.margin = margin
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
        self._check_params()
        sides = as_list(self.first), as_list(self.second)
        if not all(sides):
            raise ValueError("first and second must each name a column, or a list of them.")
        played = Played.of(X, y, sample_weight)
        coding, contests = MatchCoding.learn(
            played, sides, as_list(self.covariates), self.time, self.margin
        )
        self._clusters = self._read_clusters(played.table)
        is_penalised = not is_unpenalised(self.alpha, played.weights)
        if problem := coding.undetermined(played, contests, is_penalised):
            raise problem.error()
        self._fit_contests(coding, contests, played.tie_sizes)
        self.tie_weights_ = self._fit.tie_weights
        return self

    def predict_proba(self, X: Any) -> pd.DataFrame:
        """The chances of each result, from the first side's point of view.

        With `time`, they allow for how far the scores have reverted by the day, and how unsure
        they are then.

        Parameters
        ----------
        X : DataFrame
            A row for each match.

        Returns
        -------
        DataFrame
            With the columns ``win``, ``draw`` and ``loss``, and the index of `X`.
        """
        check_is_fitted(self)
        return self._coding.chances(self._fit, Table.of(X))

    def predict(self, X: Any) -> pd.Series:
        """The likeliest result of each match, as the first side's share: 1, 0.5 or 0.

        Parameters
        ----------
        X : DataFrame
            A row for each match.
        """
        return self.predict_proba(X).idxmax(axis=1).map({"win": 1.0, "draw": 0.5, "loss": 0.0})

    def next_pairs(
        self, n: int, *, top: int = 1, since: Any = None, random_state: Seed = None
    ) -> pd.DataFrame:
        """The matches that do most to settle which items are the best `top`.

        Groups that never met are joined first. Fit again on all the results after each batch.

        Parameters
        ----------
        n : int
            How many matches. A pair may recur.
        top : int, default=1
            How many of the best items to find. Their order among themselves is not the aim.
        since : date or number, optional
            With `time`, pair only the items that have played since then.
        random_state : int, RandomState or Generator, optional
            Seeds the choice, and which of a pair is first.

        Returns
        -------
        DataFrame
            With the columns ``first`` and ``second``.
        """
        check_is_fitted(self)
        if len(self._coding.items.columns) > 2:
            raise ValueError("next_pairs pairs single items, but this model's sides are teams.")
        standings = self._standings()
        if (is_active := self._active(since)) is not None:
            standings = standings.among(is_active)
        return next_pairs(standings, n, top, as_generator(random_state))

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
        check_is_fitted(self)
        table, shares, weights = Played.of(X, y, sample_weight)
        halves = self._coding.leads(self._fit, table) / 2
        # A win, a draw and a loss weigh exp(lead/2), the tie weight, and exp(−lead/2).
        own = (2 * shares - 1) * halves
        totals = np.logaddexp(halves, -halves)
        if tie_weight := self.tie_weights_.get(2):
            own += (shares == 0.5) * np.log(tie_weight)
            totals = np.logaddexp(totals, np.log(tie_weight))
        return float(np.average(own - totals, weights=weights))
