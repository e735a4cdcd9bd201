"""Reading a file: a format gives a table, detection a plan, and a layout carries it out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permlearn._core.batch import count_ranked
from permlearn._core.data import READ_AS_RANKS, RankingData
from permlearn._core.sparse import as_sparse, check_item_count
from permlearn._stored.paths import renamed_in
from permlearn._tables.names import name_key
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_option
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn._utils.weights import WEIGHT_KINDS, with_mean_one
from permlearn.exceptions import NoRankingsError
from permlearn.io._cells import show, show_all
from permlearn.io._description import Reading
from permlearn.io._detect import clusters, counts
from permlearn.io._detect.amounts import with_amounts_as_scores
from permlearn.io._detect.choice import find_plan
from permlearn.io._detect.gaps import meaning_of_gaps
from permlearn.io._detect.layouts import DETECTORS
from permlearn.io._detect.outcomes import as_flags, scores_in
from permlearn.io._formats import Source, load
from permlearn.io._layouts import LAYOUTS
from permlearn.io._options import OUTCOMES, Options, names_a_column
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Column, Table, find_columns, with_unique_names
from permlearn.rankings import fill_unranked

_FIRST_LINES = {
    "preflib": "'# NUMBER ALTERNATIVES: 3' in its header or, in the old form, a number alone",
    "arff": "'@relation NAME' as its first line",
}
_BYTES_PER_RANK = 24  # The places, the ranks made of them, and one working copy.
# With `sparse=None`, the result is sparse if it has more cells and more items than this.
_LARGE_CELLS = 5_000_000
_MANY_ITEMS = 50


class MatchTable(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    weights: Floats
    headings: tuple[str, str]
    """What the file calls the two sides."""
    lines: Array
    """Where each row is in the file."""
    margins: Floats | None
    """How far the first side's score is the better, if the file has both scores."""
    clusters: pd.Series | None
    possible_counts: dict[str, Floats]
    description: str
    options: dict[str, Any]


def read(source: Source, options: Options) -> RankingData:
    if options.costs:
        options = _for_costs(options)
    reading = _read(source, options)
    rankings = _rankings(reading.found, reading.index, options)
    is_dense = isinstance(rankings, pd.DataFrame)
    n_ranked = count_ranked(rankings.to_numpy()) if is_dense else rankings._lists.lengths
    has_gaps = bool(((n_ranked > 0) & (n_ranked < rankings.shape[1])).any())
    unranked = options.unranked or meaning_of_gaps(reading.plan, reading.format, n_ranked)
    description = reading.describe_rankings(rankings, n_ranked, unranked if has_gaps else "")
    match = reading.plan.match
    given_away = {c.name for c in (*match.scores, *match.restating)} if match else set()
    given_away -= {column.name for column in reading.with_roles}
    features = [column for column in reading.features if column.name not in given_away]
    if unranked == "last" and has_gaps:
        rankings = fill_unranked(rankings)
    if is_dense and not options.costs:
        rankings.attrs[READ_AS_RANKS] = True
    weights = reading.weights
    if reading.is_survey and (weights == weights.round()).all():
        # Whole numbers would be taken for counts by everything that they are passed to.
        weights = with_mean_one(weights, weights > 0)
    return RankingData(
        rankings,
        _frame(features, reading),
        weights,
        reading.layout,
        unranked or "unknown",
        description,
        reading.as_options(unranked),
        _clusters(reading),
        _gaps_are_open=has_gaps and unranked is None,
        _possible_counts=_possible_counts(reading),
        _n_named=n_ranked if unranked == "last" and has_gaps else None,
    )


def read_match_table(source: Source, options: Options) -> MatchTable:
    if options.layout not in (None, "pairs", "arff"):
        raise ValueError(f"Matches are in the layout pairs. Leave {option('layout')} out.")
    reading = _read(source, replace(options, wants_matches=True))
    found = reading.found
    match = reading.plan.match
    assert found.matches is not None
    assert match is not None
    rows = slice(None) if found.rows is None else found.rows
    names = np.array([*found.places.names, np.nan], object)[found.matches.sides]
    sides = pd.DataFrame({"first": names[0], "second": names[1]}, reading.index)
    first, second = reading.plan.columns[:2]
    scores = None
    if len(match.scores) == 2:
        scores = np.column_stack([column.as_ranks() for column in match.scores])[rows]
    elif match.scores:
        scores = scores_in(match.scores[0])[rows]
    deciding = [(c.written or c).take(rows) for c in match.scores if c in reading.plan.columns]
    features = reading.features + (deciding if len(deciding) == 2 else [])
    return MatchTable(
        pd.concat([sides, _frame(features, reading, sides.columns)], axis=1),
        pd.Series(found.matches.shares, reading.index),
        reading.weights,
        (first.name, second.name),
        first.lines[rows],
        None if scores is None else _margins(scores, found.matches.shares, options),
        _clusters(reading),
        _possible_counts(reading),
        reading.describe_matches(),
        reading.as_options("unknown"),
    )


