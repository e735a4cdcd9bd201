import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from permlearn import (
    ConformalLabelRanker,
    KernelRidgeLabelRanker,
    KNeighborsLabelRanker,
    LabelRanker,
    PlackettLuceRanker,
    rankings,
)
from permlearn.datasets import load_example, make_label_ranking

X, Y = make_label_ranking(600, 3, 5, noise=0.15, random_state=0)
RANKERS = [
    KNeighborsLabelRanker(n_neighbors=1),
    LabelRanker(DummyRegressor()),
    PlackettLuceRanker(alpha=1.0),
    *(
        KernelRidgeLabelRanker(embedding=e)
        for e in ["kemeny", "weak_order", "hamming", "lehmer", "position"]
    ),
    make_pipeline(StandardScaler(), "passthrough", KernelRidgeLabelRanker()),
    GridSearchCV(
        make_pipeline(StandardScaler(), LabelRanker(Ridge())), {"labelranker__n_jobs": [1]}
    ),
]


def before(ranks):
    return ranks[:, :, None] < ranks[:, None]


@pytest.mark.parametrize("ranker", RANKERS, ids=str)
def test_partial_orders_agree_with_the_prediction(ranker):
    model = ConformalLabelRanker(ranker, confidence=0.7, random_state=0)
    model.fit(X[:400], Y[:400], 1 + np.arange(400) % 3)
    asserted = model.predict_partial(X[400:])
    assert (asserted <= before(model.predict(X[400:]))).all()
    assert ((asserted @ asserted) <= asserted).all()
    best, worst = model.predict_interval(X[400:]).transpose(2, 0, 1)
    assert_array_equal([best, worst], [1 + asserted.sum(axis=1), 5 - asserted.sum(axis=2)])
    assert asserted.any() or "Dummy" in str(ranker)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_partial(X[400:]), asserted)


@pytest.mark.parametrize("tolerance", [0, 0.2])
@pytest.mark.parametrize("kind", ["full", "ties", "gaps"])
@pytest.mark.parametrize("ranker", RANKERS[:4], ids=str)
def test_leaving_out_each_row_in_turn_covers_at_the_level(rng, ranker, kind, tolerance):
    """This is the guarantee itself: it holds exactly over the orders of any fixed rows."""
    truth = {
        "full": Y,
        "ties": Y // 2,
        "gaps": np.where(np.eye(5)[rng.integers(0, 5, 600)], np.nan, Y),
    }[kind]
    frozen = FrozenEstimator(clone(ranker).fit(X[40:], truth[40:]))
    holds = []
    for row in range(40):
        rest = np.delete(np.arange(40), row)
        model = ConformalLabelRanker(frozen, confidence=0.8, tolerance=tolerance)
        asserted = model.fit(X[rest], truth[rest]).predict_partial(X[[row]])[0]
        strict = before(truth[[row]])[0]
        holds.append((asserted & strict.T).sum() <= int(tolerance * strict.sum() + 1e-9))
    assert sum(holds) >= 32
    if isinstance(ranker, KernelRidgeLabelRanker) and not tolerance and kind == "full":
        assert sum(holds) == 32


def test_columns_are_matched_by_name_and_blank_rows_ignored():
    frame = pd.DataFrame(Y, columns=list("abcde"))
    model = ConformalLabelRanker(FrozenEstimator(KernelRidgeLabelRanker().fit(X[99:], frame[99:])))
    expected = model.fit(X[:99], frame[:99]).threshold_
    padded = frame[:99].reindex(range(200))[list("cadbe")]
    assert model.fit(X[:200], padded).threshold_ == expected
    sparse = rankings.from_orderings(rankings.to_orderings(frame[:99]), sparse=True)
    assert model.fit(X[:99], sparse).threshold_ == expected


def test_intervals_hold_the_whole_ranking_when_rows_have_gaps(rng):
    X, Y = make_label_ranking(3000, 3, 5, noise=0.5, random_state=0)
    seen = np.where(rng.random(Y.shape) < 0.15, np.nan, Y)
    model = ConformalLabelRanker(KernelRidgeLabelRanker(), confidence=0.8, random_state=0)
    ends = model.fit(X[:1500], seen[:1500]).predict_interval(X[1500:])
    assert ((ends[..., 0] <= Y[1500:]) & (Y[1500:] <= ends[..., 1])).all(axis=1).mean() > 0.78


@pytest.mark.parametrize(("confidence", "needed", "total"), [(0.9, 9, 33), (0.95, 19, 73)])
def test_too_few_rows_are_refused_with_the_number_needed(confidence, needed, total):
    model = ConformalLabelRanker(KernelRidgeLabelRanker(), confidence=confidence)
    with pytest.raises(ValueError, match=f"needs {needed} calibration rows.*takes {total} rows"):
        model.fit(X[: total - 1], Y[: total - 1])
    assert model.fit(X[:total], Y[:total]).n_items_ == 5
    with pytest.raises(ValueError, match="one of permlearn's label rankers"):
        ConformalLabelRanker(Ridge()).fit(X, Y)


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(
    ("ranker", "options", "between"),
    [
        (KNeighborsLabelRanker(), {"metric": "precomputed"}, euclidean_distances),
        (KernelRidgeLabelRanker(gamma=1 / 3), {"kernel": "precomputed", "gamma": None}, rbf_kernel),
        (LabelRanker(SVR(gamma=1 / 3)), {"regressor__kernel": "precomputed"}, rbf_kernel),
    ],
)
def test_a_precomputed_matrix_gives_what_the_features_give(ranker, options, between, wrap):
    seen = X[:200]
    new = X[200:260]
    plain = ConformalLabelRanker(ranker, random_state=0).fit(seen, Y[:200])
    model = ConformalLabelRanker(clone(ranker).set_params(**options), random_state=0)
    model.fit(wrap(between(seen)), Y[:200])
    matrix = wrap(between(new, seen))
    for method in ["predict", "decision_function", "predict_partial", "predict_interval"]:
        found = getattr(model, method)(matrix)
        expected = getattr(plain, method)(new)
        np.testing.assert_allclose(1.0 * found, 1.0 * expected, atol=1e-6)
    assert model.score(matrix, Y[200:260]) == plain.score(new, Y[200:260]) > 0.5
    assert model.n_features_in_ == 200
    with pytest.raises(ValueError, match="each of the 200 training rows; got 150"):
        model.predict(between(new, seen[:150]))


@pytest.mark.parametrize("ranker", RANKERS)
def test_scores_for_items_are_the_rankers(ranker):
    model = ConformalLabelRanker(ranker, random_state=0).fit(X[:100], Y[:100])
    assert_array_equal(model.decision_function(X[:5]), model.ranker_.decision_function(X[:5]))


def test_it_shows_what_its_ranker_took_each_column_for():
    X, Y = load_example()
    model = ConformalLabelRanker(KNeighborsLabelRanker(), random_state=0).fit(X, Y)
    assert model.feature_kinds_ == model.ranker_.feature_kinds_
    assert list(model.feature_kinds_) == list(X.columns)
