"""Margins of victory."""

import pickle

import numpy as np
import pandas as pd
import pytest
from leagues import best_multiplier, steady
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm

from permlearn.models import BradleyTerry


def with_margins(n_teams, n_matches):
    X, _, skill = steady(n_teams, n_matches)
    leads = skill[X.a] - skill[X.b]
    margins = 6 * leads + np.random.default_rng(1).normal(0, 10, n_matches)
    return X.assign(margin=margins, chance=norm.cdf(0.6 * leads)), margins > 0


@pytest.mark.parametrize("time", [None, "date"])
def test_margins_sharpen_the_ratings_and_the_chances_stay_calibrated(time):
    X, y = with_margins(200, 5000)
    wins = BradleyTerry("a", "b", time=time).fit(X[:1000], y[:1000])
    model = BradleyTerry("a", "b", time=time, margin="margin").fit(X[:1000], y[:1000])
    new = X[1000:].drop(columns="margin")
    assert model.score(new, y[1000:]) > wins.score(new, y[1000:]) + 0.015
    chances = model.predict_proba(new)
    multiplier = best_multiplier(np.log(chances["win"] / chances["loss"]), new["chance"])
    assert multiplier == pytest.approx(1, abs=0.2)
    assert (pickle.loads(pickle.dumps(model)).standard_errors_ == model.standard_errors_).all()


def test_the_scores_maximise_the_literal_likelihood():
    X, y = with_margins(5, 300)
    model = BradleyTerry("a", "b", margin="margin", alpha=0.5).fit(X, y)
    fitted = model._fit.margin_model
    assert fitted.slope > 0

    def loss(scores):
        leads = np.where(y, 1, -1) * (scores[X.a] - scores[X.b])
        means = fitted.intercept + fitted.slope * np.sqrt(np.log1p(np.exp(leads)) / expit(leads))
        of_margins = (np.sqrt(abs(X.margin)) / means + np.log(means)) / fitted.dispersion
        return of_margins.sum() - np.log(expit(leads)).sum() + 0.25 * scores @ scores

    assert_allclose(model.scores_, minimize(loss, np.zeros(5)).x, atol=1e-4)
    assert model.log_likelihood_ == pytest.approx(len(X) * model.score(X, y))


@pytest.mark.parametrize("sizes", ["noise", "one size", "none"])
@pytest.mark.parametrize("time", [None, "date"])
def test_margins_that_tell_nothing_do_no_harm(rng, sizes, time):
    X, y, _ = steady(100, 1500)
    size = {"noise": rng.exponential(9, 1500), "one size": 3, "none": np.nan}[sizes]
    X["margin"] = size * (2 * y - 1)
    wins = BradleyTerry("a", "b", time=time).fit(X[:600], y[:600])
    model = BradleyTerry("a", "b", time=time, margin="margin").fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) == pytest.approx(wins.score(X[600:], y[600:]), abs=0.002)


def test_units_gaps_shoot_outs_and_a_mistyped_score_change_little():
    X, y = with_margins(12, 600)
    model = BradleyTerry("a", "b", margin="margin")
    expected = model.fit(X, y).scores_
    assert_allclose(model.fit(X.assign(margin=1000 * X.margin), y).scores_, expected, atol=1e-6)
    messy = X.astype({"margin": object})
    messy.loc[:3, "margin"] = [None, " ", 0, 99_999 * np.sign(X.margin[3])]
    assert_allclose(model.fit(messy, y).scores_, expected, atol=0.15)


@pytest.mark.parametrize(
    ("result", "margin", "message"),
    [
        (1, -2, "holds -2 in row 7, where the first side won"),
        (0, 2, "holds 2 in row 7, where the first side lost"),
        (0.5, 1, "holds 1 in row 7, where the first side drew"),
        (1, np.inf, "holds inf in row 7"),
        (1, "lots", "holds 'lots' in row 7"),
    ],
)
def test_a_margin_that_cannot_be_is_refused_with_its_row(result, margin, message):
    X, y = with_margins(4, 20)
    X = X.astype({"margin": object})
    X.loc[7, "margin"] = margin
    with pytest.raises(ValueError, match=message):
        BradleyTerry("a", "b", margin="margin").fit(X, np.where(X.index == 7, result, y))


def test_margins_improve_the_forecasts_of_football(data_dir):
    X = pd.read_csv(data_dir / "models" / "football.csv.gz").query("'2010' < date < '2026'")
    X = X.assign(home=~X.neutral, margin=X.home_score - X.away_score)
    y = (np.sign(X.margin) + 1) / 2
    known = X.date < "2024"
    model = BradleyTerry("home_team", "away_team", covariates="home", time="date", margin="margin")
    with pytest.warns(UserWarning, match="never compared"):
        model.fit(X[known], y[known])
    assert -model.score(X[~known], y[~known]) <= 0.862
