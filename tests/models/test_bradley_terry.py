import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

from permlearn._scores import covariance
from permlearn.models import BradleyTerry, PlackettLuce
from permlearn.plot import plot_history
from permlearn.rankings import from_comparisons

NAMES = np.array(list("pqrstu"))


@pytest.fixture
def league(rng):
    """Player p improves by 4 over ten years. Being at home is worth 0.5."""
    players = rng.random((1500, 6)).argsort(axis=1)[:, :4]
    days = np.sort(rng.integers(3650, size=1500))
    X = pd.DataFrame(NAMES[players], columns=["a", "b", "a2", "b2"])
    X = X.assign(
        home=rng.integers(2, size=1500), date=pd.Timestamp("2010") + pd.to_timedelta(days, "D")
    )
    skills = np.where(players == 0, days[:, np.newaxis] / 912 - 2, 0.2 * (players - 3))
    leads = skills[:, 0] - skills[:, 1] + 0.5 * X.home + rng.logistic(size=1500)
    return X, np.select([leads > 0.4, leads < -0.4], [1, 0], 0.5)


def chances(leads, tie_weight):
    worths = np.column_stack(
        [np.exp(leads / 2), np.full(len(leads), tie_weight), np.exp(-leads / 2)]
    )
    return worths / worths.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("teams", ["single", "double", "uneven"])
def test_maximum_likelihood_equals_the_literal_model(league, teams):
    X, y = league
    first = ["a"]
    second = ["b"]
    if teams != "single":
        first = ["a", "a2"]
        second = ["b", "b2"]
        X = X.assign(a2=X.a2.mask((X.index % 3 == 0) & (teams == "uneven")))
    design = sum(
        sign * (X[[c]].to_numpy() == NAMES)
        for sign, side in [(1, first), (-1, second)]
        for c in side
    )
    design = np.column_stack([design, X.home])
    outcome = (2 - 2 * y).astype(int)

    def loss(w):
        return -np.log(chances(design @ w[:7], np.exp(w[7]))[np.arange(len(y)), outcome]).sum()

    best = minimize(loss, np.zeros(8), method="BFGS", jac="3-point", tol=1e-7)
    model = BradleyTerry(first, second, covariates=["home"], alpha=0).fit(X, y)
    assert model.log_likelihood_ == pytest.approx(-best.fun)
    assert model.score(X, y) == pytest.approx(-best.fun / len(y))
    assert_allclose(model.scores_, best.x[:6] - best.x[:6].mean() * (teams != "uneven"), atol=1e-4)
    assert_allclose(
        model.predict_proba(X), chances(design @ best.x[:7], np.exp(best.x[7])), atol=1e-5
    )
    steps = 1e-3 * np.eye(8)
    hessian = [
        [
            loss(best.x + s + t)
            - loss(best.x + s - t)
            - loss(best.x - s + t)
            + loss(best.x - s - t)
            for s in steps
        ]
        for t in steps
    ]
    error = np.sqrt(np.linalg.pinv(np.array(hessian) / 4e-6, 1e-7)[6, 6])
    assert_allclose(model.coefficients().loc["home"].iloc[:2], [best.x[6], error], rtol=1e-3)


def test_without_covariates_it_is_plackett_luce(league):
    X, y = league
    games = from_comparisons(*np.where(y == 0, [X.b, X.a], [X.a, X.b]), draws=y == 0.5)
    expected = PlackettLuce().fit(games, clusters=X.date.dt.year).summary(simultaneous=False)
    found = BradleyTerry("a", "b", cluster="year").fit(X.assign(year=X.date.dt.year), y).summary()
    assert_allclose(found, expected, atol=1e-3)


def test_a_history_is_the_maximum_of_the_literal_random_walk(league):
    X = league[0].assign(year=league[0].date.dt.year - 2010)
    y = league[1] == 1
    model = BradleyTerry("a", "b", time="year", alpha=0.5, drift=0.3).fit(X, y)
    a, b = (np.searchsorted(NAMES, X[side].to_numpy(str)) for side in "ab")

    def loss(flat):
        s = flat.reshape(6, 10)
        prior = 0.5 * (s[:, 0] ** 2).sum() + (np.diff(s) ** 2).sum() / 0.3**2
        return np.logaddexp(0, (1 - 2 * y) * (s[a, X.year] - s[b, X.year])).sum() + prior / 2

    best = minimize(loss, np.zeros(60), tol=1e-6).x.reshape(6, 10)
    assert_allclose(model.history().score, (best - best[:, -1].mean()).ravel(), atol=2e-3)
    assert model.history().time.tolist() == list(range(10)) * 6


def test_time_follows_an_improving_player_and_forecasts_fade(league):
    X, y = league
    model, static = (BradleyTerry("a", "b", covariates="home", time=t) for t in ("date", None))
    assert (
        cross_val_score(model, X, y, cv=TimeSeriesSplit(3)).mean()
        > cross_val_score(static, X, y, cv=TimeSeriesSplit(3)).mean() + 0.03
    )
    assert model.fit(X, y).summary().index[0] == "p"
    later = pd.DataFrame(
        {"a": "p", "b": "q", "home": 0, "date": ["2010-06-01", "2020-01-01", "2090-01-01"]}
    )
    wins = pickle.loads(pickle.dumps(model)).predict_proba(later).win
    assert wins[0] < 0.3 < wins[2] < wins[1]
    assert [text.get_text() for text in plot_history(model, ["q", "p"]).get_legend().texts] == [
        "q",
        "p",
    ]


