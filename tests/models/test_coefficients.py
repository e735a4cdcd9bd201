"""Coefficients beside uncertain scores and stray values, and what a fitted model shows."""

import numpy as np
import pandas as pd
import pytest
from leagues import steady
from numpy.testing import assert_allclose

from permlearn._scores import covariance
from permlearn._scores.score_fit import ScoreFit
from permlearn.models import BradleyTerry, PlackettLuce, RankOrderedLogit


@pytest.fixture
def offers(rng):
    X = pd.DataFrame({"task": np.arange(4000) // 4, "price": rng.normal(size=4000)})
    utility = rng.gumbel(size=4000) - X.price
    return X, utility == utility.groupby(X.task).transform("max")


def test_ten_matches_a_player_do_not_shrink_a_coefficient():
    model = BradleyTerry("a", "b", covariates=["x"])
    found = [model.fit(*steady(2000, 10_000, seed, effect=0.5)[:2]).coef_[0] for seed in range(3)]
    assert np.mean(found) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("alpha", ["auto", 0])
@pytest.mark.parametrize("price", [99_999, 1e12])
def test_an_offer_that_nobody_could_afford_is_as_good_as_absent(offers, alpha, price):
    X, chosen = offers
    row = chosen.idxmin()
    model = RankOrderedLogit("task", covariates=["price"], alpha=alpha)
    expected = model.fit(X.drop(row), chosen.drop(row)).coefficients()
    X.loc[row, "price"] = price
    assert_allclose(model.fit(X, chosen).coefficients(), expected, atol=1e-4)


def test_a_stray_value_that_the_other_rows_rule_out_is_refused(offers):
    X, chosen = offers
    row = chosen[40:].idxmax()
    X.loc[row, "price"] = 99_999
    with pytest.raises(ValueError, match=f"'price': its value 99999 in row {row} is far beyond"):
        RankOrderedLogit("task", covariates=["price"]).fit(X, chosen)


def test_a_covariate_may_not_restate_that_the_winner_is_first(rng):
    X, y, _ = steady(6, 200)
    X[["a", "b"]] = np.where(y[:, np.newaxis], X[["a", "b"]], X[["b", "a"]])
    X["rest"] = rng.integers(1, 8, 200)
    assert abs(BradleyTerry("a", "b", covariates=["x"]).fit(X).coef_[0]) < 0.5
    with pytest.raises(ValueError, match="'rest': one side wins nearly every match"):
        BradleyTerry("a", "b", covariates=["rest"]).fit(X, X.index != 7)


def test_drivers_and_constructors_are_ranked_among_their_own(rng):
    X = pd.DataFrame({"race": np.arange(180) // 6, "driver": list("abcdef") * 30})
    X["team"] = np.concatenate([rng.permutation(list("XXYYZZ")) for _ in range(30)])
    places = rng.random((30, 6)).argsort(axis=1).ravel() + 1
    model = RankOrderedLogit("race", ["driver", "team"]).fit(X, places)
    table = model.summary(anchor="X")
    assert table["kind"].tolist() == ["driver"] * 6 + ["team"] * 3
    assert table["rank"].tolist() == [1, 2, 3, 4, 5, 6, 1, 2, 3]
    assert table.groupby("kind")["worst"].max().tolist() == [6, 3]
    assert table["rank"][model.item_names_].tolist() == model.ranks_.tolist()
    assert table["score"]["X"] == 0 == pytest.approx(table["score"][:6].sum(), abs=1e-9)


def test_dir_and_the_notebook_compute_nothing(offers, monkeypatch):
    monkeypatch.delattr(ScoreFit, "uncertainty")
    for model in [
        RankOrderedLogit("task", covariates="price").fit(*offers),
        BradleyTerry("a", "b").fit(*steady(4, 40)[:2]),
        PlackettLuce().fit([[1, 2], [2, 1]]),
    ]:
        assert {"scores_", "summary"} <= set(dir(model))
        assert type(model).__name__ in model._repr_html_()


def test_one_race_among_many_matches_leaves_the_draws_on():
    nan = np.nan
    matches = [[1, 1, nan]] * 60 + [[1, 2, nan]] * 3 + [[nan, 1, 2]] * 20 + [[nan, 2, 1]] * 10
    assert PlackettLuce().fit([*matches, [1, 2, 3]]).ties_ == "davidson"
    assert PlackettLuce().fit(matches + [[1, 2, 3]] * 30).ties_ == "any_order"


def test_both_roots_of_a_singular_covariance_give_it_back(rng, monkeypatch):
    factor = rng.normal(size=(9, 6))
    for most in (0, 9):
        monkeypatch.setattr(covariance, "_MOST_SYMMETRIC", most)
        root = covariance.Covariance.of_table(factor @ factor.T).root()[1]
        assert_allclose(root @ root.T, factor @ factor.T, atol=1e-9)
