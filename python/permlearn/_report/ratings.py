"""The report of a table of matches, by `BradleyTerry`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from permlearn._core.batch import as_names
from permlearn._core.lists import Lists, lists_from_entries
from permlearn._report import notes
from permlearn._report.evidence import head_to_head, interval_note, width
from permlearn._report.groups import with_groups
from permlearn._report.headline import write_headline
from permlearn._report.inputs import Clusters, Sample, Settings
from permlearn._report.report import Report
from permlearn._scores.summary import SCALES
from permlearn._scores.whitening import UndeterminedError
from permlearn._utils.text import counted, listed
from permlearn.models import BradleyTerry
from permlearn.models._table import Table
from permlearn.models._time import TimeCoding

ADVANTAGE = "first side's advantage"
_N_LEADERS = 5


@dataclass(frozen=True)
class Rating:
    """What to rate, and how to show it."""

    X: pd.DataFrame
    """Its first two columns are the sides."""
    y: pd.Series
    covariates: list[str]
    time: str | None
    scale: str
    anchor: Any
    min_games: float
    fixtures: pd.DataFrame | None = None
    is_group: bool = False
    """If set, covariates and an anchor that cannot be estimated are dropped, with no error."""

    def lists(self) -> Lists:
        """The matches as rankings of the sides that have played."""
        rows = np.flatnonzero(self.y.notna())
        sides, names = pd.factorize(self.X.iloc[rows, :2].to_numpy().ravel())
        shares = self.y.to_numpy()[rows]
        places = np.column_stack([1 - shares, shares]).ravel()
        lists = lists_from_entries(rows.repeat(2), sides, places, (len(self.X), len(names)))
        return replace(lists, names=as_names(names))


def report_ratings(rating: Rating, sample: Sample, settings: Settings) -> Report:
    settings.announce("Fitting the ratings")
    model, remarks = _fit(rating, sample, settings)
    if rating.is_group and rating.anchor not in [None, *model.item_names_]:
        remarks.append(f"{rating.anchor} has no match here, so the scale is centred on the mean.")
        rating = replace(rating, anchor=None)
    settings.announce("Finding intervals")
    tried = [_tables(model, rating, sample, one, settings) for one in sample.usable_clusterings()]
    table, coefficients, clusters = max(tried, key=lambda found: width(found[0]))
    if n_hidden := len(model.item_names_) - len(table):
        remarks.append(
            f"Not shown or ranked: {counted(n_hidden, 'item')} with fewer than "
            f"{counted(rating.min_games, 'match')}. Their results still count."
        )
    order = as_names(sample.lists.item_list()).get_indexer(table.index)
    history = None if rating.time is None else model.history()
    is_idle = table.index.isin([] if history is None else _idle_items(history))
    if len(idle := table.index[is_idle & ((table["best"] == 1) | (table["rank"] == 1))]):
        remarks.append(
            f"Near the top, but with no match in the last tenth of the history: {listed(idle)}. "
            "The headline does not count such a side as a rival."
        )
    report = Report(
        table,
        write_headline(table[~table.index.isin(idle) | (table["rank"] == 1)]),
        [
            interval_note(settings.confidence, "the errors of the scores"),
            *notes.on_sample(sample, clusters, "without a result"),
            *_on_model(model, rating),
            *remarks,
        ],
        "bradley_terry",
        float(sample.weights @ sample.is_answer),
        settings.confidence,
        head_to_head(sample.lists, sample.weights, order),
        "Ratings",
        "match",
        coefficients=coefficients,
        history=None if history is None else _leaders(history, model, rating, table),
    )
    if rating.fixtures is not None:
        report = _with_predictions(report, model, rating, rating.fixtures)

    def report_on(part: Sample, rows: Any, shared: Settings) -> Report:
        X, y = rating.X.iloc[rows], rating.y.iloc[rows]
        own = replace(rating, X=X, y=y, fixtures=None, is_group=True)
        return report_ratings(own, replace(part, lists=own.lists()), shared)

    report = with_groups(report, sample.clustered_by(clusters), settings, report_on)
    if report.comparison and (rating.covariates or rating.time):
        report.group_notes.append(
            "The test takes the results as they are, without covariates or time."
        )
    return report


def _fit(rating: Rating, sample: Sample, settings: Settings) -> tuple[BradleyTerry, list[str]]:
    """Fit the model, with the first side's advantage if it can be estimated. Also returns notes."""
    results, X = set(rating.y[sample.is_answer]), rating.X.assign(**{ADVANTAGE: 1.0})
    # If one side never wins, the file lists the winner first, so there is no advantage to estimate.
    covariates = rating.covariates + [ADVANTAGE] * ({0, 1} <= results)
    remarks: list[str] = []
    while True:
        model = BradleyTerry(
            *X.columns[:2], covariates=covariates, time=rating.time, n_jobs=settings.n_jobs
        )
        try:
            return model.fit(X, rating.y, sample.weights), remarks
        except UndeterminedError as error:
            if error.covariate != ADVANTAGE and not rating.is_group:
                raise
            covariates = [name for name in covariates if name != error.covariate]
            remarks.append(f"Not estimated: {error.covariate}, as {error.reason}.")


