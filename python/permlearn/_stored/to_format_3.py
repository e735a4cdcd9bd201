"""From 0.2.0 to 0.3.0."""

from typing import Any

import numpy as np

from permlearn._stored.paths import PART_KEY


def upgrade(classes: set[str], state: dict[str, Any]) -> None:
    state.pop("_cache", None)
    if "ConsensusResult" in classes:
        state["method"] = None
    if "SparseRankings" in classes:
        state["lengths"] = np.diff(state.pop("starts"))
    if "ConformalLabelRanker" in classes and "threshold_" in state:
        del state["_saw_gaps"]
        state["_interval_threshold"] = state["threshold_"]
    if "PlackettLuce" in classes and "scores_" in state:
        _plackett_luce(state)
    if "Ranker" in classes and "LabelRanker" not in classes and "n_items_" in state:
        _ranker(classes, state)


def _ranker(classes: set[str], state: dict[str, Any]) -> None:
    # Only AutoLabelRanker had an encoder. The other rankers keep using their features unencoded.
    state["_encoder"] = _encoder(state["_encoder"]) if "_encoder" in state else None
    state["ignored_features_"] = []
    if "_NeighborsRanker" in classes:
        n_rows = len(state["_rows"])
        state |= {"_starts": np.arange(n_rows + 1), "_counts": np.ones(n_rows)}
    if "AutoLabelRanker" in classes:
        state |= {"_scorer": None, "_shares": dict(state["weights_"])}
        for member in state["_members"].values():
            if "has_kernel" in member:
                _score_member(member)
            if "forest" in (forest := member.get("positions", member)):
                _forest_member(forest)
    if "PlackettLuceRanker" in classes:
        _score_ranker(state)


def _encoder(old: dict[str, Any]) -> dict[str, Any]:
    """Read scikit-learn's imputer, scaler and one-hot encoder out into arrays."""
    new = {
        PART_KEY: "encoder",
        "is_number": ~old["is_text_"] | old["is_mixed_"],
        "is_date": old["is_date_"],
        "is_text": old["is_text_"],
        "tames_outliers": True,
        "categories": [],
        "formats": {},
    }
    new |= dict.fromkeys(["medians", "centres", "spreads"], np.empty(0))
    new["flagged"] = np.empty(0, int)
    if old["scaler_"] is not None:
        imputer, scaler = old["scaler_"]
        new |= {"medians": imputer.statistics_, "flagged": imputer.indicator_.features_}
        new |= {"centres": scaler.mean_, "spreads": scaler.scale_}
    if (one_hot := old["one_hot_"]) is not None:
        for labels, rare in zip(one_hot.categories_, one_hot.infrequent_categories_, strict=True):
            rare = set(() if rare is None else rare)
            slots = {label: at for at, label in enumerate(x for x in labels if x not in rare)}
            new["categories"].append(slots | dict.fromkeys(rare, len(slots)))
    return new


def _feature_map(**steps: Any) -> dict[str, Any]:
    return {PART_KEY: "feature_map", "origin": None, "scale": None} | steps


def _score_member(member: dict[str, Any]) -> None:
    steps = {name: member.pop(name) for name in ("basis", "gamma", "axes")}
    kernel = "rbf" if member["has_kernel"] else "linear"
    member["features"] = _feature_map(kernel=kernel, mean=member.pop("centre"), **steps)


def _forest_member(member: dict[str, Any]) -> None:
    """Read scikit-learn's trees out into arrays. Each training row becomes a kind of its own."""
    forest, offsets, leaves, table, mean = map(
        member.pop, ("forest", "offsets", "members", "table", "mean")
    )
    weights = table[:, 0]
    known = table[:, 1 : -len(mean)]
    sums = table[:, -len(mean) :]
    trees = [
        _nodes(one.tree_, leaves.indptr[start : end + 1] - leaves.indptr[start])
        for one, start, end in zip(forest.estimators_, offsets, offsets[1:], strict=False)
    ]
    member["trees"] = {
        PART_KEY: "trees",
        "nodes": np.concatenate(trees)[:, :4].ravel(),
        "spans": np.concatenate(trees)[:, 4:].ravel(),
        "starts": np.column_stack([offsets, leaves.indptr[offsets]]).astype(np.uint64).ravel(),
        "kinds": leaves.indices.astype(np.uint32),
        "weights": weights[leaves.indices],
        "targets": sums / np.where(known > 0, known, np.nan),
        "mean": mean,
        "importances": forest.feature_importances_,
        "n_features": forest.n_features_in_,
        "n_trees": len(trees),
        "n_jobs": forest.n_jobs,
        "leaf": 1,
        "seed": 0,
        "knots": None,
        "embedding": None,
    }


def _nodes(tree: Any, bounds: Any) -> Any:
    """Convert one tree from scikit-learn's depth-first layout to ours, where siblings are adjacent.

    `bounds` has where each node's own members start. Returns the nodes and their spans.
    """
    inner = np.flatnonzero(tree.children_left >= 0)
    starts = bounds[:-1]
    ends = bounds[1:].copy()
    lefts = tree.children_left[inner]
    rights = tree.children_right[inner]
    for node, right in zip(inner[::-1], rights[::-1], strict=True):
        ends[node] = ends[right]
    # scikit-learn compares float32 features with float64 thresholds, so thresholds are rounded
    # down.
    thresholds = tree.threshold.astype(np.float32)
    thresholds = np.where(
        thresholds > tree.threshold, np.nextafter(thresholds, np.float32(-np.inf)), thresholds
    )
    children = np.zeros(tree.node_count, int)
    children[inner] = 1 + 2 * np.arange(len(inner))
    fields = tree.feature.clip(0), thresholds.view(np.uint32), children, ends - starts, starts, ends
    return np.column_stack(fields).astype(np.uint32)[
        np.append([0], np.column_stack([lefts, rights]))
    ]


def _score_ranker(state: dict[str, Any]) -> None:
    names = "origin", "scale", "basis", "gamma", "axes", "mean"
    steps = {name: state.pop(f"_{name}") for name in names}
    state["_features"] = _feature_map(kernel=state["kernel"], **steps)
    state |= {"ties_": "any_order", "tie_weights_": {}, "_is_anchored": False}
    state["_unit"] = 1.0 if state["_training"] is None else float(state["_training"][2].mean())


def _plackett_luce(state: dict[str, Any]) -> None:
    state |= {"ties_": state["ties"], "opponent_alpha_": 0.0, "_is_anchored": False}
    state |= {"_tie_alpha": 0.0, "_clusters": None, "_n_ranked": None}
    # An empty top-k list stood for a row that ties every item. Today it would count as blank.
    if (lists := state["_rankings"]._lists).rest_last:
        state["_n_ranked"] = np.full(lists.n_items, state["_counts"].sum())
