"""Pictures of rankings and of learned weights. They need the ``plot`` extra."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from permlearn._consensus.core import Limits, find_consensus
from permlearn._consensus.sorting import mean_embedding
from permlearn._core.batch import Rankings, compares_items, weigh_only
from permlearn._core.checks import check_rankings
from permlearn._utils.labels import short_labels
from permlearn._utils.typing import Array, Floats
from permlearn.embeddings import HammingEmbedding
from permlearn.stats._items import clique_bars
from permlearn.stats._results import ItemComparison

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError("permlearn.plot needs matplotlib: install permlearn's plot extra.") from error

__all__ = [
    "plot_critical_difference",
    "plot_history",
    "plot_intervals",
    "plot_positions",
    "plot_preferences",
    "plot_weights",
]

# What stays legible: a label's characters, the labels on a map's axis, the rows of a chart at full
# size, and the columns of a map that has a number in each cell.
_LONGEST_LABEL = 36
_MOST_LABELS = 60
_MOST_ROWS = 100
_MOST_ANNOTATED = 12
# A taller chart repeats its axis at the top, where the best items are.
_MOST_ROWS_WITH_ONE_AXIS = 20
# A history shows this many of the items that took part in this last share of it.
_N_LEADERS = 5
_RECENT_SHARE = 0.1
# The consensus gets about a second: for a picture, a good order is worth more than a proof.
_MAX_WORK = 0.1


def plot_preferences(Y: Any, ax: Axes | None = None, *, sample_weight: Any = None) -> Axes:
    """Map how often each item is preferred to each other, with the items in consensus order.

    A cell is the share of the rankings of both items that prefer its row, a tie counting half. Red
    above the diagonal marks a majority that the consensus goes against. Grey means no data.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        The rankings, which may have ties and unranked items.
    ax : Axes, optional
        Where to draw; by default a new figure.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    Axes

    See Also
    --------
    plot_positions : By position, not by pair.
    permlearn.rankings.pairwise_preferences : The counts behind it.

    Examples
    --------
    >>> plot_preferences([[2, 1, 3], [2, 1, 3], [1, 3, 2]]).get_title()
    'Pairwise preferences'
    """
    rankings, weights, order = _in_consensus_order(Y, sample_weight)
    wins = rankings.preferences(weights) + rankings.preferences(weights, or_tied=True)
    shares = wins / np.where(wins + wins.T > 0, wins + wins.T, np.nan)
    ax = _axes(ax, len(order), label_inches=(2.4, 2.4))
    label = "share preferring the row to the column"
    _heat_map(ax, shares[np.ix_(order, order)], label, "RdBu", 0, 1)
    _name_items(ax.yaxis, rankings, order)
    _name_items(ax.xaxis, rankings, order, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_title("Pairwise preferences")
    return ax


def plot_positions(Y: Any, ax: Axes | None = None, *, sample_weight: Any = None) -> Axes:
    """Map each item's distribution over the positions, with the items in consensus order.

    Tied and unranked items are spread over the positions that they could take. Rows that
    rank fewer than two items are left out.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        The rankings, which may have ties and unranked items.
    ax : Axes, optional
        Where to draw; by default a new figure.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    Axes

    See Also
    --------
    plot_preferences : By pair, not by position.
    plot_intervals : How sure the consensus is.

    Examples
    --------
    >>> plot_positions([[2, 1, 3], [1, 2, 3]]).get_xlabel()
    'position (1 is best)'
    """
    rankings, weights, order = _in_consensus_order(Y, sample_weight)
    weights = weigh_only(weights, compares_items(rankings.values))
    shares = mean_embedding(HammingEmbedding(), rankings, weights).reshape(len(order), -1)
    ax = _axes(ax, len(order), label_inches=(2.4, 0.5))
    _heat_map(ax, shares[order], "share of rankings", "Blues", 0, shares.max())
    _name_items(ax.yaxis, rankings, order)
    _number_positions(ax.xaxis, "position (1 is best)", len(order))
    ax.set_title("Positions")
    return ax


def plot_intervals(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each item's rank with its interval, best at the top.

    Parameters
    ----------
    table : DataFrame
        From `permlearn.stats.describe` or `permlearn.models.PlackettLuce.summary`. For a long
        table, pass ``table.head(30)``.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    See Also
    --------
    plot_preferences : The pairwise majorities behind the order.

    Examples
    --------
    >>> from permlearn.stats import describe
    >>> plot_intervals(describe([[2, 1, 3], [1, 2, 3]], random_state=0)).get_xlabel()
    'rank (1 is best)'
    """
    if not (
        isinstance(table, pd.DataFrame) and {"rank", "best", "worst"} <= set(table) and len(table)
    ):
        raise ValueError(
            "table must be a DataFrame with rows, and with the columns rank, best and worst, as "
            "stats.describe and PlackettLuce.summary give."
        )
    table = table.sort_values("rank", kind="stable")
    n_rows = len(table)
    if ax is None:
        height = 1.2 + 0.2 * np.clip(n_rows, 6, _MOST_ROWS)
        ax = plt.subplots(figsize=(7.5, height), layout="constrained")[1]
    rows = np.arange(n_rows)
    thinning = min(1, _MOST_ROWS / n_rows)
    ax.hlines(
        rows, table["best"], table["worst"], linewidth=5 * thinning, alpha=0.35, capstyle="round"
    )
    ax.plot(table["rank"], rows, "o", markersize=max(5 * thinning, 1))
    step = math.ceil(n_rows / _MOST_ROWS)
    _label(ax.yaxis, rows[::step], table.index[::step])
    _number_positions(ax.xaxis, "rank (1 is best)", int(table["worst"].max()))
    ax.set(xlim=(0.5, table["worst"].max() + 0.5), ylim=(n_rows - 0.4, -0.6))
    is_tall = n_rows > _MOST_ROWS_WITH_ONE_AXIS
    ax.tick_params(top=is_tall, labeltop=is_tall)
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    ax.set_title("Ranks and their intervals")
    return ax


