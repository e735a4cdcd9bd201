"""The report of a table of matches, by the model of `BradleyTerry`."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permlearn._core.batch import as_names
from permlearn._core.lists import Lists, lists_from_entries
from permlearn._report import history, notes
from permlearn._report.evidence import chances_of_rivals, head_to_head, interval_note, width
from permlearn._report.field import Field, choose_field, recent_span
from permlearn._report.ground import advantages
from permlearn._report.groups import with_groups
from permlearn._report.headline import write_headline
from permlearn._report.inputs import Clusters, Sample, Settings
from permlearn._report.report import Report
from permlearn._scores.covariance import Uncertainty
from permlearn._scores.fitting import FitOptions, fit_contests
from permlearn._scores.next_pairs import next_pairs
from permlearn._scores.score_fit import ScoreFit
from permlearn._scores.summary import SCALES, Standings, coefficient_table
from permlearn._tables.headings import heading_words
from permlearn._utils.params import n_threads
from permlearn._utils.text import counted, listed
from permlearn._utils.typing import Ints
from permlearn.models._coding import ItemCoding
from permlearn.models._matches import MatchCoding, Played
from permlearn.models._table import Table

ADVANTAGE = "first side's advantage"
MARGIN = "margin of the scores"
MARGINS_COUNT = "The margins of the scores count: a large win says more than a narrow one."
# What the sides are, by a word of their headings.
_NOUNS = {"team": "team", "club": "club", "player": "player", "model": "model"}
_NOUNS |= {"white": "player", "fighter": "fighter", "home": "team"}


@dataclass(frozen=True)
class Rating:
    """What to rate, and how to show it."""

    X: pd.DataFrame
    """Its first two columns are the sides. It may have the column `MARGIN`."""
    y: pd.Series
    covariates: list[Hashable]
    time: Hashable = None
    ground: Hashable = None
    """The column that marks neutral grounds."""
    scale: str = "logit"
    anchor: Any = None
    min_games: float = 0
    since: Any = None
    fixtures: pd.DataFrame | None = None
    n_next: int = 0
    """How many matches to propose, to settle which sides are the best `top`."""
    top: int = 1
    is_group: bool = False
    """If set, whatever these matches cannot give is left out, with a note and no error."""

    def lists(self) -> Lists:
        """The matches as rankings of the sides that have played."""
        rows = np.flatnonzero(self.y.notna())
        items, sides = ItemCoding.learn(Table(self.X, rows), list(self.X.columns[:2]), rows)
        shares = self.y.to_numpy()[rows]
        places = np.column_stack([1 - shares, shares]).ravel()
        lists = lists_from_entries(
            rows.repeat(2), sides.ravel(), places, (len(self.X), len(items.names))
        )
        return replace(lists, names=as_names(items.names))

    @property
    def noun(self) -> str:
        words = [word for name in self.X.columns[:2] for word in heading_words(str(name))]
        return next((noun for word, noun in _NOUNS.items() if word in words), "item")

    def with_advantage(self, matches: pd.DataFrame) -> pd.DataFrame:
        if self.ground is None or self.ground not in matches:
            return matches.assign(**{ADVANTAGE: 1.0})
        return matches.assign(**{ADVANTAGE: advantages(Table.of(matches), self.ground)})


class _Model(NamedTuple):
    coding: MatchCoding
    fit: ScoreFit
    notes: list[str]


class _Errors(NamedTuple):
    """What depends on the choice of the clusters."""

    clusters: Clusters | None
    codes: Ints | None
    uncertainty: Uncertainty
    standings: Standings
    table: pd.DataFrame


def report_ratings(rating: Rating, sample: Sample, settings: Settings) -> Report:
    settings.announce("Fitting the ratings")
    model = _fit(rating, sample, settings)
    remarks = model.notes
    if rating.anchor is not None:
        [at] = model.coding.items.known.find([rating.anchor])
        if at < 0:
            remarks.append(
                f"{rating.anchor} has no match here, so the scale is centred on the mean."
            )
        rating = replace(rating, anchor=None if at < 0 else model.coding.items.names[at])
    field = _field(model, rating)

    settings.announce("Finding intervals")
    tried = (
        _errors(model, rating, field, sample, clusters, settings)
        for clusters in sample.usable_clusterings()
    )
    errors = max(tried, key=lambda one: width(one.table))
    table = errors.table
    if sample.is_survey:
        table = table.assign(n_ranked=sample.times_named())
    order = as_names(sample.lists.item_list()).get_indexer(table.index)
    chances = chances_of_rivals(errors.standings.among(field.is_ranked))
    report = Report(
        table,
        write_headline(table, chances=chances, noun=rating.noun),
        [
            interval_note(settings.confidence, "the errors of the scores", rating.noun),
            *notes.on_sample(sample, errors.clusters, "without a result"),
            *_on_model(model, rating, is_whole=bool(field.is_ranked.all())),
            *remarks,
            *field.notes,
        ],
        "bradley_terry",
        sample.size,
        settings.confidence,
        head_to_head(sample.lists, sample.weights, order),
        title="Ratings",
        unit="match",
        coefficients=_coefficients(model, rating, errors, settings),
        noun=rating.noun,
        scale=rating.scale,
        n_unranked=int((~field.is_ranked).sum()),
    )
    if rating.time is not None:
        report = _with_history(report, model, rating, field, errors)
    if rating.fixtures is not None:
        report = _with_predictions(report, model, rating, rating.fixtures)
    if rating.n_next and not rating.is_group:
        # Sides that are too new or too isolated to be ranked need matches most of all.
        active = errors.standings.among(field.is_active)
        report = replace(
            report, next_pairs=next_pairs(active, rating.n_next, rating.top, settings.rng)
        )

    def report_on(part: Sample, rows: Ints, shared: Settings) -> Report:
        own = replace(
            rating, X=rating.X.iloc[rows], y=rating.y.iloc[rows], fixtures=None, is_group=True
        )
        return report_ratings(own, replace(part, lists=own.lists()), shared)

    untested = None
    if rating.covariates or rating.time is not None:
        untested = "as the test would take the results without their covariates and dates"
    return with_groups(report, sample.clustered_by(errors.clusters), settings, report_on, untested)


def _fit(rating: Rating, sample: Sample, settings: Settings) -> _Model:
    """Fit the model, with the first side's advantage if it can be estimated."""
    played = Played.of(rating.with_advantage(rating.X), rating.y, sample.weights)
    sides = [rating.X.columns[0]], [rating.X.columns[1]]
    margin = MARGIN if MARGIN in rating.X else None
    coding, contests = MatchCoding.learn(
        played, sides, [*rating.covariates, ADVANTAGE], rating.time, margin
    )
    remarks = []
    # Where the winner is listed first, only a column that says who was at home shows an advantage.
    if played.is_sorted_by_result and played.table.numbers(ADVANTAGE).min() >= 0:
        coding, contests = coding.without(ADVANTAGE, contests)
        if {0, 1} <= set(played.shares):
            remarks.append(
                f"Not estimated: {ADVANTAGE}, as one side wins nearly every match, so the file "
                "seems to be sorted by the result."
            )
    while problem := coding.undetermined(played, contests):
        if problem.covariate != ADVANTAGE and not rating.is_group:
            raise problem.error()
        coding, contests = coding.without(problem.covariate, contests)
        remarks.append(f"Not estimated: {problem.covariate}, as {problem.reason}.")
    options = FitOptions(threads=n_threads(settings.n_jobs))
    fit = fit_contests(contests, played.tie_sizes, options).fit
    if not fit.converged:
        remarks.append("The fit did not converge, so the scores are rough.")
    return _Model(coding, fit, remarks)


