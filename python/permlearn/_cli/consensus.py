"""`permlearn consensus`."""

import io
import re
import warnings
from argparse import Namespace
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from permlearn._cli.files import check_output, read, write_output
from permlearn._cli.labels import with_labels
from permlearn._cli.reporting import publish, settings_for
from permlearn._cli.terminal import showing_steps
from permlearn._consensus.core import Limits, find_consensus
from permlearn._core.checks import check_lists
from permlearn._core.lists import Lists
from permlearn._report.inputs import Sample
from permlearn._report.report import Report
from permlearn._report.summarize import report_consensus, with_item_comparison
from permlearn._tables.headings import heading_words
from permlearn._utils.params import check_sample_weight
from permlearn._utils.text import printable, show_place
from permlearn._utils.typing import Floats
from permlearn.io import RankingData
from permlearn.io._cells import show

_WEIGHT_NAME = re.compile("(survey|sample|sampling|case|final)?(weights?|wt|wgt)")
_PICTURES = (".png", ".svg", ".pdf")


def run(options: Namespace) -> None:
    for path in filter(None, [options.html, options.plot]):
        check_output(path, [options.file])
    if options.plot is not None:
        if Path(options.plot).suffix.lower() not in _PICTURES:
            raise ValueError(f"Cannot write {options.plot}: end it in {', '.join(_PICTURES)}.")
        import_module("permlearn.plot")  # If the extra is missing, say so before any work.
    with showing_steps() as announce:
        data = read(options.file, options)
        _refuse_unused_weights(data, options)
        lists = check_lists(data.rankings)
        weights = check_sample_weight(data.weights, len(lists))
        sample = with_labels(Sample(lists, weights), data.features, options)
        _require_meaning_of_gaps(options, data, lists, weights)
        settings = replace(
            settings_for(announce), max_work=options.max_work, time_limit=options.time_limit
        )
        report = report_consensus(sample, options.method, settings)
        # The pairwise tests assume independent rows, so they are skipped for clustered data.
        if _is_leaderboard(data, options) and not sample.clusterings:
            announce("Comparing the items")
            report = with_item_comparison(report, sample)

    report, hints = replace(report, notes=[*_on_reading(data, lists, options), *report.notes]), []
    if (lists.n_ranked() == 1).any():
        hints.append("If a single item means a first choice, pass --unranked last.")
    publish(report, sample, options, hints)
    if options.plot is not None:
        _save_picture(report, options.plot)


def _refuse_unused_weights(data: RankingData, options: Namespace) -> None:
    """Survey weights are fractions, which the reader leaves among the features."""
    if options.weights is not None:
        return
    for name in data.features.select_dtypes("number"):
        if _WEIGHT_NAME.fullmatch("".join(heading_words(str(name)))):
            raise ValueError(
                f"The column {show(name)} may hold the rows' weights. Pass --weights {name} if it "
                "does, or else --no-weights."
            )


def _is_leaderboard(data: RankingData, options: Namespace) -> bool:
    """Whether the file has a row for each item, or holds measured values and not ranks."""
    return data.layout == "items" or (
        data.layout != "pairs" and options.higher_is_better is not None
    )


def _on_reading(data: RankingData, lists: Lists, options: Namespace) -> list[str]:
    notes = []
    if options.higher_is_better is not None:
        notes.append(f"{'Higher' if options.higher_is_better else 'Lower'} values are better.")
    if data.unranked == "last":
        notes.append("Items that a ranking leaves out count as tied for its last place.")
    elif data.layout != "pairs" and (lists.n_ranked() < lists.n_items).any():
        notes.append("A ranking says nothing about any item that it leaves out.")
    return notes


def _require_meaning_of_gaps(
    options: Namespace, data: RankingData, lists: Lists, weights: Floats
) -> None:
    """Stop if nobody has said what a gap means, and the two meanings give different winners."""
    n_ranked = lists.n_ranked()[weights > 0]
    has_gaps = ((n_ranked > 0) & (n_ranked < lists.n_items)).any()
    if options.unranked is not None or data.layout in ("pairs", "best_worst") or not has_gaps:
        return
    winners = []
    with warnings.catch_warnings(action="ignore"):
        for form in (lists, replace(lists, rest_last=True)):
            # Kemeny needs a K × K table, so with very many items Plackett–Luce finds the winner.
            method = options.method if form is lists or lists.n_items <= 2000 else "plackett_luce"
            winners.append(
                find_consensus(form, weights, method, Limits.checked(0.2)).result.order[0]
            )
    if winners[0] != winners[1]:
        raise ValueError(
            "Some rows leave items out, and what that means decides the winner. If they were not "
            f"seen, as in a race, {show_place(winners[0])} wins: pass --unranked unknown. If they "
            f"were passed over, as on a ballot, {show_place(winners[1])} wins: pass --unranked "
            "last."
        )


def _save_picture(report: Report, path: str) -> None:
    from matplotlib import pyplot

    from permlearn.plot import plot_intervals

    if "best" not in report.table:
        raise ValueError(f"{path} was not written, as there are no intervals to draw.")
    pyplot.switch_backend("agg")
    ax = plot_intervals(report.table.rename(index=printable))
    ax.set_title(f"Ranks, with a {report.confidence:.0%} interval for each item")
    pyplot.savefig(picture := io.BytesIO(), format=Path(path).suffix[1:].lower(), dpi=150)
    pyplot.close()
    write_output(path, picture.getvalue())
