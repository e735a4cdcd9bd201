"""What a report shows of the past: those who led at some time, and the highest peaks."""

import numpy as np
import pandas as pd

from permlearn._utils.typing import Floats

_N_SHOWN = 5
# Who leads is looked up at this many evenly spaced times.
_N_MOMENTS = 200


def with_spells(history: pd.DataFrame, times: Floats, longest_break: float) -> pd.DataFrame:
    """Number each item's spells of play, from 1. `times` are those of its rows, as numbers."""
    is_back = np.diff(times, prepend=times[0]) > longest_break
    is_back &= history["item"].duplicated().to_numpy()
    spells = 1 + pd.Series(is_back).groupby(history["item"].to_numpy()).cumsum()
    return history.assign(spell=spells.to_numpy())


def leaders(history: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of today's leader and of those who led longest, and then of the table's next.

    Those in the table come in its order, and the others after them.
    """
    top = list(table.index[:_N_SHOWN])
    shown = list(dict.fromkeys([top[0], *_longest_in_the_lead(history, top), *top]))[:_N_SHOWN]
    places = table["rank"].to_dict()
    shown.sort(key=lambda item: places.get(item, np.inf))
    return pd.concat([history[history["item"] == item] for item in shown], ignore_index=True)


def peaks(history: pd.DataFrame) -> pd.DataFrame:
    """The highest scores ever, each item's once."""
    highest = history.sort_values("score", ascending=False, kind="stable").drop_duplicates("item")
    return highest.head(_N_SHOWN).drop(columns="spell").reset_index(drop=True)


def _longest_in_the_lead(history: pd.DataFrame, top: list[object]) -> list[object]:
    times = history["time"].to_numpy().astype(float)
    moments = np.linspace(times.min(), times.max(), _N_MOMENTS)
    # Only an item that has the highest score of some stretch can lead for long.
    best_rows = history["score"].groupby(np.searchsorted(moments, times)).idxmax()
    candidates = list(dict.fromkeys([*top, *history["item"][best_rows]]))
    scores = np.full((len(candidates), _N_MOMENTS), -np.inf)
    own = history.assign(time=times)[history["item"].isin(candidates)]
    for (item, _), spell in own.groupby(["item", "spell"], sort=False):
        during = (moments >= spell["time"].min()) & (moments <= spell["time"].max())
        row = candidates.index(item)
        scores[row, during] = np.interp(moments[during], spell["time"], spell["score"])
    is_played = np.isfinite(scores).any(axis=0)
    n_led = np.bincount(scores.argmax(axis=0)[is_played], minlength=len(candidates))
    return [candidates[at] for at in np.argsort(-n_led, kind="stable") if n_led[at]]