def _margins(scores: Floats, shares: Floats, options: Options) -> Floats:
    """A gap where the scores contradict the result, as after a forfeit."""
    with np.errstate(invalid="ignore"):
        margins = scores[:, 0] - scores[:, 1]
    if options.higher_is_better is False:
        margins = 0 - margins
    agrees = (margins == 0) | (np.sign(margins) == 2 * shares - 1)
    return np.where(agrees & np.isfinite(margins + shares), margins, np.nan)


def _read(source: Source, options: Options) -> Reading:
    _check(options)
    loaded = load(source, options)
    options = _for_format(options, loaded.format)
    sheet, (table, plan) = loaded.select(partial(_plan_for, options))
    loaded = loaded._replace(tables={})  # Free the file's text.
    taken = set(plan.columns)
    others = [
        column.written or column for column in table if {column, column.written}.isdisjoint(taken)
    ]
    found = LAYOUTS[plan.layout](plan, others, options)
    found = DETECTORS[plan.layout].review(found, plan, options)
    if len(found.places.names) < 2 and plan.columns[0].heading.items is None:
        raise NoRankingsError(
            f"A ranking needs at least two items, but the file has {show_all(found.places.names)}. "
            f"Check {option('layout')} and {option('columns')}."
        )
    with_roles = _with_roles(found, options)
    free = [column for column in found.others if column not in with_roles]
    count, possible_counts = _counts(table, plan, found, free, options)
    weights = np.ones(found.places.shape[0]) if count is None else counts.read_weights(count)
    if count is None and options.weight_kind == "survey":
        raise ValueError(f"Name the column of survey weights with {option('weights')}.")
    is_survey = count is not None and counts.holds_survey_weights(
        count, weights, found, free, options
    )
    if is_survey and found.counts is not None and options.weight_kind is not None:
        raise ValueError(f"A row counts several matches. Leave {option('weight_kind')} out.")
    cluster = with_roles[-1] if names_a_column(options.cluster) else None
    if options.cluster is None:
        cluster = clusters.find_cluster(found, free, options)
    return Reading(
        options=options,
        format=loaded.format,
        sheet=sheet,
        encoding=loaded.encoding,
        plan=plan,
        found=found,
        index=_index(found, loaded.labels),
        features=[column for column in found.others if column is not count],
        with_roles=with_roles,
        weights=weights if found.counts is None else weights * found.counts,
        count=count,
        is_survey=is_survey,
        possible_counts=[column for column in possible_counts if column is not cluster],
        cluster=cluster,
    )


def _check(options: Options) -> None:
    check_option(options.duplicates, "duplicates", ("raise", "first"))
    for name, allowed in [
        ("layout", [*LAYOUTS, *_FIRST_LINES]),
        ("unranked", ["unknown", "last"]),
        ("weight_kind", list(WEIGHT_KINDS)),
        ("outcome", list(OUTCOMES)),
    ]:
        if getattr(options, name) is not None:
            check_option(getattr(options, name), name, allowed)
    for name in ("weights", "cluster"):
        if getattr(options, name) is True:
            raise ValueError(f"{option(name)} takes a column's name, or False; got True.")


def _for_costs(options: Options) -> Options:
    if options.unranked == "last" or options.sparse:
        raise ValueError(
            "A gap among costs is an unknown cost, and they are stored in full. Leave "
            f"{option('unranked')} and {option('sparse')} out."
        )
    is_gain = bool(options.higher_is_better)
    return replace(options, higher_is_better=is_gain, unranked="unknown", sparse=False)


