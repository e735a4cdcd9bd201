"""Scores that change with time: the drift, the reversion, and dates that stray."""

import numpy as np
import pandas as pd
import pytest
from leagues import best_multiplier, reverting, steady
from numpy.testing import assert_allclose
from scipy.special import expit

from permlearn._scores.prior import Prior
from permlearn._scores.schedule import Schedule
from permlearn._scores.timeline import lay_out
from permlearn._scores.walk import Motion
from permlearn.models import BradleyTerry, RankOrderedLogit

pytestmark = pytest.mark.filterwarnings("ignore:The items fall into")


def dated(**options):
    return BradleyTerry("a", "b", time="date", **options)


@pytest.fixture(scope="module")
def seasons():
    X, y = reverting(30)
    return X, y, dated().fit(X, y)


@pytest.mark.parametrize("reversion", [0, 0.7])
def test_the_prior_and_the_interpolation_are_those_of_the_literal_process(reversion):
    times = np.array([0, 1, 3, 3.5])
    new = np.array([0.4, 1, 2.5, 6])
    timeline = lay_out(np.zeros((4, 1), int), times, 0.25)
    motion = Motion(0.5, reversion)
    one_item = Schedule(None, None, teams=np.zeros((1, 1), int))
    prior = Prior(one_item, None, 2.0, walk=timeline.walk, motion=motion)

    every = np.append(times, new)
    earlier = np.minimum.outer(every, every)
    kept = np.exp(-2 * reversion * earlier)
    grown = (1 - kept) / (2 * reversion) if reversion else earlier
    covariance = np.exp(-reversion * abs(every[:, np.newaxis] - every)) * (kept / 2 + grown / 4)
    assert_allclose(np.linalg.inv(prior.matrix()), covariance[:4, :4])

    scores = np.array([1, -0.5, 2, 0.3])
    gains = covariance[4:, :4] @ np.linalg.inv(covariance[:4, :4])
    means, variances = timeline.interpolate(scores, np.zeros(4), motion, np.zeros(4, int), new)
    assert_allclose(means, gains @ scores)
    assert_allclose(variances, np.diag(covariance[4:, 4:] - gains @ covariance[:4, 4:]), atol=1e-12)


@pytest.mark.parametrize("reversion", [0, 0.1])
def test_the_prior_s_noise_has_its_penalty_as_covariance(rng, reversion):
    X = pd.DataFrame({"a": list("aabcdd"), "b": list("bccaee"), "date": range(6)})
    fit = dated().fit(X)._fit.changed(alpha=0.01, opponent_alpha=0.5, drift=1, reversion=reversion)
    prior = fit.objective().prior
    noise = prior.noise(40_000, rng)
    # In these directions, an island's level among them, a small error would be a large variance.
    spectrum, axes = np.linalg.eigh(prior.matrix())
    assert_allclose((axes.T @ noise).var(axis=1), spectrum, rtol=0.05, atol=1e-9)


def test_small_steady_leagues_get_sane_scores_and_beat_a_coin():
    rng = np.random.default_rng(0)
    losses = []
    for seed in range(40):
        n = int(np.exp(rng.uniform(np.log(5), np.log(201))))
        X, y, _ = steady(rng.integers(4, 13), n + 100, seed, years=rng.choice([0.5, 5, 30]))
        model = dated().fit(X[:n], y[:n])
        assert model.history()["score"].abs().max() < 5
        losses.append(-model.score(X[n:], y[n:]))
    assert np.mean(losses) < np.log(2) - 0.04


def test_the_reversion_is_found_and_keeps_forecasts_calibrated(seasons):
    X, y, model = seasons
    assert model.reversion_ == pytest.approx(-np.log(0.6), rel=0.4)
    warm = dated(warm_start=True)
    log_odds = []
    starts = range(len(X) - 16 * 96, len(X), 16 * 3)
    for start in starts:
        chances = warm.fit(X[:start], y[:start]).predict_proba(X[start : start + 16])
        log_odds.append(np.log(chances["win"] / chances["loss"]))
    log_odds = pd.concat(log_odds)
    assert 0.85 <= best_multiplier(log_odds, X["chance"][log_odds.index]) <= 1.25


def test_forecasts_revert_while_the_table_stays(seasons):
    X, _, model = seasons
    best, *_, worst = model.summary().index
    dates = X["date"].max() + pd.to_timedelta([0, 365, 36500], "D")
    wins = model.predict_proba(pd.DataFrame({"a": best, "b": worst, "date": dates}))["win"]
    assert wins[0] > wins[1] > wins[2] == pytest.approx(0.5)
    assert_allclose(model.history().groupby("item")["score"].last(), model.scores_)


