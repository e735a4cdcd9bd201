"""Decides who won, from the strongest kind of evidence that a table of matches holds.

`Evidence.kinds` is the table of those kinds. Weaker columns are features, and never take over from
a stronger one that has bad cells.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats
from permlearn.exceptions import AmbiguousFileError
from permlearn.io._cells import show
from permlearn.io._detect import words
from permlearn.io._detect.outcomes import UNREAD, Reading, ResultCells, are_flags, as_flags
from permlearn.io._detect.sides import Sides, words_of
from permlearn.io._options import OUTCOMES, Options
from permlearn.io._plan import MatchPlan, Result
from permlearn.io._table import SAMPLE_ROWS, Column, Table, comparable_ranks, spread_rows

_RESULT_WORDS = words.RESULT | words.NAMES_WINNER | words.NAMES_LOSER
# A column restates the result if it agrees this often. The rest may be forfeits or shoot-outs.
_LEAST_AGREEMENT = 0.9
# Under a heading that says nothing, fewer unreadable cells than this are slips in a result.
_MOST_SLIPS = 0.05
_LIST = re.compile(r"\[[^,]*,")


@dataclass(frozen=True)
class Finding:
    """Some columns' account of who won."""

    result: Result
    problem: ValueError | None = None
    """Why it cannot be used. It is raised only if nothing stronger decides."""
    alternatives: tuple[Result, ...] = ()
    """If the cells allow several readings, all of them."""


class Pair(NamedTuple):
    """Two columns that say the same of each side, such as `home_elo` and `away_elo`."""

    subject: frozenset[str]
    first: Column
    second: Column


