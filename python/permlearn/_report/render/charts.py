"""The coordinates of the page's charts. Unless they are pixels, they are in percent."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len

from permlearn._utils.labels import short_labels
from permlearn._utils.typing import Floats
from permlearn.stats import ItemComparison
from permlearn.stats._items import clique_bars

Ticks = list[tuple[float, str]]

# With more items than this the axis is logarithmic, so that the leaders' intervals stay visible.
_MOST_LINEAR = 100
_MOST_IN_DIAGRAM = 60
_LONGEST_LABEL = 24
# Lines that change places more often than this, per pair, are a tangle, and get a panel each.
_MOST_CROSSINGS = 4
# The critical-difference diagram, in pixels.
_WIDTH = 860
_MARGIN = 60
_LETTER_WIDTH = 8
_AXIS_Y = 26
_BAR_STEP = 8
_LINE_HEIGHT = 18


class Intervals(NamedTuple):
    ticks: Ticks
    rows: list[tuple[float, float, float]]
    """Each item's best rank, rank and worst rank."""


class Trace(NamedTuple):
    item: str
    spells: list[tuple[str, str]]
    """The points of the line and of its band, for each spell of play."""


class History(NamedTuple):
    times: Ticks
    scores: Ticks
    traces: list[Trace]
    is_stacked: bool
    """Whether each trace has a panel of its own."""


class Diagram(NamedTuple):
    size: tuple[float, float]
    axis: tuple[float, float, float]
    """Its two ends, and its height."""
    ticks: Ticks
    bars: list[tuple[float, float, float]]
    labels: list[tuple[float, float, bool, str, str]]
    """Each item's x and y, whether it is named on the left, its name and its mean rank."""
    n_left_out: int


def intervals(table: pd.DataFrame) -> Intervals:
    k = max(int(table["worst"].max()), 2)

    def across(ranks: Any) -> Floats:
        ranks = np.asarray(ranks, float)
        return np.asarray(
            4 + 92 * (np.log(ranks) / np.log(k) if k > _MOST_LINEAR else (ranks - 1) / (k - 1))
        )

    ticks = (
        _rank_ticks(1, k, 4) if k <= _MOST_LINEAR else [10**power for power in range(len(str(k)))]
    )
    rows = across(table[["best", "rank", "worst"]]).tolist()
    return Intervals(list(zip(across(ticks).tolist(), map(str, ticks), strict=True)), rows)


def meetings(wins: pd.DataFrame) -> list[list[list[float]]]:
    """For each two items, the wins, the decided meetings, and a shade from −½ to ½.

    The shade adds two wins for each side, so that a single meeting does not look decisive.
    """
    own = wins.to_numpy()
    return list(np.dstack([own, own + own.T, (own + 2) / (own + own.T + 4) - 0.5]).tolist())


def history(table: pd.DataFrame) -> History:
    """Each score in a band of two standard errors."""
    times = table["time"]
    are_dates = times.dtype.kind == "M"
    x = times.to_numpy("datetime64[s]").astype(float) if are_dates else times.to_numpy(float)
    scores = table["score"].to_numpy()
    margins = 2 * table["standard_error"].to_numpy()
    low = (scores - margins).min()
    high = (scores + margins).max()

    def across(values: Any) -> Floats:
        return np.asarray(100 * (values - x.min()) / np.ptp(x) if np.ptp(x) else 0 * values + 50)

    def up(values: Any) -> Floats:
        return np.asarray(100 * (high - values) / ((high - low) or 1))

    def points(rows: Any, values: Floats) -> str:
        """The first point comes twice, so that a single one still draws a dot."""
        rows = np.append(rows[0], rows)
        return " ".join(
            f"{a:.2f},{b:.2f}" for a, b in zip(across(x[rows]), up(values[rows]), strict=True)
        )

    def spell(rows: Any) -> tuple[str, str]:
        band = f"{points(rows, scores + margins)} {points(rows[::-1], scores - margins)}"
        return points(rows, scores), band

    by_item = table.groupby("item", sort=False).indices
    traces = []
    for item, rows in by_item.items():
        returns = np.flatnonzero(np.diff(table["spell"].to_numpy()[rows])) + 1
        traces.append(Trace(str(item), [spell(own) for own in np.split(rows, returns)]))
    is_stacked = _mean_crossings(x, scores, list(by_item.values())) > _MOST_CROSSINGS
    ticks = (
        _date_ticks(times.min(), times.max()) if are_dates else _round_ticks(x.min(), x.max(), 4)
    )
    n_ticks = 4 if is_stacked else 6
    return History(
        [(float(across(at)), label) for at, label in ticks],
        [(float(up(at)), label) for at, label in _round_ticks(low, high, n_ticks)],
        traces,
        is_stacked,
    )


