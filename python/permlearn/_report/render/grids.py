"""A report's tables and sentences as text, so that the terminal and the page show the same."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from permlearn._report.contents import Contents
from permlearn._utils.text import counted, listed, show_span, show_time


class Grid(NamedTuple):
    headings: list[str]
    rows: list[tuple[str, ...]]
    n_left: int = 1
    """The columns after these hold numbers."""


def show_pvalue(pvalue: float) -> str:
    return "< 0.0001" if pvalue < 1e-4 else f"{pvalue:.2g}"


def state_pvalue(pvalue: float) -> str:
    shown = show_pvalue(pvalue)
    return f"p {shown}" if shown.startswith("<") else f"p = {shown}"


def scope(report: Contents) -> str:
    rows = counted(report.size, report.unit)
    items = counted(len(report.table) + report.n_unranked, report.noun)
    parts = [f"{rows} of {items}"]
    if report.n_unranked:
        parts.append(f"{len(report.table):,} of them ranked")
    if report.as_of is not None:
        parts.append(f"as of {show_time(report.as_of)}")
    return ", ".join(parts)


def standings(report: Contents) -> Grid:
    table = report.table
    cells = {"place": _write(table["rank"], str), report.noun: list(map(str, table.index))}
    if "best" in table:
        cells["interval"] = list(map(show_span, table["best"], table["worst"]))
    score = _score_writer(report)
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "score": ("score", score),
        "standard_error": ("std. error", score),
        "first_share": ("put first", "{:.1%}".format),
        "mean_rank": ("mean rank", "{:.2f}".format),
        "chance_first": ("resamples won", "{:.0%}".format),
        "n_ranked": ("matches" if report.unit == "match" else "ranked by", _count),
        "last_played": ("last played", show_time),
    }
    for name, (heading, write) in columns.items():
        if name in table:
            cells[heading] = _write(table[name], write)
    return _grid(cells, n_left=2)


def coefficients(table: pd.DataFrame) -> Grid:
    ends = zip(table["low"], table["high"], strict=True)
    return _grid(
        {
            "covariate": list(map(str, table.index)),
            "coefficient": _write(table["coefficient"], _figures),
            "std. error": _write(table["standard_error"], _figures),
            "interval": [f"{_figures(low)} to {_figures(high)}" for low, high in ends],
            "p": _write(table["pvalue"], show_pvalue),
        }
    )


def pairs(table: pd.DataFrame) -> Grid:
    return _grid({side: _write(table[side], str) for side in ("first", "second")}, n_left=2)


def predictions(table: pd.DataFrame) -> Grid:
    cells = {side: _write(table[side], str) for side in ("first", "second")}
    results = {"win": "first wins", "draw": "draw", "loss": "second wins"}
    cells |= {
        heading: _write(table[name], "{:.1%}".format)
        for name, heading in results.items()
        if table[name].any()
    }
    return _grid(cells, n_left=2)


def history(report: Contents, table: pd.DataFrame, n_times: int = 6) -> Grid:
    """Each leader's score at a few evenly spaced times, where it was playing then."""
    start = table["time"].min()
    step = (table["time"].max() - start) / n_times
    times = [*(start + step * at for at in range(1, n_times)), table["time"].max()]
    times = list(dict.fromkeys(times))
    rows = []
    for item, own in table.groupby("item", sort=False):
        recent = (own["score"][own["time"].between(time - step, time)] for time in times)
        scores = [found.iloc[-1] if len(found) else math.nan for found in recent]
        rows.append((str(item), *_write(scores, _score_writer(report))))
    return Grid([report.noun, *map(_rough_time, times)], rows)


def peaks(report: Contents, table: pd.DataFrame) -> Grid:
    score = _score_writer(report)
    cells = {
        report.noun: _write(table["item"], str),
        "around": _write(table["time"], _month),
        "score": _write(table["score"], score),
        "std. error": _write(table["standard_error"], score),
    }
    return _grid(cells)


def group_places(report: Contents) -> Grid:
    """Each item's place in each group, and the p-value of its difference between them."""
    items = report.table.index
    columns = [list(map(str, items))]
    for group in report.groups.values():
        places = group.table["rank"][group.table["n_ranked"] > 0].reindex(items)
        columns.append(_write(places, "{:.0f}".format))
    headings = [report.noun, *map(str, report.groups)]
    if report.comparison:
        headings.append("p")
        columns.append(_write(report.comparison.items["pvalue"].reindex(items), show_pvalue))
    return Grid(headings, list(zip(*columns, strict=True)))


def group_verdict(report: Contents) -> str:
    if report.comparison is None:
        return ""
    level = 1 - report.confidence
    pvalues = report.comparison.items["pvalue"]
    differ = report.comparison.pvalue < level
    verdict = "The groups differ" if differ else "No clear difference between the groups"
    verdict += f" ({state_pvalue(report.comparison.pvalue)})."
    items = pvalues[pvalues < level].sort_values(kind="stable").index
    if differ and len(items):
        verdict += f" They disagree most clearly about {listed(items)}."
    return verdict


def item_verdict(report: Contents) -> str:
    assert report.item_comparison is not None
    pvalue = report.item_comparison.pvalue
    pvalues = report.item_comparison.pvalues.to_numpy()
    level = 1 - report.confidence
    overall = "The items differ" if pvalue < level else "No clear difference between the items"
    test = "Skillings–Mack" if report.has_gaps else "Friedman"
    verdict = (
        f"{overall} ({test} test, {state_pvalue(pvalue)}). Sign tests with Holm's correction tell "
        f"apart {(pvalues <= level).sum() // 2:,} of the "
        f"{counted(math.comb(len(pvalues), 2), 'pair')}."
    )
    if report.has_gaps:
        verdict += " As there are gaps, a mean rank is the one expected against all the items."
    return verdict


def proof(report: Contents) -> str:
    """How well the order fits, and what the solver has proved."""
    result = report.consensus
    if result is None or math.isnan(result.agreement):
        return ""
    if result.optimal is None:
        status = "this method proves nothing about it"
    elif result.optimal:
        status = "proved optimal"
    else:
        status = f"not proved optimal; the lower bound is {_cost(result.lower_bound)}"
    return (
        f"The order follows {result.agreement:.1%} of the pairwise preferences, and has cost "
        f"{_cost(result.cost)} ({status})."
    )


def _grid(cells: dict[str, list[str]], n_left: int = 1) -> Grid:
    return Grid(list(cells), list(zip(*cells.values(), strict=True)), n_left)


def _write(values: Iterable[Any], write: Callable[[Any], str]) -> list[str]:
    return ["" if pd.isna(value) else write(value) for value in values]


def _score_writer(report: Contents) -> Callable[[Any], str]:
    return "{:z.0f}".format if report.scale == "elo" else "{:z.2f}".format


def _rough_time(time: Any) -> str:
    return show_time(time) if isinstance(time, pd.Timestamp) else f"{time:.6g}"


def _month(time: Any) -> str:
    return f"{time:%b %Y}" if isinstance(time, pd.Timestamp) else _rough_time(time)


def _cost(number: float | None) -> str:
    """Counts give whole and half costs, which are shown in full. Survey weights give any."""
    assert number is not None
    return f"{round(number, 2):,.15g}"


def _count(number: float) -> str:
    return f"{number:,.0f}" if number >= 1000 else f"{number:.4g}"


def _figures(number: float) -> str:
    return f"{number:z,.0f}" if abs(number) >= 100 else f"{number:z#.3g}"
