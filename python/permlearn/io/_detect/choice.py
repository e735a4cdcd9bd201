"""Gathers every layout's candidates, and weighs them. The result is one, or an error."""

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn._utils.spelling import option
from permlearn.exceptions import AmbiguousFileError, BadCellError, NoRankingsError
from permlearn.io._cells import show
from permlearn.io._detect.bare_ranks import is_mostly_ranks, ranks_beside_text, why_not_ranks
from permlearn.io._detect.detector import Candidate, Detector, Fit, Strength
from permlearn.io._detect.layouts import DETECTORS
from permlearn.io._detect.layouts.pairs import why_no_matches
from permlearn.io._detect.selection import select, shortest_choice
from permlearn.io._detect.sides import find_sides
from permlearn.io._options import Options
from permlearn.io._plan import Plan
from permlearn.io._table import UNNAMED, Column, Table, find_columns, show_names

_MOST_LISTED = 20


def find_plan(table: Table, options: Options) -> Plan:
    """The one reading that the table and the options allow."""
    given = DETECTORS.get("pairs" if options.wants_matches else options.layout or "")
    aside = find_columns(table, options.with_roles)
    free = [column for column in table if column not in aside] or table
    if given is None or options.higher_is_better is None:
        _refuse_matrix(free)
    if options.columns is None:
        chosen = _detected(free, given, options)
        if options.header and chosen.columns and chosen.detector.lacks_header(chosen.columns):
            raise _missing_header(chosen.columns)
    else:
        # A column with a role, such as a part of a long table's ranker, may still be named.
        columns = select(free if isinstance(options.columns, str) else table, options.columns)
        chosen = Candidate(given or _layout_of(columns, options), columns)
        if given is None:
            _without_objections([chosen], free, options)
    if chosen.problem is not None:
        raise chosen.problem
    _require_n_columns(chosen)
    _require_suitable_options(chosen.detector, options)
    taken = set(chosen.columns)
    others = [column for column in free if column not in taken]
    plan = chosen.plan or chosen.detector.plan(chosen.columns, others, options)
    return chosen.detector.complete(plan, table, options)


def _detected(table: Table, given: Detector | None, options: Options) -> Candidate:
    detectors = [given] if given else list(DETECTORS.values())
    found = [one for detector in detectors for one in detector.candidates(table, options)]
    # Numbers over numbers are more likely a missing header than the names of places.
    if all(is_number(c.name) and (c.holds_ranks or not options.header) for c in table):
        found = [one for one in found if len(one.columns) == 1]
    found = _without_explained(found)
    if found and not given:
        found = _without_objections(found, table, options)
    strongest = max((one.strength for one in found), default=None)
    found = [one for one in found if one.strength == strongest]
    if len(found) > 1:
        raise _several(found, table, options)
    if found:
        return found[0]
    if given:
        return Candidate(given, given.default_columns(table, options))
    return _bare_ranks(table, options)


def _without_explained(found: list[Candidate]) -> list[Candidate]:
    """A match's sides are no ballot, its `A>B` is a verdict, and its `rank1` is no place."""
    taken = {column for one in found if one.detector.shows_few_items for column in one.columns}
    explained = {column for one in found for column in one.explains}
    return [
        one
        for one in found
        if one.detector.shows_few_items
        or one.strength == Strength.DECLARED
        or (taken.isdisjoint(one.columns) and not explained.issuperset(one.columns))
    ]


def _without_objections(found: list[Candidate], table: Table, options: Options) -> list[Candidate]:
    """Those that fit the content. The caller chooses between layouts of the same columns."""
    if any(a.columns == b.columns for at, a in enumerate(found) for b in found[:at]):
        return found
    objections = [_objection(one, table, options) for one in found]
    if all(objections):
        detector = found[0].detector
        raise NoRankingsError(
            f"The file may hold no rankings: {objections[0]}. To read it as it is, pass "
            f"{option('layout', detector.name)}.{_offers(table, but=detector)}"
        )
    return [one for one, objection in zip(found, objections, strict=True) if not objection]


def _objection(candidate: Candidate, table: Table, options: Options) -> str:
    try:
        return candidate.detector.objection(candidate.columns, table, options)
    except BadCellError:  # It is reported if this candidate is chosen.
        return ""


def _bare_ranks(table: Table, options: Options) -> Candidate:
    """With no heading to go by, all the table's numbers must be ranks."""
    detector = DETECTORS["ranks"]
    # Beside two columns of names from one pool, 2 and 1 are likelier a score than ranks.
    if (ranks := ranks_beside_text(table)) and not find_sides([c for c in table if c not in ranks])[
        0
    ]:
        table = ranks
    # If other columns hold text, an id column is not the reason that the table cannot be read.
    has_text = not all(c.holds_ranks for c in table if not c.name.startswith(UNNAMED))
    columns = table if has_text else detector.default_columns(table, options)
    numbered = [column for column in table if is_number(column.name)]
    is_mostly_numbered = 2 * sum(column.is_numeric for column in numbered) > len(table)
    if options.header and is_mostly_numbered and detector.lacks_header(numbered):
        raise _missing_header(table)
    if reason := why_not_ranks(columns, options.higher_is_better is not None):
        if matches := why_no_matches(table, options):
            raise NoRankingsError(matches + _offers(table, but=DETECTORS["pairs"]))
        raise _no_rankings(reason, columns, table, options)
    return _without_objections([Candidate(detector, columns)], table, options)[0]