def test_steady_strengths_and_a_given_drift_do_not_revert(seasons):
    assert dated().fit(*steady(20, 2000)[:2]).reversion_ == 0
    given = dated(drift=0.4).fit(*seasons[:2])
    assert (given.drift_, given.reversion_) == (0.4, 0)


@pytest.mark.parametrize("copies", ["weight", "rows", "mirrored", "importance"])
def test_copies_of_a_match_do_not_raise_the_drift(copies):
    X, y, skill = steady(20, 1000)
    once = dated().fit(X, y)
    model = dated()
    if copies == "rows":
        model.fit(pd.concat([X, X]), np.tile(y, 2))
    elif copies == "mirrored":
        model.fit(pd.concat([X, X.assign(a=X.b, b=X.a)]), np.append(y, 1 - y))
    else:
        model.fit(X, y, np.full(1000, 2) if copies == "weight" else 1 + 1.5 * (X.index % 3))
    assert model.drift_ == pytest.approx(once.drift_, rel=0.1)
    assert np.corrcoef(model.scores_, skill)[0, 1] > 0.85


def test_real_counts_keep_their_weight_in_the_drift(rng):
    skills = rng.normal(0, 0.3, (30, 6)).cumsum(axis=0)
    month, a, b = np.array([(t, i, j) for t in range(30) for i in range(6) for j in range(i)]).T
    wins = rng.binomial(200, expit(skills[month, a] - skills[month, b]))
    X = pd.DataFrame({"a": a, "b": b, "date": month})
    model = dated().fit(pd.concat([X, X]), np.repeat([1, 0], len(X)), np.append(wins, 200 - wins))
    assert model.drift_ == pytest.approx(0.3, rel=0.15)


def test_a_warm_start_tunes_again_once_the_rows_have_doubled():
    X, y, _ = steady(6, 1000)
    warm = dated(warm_start=True)
    first = warm.fit(X[:30], y[:30]).drift_
    assert warm.fit(X[:59], y[:59]).drift_ == first
    assert warm.fit(X, y).drift_ == dated().fit(X, y).drift_ != first


@pytest.mark.parametrize(
    ("as_years", "stray", "shown"),
    [
        (False, "2109-03-04", "2109-03-04"),
        (False, "2026-03-04", "2026-03-04"),
        (False, "1900-01-01", "1900-01-01"),
        (True, 2109, "2109"),
        (True, 219, "219"),
    ],
)
def test_a_date_far_from_the_others_is_refused_with_its_row(as_years, stray, shown):
    X, y, _ = steady(6, 600)
    X["date"] = X["date"].dt.year if as_years else X["date"].astype(str)
    X.loc[50, "date"] = stray
    with pytest.raises(ValueError, match=f"'date' holds {shown} in row 50, far from"):
        dated().fit(X, y)
    long = X.melt("date", ["a", "b"], ignore_index=False).reset_index()
    with pytest.raises(ValueError, match=f"holds {shown} in row (50|650), far from"):
        RankOrderedLogit("index", "value", time="date").fit(long, np.append(y, 1 - y))


@pytest.mark.parametrize(("years", "date"), [(0.4, "2020-01-01"), (50, "2006-01-01")])
def test_a_new_season_and_a_slow_start_are_no_strays(years, date):
    X, y, _ = steady(6, 300, years=years)
    X.loc[50, "date"] = pd.Timestamp(date)
    assert np.isfinite(dated(drift=0.1).fit(X, y).scores_).all()


@pytest.mark.parametrize("since", ["2022-06-01", 2022, pd.Timestamp("2022-06-01"), "1 Jun 2022"])
def test_since_ranks_only_those_who_still_play(since):
    X, y, skill = steady(6, 400)
    retired = skill.argmax()
    is_kept = (X["date"] < "2021") | ((X["a"] != retired) & (X["b"] != retired))
    model = dated(drift=0.2).fit(X[is_kept], y[is_kept])
    every = model.summary(anchor=retired)
    active = model.summary(anchor=retired, since=since)
    assert active["rank"].tolist() == [1, 2, 3, 4, 5]
    assert active["worst"].max() == 5
    columns = ["score", "standard_error", "n_ranked"]
    pd.testing.assert_frame_equal(active[columns], every.drop(retired)[columns])


@pytest.mark.parametrize(
    ("time", "since", "message"),
    [
        (None, 2020, "needs a model that was fitted with time="),
        ("date", "soon", "since must be a date"),
        ("date", "2031-01-01", "the last result is from 2023-"),
    ],
)
def test_since_must_be_a_time_of_the_history(time, since, message):
    with pytest.raises(ValueError, match=message):
        BradleyTerry("a", "b", time=time).fit(*steady(4, 40)[:2]).summary(since=since)
