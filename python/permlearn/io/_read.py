"""`read_rankings`: from a file to ranks, features and weights."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from permlearn._core.sparse import as_sparse, check_item_count
from permlearn._stored.format import public
from permlearn._utils.memory import require_memory
from permlearn._utils.names import name_key
from permlearn._utils.params import check_flag, check_option
from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats
from permlearn._utils.warn import warn
from permlearn.io._cells import show, show_all
from permlearn.io._choose import Reading, choose_reading
from permlearn.io._formats import Source, load
from permlearn.io._layout import COUNT_NAME, Found
from permlearn.io._layouts import LAYOUTS
from permlearn.io._options import Options
from permlearn.io._table import Column, Table, find_columns, with_unique_names
from permlearn.rankings import fill_unranked

_FIRST_LINES = {
    "preflib": "'# NUMBER ALTERNATIVES: 3' in its header or, in the old form, a number alone",
    "arff": "'@relation NAME' as its first line",
}
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_BYTES_PER_RANK = 24  # The places, the ranks made of them, and one working copy.
# Left to itself, the reader keeps a table sparse beyond this many cells, if it is wide too.
_LARGE_CELLS, _MANY_ITEMS = 5_000_000, 50


@public("permlearn.io")
@dataclass(frozen=True, eq=False)
class RankingData:
    """What a file holds, with one row for each ranking.

    Attributes
    ----------
    rankings : DataFrame or SparseRankings
        Dense ranks from 1, a column for each item: int64, or float64 if any item is unranked.
    features : DataFrame
        The file's other columns, if any.
    weights : ndarray
        How many people gave each ranking, if the file or ``weights=`` says so, and otherwise 1.

    See Also
    --------
    read_rankings : Returns it.

    Examples
    --------
    >>> from io import StringIO
    >>> read_rankings(StringIO("count,ranking\\n7,b>a\\n"), weights="count").weights
    array([7.])
    """

    rankings: Any
    features: pd.DataFrame
    weights: Floats


@public("permlearn.io")
def read_rankings(
    path: Source,
    *,
    layout: str | None = None,
    columns: str | Sequence[str | int] | None = None,
    unranked: str = "unknown",
    duplicates: str = "raise",
    sheet: str | None = None,
    weights: str | int | None = None,
    missing: Any = (),
    higher_is_better: bool = False,
    header: bool = True,
    encoding: str | None = None,
    sparse: bool = False,
) -> RankingData:
    """Read rankings from a CSV, TSV, xlsx, ARFF or PrefLib file, or from a DataFrame.

    The format, encoding and separator are told from the content. So is the layout, when only one
    reading is possible and the content fits it.

    Parameters
    ----------
    path : str, path, open file or DataFrame
        An open file may be text or binary, and is left open.
    layout : str, optional
        ``"order"``: one cell lists the items best first, as ``b>a=c`` or ``B;A;C;``.
        ``"ranks"``: a column for each item holds its rank.
        ``"positions"``: a column for each place holds an item's name.
        ``"long"``: a row for each ranker, item and rank.
        ``"pairs"``: a row for each match.
        ``"items"``: a row for each item, and a column for each ranker.
        ``"lists"``: a column for each ranker lists items best first.
        ``"preflib"`` and ``"arff"`` insist on that format.
    columns : str or list, optional
        The columns that hold the ranking, or their common prefix. For ``"long"``: the ranker, the
        item and the rank. For ``"pairs"``: the winner and the loser; or the two items, and then the
        outcome or their two scores. The other columns become features.
    unranked : {"unknown", "last"}, default="unknown"
        Whether the items that a ranking leaves out are NaN, or tied last.
    duplicates : {"raise", "first"}, default="raise"
        Whether an item named twice in one ranking is an error, or keeps its first place.
    sheet : str, optional
        The name of the sheet to read, where several in a workbook hold rankings.
    weights : str, int or False, optional
        The column that holds each row's count. By default a column named like a count gets a
        warning, which False silences.
    missing : list, default=()
        Further cell values that mean unranked, such as -99 or "DNF".
    higher_is_better : bool, default=False
        The numbers are scores or ratings, of which larger is preferred.
    header : bool, default=True
        If False, the table has no header, and its columns are numbered from 0.
    encoding : str, optional
        The text's encoding, where it is not UTF-8, UTF-16, UTF-32 or Windows-1252, or is misjudged.
    sparse : bool, default=False
        Give `SparseRankings`, and never make a table of rows × items.

    Returns
    -------
    RankingData
        The rankings, the features and the weights.

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or too large for memory. The message gives the line
        and the value, or the option that settles it.

    See Also
    --------
    permlearn.rankings.from_orderings : For lists of items that are already in Python.

    Examples
    --------
    >>> from io import StringIO
    >>> from permlearn.io import read_rankings
    >>> data = read_rankings(StringIO("age,ranking\\n31,tea>coffee>milk\\n58,milk>tea=coffee\\n"))
    >>> data.rankings
       coffee  milk  tea
    0       2     3    1
    1       2     1    2
    >>> data.features
       age
    0   31
    1   58
    """
    marks = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    options = Options(
        layout,
        columns,
        unranked,
        duplicates,
        sheet,
        weights,
        tuple(str(mark) for mark in marks if mark is not None),
        check_flag(higher_is_better, "higher_is_better"),
        check_flag(header, "header"),
        encoding,
        check_flag(sparse, "sparse"),
    )
    return read(path, options)


def read(source: Source, options: Options) -> RankingData:
    if options.layout is not None:
        check_option(options.layout, "layout", [*LAYOUTS, *_FIRST_LINES])
    check_option(options.unranked, "unranked", ("unknown", "last"))
    check_option(options.duplicates, "duplicates", ("raise", "first"))
    loaded = load(source, options)
    options = _for_format(options, loaded.format)
    table, counts, (layout, columns) = loaded.select(partial(_choose, options))
    del loaded  # It holds the file's text.
    if options.higher_is_better and not layout.takes_scores:
        raise ValueError(
            f"The layout {layout.name} holds no scores. Leave {option('higher_is_better')} out."
        )
    chosen = set(columns)
    others = [column.written or column for column in table if column not in chosen]
    found = layout.read(columns, others + counts, options)
    if len(found.places.names) < 2 and columns[0].heading.items is None:
        raise ValueError(
            f"A ranking needs at least two items, but the file has {show_all(found.places.names)}. "
            f"Check {option('layout')} and {option('columns')}."
        )
    index = (
        source.index if isinstance(source, pd.DataFrame) else pd.RangeIndex(found.places.shape[0])
    )
    index = index if found.index is None else pd.Index(found.index)
    features = [column for column in found.others if not column.heading.is_weight]
    weights = _weights(counts, found, layout.name, options)
    by = None if options.by is None else name_key(options.by)
    cells = {
        _label(column): column.as_labels() if name_key(column.name) == by else column.as_feature()
        for column in with_unique_names(features)
    }
    return RankingData(_rankings(found, index, options), pd.DataFrame(cells, index), weights)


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
    """The table without its counts and its missing values, the counts if any, and the reading."""
    counts = [column for column in table if column.heading.is_weight]
    if options.weights is not None and options.weights is not False:
        [named] = find_columns(table, [str(options.weights)])
        if counts and named not in counts:
            raise ValueError(f"The file has weights of its own. Leave {option('weights')} out.")
        table = [column for column in table if column is not named]
        counts = [replace(named, heading=replace(named.heading, is_weight=True))]
    table = [column for column in table if not column.heading.is_weight]
    if not table:
        raise ValueError("The file has no column beside the weights.")
    if options.missing:
        table = [column.without(options.missing) for column in table]
    aside = [] if options.by is None else find_columns(table, [options.by])
    return table, counts, choose_reading([c for c in table if c not in aside] or table, options)


def _weights(counts: list[Column], found: Found, layout: str, options: Options) -> Floats:
    if not counts:
        for column in found.others if options.weights is None else ():
            if COUNT_NAME.fullmatch(name_key(column.name)) and column.is_numeric:
                warn(
                    f"The column {show(column.name)} is not used as a weight: every row counts "
                    f"once. Pass {option('weights', column.name)} if it is one, or "
                    f"{option('weights', False)}."
                )
        return np.ones(found.places.shape[0])
    kept = [column for column in found.others if column.heading.is_weight]
    if not kept:
        raise ValueError(
            f"The column {show(counts[0].name)} does not give each ranking one weight, in the "
            f"layout {layout}."
        )
    weights = kept[0].as_numbers().astype(float)
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        raise kept[0].error(int(is_valid.argmin()), "is no weight. Write a number of at least 0.")
    fractions = kept[0].take(np.flatnonzero(weights % 1))
    if fractions.loaded is None and all(map(_THOUSANDS.fullmatch, fractions.texts or [""])):
        raise fractions.error(0, "may count thousands. Drop the mark, or add a fourth decimal.")
    return weights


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
        rankings = pd.DataFrame(found.places.dense(options.duplicates), index, names, copy=False)
    return fill_unranked(rankings) if options.unranked == "last" else rankings