def _tables(
    model: BradleyTerry,
    rating: Rating,
    sample: Sample,
    clusters: Clusters | None,
    settings: Settings,
) -> tuple[pd.DataFrame, pd.DataFrame, Clusters | None]:
    """The ratings and the coefficients, with the errors that these clusters give."""
    if clusters is not None:
        model._set_clusters(pd.factorize(clusters.codes[sample.is_answer])[0])
    standings = model._standings()
    is_shown = (standings.n_ranked >= rating.min_games) | (standings.names == rating.anchor)
    if is_shown.sum() >= 2:
        standings = standings.among(is_shown)
    elif not rating.is_group:
        raise ValueError(
            f"Fewer than two items have {counted(rating.min_games, 'match')}; the second busiest "
            f"has {np.sort(standings.n_ranked)[-2]:,g}."
        )
    table = standings.summary(settings.confidence, False, rating.scale, rating.anchor)
    coefficients = model.coefficients(settings.confidence)
    coefficients[["coefficient", "standard_error", "low", "high"]] *= SCALES[rating.scale][1]
    return table, coefficients, clusters


def _idle_items(history: pd.DataFrame) -> pd.Index:
    """The sides with no match in the last tenth of the history, which seem to have stopped playing.

    Their errors have grown ever since, so their intervals may reach first place on no evidence.
    """
    latest, start = history.groupby("item", sort=False)["time"].max(), history["time"].min()
    return latest.index[latest - start < 0.9 * (latest.max() - start)]


def _leaders(
    history: pd.DataFrame, model: BradleyTerry, rating: Rating, table: pd.DataFrame
) -> pd.DataFrame:
    """The leaders' scores over time, on the table's scale."""
    unit = SCALES[rating.scale][1]
    offset = table["score"].iloc[0] - unit * model.scores_[model.item_names_ == table.index[0]][0]
    history = pd.concat([history[history["item"] == item] for item in table.index[:_N_LEADERS]])
    return history.assign(
        score=offset + unit * history["score"], standard_error=unit * history["standard_error"]
    )


def _on_model(model: BradleyTerry, rating: Rating) -> list[str]:
    lead = (
        "400 points means odds of 10" if rating.scale == "elo" else "1 in score means odds of 2.7"
    )
    centre = "The mean" if rating.anchor is None else str(rating.anchor)
    remarks = [
        f"The ratings are Bradley–Terry scores, which allow for whom each side met. A lead of "
        f"{lead} to 1. {centre} is at {SCALES[rating.scale][0]:,g}."
    ]
    if len(model.coef_):
        remarks.append(
            "A coefficient is what one unit adds to the score of the first side, "
            f"{rating.X.columns[0]}."
        )
    if rating.time is not None:
        remarks.append(
            f"Scores change with {rating.time}, and the table has the latest. An error grows with "
            "the time since a side last played."
        )
    return remarks


def _with_predictions(
    report: Report, model: BradleyTerry, rating: Rating, fixtures: pd.DataFrame
) -> Report:
    X, sides = fixtures.assign(**{ADVANTAGE: 1.0}), fixtures.iloc[:, :2]
    if rating.time is not None and rating.time not in X:
        played = Table.of(rating.X[rating.y.notna()])
        latest = TimeCoding.learn(played, rating.time).values(played).argmax()
        X[rating.time] = played.column(rating.time).iloc[latest]
    try:
        chances = model.predict_proba(X)
    except ValueError as error:
        raise ValueError(f"In the fixtures: {error}") from None
    remarks = list(report.notes)
    names = pd.unique(sides.to_numpy().ravel())
    if new := names[model._items.known.find(names) < 0].tolist():
        remarks.append(f"Predicted as a typical newcomer, having no result yet: {listed(new)}.")
    predictions = pd.concat([sides.set_axis(["first", "second"], axis=1), chances], axis=1)
    return replace(report, predictions=predictions.reset_index(drop=True), notes=remarks)
