"""The prior on scores, the coverage of errors, and ratings that change with time."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from harness import (
    DATA,
    in_fresh_process,
    peak_bytes,
    report,
    report_ratio,
    run_sections,
    timed,
    typical_time,
)
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import spearmanr, t
from threadpoolctl import threadpool_limits

from permlearn.models import BradleyTerry, PlackettLuce
from permlearn.rankings import from_comparisons

Schedule = tuple[str, float, np.ndarray, np.ndarray, np.ndarray]


def schedules(rng: np.random.Generator) -> Iterator[Schedule]:
    """A name, the target for ρ, the true skills, and the two sides of each game."""
    skill = np.sort(1.5 * rng.normal(size=200))
    a = rng.integers(200, size=50_000)
    yield "each game within 10 places", 0.997, skill, a, a + rng.integers(1, 11, len(a))
    a = rng.integers(200, size=8000)
    b = np.where(
        rng.random(8000) < 0.02,
        rng.integers(200, size=8000),
        a // 40 * 40 + rng.integers(40, size=8000),
    )
    yield "five divisions, 2% across", 0.94, skill, a, b
    yield "1,500 games at random", 0.89, skill, *rng.integers(200, size=(2, 1500))
    shares = rng.lognormal(0, 1.2, 200)
    yield (
        "3,000, skewed popularity",
        0.83,
        skill,
        *rng.choice(200, (2, 3000), p=shares / shares.sum()),
    )
    a = np.arange(499).repeat(300)
    yield "a ladder of 500", 1.0, np.log(2) * np.arange(500), a, a + 1
    skill = np.sort(1.5 * rng.normal(size=100_000))
    a = rng.integers(100_000, size=2_000_000)
    yield "100,000 players, within 5,000 places", 0.9, skill, a, a + rng.integers(1, 5000, len(a))


def priors(n_seeds: int = 5) -> None:
    found: dict[tuple[str, float], list[tuple[float, float, float]]] = {}
    for seed in range(n_seeds):
        rng = np.random.default_rng(seed)
        for name, target, skill, a, b in schedules(rng):
            if seed and len(skill) > 1000:
                continue
            a, b = (side[(a != b) & (b < len(skill))] for side in (a, b))
            won = rng.random(len(a)) < expit(skill[a] - skill[b])
            games = from_comparisons(
                np.where(won, a, b), np.where(won, b, a), items=range(len(skill))
            )
            model, seconds = timed(partial(PlackettLuce().fit, games))
            rhos = (
                spearmanr(m.scores_, skill)[0] for m in (PlackettLuce(alpha=1).fit(games), model)
            )
            found.setdefault((name, target), []).append((*rhos, seconds))
    for (name, target), rows in found.items():
        plain, rho, seconds = np.mean(rows, axis=0)
        figures = f"ρ {rho:.3f} in {seconds:.2f} s; {plain:.3f} with alpha=1"
        report(name, figures, rho >= target - 0.03)


def drifting(
    n: int, k: int, years: int, seed: int = 0
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Matches in order of date, their results, and the last skills. Careers overlap."""
    rng = np.random.default_rng(seed)
    n_months = 12 * years
    skills = rng.normal(size=k) + rng.normal(0, 0.3 / np.sqrt(12), (n_months, k)).cumsum(axis=0)
    days = np.sort(rng.integers(0, int(365.25 * years), n))
    months = (days / 365.25 * 12).astype(int)
    if k < 100:
        a = rng.integers(k, size=n)
        b = (a + rng.integers(1, k, n)) % k
    else:  # A fifth of the players are active at a time, and some far more than others.
        reach = k // 5
        activity = np.append(0, rng.lognormal(0, 1, k).cumsum())
        oldest = (days / days.max() * (k - reach)).astype(int)
        drawn = rng.uniform(activity[oldest], activity[oldest + reach], (2, n))
        a, b = np.searchsorted(activity, drawn) - 1
        b = np.where(a == b, (a + 1) % k, b)
    y = rng.random(n) < expit(skills[months, a] - skills[months, b])
    names = np.array([f"player {number}" for number in range(k)], object)
    X = pd.DataFrame({"a": names[a], "b": names[b], "date": np.datetime64("1995-01-01") + days})
    return X, y, skills[-1]


