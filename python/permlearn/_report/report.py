"""What `summarize` returns."""

from os import PathLike
from typing import Any

from permlearn._report.contents import Contents
from permlearn._report.render import page, records, text
from permlearn._stored.format import public
from permlearn._utils.files import write_whole


@public("permlearn")
class Report(Contents):
    """A ranking with its evidence. Print it, show it in a notebook, or save it as a page.

    Attributes
    ----------
    table : DataFrame
        By item, best first: ``rank``, its own interval from ``best`` to ``worst``, and the other
        columns of `permlearn.stats.describe` or `permlearn.models.PlackettLuce.summary`.
        Ratings over time also have ``last_played``.
    headline : str
        What the data support, in a sentence or two.
    notes : list of str
        What was assumed, and what limits the result.
    method : str
        The method that gave the order.
    size : float
        How many rankings there were. A row counts by its count, or once if it has a survey weight.
    confidence : float
        The level of the intervals.
    head_to_head : DataFrame
        For the leading items: how many rankings prefer the row's to the column's, by weight.
    title : str
        The heading of the page.
    unit : str
        What a row is called: "ranking" or "match".
    consensus : ConsensusResult or None
        The order, with its cost and whether that is proved the least.
    n_resamples : int
        How many resamples the intervals come from, or 0 if they come from a model.
    groups : dict
        A report for each group, if there are groups.
    comparison : GroupComparison or None
        The test of whether the groups differ.
    group_notes : list of str
        How that test was made, or why there is none.
    item_comparison : ItemComparison or None
        The test of each pair of items, in the command's report of a leaderboard.
    has_gaps : bool
        Whether some row of that leaderboard leaves an item out, which decides the overall test.
    coefficients, history, peaks, predictions, next_pairs : DataFrame or None
        In the report of ``permlearn rate``.
    as_of : Timestamp, float or None
        The time of the last match, if ratings change with time.
    noun : str
        What an item is called, such as "team".
    scale : {"logit", "elo"}
        The scale of the scores.
    n_unranked : int
        How many items the table leaves out, such as teams that no longer play.

    See Also
    --------
    summarize : Returns it.

    Examples
    --------
    >>> from permlearn import summarize
    >>> summarize([[1, 2], [2, 1]], sample_weight=[90, 10]).to_dict()["order"]
    [0, 1]
    """

    def to_dict(self) -> dict[str, Any]:
        """The report as plain lists and numbers, as the command's ``--json`` prints it."""
        return records.as_dict(self)

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """One self-contained page, which has no script and makes no request.

        Parameters
        ----------
        path : str or path, optional
            Where to save it too, in UTF-8. The file is written whole or not at all.

        Returns
        -------
        str
        """
        html = page.render(self, "page.html")
        if path is not None:
            write_whole(path, html.encode())
        return html

    def _repr_html_(self) -> str:
        return page.render(self, "cell.html")

    def __repr__(self) -> str:
        return text.render(self)
