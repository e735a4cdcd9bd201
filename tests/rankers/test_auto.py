import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from permlearn import AutoLabelRanker, PlackettLuceRanker, _native
from permlearn._rankers.regressors.base import HeldOut, Regressor
from permlearn._rankers.regressors.members import choose_members
from permlearn._rankers.regressors.mixing import mixing_shares
from permlearn._rankers.targets import Targets
from permlearn.datasets import make_label_ranking
from permlearn.embeddings import KemenyEmbedding


@pytest.fixture
def survey(rng):
    table = pd.DataFrame(
        {
            "town": rng.choice(["north", "south", None], 120),
            "income": np.where(rng.random(120) < 0.1, np.nan, rng.normal(5e4, 1e4, 120)),
            "joined": pd.date_range("2020-01-01", periods=120),
            "plan": pd.Categorical(rng.integers(0, 3, 120)),
            "blank": None,
            "member": rng.random(120) < 0.5,
        }
    )
    scores = [(table.town == "north") * 4 - 2, (table.income.fillna(5e4) - 5e4) / 1e5, [0.01] * 120]
    return table, np.transpose(scores)


def test_text_dates_and_gaps_in_the_features(survey):
    table, Y = survey
    ranker = AutoLabelRanker(random_state=0).fit(table[:90], Y[:90])
    assert ranker.score(table[90:], Y[90:]) > 0.85
    assert ranker.predict(table[:2].assign(town="unheard of", income=np.nan)).shape == (2, 3)
    with pytest.raises(ValueError, match="'lots' in row 1, column 'income'"):
        ranker.predict(table[:2].assign(income=[1, "lots"]))


def test_frames_and_lists_of_mixed_features_agree(survey):
    table = survey[0][["town", "income"]].dropna()
    Y = survey[1][survey[0].iloc[:, :2].notna().all(axis=1)]
    forms = table, table.to_numpy().tolist(), pl.DataFrame(table.to_dict("list"))
    first, *others = (AutoLabelRanker(random_state=0).fit(X, Y).predict(X) for X in forms)
    assert_array_equal(others, [first, first])


def test_each_pair_takes_the_member_that_knows_it(rng):
    values = rng.choice([-1.0, 1.0], (30_000, 2))
    estimates = [values * [1, 0], values * [0, 1], values * np.nan]
    assert_allclose(mixing_shares(estimates, values, 1, True, rng), np.eye(3, 2), atol=0.01)
    assert_allclose(mixing_shares(estimates, values, 1, False, rng), [[0.5], [0.5], [0]], atol=0.01)


def test_the_blend_follows_the_data(rng):
    X = rng.uniform(-1, 1, (400, 2))
    linear = AutoLabelRanker(random_state=0).fit(X, X @ rng.normal(size=(2, 3))).weights_
    checkered = np.sign(np.sin(6 * X[:, :1]) * X[:, 1:]) * [1, 2, 3]
    patchy = AutoLabelRanker(random_state=0).fit(X, checkered).weights_
    assert [sum(linear.values()), sum(patchy.values())] == pytest.approx([1, 1])
    assert min(*linear.values(), *patchy.values()) >= 0
    assert linear["linear_logistic"] + linear["quadratic_logistic"] > 0.9
    assert patchy["linear_logistic"] < 0.05


@pytest.mark.parametrize(("n_rows", "held_out"), [(150, HeldOut(140, 5)), (900, HeldOut(300))])
@pytest.mark.parametrize("n_ranked", [3, 6])
def test_no_member_is_judged_on_rows_that_it_saw(rng, n_rows, held_out, n_ranked):
    X = rng.normal(size=(n_rows, 30))
    Y = np.where(
        rng.random((n_rows, 6)).argsort(axis=1) < n_ranked, rng.random((n_rows, 6)), np.nan
    )
    targets = Targets(rng.uniform(0.5, 1.5, n_rows), np.ones(n_rows), KemenyEmbedding(), Y)
    values, weights = targets.embed(slice(held_out.n_rows))
    for name, member in choose_members(X, targets, 0)[1].items():
        estimates = member.build(X).fit_and_estimate(X, targets, held_out, 1)
        error = np.average(
            (estimates - values) ** 2, weights=np.broadcast_to(weights, values.shape)
        )
        assert error > 0.97, name


