"""Changes to the input that must change no result, tried on every public estimator and function.

Estimators and kernels are found by their type. A new function must be listed in `SUMMARIES` or in
`NOT_SUMMARIES`.
"""

import importlib
import inspect
from fractions import Fraction
from functools import partial

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone

import permlearn
from permlearn import embeddings, metrics, models, plot, rankings, solvers, stats
from permlearn._consensus.find import METHODS
from permlearn._rankers.base import Ranker
from permlearn.datasets import make_label_ranking
from permlearn.kernels import KendallKernel

MODULES = [permlearn, plot] + [
    importlib.import_module(f"permlearn.{name}")
    for name in permlearn.__all__
    if inspect.ismodule(getattr(permlearn, name))
]
PUBLIC = {name: getattr(module, name) for module in MODULES for name in module.__all__}
RANKERS = [kind for kind in PUBLIC.values() if inspect.isclass(kind) and issubclass(kind, Ranker)]


@pytest.fixture(params=[0, 1], ids=["full", "gaps"])
def data(request):
    """Features, rankings and weights. The second seed has unranked items."""
    rng = np.random.default_rng(request.param)
    X, Y = make_label_ranking(70, 3, 4, noise=0.4, random_state=request.param)
    return X, np.where(rng.random(Y.shape) < 0.1 * request.param, np.nan, Y), rng.uniform(1, 3, 70)


@pytest.fixture(params=RANKERS, ids=lambda kind: kind.__name__)
def ranker(request):
    ranker = request.param()
    return ranker.set_params(**dict.fromkeys({"random_state"} & set(ranker.get_params()), 0))


def chances(ranker, X, Y, weights, new=None):
    return clone(ranker).fit(X, Y, weights).predict_pairwise(X[:70] if new is None else new)


def has_units(ranker):
    """Whether a fixed penalty is in the units of the weights and features."""
    return type(ranker).__name__ in ("LabelRanker", "KernelRidgeLabelRanker")


def blanks(n_items):
    return np.vstack([np.full(n_items, np.nan), np.where(np.eye(n_items), 1, np.nan)] * 6)


def test_chances_are_never_certain_and_sum_to_one(ranker, data):
    found = chances(ranker, *data, new=3 * data[0])
    assert 0 < found.min() < found.max() < 1
    assert_allclose(found + found.transpose(0, 2, 1), 1)


def test_rankers_treat_counts_as_written_out_rows(ranker, data):
    X = data[0]
    Y = data[1]
    counts = data[2].round().astype(int)
    found = chances(ranker, X.repeat(counts, axis=0), Y.repeat(counts, axis=0), None, X)
    assert_allclose(found, chances(ranker, X, Y, counts), atol=1e-5)


def test_rankers_learn_as_much_from_a_few_counted_rows_as_from_all(rng, ranker):
    X = rng.integers(0, 2, (3000, 2)) * 1.0
    Y = np.argsort(np.argsort(X @ [[-1, 0, 1], [0, -0.5, 0.5]] - rng.gumbel(size=(3000, 3))))
    rows, counts = np.unique(np.column_stack([X, Y]), axis=0, return_counts=True)
    counted = chances(ranker, rows[:, :2], rows[:, 2:], counts, X[:70])
    written = chances(ranker, X, Y, None)
    assert abs(counted - written).mean() < 0.02


def test_rankers_ignore_a_shift_of_the_features(ranker, data):
    X, Y, weights = data
    difference = chances(ranker, X + np.array([1e8, 0, -3e7]), Y, weights) - chances(ranker, *data)
    assert abs(difference).mean() < 1e-3


@pytest.mark.parametrize("factor", [2.0**-40, 2.0**40])
def test_tuned_rankers_ignore_the_units_of_features_and_weights(ranker, data, factor):
    X, Y, weights = data
    if has_units(ranker):
        pytest.skip("its alpha has units")
    expected = chances(ranker, *data)
    assert_allclose(chances(ranker, X * factor, Y, weights), expected, atol=1e-5)
    assert_allclose(chances(ranker, X, Y, weights * factor**5), expected, atol=1e-5)


def test_rankers_ignore_blank_rows(rng, ranker, data):
    extra = 9 * rng.normal(size=(30, 3)), blanks(4), np.full(30, 5)
    padded = (np.concatenate(parts) for parts in zip(data, extra, strict=True))
    assert_allclose(chances(ranker, *padded), chances(ranker, *data), atol=1e-6)