def plot_critical_difference(result: ItemComparison, ax: Axes | None = None) -> Axes:
    """Place the items by mean rank, and join with a bar those that no test tells apart.

    Parameters
    ----------
    result : ItemComparison
        From `permlearn.stats.compare_items`.
    ax : Axes, optional
        Where to draw; by default a new figure, as tall as the items need.

    Returns
    -------
    Axes

    See Also
    --------
    plot_intervals : An interval for each item's rank.

    Examples
    --------
    >>> from permlearn.stats import compare_items
    >>> plot_critical_difference(compare_items([[1, 2, 3], [1, 3, 2]])).get_xlabel()
    'mean rank (1 is best)'
    """
    if not isinstance(result, ItemComparison):
        raise ValueError(f"result must come from stats.compare_items; got {type(result).__name__}.")
    means = result.mean_ranks.dropna()
    bars = clique_bars(result)
    k = len(means)
    n_left = math.ceil(k / 2)
    left_edge = 0.8
    right_edge = k + 0.2
    # Heights are in lines of text, of which a bar takes half.
    first_label = 1.5 + max((line for *_, line in bars), default=0) / 2
    if ax is None:
        height = min(0.9 + 0.2 * (first_label + n_left), 0.2 * _MOST_ROWS)
        ax = plt.subplots(figsize=(10, height), layout="constrained")[1]
    size = 9 * min(1, 0.9 * _MOST_ROWS / (first_label + n_left))
    for at, (name, mean) in enumerate(
        zip(short_labels(means.index, _LONGEST_LABEL), means, strict=True)
    ):
        is_left = at < n_left
        edge = left_edge if is_left else right_edge
        y = first_label + (at if is_left else k - 1 - at)
        ax.plot([mean, mean, edge], [0, y, y], color="0.55", linewidth=0.8)
        label = f"{name}  {mean:.2f} " if is_left else f" {mean:.2f}  {name}"
        side = "right" if is_left else "left"
        ax.text(edge, y, label, ha=side, va="center", size=size, parse_math=False, usetex=False)
    for start, end, line in bars:
        y = 0.6 + line / 2
        ax.plot([start, end], [y, y], color="C0", linewidth=3.5, solid_capstyle="round", marker=".")
    _number_positions(ax.xaxis, "mean rank (1 is best)", k)
    ax.set(xlim=(left_edge, right_edge), ylim=(first_label + n_left - 0.5, 0), yticks=[])
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    return ax


