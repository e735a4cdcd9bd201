"""Reads who won from given columns, and says why if that cannot be done."""

from dataclasses import dataclass

import numpy as np

from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats
from permlearn.exceptions import AmbiguousFileError
from permlearn.io._cells import show
from permlearn.io._detect import words
from permlearn.io._detect.headings import RESULT_WORDS, says_draw
from permlearn.io._detect.outcomes import UNREAD, Reading, ResultCells, are_flags, as_flags
from permlearn.io._detect.sides import Sides, words_of
from permlearn.io._options import OUTCOMES, Options
from permlearn.io._plan import Result
from permlearn.io._table import Column, Table, comparable_ranks

# Under a heading that says nothing, fewer unreadable cells than this are slips in a result.
_MOST_SLIPS = 0.05


@dataclass(frozen=True)
class Finding:
    """Some columns' account of who won."""

    result: Result
    problem: ValueError | None = None
    """Why it cannot be used. It is raised only if nothing stronger decides."""
    alternatives: tuple[Result, ...] = ()
    """If the cells allow several readings, all of them."""


class Findings:
    def __init__(self, sides: Sides, others: Table, options: Options) -> None:
        self.sides = sides
        self.others = others
        self.options = options

    def by_columns(self, first: Column, second: Column) -> Finding:
        """Two columns that the user has named. Their headings say whose each is, if they can."""
        (side, subject) = self.sides.owner(first)
        (other_side, _) = self.sides.owner(second)
        if (side, other_side) == (1, 0):
            first, second = second, first
        if self.options.outcome == "wins":
            return self.by_wins(first, second)
        if self.options.outcome in (None, "share") and are_flags(first) and are_flags(second):
            return self.by_flags(first, second)
        if self.options.outcome is None and subject and subject <= words.WINS:
            return self.by_wins(first, second)
        return self.by_scores(first, second)

    def by_scores(self, first: Column, second: Column) -> Finding:
        columns = (first, second)
        try:
            for column in columns:
                column.require_ranks(f"is no score. Correct it, or list it in {option('missing')}.")
            own, other = (
                v[c.codes] for v, c in zip(comparable_ranks(columns), columns, strict=True)
            )
        except ValueError as error:
            return Finding(Result(columns, np.full(len(first.codes), np.nan), "scores"), error)
        return Finding(Result(columns, np.sign(own - other) * self._direction, "scores"))

    def by_flags(self, first: Column, second: Column) -> Finding:
        try:
            leads = as_flags(first) - as_flags(second)
        except ValueError as error:
            return Finding(Result((first, second), np.full(len(first.codes), np.nan)), error)
        return Finding(Result((first, second), leads * self._direction, "share"))

    def by_wins(self, first: Column, second: Column) -> Finding:
        draws = [c for c in self.others if says_draw(c) and c.is_numeric]
        won = _counts(first)
        lost = _counts(second)
        drawn = _counts(draws[0]) if draws else np.zeros(len(won))
        result = Result((first, second), np.sign(won - lost), "wins", np.c_[won, drawn, lost])
        _, (own, other) = self.sides.name_numbers
        is_listed_once = len(np.unique(own * (other.max() + 2) + other)) == len(own)
        has_dates = any(words.DATE & set(words_of(column.name)) for column in self.others)
        if self.options.outcome == "wins" or (is_listed_once and not has_dates):
            return Finding(result)
        problem = AmbiguousFileError(
            f"{show(first.name)} and {show(second.name)} may count each row's matches, or be the "
            f"sides' records so far. Pass {option('outcome', 'wins')} if they count matches, or "
            f"{option('outcome', 'scores')} if they are one match's score; or else name the sides "
            f"and the result in {option('columns')}."
        )
        if self.options.outcome == "scores":
            return self.by_scores(first, second)
        return Finding(result, problem)

    @property
    def _direction(self) -> int:
        return -1 if self.options.higher_is_better is False else 1

    def readings(self, cells: ResultCells, is_owned: bool = False) -> list[Reading]:
        """Every convention that a column may follow, once it is known to be the result."""
        outcome = self.options.outcome
        if outcome == "index":
            return [cells.indices(zero_is_draw=True)]
        if outcome == "share":
            return [cells.shares()]
        if outcome == "scores":
            return [cells.scores()]
        if is_owned:
            return [cells.verdicts(), cells.shares(), cells.scores()]
        readings = [cells.names(), cells.initials(), cells.verdicts(), cells.scores()]
        readings += [*cells.side_words(), cells.shares()]
        names_winner = bool(words.NAMES_WINNER & set(words_of(cells.column.name)))
        is_numbered = {"1", "2"} <= frozenset().union(*self.sides.marks)
        if 2 in cells.values:
            readings.append(cells.indices(zero_is_draw=names_winner and is_numbered))
        elif names_winner and cells.values <= {0, 1} and self.options.higher_is_better is None:
            readings.append(cells.indices(zero_is_draw=False))
        return readings

    def unheaded_readings(self, cells: ResultCells) -> list[Reading]:
        if self.sides.are_places:
            return [cells.names(or_headings=False)]
        readings = [cells.names(), cells.verdicts()]
        if self.sides.opposites:
            readings.append(cells.initials())
        scores = cells.scores()
        if fitting([scores]) and not cells.are_times:
            readings.append(scores)
        return readings

    def own_results(self, column: Column) -> list[Finding]:
        """A column such as `home_result`, if its cells are mostly results."""
        cells = ResultCells(self.sides, column, self.sides.owner(column)[0])
        readings = [cells.verdicts(), cells.shares()]
        best = min(readings, key=lambda one: one.n_unread)
        return [self.finding(column, cells, readings)] if are_mostly_results(cells, best) else []

    def finding(self, column: Column, cells: ResultCells, readings: list[Reading]) -> Finding:
        whole = [one for one in readings if not one.n_unread]
        if not whole:
            best = min(readings, key=lambda one: one.n_unread)
            return Finding(self._result(column, best), _bad_cell(column, best, cells))
        if whole[0].convention == "names" and not column.is_numeric:
            whole = whole[:1]  # An item may be called "a" or "left".
        results = tuple(self._result(column, one) for one in whole)
        if not all(agree(results[0], other) for other in results):
            return Finding(results[0], _unclear_cells(column, results), results)
        return Finding(results[0], self._unclear_order(results[0]))

    def _result(self, column: Column, reading: Reading) -> Result:
        leads = np.where(reading.leads == UNREAD, np.nan, reading.leads)
        said = RESULT_WORDS.intersection(words_of(column.name))
        if said and said <= words.NAMES_LOSER:
            leads = -leads
        if reading.convention in ("scores", "share"):
            leads = leads * self._direction
        return Result(
            (column,), leads, reading.convention if reading.convention in OUTCOMES else None
        )

    def _unclear_order(self, result: Result) -> ValueError | None:
        """A team's log puts its own score first, and chess White's, whichever column leads."""
        is_at_odds = self.sides.team == 1 or self.sides.marks[0] == {"black"}
        is_said = self.options.columns is not None or self.options.outcome is not None
        if result.outcome != "scores" or not is_at_odds or is_said:
            return None
        first, second, scores = (c.name for c in (*self.sides.columns, *result.columns))
        return AmbiguousFileError(
            f"The scores in {show(scores)} may start with either side's. Pass "
            f"{option('columns', [second, first, scores])} if they start with that of "
            f"{show(second)}, or else {option('columns', [first, second, scores])}."
        )


