"""Integer programming peers for the Kemeny problem. Each returns an optimal order's cost."""

import itertools

import highspy
import igraph
import numpy as np


def _unavoidable(preferences: np.ndarray) -> float:
    return np.triu(np.minimum(preferences, preferences.T), 1).sum()


def igraph_cost(preferences: np.ndarray) -> float:
    margins = preferences - preferences.T
    weights = margins[margins > 0]
    graph = igraph.Graph(len(margins), np.argwhere(margins > 0).tolist(), directed=True)
    # The peers' tolerances are absolute, so their input is normalised.
    removed = graph.feedback_arc_set((weights / weights.mean()).tolist(), method="ip_cg")
    return weights[removed].sum() + _unavoidable(preferences)


def highs_cost(preferences: np.ndarray, lazy: bool) -> float:
    """With `lazy`, violated triangles are added to the LP, which turns integer only if it must."""
    k = len(preferences)
    upper = np.triu_indices(k, 1)
    slopes = (preferences.T - preferences)[upper]
    pair = np.zeros((k, k), dtype=np.int32)
    pair[upper] = columns = np.arange(len(slopes), dtype=np.int32)
    a, b, c = np.fromiter(itertools.combinations(range(k), 3), np.dtype((int, 3))).T
    triangles = np.column_stack([pair[a, b], pair[b, c], pair[a, c]])

    model = highspy.Highs()
    for option, value in [("output_flag", False), ("threads", 1), ("mip_rel_gap", 0.0)]:
        model.setOptionValue(option, value)
    model.addVars(len(slopes), np.zeros(len(slopes)), np.ones(len(slopes)))
    model.changeColsCost(len(slopes), columns, slopes / abs(slopes).mean())

    def add(rows: np.ndarray) -> None:
        n = len(rows)
        signs = np.tile([1.0, 1.0, -1.0], len(rows))
        model.addRows(n, np.zeros(n), np.ones(n), 3 * n, 3 * np.arange(n), rows.ravel(), signs)

    def make_integer() -> None:
        model.changeColsIntegrality(len(slopes), columns, np.ones(len(slopes), dtype=np.uint8))

    if not lazy:
        add(triangles)
        make_integer()
    while True:
        model.run()
        x = np.array(model.getSolution().col_value)
        violation = abs(x[triangles] @ [1, 1, -1] - 0.5) - 0.5
        violated = np.flatnonzero(violation > 1e-6)
        if len(violated):
            add(triangles[violated[np.argsort(-violation[violated])[: 2 * len(slopes)]]])
        elif abs(x - x.round()).max() > 1e-5:
            make_integer()
        else:
            return preferences[upper].sum() + slopes @ x.round()