def _field(model: _Model, rating: Rating) -> Field:
    coding, fit, _ = model
    since = rating.since
    if rating.is_group and since is not None and coding.time is not None:
        is_later = coding.time.moment(since, "--since") > fit.contests.last_played.max()
        since = None if is_later else since
    field = choose_field(fit, coding.time, since, rating.min_games, rating.noun)
    if field.is_ranked.sum() >= 2:
        return field
    if rating.is_group:
        return choose_field(fit, coding.time, since, 0, rating.noun)
    raise ValueError(
        f"Fewer than two {rating.noun}s have {counted(rating.min_games, 'match')}; the second "
        f"busiest has {np.sort(fit.contests.schedule.games[field.is_active])[-2]:,g}."
    )


def _errors(
    model: _Model,
    rating: Rating,
    field: Field,
    sample: Sample,
    clusters: Clusters | None,
    settings: Settings,
) -> _Errors:
    coding, fit, _ = model
    units = sample.units(clusters)
    codes = None if units is None else pd.factorize(units[sample.is_answer])[0]
    uncertainty = fit.uncertainty(codes, n_threads(settings.n_jobs))
    standings = fit.standings(coding.item_index, uncertainty)
    table = standings.summary(
        settings.confidence, False, rating.scale, rating.anchor, field.is_ranked
    )
    return _Errors(clusters, codes, uncertainty, standings, table)