def _no_rankings(reason: str, columns: list[Column], table: Table, options: Options) -> ValueError:
    offers = _offers(table)
    if options.header and any(column.name in column.sample for column in table):
        offers += f"\n  {option('header', False)} if the first line is data"
    kind = BadCellError if is_mostly_ranks(columns) else NoRankingsError
    return kind(
        f"Cannot tell where the rankings are: {reason}. Name their columns with "
        f"{option('columns')}, from {show_names(table)}{', or pass:' if offers else '.'}{offers}"
    )


def _layout_of(columns: list[Column], options: Options) -> Detector:
    """The layout of columns that the caller has named."""
    fits = {detector: detector.fit(columns, options) for detector in DETECTORS.values()}
    best = [detector for detector, fit in fits.items() if fit == max(fits.values())]
    if len(best) == 1:
        return best[0]
    if max(fits.values()) == Fit.NO:
        best = [one for one in best if len(columns) in (one.n_columns or [len(columns)])]
        best = [one for one in best if one.might_fit(columns)] or best
    ways = [_way(detector) for detector in reversed(best)]
    listed = f" {', or '.join(ways)}." if len(ways) <= 2 else "\n  ".join([":", *ways])
    raise AmbiguousFileError(f"The columns {show_names(columns)} are ambiguous. Pass{listed}")


def _require_n_columns(chosen: Candidate) -> None:
    allowed = chosen.detector.n_columns
    if chosen.columns and (not allowed or len(chosen.columns) in allowed):
        return
    wanted = " to ".join(map(str, sorted({*allowed[:1], *allowed[-1:]}))) or "at least 1"
    raise NoRankingsError(
        f"The layout {chosen.detector.name} takes {wanted} column(s), but has "
        f"{show_names(chosen.columns)}. Name them with {option('columns')}."
    )


def _require_suitable_options(detector: Detector, options: Options) -> None:
    is_match = detector.name == "pairs"
    for name, is_unsuitable, what in [
        ("higher_is_better", options.higher_is_better and not detector.takes_scores, "scores"),
        ("costs", options.costs and (is_match or not detector.takes_scores), "costs"),
        ("outcome", options.outcome and not is_match, "matches"),
        ("mirrored", options.mirrored and not is_match, "matches"),
    ]:
        if is_unsuitable:
            raise ValueError(
                f"The layout {detector.name} holds no {what}. Leave {option(name)} out."
            )


def _refuse_matrix(table: Table) -> None:
    labels, *rest = table
    if not len(rest) == len(labels.codes) > 1 or labels.is_numeric:
        return
    if set(map(name_key, labels.texts)) == {name_key(c.name) for c in rest if c.holds_ranks}:
        raise NoRankingsError(
            "The rows and the columns have the same names, so the table is a matrix, such as "
            "one of wins. Write it as the columns winner, loser and count. If the items do rank "
            f"each other, pass {option('layout')} and {option('higher_is_better')}."
        )


def _way(detector: Detector) -> str:
    return f"{option('layout', detector.name)} if {detector.meaning}"


def _offers(table: Table, but: Detector | None = None) -> str:
    """A line for each layout that could read the table."""
    fitting = (one for one in DETECTORS.values() if one is not but and one.might_fit(table))
    return "".join(f"\n  {_way(detector)}" for detector in fitting)


def _missing_header(columns: list[Column]) -> ValueError:
    return AmbiguousFileError(
        f"The header {show_names(columns)} looks like a ranking. If the file has no header, pass "
        f"{option('header', False)}; if these are the names, list them in {option('columns')}."
    )


def _several(found: list[Candidate], table: Table, options: Options) -> ValueError:
    """Describe each possible reading in a line, with the options that select it."""
    if all(one.columns == found[0].columns for one in found):
        ways = ", or ".join(_way(one.detector) for one in found)
        return AmbiguousFileError(f"The file can be read in more than one way. Pass {ways}.")
    in_order = sorted(found, key=lambda one: table.index(one.columns[0]))
    lines = [_choice(one, table, options) for one in in_order[:_MOST_LISTED]]
    if len(found) > len(lines):
        lines.append(f"and {len(found) - len(lines)} more")
    return AmbiguousFileError("\n  ".join(["The file holds several rankings. Choose one:", *lines]))


def _choice(candidate: Candidate, table: Table, options: Options) -> str:
    columns = candidate.columns
    choice = shortest_choice(columns, table)
    line = option("columns", choice) if choice else f"{show_names(columns)}, once renamed"
    own_fit = candidate.detector.fit(columns, options)
    if sum(other.fit(columns, options) >= own_fit for other in DETECTORS.values()) > 1:
        line += f" with {option('layout', candidate.detector.name)}"
    if question := columns[0].heading.choice.rpartition(" - ")[0]:
        line += f" for {show(question)}"
    return line
