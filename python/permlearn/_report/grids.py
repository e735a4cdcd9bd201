"""A report's tables and sentences as text, so that the terminal and the page show the same."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from permlearn._utils.text import counted, listed, show_span

if TYPE_CHECKING:
    from permlearn._report.report import Report


class Grid(NamedTuple):
    headings: list[str]
    rows: list[tuple[str, ...]]
    n_left: int = 1
    """The columns after these hold numbers."""


def show_pvalue(pvalue: float) -> str:
    return "< 0.0001" if pvalue < 1e-4 else f"{pvalue:.2g}"


def state_pvalue(pvalue: float) -> str:
    return f"p {'= ' * (pvalue >= 1e-4)}{show_pvalue(pvalue)}"


def scope(report: "Report") -> str:
    return f"{counted(round(report.size, 2), report.unit)} of {counted(len(report.table), 'item')}"


def standings(report: "Report") -> Grid:
    table = report.table
    cells = {"place": _write(table["rank"], str), "item": list(map(str, table.index))}
    if "best" in table:
        cells["interval"] = list(map(show_span, table["best"], table["worst"]))
    is_elo = "score" in table and table["score"].abs().max() > 100
    score = "{:z.0f}".format if is_elo else "{:z.2f}".format
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "score": ("score", score),
        "standard_error": ("std. error", score),
        "first_share": ("put first", "{:.1%}".format),
        "mean_rank": ("mean rank", "{:.2f}".format),
        "chance_first": ("resamples won", "{:.0%}".format),
        "n_ranked": ("matches" if report.unit == "match" else "ranked by", _count),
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


def predictions(table: pd.DataFrame) -> Grid:
    cells = {side: _write(table[side], str) for side in ("first", "second")}
    results = {"win": "first wins", "draw": "draw", "loss": "second wins"}
    cells |= {
        heading: _write(table[name], "{:.1%}".format)
        for name, heading in results.items()
        if table[name].any()
    }
    return _grid(cells, n_left=2)


def history(table: pd.DataFrame, n_times: int = 6) -> Grid:
    """Each leader's score as it stood at a few evenly spaced times."""
    start, end = table["time"].min(), table["time"].max()
    times = list(
        dict.fromkeys([start + (end - start) * at / n_times for at in range(1, n_times)] + [end])
    )
    write = "{:z.0f}".format if table["score"].abs().max() > 100 else "{:z.2f}".format
    rows = [
        (str(item), *_write(own.set_index("time")["score"].asof(times), write))
        for item, own in table.groupby("item", sort=False)
    ]
    headings = [
        f"{time:%Y-%m-%d}" if isinstance(time, pd.Timestamp) else f"{time:.6g}" for time in times
    ]
    return Grid(["item", *headings], rows)


def group_places(report: "Report") -> Grid:
    """Each item's place in each group, and the p-value of its difference between them."""
    items = report.table.index
    columns = [list(map(str, items))]
    for group in report.groups.values():
        places = group.table["rank"][group.table["n_ranked"] > 0].reindex(items)
        columns.append(_write(places, "{:.0f}".format))
    if report.comparison:
        columns.append(_write(report.comparison.items["pvalue"].reindex(items), show_pvalue))
    headings = ["item", *map(str, report.groups), *["p"] * bool(report.comparison)]
    return Grid(headings, list(zip(*columns, strict=True)))


def group_verdict(report: "Report") -> str:
    if report.comparison is None:
        return ""
    level, pvalues = 1 - report.confidence, report.comparison.items["pvalue"]
    differ = report.comparison.pvalue < level
    verdict = "The groups differ" if differ else "No clear difference between the groups"
    verdict += f" ({state_pvalue(report.comparison.pvalue)})."
    items = pvalues[pvalues < level].sort_values(kind="stable").index
    if differ and len(items):
        verdict += f" They disagree most clearly about {listed(items)}."
    return verdict


def item_verdict(report: "Report") -> str:
    assert report.item_comparison is not None
    pvalue, pvalues = report.item_comparison.pvalue, report.item_comparison.pvalues.to_numpy()
    level, k = 1 - report.confidence, len(pvalues)
    verdict = "The items differ" if pvalue < level else "No clear difference between the items"
    has_gaps = (
        report.table["n_ranked"].nunique() > 1 or report.table["n_ranked"].max() < report.size
    )
    return (
        f"{verdict} ({'Skillings–Mack' if has_gaps else 'Friedman'} test, {state_pvalue(pvalue)}). "
        f"Sign tests with Holm's correction tell apart {(pvalues <= level).sum() // 2:,} of the "
        f"{counted(k * (k - 1) // 2, 'pair')}."
    ) + " As there are gaps, a mean rank is the one expected against all the items." * bool(
        has_gaps
    )


def proof(report: "Report") -> str:
    """How well the order fits, and what the solver has proved."""
    result = report.consensus
    if result is None or math.isnan(result.agreement):
        return ""
    if result.optimal is None:
        status = "this method proves nothing about it"
    elif result.optimal:
        status = "proved optimal"
    else:
        status = f"not proved optimal; the lower bound is {result.lower_bound:,.15g}"
    return (
        f"The order follows {result.agreement:.1%} of the pairwise preferences, and has cost "
        f"{result.cost:,.15g} ({status})."
    )


def _grid(cells: dict[str, list[str]], n_left: int = 1) -> Grid:
    return Grid(list(cells), list(zip(*cells.values(), strict=True)), n_left)


def _write(values: Iterable[Any], write: Callable[[Any], str]) -> list[str]:
    return ["" if pd.isna(value) else write(value) for value in values]


def _count(number: float) -> str:
    return f"{number:,.0f}" if number >= 1000 else f"{number:.4g}"


def _figures(number: float) -> str:
    return f"{number:z,.0f}" if abs(number) >= 100 else f"{number:z#.3g}"
