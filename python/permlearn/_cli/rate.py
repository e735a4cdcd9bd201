"""`permlearn rate`."""

from argparse import Namespace
from typing import Any

import pandas as pd

from permlearn._cli.files import check_output, naming, telling_about
from permlearn._cli.labels import find_column, with_labels
from permlearn._cli.matches import read_all, with_folders_listed
from permlearn._cli.reporting import publish, settings_for
from permlearn._cli.terminal import showing_steps
from permlearn._consensus.whole_files import require_same_winner
from permlearn._report.ground import find_ground
from permlearn._report.inputs import Sample
from permlearn._report.ratings import MARGIN, MARGINS_COUNT, Rating, report_ratings
from permlearn._tables.names import name_key
from permlearn._utils.params import check_integer, check_sample_weight
from permlearn._utils.text import listed
from permlearn.io._cells import show, show_all
from permlearn.io._features import read_fixtures
from permlearn.io._options import Options
from permlearn.io._read import MatchTable

_TIME_HEADINGS = ("date", "time", "year", "season")


def run(options: Namespace) -> None:
    options.files = with_folders_listed(options.files)
    _check(options)
    with showing_steps() as announce:
        matches = read_all(options)
        if matches.y.isna().all():
            raise ValueError(
                f"{listed(options.files)}: No match has a result, so there is nothing to rate."
            )
        features = matches.X.iloc[:, 2:]
        rating = _rating(matches, options)
        weights = check_sample_weight(matches.weights, len(matches.y))
        sample = Sample.weighted(rating.lists(), weights, matches.options.get("weight_kind"))
        require_same_winner(sample.lists, sample.weights, "plackett_luce", matches.possible_counts)
        sample = with_labels(sample, matches.clusters, features, options)
        report = report_ratings(rating, sample, settings_for(announce))

    hints = []
    dates = [name for name in features if name_key(str(name)) in _TIME_HEADINGS]
    if rating.time is None and dates:
        hints.append(f"These ratings are over all time. For the latest, pass --time {dates[0]}.")
    if rating.time is not None and report.n_unranked and options.since is None:
        hints.append("To rank those who played since another time, pass --since.")
    if any(MARGINS_COUNT in one.notes for one in (report, *report.groups.values())):
        hints.append("To use only who won, pass --no-margin.")
    if rating.ground is not None and options.neutral is None:
        hints.append(f"If {rating.ground} does not mark neutral grounds, pass --no-neutral.")
    publish(report, sample, options.files, options, hints)


def _check(options: Namespace) -> None:
    if options.html is not None:
        check_output(options.html, list(filter(None, [*options.files, options.predict])))
    if options.layout not in (None, "pairs") or options.unranked == "last":
        raise ValueError(
            "rate reads matches, each between two sides. For other rankings, use `permlearn "
            "consensus --method plackett_luce`."
        )
    if options.since is not None and options.time is None:
        raise ValueError("--since needs --time, the column of dates.")
    check_integer(options.min_games, "--min-games", 0)
    if options.next is not None:
        check_integer(options.next, "--next", 1)
    if options.top is not None:
        check_integer(options.top, "--top", 1)
        if options.next is None:
            raise ValueError("--top needs --next, the number of matches to propose.")


def _rating(matches: MatchTable, options: Namespace) -> Rating:
    features = matches.X.iloc[:, 2:]
    covariates = [find_column(features, name, "--covariates") for name in options.covariates]
    time = None if options.time is None else find_column(features, options.time, "--time")
    ground = None
    if options.neutral is None:
        ground = find_ground(features.drop(columns=covariates))
    elif options.neutral:
        ground = find_column(features, options.neutral, "--neutral")
    optional = [name for name in (time, ground) if name is not None]

    # Keep the file's own headings and line numbers, so that errors can name them.
    sides = matches.X.iloc[:, :2].set_axis(matches.headings, axis=1)
    X = pd.concat([sides, features[list(dict.fromkeys(covariates + optional))]], axis=1)
    fixtures = None
    if options.predict is not None:
        with naming(options.predict):
            reading = Options(encoding=options.encoding, header=options.header)
            fixtures = read_fixtures(
                options.predict, X, optional, reading, telling_about(options.predict)
            )
    if options.margin and matches.margins is not None:
        X[MARGIN] = matches.margins
    index = pd.Index(matches.lines, name="line")
    return Rating(
        X.set_axis(index),
        matches.y.set_axis(index),
        covariates,
        time,
        ground,
        scale="elo" if options.elo else "logit",
        anchor=_find_anchor(matches.X, matches.y, options.anchor),
        min_games=options.min_games,
        since=options.since,
        fixtures=fixtures,
        n_next=options.next or 0,
        top=options.top or 1,
    )


def _find_anchor(X: pd.DataFrame, y: pd.Series, anchor: str | None) -> Any:
    if anchor is None:
        return None
    names = pd.unique(X[y.notna()].iloc[:, :2].to_numpy().ravel()).tolist()
    found = [name for name in names if name_key(name) == name_key(anchor)]
    if not found:
        raise ValueError(f"--anchor must be one of {show_all(names)}; got {show(anchor)}.")
    return anchor if anchor in found else found[0]
