"""Chooses the sides that a table of ratings ranks. The results of the others still count."""

from typing import Any, NamedTuple

import numpy as np

from permlearn._scores.score_fit import ScoreFit
from permlearn._utils.text import counted
from permlearn._utils.typing import Floats, Mask
from permlearn.models._time import TimeCoding

# Where time is a number, a side is active if it played in this last share of the history.
_RECENT_SHARE = 0.1
# The year is not counted from this many last matches, if a break of half a year comes before them.
_MOST_AFTER_A_BREAK = 2
# A connected group that holds this share of the active sides is ranked alone. The others could
# stand anywhere, so each would add a place to every interval.
_MAIN_SHARE = 0.9


class Field(NamedTuple):
    is_ranked: Mask
    is_active: Mask
    is_comparable: Mask
    """Whether a side would be ranked if it were active."""
    notes: list[str]


def recent_span(time: TimeCoding, times: Floats) -> float:
    """A year, or its like where time is a number."""
    return _RECENT_SHARE * float(np.ptp(times)) if time.dates is None else 1.0


def choose_field(
    fit: ScoreFit, time: TimeCoding | None, since: Any, min_games: float, noun: str
) -> Field:
    is_active = np.ones(fit.contests.n_items, bool)
    notes = []
    if time is not None and fit.contests.times is not None:
        last_played = fit.contests.last_played
        if since is None:
            start = _start_of_last_year(time, fit.contests.times)
        else:
            start = time.moment(since, "--since", last_played.max())
        is_active = last_played >= start
        if n_idle := int((~is_active).sum()):
            notes.append(
                f"Not ranked: {counted(n_idle, noun)} with no match since {time.text(start)}. "
                "Their results still count."
            )

    is_comparable = fit.contests.schedule.games >= min_games
    if n_rare := int((is_active & ~is_comparable).sum()):
        notes.append(
            f"Not shown or ranked: {counted(n_rare, noun)} with fewer than "
            f"{counted(min_games, 'match')}. Their results still count."
        )

    sizes = np.bincount(fit.groups, is_active & is_comparable)
    if sizes.max() >= _MAIN_SHARE * sizes.sum():
        is_comparable &= fit.groups == sizes.argmax()
        if n_apart := int(sizes.sum() - sizes.max()):
            notes.append(
                f"Not ranked: {counted(n_apart, noun)} that no chain of matches joins to the rest."
            )
    return Field(is_active & is_comparable, is_active, is_comparable, notes)


def _start_of_last_year(time: TimeCoding, times: Floats) -> float:
    span = recent_span(time, times)
    latest = np.sort(times)[-1 - _MOST_AFTER_A_BREAK :]
    breaks = np.flatnonzero(np.diff(latest) > span / 2)
    return float(latest[breaks[0] if len(breaks) else -1] - span)
