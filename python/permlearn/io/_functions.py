"""The public readers."""

from collections.abc import Iterable, Sequence
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from permlearn._core.data import RankingData
from permlearn._stored.format import public
from permlearn._utils.memory import require_memory
from permlearn._utils.params import are_counts, check_flag
from permlearn.io._formats import Source
from permlearn.io._options import Options
from permlearn.io._read import read, read_match_table


@public("permlearn.io")
def read_rankings(
    path: Source,
    *,
    layout: str | None = None,
    columns: str | Sequence[Any] | None = None,
    unranked: str | None = None,
    duplicates: str = "raise",
    sheet: str | None = None,
    weights: str | int | None = None,
    weight_kind: str | None = None,
    cluster: str | int | None = None,
    outcome: str | None = None,
    mirrored: bool | None = None,
    missing: Any = (),
    higher_is_better: bool | None = None,
    header: bool = True,
    encoding: str | None = None,
    sparse: bool = False,
) -> RankingData:
    """Read rankings from a CSV, xlsx, JSON, Parquet, ARFF or PrefLib file, or from a table.

    The format, encoding and separator are told from the content. So is the layout, when the
    evidence allows only one reading. The result says what was decided.

    Parameters
    ----------
    path : str, path, open file or table
        A file may be compressed. An open one may be text or binary, and is left open. A table may
        be of pandas, polars or Arrow.
    layout : str, optional
        ``"order"``: one cell lists the items best first, as ``b>a=c``, ``B;A;C;`` or ``["b",
        "a"]``. ``"ranks"``: a column for each item holds its rank. ``"positions"``: a column for
        each place holds an item's name. ``"long"``: a row for each ranker, item and rank.
        ``"pairs"``: a row for each match. ``"best_worst"``: the items shown, the best of them and
        the worst. ``"items"``: a row for each item, and a column for each ranker. ``"lists"``: a
        column for each ranker lists items best first. ``"preflib"`` and ``"arff"`` insist on that
        format.
    columns : str or list, optional
        The columns that hold the ranking, or their common prefix. For ``"long"``: the ranker (or a
        list that names it), the item and the rank. For ``"pairs"``: the two sides, and then the
        result or their two scores; with no result anywhere, the first side won.
        The other columns become features.
    unranked : {"unknown", "last"}, optional
        Whether the items that a ranking leaves out are NaN, or tied last. By default they are last
        where the file says that a row picks from everyone, as a ballot does.
    duplicates : {"raise", "first"}, default="raise"
        Whether an item named twice in one ranking is an error, or keeps its first place.
    sheet : str, optional
        The name of the sheet to read, where several in a workbook hold rankings.
    weights : str, int or False, optional
        The column that holds each row's weight. By default, one that is named like a count is used
        if the table lists each ranking once. False says that there is none.
    weight_kind : {"counts", "survey"}, optional
        Whether a weight is how many people gave the row, or the survey weight of one respondent.
        By default, fractions are survey weights, and whole numbers go by their heading. Whole
        survey weights are scaled to a mean of 1, so that nothing takes them for counts.
    cluster : str, int or False, optional
        The column whose value dependent rows share. By default, one that names who answered or
        what about is used if its values repeat. False says that all rows are independent.
    outcome : {"share", "index", "scores", "wins"}, optional
        What the numbers of a match's result are: the first side's share, the winner's number, the
        two sides' scores, or how many matches each won.
    mirrored : bool, optional
        Whether two rows that mirror each other are one match. By default they are under headings
        such as ``team,opponent``, if they have one date or id.
    missing : list, default=()
        Further cell values that mean unranked, such as -99 or "DNF".
    higher_is_better : bool, optional
        Whether larger numbers are preferred. It is needed unless they are plainly ranks.
    header : bool, default=True
        If False, the table has no header, and its columns are numbered from 0.
    encoding : str, optional
        The text's encoding, where it is not Unicode or a usual Windows code page, or is misjudged.
    sparse : bool, default=False
        Give `SparseRankings`, and never make a table of rows × items.

    Returns
    -------
    RankingData
        The rankings, the features and the weights, and how the file was read.

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or too large for memory. The message gives the line
        and the value, or the option that settles it. `permlearn.exceptions` has the subclasses.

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
    options = _checked(
        layout=layout,
        columns=columns,
        unranked=unranked,
        duplicates=duplicates,
        sheet=sheet,
        weights=weights,
        weight_kind=weight_kind,
        cluster=cluster,
        outcome=outcome,
        mirrored=mirrored,
        missing=missing,
        higher_is_better=higher_is_better,
        header=header,
        encoding=encoding,
        sparse=sparse,
    )
    return read(path, options)


@public("permlearn.io")
def read_matches(path: Source, **options: Any) -> tuple[pd.DataFrame, pd.Series]:
    """Read a file of matches, as `permlearn.models.BradleyTerry` takes them.

    A row with a count is repeated that many times.

    Parameters
    ----------
    path : str, path, open file or table
        As in `read_rankings`.
    **options
        Those of `read_rankings`, such as ``columns`` and ``missing``.

    Returns
    -------
    X : DataFrame
        The columns ``first`` and ``second``, in the file's own order, and then its other columns,
        among them the two sides' scores. A column of true and false becomes booleans.
        With both scores comes ``margin``, the first's less the second's, unless the file has a
        column of that name. It has a gap where the scores contradict the result.
    y : Series
        The first side's share: 1, 0.5 or 0, or NaN for a match that was not played.

    See Also
    --------
    read_rankings : Gives the same matches as rankings.

    Examples
    --------
    >>> from io import StringIO
    >>> X, y = read_matches(StringIO("home,away,result\\nAjax,PSV,0-2\\nPSV,AZ,1-1\\n"))
    >>> X.assign(y=y)
      first second  margin    y
    0  Ajax    PSV    -2.0  0.0
    1   PSV     AZ     0.0  0.5
    """
    if unknown := options.keys() - signature(read_rankings).parameters.keys():
        raise TypeError(f"read_matches() got an unexpected keyword argument {min(unknown)!r}")
    matches = read_match_table(path, _checked(**options))
    X, y, weights, *_ = matches
    if matches.margins is not None and "margin" not in X:
        X = X.assign(margin=matches.margins)
    if (weights == 1).all():
        return X, y
    if matches.options.get("weight_kind") == "survey" or not are_counts(weights):
        raise ValueError(
            "The weights are not whole counts, so the rows cannot be repeated. Pass weights=False "
            "to keep them as a column, and give that to fit as sample_weight."
        )
    require_memory(
        16 * weights.sum() * X.shape[1], "Repeating the counted rows", "Pass weights=False."
    )
    rows = np.repeat(np.arange(len(X)), weights.astype(int))
    return X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)


def _checked(*, missing: Any = (), **options: Any) -> Options:
    marks = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    for name in options.keys() & {"header", "sparse", "higher_is_better", "mirrored"}:
        if options[name] is not None or name in ("header", "sparse"):
            options[name] = check_flag(options[name], name)
    return Options(missing=tuple(str(mark) for mark in marks if mark is not None), **options)