class Evidence:
    """All that a table says about who won, given its sides."""

    def __init__(self, sides: Sides, table: Table, options: Options) -> None:
        self.sides = sides
        self.table = table
        self.others = [column for column in table if column not in sides.columns]
        self.options = options

    @property
    def kinds(self) -> list[Callable[[], list[Finding]]]:
        """Strongest first. Above them is what the user names, and below them the columns' order."""
        if self.sides.are_places:  # `choice1,choice2` is a ballot, unless a column says otherwise.
            return [lambda: self.result_columns, self.unheaded_columns]
        return [
            self.winner_and_loser,
            lambda: self.result_columns,
            lambda: self.score_columns,
            lambda: self.flags,
            self.counts_of_wins,
            lambda: self._scores_under(words.PARTS_WON),
            self.unheaded_columns,
            self.unreadable_result,
        ]

    def strongest(self) -> tuple[Finding, bool] | None:
        """The account that decides, and whether a heading supports it."""
        for kind in self.kinds:
            if findings := kind():
                is_headed = kind not in (self.unheaded_columns, self.unreadable_result)
                return self._agreed(findings), is_headed
        return None

    # The kinds of evidence

    def winner_and_loser(self) -> list[Finding]:
        return [self.by_order()] if self.sides.lead else []

    @cached_property
    def result_columns(self) -> list[Finding]:
        """A heading that as a whole means the result, over cells that are mostly results."""
        in_pairs = {column for pair in self.pairs for column in (pair.first, pair.second)}
        columns = [c for c in self.others if c not in in_pairs and self._means_result(c)]
        found = []
        for column in columns:
            cells = ResultCells(self.sides, column)
            readings = self._readings(cells)
            if _are_mostly_results(cells, min(readings, key=lambda one: one.n_unread)):
                found.append(self._finding(column, cells, readings))
        return found

    @cached_property
    def score_columns(self) -> list[Finding]:
        """Two columns headed by a side and one word for a score, or by that word twice."""
        found = self._scores_under(words.SCORE)
        twins = defaultdict(list)
        for column in self.others:
            # pandas tells repeated headings apart by a suffix.
            heading = words_of(re.sub(r"\.1$", "", column.name))
            if len(heading) == 1 and heading[0] in words.SCORE and column.holds_ranks:
                twins[heading].append(column)
        return found + [self.by_scores(*twin) for twin in twins.values() if len(twin) == 2]

    @cached_property
    def flags(self) -> list[Finding]:
        """A column that says whether one side won, or one for each side."""
        by_winner: tuple[list[Column], list[Column]] = ([], [])
        found = []
        for column in self.others:
            side, subject = self.sides.owner(column)
            subject -= words.RESULT_FILLERS | words.FINAL
            if side is None or len(subject) != 1 or not subject <= _RESULT_WORDS | words.WINS:
                continue
            if are_flags(column) and self.options.outcome != "wins":
                by_winner[side ^ (subject <= words.NAMES_LOSER)].append(column)
            elif not subject <= words.WINS | words.NAMES_LOSER:
                found += self._own_results(column)
        if all(len(columns) == 1 for columns in by_winner):
            first, second = by_winner[0][0], by_winner[1][0]
            return found if _both_won(first, second) else [*found, self.by_flags(first, second)]
        paired = {column for pair in self._pairs_of_wins for column in (pair.first, pair.second)}
        alone = [column for columns in by_winner for column in columns if column not in paired]
        return found + [one for column in alone for one in self._own_results(column)]

    def counts_of_wins(self) -> list[Finding]:
        return [self.by_wins(pair.first, pair.second) for pair in self._pairs_of_wins]

    def unheaded_columns(self) -> list[Finding]:
        """Cells that are all scores or verdicts, or name a side, where each side sometimes wins."""
        rows = spread_rows(len(self.sides.first.codes), SAMPLE_ROWS)
        some_sides = self.sides.take(rows)
        found = []
        for column in filter(self._may_be_unheaded_result, self.others):
            # Most columns fail on a few rows, which spares reading all of them.
            if _fitting(self._unheaded_readings(ResultCells(some_sides, column.take(rows)))):
                cells = ResultCells(self.sides, column)
                readings = _fitting(self._unheaded_readings(cells))
                if readings := [one for one in readings if {1, -1} <= set(np.unique(one.leads))]:
                    found.append(self._finding(column, cells, readings))
        if not found or self.sides.are_places:
            return found
        # Numbers for each side, under a word that we do not know, may be the real result.
        known = words.MEASURES | words.NOT_THE_RESULT | words.SCORE
        unknown = [pair for pair in self.pairs if not pair.subject & known and _are_counts(pair)]
        rivals = [self.by_scores(p.first, p.second) for p in unknown if not are_flags(p.first)]
        if any(_agree(found[0].result, rival.result) for rival in rivals):
            rivals = []
        return self.unreadable_result(words.NAMES_WINNER) or found + rivals

    def unreadable_result(self, headings: frozenset[str] = _RESULT_WORDS) -> list[Finding]:
        """A column that is headed as the result, but whose cells are mostly something else."""
        columns = [c for c in self.others if self._means_result(c) and c.sample]
        named = [column for column in columns if headings & set(words_of(column.name))]
        return [self.by_column(column) for column in named[:1]]

    # Reading given columns

    def by_order(self) -> Finding:
        """The winner is in one column. Only draws can be marked elsewhere."""
        lead = self.sides.lead or 1
        leads = np.full(len(self.sides.first.codes), float(lead))
        problem = None
        for column in filter(self._means_result, self.others):
            cells = ResultCells(self.sides, column, owner=0)
            is_draw = cells.scores().leads == 0
            shares = cells.shares()
            if not shares.n_unread and words.SCORE.isdisjoint(words_of(column.name)):
                is_draw = shares.leads == 0
                if (is_against := shares.leads == -1).any():
                    problem = _other_side_won(column, int(is_against.argmax()))
            leads[is_draw] = 0
        for scores in self.score_columns:
            # Ranking points may be level too, but unlike a score they often favour the loser.
            by_scores = scores.result.leads
            if np.mean(by_scores == -lead) <= 1 - _LEAST_AGREEMENT:
                leads[by_scores == 0] = 0
        return Finding(Result((), self._with_flagged_draws(leads)), problem)

    def by_column(self, column: Column) -> Finding:
        side, subject = self.sides.owner(column)
        owner = side if subject & (_RESULT_WORDS | words.WINS) else None
        cells = ResultCells(self.sides, column, owner)
        found = self._finding(column, cells, self._readings(cells, is_owned=owner is not None))
        return self._settled(found, self.score_columns)

    def by_columns(self, first: Column, second: Column) -> Finding:
        """Two columns that the user has named. Their headings say whose each is, if they can."""
        (side, subject), (other_side, _) = self.sides.owner(first), self.sides.owner(second)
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
        draws = [c for c in self.others if _says_draw(c) and c.is_numeric]
        won, lost = _counts(first), _counts(second)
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

    def plan(self, result: Result) -> MatchPlan:
        """The result, with what the other columns add to it."""
        if result.wins is not None:
            return MatchPlan(result, restating=tuple(filter(_says_draw, self.others)))
        accounts = [*self.result_columns, *self.score_columns, *self.flags]
        agreeing = [
            one
            for finding in accounts
            for one in finding.alternatives or [finding.result]
            if one.columns != result.columns and _mostly_agree(one, result)
        ]
        scores = next((one for one in [result, *agreeing] if one.outcome == "scores"), None)
        leads = result.leads
        if len(result.columns) == 1 and not (leads == 0).any():
            leads = self._with_flagged_draws(leads)
            if scores is not None and _blanks_are_draws(result, scores):
                leads = np.where(np.isnan(leads) & (scores.leads == 0), 0, leads)
        restating = [column for one in agreeing for column in one.columns] + self._draw_flags
        return MatchPlan(
            replace(result, leads=leads), () if scores is None else scores.columns, tuple(restating)
        )

    # Headings

    @cached_property
    def pairs(self) -> list[Pair]:
        owned: dict[frozenset[str], dict[int | None, Column]] = defaultdict(dict)
        for column in self.others:
            side, subject = self.sides.owner(column)
            owned[subject].setdefault(side, column)
        found = []
        for subject, columns in owned.items():
            # Beside `opponent_score`, a plain `score` is the team's.
            if self.sides.team is not None and None in columns:
                columns.setdefault(self.sides.team, columns[None])
            # `score3` shows that `score1` and `score2` are not the sides'.
            if 0 in columns and 1 in columns and subject | {"3"} not in owned:
                found.append(Pair(subject, columns[0], columns[1]))
        return found

    @cached_property
    def _pairs_of_wins(self) -> list[Pair]:
        return [p for p in self.pairs if p.subject and p.subject <= words.WINS and _are_counts(p)]

    @cached_property
    def _draw_flags(self) -> list[Column]:
        return [column for column in self.others if _says_draw(column) and are_flags(column)]

    def _means_result(self, column: Column) -> bool:
        heading = words_of(column.name)
        if "".join(heading) in words.RESULT:  # W/L
            return True
        side, subject = self.sides.owner(column)
        if side is not None and not self._only_says_name(heading):
            return False
        subject = frozenset(heading) - words.NAMES - self.sides.stem - words.RESULT_FILLERS
        if subject <= words.FINAL and (column.is_numeric or are_flags(column)):
            return False  # `is_final` says which match this is.
        # `winning_score` starts with the winner's, whichever side that is.
        allowed = (words.RESULT | words.SCORE | words.FINAL, _RESULT_WORDS | words.FINAL)
        return bool(subject) and any(subject <= own for own in allowed)

    def _only_says_name(self, heading: tuple[str, ...]) -> bool:
        """In `winning_team` beside `team,opponent`, the word "team" does not mean that side."""
        referring = set(heading) & frozenset().union(*self.sides.aliases, *words.POSITIONS)
        return bool(referring) and referring <= words.NAMES

    def _may_be_unheaded_result(self, column: Column) -> bool:
        if column.is_numeric or are_flags(column) or _LIST.match(column.sample[0]):
            return False
        heading = frozenset(words_of(column.name)) - self.sides.stem
        is_paired = any(column in (pair.first, pair.second) for pair in self.pairs)
        return not is_paired and heading.isdisjoint(words.NOT_THE_RESULT)

    def _scores_under(self, headings: frozenset[str]) -> list[Finding]:
        found = []
        for subject, first, second in self.pairs:
            subject = subject - words.FINAL - words.RESULT_FILLERS
            are_numbers = all(column.holds_ranks and column.sample for column in (first, second))
            if len(subject - {"won"}) == 1 and subject - {"won"} <= headings and are_numbers:
                found.append(self.by_scores(first, second))
        return found

    # Cells

    @property
    def _direction(self) -> int:
        return -1 if self.options.higher_is_better is False else 1

    def _readings(self, cells: ResultCells, is_owned: bool = False) -> list[Reading]:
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

    def _unheaded_readings(self, cells: ResultCells) -> list[Reading]:
        if self.sides.are_places:
            return [cells.names(or_headings=False)]
        readings = [cells.names(), cells.verdicts()]
        if self.sides.opposites:
            readings.append(cells.initials())
        scores = cells.scores()
        if _fitting([scores]) and not cells.are_times:
            readings.append(scores)
        return readings

    def _own_results(self, column: Column) -> list[Finding]:
        """A column such as `home_result`, if its cells are mostly results."""
        cells = ResultCells(self.sides, column, self.sides.owner(column)[0])
        readings = [cells.verdicts(), cells.shares()]
        best = min(readings, key=lambda one: one.n_unread)
        return [self._finding(column, cells, readings)] if _are_mostly_results(cells, best) else []

    def _finding(self, column: Column, cells: ResultCells, readings: list[Reading]) -> Finding:
        whole = [one for one in readings if not one.n_unread]
        if not whole:
            best = min(readings, key=lambda one: one.n_unread)
            return Finding(self._result(column, best), _bad_cell(column, best, cells))
        if whole[0].convention == "names" and not column.is_numeric:
            whole = whole[:1]  # An item may be called "a" or "left".
        results = tuple(self._result(column, one) for one in whole)
        if not all(_agree(results[0], other) for other in results):
            return Finding(results[0], _unclear_cells(column, results), results)
        return Finding(results[0], self._unclear_order(results[0]))

    def _result(self, column: Column, reading: Reading) -> Result:
        leads = np.where(reading.leads == UNREAD, np.nan, reading.leads)
        said = _RESULT_WORDS.intersection(words_of(column.name))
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

    def _with_flagged_draws(self, leads: Floats) -> Floats:
        for column in self._draw_flags:
            leads = np.where(as_flags(column) == 1, 0, leads)
        return leads

    # Weighing

    def _settled(self, finding: Finding, witnesses: list[Finding]) -> Finding:
        """If the cells allow several readings, the one that other columns bear out."""
        borne_out = [
            one
            for one in finding.alternatives
            if any(not w.problem and _mostly_agree(one, w.result) for w in witnesses)
        ]
        return Finding(borne_out[0]) if len(borne_out) == 1 else finding

    def _agreed(self, findings: list[Finding]) -> Finding:
        """Accounts of one strength must agree."""
        findings = [self._settled(one, [*findings, *self.score_columns]) for one in findings]
        clear = [one for one in findings if not isinstance(one.problem, AmbiguousFileError)]
        findings = clear or findings
        if troubled := [one for one in findings if one.problem]:
            return troubled[0]
        # The fullest column decides, and of equals the first by name, so that order does not.
        fullest = min(
            findings, key=lambda one: (np.isnan(one.result.leads).sum(), _names(one.result))
        )
        if all(_agree(fullest.result, other.result) for other in findings):
            return fullest
        sides = [side.name for side in self.sides.columns]
        choices = [f"\n  {option('columns', sides + _names(one.result))}" for one in findings]
        problem = AmbiguousFileError(
            f"The columns disagree on who won. Choose one:{''.join(choices)}"
        )
        return Finding(fullest.result, problem)


