"""Scores and coefficients from a long table of races or choices."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from permlearn._core.lists import lists_from_entries
from permlearn._scores.contests import Contests
from permlearn._scores.likelihood import Likelihood
from permlearn._stored.format import public
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.typing import Array, Floats, Ints
from permlearn.models._coding import CovariateCoding, ItemCoding
from permlearn.models._table import Table, as_list
from permlearn.models._table_model import TableModel


class _Entries(NamedTuple):
    """Rows of a table by contest, each contest's best first."""

    table: Table
    contests: Ints
    starts: Ints
    places: Array
    weights: Floats

    def by_contest(self, values: Array, name: str) -> Array:
        """The one value, or row of values, that all the entries of each contest have."""
        own = values[self.starts[:-1]]
        differs = (values != own[self.contests]).reshape(len(values), -1).any(axis=1)
        if differs.any():
            at = int(differs.argmax())
            first = int(self.starts[self.contests[at]])
            raise ValueError(
                f"{name} must be the same throughout a contest, but differs between "
                f"{self.table.row(first)} and {self.table.row(at)}. If those are two contests, add "
                "the column that tells them apart to contest=."
            )
        return np.asarray(own)


@public("permlearn.models")
class RankOrderedLogit(TableModel):
    """Score items and their attributes from races or choices, with a row for each entrant.

    An entrant's score is that of its item, plus the covariates times their coefficients, and each
    contest's ranking follows Plackett–Luce. With one choice in each contest, this is the
    conditional logit. An item that training never saw is predicted as a typical newcomer.

    Parameters
    ----------
    contest : column or list of columns
        What the rows of one race or one choice task share.
    item : column or list of columns, optional
        Who takes part. The scores of several columns, such as driver and constructor, add up.
        Without it only the covariates count, so wholly new alternatives can be ranked.
    covariates : list of columns, default=()
        They vary within a contest, as a price does. Text gets a coefficient for each category
        but the first.
    by_item : list of columns, default=()
        They are constant within a contest, as the chooser's age is. Each gets a coefficient for
        each item, and those sum to 0. The scores are then those at `by_item_means_`.
    time : column, optional
        Dates or numbers. Scores then change over time, each as a random walk.
    cluster : column, optional
        A label that the contests of one respondent share. Errors then allow for those resembling
        each other.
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
    by_item_means_ : ndarray
        The mean of each `by_item` column over the contests.

    See Also
    --------
    BradleyTerry : For matches, with a row for each.
    permlearn.PlackettLuceRanker : For a table with a row for each ranking.

    References
    ----------
    McFadden, "Conditional Logit Analysis of Qualitative Choice Behavior", 1974. Beggs, Cardell and
    Hausman, "Assessing the Potential Demand for Electric Cars", 1981.

    Examples
    --------
    >>> import pandas as pd
    >>> offers = pd.DataFrame({"task": [1, 1, 2, 2, 3, 3, 4, 4], "price": [5, 6, 7, 6, 2, 3, 4, 5]})
    >>> chosen = [1, 0, 0, 1, 1, 0, 0, 1]
    >>> model = RankOrderedLogit("task", covariates=["price"], alpha=0).fit(offers, chosen)
    >>> model.predict_proba(offers[:2]).round(2).tolist()
    [0.75, 0.25]
    """

    _CONSTANT = "it is the same throughout each contest, which suits only by_item="

    def __init__(
        self,
        contest: Any,
        item: Any = None,
        *,
        covariates: Any = (),
        by_item: Any = (),
        time: Hashable = None,
        cluster: Hashable = None,
        alpha: float | str = "auto",
        drift: float | str = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.contest = contest
        self.item = item
        self.covariates = covariates
        self.by_item = by_item
        self.time = time
        self.cluster = cluster
        self.alpha = alpha
        self.drift = drift
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the scores and the coefficients.

        Parameters
        ----------
        X : DataFrame
            A row for each entrant of each contest, in any order.
        y : array-like of shape (n_rows,)
            The rank within the contest, from 1. A tie stands for any order of its members, and a
            row with NaN takes no part. Booleans, or nothing but 0 and 1, mark the chosen.
        sample_weight : array-like of shape (n_rows,), optional
            How many times the row's contest was seen.
        """
        last, self._contest_columns = self._start_fit(), as_list(self.contest)
        if not self._contest_columns:
            raise ValueError("contest must name a column, or a list of them.")
        if not as_list(self.item):
            if as_list(self.by_item) or self.time is not None:
                raise ValueError("by_item= and time= need item=, the column of the items.")
            if not as_list(self.covariates):
                raise ValueError("There is nothing to fit: pass item=, covariates= or both.")
        entries = self._ranked_entries(X, y, sample_weight)
        table = entries.table
        teams = self._learn_items(entries)
        self._covariates = CovariateCoding.learn(table, as_list(self.covariates))
        self._by_item = CovariateCoding.learn(table, as_list(self.by_item))
        self._learn_time(table)
        contests = self._contests(entries, teams)
        if (clusters := self._clusters(table)) is not None:
            clusters = entries.by_contest(clusters, f"Column {self.cluster!r}")
        self._fit_contests(replace(contests, clusters=clusters), False, last)
        self.by_item_means_ = self._fit.slope_means
        return self

    def predict_proba(self, X: Any) -> pd.Series:
        """Each row's chance to come first in its contest.

        Parameters
        ----------
        X : DataFrame
            A row for each entrant of each contest.

        Returns
        -------
        Series
            With the index of `X`.
        """
        scores, contests = self._scores(X)
        worths = np.exp(scores - scores.groupby(contests).transform("max").to_numpy())
        return worths / worths.groupby(contests).transform("sum").to_numpy()

    def predict(self, X: Any) -> pd.Series:
        """Each row's rank in its contest, from 1. Equal scores go to the earlier row.

        Parameters
        ----------
        X : DataFrame
            A row for each entrant of each contest.

        Returns
        -------
        Series
            With the index of `X`.
        """
        scores, contests = self._scores(X)
        return scores.groupby(contests).rank(method="first", ascending=False).astype(np.int64)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the contests that put some entrant before another.

        Parameters
        ----------
        X : DataFrame
            A row for each entrant of each contest.
        y : array-like of shape (n_rows,)
            As in `fit`.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of the row's contest in the mean.
        """
        check_is_fitted(self)
        contests = self._contests(self._ranked_entries(X, y, sample_weight))
        likelihood = Likelihood(contests.lists, contests.weights, None, self._threads)
        values = likelihood.rows(self._fit.forecast(contests), by_entry=True)
        return float(np.average(values, weights=contests.weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _scores(self, X: Any) -> tuple[pd.Series, Ints]:
        """Each row's score, and its contest."""
        check_is_fitted(self)
        table = Table.of(X)
        keys, ones = table.keys(self._contest_columns), np.ones(len(table))
        entries, scores = _sorted_entries(table, keys, ones, ones), np.empty(len(table))
        scores[entries.table.rows] = self._fit.forecast(self._contests(entries))
        return pd.Series(scores, table.frame.index), keys

    def _ranked_entries(self, X: Any, y: Any, sample_weight: Any) -> _Entries:
        table = Table.of(X)
        if y is None:
            raise ValueError("RankOrderedLogit requires y to be passed, but the target y is None.")
        ranks, weights = table.outcomes(y, sample_weight)
        rows = np.flatnonzero(~np.isnan(ranks))
        table, ranks, weights = table.take(rows), ranks[rows], weights[rows]
        if np.isin(ranks, (0, 1)).all():
            ranks = 2 - ranks
        elif ranks.min() < 1:
            raise ValueError(
                f"y holds {ranks.min():g} in {table.row(int(ranks.argmin()))}, but ranks start at "
                "1. Use NaN for a row that takes no part, or only 0 and 1 to mark the chosen."
            )
        keys = table.keys(self._contest_columns)
        by_contest = pd.DataFrame({"rank": ranks, "weight": weights}).groupby(keys)
        highest, lowest = by_contest.max(), by_contest["rank"].min()
        is_used = ((highest["rank"] > lowest) & (highest["weight"] > 0)).to_numpy()
        if not is_used.any():
            raise ValueError(
                "No contest puts one row before another. The rows of a contest must share "
                f"{self.contest!r}, and differ in y."
            )
        rows = np.flatnonzero(is_used[keys])
        keys = (is_used.cumsum() - 1)[keys[rows]]
        return _sorted_entries(table.take(rows), keys, ranks[rows], weights[rows])

    def _learn_items(self, entries: _Entries) -> Array:
        columns = as_list(self.item)
        self._items, teams = ItemCoding.learn(entries.table, columns, entries.contests)
        # Columns such as "player 1" and "player 2" share one set of items. But a driver and a
        # constructor with the same name are different items, which shows when both are in one
        # contest.
        stems = {re.sub(r"[\W_]*(\d+|(?<=[\W_])[a-z])$", "", str(name).lower()) for name in columns}
        if len(stems) > 1:
            keys = entries.contests[:, np.newaxis] * len(self._items.names) + teams
            by_column = [pd.unique(own[has]) for own, has in zip(keys.T, teams.T >= 0, strict=True)]
            if not pd.Index(np.concatenate(by_column)).is_unique:
                self._items, teams = ItemCoding.learn(
                    entries.table, columns, entries.contests, is_prefixed=True
                )
        return teams

    def _contests(self, entries: _Entries, teams: Array | None = None) -> Contests:
        table, columns = entries.table, self._items.columns
        if teams is None:
            teams = self._items.numbers(table) if columns else np.empty((len(table), 0), np.int32)
        covariates, by_item = self._covariates.values(table), self._by_item.values(table)
        if columns:
            table.refuse((teams < 0).all(axis=1), columns[0], "an item")
            _refuse_twins(entries, teams, covariates, columns)
        for name, values in zip(self._by_item.names, by_item.T, strict=True):
            entries.by_contest(values, f"The by_item column {name!r}")
        if (times := self._times(table)) is not None:
            times = entries.by_contest(times, f"Column {self.time!r}")
        weights = entries.by_contest(entries.weights, "sample_weight")
        by_contest = by_item[entries.starts[:-1]], times, weights
        n_items = len(self._items.names)
        return Contests(entries.starts, entries.places, teams, n_items, covariates, *by_contest)


def _sorted_entries(table: Table, contests: Ints, ranks: Floats, weights: Floats) -> _Entries:
    lists = lists_from_entries(contests, np.arange(len(table)), ranks, (contests.max() + 1, 0))
    order = lists.columns
    return _Entries(table.take(order), contests[order], lists.starts, lists.places, weights[order])


def _refuse_twins(
    entries: _Entries, teams: Array, covariates: Floats, columns: list[Hashable]
) -> None:
    """Refuse an item that is in a contest twice, unless a covariate such as its price differs."""
    is_twin = pd.DataFrame(np.column_stack([entries.contests, teams, covariates])).duplicated()
    if is_twin.any():
        at = int(is_twin.argmax())
        names = [
            entries.table.column(name).iloc[[entries.table.rows[at]]].item() for name in columns
        ]
        raise ValueError(
            f"{', '.join(map(repr, names))} (column {', '.join(map(repr, columns))}) is in its "
            f"contest a second time in {entries.table.row(at)}. Leave that row out, or add the "
            "column that tells the two apart to contest= or item=."
        )