def _coefficients(
    model: _Model, rating: Rating, errors: _Errors, settings: Settings
) -> pd.DataFrame:
    coding, fit, _ = model
    uncertainty = fit.coefficient_uncertainty(errors.codes, n_threads(settings.n_jobs))
    names = coding.coefficient_names
    table = coefficient_table(names, fit.coefficients, uncertainty, settings.confidence)
    table[["coefficient", "standard_error", "low", "high"]] *= SCALES[rating.scale][1]
    return table


def _with_history(
    report: Report, model: _Model, rating: Rating, field: Field, errors: _Errors
) -> Report:
    coding, fit, _ = model
    assert coding.time is not None
    assert fit.contests.times is not None
    last_played = pd.Series(coding.time.shown(fit.contests.last_played), coding.item_index)
    table = report.table.assign(last_played=last_played)

    centre, unit = SCALES[rating.scale]
    anchor = errors.standings.find(rating.anchor)
    origin = 0 if anchor is None else fit.scores[anchor]
    past = coding.history(fit, errors.uncertainty)
    past["score"] = centre + unit * (past["score"] - origin)
    past["standard_error"] *= unit
    times = np.zeros(len(past)) if fit.timeline is None else fit.timeline.times
    # A side has stopped playing if it missed two years, and two of the model's periods.
    longest_break = 2 * max(recent_span(coding.time, fit.contests.times), fit.period or 0)
    past = history.with_spells(past, times, longest_break)
    past = past[past["item"].isin(coding.item_index[field.is_comparable])].reset_index(drop=True)
    return replace(
        report,
        table=table,
        history=history.leaders(past, table),
        peaks=history.peaks(past),
        as_of=last_played.max(),
    )


def _on_model(model: _Model, rating: Rating, is_whole: bool) -> list[str]:
    """`is_whole` tells whether the table has all the sides."""
    coding, fit, _ = model
    noun = rating.noun
    is_elo = rating.scale == "elo"
    lead = "400 points means odds of 10" if is_elo else "1 in score means odds of 2.7"
    centre = "The mean" if is_whole else f"The mean of all the {noun}s, ranked or not,"
    if rating.anchor is not None:
        centre = str(rating.anchor)
    remarks = [
        f"The ratings are Bradley–Terry scores, which allow for whom each {noun} met. A lead of "
        f"{lead} to 1. {centre} is at {SCALES[rating.scale][0]:,g}."
    ]
    if coding.covariates.names:
        remarks.append(
            "A coefficient is what one unit adds to the score of the first side, "
            f"{rating.X.columns[0]}."
        )
    if rating.ground is not None and ADVANTAGE in coding.covariates.names:
        remarks.append(f"There is no advantage on neutral ground, as marked in {rating.ground}.")
    if fit.margin_model is not None and fit.margin_model.slope:
        remarks.append(MARGINS_COUNT)
    elif MARGIN in rating.X:
        remarks.append("The margins of the scores were tried, and tell no more than the results.")
    if rating.time is not None:
        remarks.append(
            f"Scores change with {rating.time}. The table has each {noun}'s as of its last match, "
            "with an error that has grown since."
        )
    if fit.reversion and coding.time is not None:
        half_life = np.format_float_positional(
            np.log(2) / fit.reversion, 2, fractional=False, trim="-"
        )
        units = "years" if coding.time.dates else f"units of {rating.time}"
        remarks.append(f"Scores revert toward the mean, by half in {half_life} {units}.")
    return remarks


def _with_predictions(
    report: Report, model: _Model, rating: Rating, fixtures: pd.DataFrame
) -> Report:
    coding, fit, _ = model
    remarks = list(report.notes)
    try:
        X = rating.with_advantage(fixtures)
        if rating.time is not None and rating.time not in X:
            X[rating.time] = report.as_of
        chances = coding.chances(fit, Table.of(X))
    except ValueError as error:
        raise ValueError(f"In the fixtures: {error}") from None
    if rating.ground is not None and rating.ground not in fixtures:
        remarks.append(f"The fixtures have no {rating.ground}, so each first side is at home.")
    sides = fixtures.iloc[:, :2]
    names = pd.unique(sides.to_numpy().ravel())
    if new := names[coding.items.known.find(names) < 0].tolist():
        remarks.append(f"Predicted as a typical newcomer, having no result yet: {listed(new)}.")
    predictions = pd.concat([sides.set_axis(["first", "second"], axis=1), chances], axis=1)
    return replace(report, predictions=predictions.reset_index(drop=True), notes=remarks)
