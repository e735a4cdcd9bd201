"""Each person's tastes, and which pairs to compare next."""

import warnings
from functools import partial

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
from threadpoolctl import threadpool_limits

from permlearn.models import BradleyTerry, RankOrderedLogit

SUPPLY = ["pf", "cl", "loc", "wk", "tod", "seas"]
MEANS = np.array([1, -1, 0.5, -0.5, 1.5])
TRAITS = [f"x{at}" for at in range(len(MEANS))]


def held_out() -> None:
    """Each person's last three tasks are held out, and the forecast is of the best option."""
    power = pd.read_csv(DATA / "models" / "electricity_long.csv.gz")
    power = power.assign(task=power["chid"], place=2 - power["choice"])
    issues = pd.read_csv(DATA / "models" / "maxdiff.csv.gz")
    issues = issues.assign(task=issues["block"], place=2 - issues["value"])
    for name, X, options, most_loss in [
        ("electricity", power, {"covariates": SUPPLY}, 0.86),
        ("maxdiff", issues, {"item": "issue"}, 0.84),
    ]:
        is_last = X.groupby("id")["task"].rank(method="dense", ascending=False) <= 3
        new = X[is_last]
        for person in (None, "id"):
            model = RankOrderedLogit(["id", "task"], person=person, **options)
            seconds = timed(partial(model.fit, X[~is_last], X["place"][~is_last]))[1]
            chances = model.predict_proba(new)
            is_likeliest = chances == chances.groupby([new["id"], new["task"]]).transform("max")
            hits = is_likeliest[new["place"] == 1].mean()
            loss = -np.log(chances[new["place"] == 1]).mean()
            figures = f"hit rate {hits:.3f}, log loss {loss:.3f}, in {seconds:.2f} s"
            met = None if person is None else hits >= 0.64 and loss <= most_loss
            report(f"{name}, {'by person' if person else 'pooled'}", figures, met)


def study(n_people: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Twelve tasks of four options each, and tastes with the spread 1."""
    rng = np.random.default_rng(seed)
    tastes = MEANS + rng.normal(size=(n_people, len(MEANS)))
    traits = rng.normal(size=(n_people, 48, len(MEANS)))
    utilities = np.einsum("pet,pt->pe", traits, tastes).reshape(-1, 4)
    utilities += rng.gumbel(size=utilities.shape)
    X = pd.DataFrame(traits.reshape(-1, len(MEANS)), columns=TRAITS, copy=False)
    X = X.assign(task=X.index // 4, person=X.index // 48)
    return X, (utilities == utilities.max(axis=1, keepdims=True)).ravel()


def recovery() -> None:
    model = RankOrderedLogit("task", covariates=TRAITS, person="person")
    for n_people, n_trials in [(2000, 40), (200, 100)]:
        tables = [model.fit(*study(n_people, seed)).coefficients() for seed in range(n_trials)]
        found = pd.concat(tables)
        truth = np.tile(MEANS, n_trials)
        for name, ratios in [("means", found["coefficient"] / truth), ("spreads", found["spread"])]:
            worst = abs(ratios - 1).to_numpy().reshape(n_trials, -1).max(axis=1)
            figures = f"{ratios.mean():.3f} of the truth; worst error in a trial typically "
            figures += f"{np.median(worst):.1%}, at most {worst.max():.1%}"
            met = worst.max() < 0.15 if n_people == 2000 else None
            report(f"{n_people:,} people, {name}", figures, met)
        covered = ((found["low"] < truth) & (truth < found["high"])).mean()
        report(f"{n_people:,} people, 95% intervals of the means", f"cover {covered:.3f}")


def peer() -> None:
    """xlogit's tastes are independent, so its model is the smaller. Its default is 1,000 draws."""
    from xlogit import MixedLogit

    X = pd.read_csv(DATA / "models" / "electricity_long.csv.gz")
    model = RankOrderedLogit("chid", covariates=SUPPLY, person="id")
    ours = typical_time(partial(model.fit, X, X["choice"]), 4)
    report("Our means", str(model.coef_.round(2)))
    for n_draws, target in [(100, None), (600, 10)]:
        theirs = MixedLogit()
        columns = {"alts": X["alt"], "ids": X["chid"], "panels": X["id"]}
        options = {"randvars": dict.fromkeys(SUPPLY, "n"), "n_draws": n_draws, "verbose": 0}
        fit = partial(theirs.fit, X[SUPPLY], X["choice"], SUPPLY, **columns, **options)
        seconds = timed(fit)[1]
        assert (np.sign(theirs.coeff_[:6]) == np.sign(model.coef_)).all()
        figures = f"{theirs.coeff_[:6].round(2)}; log-likelihood {theirs.loglikelihood:.0f}"
        report(f"xlogit's, with {n_draws} draws", f"{figures}, ours {model.log_likelihood_:.0f}")
        report_ratio(f"electricity, against xlogit with {n_draws} draws", ours, seconds, target)


def fit_study(n_people: int) -> tuple[float, int, int]:
    model = RankOrderedLogit("task", covariates=TRAITS, person="person")
    with threadpool_limits(1):
        seconds = timed(partial(model.fit, *study(n_people)))[1]
    return seconds, peak_bytes(), model.n_iter_


def many_people() -> None:
    small, large = (in_fresh_process(fit_study, n) for n in (10_000, 100_000))
    seconds, peak, n_rounds = large
    figures = f"{seconds:.0f} s ({seconds / small[0]:.1f}× 10,000's), {peak / 1e9:.2f} GB"
    met = seconds < 13 * small[0] and peak < 2e9
    report("100,000 people", f"{figures}, {n_rounds} rounds", met)


def finds_the_best(top: int, n_votes: int, chooses: bool, seed: int) -> bool:
    """40 items from N(0, 1). The first 200 votes are on random pairs, and batches have 100."""
    rng = np.random.default_rng(seed)
    skill = rng.normal(size=40)
    first = rng.integers(40, size=200 if chooses else n_votes)
    pairs = pd.DataFrame({"first": first, "second": (first + rng.integers(1, 40, len(first))) % 40})
    model = BradleyTerry("first", "second")
    votes = []
    while True:
        leads = skill[pairs["first"]] - skill[pairs["second"]]
        votes.append(pairs.assign(won=rng.logistic(size=len(pairs)) < leads))
        X = pd.concat(votes, ignore_index=True)
        model.fit(X, X["won"])
        if len(X) >= n_votes:
            return set(model.item_names_[model.ranks_ <= top]) == set(np.argsort(-skill)[:top])
        pairs = model.next_pairs(100, top=top, random_state=rng)


def next_pairs(n_trials: int = 100) -> None:
    for top in (1, 5):
        chosen, few, many = (
            np.mean([finds_the_best(top, *plan, seed) for seed in range(n_trials)])
            for plan in [(2000, True), (2000, False), (8000, False)]
        )
        figures = f"{chosen:.1%} with 2,000 votes; at random {few:.1%}, or {many:.1%} with 8,000"
        report(f"The best {top} of 40 are found", figures, chosen >= many)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The items fall into")
    with threadpool_limits(1):
        run_sections(held_out, recovery, peer, many_people, next_pairs)