def coverage(n_trials: int = 200) -> None:
    for n_clusters in (13, 100):
        covered = []
        for seed in range(n_trials):
            rng = np.random.default_rng(seed)
            skill = rng.normal(size=20)
            prompt = rng.integers(n_clusters, size=6000)
            own = skill + 0.5 * rng.normal(size=(n_clusters, 20))
            a = rng.integers(20, size=6000)
            b = (a + rng.integers(1, 20, 6000)) % 20
            y = rng.random(6000) < expit(own[prompt, a] - own[prompt, b])
            X = pd.DataFrame({"a": a, "b": b, "prompt": prompt})
            model = BradleyTerry("a", "b", cluster="prompt").fit(X, y)
            errors = abs(model.scores_ - population_scores(skill, 0.5))
            covered.append(errors < t.ppf(0.975, n_clusters - 1) * model.standard_errors_)
        report(
            f"95% intervals, {n_clusters} clusters",
            f"{np.mean(covered):.3f}",
            0.92 <= np.mean(covered) <= 0.98,
        )
    for n, k, trials in [(3000, 20, n_trials // 4), (20_000, 90, 10)]:
        covered = []
        for seed in range(trials):
            X, y, skill = drifting(n, k, 10, seed)
            model = BradleyTerry("a", "b", time="date").fit(X, y)
            skill = skill[[int(name.split()[1]) for name in model.item_names_]]
            covered.append(
                abs(model.scores_ - skill + skill.mean()) < 1.96 * model.standard_errors_
            )
        report(
            f"95% intervals with time, {k} players",
            f"{np.mean(covered):.3f}",
            0.92 <= np.mean(covered) <= 0.98,
        )


def population_scores(skill: np.ndarray, spread: float) -> np.ndarray:
    """What endless prompts would give, each of which shifts every skill by noise of this spread."""
    nodes, shares = np.polynomial.hermite_e.hermegauss(21)
    leads = (skill[:, np.newaxis] - skill)[..., np.newaxis] + np.sqrt(2) * spread * nodes
    wins = (expit(leads) @ shares).sum(axis=1) / shares.sum()
    scores = skill.copy()
    for _ in range(200):
        scores += 4 * (wins - expit(scores[:, np.newaxis] - scores).sum(axis=1)) / len(skill)
    return scores - scores.mean()


def elo(
    X: pd.DataFrame, y: np.ndarray, step: float, decay: float, home: float = 0
) -> dict[Any, float]:
    """Final ratings on the logit scale. A player's step shrinks with its number of games."""
    ratings: dict[Any, float] = {}
    games: dict[Any, int] = {}
    bonuses = home * X.get("at_home", np.zeros(len(X)))
    for a, b, bonus, share in zip(
        X["a"].tolist(), X["b"].tolist(), list(bonuses), list(y), strict=True
    ):
        surprise = share - 1 / (1 + 2.718281828 ** (ratings.get(b, 0) - ratings.get(a, 0) - bonus))
        for side, change in ((a, surprise), (b, -surprise)):
            games[side] = games.get(side, 0) + 1
            ratings[side] = ratings.get(side, 0) + change * step / (games[side] + 5) ** decay
    return ratings


def leads_of(ratings: dict[Any, float], X: pd.DataFrame) -> np.ndarray:
    return (X["a"].map(ratings).fillna(0) - X["b"].map(ratings).fillna(0)).to_numpy(float)


def ordered_loss(leads: np.ndarray, X: pd.DataFrame, y: np.ndarray, link: np.ndarray) -> float:
    """The log loss of an ordered logit, whose `link` is a scale, a home bonus and a draw margin."""
    leads = link[0] * leads + link[1] * np.asarray(X.get("at_home", 0))
    win = expit(leads - abs(link[2]))
    loss = expit(-leads - abs(link[2]))
    return -np.log(np.select([y == 1, y == 0], [win, loss], 1 - win - loss)).mean()


def tuned_peer(
    rate: Any, grid: list[tuple[float, ...]], X: pd.DataFrame, y: np.ndarray, cuts: tuple[str, str]
) -> tuple[float, float]:
    """Tune between the two dates, refit, and forecast the rest: the log loss, and a fit's time."""
    early, known = (X["date"] < cut for cut in cuts)
    held = known & ~early
    trials = []
    for settings in grid:
        leads = leads_of(rate(X[early], y[early], *settings), X[held])
        found = minimize(
            partial(ordered_loss, leads, X[held], y[held]), [1, 0.3, 0.5], method="Nelder-Mead"
        )
        trials.append((found.fun, settings, found.x))
    _, settings, link = min(trials, key=lambda trial: trial[0])
    ratings, seconds = timed(partial(rate, X[known], y[known], *settings))
    return ordered_loss(leads_of(ratings, X[~known]), X[~known], y[~known], link), seconds


def kickscore_ratings(
    X: pd.DataFrame, y: np.ndarray, variance: float, drift: float
) -> dict[Any, float]:
    import kickscore

    model = kickscore.TernaryModel(margin=0.4)
    kernels = kickscore.kernel
    years = ((X["date"] - X["date"].min()).dt.days / 365.25).to_numpy()
    teams = {*X["a"], *X["b"]}
    for team in teams:
        model.add_item(team, kernels.Constant(variance) + kernels.Wiener(drift**2, t0=-0.01))
    model.add_item("home", kernels.Constant(1))
    for a, b, at_home, share, year in zip(X["a"], X["b"], X["at_home"], y, years, strict=True):
        sides = [[a, "home"] if at_home else [a], [b]]
        model.observe(*sides[:: -1 if share == 0 else 1], t=year, tie=share == 0.5)
    model.fit()
    return {team: model.item[team].predict(years[-1:])[0][0] for team in teams}


def trueskill_ratings(
    X: pd.DataFrame, y: np.ndarray, sigma: float, gamma: float
) -> dict[Any, float]:
    import trueskillthroughtime as ttt

    rows = zip(X["a"], X["b"], X["at_home"], strict=True)
    teams = [[[a, "home"] if at_home else [a], [b]] for a, b, at_home in rows]
    months = ((X["date"] - X["date"].min()).dt.days // 30).tolist()
    home = {"home": ttt.Player(ttt.Gaussian(0, 1), 0, 0)}
    results = [[share, 1 - share] for share in y]
    history = ttt.History(teams, results, months, home, sigma=sigma, gamma=gamma, p_draw=0.23)
    history.convergence(iterations=5, verbose=False)
    return {team: curve[-1][1].mu for team, curve in history.learning_curves().items()}


def football() -> None:
    """Train on 2010–2023 and freeze, and forecast 2024–2025. The peers are tuned on 2022–2023."""
    X = pd.read_csv(DATA / "models" / "football.csv.gz", parse_dates=["date"]).dropna()
    X = X[X["date"].between("2010-01-01", "2025-12-31")]
    X = X.assign(a=X["home_team"], b=X["away_team"], at_home=~X["neutral"])
    y = ((np.sign(X["home_score"] - X["away_score"]) + 1) / 2).to_numpy()
    known = X["date"] < "2024"
    model = BradleyTerry("a", "b", covariates=["at_home"], time="date")
    ours = typical_time(partial(model.fit, X[known], y[known]), 4)
    loss = -model.score(X[~known], y[~known])
    report("Football, BradleyTerry", f"log loss {loss:.4f} in {ours:.2f} s", loss <= 0.865)
    X["margin"] = X["home_score"] - X["away_score"]
    seconds = typical_time(partial(model.set_params(margin="margin").fit, X[known], y[known]), 4)
    with_margins = -model.score(X[~known], y[~known])
    figures = f"log loss {with_margins:.4f} in {seconds:.2f} s"
    report("Football, with margins", figures, with_margins < loss)
    for name, rate, grid in [
        ("Elo", elo, list(product((0.15, 0.3, 0.6, 1.2, 2.4), (0, 0.25, 0.5), (0.4,)))),
        ("TrueSkill Through Time", trueskill_ratings, list(product((2,), (0.02, 0.05)))),
        ("kickscore", kickscore_ratings, list(product((1, 3), (0.06, 0.12)))),
    ]:
        loss, seconds = tuned_peer(rate, grid, X, y, ("2022", "2024"))
        report(f"Football, {name}", f"log loss {loss:.4f}; one fit takes {seconds:.2f} s")
    report_ratio("Football with tuning, against one kickscore fit", ours, seconds, 10)


def nfl() -> None:
    """Before each week of the seasons 2015 to 2020, refit on all earlier games since 1970."""
    X = pd.read_csv(DATA / "models" / "nfl.csv.gz", parse_dates=["date"]).query("season >= 1970")
    X = X.assign(at_home=1 - X["neutral"], margin=X["score1"] - X["score2"])
    y = X["result1"]
    weeks = X["date"].dt.to_period("W-TUE")
    is_scored = (X["season"] >= 2015) & (y != 0.5)

    def losses(chances: pd.Series) -> pd.Series:
        return -np.log(chances.where(y == 1, 1 - chances)[is_scored[chances.index]])

    theirs = losses(X["elo_prob1"])
    report("NFL, FiveThirtyEight", f"log loss {theirs.mean():.4f} on {len(theirs):,} games")
    for name, margin, target in [("wins", None, 0.642), ("margins", "margin", 0.636)]:
        model = BradleyTerry(
            "team1", "team2", covariates="at_home", time="date", margin=margin, warm_start=True
        )
        forecasts = pd.concat(
            model.fit(X[weeks < week], y[weeks < week]).predict_proba(X[weeks == week])
            for week in weeks[X["season"] >= 2015].unique()
        )
        ours = losses(forecasts["win"] / (forecasts["win"] + forecasts["loss"]))
        gaps = ours - theirs
        figures = f"log loss {ours.mean():.4f}, {gaps.mean():+.4f} ± {gaps.sem():.4f} on theirs"
        figures += f"; reversion {model.reversion_:.2f}"
        report(f"NFL, from {name}", figures, ours.mean() <= target)


def steady(
    n: int, k: int, rng: np.random.Generator, effect: float = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Matches over five years between strengths from N(0, 1), with a covariate of this effect."""
    skill = rng.normal(size=k)
    a = rng.integers(k, size=n)
    b = (a + rng.integers(1, k, n)) % k
    days = np.sort(rng.integers(5 * 365, size=n))
    X = pd.DataFrame({"a": a, "b": b, "x": rng.normal(size=n)})
    X["date"] = np.datetime64("2019-01-01") + days
    return X, rng.logistic(size=n) < skill[a] - skill[b] + effect * X["x"].to_numpy()


def small_leagues(n_leagues: int = 500) -> None:
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(n_leagues):
        n = int(np.exp(rng.uniform(np.log(5), np.log(201))))
        X, y = steady(n + 100, rng.integers(4, 13), rng)
        dated, static = (BradleyTerry("a", "b", time=t).fit(X[:n], y[:n]) for t in ("date", None))
        losses = [-model.score(X[n:], y[n:]) for model in (dated, static)]
        rows.append([dated.history()["score"].abs().max(), *losses])
    largest = np.max(rows, axis=0)[0]
    _, loss, static_loss = np.mean(rows, axis=0)
    figures = f"largest score {largest:.1f}; log loss {loss:.3f}, or {static_loss:.3f} without time"
    report(f"{n_leagues} steady leagues of 5 to 200 matches", figures, largest < 5 and loss < 0.693)


def coefficient(n_trials: int = 100) -> None:
    rng = np.random.default_rng(0)
    model = BradleyTerry("a", "b", covariates="x")
    tables = [model.fit(*steady(5000, 1000, rng, 0.5)).coefficients() for _ in range(n_trials)]
    found = pd.concat(tables)
    covered = ((found["low"] < 0.5) & (found["high"] > 0.5)).mean()
    mean = found["coefficient"].mean()
    report(
        "A true 0.5, with ten matches a player", f"{mean:.3f}; covers {covered:.2f}", mean > 0.45
    )


def summaries() -> None:
    for k in (500, 1000, 2000, 3000, 6000, 6100, 20_000):
        model = BradleyTerry("a", "b").fit(*steady(20 * k, k, np.random.default_rng(0)))
        report(f"summary of {k:,} items", f"{timed(model.summary)[1]:.2f} s")


def fit_history(n: int, k: int) -> tuple[float, float, int, float]:
    """The seconds of a first and of a warm fit, the peak memory, and the later log loss."""
    X, y, _ = drifting(n, k, 27)
    early = X["date"] < "2021-10-01"
    known = X["date"] < "2021-11-01"
    model = BradleyTerry("a", "b", time="date", warm_start=True)
    with threadpool_limits(1):
        first = timed(partial(model.fit, X[early], y[early]))[1]
        warm = timed(partial(model.fit, X[known], y[known]))[1]
    return first, warm, peak_bytes(), -model.score(X[~known], y[~known])


def history() -> None:
    first, warm, peak, loss = in_fresh_process(fit_history, 600_000, 25_000)
    figures = f"{first:.1f} s, then {warm:.2f} s warm, {peak / 1e9:.2f} GB"
    report("600,000 matches of 25,000 players", figures, first < 60 and warm < 1.5 and peak < 1.5e9)
    X, y, _ = drifting(600_000, 25_000, 27)
    grid = list(product((0.8, 1.6, 3.2), (0.3, 0.45, 0.6)))
    by_elo = tuned_peer(elo, grid, X, y, ("2021-08-01", "2021-11-01"))[0]
    report("Their last two months", f"log loss {loss:.4f}; tuned Elo {by_elo:.4f}", loss < by_elo)


def long_history() -> None:
    small, large = (in_fresh_process(fit_history, n, 25_000) for n in (600_000, 6_000_000))
    figures = f"{large[0]:.0f} s ({large[0] / small[0]:.1f}×), {large[2] / 1e9:.1f} GB"
    report("Ten times the matches", figures, large[0] < 12 * small[0])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The items fall into")
    with threadpool_limits(1):
        run_sections(
            priors,
            coverage,
            coefficient,
            small_leagues,
            nfl,
            football,
            summaries,
            history,
            long_history,
        )