def _mean_crossings(x: Floats, scores: Floats, rows_of_items: list[Any]) -> float:
    moments = np.unique(x)
    lines = [np.interp(moments, x[rows], scores[rows]) for rows in rows_of_items]
    crossings = [np.count_nonzero(np.diff(a > b)) for a, b in combinations(lines, 2)]
    return float(np.mean(crossings or 0))


def critical_difference(result: ItemComparison) -> Diagram:
    """The axis spans only the mean ranks that occur, which leaves the bars more room."""
    every = result.mean_ranks.dropna()
    means = every.iloc[:_MOST_IN_DIAGRAM]
    k = len(means)
    n_left = (k + 1) // 2
    first = int(means.min())
    last = int(np.ceil(means.max()))
    names = short_labels(means.index, _LONGEST_LABEL)
    margin = _MARGIN + _LETTER_WIDTH * max(map(cell_len, names))

    def across(rank: float) -> float:
        return margin + (_WIDTH - 2 * margin) * (min(rank, last) - first) / max(last - first, 1)

    bars = [
        (across(start), across(end), _AXIS_Y + 12.0 + _BAR_STEP * line)
        for start, end, line in clique_bars(result)
        if start <= means.max()
    ]
    top = max((y for *_, y in bars), default=_AXIS_Y) + _LINE_HEIGHT
    labels = [
        (
            across(mean),
            top + _LINE_HEIGHT * (at if at < n_left else k - 1 - at),
            at < n_left,
            name,
            f"{mean:.2f}",
        )
        for at, (name, mean) in enumerate(zip(names, means, strict=True))
    ]
    ticks = [(across(tick), str(tick)) for tick in _rank_ticks(first, last, 10)]
    size = _WIDTH, top + _LINE_HEIGHT * n_left
    axis = margin, _WIDTH - margin, _AXIS_Y
    return Diagram(size, axis, ticks, bars, labels, len(every) - k)


def _rank_ticks(first: int, last: int, most: int) -> list[int]:
    ticks = {int(at) for at, _ in _round_ticks(first, last, most) if at % 1 == 0}
    return sorted(ticks | ({1} if first == 1 else set()))


def _round_ticks(low: float, high: float, most: int) -> Ticks:
    """Multiples of 1, 2 or 5 times a power of ten, with `most` steps at most."""
    rough = (high - low) / most or 1
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    multiples = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
    return [(at, f"{at:z.10g}") for at in multiples.tolist()]


def _date_ticks(start: pd.Timestamp, end: pd.Timestamp) -> Ticks:
    """Round years or months if the dates span several, and otherwise three days."""
    if end.year - start.year >= 3:
        years = [int(at) for at, _ in _round_ticks(start.year + 1, end.year, 6) if at % 1 == 0]
        return [(pd.Timestamp(year, 1, 1).timestamp(), str(year)) for year in years]
    months = pd.date_range(start.ceil("D"), end, freq="MS")
    if len(months) >= 3:
        return [(month.timestamp(), f"{month:%b %Y}") for month in months[:: -(-len(months) // 4)]]
    days = [start + (end - start) * share for share in (0.15, 0.5, 0.85)]
    return [(day.timestamp(), f"{day:%Y-%m-%d}") for day in days]