def says_result(column: Column) -> bool:
    """Whether its heading has a word such as "winner" or "result"."""
    return not _RESULT_WORDS.isdisjoint(words_of(column.name))


def _names(result: Result) -> list[str]:
    return [column.name for column in result.columns]


def _agree(one: Result, other: Result) -> bool:
    return not (abs(one.leads - other.leads) > 0).any()


def _mostly_agree(one: Result, other: Result) -> bool:
    """In the matches that both say were won."""
    products = one.leads * other.leads
    n_decided = np.count_nonzero(abs(products) == 1)
    return bool(n_decided and np.count_nonzero(products == 1) >= _LEAST_AGREEMENT * n_decided)


def _fitting(readings: list[Reading]) -> list[Reading]:
    return [one for one in readings if one.n_unread <= _MOST_SLIPS * np.sum(~np.isnan(one.leads))]


def _are_mostly_results(cells: ResultCells, best: Reading) -> bool:
    n_decided = np.count_nonzero(abs(best.leads) == 1)
    if cells.column.is_numeric and best.n_unread:
        # Margins and goals are often 0 or 1, but take several other values too.
        misfits = np.unique(cells.column.codes[best.leads == UNREAD])
        if len(misfits) > 1 or words.SCORE & set(words_of(cells.column.name)):
            return False
    return bool(n_decided >= best.n_unread and not np.isnan(best.leads).all())


