"""Simulated matches, with the strengths that they were drawn from."""

import numpy as np
import pandas as pd


def steady(n_teams, n_matches, seed=0, effect=0.0, years=5):
    """Strengths from N(0, 1) that never change, and a covariate x with this effect."""
    rng = np.random.default_rng(seed)
    skill = rng.normal(size=n_teams)
    a = rng.integers(n_teams, size=n_matches)
    b = (a + rng.integers(1, n_teams, n_matches)) % n_teams
    x = rng.normal(size=n_matches)
    days = pd.to_timedelta(np.sort(rng.integers(0, int(365 * years), n_matches)), "D")
    X = pd.DataFrame({"a": a, "b": b, "x": x, "date": pd.Timestamp("2019-01-01") + days})
    y = 1.0 * (rng.logistic(size=n_matches) < skill[a] - skill[b] + effect * x)
    return X, y, skill


def reverting(n_years, seed=0):
    """32 teams keep 0.6 of their strength each year. `chance` is the first side's true one."""
    rng = np.random.default_rng(seed)
    skill = 0.6 * rng.normal(size=32)
    weeks = []
    for year in range(1980, 1980 + n_years):
        skill = 0.6 * skill + 0.48 * rng.normal(size=32)
        for week in range(16):
            a, b = rng.permutation(32).reshape(2, 16)
            chance = 1 / (1 + np.exp(skill[b] - skill[a]))
            date = pd.Timestamp(year, 9, 5) + pd.Timedelta(weeks=week)
            weeks.append(pd.DataFrame({"a": a, "b": b, "chance": chance, "date": date}))
    X = pd.concat(weeks, ignore_index=True)
    return X, rng.random(len(X)) < X["chance"]


def best_multiplier(log_odds, chances):
    """The factor on the log odds that fits the true chances best: 1 if they are calibrated."""
    factors = np.arange(0.4, 1.6, 0.01)
    scaled = np.outer(factors, log_odds)
    losses = np.logaddexp(0, scaled) - np.asarray(chances) * scaled
    return factors[losses.mean(axis=1).argmin()]
