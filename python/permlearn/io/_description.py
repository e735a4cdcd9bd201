"""How a file was read: in words, and as the options that would read it in the same way."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from permlearn._tables.names import name_key
from permlearn._utils.params import are_counts
from permlearn._utils.spelling import option
from permlearn._utils.text import counted, listed
from permlearn._utils.typing import Array, Floats
from permlearn.io._cells import shorten
from permlearn.io._detect import words
from permlearn.io._detect.stray_rows import on_units_row
from permlearn.io._options import Options, names_a_column
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Column, Table

_MOST_NAMED = 5
_GAPS = {
    "last": "Items that a row leaves out are tied last.",
    "unknown": "Items that a row leaves out are unknown.",
    None: "Items that a row leaves out are taken as unknown, though the file does not say.",
}
_SOURCES = {
    "order": "from the orderings in {columns}",
    "ranks": "from a column for each item: {columns}",
    "positions": "from a column for each place: {columns}",
    "lists": "one from each column: {columns}",
    "items": "one from each column ({columns}), with a row for each item in {labels}",
    "long": "one for each {labels}, with the items in {before_last} and their numbers in {last}",
    "best_worst": "with the best in {before_last} and the worst in {last}",
}


@dataclass(frozen=True)
class Reading:
    """All that was decided about a file."""

    options: Options
    format: str
    sheet: str
    encoding: str | None
    """Unless it is UTF-8."""
    plan: Plan
    found: Found
    index: pd.Index
    features: Table
    with_roles: Table
    weights: Floats
    count: Column | None
    is_survey: bool
    """Whether that column holds survey weights, and not counts."""
    possible_counts: Table
    cluster: Column | None

    @property
    def layout(self) -> str:
        """The format's name, if the format itself declares the rankings."""
        return self.plan.layout if self.plan.columns[0].heading.items is None else self.format

    def as_options(self, unranked: str | None) -> dict[str, Any]:
        """What is still open is left out, so that the next file stops where this one does."""
        given = self.options
        options = {
            "layout": self.layout,
            "columns": None if self.format == "preflib" else _names(self.plan.columns),
            "unranked": unranked,
            "duplicates": None if given.duplicates == "raise" else given.duplicates,
            "sheet": self.sheet or None,
            "weights": self._weights_option(),
            "weight_kind": "survey" if self.is_survey else given.weight_kind,
            "cluster": False if self.cluster is None else self.cluster.name,
            "missing": [*given.missing, *self.found.gap_marks] or None,
            "higher_is_better": given.higher_is_better,
            "header": None if given.header else False,
            "encoding": self.encoding,
            "sparse": given.sparse or None,
        }
        if (match := self.plan.match) is not None:
            options["outcome"] = match.result.outcome
            options["mirrored"] = match.repeats is not None or bool(given.mirrored)
        return {name: value for name, value in options.items() if value is not None}

    def _weights_option(self) -> str | bool | None:
        if self.count is None:
            return None if self.possible_counts else False
        is_formats_own = self.count.heading.is_weight and not names_a_column(self.options.weights)
        return None if is_formats_own else self.count.name

    def describe_rankings(self, rankings: Any, n_ranked: Array, unranked: str | None) -> str:
        """`unranked` is empty if no row leaves an item out."""
        if self.plan.match is not None:
            return self.describe_matches()
        names = _names(self.plan.columns)
        source = _SOURCES[self.plan.layout].format(
            columns=listed(list(map(shorten, names)), _MOST_NAMED),
            labels=self.plan.labels and self.plan.labels.name,
            before_last=names[-2:][0],
            last=names[-1],
        )
        if self.format == "preflib":
            source = "in PrefLib's format"
        size = f"{counted(len(n_ranked), 'ranking')} of {counted(rankings.shape[1], 'item')}"
        sentences = [f"{size}, {source}.", self._direction(), self._ranking(rankings, n_ranked)]
        if self.plan.layout != "best_worst":
            sentences.append(_GAPS.get(unranked, ""))
        return self._joined(sentences)

    def describe_matches(self) -> str:
        match = self.plan.match
        assert match is not None
        first, second = _names(self.plan.columns[:2])
        n_matches = len(self.weights) if self.found.counts is None else self.found.counts.sum()
        if not match.result.columns:
            decided = f"with the winner in {second if -1 in match.result.leads else first}"
        elif match.result.wins is None:
            decided = f"decided by {listed(_names(self.plan.columns[2:]))}"
        else:
            decided = f"counted in {listed(_names(self.plan.columns[2:]))}"
        sentences = [
            f"{counted(n_matches, 'match')} of {first} against {second}, {decided}.",
            self._direction(),
            self._match(),
        ]
        if match.repeats is not None:
            n_twice = int(match.repeats.sum())
            sentences.append(f"Listed twice, once from each side, and counted once: {n_twice:,}.")
        return self._joined(sentences)

    def _direction(self) -> str:
        if self.options.higher_is_better is None:
            return ""
        return f"{'Higher' if self.options.higher_is_better else 'Lower'} values are better."

    def _place(self, ranking: int) -> str:
        """Where a ranking is in the file."""
        if self.found.index is not None:
            return f"For {shorten(str(self.index[ranking]))}"
        column = self.plan.columns[0]
        row = ranking if self.found.rows is None else self.found.rows[ranking]
        return f"In {column.unit} {column.lines[row]}"

    def _match(self) -> str:
        assert self.found.matches is not None
        sides, shares = self.found.matches
        is_won = (shares == 0) | (shares == 1)
        row = int((is_won if is_won.any() else shares == 0.5).argmax())
        if np.isnan(shares[row]):
            return ""
        first, second = (shorten(self.found.places.names[item]) for item in sides[:, row])
        winner, loser = (second, first) if shares[row] == 0 else (first, second)
        return f"{self._place(row)}, {winner} {'beat' if is_won[row] else 'drew with'} {loser}."

    def _ranking(self, rankings: Any, n_ranked: Array) -> str:
        row = int((n_ranked > 1).argmax())
        if n_ranked[row] < 2:
            return ""
        if isinstance(rankings, pd.DataFrame):
            ranks = rankings.iloc[row].to_numpy(float)
            items = np.flatnonzero(~np.isnan(ranks))
            places = ranks[items]
        else:
            one = rankings._lists.take(np.array([row]))
            items = one.columns
            places = one.places
        order = np.argsort(places, kind="stable")
        text = shorten(self.found.places.names[items[order[0]]])
        for before, at in pairwise(order[:_MOST_NAMED]):
            text += " = " if places[at] == places[before] else " > "
            text += shorten(self.found.places.names[items[at]])
        return f"{self._place(row)}, {text}{', and so on' if len(order) > _MOST_NAMED else ''}."

    def _weighting(self, column: Column) -> list[str]:
        if self.is_survey:
            sentences = [f"Each row is one answer, with its survey weight in {column.name}."]
        else:
            total = f"{self.weights.sum():,.10g}"
            sentences = [f"Each row counts as its {column.name} says, {total} in all."]
        is_inferred = self.options.weight_kind is None and names_a_column(self.options.weights)
        if not (is_inferred and are_counts(self.weights)):
            return sentences
        if self.is_survey:
            sentences.append(f"If it counts people, pass {option('weight_kind', 'counts')}.")
        elif not words.COUNT.fullmatch(name_key(column.name)):
            sentences.append(f"For survey weights, pass {option('weight_kind', 'survey')}.")
        return sentences

    def _joined(self, sentences: list[str]) -> str:
        if self.found.gap_marks:
            sentences.append(f"A cell with {listed(self.found.gap_marks)} is empty.")
        if self.count is not None:
            sentences += self._weighting(self.count)
        elif self.possible_counts:
            names = listed(_names(self.possible_counts))
            sentences.append(f"Each row counts once, though {names} may hold counts.")
        if self.cluster is not None:
            sentences.append(f"Rows with the same {self.cluster.name} are one cluster.")
        sentences.append(on_units_row(self.plan.columns[0]))
        if self.sheet:
            sentences.append(f"The sheet is {self.sheet}.")
        if self.encoding:
            sentences.append(f"The encoding is {self.encoding}.")
        return " ".join(filter(None, sentences))


def _names(columns: Table) -> list[str]:
    return [column.name for column in columns]