@pytest.mark.parametrize("cluster", [None, "a2"])
def test_large_problems_get_the_errors_of_small_ones(league, monkeypatch, cluster):
    model = BradleyTerry("a", "b", covariates=["home"], time="date", cluster=cluster)
    exact = clone(model).fit(*league)
    errors = exact.standard_errors_
    table = exact.coefficients()
    monkeypatch.setattr(covariance, "_MOST_EXACT_WITH_TIME", 0)
    assert_allclose(model.fit(*league).standard_errors_, errors, rtol=0.25)
    assert_allclose(model.coefficients(), table, atol=1e-3)


@pytest.mark.parametrize(
    "write",
    [
        lambda dates: dates.astype(str),
        lambda dates: dates.dt.strftime("%d/%m/%Y"),
        lambda dates: dates.dt.strftime("%m/%d/%Y"),
        lambda dates: dates.dt.strftime(" %d %B %Y"),
        lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
        lambda dates: dates.dt.date,
        lambda dates: dates.dt.to_period("D"),
        lambda dates: dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    ],
)
def test_dates_may_be_written_in_any_way_and_rows_come_in_any_order(league, rng, write):
    X, y = league
    order = rng.permutation(1500)
    model = BradleyTerry("a", "b", time="date", drift=0.4)
    changed = X.assign(date=write(X.date))
    expected = clone(model).fit(X, y).predict_proba(X[:3])
    assert_allclose(
        model.fit(changed.iloc[order], y[order]).predict_proba(changed[:3]), expected, atol=1e-4
    )


def test_a_warm_start_keeps_the_settings_and_takes_new_players(league):
    X, y = league
    model = BradleyTerry("a", "b", covariates=["home"], time="date", warm_start=True)
    settings = model.fit(X[:1400], y[:1400]).alpha_, model.drift_
    X.loc[1450:, "b"] = "newcomer"
    assert 0.1 < model.predict_proba(X[1450:]).win.mean() < 0.7
    model.fit(X, y)
    assert (model.alpha_, model.drift_) == settings
    assert_allclose(model.scores_, clone(model).fit(X, y).scores_, atol=0.15)


def test_other_tables_and_results(league):
    X = league[0][["a", "b"]]
    y = league[1] == 1
    expected = BradleyTerry("a", "b").fit(X, y).scores_
    assert_allclose(BradleyTerry("a", "b").fit(pl.from_pandas(X), pl.Series(y)).scores_, expected)
    sides = pd.DataFrame(np.where(y[:, np.newaxis], X, X[["b", "a"]])).astype("category")
    model = BradleyTerry(0, 1).fit(sides)
    assert_allclose(model.scores_, expected, atol=1e-6)
    assert model.predict_proba(sides).win[0] == pytest.approx(
        expit(np.subtract(*model.summary().score[sides.iloc[0]]))
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"time": "day"}, "no column 'day'. Its columns are 'a', 'b'"),
        ({"home": np.nan}, {"covariates": ["home"]}, "'home' is empty in row 7"),
        ({"home": "yes"}, {"covariates": ["home"]}, "'home' holds 'yes' in row 7"),
        ({"date": None}, {"time": "date"}, "'date' is empty in row 7"),
        ({"date": "soon"}, {"time": "date"}, "'date' holds 'soon' in row 7"),
        ({"b": " "}, {}, "'b' is empty in row 7"),
        ({"a": "p", "b": "p"}, {}, "'p' is in both 'a' and 'b' in row 7"),
        ({"y": 3}, {}, "y holds 3 in row 7"),
        ({"y": "won"}, {}, "y holds 'won' in row 7"),
        ({"a2": None}, {"cluster": "a2"}, "'a2' is empty in row 7"),
        ({}, {"covariates": ["zero"]}, "of 'zero': it is 0"),
        ({}, {"covariates": ["home", "one", "away"]}, "of 'away': it follows from 'home', 'one'"),
        ({}, {"covariates": ["home", "height"]}, "of 'height': it follows from which items"),
        ({}, {"covariates": ["leak"], "alpha": 0}, "'leak' decides some results"),
        ({}, {"time": "vague"}, "the day or the month first"),
        ({}, {"drift": 0.1}, "needs time="),
    ],
)
def test_errors_name_the_column_and_the_row(league, change, options, message):
    X, y = league
    X = X.assign(y=y, zero=0, one=1, away=1 - X.home, height=X.a.map(ord) - X.b.map(ord))
    X = X.assign(leak=(y == 1) & (X.home == 1), vague=X.date.dt.strftime("03/%m/%Y")).astype(object)
    for name, value in change.items():
        X.loc[7, name] = value
    with pytest.raises(ValueError, match=message):
        BradleyTerry("a", "b", **options).fit(X, X.y)


def test_football(data_dir):
    X = pd.read_csv(data_dir / "models" / "football.csv.gz").query("'2010' < date < '2026'")
    X = X.assign(home=~X.neutral)
    y = (np.sign(X.home_score - X.away_score) + 1) / 2
    model = BradleyTerry("home_team", "away_team", covariates=["home"], time="date")
    known = X.date < "2024"
    with pytest.warns(UserWarning, match="never compared"):
        model.fit(X[known], y[known])
    assert -model.score(X[~known], y[~known]) <= 0.865


def test_a_known_name_in_another_spelling_is_no_newcomer():
    X = pd.DataFrame({"a": ["Ajax"] * 10, "b": "PSV"})
    model = BradleyTerry("a", "b").fit(X, [1] * 9 + [0])
    new = pd.DataFrame({"a": ["Ajax", "ajax ", "AZ"], "b": ["PSV", "psv", "PSV"]})
    known, respelt, newcomer = model.predict_proba(new)["win"]
    assert known == respelt > newcomer
