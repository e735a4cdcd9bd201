"""The score models of format 3."""

from typing import Any

import numpy as np

from permlearn._stored.paths import part
from permlearn._stored.to_format_4.columns import separate_names

# The prior precision of a log tie weight in format 3.
_TIE_ALPHA = 0.1


def upgrade(classes: set[str], state: dict[str, Any]) -> None:
    if "TableModel" in classes and "_fit" in state:
        state["_coding"] = _coding(state)
        state["_clusters"] = state["_fit"]["contests"].pop("clusters")
        state["_fit"] = _fit_to_table(state["_fit"])
        state["reversion_"] = 0.0
    if "RankOrderedLogit" in classes and "_fit" in state:
        state |= {"_people": None, "_tastes": None}
    if "PlackettLuce" in classes and "scores_" in state:
        state["_score_fit"] = _fit_to_rankings(state)


def _coding(state: dict[str, Any]) -> dict[str, Any]:
    columns = {name: state.pop(f"_{name}") for name in ("items", "covariates", "by_item", "time")}
    columns["items"]["known"] = separate_names(columns["items"].pop("names"))
    for coding in (columns["covariates"], columns["by_item"]):
        plain = part("number_format", unit="", decimal=".", pattern=None)
        levels = coding.pop("levels")
        coding["formats"] = {
            at: plain if own is None else separate_names(own) for at, own in enumerate(levels)
        }
    if columns["time"] is not None:
        columns["time"] = _time_coding(*columns["time"])
    if "_n_first" in state:
        return part("match_coding", n_first=state.pop("_n_first"), **columns)
    contest_columns = state.pop("_contest_columns")
    return part("entrant_coding", contest_columns=contest_columns, kinds=None, **columns)


def _time_coding(column: Any, written: str) -> dict[str, Any]:
    dates = None
    if written != "numbers":
        is_open = "%d" not in written or written.startswith("%Y")
        day_first = None if is_open else not written.startswith("%m")
        dates = part("date_format", day_first=day_first, has_seasons=False, only=None)
    return part("time_coding", column=column, dates=dates)


def _fit_to_table(old: dict[str, Any]) -> dict[str, Any]:
    contests = old["contests"] | {"margins": None, "rest_last": False}
    contests["lengths"] = np.diff(contests.pop("starts"))
    n_items = contests["n_items"]
    sizes = {
        "scores": n_items if old["timeline"] is None else len(old["timeline"]["items"]),
        "covariates": len(old["covariate_basis"]),
        "slopes": len(old["slope_basis"]) * n_items,
    }
    *terms, ties = np.split(old["point"], np.cumsum(list(sizes.values())))
    parameters = {name: own for name, own in zip(sizes, terms, strict=True) if len(own)}
    is_all_drawn = contests["places"].max() == 1
    has_tie_prior = old["is_anchored"] or (old["alpha"] > 0 and is_all_drawn)
    kept = ["covariate_basis", "slope_basis", "slope_means", "variances"]
    kept += ["alpha", "is_anchored", "opponent_alpha", "drift"]
    return _score_fit(
        contests=contests,
        tie_sizes=np.array([2]) if old["has_draws"] else None,
        period=None if old["timeline"] is None else old["timeline"]["period"],
        tie_alpha=_TIE_ALPHA if has_tie_prior else 0.0,
        parameters=parameters | {"ties": ties},
        **{name: old[name] for name in kept},
    )


def _fit_to_rankings(state: dict[str, Any]) -> dict[str, Any]:
    lists = state.pop("_rankings")._lists
    del state["_groups"]
    contests = part(
        "contests",
        lengths=np.diff(lists.starts),
        places=lists.places,
        teams=lists.columns[:, np.newaxis],
        n_items=lists.width,
        covariates=np.empty((len(lists.columns), 0)),
        by_item=np.empty((len(lists.starts) - 1, 0)),
        weights=state.pop("_counts"),
        times=None,
        margins=None,
        rest_last=lists.rest_last,
    )
    scores, ties = np.split(state.pop("_parameters"), [lists.width])
    return _score_fit(
        contests=contests,
        covariate_basis=np.empty((0, 0)),
        slope_basis=np.empty((0, 0)),
        slope_means=np.empty(0),
        period=None,
        variances=None,
        alpha=state["alpha_"],
        opponent_alpha=state["opponent_alpha_"],
        drift=0.0,
        parameters={"scores": scores, "ties": ties},
        **{name: state.pop(f"_{name}") for name in ("tie_sizes", "tie_alpha", "is_anchored")},
    )


def _score_fit(**state: Any) -> dict[str, Any]:
    """With `n_tuned` at 0, a warm start tunes again, and so keeps no drift that ran away."""
    new = {"reversion": 0.0, "margin_model": None, "n_tuned": 0, "n_iter": 0, "converged": True}
    return part("score_fit", **state, **new)