def plot_history(model: Any, items: Any = None, ax: Axes | None = None) -> Axes:
    """Draw how scores changed over time, each in a band of two standard errors.

    Parameters
    ----------
    model : fitted BradleyTerry or RankOrderedLogit
        It must have been fitted with ``time``.
    items : item or list of items, optional
        By default, the five with the highest latest scores, of those that took part in the last
        tenth of the history.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    Axes

    See Also
    --------
    permlearn.models.BradleyTerry.history : The numbers behind it.

    Examples
    --------
    >>> import pandas as pd
    >>> from permlearn.models import BradleyTerry
    >>> games = pd.DataFrame({"won": list("aabb"), "lost": list("bbaa"), "year": range(2020, 2024)})
    >>> len(plot_history(BradleyTerry("won", "lost", time="year").fit(games)).lines)
    2
    """
    if not hasattr(model, "history"):
        raise ValueError(
            f"plot_history needs a BradleyTerry or RankOrderedLogit; got {type(model).__name__}."
        )
    history = model.history()
    if items is None:
        latest = history.drop_duplicates("item", keep="last")
        start, end = history["time"].agg(["min", "max"])
        active = latest[end - latest["time"] <= _RECENT_SHARE * (end - start)]
        items = active.nlargest(_N_LEADERS, "score")["item"]
    items = list(items) if pd.api.types.is_list_like(items) else [items]
    if unknown := [item for item in items if item not in set(model.item_names_)]:
        raise ValueError(f"The model has no item {unknown[0]!r}. Its items are in item_names_.")
    if ax is None:
        ax = plt.subplots(figsize=(8.5, 4.5), layout="constrained")[1]
    lines = []
    for item in items:
        own = history[history["item"].isin([item])]
        margins = 2 * own["standard_error"]
        lines += ax.plot(own["time"], own["score"], marker="o", markevery=[-1], markersize=4)
        band = own["time"], own["score"] - margins, own["score"] + margins
        ax.fill_between(*band, color=lines[-1].get_color(), alpha=0.12, linewidth=0)
    # The labels are set afterwards, as Matplotlib would skip one that starts with an underscore.
    legend = ax.legend(
        lines, [" "] * len(lines), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text, label in zip(legend.get_texts(), short_labels(items, _LONGEST_LABEL), strict=True):
        text.set(text=label, parse_math=False, usetex=False)
    ax.set(title="Scores over time", ylabel="score")
    ax.grid(color="0.92")
    return ax


def plot_weights(estimator: Any, ax: Axes | None = None) -> Axes:
    """Show the position weights U that an estimator has learned.

    Order 1 gives bars and order 2 a map. Order 3 gives a map for each first position, side by side.

    Parameters
    ----------
    estimator : fitted LearnedWeightsClassifier or LearnedWeightsRegressor
        The model whose ``weights_`` are drawn.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    Axes

    See Also
    --------
    permlearn.LearnedWeightsClassifier : Learns the weights.

    Examples
    --------
    >>> from permlearn import LearnedWeightsRegressor
    >>> model = LearnedWeightsRegressor(order=1).fit([[1, 2, 3], [2, 3, 1], [3, 1, 2]], [3, 1, 0])
    >>> len(plot_weights(model).patches)
    3
    """
    if hasattr(estimator, "fit"):
        check_is_fitted(estimator)
    weights = getattr(estimator, "weights_", None)
    if not isinstance(weights, np.ndarray):
        raise ValueError(
            "plot_weights needs a fitted LearnedWeightsClassifier or LearnedWeightsRegressor; "
            f"got {type(estimator).__name__}."
        )
    k = len(weights)
    limit = abs(weights).max()
    if ax is None:
        size = (11, 3) if weights.ndim == 3 else (6, 4.8)
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.set_title("Learned position weights")
    if weights.ndim == 1:
        ax.bar(np.arange(1, k + 1), weights)
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set_ylabel("weight")
        _number_positions(ax.xaxis, "position (1 is best)", k)
    elif weights.ndim == 2:
        _heat_map(ax, weights, "weight", "RdBu", -limit, limit)
        _number_positions(ax.yaxis, "position of the first item", k)
        _number_positions(ax.xaxis, "position of the second item", k)
    else:
        _heat_map(ax, np.hstack(list(weights)), "weight", "RdBu", -limit, limit)
        ax.vlines(np.arange(1, k) * k + 0.5, 0.5, k + 0.5, color="black", linewidth=1)
        ax.set_xticks(np.arange(k) * k + (k + 1) / 2, [str(first + 1) for first in range(k)])
        ax.set_xlabel("position of the first item; within each panel, of the third")
        _number_positions(ax.yaxis, "position of the second item", k)
    return ax


def _in_consensus_order(Y: Any, sample_weight: Any) -> tuple[Rankings, Floats, Array]:
    rankings = check_rankings(Y)
    weights = rankings.check_weights(sample_weight)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        ranks = find_consensus(rankings, weights, "auto", Limits.checked(_MAX_WORK)).result.ranks
    return rankings, weights, np.argsort(ranks)


def _axes(ax: Axes | None, n_items: int, label_inches: tuple[float, float]) -> Axes:
    if ax is not None:
        return ax
    side = np.clip(0.17 * n_items, 4, 0.17 * _MOST_LABELS)
    size = side + label_inches[0] + 1, side + 0.7 * label_inches[1]
    return plt.subplots(figsize=size, layout="constrained")[1]


def _heat_map(ax: Axes, values: Floats, label: str, colours: str, low: float, high: float) -> None:
    """Draw cells centred on the coordinates 1, 2, …, so that a coordinate is a position."""
    n_rows, n_columns = values.shape
    image = ax.imshow(
        values,
        cmap=plt.get_cmap(colours).with_extremes(bad="0.8"),
        vmin=low,
        vmax=high,
        aspect="auto",
        interpolation="nearest",
        extent=(0.5, n_columns + 0.5, n_rows + 0.5, 0.5),
    )
    ax.figure.colorbar(image, ax=ax, label=label)
    if n_columns <= _MOST_ANNOTATED:
        for row, column in np.argwhere(~np.isnan(values)):
            is_dark = np.mean(image.to_rgba(values[row, column])[:3]) < 0.5
            text = f"{values[row, column]:z.2f}"
            colour = "white" if is_dark else "black"
            ax.text(column + 1, row + 1, text, ha="center", va="center", color=colour, size=8)


def _name_items(axis: Axis, rankings: Rankings, order: Array, **style: Any) -> None:
    shown = np.arange(len(order))[:: math.ceil(len(order) / _MOST_LABELS)]
    names = order[shown] if rankings.names is None else rankings.names[order[shown]]
    _label(axis, shown + 1, names, **style)


def _label(axis: Axis, places: Array, names: Any, **style: Any) -> None:
    labels = short_labels(names, _LONGEST_LABEL)
    axis.set_ticks(places, labels, parse_math=False, usetex=False, size=9, **style)


def _number_positions(axis: Axis, label: str, n_positions: int) -> None:
    ticks = MaxNLocator(12, integer=True).tick_values(1, n_positions)
    axis.set_ticks(sorted({1, *(tick for tick in ticks if 1 <= tick <= n_positions)}))
    axis.set_label_text(label)
