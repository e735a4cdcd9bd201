"""What `BradleyTerry` and `RankOrderedLogit` share: everything after their tables are read."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from permlearn._core.clusters import number_clusters
from permlearn._core.connections import warn_of_groups
from permlearn._scores import whitening
from permlearn._scores.contests import Contests
from permlearn._scores.covariance import Uncertainty
from permlearn._scores.fitting import FitOptions, Fitted, WarmStart, fit_contests
from permlearn._scores.score_fit import ScoreFit
from permlearn._scores.summary import Standings, coefficient_table
from permlearn._stored.format import Stored
from permlearn._utils.fitting import ComputedOnUse
from permlearn._utils.params import check_auto, check_flag, n_threads
from permlearn._utils.typing import Floats, Ints, Mask
from permlearn._utils.warn import warn
from permlearn.models._coding import TableCoding
from permlearn.models._table import Table

# A curvature below this share of one contest's weight is rounding error, and counts as 0.
_NO_CURVATURE = 1e-7


class TableModel(Stored, ComputedOnUse, BaseEstimator):
    time: Hashable
    cluster: Hashable
    alpha: float | str
    drift: float | str
    warm_start: bool
    n_jobs: int | None

    _coding: TableCoding
    _fit: ScoreFit
    _clusters: Ints | None

    @property
    def standard_errors_(self) -> Floats:
        return self._standings().uncertainty.errors()

    def summary(
        self,
        confidence: float = 0.95,
        *,
        simultaneous: bool = False,
        scale: str = "logit",
        anchor: Any = None,
        since: Any = None,
    ) -> pd.DataFrame:
        """Each item's score and rank, with how sure they are, best first.

        With `time`, a score is as of the item's last contest, and its error has grown since.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the rank intervals.
        simultaneous : bool, default=False
            Whether the intervals hold for all items at once, and not each for its item alone.
        scale : {"logit", "elo"}, default="logit"
            "elo" multiplies by 400 / ln 10, and centres on 1,000.
        anchor : item, optional
            The item to put at the centre, in place of the mean. Errors are then those of the
            differences from it.
        since : date or number, optional
            With `time`, rank only the items that have taken part since then. Their scores stay the
            same.

        Returns
        -------
        DataFrame
            By item: ``score``, ``standard_error``, ``rank``, the interval from ``best`` to
            ``worst``, and ``n_ranked``, how often it took part. Items of several kinds, such as
            drivers and constructors, are ranked each among their own, which ``kind`` names.
        """
        standings = self._standings()
        return self._table(standings, confidence, simultaneous, scale, anchor, self._active(since))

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
            an item's own coefficient as in ``hours:PC``.
        """
        check_is_fitted(self)
        if "coefficients" not in self._cache:
            self._cache["coefficients"] = self._coefficient_uncertainty()
        names = self._coding.coefficient_names
        return coefficient_table(names, self.coef_, self._cache["coefficients"], confidence)

    def history(self) -> pd.DataFrame:
        """Each item's score in each period in which it took part.

        Returns
        -------
        DataFrame
            With the columns ``item``, ``time``, ``score`` and ``standard_error``, by item and then
            by time. The time is the mean of the item's in that period.
        """
        self._require_items()
        if self._coding.time is None:
            raise ValueError("A history needs a model that was fitted with time=.")
        return self._coding.history(self._fit, self._uncertainty())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    @property
    def _threads(self) -> int:
        return n_threads(self.n_jobs)

    def _check_params(self) -> None:
        check_auto(self.alpha, "alpha")
        if check_auto(self.drift, "drift") and self.time is None:
            raise ValueError(f"drift={self.drift!r} needs time=, the column of dates.")
        check_flag(self.warm_start, "warm_start")

    def _read_clusters(self, table: Table) -> Ints | None:
        if self.cluster is None:
            return None
        columns = self.cluster if isinstance(self.cluster, list) else [self.cluster]
        return number_clusters(table.keys(columns), f"Column {self.cluster!r}")

    def _fit_contests(
        self, coding: TableCoding, contests: Contests, tie_sizes: Ints | None = None
    ) -> None:
        names = coding.item_index
        warm_start = None
        if self.warm_start and hasattr(self, "_fit"):
            warm_start = WarmStart(self._fit, self._coding.item_index.get_indexer(names))
        options = FitOptions(self.alpha, self.drift, self._threads)
        fitted = fit_contests(contests, tie_sizes, options, names, warm_start)
        if fitted.fit.alpha == 0:
            _refuse_separation(fitted, coding.covariates.names)
        self._keep(coding, fitted.fit, fitted.log_likelihood)

    def _keep(self, coding: TableCoding, fit: ScoreFit, log_likelihood: float) -> None:
        if not fit.converged:
            message = f"{type(self).__name__} did not converge. Pass a larger alpha."
            warn(message, ConvergenceWarning)
        if fit.contests.n_items and not fit.contests.has_teams:
            named = replace(fit.contests.lists, names=coding.item_index)
            warn_of_groups(named, fit.groups, "only scores within a group compare")
        self._coding = coding
        self._fit = fit
        self._cache = {}
        self.item_names_ = np.fromiter(self._coding.items.names, object)
        self.scores_ = fit.scores
        self.ranks_ = fit.ranks
        self.coef_ = fit.coefficients
        self.alpha_ = fit.alpha
        self.opponent_alpha_ = fit.opponent_alpha
        self.drift_ = fit.drift
        self.reversion_ = fit.reversion
        self.log_likelihood_ = log_likelihood
        self.n_iter_ = fit.n_iter

    def _require_items(self) -> None:
        check_is_fitted(self)
        if not self._coding.items.names:
            raise ValueError("With item=None there are no items to score. See coefficients().")

    def _active(self, since: Any) -> Mask | None:
        if since is None:
            return None
        if self._coding.time is None:
            raise ValueError("since= needs a model that was fitted with time=.")
        last_played = self._fit.contests.last_played
        return last_played >= self._coding.time.moment(since, "since", last_played.max())

    def _table(
        self,
        standings: Standings,
        confidence: float,
        simultaneous: bool,
        scale: str,
        anchor: Any,
        is_active: Mask | None,
    ) -> pd.DataFrame:
        return standings.summary(confidence, simultaneous, scale, anchor, is_active)

    def _standings(self) -> Standings:
        self._require_items()
        return self._fit.standings(self.item_names_, self._uncertainty())

    def _uncertainty(self) -> Uncertainty:
        if "scores" not in self._cache:
            self._cache["scores"] = self._score_uncertainty()
        uncertainty: Uncertainty = self._cache["scores"]
        return uncertainty

    def _score_uncertainty(self) -> Uncertainty:
        return self._fit.uncertainty(self._clusters, self._threads)

    def _coefficient_uncertainty(self) -> Uncertainty:
        return self._fit.coefficient_uncertainty(self._clusters, self._threads)


def _refuse_separation(fitted: Fitted, covariates: list[Any]) -> None:
    """Raise if the data are separable, so that an unpenalised parameter diverges."""
    fit = fitted.fit
    least = _NO_CURVATURE * fit.contests.weights.min()
    if fit.converged and fitted.optimum.evaluation.curvature.min() > least:
        return
    ranges = np.ptp(whitening.within_contests(fit.contests), axis=0)
    sizes = abs(fit.coefficients[: len(covariates)]) * ranges
    is_covariate = sizes.max(initial=0) > abs(fit.history).max(initial=0)
    culprit = repr(covariates[sizes.argmax()]) if is_covariate else "some item"
    raise ValueError(
        f"Maximum likelihood does not exist, because {culprit} decides some results outright. "
        'Leave it out, or pass alpha="auto".'
    )
