"""Each person's own coefficients and item scores."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_score

import permlearn
from permlearn._scores import panel
from permlearn.models import RankOrderedLogit

MEANS = np.array([1, -1, 0.5])


def study(n_people, seed=0):
    """Twelve tasks of four brands each. Returns the rows, their places, and the true tastes."""
    rng = np.random.default_rng(seed)
    tastes = MEANS + rng.normal(size=(n_people, 3))
    X = pd.DataFrame(rng.normal(size=(48 * n_people, 3)), columns=["u", "v", "w"])
    utilities = (X * tastes[X.index // 48]).sum(axis=1) + rng.gumbel(size=len(X))
    X = X.assign(task=X.index // 4, who=X.index // 48, brand=list("abcd") * (12 * n_people))
    return X, utilities.groupby(X.task).rank(ascending=False), tastes


def by_person(item=None, **options):
    settings = {"covariates": ["u", "v", "w"], "person": "who"} | options
    return RankOrderedLogit("task", item, **settings)


@pytest.fixture(scope="module")
def small():
    X, places, _ = study(60)
    return X, places, by_person("brand").fit(X, places)


@pytest.mark.parametrize(
    ("n_people", "answer"),
    [(2000, {2: 4, 3: 4}), (500, {3: 2}), (500, {})],
    ids=["choices", "best and worst", "rankings"],
)
def test_the_population_and_the_people_are_recovered(n_people, answer):
    X, places, tastes = study(n_people)
    model = by_person().fit(X, places.replace(answer))
    table = model.coefficients()
    assert_allclose(table["coefficient"], MEANS, rtol=0.15)
    assert_allclose(table["spread"], 1, rtol=0.15)
    # No estimate of a mean can be surer than the mean of the true tastes.
    assert (table["standard_error"] * np.sqrt(n_people)).between(0.9, 1.6).all()
    found = model.person_coefficients()
    assert min(np.corrcoef(found.iloc[:, at], tastes[:, at])[0, 1] for at in range(3)) > 0.8


def test_it_agrees_with_integrating_one_taste_on_a_grid(rng):
    prices = rng.normal(size=(300, 8, 3))
    utilities = rng.normal(-1, 0.8, (300, 1, 1)) * prices + rng.gumbel(size=prices.shape)
    chosen = utilities == utilities.max(axis=2, keepdims=True)
    grid = np.linspace(-6, 4, 101)
    logs = (log_softmax(np.multiply.outer(grid, prices), axis=3) * chosen).sum(axis=(2, 3)).T

    def joint(mean, spread):
        return logs + log_softmax(-(((grid - mean) / spread) ** 2) / 2)

    def loss(x):
        return -logsumexp(joint(*x), axis=1).sum()

    best = minimize(loss, [0, 1])
    hessian = approx_fprime(best.x, lambda x: approx_fprime(x, loss, 1e-4), 1e-4)
    X = pd.DataFrame({"price": prices.ravel(), "task": np.arange(7200) // 3})
    X["who"] = X.task // 8
    model = by_person(covariates="price").fit(X, chosen.ravel())
    [found] = model.coefficients().itertuples()
    assert_allclose([found.coefficient, found.spread], abs(best.x) * [-1, 1], rtol=0.04)
    assert found.standard_error == pytest.approx(np.sqrt(np.linalg.inv(hessian)[0, 0]), rel=0.15)
    assert -best.fun - 6 < model.log_likelihood_ < -best.fun + 1
    posteriors = softmax(joint(*best.x), axis=1)
    assert_allclose(model.person_coefficients()["price"], posteriors @ grid, atol=0.1)

    chances = softmax(np.outer(grid, prices[0, 0]), axis=1)
    assert_allclose(model.predict_proba(X[:3]), posteriors[0] @ chances, atol=0.02)
    population = softmax(-(((grid - best.x[0]) / best.x[1]) ** 2) / 2)
    assert_allclose(model.predict_proba(X[:3].assign(who="new")), population @ chances, atol=0.02)


def test_the_tables_and_the_forecasts_fit_together(small):
    X, places, model = small
    people = model.person_coefficients()
    assert (people.index.name, list(people)) == ("who", list("uvwabcd"))
    assert_allclose(people[list("abcd")].sum(axis=1), 0, atol=1e-9)
    assert_allclose(people.mean(), np.append(model.coef_, model.scores_), atol=0.02)
    assert (model.summary()["score"].abs() < 3 * model.summary()["standard_error"]).all()
    chances = model.predict_proba(X)
    assert model.score(X, places == 1) == pytest.approx(np.log(chances[places == 1]).mean())
    assert_allclose(model.predict_proba(X[100:104][::-1]), chances[100:104][::-1])
    own = people.loc[0, list("uvw")] @ X[list("uvw")][:4].T + people.loc[0, list("abcd")].to_numpy()
    assert model.predict(X[:4]).tolist() == own.rank(ascending=False).tolist()
    assert model.predict_proba(X[:4].replace("a", "unseen")).sum() == pytest.approx(1)


def test_the_order_of_rows_units_and_blocks_change_nothing(small, rng, monkeypatch):
    X, places, model = small
    monkeypatch.setattr(panel, "_BLOCK_ENTRIES", 1000)
    order = rng.permutation(len(X))
    other = clone(model).fit(X.assign(u=1000 * X.u).iloc[order], places.iloc[order])
    found = other.person_coefficients()
    assert_allclose(found.assign(u=1000 * found.u), model.person_coefficients(), atol=1e-6)


def test_an_offer_that_nobody_could_afford_changes_little(small):
    X, places, model = small
    row = places[X.who == model.person_coefficients()["v"].idxmin()].idxmax()
    other = clone(model).fit(X.assign(v=X.v.mask(X.index == row, 99_999)), places)
    assert_allclose(other.coef_, model.coef_, atol=0.03)


def test_people_who_share_a_cluster_count_as_one(small):
    X, places, _ = small
    twins = pd.concat([X, X.assign(who=X.who + 60, task=X.task + 720)], ignore_index=True)
    twins["home"] = twins.who % 60
    apart, together = (
        by_person(cluster=name).fit(twins, np.tile(places, 2)).coefficients()["standard_error"]
        for name in (None, "home")
    )
    assert_allclose(together / apart, np.sqrt(2), rtol=0.1)


def test_it_pickles_saves_and_cross_validates(small, tmp_path):
    X, places, model = small
    permlearn.save(model, tmp_path / "model.skops")
    for copy in (pickle.loads(pickle.dumps(model)), permlearn.load(tmp_path / "model.skops")):
        pd.testing.assert_series_equal(copy.predict_proba(X[:8]), model.predict_proba(X[:8]))
        pd.testing.assert_frame_equal(copy.coefficients(), model.coefficients())
    own, pooled = (
        cross_val_score(by_person(person=name), X, places, groups=X.task, cv=GroupKFold(3)).mean()
        for name in ("who", None)
    )
    assert own > pooled + 0.3


@pytest.mark.parametrize(
    ("who", "options", "message"),
    [
        (lambda X: X.who.mask(X.index == 9), {}, "'who' is empty in row 9, but needs a person"),
        (lambda X: X.who.mask(X.index == 9, 5), {}, "person in column 'who' must be the same"),
        (lambda X: X.task, {}, "Nobody in column 'who' has two contests.* Leave person out"),
        (lambda X: 1, {}, "only one person"),
        (lambda X: X.who, {"person": "id"}, "no column 'id'"),
        (lambda X: X.who, {"person": ["who"]}, "must name one column"),
        (lambda X: X.who, {"time": "task"}, "does not combine"),
        (lambda X: X.who, {"by_item": ["task"]}, "does not combine"),
        (lambda X: X.who, {"cluster": "task"}, "a cluster must hold whole people"),
        (lambda X: X.who, {"item": "u", "covariates": ()}, "250 items and coefficients at most"),
    ],
)
def test_errors_name_the_cause(small, who, options, message):
    X, places, model = small
    with pytest.raises(ValueError, match=message):
        clone(model).set_params(**options).fit(X.assign(who=who), places)


def test_a_pooled_model_has_no_people(small):
    with pytest.raises(ValueError, match="fitted with person="):
        by_person(person=None).fit(*small[:2]).person_coefficients()


@pytest.mark.parametrize(("name", "most_loss"), [("electricity_long", 0.86), ("maxdiff", 0.84)])
def test_the_last_three_tasks_of_real_people(data_dir, name, most_loss):
    X = pd.read_csv(data_dir / "models" / f"{name}.csv.gz")
    if name == "maxdiff":
        X = X.assign(task=X["block"], place=2 - X["value"])
        options = {"item": "issue"}
    else:
        X = X.assign(task=X["chid"], place=2 - X["choice"])
        options = {"covariates": ["pf", "cl", "loc", "wk", "tod", "seas"]}
    is_last = X.groupby("id")["task"].rank(method="dense", ascending=False) <= 3
    model = RankOrderedLogit(["id", "task"], person="id", **options)
    new = X[is_last]
    chances = model.fit(X[~is_last], X["place"][~is_last]).predict_proba(new)
    is_likeliest = chances == chances.groupby([new["id"], new["task"]]).transform("max")
    assert is_likeliest[new["place"] == 1].mean() >= 0.64
    assert -np.log(chances[new["place"] == 1]).mean() <= most_loss