def test_rankers_ignore_the_order_of_the_items(ranker, data):
    X, Y, weights = data
    order = [2, 0, 3, 1]
    difference = (
        chances(ranker, X, Y[:, order], weights) - chances(ranker, *data)[:, order][..., order]
    )
    # Trees break equal splits by rounding, which the order of the columns can tip.
    assert abs(difference).mean() < (0.01 if type(ranker) is permlearn.AutoLabelRanker else 1e-6)


def picture(draw, Y, weights):
    return draw(Y, sample_weight=weights).images[0].get_array().filled(-1)


def against_names(metric, Y, weights):
    prediction = pd.DataFrame([[2, 1, 3, 4]] * len(Y), columns=list("abcd"))
    return metric(Y, prediction, sample_weight=weights)


def consensus_by(method, Y, weights):
    result = permlearn.consensus(Y, method=method, sample_weight=weights)
    return pd.Series(result.ranks, Y.columns).sort_index()


def shares_preferring(Y, weights):
    table = pd.DataFrame(rankings.pairwise_preferences(Y, weights), Y.columns, Y.columns)
    return (table / table.sum().sum()).sort_index().sort_index(axis=1)


def discrepancy(Y, weights):
    other = pd.DataFrame([[2, 1, 3, 4], [1, 2, 3, 4]], columns=list("abcd"))
    return stats.two_sample_test(Y, other, n_resamples=1).statistic


# Each takes a frame of rankings and their weights, and gives numbers that are free of their scale.
SUMMARIES = {
    **{f"consensus {method}": partial(consensus_by, method) for method in METHODS},
    **{
        name: partial(against_names, function)
        for name, function in PUBLIC.items()
        if name in metrics.__all__ and "y_true" in inspect.signature(function).parameters
    },
    "regret": lambda Y, w: against_names(metrics.regret, Y, w) / np.ptp(Y.iloc[0].dropna()),
    "pairwise_preferences": shares_preferring,
    "plot_positions": partial(picture, plot.plot_positions),
    "plot_preferences": partial(picture, plot.plot_preferences),
    "two_sample_test": discrepancy,
}
# These count rows, and so take whole weights only.
RESAMPLING = {
    "describe": lambda Y, w: stats.describe(Y, sample_weight=w, n_resamples=39)[
        ["rank", "mean_rank", "first_share", "n_ranked"]
    ].sort_index(),
    "compare_groups": lambda Y, w: (
        stats.compare_groups(Y, Y.index % 3, sample_weight=w, n_resamples=1).statistic
    ),
    "compare_items": lambda Y, w: (
        stats.compare_items(Y, sample_weight=w).pvalues.sort_index().sort_index(axis=1)
    ),
    "summarize": lambda Y, w: (
        permlearn.summarize(Y, sample_weight=w)
        .table[["rank", "mean_rank", "n_ranked"]]
        .sort_index()
    ),
    "kendall_w": lambda Y, w: stats.kendall_w(Y, sample_weight=w).pvalue,
}
ROW_BY_ROW = {
    "fill_unranked": rankings.fill_unranked,
    "top_k": partial(rankings.top_k, k=2),
    "to_orderings": lambda Y: rankings.from_orderings(rankings.to_orderings(Y), list("abcd")),
    "pairwise_kendall_distances": metrics.pairwise_kendall_distances,
    "pairwise_kendall_tau_b": metrics.pairwise_kendall_tau_b,
    "pairwise_weighted_tau": metrics.pairwise_weighted_tau,
}
# These take no rankings, or draw at random.
NOT_SUMMARIES = {
    *("load", "save"),
    *(
        "break_ties",
        "correlation",
        "from_comparisons",
        "from_orderings",
        "get_scorer",
        "load_example",
        "make_label_ranking",
    ),
    *(
        "make_mallows",
        "plot_critical_difference",
        "plot_intervals",
        "plot_history",
        "plot_weights",
        "read_matches",
        "read_rankings",
        "solve_assignment",
        "solve_kemeny",
    ),
}


def test_every_public_function_is_covered():
    functions = {name for name, value in PUBLIC.items() if inspect.isfunction(value)}
    assert functions == {name.split()[0] for name in SUMMARIES} | {
        *RESAMPLING,
        *ROW_BY_ROW,
        *NOT_SUMMARIES,
    }


