"""Decides who won, from the strongest kind of evidence that a table of matches holds.

`Evidence.kinds` is the table of those kinds. Weaker columns are features, and never take over from
a stronger one that has bad cells.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats
from permlearn.exceptions import AmbiguousFileError
from permlearn.io._detect import words
from permlearn.io._detect.findings import Finding, Findings, agree, are_mostly_results, fitting
from permlearn.io._detect.headings import RESULT_WORDS, Headings, holds_whole_numbers, says_draw
from permlearn.io._detect.outcomes import ResultCells, are_flags, as_flags
from permlearn.io._detect.sides import Sides, words_of
from permlearn.io._options import Options
from permlearn.io._plan import MatchPlan, Result
from permlearn.io._table import SAMPLE_ROWS, Column, Table, spread_rows

# A column restates the result if it agrees this often. The rest may be forfeits or shoot-outs.
_LEAST_AGREEMENT = 0.9


class Evidence:
    """All that a table says about who won, given its sides."""

    def __init__(self, sides: Sides, table: Table, options: Options) -> None:
        self.sides = sides
        self.table = table
        self.others = [column for column in table if column not in sides.columns]
        self.options = options
        self.headings = Headings(sides, self.others)
        self.read = Findings(sides, self.others, options)

    @property
    def kinds(self) -> list[Callable[[], list[Finding]]]:
        """Strongest first. Above them is what the user names, and below them the columns' order."""
        if self.sides.are_places:  # `choice1,choice2` is a ballot, unless a column says otherwise.
            return [self.winner_among_places, self.unheaded_columns]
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

    def winner_among_places(self) -> list[Finding]:
        """Beside `1st choice,2nd choice`, a `score` of 0 or 1 is about the voter."""
        are_numbered = bool(self.sides.stem)
        return [
            one
            for one in self.result_columns
            if not are_numbered or one.problem or one.result.outcome in (None, "index")
        ]

    @cached_property
    def result_columns(self) -> list[Finding]:
        """A heading that as a whole means the result, over cells that are mostly results."""
        in_pairs = {column for pair in self.headings.pairs for column in (pair.first, pair.second)}
        columns = [c for c in self.others if c not in in_pairs and self.headings.means_result(c)]
        found = []
        for column in columns:
            cells = ResultCells(self.sides, column)
            readings = self.read.readings(cells)
            if are_mostly_results(cells, min(readings, key=lambda one: one.n_unread)):
                found.append(self.read.finding(column, cells, readings))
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
        return found + [self.read.by_scores(*twin) for twin in twins.values() if len(twin) == 2]

    @cached_property
    def flags(self) -> list[Finding]:
        """A column that says whether one side won, or one for each side."""
        by_winner: tuple[list[Column], list[Column]] = ([], [])
        found = []
        for column in self.others:
            side, subject = self.sides.owner(column)
            subject -= words.RESULT_FILLERS | words.FINAL
            if side is None or len(subject) != 1 or not subject <= RESULT_WORDS | words.WINS:
                continue
            if are_flags(column) and self.options.outcome != "wins":
                by_winner[side ^ (subject <= words.NAMES_LOSER)].append(column)
            elif not subject <= words.WINS | words.NAMES_LOSER:
                found += self.read.own_results(column)
        if all(len(columns) == 1 for columns in by_winner):
            first = by_winner[0][0]
            second = by_winner[1][0]
            return (
                found if _both_won(first, second) else [*found, self.read.by_flags(first, second)]
            )
        paired = {
            column for pair in self.headings.pairs_of_wins for column in (pair.first, pair.second)
        }
        alone = [column for columns in by_winner for column in columns if column not in paired]
        return found + [one for column in alone for one in self.read.own_results(column)]

    def counts_of_wins(self) -> list[Finding]:
        return [self.read.by_wins(pair.first, pair.second) for pair in self.headings.pairs_of_wins]

    def unheaded_columns(self) -> list[Finding]:
        """Cells that are all scores or verdicts, or name a side, where each side sometimes wins."""
        rows = spread_rows(len(self.sides.first.codes), SAMPLE_ROWS)
        some_sides = self.sides.take(rows)
        found = []
        for column in filter(self.headings.may_be_unheaded_result, self.others):
            # Most columns fail on a few rows, which spares reading all of them.
            if fitting(self.read.unheaded_readings(ResultCells(some_sides, column.take(rows)))):
                cells = ResultCells(self.sides, column)
                readings = fitting(self.read.unheaded_readings(cells))
                if readings := [one for one in readings if {1, -1} <= set(np.unique(one.leads))]:
                    found.append(self.read.finding(column, cells, readings))
        if not found or self.sides.are_places:
            return found
        # Numbers for each side, under a word that we do not know, may be the real result.
        known = words.MEASURES | words.NOT_THE_RESULT | words.SCORE
        unknown = [
            pair
            for pair in self.headings.pairs
            if not pair.subject & known and holds_whole_numbers(pair)
        ]
        rivals = [self.read.by_scores(p.first, p.second) for p in unknown if not are_flags(p.first)]
        if any(agree(found[0].result, rival.result) for rival in rivals):
            rivals = []
        return self.unreadable_result(words.NAMES_WINNER) or found + rivals

    def unreadable_result(self, headings: frozenset[str] = RESULT_WORDS) -> list[Finding]:
        """A column that is headed as the result, but whose cells are mostly something else."""
        columns = [c for c in self.others if self.headings.means_result(c) and c.sample]
        named = [column for column in columns if headings & set(words_of(column.name))]
        return [self.by_column(column) for column in named[:1]]

    # Accounts that other columns bear on

    def by_order(self) -> Finding:
        """The winner is in one column. Only draws can be marked elsewhere."""
        lead = self.sides.lead or 1
        leads = np.full(len(self.sides.first.codes), float(lead))
        problem = None
        for column in filter(self.headings.means_result, self.others):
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
        owner = side if subject & (RESULT_WORDS | words.WINS) else None
        cells = ResultCells(self.sides, column, owner)
        found = self.read.finding(
            column, cells, self.read.readings(cells, is_owned=owner is not None)
        )
        return self._settled(found, self.score_columns)

    def plan(self, result: Result) -> MatchPlan:
        """The result, with what the other columns add to it."""
        if result.wins is not None:
            return MatchPlan(result, restating=tuple(filter(says_draw, self.others)))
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
        restating = [
            column for one in agreeing for column in one.columns
        ] + self.headings.draw_flags
        return MatchPlan(
            replace(result, leads=leads), () if scores is None else scores.columns, tuple(restating)
        )

    def _scores_under(self, headings: frozenset[str]) -> list[Finding]:
        found = []
        for subject, first, second in self.headings.pairs:
            subject = subject - words.FINAL - words.RESULT_FILLERS - words.SCORE_FILLERS
            are_numbers = all(column.holds_ranks and column.sample for column in (first, second))
            if len(subject) == 1 and subject <= headings and are_numbers:
                found.append(self.read.by_scores(first, second))
        return found

    def _with_flagged_draws(self, leads: Floats) -> Floats:
        for column in self.headings.draw_flags:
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
        if all(agree(fullest.result, other.result) for other in findings):
            return fullest
        sides = [side.name for side in self.sides.columns]
        choices = [f"\n  {option('columns', sides + _names(one.result))}" for one in findings]
        problem = AmbiguousFileError(
            f"The columns disagree on who won. Choose one:{''.join(choices)}"
        )
        return Finding(fullest.result, problem)


def _names(result: Result) -> list[str]:
    return [column.name for column in result.columns]


def _mostly_agree(one: Result, other: Result) -> bool:
    """In the matches that both say were won."""
    products = one.leads * other.leads
    n_decided = np.count_nonzero(abs(products) == 1)
    return bool(n_decided and np.count_nonzero(products == 1) >= _LEAST_AGREEMENT * n_decided)


def _blanks_are_draws(result: Result, scores: Result) -> bool:
    """Whether a winner is left out for draws. Matches to come may be blank too, with 0–0."""
    rows = np.flatnonzero(np.isnan(result.leads) & (scores.leads == 0))
    goals = scores.columns[0].take(rows).texts
    are_all_level = not (np.isnan(result.leads) & (abs(scores.leads) == 1)).any()
    return are_all_level and any(re.search("[1-9]", text) for text in goals)


def _both_won(first: Column, second: Column) -> bool:
    """Whether two columns of 0 and 1 count something, since flags are never both set."""
    are_numbers = first.is_numeric and second.is_numeric
    return are_numbers and bool((first.as_numbers() + second.as_numbers() > 1).any())


def _other_side_won(column: Column, row: int) -> ValueError:
    return column.error(row, f"says that the other side won. Name it last in {option('columns')}.")
