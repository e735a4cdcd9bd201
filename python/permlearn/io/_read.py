"""From a file to ranks, features and weights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permlearn._core.batch import count_ranked
from permlearn._core.sparse import as_sparse, check_item_count
from permlearn._stored.paths import renamed_in
from permlearn._tables.names import name_key
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_option
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.io._cells import show, show_all
from permlearn.io._choose import Reading, choose_reading
from permlearn.io._data import RankingData
from permlearn.io._formats import Source, load
from permlearn.io._layout import Found
from permlearn.io._layouts import LAYOUTS
from permlearn.io._options import Options
from permlearn.io._outcomes import as_flags
from permlearn.io._table import Column, Table, find_columns, with_unique_names
from permlearn.io._weights import as_weight, read_weights, with_counts_marked
from permlearn.rankings import fill_unranked

_FIRST_LINES = {
    "preflib": "'# NUMBER ALTERNATIVES: 3' in its header or, in the old form, a number alone",
    "arff": "'@relation NAME' as its first line",
}
_BYTES_PER_RANK = 24  # The places, the ranks made of them, and one working copy.
# With `sparse=None`, the result is sparse if it has more cells and more items than this.
_LARGE_CELLS, _MANY_ITEMS = 5_000_000, 50


class _Read(NamedTuple):
    found: Found
    features: pd.DataFrame
    weights: Floats
    layout: str
    picks_from_all: bool


class MatchTable(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    weights: Floats
    headings: tuple[str, str]
    """What the file calls the two sides."""
    lines: Array
    """Where each row is in the file."""


def read(source: Source, options: Options) -> RankingData:
    if options.unranked is not None:
        check_option(options.unranked, "unranked", ("unknown", "last"))
    if options.costs:
        if options.unranked == "last" or options.sparse:
            raise ValueError(
                "A gap among costs is an unknown cost, and they are stored in full. Leave "
                f"{option('unranked')} and {option('sparse')} out."
            )
        is_gain = bool(options.higher_is_better)
        options = replace(options, higher_is_better=is_gain, unranked="unknown", sparse=False)
    found, features, weights, layout, picks_from_all = _read(source, options)
    rankings = _rankings(found, features.index, options)
    is_dense = isinstance(rankings, pd.DataFrame)
    n_ranked = count_ranked(rankings.to_numpy()) if is_dense else rankings._lists.lengths
    # Under "unknown", a row that names one item would say nothing, so these must be top-k lists.
    if layout == "preflib":
        picks_from_all = bool((n_ranked == 1).any())
    unranked = options.unranked or ("last" if picks_from_all else "unknown")
    if unranked == "last" and ((n_ranked > 0) & (n_ranked < rankings.shape[1])).any():
        rankings = fill_unranked(rankings)
    return RankingData(rankings, features, weights, layout, unranked)


def read_match_table(source: Source, options: Options) -> MatchTable:
    found, features, weights, *_ = _read(
        source, replace(options, layout="pairs"), ["first", "second"]
    )
    assert found.matches is not None
    first, second = np.array([*found.places.names, np.nan], object)[found.matches.sides]
    X = pd.concat(
        [pd.DataFrame({"first": first, "second": second}, features.index), features], axis=1
    )
    headings, _, shares, lines = found.matches
    return MatchTable(X, pd.Series(shares, X.index), weights, headings, lines)


def _read(source: Source, options: Options, reserved: Sequence[str] = ()) -> _Read:
    """Read the table.

    Features are renamed to avoid `reserved`, the columns of a table of matches.
    """
    if options.layout is not None:
        check_option(options.layout, "layout", [*LAYOUTS, *_FIRST_LINES])
    check_option(options.duplicates, "duplicates", ("raise", "first"))
    loaded = load(source, options)
    options, index, file_format = _for_format(options, loaded.format), loaded.labels, loaded.format
    table, counts, (layout, columns) = loaded.select(partial(_choose, options))
    del loaded  # Free the file's text.
    if options.higher_is_better and not layout.takes_scores:
        raise ValueError(
            f"The layout {layout.name} holds no scores. Leave {option('higher_is_better')} out."
        )
    if options.costs and (layout.name == "pairs" or not layout.takes_scores):
        raise ValueError(f"The layout {layout.name} holds no costs. Leave {option('costs')} out.")
    chosen, is_declared = set(columns), columns[0].heading.items is not None
    others = [column.written or column for column in table if column not in chosen]
    found = layout.read(columns, others + counts, options)
    if len(found.places.names) < 2 and not is_declared:
        raise ValueError(
            f"A ranking needs at least two items, but the file has {show_all(found.places.names)}. "
            f"Check {option('layout')} and {option('columns')}."
        )
    if options.weights is None and not counts:
        found = with_counts_marked(found, options)
    weights = [read_weights(column) for column in found.others if column.heading.is_weight]
    if counts and not weights:
        raise ValueError(
            f"The column {show(counts[0].name)} does not give each ranking one weight, in the "
            f"layout {layout.name}."
        )
    features = [column for column in found.others if not column.heading.is_weight]
    cells = {
        _label(column): _feature(column, options, bool(reserved))
        for column in with_unique_names(features, reserved)
    }
    n_rows = found.places.shape[0]
    index = (
        pd.Index(found.index)
        if found.index is not None
        else pd.RangeIndex(n_rows)
        if index is None
        else index
    )
    name, weight = (
        file_format if is_declared else layout.name,
        weights[0] if weights else np.ones(n_rows),
    )
    return _Read(found, pd.DataFrame(cells, index), weight, name, layout.picks_from_all(columns))


def _feature(column: Column, options: Options, reads_flags: bool) -> Any:
    if name_key(column.name) in map(name_key, options.labels):
        return column.as_labels()
    is_truth = reads_flags and {text.casefold() for text in column.sample} <= {"true", "false"}
    if (
        is_truth
        and column.sample
        and all(text.casefold() in ("true", "false", "") for text in column.texts)
    ):
        flags = as_flags(column)
        return flags if np.isnan(flags).any() else flags == 1
    return column.as_feature()


def _for_format(options: Options, file_format: str) -> Options:
    if options.layout in _FIRST_LINES and options.layout != file_format:
        raise ValueError(
            f"The file does not fit {option('layout', options.layout)}, which needs "
            f"{_FIRST_LINES[options.layout]}. Leave {option('layout')} out to have it detected."
        )
    if options.sheet is not None and file_format != "xlsx":
        raise ValueError(f"The file is not a workbook. Leave {option('sheet')} out.")
    options = replace(options, layout=None) if options.layout in _FIRST_LINES else options
    if file_format == "preflib" and (options.layout or options.columns is not None):
        raise ValueError(
            f"The file is in PrefLib's format. Drop {option('layout')} and {option('columns')}."
        )
    return options


def _choose(options: Options, table: Table) -> tuple[Table, list[Column], Reading]:
    """Returns the table without its counts and missing-value codes, the counts, and the reading."""
    counts = [column for column in table if column.heading.is_weight]
    if options.weights is not None and options.weights is not False:
        [named] = find_columns(table, [str(options.weights)])
        if counts and named not in counts:
            raise ValueError(f"The file has weights of its own. Leave {option('weights')} out.")
        table = [column for column in table if column is not named]
        counts = [as_weight(named)]
    table = [column for column in table if not column.heading.is_weight]
    if not table:
        raise ValueError("The file has no column beside the weights.")
    if options.missing:
        table = [column.without(options.missing) for column in table]
    aside = find_columns(table, options.features + options.labels)
    return table, counts, choose_reading([c for c in table if c not in aside] or table, options)


def _label(column: Column) -> Any:
    """A DataFrame's own label, unless it had to be changed."""
    is_own = column.loaded is not None and str(column.loaded.name).strip() == column.name
    return column.loaded.name if is_own and column.loaded is not None else column.name


def _rankings(found: Found, index: pd.Index, options: Options) -> Any:
    (n_rows, n_items), names = found.places.shape, pd.Index(list(found.places.names))
    is_large = n_rows * n_items > _LARGE_CELLS and n_items > _MANY_ITEMS
    if is_large if options.sparse is None else options.sparse:
        check_item_count(n_items)
        rankings = as_sparse(
            replace(found.places.lists(options.duplicates), names=names, index=index)
        )
    else:
        what = f"A table of {n_rows:,} rankings of {n_items:,} items"
        require_memory(_BYTES_PER_RANK * n_rows * n_items, what, f"Pass {option('sparse', True)}.")
        table = found.places.numbers if options.costs else found.places.dense
        rankings = pd.DataFrame(table(options.duplicates), index, names, copy=False)
    return rankings


__getattr__ = renamed_in(__name__)
