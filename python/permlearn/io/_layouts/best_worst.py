"""Best–worst scaling (MaxDiff): the items that were shown, and then the best and the worst."""

from dataclasses import replace

import numpy as np

from permlearn._tables.headings import heading_words
from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn._utils.typing import Mask
from permlearn.io._cells import numbered
from permlearn.io._layout import BaseLayout, Found
from permlearn.io._mentions import Mentions, named_in
from permlearn.io._options import Options
from permlearn.io._orderings import as_list, split_lists, split_orderings
from permlearn.io._table import Column, Table, show_names


class Layout(BaseLayout):
    meaning = "the columns are the items shown, the best of them and the worst"
    shows_few_items = True

    def detect(self, table: Table) -> list[list[Column]]:
        if len(picks := _picks(table)) != 2:
            return []
        picked = {name_key(cell) for column in picks for cell in column.sample}
        rest = [c for c in table if c not in picks and c.is_numeric == picks[0].is_numeric]
        pooled = [c for c in rest if picked & set(map(name_key, c.sample))]
        # Numbered columns belong together, also one whose items nobody picked.
        patterns = [numbered(c.name)[0] for c in pooled if numbered(c.name)[1]]
        if patterns:
            pooled = [c for c in rest if numbered(c.name)[0] == max(patterns, key=patterns.count)]
        shown = pooled or [c for c in rest if c.sample and c.sample[0].startswith("[")]
        return [shown + picks] if len(shown) > 1 or (shown and not pooled) else []

    def claims(self, columns: list[Column]) -> int:
        return 2 * (len(columns) > 2 and len(_picks(columns)) == 2)

    def might_fit(self, table: Table) -> bool:
        return len(_picks(table)) == 2

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        picks = _picks(columns) if len(_picks(columns)) == 2 else columns[-2:]
        if not (shown := [column for column in columns if column not in picks]):
            raise ValueError(
                f"{option('columns')} must name the items shown, and then {show_names(picks)}."
            )
        offered = _offered(shown).merged()
        numbers = {name_key(name): at for at, name in enumerate(offered.names)}

        def picked_in(column: Column) -> Mask:
            items = np.array([numbers.get(name_key(name), -1) for name in column.as_names()])
            is_picked = offered.items == items[column.codes][offered.rows]
            is_found = np.bincount(offered.rows, is_picked, offered.n_rows) > 0
            if (is_stray := ~is_found & ~column.is_empty).any():
                raise column.error(int(is_stray.argmax()), "is none of the items shown in its row.")
            return np.asarray(is_picked)

        is_best, is_worst = (picked_in(column.coded()) for column in picks)
        if (is_both := is_best & is_worst).any():
            raise picks[1].error(offered.rows[is_both.argmax()], "is the best of its row too.")
        is_blank = (picks[0].is_empty & picks[1].is_empty)[offered.rows]
        return Found(
            replace(offered, places=np.where(is_blank, np.nan, 1.0 * is_worst - is_best)), others
        )


def _picks(table: Table) -> list[Column]:
    return [c for word in ("best", "worst") for c in table if word in heading_words(c.name)]


def _offered(shown: list[Column]) -> Mentions:
    if len(shown) == 1:  # One cell lists them.
        column, sample = shown[0], shown[0].sample
        column = replace(
            column, values=column.values.take(column.codes), codes=np.arange(len(column.codes))
        )
        if not sample or as_list(sample[0]) is not None:
            return split_lists(column)
        return split_orderings(column, ";" if ";" in "".join(sample) else ",")
    rows, places, items, names = named_in(shown)
    return Mentions(
        rows,
        items,
        places,
        names,
        len(shown[0].codes),
        lambda m, i, problem: shown[places[i]].error(m.rows[i], problem),
    )
