"""Matches: two sides, and who won."""

from dataclasses import replace

import numpy as np

from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn.exceptions import AmbiguousFileError, NoRankingsError
from permlearn.io._cells import show
from permlearn.io._detect import words
from permlearn.io._detect.detector import Candidate, Detector, Fit, Strength
from permlearn.io._detect.findings import Finding
from permlearn.io._detect.headings import says_result
from permlearn.io._detect.mirrors import find_repeats
from permlearn.io._detect.outcomes import are_flags
from permlearn.io._detect.results import Evidence
from permlearn.io._detect.sides import Likelihood, Sides, find_partners, find_sides
from permlearn.io._detect.stray_rows import refuse_stray_rows, refuse_summary_row
from permlearn.io._options import Options
from permlearn.io._plan import Plan
from permlearn.io._table import Column, Table, show_names


class Detect(Detector):
    name = "pairs"
    meaning = "each row is a match between two items"
    n_columns = (2, 3, 4)
    takes_scores = True
    shows_few_items = True

    def candidates(self, table: Table, options: Options) -> list[Candidate]:
        all_sides, likelihood = find_sides(table)
        found = []
        for sides in all_sides:
            evidence = Evidence(sides, table, options)
            if (strongest := evidence.strongest()) is not None:
                finding, is_headed = strongest
                is_clear = is_headed and (likelihood or 0) >= Likelihood.IDS
                found.append(self._candidate(evidence, finding, is_clear))
        # A pair of columns whose result cannot be read is not the sides, if another's can.
        found = [one for one in found if one.problem is None] or found[:1]
        return _without_restatements(found)

    def _candidate(self, evidence: Evidence, finding: Finding, is_clear: bool) -> Candidate:
        columns = [*evidence.sides.columns, *finding.result.columns]
        problem = _doubles(evidence.sides, evidence.table) or finding.problem
        paired = frozenset(
            column for pair in evidence.headings.pairs for column in (pair.first, pair.second)
        )
        plan = None if problem else self._plan(evidence, finding)
        restating = plan.match.restating if plan and plan.match else ()
        strength = Strength.CLEAR if is_clear else Strength.WEAK
        return Candidate(self, columns, strength, plan, problem, paired.union(restating))

    def fit(self, columns: list[Column], options: Options) -> Fit:
        if len(columns) not in self.n_columns:
            return Fit.NO
        if len(columns) == 2:
            sides = Sides(*columns)
            are_sides = sides.opposites and sides.are_text and not sides.are_places
            return Fit.YES if are_sides or sides.lead else Fit.NO
        found = self.candidates(columns, options)
        return Fit.YES if any(set(one.columns) == set(columns) for one in found) else Fit.NO

    def might_fit(self, table: Table) -> bool:
        return bool(find_sides(table)[0]) and _can_go_by_order(table)

    def default_columns(self, table: Table, options: Options) -> list[Column]:
        if options.layout == self.name and _can_go_by_order(table):
            return super().default_columns(table, options)
        raise NoRankingsError(
            why_no_matches(table, options)
            or f"No two columns clearly name the sides of a match. {_ask_for_columns(table)}"
        )

    def lacks_header(self, columns: list[Column]) -> bool:
        items = {name_key(cell) for column in columns[:2] for cell in column.sample}
        return any(name_key(column.name) in items for column in columns[:2])

    def plan(self, columns: list[Column], others: Table, options: Options) -> Plan:
        """For columns that the caller has named. Two of them are only the sides."""
        if len(columns) > 2 and options.layout is None and not options.wants_matches:
            for found in self.candidates(columns, options):
                columns = found.columns if set(found.columns[:2]) != set(columns[:2]) else columns
        evidence = Evidence(Sides(*columns[:2]), columns + others, options)
        if len(columns) == 4:
            finding = evidence.read.by_columns(*columns[2:])
        elif len(columns) == 3:
            finding = evidence.by_column(columns[2])
        else:
            finding, _ = evidence.strongest() or (evidence.by_order(), False)
        if finding.problem is not None:
            raise finding.problem
        return self._plan(evidence, finding)

    def _plan(self, evidence: Evidence, finding: Finding) -> Plan:
        columns = [*evidence.sides.columns, *finding.result.columns]
        return Plan(self.name, columns, match=evidence.plan(finding.result))

    def complete(self, plan: Plan, table: Table, options: Options) -> Plan:
        assert plan.match is not None
        others = [column for column in table if column not in plan.columns]
        refuse_stray_rows(plan.columns, others)
        if plan.columns[1].is_empty[-1]:
            refuse_summary_row(plan.columns[0])
        sides = Sides(*plan.columns[:2])
        repeats = find_repeats(sides, plan.match.result.leads, others, options.mirrored)
        return replace(plan, match=replace(plan.match, repeats=repeats))