@pytest.mark.parametrize("name", SUMMARIES)
def test_summaries_ignore_copies_units_blank_rows_and_the_order_of_items(name, data):
    Y = pd.DataFrame(data[1], columns=list("abcd"))
    weights = data[2]
    # A list of one item is no blank to rank-biased overlap.
    summary = SUMMARIES[name]
    empty = blanks(4)[:1] if name == "rank_biased_overlap" else blanks(4)
    changes = [
        (pd.concat([Y, Y]), np.tile(weights, 2)),
        (Y * 1e-30, weights * 1e-200),
        (Y + 1e9, weights * 1e200),
        (
            pd.concat([Y, pd.DataFrame(empty, columns=Y.columns)]),
            np.append(weights, [9] * len(empty)),
        ),
    ]
    if name != "consensus lehmer":
        changes.append((Y[list("cadb")], weights))
    for changed in changes:
        assert_allclose(summary(*changed), summary(Y, weights), atol=1e-12)


@pytest.mark.parametrize("function", RESAMPLING.values(), ids=RESAMPLING)
def test_statistics_take_counts_for_copies_and_ignore_blank_rows_and_the_order_of_items(
    function, data
):
    Y = pd.DataFrame(data[1], columns=list("abcd"))
    counts = data[2].round().astype(int)
    padded = pd.concat([Y, pd.DataFrame(blanks(4), columns=Y.columns)]), np.append(counts, [9] * 30)
    copied = Y.loc[Y.index.repeat(counts)], np.ones(counts.sum())
    for changed in [padded, copied, (1e9 + 3 * Y[list("cadb")], counts)]:
        assert_allclose(function(*changed), function(Y, counts))


@pytest.mark.parametrize("function", ROW_BY_ROW.values(), ids=ROW_BY_ROW)
def test_functions_of_rows_ignore_units_and_the_order_of_items(function, data):
    Y = pd.DataFrame(data[1], columns=list("abcd"))
    found = pd.DataFrame(function(1e9 + 3 * Y[list("cadb")])).sort_index(axis=1)
    assert_allclose(found, function(Y))


def test_kernels_ignore_units_and_the_order_of_items(rng, kernel):
    X = oracles.random_rankings(rng, 20, 5)
    assert_allclose(kernel(1e9 + 3 * X[:, rng.permutation(5)]), kernel(X), atol=1e-12)


@pytest.mark.parametrize("name", sorted(set(embeddings.__all__) - {"LehmerEmbedding"}))
def test_embeddings_keep_their_distances_when_items_are_relabelled(name, data):
    unit = (
        1 if name == "CostEmbedding" else 5
    )  # It alone sees the values, and not only their order.
    first, second = (PUBLIC[name]().transform(Y) for Y in (data[1], unit * data[1][:, ::-1]))
    assert_allclose(first @ first.T, second @ second.T, atol=1e-12)


@pytest.mark.parametrize("name", ["LearnedWeightsClassifier", "LearnedWeightsRegressor"])
def test_learners_ignore_units_and_the_order_of_items(rng, name):
    X = oracles.random_rankings(rng, 80, 4)
    y = X[:, 0] > X[:, 2]
    moved = 1e9 + 3 * X[:, ::-1]
    assert_allclose(*(PUBLIC[name]().fit(x, y).weights_ for x in (X, moved)), atol=1e-4)


@pytest.mark.parametrize("name", ["LearnedWeightsClassifier", "LearnedWeightsRegressor"])
def test_learners_take_counts_for_written_out_rows_and_ignore_blank_rows(rng, name):
    X = oracles.random_rankings(rng, 80, 4)
    counts = rng.integers(1, 4, 80)
    y = (X[:, 0] > X[:, 2]) ^ (rng.random(80) < 0.1)
    expected = PUBLIC[name]().fit(X.repeat(counts, axis=0), y.repeat(counts)).weights_
    padded = np.vstack([X, blanks(4)]), np.append(y, [True] * 30), np.append(counts, [9] * 30)
    assert_allclose(PUBLIC[name]().fit(*padded).weights_, expected, atol=2e-3)


TABLE_MODELS = {
    "BradleyTerry": models.BradleyTerry("item", "rival", covariates=["x"], time="contest"),
    "RankOrderedLogit": models.RankOrderedLogit(["contest", "copy"], "item", covariates=["x"]),
}


