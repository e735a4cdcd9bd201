"""With no settings, the rankers are right on features and counts as users bring them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.model_selection import GridSearchCV

import permlearn
from permlearn import ConformalLabelRanker, PlackettLuceRanker
from permlearn.datasets import load_example, make_label_ranking
from permlearn.metrics import kendall_tau_score

X, Y = load_example()


@pytest.fixture(
    params=["Auto", "KNeighbors", "KernelRidge", "KNeighborsCV", "KernelRidgeCV", "PlackettLuce"]
)
def ranker(request):
    suffix = "CV" if request.param.endswith("CV") else ""
    name = request.param.removesuffix("CV") + "LabelRanker" + suffix
    ranker = getattr(permlearn, name.replace("LuceLabel", "Luce"))()
    return ranker.set_params(**dict.fromkeys({"random_state"} & set(ranker.get_params()), 0))


def survey(rng, n):
    """Answers with two yes/no features, and the same as 24 rows with counts."""
    X = rng.integers(0, 2, (n, 2)) * 1.0
    Y = (X @ [[-1, 0, 1], [0, -0.5, 0.5]] - rng.gumbel(size=(n, 3))).argsort().argsort() + 1
    rows, counts = np.unique(np.column_stack([X, Y]), axis=0, return_counts=True)
    return X, Y, (rows[:, :2], rows[:, 2:], counts)


def test_features_in_their_own_units(ranker, rng):
    assert ranker.fit(X[::2], Y[::2]).score(X[1::2], Y[1::2]) > 0.85
    people = rng.normal([40, 50_000], [10, 20_000], (600, 2))
    by_age = np.where(people[:, :1] > 40, [1, 2, 3], [3, 2, 1])
    assert ranker.fit(people[::2], by_age[::2]).score(people[1::2], by_age[1::2]) > 0.85


def test_identifiers_are_ignored_and_need_not_come_again(ranker):
    order = np.lexsort(Y[::2].to_numpy().T)
    table = X[::2].iloc[order].assign(id=range(89), name=[f"R_{n}" for n in range(89)])
    ranker.fit(table, Y[::2].iloc[order])
    assert ranker.ignored_features_ == ["id", "name"]
    assert ranker.score(X[1::2], Y[1::2]) > 0.85


def test_text_dates_and_gaps(ranker, rng):
    towns = rng.choice(["North", "South"], 200)
    table = pd.DataFrame({"town": towns, "day": pd.date_range("2020", periods=200).astype(str)})
    table["age"] = np.where(rng.random(200) < 0.2, np.nan, rng.normal(40, 9, 200))
    truth = np.where(towns[:, np.newaxis] == "North", [1, 2, 3], [3, 2, 1])
    new = table[1::2].assign(town=np.char.upper(towns[1::2]))
    assert ranker.fit(table[::2], truth[::2]).score(new, truth[1::2]) > 0.9
    assert ranker.ignored_features_ == []


def test_labels_in_another_order_are_refused(ranker):
    with pytest.raises(ValueError, match="same index labels in different orders"):
        ranker.fit(X, Y[::-1])


def test_counted_rows_give_the_true_coefficient_and_coverage(rng):
    X, Y, counted = survey(rng, 20_000)
    assert PlackettLuceRanker(random_state=0).fit(*counted).coef_[0, 0] == pytest.approx(1, abs=0.1)
    model = ConformalLabelRanker(PlackettLuceRanker(), confidence=0.8, random_state=0)
    ends = model.fit(*counted).predict_interval(X)
    assert ((ends[..., 0] <= Y) & (ends[..., 1] >= Y)).all(axis=1).mean() > 0.78


def test_one_heavy_row_does_not_shrink_the_features():
    X, Y = make_label_ranking(900, 3, 5, noise=0.5, random_state=0)
    ranker = PlackettLuceRanker(kernel="rbf", random_state=0)
    weights = np.append(1e6, np.ones(299))
    plain, heavy = (
        ranker.fit(X[:300], Y[:300], w).score(X[300:], Y[300:]) for w in (None, weights)
    )
    assert heavy > plain - 0.15


@pytest.mark.parametrize("kernel", ["cosine", "poly"])
def test_sparse_and_dense_features_give_the_same_scores(kernel):
    X, Y = make_label_ranking(100, 3, 4, noise=0.5, random_state=0)
    ranker = PlackettLuceRanker(kernel=kernel, alpha=1.0, random_state=0)
    X = X.clip(0)
    assert_allclose(
        *(ranker.fit(form, Y).decision_function(X) for form in (X, csr_array(X))), atol=1e-3
    )


def test_a_conformal_search_scores_with_weights():
    search = GridSearchCV(PlackettLuceRanker(), {"alpha": [1, 9]}, cv=2)
    weights = np.arange(178) % 7
    model = ConformalLabelRanker(search, random_state=0).fit(X, Y)
    assert model.score(X, Y, weights) == kendall_tau_score(
        Y, model.predict(X), sample_weight=weights
    )


@pytest.mark.filterwarnings("ignore:The items fall into")
def test_many_items_in_few_matches_need_no_table(rng):
    first = rng.integers(4000, size=2000)
    games = permlearn.rankings.from_comparisons(first, (first + 1) % 4000)
    ranker = permlearn.AutoLabelRanker(random_state=0).fit(rng.normal(size=(2000, 3)), games)
    assert ranker.weights_ == {"linear_scores": 1}
