"""`permlearn consensus`."""

import io
import math
import warnings
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from permlearn._cli import groups
from permlearn._cli.evidence import CONFIDENCE, gather
from permlearn._cli.files import check_output, read, write_whole
from permlearn._cli.messages import counted, printable
from permlearn._cli.remarks import remarks
from permlearn._cli.terminal import (
    print_json,
    print_paragraph,
    print_table,
    progress_bar,
    show_place,
    show_span,
)
from permlearn._consensus.core import Consensus, Limits, find_consensus
from permlearn._consensus.result import ConsensusResult
from permlearn._core.checks import check_lists
from permlearn._core.lists import Lists
from permlearn._utils.params import check_sample_weight
from permlearn._utils.typing import Floats
from permlearn.io import RankingData

_PICTURES = (".png", ".svg", ".pdf")
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "interval": ("interval", str),
    "score": ("score", "{:z.2f}".format),
    "standard_error": ("std. error", "{:.2f}".format),
    "chance_first": ("wins", "{:.0%}".format),
    "mean_rank": ("mean rank", "{:.2f}".format),
    "first_share": ("put first", "{:.1%}".format),
    "n_ranked": ("ranked by", lambda n: f"{n:,.0f}" if n >= 1000 else f"{n:.4g}"),
}


def run(options: Namespace) -> None:
    if options.plot is not None:
        check_output(options.plot, [options.file])
        if Path(options.plot).suffix.lower() not in _PICTURES:
            raise ValueError(f"Cannot write {options.plot}: end it in {', '.join(_PICTURES)}.")
        import_module("permlearn.plot")  # If the extra is missing, say so before any work.
    with progress_bar() as progress:
        task = progress.add_task("Reading", total=None)
        data = read(options.file, options)
        lists, weights = (
            check_lists(data.rankings),
            check_sample_weight(data.weights, len(data.weights)),
        )
        if options.by is not None:
            is_answer = lists.compares_items() & (weights > 0)
            labels = groups.label_rows(data.features, options.by, is_answer, options.missing or ())
        progress.update(task, description="Ordering")
        _require_meaning_of_gaps(options, data, lists, weights)
        found = _find(options, lists, weights)
        result, evidence = found.result, gather(found, lists, weights)
        notes = list(remarks(result, evidence, lists, weights))
        progress.update(task, total=1, completed=1)
        by = None
        if options.by is not None:
            by = groups.analyse(labels, lists, weights, partial(_find, options), progress)

    if options.json:
        report = {"table": _records(evidence.table), "n_resamples": evidence.n_resamples}
        print_json(
            _as_json(result) | report | {"notes": notes} | (_groups_as_json(by) if by else {})
        )
    else:
        print(f"{counted(weights.sum(), 'ranking')} of {lists.n_items:,} items\n")
        _print_report(result, evidence.table, notes, str(result.method))
        if by:
            _print_groups(by, options.by, evidence.table.index)
    if options.plot is not None:
        _save_picture(evidence.table, options.plot)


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
            # Kemeny's table is quadratic in the items, and scores find the winner of so many too.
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


def _find(options: Namespace, lists: Lists, weights: Floats, n_sharing: int = 1) -> Consensus:
    work, seconds = options.max_work, options.time_limit
    work = 1.0 if work is None and seconds is None else work
    limits = Limits.checked(work and work / n_sharing, seconds and seconds / n_sharing)
    return find_consensus(lists, weights, options.method, limits)


def _as_json(result: ConsensusResult) -> dict[str, Any]:
    agreement = None if math.isnan(result.agreement) else result.agreement
    return vars(result) | {
        "ranks": result.ranks.tolist(),
        "agreement": agreement,
        "unique": result.unique,
    }


def _without_nan(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), None)


def _records(table: pd.DataFrame) -> list[Any]:
    return list(_without_nan(table).reset_index().to_dict("records"))


def _groups_as_json(by: groups.Groups) -> dict[str, Any]:
    orders = [
        {"group": name, "size": by.sizes[name]} | _as_json(by.orders[name]) for name in by.orders
    ]
    test = None
    if by.comparison:
        table = _without_nan(by.comparison.items)
        items = [
            {
                "item": item,
                "mean_ranks": dict(zip(table.columns, means, strict=False)),
                "pvalue": pvalue,
            }
            for item, *means, pvalue in table.itertuples()
        ]
        test = vars(by.comparison) | {"items": items}
    return {"groups": orders, "comparison": test, "group_notes": by.remarks}


def _print_report(
    result: ConsensusResult, table: pd.DataFrame, notes: list[str], method: str
) -> None:
    if "best" in table:
        table = table.assign(interval=list(map(show_span, table["best"], table["worst"])))
    cells = {"place": map(str, table["rank"]), "item": map(printable, table.index)}
    for name, (heading, write) in _COLUMNS.items():
        if name in table:
            cells[heading] = table[name].map(write, na_action="ignore").fillna("")
    print_table(list(cells), zip(*cells.values(), strict=True))
    if result.optimal is None:
        status = f"{method} proves nothing about it"
    elif result.optimal:
        status = "proved optimal"
    else:
        status = f"not proved optimal; the lower bound is {result.lower_bound:.15g}"
    print(f"\ncost {result.cost:.15g} ({status})")
    if not math.isnan(result.agreement):
        print(f"The order follows {result.agreement:.1%} of the pairwise preferences.")
    for note in notes:
        print_paragraph(note)


def _print_groups(by: groups.Groups, column: str, items: pd.Index) -> None:
    print(f"\nBy {printable(column)}\n")
    for name, result in by.orders.items():
        doubt = ", not proved optimal" * (result.optimal is False)
        doubt += ", order not unique" * (result.unique is False)
        order = " > ".join(map(show_place, result.order))
        print_paragraph(f"{name} ({counted(by.sizes[name], 'ranking')}{doubt}): {order}")
    print()
    if by.comparison:
        pvalue = by.comparison.pvalue
        verdict = "The groups differ" if pvalue < 0.05 else "No clear difference between the groups"
        print(f"{verdict} (p = {pvalue:.2g}). Mean ranks:\n")
        rows = (
            [printable(item), *("" if math.isnan(m) else f"{m:.2f}" for m in means), f"{p:.2g}"]
            for item, *means, p in by.comparison.items.loc[items].itertuples()
        )
        print_table(["item", *by.orders, "p"], rows, n_left=1)
        print()
    for remark in by.remarks:
        print_paragraph(remark)


def _save_picture(table: pd.DataFrame, path: str) -> None:
    from matplotlib import pyplot

    from permlearn.plot import plot_intervals

    if "best" not in table:
        raise ValueError(f"{path} was not written, as there are no intervals to draw.")
    pyplot.switch_backend("agg")
    scope = "all items at once" if "score" in table else "each item alone"
    ax = plot_intervals(table.rename(index=printable))
    ax.set_title(f"Ranks, with {CONFIDENCE:.0%} intervals for {scope}")
    pyplot.savefig(picture := io.BytesIO(), format=Path(path).suffix[1:].lower(), dpi=150)
    pyplot.close()
    write_whole(path, picture.getvalue())
