"""LabelRanker with every kind of scikit-learn model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier, StackingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from permlearn import KNeighborsLabelRanker, LabelRanker
from permlearn.datasets import make_label_ranking
from permlearn.metrics import get_scorer

X, Y = (part[:300] for part in make_label_ranking(1300, 5, 5, noise=0.3, random_state=1))


def test_a_classifier_gives_its_mean_under_predict_proba():
    expected = LogisticRegression().fit(X, Y[:, 0] < Y[:, 1]).predict_proba(X)[:, 1]
    found = LabelRanker(LogisticRegression()).fit(X, Y).predict_pairwise(X)[:, 0, 1]
    assert_allclose(found, expected.clip(0.001, 0.999))
    with pytest.warns(UserWarning, match="LinearSVC is a classifier without predict_proba"):
        LabelRanker(LinearSVC()).fit(X, Y)


@pytest.mark.parametrize("embedding", ["kemeny", "hamming", "lehmer"])
@pytest.mark.parametrize("model", [LogisticRegression(), RandomForestClassifier(5, random_state=0)])
def test_classifiers_take_ties_and_unanimous_pairs(model, embedding):
    rankings = np.column_stack([np.zeros(300), np.minimum(Y, 3)])
    assert LabelRanker(model, embedding=embedding).fit(X, rankings).score(X, rankings) > 0.7


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(SelectKBest(f_regression, k=3), Ridge()),
        GridSearchCV(MultiOutputRegressor(Ridge()), {"estimator__alpha": [0.01, 0.1]}),
        StackingRegressor([("a", Ridge())]),
    ],
)
def test_composite_regressors(model):
    assert LabelRanker(model).fit(X, Y).score(X, Y) > 0.7


def test_the_parameters_of_a_default_can_be_set():
    ranker = LabelRanker().set_params(regressor__alpha=2, embedding__max_work=3).fit(X, Y)
    assert (ranker.regressors_[0].alpha, ranker.embedding_.max_work) == (2, 3)
    assert LabelRanker().regressor is None


def test_metadata_requests_are_followed():
    weights = np.random.default_rng(0).random(300)

    def slopes(model, weights=weights):
        fitted = LabelRanker(model).fit(X, Y, weights).regressors_[0]
        return (fitted[-1] if hasattr(fitted, "steps") else fitted).coef_

    plain = slopes(Ridge(), None)
    weighted = slopes(Ridge())
    piped = slopes(make_pipeline(StandardScaler(), Ridge()))
    with config_context(enable_metadata_routing=True):
        declining = Ridge().set_fit_request(sample_weight=False)
        assert_allclose(slopes(declining), plain)
        assert_allclose(slopes(make_pipeline(declining)), plain)
        assert_allclose(slopes(Ridge().set_fit_request(sample_weight=True)), weighted)
        assert_allclose(slopes(Ridge()), weighted)
        unweighted = StandardScaler().set_fit_request(sample_weight=False)
        assert_allclose(slopes(make_pipeline(unweighted, Ridge())), piped)


def test_unranked_items_do_not_shrink_chances():
    ranker = LabelRanker().fit([[0]] * 10, [[1, 2, 3]] + [[None, 1, 2]] * 9)
    assert ranker.predict_pairwise([[0]])[0, 0, 1] > 0.85


def test_blank_rows_leave_a_precomputed_kernel_square():
    ranker = LabelRanker(KernelRidge(kernel="precomputed"))
    gram = X @ X.T
    expected = ranker.fit(gram[9:, 9:], Y[9:]).predict_pairwise(gram[:, 9:])
    ranker.fit(gram, np.where(np.arange(300)[:, np.newaxis] < 9, np.nan, Y))
    assert_allclose(ranker.predict_pairwise(gram), expected)


def test_one_scorer_compares_embeddings_by_one_measure():
    grid = {"embedding": ["kemeny", "weak_order"]}
    scorer = get_scorer("tau_x")
    search = GridSearchCV(KNeighborsLabelRanker(), grid, scoring=scorer).fit(X, (Y + 1) // 2)
    assert search.best_params_ == {"embedding": "weak_order"}
    assert "scoring=" in KNeighborsLabelRanker.score.__doc__


@pytest.mark.parametrize("n_items", [2, 4])
def test_the_default_regressor_answers_and_objects_as_ridge_does(n_items):
    X, Y = make_label_ranking(40, 3, n_items, random_state=0)
    X = pd.DataFrame(X, columns=list("uvw"))
    ranker = LabelRanker().fit(X, Y)
    wrapped = LabelRanker(make_pipeline(Ridge())).fit(X, Y)
    assert_allclose(ranker.predict_pairwise(X), wrapped.predict_pairwise(X))
    with pytest.raises(ValueError, match="NaN"):
        ranker.predict(X.assign(u=np.nan))
    with pytest.raises(ValueError, match="feature names"):
        ranker.predict(X[list("wvu")])