def test_pure_noise_gives_no_confidence(rng):
    X = rng.normal(size=(3600, 100))
    Y = rng.random((3600, 20))
    first, second = np.triu_indices(20, 1)
    ranker = AutoLabelRanker(random_state=0).fit(X[:2600], Y[:2600])
    chances = ranker.predict_pairwise(X[2600:])[:, first, second]
    assert np.mean((chances - (Y[2600:, first] < Y[2600:, second])) ** 2) < 0.2512


def test_a_regressor_needs_only_fit_and_predict(rng):
    class Memory(Regressor):
        def fit(self, X, targets, threads):
            self.seen = X[:, 0]

        def predict(self, X, threads):
            return 1.0 * np.isin(X, self.seen)

    X = rng.normal(size=(30, 1))
    targets = Targets(np.ones(30), np.ones(30), KemenyEmbedding(), rng.random((30, 2)))
    for held_out in (HeldOut(8), HeldOut(30, 3)):
        memory = Memory()
        assert not memory.fit_and_estimate(X, targets, held_out, 1).any()
        assert memory.predict(X, 1).all()


@pytest.mark.parametrize("n_features", [3, 20])
def test_the_native_logistic_fit_equals_scikit_learn_s(rng, n_features):
    X = rng.normal(size=(203, n_features))
    y = 1.0 * (X[:, 0] + rng.normal(size=203) > 0.5)
    weights = rng.random(203)
    arrays = [np.column_stack([np.ones(203), X]), y[np.newaxis], weights[np.newaxis]]
    penalties = np.append(0.0, np.ones(n_features))
    slopes = np.zeros((1, n_features + 1))
    for _ in range(4):
        _native.minimize_logistic(*map(np.float32, arrays), penalties, slopes, 1)
    peer = LogisticRegression(tol=1e-10).fit(X, y, sample_weight=weights)
    assert_allclose(slopes[0], [*peer.intercept_, *peer.coef_[0]], atol=2e-3)


def test_many_features_and_many_items():
    X, Y = make_label_ranking(60, 3, 12, noise=0, random_state=0)
    wide = np.tile(X, 70)
    assert AutoLabelRanker(random_state=0).fit(wide[:45], Y[:45]).score(wide[45:], Y[45:]) > 0.8


@pytest.mark.parametrize("verbose", [0, 1])
def test_progress_goes_to_standard_error(capsys, verbose):
    AutoLabelRanker(verbose=verbose).fit([[0], [0]], [[1, 2], [2, 1]])
    out, err = capsys.readouterr()
    assert (out, bool(err)) == ("", bool(verbose))


def test_a_word_among_numbers_does_not_turn_them_into_categories():
    ages = pd.DataFrame({"age": [*map(str, range(20, 80, 2)), "prefer not to say"]})
    ranker = AutoLabelRanker(random_state=0).fit(ages, [[1, 2]] * 15 + [[2, 1]] * 16)
    assert_array_equal(ranker.predict(pd.DataFrame({"age": [25, 71]})), [[1, 2], [2, 1]])


def test_a_bad_feature_is_located_in_the_caller_s_rows():
    X, Y = make_label_ranking(random_state=0)
    X[61, 2] = np.inf
    with pytest.raises(ValueError, match="inf in row 61, column 2"):
        AutoLabelRanker().fit(X, Y)


@pytest.mark.parametrize("embedding", ["kemeny", "position"])
def test_rows_that_rank_a_few_of_many_items_share_scores(rng, embedding):
    X, Y = make_label_ranking(700, 3, 20, noise=0.3, random_state=0)
    seen = np.where(rng.random(Y.shape).argsort(axis=1) < 3, Y, np.nan)
    ranker = AutoLabelRanker(embedding=embedding, random_state=0).fit(X[:500], seen[:500])
    linear = PlackettLuceRanker(random_state=0).fit(X[:500], seen[:500])
    assert ranker.score(X[500:], Y[500:]) > linear.score(X[500:], Y[500:]) - 0.02 > 0.7
    assert ("linear_logistic" in ranker.weights_) == (embedding == "position")


def test_positions_build_nothing_of_the_size_of_the_pairs():
    X, Y = make_label_ranking(12, 1, 60_000, noise=0, random_state=0)
    assert AutoLabelRanker(embedding="position", random_state=0).fit(X, Y).score(X[:2], Y[:2]) > 0.9