def fitting(readings: list[Reading]) -> list[Reading]:
    return [one for one in readings if one.n_unread <= _MOST_SLIPS * np.sum(~np.isnan(one.leads))]


def agree(one: Result, other: Result) -> bool:
    return not (abs(one.leads - other.leads) > 0).any()


def are_mostly_results(cells: ResultCells, best: Reading) -> bool:
    n_decided = np.count_nonzero(abs(best.leads) == 1)
    if cells.column.is_numeric and best.n_unread:
        # Margins and goals are often 0 or 1, but take several other values too.
        misfits = np.unique(cells.column.codes[best.leads == UNREAD])
        if len(misfits) > 1 or words.SCORE & set(words_of(cells.column.name)):
            return False
    return bool(n_decided >= best.n_unread and not np.isnan(best.leads).all())


def _counts(column: Column) -> Floats:
    counts = np.nan_to_num(column.as_numbers().astype(float), posinf=-1)
    if (is_bad := (counts < 0) | (counts % 1 > 0)).any():
        raise column.error(int(is_bad.argmax()), "is no count of matches. Write a whole number.")
    return np.asarray(counts)


def _bad_cell(column: Column, best: Reading, cells: ResultCells) -> ValueError:
    problem = (
        "is no outcome. Write the winner's name or column, draw, a score such as 2-1, or 1, 0 or "
        f"0.5 for the first item; or list it in {option('missing')}."
    )
    if cells.values == {0, 1, 2}:
        problem += f" If 1 and 2 are the sides and 0 is a draw, pass {option('outcome', 'index')}."
    return column.error(int((best.leads == UNREAD).argmax()), problem)


def _unclear_cells(column: Column, results: tuple[Result, ...]) -> ValueError:
    row = int(np.any([abs(one.leads - results[0].leads) > 0 for one in results], axis=0).argmax())
    if any(one.outcome for one in results):
        problem = (
            "may be the winner's number or the first item's score. Pass "
            f"{option('outcome', 'share')} if 1 means that the first side won, or "
            f"{option('outcome', 'index')} if it numbers the winner."
        )
    else:
        problem = "may stand for either side. Write the winner's name."
    return AmbiguousFileError(column.describe(row, problem))