def _blanks_are_draws(result: Result, scores: Result) -> bool:
    """Whether a winner is left out for draws. Matches to come may be blank too, with 0–0."""
    rows = np.flatnonzero(np.isnan(result.leads) & (scores.leads == 0))
    goals = scores.columns[0].take(rows).texts
    are_all_level = not (np.isnan(result.leads) & (abs(scores.leads) == 1)).any()
    return are_all_level and any(re.search("[1-9]", text) for text in goals)


def _says_draw(column: Column) -> bool:
    subject = set(words_of(column.name)) - words.RESULT_FILLERS - words.NAMES_WINNER
    return len(subject) == 1 and subject <= words.DRAWS


def _both_won(first: Column, second: Column) -> bool:
    """Whether two columns of 0 and 1 count something, since flags are never both set."""
    are_numbers = first.is_numeric and second.is_numeric
    return are_numbers and bool((first.as_numbers() + second.as_numbers() > 1).any())


def _are_counts(pair: Pair) -> bool:
    return all(
        column.is_numeric and column.sample and not (column.as_numbers() % 1 > 0).any()
        for column in (pair.first, pair.second)
    )


def _counts(column: Column) -> Floats:
    counts = np.nan_to_num(column.as_numbers().astype(float), posinf=-1)
    if (is_bad := (counts < 0) | (counts % 1 > 0)).any():
        raise column.error(int(is_bad.argmax()), "is no count of matches. Write a whole number.")
    return np.asarray(counts)


def _other_side_won(column: Column, row: int) -> ValueError:
    return column.error(row, f"says that the other side won. Name it last in {option('columns')}.")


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
