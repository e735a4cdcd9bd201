"""What `BradleyTerry` and `RankOrderedLogit` share: everything after their tables are read."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import as_names
from permlearn._core.clusters import number_clusters
from permlearn._core.connections import require_maximum, warn_of_groups
from permlearn._scores import whitening
from permlearn._scores.contest_fit import ContestFit
from permlearn._scores.contests import Contests
from permlearn._scores.covariance import Uncertainty
from permlearn._scores.objective import Objective, is_unpenalised
from permlearn._scores.rank_intervals import t_quantile, t_tail
from permlearn._scores.summary import Standings, ranks_of
from permlearn._stored.format import Stored
from permlearn._utils.params import check_auto, check_flag, check_share, n_threads
from permlearn._utils.typing import Floats, Ints
from permlearn._utils.warn import warn
from permlearn.models._coding import CovariateCoding, ItemCoding
from permlearn.models._table import Table
from permlearn.models._time import TimeCoding

# A curvature below this share of one contest's weight is rounding error, and counts as 0.
_NO_CURVATURE = 1e-7


class TableModel(Stored, BaseEstimator):
    time: Hashable
    cluster: Hashable
    alpha: float | str
    drift: float | str
    warm_start: bool
    n_jobs: int | None

    _CONSTANT: ClassVar[str]
    """The reason given when a covariate does not vary within any contest."""

    _items: ItemCoding
    _covariates: CovariateCoding
    _by_item: CovariateCoding
    _fit: ContestFit
    _time: TimeCoding | None

    @property
    def standard_errors_(self) -> Floats:
        return self._fitted_items().grown_to_the_end(self._uncertainty()).errors()

    def summary(
        self,
        confidence: float = 0.95,
        *,
        simultaneous: bool = False,
        scale: str = "logit",
        anchor: Any = None,
    ) -> pd.DataFrame:
        """Each item's score and rank, with how sure they are, best first.

        With `time`, these are the latest scores, and an error includes the drift since the item
        was last seen.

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

        Returns
        -------
        DataFrame
            By item: ``score``, ``standard_error``, ``rank``, the interval from ``best`` to
            ``worst``, and ``n_ranked``, how often it took part.
        """
        return self._standings().summary(confidence, simultaneous, scale, anchor)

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
        tail = (1 - check_share(confidence, "confidence", strictly=True)) / 2
        slopes = [f"{name}:{item}" for name in self._by_item.names for item in self._items.names]
        values, errors, freedom = self._fit.all_coefficients, np.empty(0), np.inf
        if len(values):
            if "coefficients" not in self._cache:
                self._cache["coefficients"] = self._fit.coefficient_uncertainty(self._threads)
            errors, freedom = (
                self._cache["coefficients"].errors(),
                self._cache["coefficients"].freedom,
            )
        margins = -t_quantile(freedom, tail) * errors
        columns = {
            "coefficient": values,
            "standard_error": errors,
            "low": values - margins,
            "high": values + margins,
            "pvalue": 2 * t_tail(freedom, abs(values) / errors),
        }
        return pd.DataFrame(columns, as_names(self._covariates.names + slopes).rename("covariate"))

    def history(self) -> pd.DataFrame:
        """Each item's score in each period in which it took part.

        Returns
        -------
        DataFrame
            With the columns ``item``, ``time``, ``score`` and ``standard_error``, by item and then
            by time. The time is the mean of the item's in that period.
        """
        fit = self._fitted_items()
        if self._time is None or fit.contests.times is None:
            raise ValueError("A history needs a model that was fitted with time=.")
        items, times = fit.latest, np.full(fit.n_scores, fit.contests.times.max())
        if fit.timeline is not None:
            items, times = fit.timeline.items, fit.timeline.times
        columns = {
            "item": as_names(self._items.names)[items],
            "time": self._time.shown(times),
            "score": fit.history(),
            "standard_error": self._uncertainty().errors(),
        }
        return pd.DataFrame(columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    @property
    def _threads(self) -> int:
        return n_threads(self.n_jobs)

    def _start_fit(self) -> tuple[ContestFit, ItemCoding] | None:
        """Check the settings. Returns the previous fit, if this is a warm start."""
        check_auto(self.alpha, "alpha")
        if check_auto(self.drift, "drift") and self.time is None:
            raise ValueError(f"drift={self.drift!r} needs time=, the column of dates.")
        is_warm = check_flag(self.warm_start, "warm_start") and hasattr(self, "_fit")
        return (self._fit, self._items) if is_warm else None

    def _learn_time(self, table: Table) -> None:
        self._time = None if self.time is None else TimeCoding.learn(table, self.time)

    def _times(self, table: Table) -> Floats | None:
        return None if self._time is None else self._time.values(table)

    def _clusters(self, table: Table) -> Ints | None:
        if self.cluster is None:
            return None
        columns = self.cluster if isinstance(self.cluster, list) else [self.cluster]
        return number_clusters(table.keys(columns), f"Column {self.cluster!r}")

    def _set_clusters(self, clusters: Ints) -> None:
        """Change the fitted contests' clusters, which bear on the errors but not on the scores."""
        self._fit.contests, self._cache = replace(self._fit.contests, clusters=clusters), {}

    def _fit_contests(
        self, contests: Contests, has_draws: bool, last: tuple[ContestFit, ItemCoding] | None
    ) -> None:
        fit, drift = self._new_fit(contests, has_draws), check_auto(self.drift, "drift")
        if last is not None and _has_settings(last[0], fit, drift):
            earlier = last[0]
            if fit.is_anchored:
                fit.alpha, fit.opponent_alpha = earlier.alpha, earlier.opponent_alpha
            fit.drift = earlier.drift if drift is None else drift
            objective = fit.objective(self._threads, with_time=fit.drift > 0)
            numbers = as_names(last[1].names).get_indexer(as_names(self._items.names))
            start = fit.start_from(earlier, numbers, objective)
        else:
            objective, start = fit.tune(self._threads, drift)
        found = fit.maximize(start, objective)
        if fit.alpha == 0:
            self._refuse_separation(fit, objective, found.converged)
        if not found.converged:
            warn(
                f"{type(self).__name__} did not converge. Pass a larger alpha.", ConvergenceWarning
            )

        self._fit, self._cache, self.n_iter_ = fit, {}, found.n_iter
        self.alpha_, self.opponent_alpha_, self.drift_ = fit.alpha, fit.opponent_alpha, fit.drift
        self.log_likelihood_ = float(contests.weights @ objective.row_log_likelihoods(found.point))
        self.coef_ = fit.all_coefficients
        self.item_names_ = np.fromiter(self._items.names, object)
        self.scores_, self.ranks_ = fit.history()[fit.latest], np.empty(0, np.int64)
        if contests.n_items:
            self.ranks_ = ranks_of(self.scores_, fit.alpha / contests.weights.sum())
            if not contests.has_teams:
                warn_of_groups(
                    self._named(contests), fit.groups, "only scores within a group compare"
                )

    def _new_fit(self, contests: Contests, has_draws: bool) -> ContestFit:
        """An untuned fit, once it is clear that the data determine every coefficient."""
        alpha = (
            0.0 if is_unpenalised(self.alpha, contests.weights) else check_auto(self.alpha, "alpha")
        )
        names, slope_names = self._covariates.names, self._by_item.names
        centred, weights = whitening.within_contests(contests), contests.weights
        basis = whitening.whitening_basis(
            centred, contests.by_entry(weights), names, self._CONSTANT
        )
        offsets = contests.by_item - contests.by_item[0]
        mean = weights @ offsets / weights.sum()
        slopes = whitening.whitening_basis(offsets - mean, weights, slope_names, "it never changes")
        means, prior = contests.by_item[0] + mean, (1.0 if alpha is None else alpha, alpha is None)
        fit = ContestFit(contests, has_draws, basis, slopes, means, *prior)
        if contests.n_items and alpha == 0 and not contests.has_teams:
            require_maximum(self._named(contests), fit.groups, has_draws)
        if contests.n_items and names:
            whitening.require_apart_from_items(contests, fit.whitened_covariates, names, alpha != 0)
        if slope_names:
            values = fit.whitened_by_item(contests)
            whitening.require_varied_for_items(contests, values, slope_names, self._items.names)
        return fit

    def _refuse_separation(self, fit: ContestFit, objective: Objective, converged: bool) -> None:
        """Raise if the data are separable, so that an unpenalised parameter diverges."""
        least = _NO_CURVATURE * fit.contests.weights.min()
        if converged and objective(fit.point).curvature.min() > least:
            return
        sizes = abs(fit.coefficients) * np.ptp(whitening.within_contests(fit.contests), axis=0)
        is_covariate = sizes.max(initial=0) > abs(fit.point[: fit.n_scores]).max(initial=0)
        culprit = repr(self._covariates.names[sizes.argmax()]) if is_covariate else "some item"
        raise ValueError(
            f"Maximum likelihood does not exist, because {culprit} decides some results outright. "
            'Leave it out, or pass alpha="auto".'
        )

    def _named(self, contests: Contests) -> Any:
        return replace(contests.lists, names=as_names(self._items.names))

    def _fitted_items(self) -> ContestFit:
        check_is_fitted(self)
        if not self._items.names:
            raise ValueError("With item=None there are no items to score. See coefficients().")
        return self._fit

    def _standings(self) -> Standings:
        fit = self._fitted_items()
        uncertainty, games = fit.grown_to_the_end(self._uncertainty()), fit.contests.schedule.games
        return Standings(
            self.item_names_, self.scores_, self.ranks_, games, fit.groups, uncertainty
        )

    def _uncertainty(self) -> Uncertainty:
        if "scores" not in self._cache:
            self._cache["scores"] = self._fit.score_uncertainty(self._threads)
        uncertainty: Uncertainty = self._cache["scores"]
        return uncertainty


def _has_settings(earlier: ContestFit, new: ContestFit, drift: float | None) -> bool:
    """Whether an earlier fit has tuned all that a new one would."""
    if new.is_anchored > earlier.is_anchored or not (
        earlier.contests.n_items and new.contests.n_items
    ):
        return False
    times = new.contests.times
    if times is None or drift == 0:
        return earlier.timeline is None
    return earlier.timeline is not None and bool(np.ptp(times) > 0)