@pytest.mark.parametrize("model", TABLE_MODELS.values(), ids=TABLE_MODELS)
def test_table_models_take_counts_for_written_out_rows_and_ignore_blank_rows(rng, model):
    items = rng.random((200, 8)).argsort(axis=1)[:, :2]
    X = pd.DataFrame({"contest": np.arange(200).repeat(2), "copy": 0, "item": items.ravel()})
    X = X.assign(rival=items[:, ::-1].ravel(), x=rng.normal(size=400))
    y = 1.0 * (X.item - X.rival + X.x + 3 * rng.logistic(size=400) > 0)
    written = clone(model).fit(pd.concat([X, X.assign(copy=1)]), np.tile(y, 2))
    padded = pd.concat([X, X.assign(copy=1, x=np.nan)]), np.append(y, y * np.nan), np.full(800, 2)
    counted = clone(model).fit(*padded)
    assert_allclose(counted.scores_, written.scores_, atol=2e-3)
    assert_allclose(counted.coefficients(), written.coefficients(), atol=2e-3)


@pytest.mark.parametrize("name", sorted(set(models.__all__) - set(TABLE_MODELS)))
def test_models_ignore_units_blank_rows_and_the_order_of_items(name, data):
    model = PUBLIC[name]()
    _, Y, weights = data
    if name == "Mixture":
        model.set_params(random_state=0, model=models.PlackettLuce(alpha=0.5))
    padded = np.vstack([Y, blanks(4)]), np.append(weights, [9] * 30)
    if name == "Mallows":
        Y = rankings.fill_unranked(Y)
        padded = np.vstack([Y, np.ones(4)]), np.append(weights, 9)
    expected = clone(model).fit(Y, None, weights).log_likelihood_
    for changed, counts in [
        (np.vstack([Y, Y]), np.tile(weights / 2, 2)),
        (9 + 3 * Y[:, ::-1], weights),
        padded,
    ]:
        assert clone(model).fit(changed, None, counts).log_likelihood_ == pytest.approx(
            expected, abs=1e-3
        )


def exactly(values):
    return np.vectorize(Fraction, otypes=[object])(values)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("spread", [1, 8, 16, 100])
def test_no_bound_exceeds_the_optimum_at_any_spread_of_weights(rng, spread):
    for _ in range(15):
        sizes = 10.0 ** (spread * rng.integers(0, 3, (5, 5)) * (rng.random((5, 5)) < 0.5))
        matrix = rng.integers(-1, 4, (5, 5)) * sizes
        optimum = float(oracles.least_ordering_cost(exactly(matrix)))
        assert solvers.solve_kemeny(matrix).lower_bound <= optimum + 2 * np.spacing(abs(optimum))

        # Beyond ten items the search runs, and a spent budget stops it. It must bound the optimum.
        larger = rng.integers(0, 4, (12, 12)) * np.resize(sizes, (12, 12))
        best = float(oracles.ordering_cost(exactly(larger), solvers.solve_kemeny(larger).ranks))
        for work in (0, 1e-6, 1e-5):
            assert solvers.solve_kemeny(larger, max_work=work).lower_bound <= best * (1 + 4e-16)

        Y = oracles.random_rankings(rng, 5, 4, ties=True)
        weights = sizes[0]
        distances = oracles.gram(oracles.kendall_distance, oracles.all_weak_orders(4), Y)
        optimum = float((exactly(distances) @ exactly(weights)).min())
        result = permlearn.consensus(Y, method="weak_order", sample_weight=weights)
        assert result.lower_bound <= optimum * (1 + 4e-16)
        assert result.cost == pytest.approx(optimum, rel=1e-9)


def by_kendall_kernel(Y, weights):
    return stats.compare_groups(Y, Y.index % 3, kernel=KendallKernel(), n_resamples=1).statistic


ALL_SUMMARIES = SUMMARIES | RESAMPLING | {"compare_groups by pairs": by_kendall_kernel}


@pytest.mark.parametrize("function", ALL_SUMMARIES.values(), ids=ALL_SUMMARIES)
def test_summaries_ignore_the_output_that_transformers_are_set_to(function, data):
    Y = pd.DataFrame(data[1], columns=list("abcd"))
    counts = data[2].round()
    with config_context(transform_output="pandas"):
        found = function(Y, counts)
    assert_allclose(found, function(Y, counts))


def test_rankers_ignore_the_output_that_transformers_are_set_to(ranker, data):
    with config_context(transform_output="pandas"):
        found = chances(ranker, *data)
    assert_allclose(found, chances(ranker, *data), atol=1e-6)