def _without_restatements(found: list[Candidate]) -> list[Candidate]:
    """Of candidates with the same winners, such as `home,away` and `winner,loser`, keep one."""
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda one: Sides(*one.columns[:2]).lead != 0):
        if not any(_have_same_winners(candidate, other) for other in kept):
            kept.append(candidate)
    return kept


def _have_same_winners(one: Candidate, other: Candidate) -> bool:
    winners = []
    for candidate in (one, other):
        if candidate.plan is None or candidate.plan.match is None:
            return False
        leads = candidate.plan.match.result.leads
        first, second = (side.as_text() for side in candidate.columns[:2])
        winners.append(np.select([leads == 1, leads == -1], [first, second], ""))
    is_decided = (winners[0] != "") & (winners[1] != "")
    return bool(is_decided.any() and (winners[0] == winners[1])[is_decided].all())


def _can_go_by_order(table: Table) -> bool:
    """Whether the columns can be the two sides, and then a result or two scores."""
    if len(table) == 3:
        return says_result(table[2]) or not (table[2].is_numeric or are_flags(table[2]))
    return len(table) == 2 or (len(table) == 4 and all(c.holds_ranks for c in table[2:]))


def why_no_matches(table: Table, options: Options) -> str:
    """If the table looks like matches that cannot be read, what is wrong with it."""
    all_sides, likelihood = find_sides(table)
    for column in table:
        n_split = sum(bool(words.VERSUS.search(cell)) for cell in column.sample)
        if 2 * n_split > len(column.sample) and (likelihood or 0) < Likelihood.POOLED:
            return (
                f"The column {show(column.name)} has both sides of a match in one cell, as in "
                f"{show(column.sample[0])}. Split it into a column for each side."
            )
    for sides in all_sides:
        if options.header and Detect().lacks_header(list(sides.columns)) and len(table) > 2:
            return (
                f"The header {show_names(table)} looks like a row of data. If the file has no "
                f"header, pass {option('header', False)}, and number the sides and the result "
                f"from 0 in {option('columns')}."
            )
        if sides.opposites and sides.are_text and not sides.are_places:
            if doubles := _doubles(sides, table):
                return str(doubles)
            between = " and ".join(show(side.name) for side in sides.columns)
            return f"No column clearly says who won between {between}. {_ask_for_columns(table)}"
    if all_sides and (options.wants_matches or options.layout == "pairs"):
        return f"No column clearly says who won. {_ask_for_columns(table)}"
    return ""


def _ask_for_columns(table: Table) -> str:
    return (
        f"With {option('columns')}, name the winner and the loser, or the two sides and then the "
        f"outcome or their scores, from {show_names(table)}."
    )


def _doubles(sides: Sides, table: Table) -> ValueError | None:
    if not (partners := find_partners(sides, table)):
        return None
    return AmbiguousFileError(
        f"The columns {show_names([*sides.columns, *partners])} look like doubles, or other teams "
        "of several players. Join each team's names in one column; or, to rate each player, give "
        "BradleyTerry a list of columns for each side."
    )
