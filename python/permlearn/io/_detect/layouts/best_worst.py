"""Best–worst scaling: headings with "best" and "worst", beside the items that were shown."""

from permlearn._tables.headings import heading_words
from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn.exceptions import NoRankingsError
from permlearn.io._detect import words
from permlearn.io._detect.detector import Candidate, Detector, Fit
from permlearn.io._detect.text import numbered
from permlearn.io._options import Options
from permlearn.io._orderings import as_list
from permlearn.io._plan import Plan
from permlearn.io._table import Column, Table, show_names


class Detect(Detector):
    name = "best_worst"
    meaning = "the columns are the items shown, the best of them and the worst"
    shows_few_items = True

    def candidates(self, table: Table, options: Options) -> list[Candidate]:
        if len(picks := _picks(table)) != 2:
            return []
        picked = {name_key(cell) for column in picks for cell in column.sample}
        rest = [c for c in table if c not in picks and c.is_numeric == picks[0].is_numeric]
        pooled = [c for c in rest if picked & set(map(name_key, c.sample))]
        # Numbered columns belong together, also one whose items nobody picked.
        if patterns := [numbered(c.name)[0] for c in pooled if numbered(c.name)[1]]:
            pooled = [c for c in rest if numbered(c.name)[0] == max(patterns, key=patterns.count)]
        if len(pooled) > 1:
            return [Candidate(self, pooled + picks)]
        listed = [column for column in rest if _lists_some(column, picked)]
        return [Candidate(self, listed + picks)] if listed else []

    def fit(self, columns: list[Column], options: Options) -> Fit:
        return Fit.YES if len(columns) > 2 and len(_picks(columns)) == 2 else Fit.NO

    def might_fit(self, table: Table) -> bool:
        return len(_picks(table)) == 2

    def plan(self, columns: list[Column], others: Table, options: Options) -> Plan:
        picks = _picks(columns) if len(_picks(columns)) == 2 else columns[-2:]
        if not (shown := [column for column in columns if column not in picks]):
            raise NoRankingsError(
                f"{option('columns')} must name the items shown, and then {show_names(picks)}."
            )
        cells = shown[0].sample
        if not cells or as_list(cells[0]) is not None:
            return Plan(self.name, shown + picks)
        return Plan(self.name, shown + picks, separator=";" if ";" in "".join(cells) else ",")


def _picks(table: Table) -> list[Column]:
    return [c for word in words.BEST_AND_WORST for c in table if word in heading_words(c.name)]


def _lists_some(column: Column, picked: set[str]) -> bool:
    lists = (as_list(cell) or [] for cell in column.sample[:5])
    return any(name_key(str(item)) in picked for items in lists for item in items)