def _for_format(options: Options, file_format: str) -> Options:
    if options.layout in _FIRST_LINES and options.layout != file_format:
        raise NoRankingsError(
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


def _plan_for(options: Options, table: Table) -> tuple[Table, Plan]:
    """The table, with its weights marked and its codes for "missing" emptied, and its plan."""
    if names_a_column(options.weights):
        [named] = find_columns(table, [str(options.weights)])
        if any(column.heading.is_weight for column in table if column is not named):
            raise ValueError(f"The file has weights of its own. Leave {option('weights')} out.")
        marked = replace(named, heading=replace(named.heading, is_weight=True))
        table = [marked if column is named else column for column in table]
    if options.missing:
        table = [column.without(options.missing) for column in table]
    table = with_amounts_as_scores(table, options)
    if not (rest := [column for column in table if not column.heading.is_weight]):
        raise NoRankingsError("The file has no column beside the weights.")
    return table, find_plan(rest, options)


def _with_roles(found: Found, options: Options) -> Table:
    """The columns that the caller has given a role, with the cluster last."""
    keys = {name_key(column.name) for column in found.others}
    for name in options.with_roles:
        if name_key(name) not in keys:
            raise ValueError(f"The column {show(name)} does not give each ranking one value.")
    return find_columns(found.others, options.with_roles)


def _counts(
    table: Table, plan: Plan, found: Found, free: Table, options: Options
) -> tuple[Column | None, Table]:
    """The column of counts, or else those that may be counts."""
    if given := [column for column in table if column.heading.is_weight]:
        if own := [column for column in found.others if column.heading.is_weight]:
            return own[0], []
        raise ValueError(
            f"The column {show(given[0].name)} does not give each ranking one weight, in the "
            f"layout {plan.layout}."
        )
    if options.weights is False or found.counts is not None:
        return None, []
    if (count := counts.find_counts(found, free, options)) is not None:
        return count, []
    # A row with a result is one match, whatever its attendance was.
    has_result = plan.match is not None and bool(plan.match.result.columns or plan.match.scores)
    return None, [] if has_result else counts.find_possible_counts(found, free, options)


def _possible_counts(reading: Reading) -> dict[str, Floats]:
    return {column.name: column.as_numbers().astype(float) for column in reading.possible_counts}


def _clusters(reading: Reading) -> pd.Series | None:
    if reading.cluster is None:
        return None
    return clusters.read_clusters(reading.cluster, reading.index)


def _index(found: Found, labels: pd.Index | None) -> pd.Index:
    if found.index is not None:
        return pd.Index(found.index)
    if labels is None:
        return pd.RangeIndex(found.places.shape[0])
    return labels if found.rows is None else labels[found.rows]


def _frame(features: Table, reading: Reading, reserved: Sequence[str] = ()) -> pd.DataFrame:
    """Features are renamed to avoid `reserved`, the columns of a table of matches."""
    columns = with_unique_names(features, reserved)
    cells = {_label(column): _feature(column, reading.options) for column in columns}
    return pd.DataFrame(cells, reading.index)


def _feature(column: Column, options: Options) -> Any:
    if name_key(column.name) in map(name_key, options.labels):
        return column.as_labels()
    if options.wants_matches and _holds_truths(column.sample) and _holds_truths(column.texts):
        flags = as_flags(column)
        return flags if np.isnan(flags).any() else flags == 1
    return column.as_feature()


def _holds_truths(cells: list[str]) -> bool:
    return bool(cells) and all(cell.casefold() in ("true", "false", "") for cell in cells)


def _label(column: Column) -> Any:
    """A DataFrame's own label, unless it had to be changed."""
    is_own = column.loaded is not None and str(column.loaded.name).strip() == column.name
    return column.loaded.name if is_own and column.loaded is not None else column.name


def _rankings(found: Found, index: pd.Index, options: Options) -> Any:
    n_rows, n_items = found.places.shape
    names = pd.Index(list(found.places.names))
    is_large = n_rows * n_items > _LARGE_CELLS and n_items > _MANY_ITEMS
    if is_large if options.sparse is None else options.sparse:
        check_item_count(n_items)
        return as_sparse(replace(found.places.lists(options.duplicates), names=names, index=index))
    what = f"A table of {n_rows:,} rankings of {n_items:,} items"
    require_memory(_BYTES_PER_RANK * n_rows * n_items, what, f"Pass {option('sparse', True)}.")
    table = found.places.numbers if options.costs else found.places.dense
    return pd.DataFrame(table(options.duplicates), index, names, copy=False)


__getattr__ = renamed_in(__name__)
