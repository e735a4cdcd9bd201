"""A row for each comparison of two items: a winner and a loser, an outcome, or two scores."""

from dataclasses import replace

import numpy as np

from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn.io import _outcomes
from permlearn.io._cells import numbered
from permlearn.io._layout import BaseLayout, Found, Matches, refuse_other_rows
from permlearn.io._mentions import Mentions, named_in
from permlearn.io._options import Options
from permlearn.io._sides import Sides, find_sides
from permlearn.io._table import Column, Table, show_names


class Layout(BaseLayout):
    meaning = "each row is a match between two items"
    n_columns = (2, 3, 4)
    takes_scores = shows_few_items = True

    def detect(self, table: Table) -> list[list[Column]]:
        found: list[list[Column]] = []
        best = None
        for key, sides in sorted(find_sides(table), key=lambda one: one[0], reverse=True):
            if found and key != best:
                break
            if not _has_third_side(sides, table):
                outcomes = [[]] if sides.lead else _outcomes.find_outcomes(sides, table)
                found, best = found + [[*sides, *outcome] for outcome in outcomes], key
        return found

    def claims(self, columns: list[Column]) -> int:
        return 2 * any(set(found) == set(columns) for found in self.detect(columns))

    def might_fit(self, table: Table) -> bool:
        # Players recur within a column, unlike the items of a ranked list.
        sides = [pair for _, pair in find_sides(table) if not _has_third_side(pair, table)]
        return any(
            pair.are_opposites or len(set(pair.first.sample)) < len(pair.first.sample)
            for pair in sides
        )

    def default_columns(self, table: Table) -> list[Column]:
        is_flag = (
            len(table) == 3
            and not _outcomes.says_outcome(table[2])
            and (table[2].is_numeric or _outcomes.are_flags(table[2]))
        )
        if (
            len(table) > 4
            or is_flag
            or (len(table) == 4 and not all(c.holds_ranks for c in table[2:]))
        ):
            raise ValueError(
                f"No column clearly says who won. With {option('columns')}, name the winner and "
                "the loser, or the two sides and then the outcome or their scores, from "
                f"{show_names(table)}."
            )
        return super().default_columns(table)

    def lacks_header(self, columns: list[Column]) -> bool:
        items = {name_key(cell) for column in columns[:2] for cell in column.sample}
        return any(name_key(column.name) in items for column in columns[:2])

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        # If there is an outcome column, use the sides as written: a missing-value code may be an
        # item's id.
        sides = Sides(*((c.written or c) if len(columns) > 2 else c for c in columns[:2]))
        refuse_other_rows(columns, others)
        rows, sources, items, names = named_in(sides)
        n_rows, is_blank = len(sides[0].codes), sides[0].is_empty | sides[1].is_empty
        mentions = Mentions(
            rows,
            items,
            sources,
            names,
            n_rows,
            lambda m, i, problem: sides[1].error(m.rows[i], problem),
        ).merged(least_meetings=1)
        pairs = np.full((2, n_rows), -1)
        pairs[sources, rows] = mentions.items
        if len(columns) == 2:
            leads = _outcomes.lead_of_winner(sides, others)
        elif len(columns) == 3:
            leads = _outcomes.lead_by_outcome(sides, columns[2], options.higher_is_better)
        else:
            leads = _outcomes.lead_by_scores(sides, *columns[2:])
            leads *= -1 if options.higher_is_better is False else 1
        is_played = ~np.isnan(leads) & (pairs.max(axis=0) >= 0)
        for side in sides:
            if (lacks := (side.written or side).is_empty & is_played).any():
                raise side.error(int(lacks.argmax()), "is empty. A comparison needs two items.")
        if (is_alone := (pairs[0] == pairs[1]) & ~is_blank).any() and options.duplicates == "raise":
            raise sides[1].error(
                int(is_alone.argmax()),
                f"meets itself. Correct it, or pass {option('duplicates', 'first')} to ignore it.",
            )
        leads = np.where(is_blank | is_alone, np.nan, leads)
        matches = Matches(
            (sides.first.name, sides.second.name), pairs, (leads + 1) / 2, sides.first.lines
        )
        return Found(
            replace(mentions, places=leads[rows] * (2 * sources - 1)), others, None, matches
        )


def _has_third_side(sides: Sides, table: Table) -> bool:
    """Whether a third column continues the two sides, as `choice3` does `choice1` and `choice2`."""
    pattern, numbers = numbered(sides.first.name)
    return bool(numbers) and sum(numbered(column.name)[0] == pattern for column in table) > 2
