"""Scores and coefficients from a long table of races or choices."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import as_names, ranks_by_score
from permlearn._scores.contests import Contests
from permlearn._scores.covariance import Uncertainty
from permlearn._scores.fitting import FitOptions
from permlearn._scores.likelihood import Likelihood, chances_of_winning
from permlearn._scores.objective import is_unpenalised
from permlearn._scores.summary import Standings
from permlearn._scores.tastes import Tastes, fit_tastes
from permlearn._stored.format import public
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.typing import Ints, Mask
from permlearn.models._coding import ItemCoding
from permlearn.models._entrants import EntrantCoding, Entrants
from permlearn.models._people import clusters_of_people, find_people, learn_people
from permlearn.models._table import Table, as_list
from permlearn.models._table_model import TableModel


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
    person : column, optional
        Who chose. Each person then has their own coefficients and item scores, from a normal
        population whose means and covariance are estimated: the mixed logit. `coefficients` and
        `summary` have those means. It does not combine with `by_item` or `time`.
    time : column, optional
        Dates or numbers. Scores then change over time: they drift, and may revert toward the mean.
    cluster : column, optional
        A label that the contests of one respondent share. Errors then allow for those resembling
        each other.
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
        The weighted total, without the penalty. With `person`, it is a lower bound on that with
        the tastes integrated out.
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

    _coding: EntrantCoding
    _people: ItemCoding | None
    _tastes: Tastes | None

    def __init__(
        self,
        contest: Any,
        item: Any = None,
        *,
        covariates: Any = (),
        by_item: Any = (),
        person: Hashable = None,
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
        self.person = person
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
        self._check_params()
        contest_columns = as_list(self.contest)
        entrants = Entrants.ranked(X, y, sample_weight, contest_columns)
        people = None if self.person is None else learn_people(entrants, self.person)
        coding, contests = EntrantCoding.learn(
            entrants,
            contest_columns,
            as_list(self.item),
            as_list(self.covariates),
            as_list(self.by_item),
            self.time,
        )
        self._clusters = self._read_clusters(entrants.table)
        if self._clusters is not None:
            self._clusters = entrants.by_contest(self._clusters, f"Column {self.cluster!r}")
        is_penalised = not is_unpenalised(self.alpha, contests.weights)
        if problem := coding.undetermined(entrants, contests, is_penalised):
            raise problem.error()
        if people is None:
            self._people = None
            self._tastes = None
            self._fit_contests(coding, contests)
        else:
            self._fit_tastes(coding, contests, *people)
        self.by_item_means_ = self._fit.slope_means
        for is_own in self._by_kind().values():
            self.ranks_[is_own] = ranks_by_score(-self.ranks_[is_own])
        return self

    def coefficients(self, confidence: float = 0.95) -> pd.DataFrame:
        """The effect of one unit of each covariate on the score, with how sure it is.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the intervals.

        Returns
        -------
        DataFrame
            By covariate: ``coefficient``, ``standard_error``, the interval from ``low`` to
            ``high``, and the two-sided ``pvalue``. A category is named as in ``colour[red]``, and
            an item's own coefficient as in ``hours:PC``. With `person`, these are of the
            population's mean, and ``spread`` is the standard deviation between people.
        """
        table = super().coefficients(confidence)
        if self._tastes is None:
            return table
        return table.assign(spread=self._tastes.spreads[self._tastes.n_items :])

    def person_coefficients(self) -> pd.DataFrame:
        """Each person's own coefficients and item scores, as posterior means.

        Someone with few contests stays near the population's means, so the columns vary less than
        the people do.

        Returns
        -------
        DataFrame
            A row for each person, and a column for each covariate and then each item.
        """
        check_is_fitted(self)
        if self._tastes is None or self._people is None:
            raise ValueError("person_coefficients needs a model that was fitted with person=.")
        scores, coefficients = np.split(self._tastes.means[:-1], [self._tastes.n_items], axis=1)
        index = as_names(self._people.names).rename(self._people.columns[0])
        columns = as_names(self._coding.covariates.names + self._coding.items.names)
        return pd.DataFrame(np.hstack([coefficients, scores]), index, columns)

    def predict_proba(self, X: Any) -> pd.Series:
        """Each row's chance to come first in its contest.

        With `person`, it is averaged over what is known of that person's tastes, and for someone
        new over the population.

        Parameters
        ----------
        X : DataFrame
            A row for each entrant of each contest.

        Returns
        -------
        Series
            With the index of `X`.
        """
        entrants, contests = self._new_contests(X)
        if self._tastes is None:
            chances = chances_of_winning(contests.lists, self._fit.forecast(contests))
        else:
            chances = self._tastes.chances_of_first(contests, self._find_people(entrants))
        return entrants.in_table_order(chances)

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
        entrants, contests = self._new_contests(X)
        if self._tastes is None:
            scores = self._fit.forecast(contests)
        else:
            scores = self._tastes.mean_scores(contests, self._find_people(entrants))
        ranks = pd.Series(scores).groupby(entrants.contests).rank(method="first", ascending=False)
        return entrants.in_table_order(ranks.to_numpy(np.int64))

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
        entrants = Entrants.ranked(X, y, sample_weight, self._coding.contest_columns)
        contests = self._coding.contests(entrants)
        if self._tastes is None:
            likelihood = Likelihood(contests.lists, contests.weights, None, self._threads)
            values = likelihood.rows(self._fit.forecast(contests), by_entry=True)
        else:
            values = self._tastes.log_likelihoods(contests, self._find_people(entrants))
        return float(np.average(values, weights=contests.weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_params(self) -> None:
        super()._check_params()
        if not as_list(self.contest):
            raise ValueError("contest must name a column, or a list of them.")
        if pd.api.types.is_list_like(self.person) and not isinstance(self.person, tuple):
            raise ValueError(f"person must name one column; got {self.person!r}.")
        if self.person is not None and (as_list(self.by_item) or self.time is not None):
            raise ValueError("person= does not combine with by_item= or time=. Leave one out.")
        if not as_list(self.item):
            if as_list(self.by_item) or self.time is not None:
                raise ValueError("by_item= and time= need item=, the column of the items.")
            if not as_list(self.covariates):
                raise ValueError("There is nothing to fit: pass item=, covariates= or both.")

    def _fit_tastes(
        self, coding: EntrantCoding, contests: Contests, names: ItemCoding, people: Ints
    ) -> None:
        clusters = self._clusters
        if clusters is not None:
            clusters = clusters_of_people(clusters, people, names, self.cluster)
        options = FitOptions(self.alpha, threads=self._threads)
        found = fit_tastes(contests, people, clusters, options, coding.item_index)
        self._people = names
        self._tastes = found.tastes
        self._keep(coding, found.fit, found.log_likelihood)

    def _new_contests(self, X: Any) -> tuple[Entrants, Contests]:
        check_is_fitted(self)
        entrants = Entrants.unranked(Table.of(X), self._coding.contest_columns)
        return entrants, self._coding.contests(entrants)

    def _find_people(self, entrants: Entrants) -> Ints:
        assert self._people is not None
        return find_people(entrants, self._people)

    def _score_uncertainty(self) -> Uncertainty:
        if self._tastes is None:
            return super()._score_uncertainty()
        return self._tastes.uncertainty(slice(self._tastes.n_items))

    def _coefficient_uncertainty(self) -> Uncertainty:
        if self._tastes is None:
            return super()._coefficient_uncertainty()
        return self._tastes.uncertainty(slice(self._tastes.n_items, None))

    def _by_kind(self) -> dict[Hashable, Mask]:
        """The items of each kind, by its column. It is empty if all are of one kind."""
        kinds = self._coding.kinds
        if kinds is None:
            return {}
        return {self._coding.items.columns[at]: kinds == at for at in np.unique(kinds)}

    def _table(
        self,
        standings: Standings,
        confidence: float,
        simultaneous: bool,
        scale: str,
        anchor: Any,
        is_active: Mask | None,
    ) -> pd.DataFrame:
        if not self._by_kind():
            return standings.summary(confidence, simultaneous, scale, anchor, is_active)
        at = standings.find(anchor)
        tables = []
        for kind, is_own in self._by_kind().items():
            # A difference from an item of another kind means nothing.
            own_anchor = anchor if at is not None and is_own[at] else None
            is_ranked = is_own if is_active is None else is_own & is_active
            if is_ranked.any():
                table = standings.summary(confidence, simultaneous, scale, own_anchor, is_ranked)
                tables.append(table.assign(kind=[kind] * len(table)))
        return pd.concat(tables)
