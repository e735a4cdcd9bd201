"""`permlearn rate`."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import pandas as pd

from permlearn._cli.files import check_output, naming, reading_options
from permlearn._cli.labels import find_column, with_labels
from permlearn._cli.messages import tell
from permlearn._cli.reporting import publish, settings_for
from permlearn._cli.terminal import showing_steps
from permlearn._consensus.whole_files import require_same_winner
from permlearn._report.inputs import Sample
from permlearn._report.ratings import Rating, report_ratings
from permlearn._tables.names import name_key
from permlearn._utils.params import check_integer, check_sample_weight
from permlearn.io._cells import show, show_all
from permlearn.io._features import read_fixtures
from permlearn.io._options import Options
from permlearn.io._read import read_match_table


def run(options: Namespace) -> None:
    if options.html is not None:
        check_output(options.html, list(filter(None, [options.file, options.predict])))
    if options.layout not in (None, "pairs") or options.unranked == "last":
        raise ValueError(
            "rate reads matches, each between two sides. For other rankings, use `permlearn "
            "consensus --method plackett_luce`."
        )
    min_games = check_integer(options.min_games, "--min-games", 0)
    with showing_steps() as announce:
        with naming(options.file):
            matches = read_match_table(options.file, replace(reading_options(options), sparse=True))
        tell(f"Read {options.file}: {matches.description}")
        X, y = matches.X, matches.y
        index = pd.Index(matches.lines, name="line")
        features = X.iloc[:, 2:]
        covariates = [find_column(features, name, "--covariates") for name in options.covariates]
        time = options.time and find_column(features, options.time, "--time")
        # Keep the file's own headings and line numbers, so that errors can name them.
        used = pd.concat(
            [
                X.iloc[:, :2].set_axis(matches.headings, axis=1),
                features[list(dict.fromkeys(filter(None, [*covariates, time])))],
            ],
            axis=1,
        )
        scale = "elo" if options.elo else "logit"
        anchor = _find_anchor(X, y, options.anchor)
        rating = Rating(
            used.set_axis(index), y.set_axis(index), covariates, time, scale, anchor, min_games
        )
        if options.predict is not None:
            with naming(options.predict):
                reading = Options(encoding=options.encoding, header=options.header)
                rating = replace(
                    rating, fixtures=read_fixtures(options.predict, used, time, reading)
                )
        if y.isna().all():
            raise ValueError(f"{options.file}: No match has a result, so there is nothing to rate.")
        sample = Sample(rating.lists(), check_sample_weight(matches.weights, len(y)))
        require_same_winner(sample.lists, sample.weights, "plackett_luce", matches.possible_counts)
        sample = with_labels(sample, matches.clusters, features, options)
        report = report_ratings(rating, sample, settings_for(announce))
    hints = []
    if time is None and (
        dates := [
            name for name in features if name_key(str(name)) in ("date", "time", "year", "season")
        ]
    ):
        hints.append(f"These ratings are over all time. For the latest, pass --time {dates[0]}.")
    publish(report, sample, options, hints)


def _find_anchor(X: pd.DataFrame, y: pd.Series, anchor: str | None) -> Any:
    if anchor is None:
        return None
    names = pd.unique(X[y.notna()].iloc[:, :2].to_numpy().ravel()).tolist()
    found = [name for name in names if name_key(name) == name_key(anchor)]
    if not found:
        raise ValueError(f"--anchor must be one of {show_all(names)}; got {show(anchor)}.")
    return anchor if anchor in found else found[0]
