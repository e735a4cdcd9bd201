"""Moves what a ranker of format 3 had learned into a regressor."""

from typing import Any

from permlearn._stored.paths import PART_KEY, part


def regressor(classes: set[str], state: dict[str, Any]) -> Any:
    """The regressor, whose state is taken out of the ranker's."""
    if "LabelRanker" in classes:
        return part("columnwise", models=state.pop("regressors_"))
    if "_NeighborsRanker" in classes:
        return _neighbors(state)
    if "_RidgeRanker" in classes:
        learned = _taken(state, "basis", "coefficients", "mean", "gamma")
        return part("ridge", kernel=state["kernel"], **learned)
    if "ForestLabelRanker" in classes:
        return _forest(state.pop("_trees"))
    if "PlackettLuceRanker" in classes:
        return _score_ranker(state)
    return _blend(state)


def _taken(state: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: state.pop(f"_{name}") for name in names}


def _neighbors(state: dict[str, Any]) -> dict[str, Any]:
    """The same search is kept, since among equally near rows it decides which ones vote."""
    index = state.pop("_index")
    origin = state.pop("_origin")
    rows = state.pop("_rows")
    if isinstance(index, dict):
        points = index["arguments"][0] if "arguments" in index else index["X"]
        search = part("minkowski_search", X=points, power=2, origin=origin)
    else:
        # scikit-learn has no public way to get the rows back.
        search = part("general_search", X=index._fit_X, metric=index.metric, origin=origin)
    return part(
        "neighbors",
        n_neighbors=state["n_neighbors_"],
        weighting=state["weights"],
        embedding=state["embedding_"],
        search=search,
        columns=rows if state["metric"] == "precomputed" else None,
        **_taken(state, "starts", "rankings", "weights", "counts", "mean"),
    )


def _forest(trees: dict[str, Any]) -> dict[str, Any]:
    del trees["n_jobs"]
    return trees | {PART_KEY: "forest"}


def _score_ranker(state: dict[str, Any]) -> dict[str, Any]:
    state.pop("_held_out", None)
    training = state.pop("_training")
    if training is not None:
        training = dict(zip(("features", "rankings", "weights"), training, strict=True))
    return part(
        "scores",
        alpha=state["alpha_"],
        tie_weights=state["tie_weights_"],
        has_draws=state["ties_"] == "davidson",
        training=training,
        **_taken(state, "features", "coefficients", "unit", "is_anchored"),
    )


def _blend(state: dict[str, Any]) -> Any:
    members = state.pop("_members")
    if (scorer := state.pop("_scorer")) is not None:
        return scorer._regressor  # That ranker has been upgraded already.
    scales = {name: one.pop("scales") for name, one in members.items() if "scales" in one}
    return part(
        "blend",
        members={name: _member(one, state["embedding_"]) for name, one in members.items()},
        scales=scales,
        **_taken(state, "shares", "range"),
    )


def _member(old: dict[str, Any], embedding: Any) -> dict[str, Any]:
    kind = old[PART_KEY]
    if kind == "forest":
        return _forest(old["trees"])
    if kind == "ridge":
        old["kernel"] = "rbf" if old.pop("power") == 2 else "exponential"
        return old
    if kind == "logistic":
        if (reducer := old.pop("reducer")) is not None:
            old |= {"axes": reducer.components_.T, "centre": reducer.mean_}
        return old
    if kind == "score_forest":
        inner = _forest(old["positions"]["trees"])
        return part("from_scores", inner=inner, embedding=embedding, mean=0.0, factor=old["factor"])
    inner = part("scores", features=old["features"], coefficients=old["coefficients"])
    has_pairs = hasattr(embedding, "max_work")
    factor = 0.5 if has_pairs else old["factor"]
    return part("from_scores", inner=inner, embedding=embedding, mean=old["mean"], factor=factor)
