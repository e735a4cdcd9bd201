import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.model_selection import GroupKFold, cross_val_score

from permlearn.models import RankOrderedLogit

SUPPLY = ["pf", "cl", "loc", "wk", "tod", "seas"]


@pytest.fixture
def races(rng):
    """Drivers and cars are both numbered from 0. The rows are shuffled, with ties and gaps."""
    X = pd.DataFrame({"race": np.arange(90).repeat(4), "wet": rng.normal(size=90).repeat(4)})
    X = X.assign(
        driver=rng.random((90, 5)).argsort(axis=1)[:, :4].ravel(), car=rng.integers(3, size=360)
    )
    X = X.assign(grid=rng.normal(size=360), tyre=rng.choice(["hard", "soft"], 360))
    y = (X.grid + 0.3 * X.driver - rng.gumbel(size=360)).round().groupby(X.race).rank("min")
    order = rng.permutation(360)
    return X.iloc[order], y.mask(rng.random(360) < 0.05).iloc[order]


def test_maximum_likelihood_equals_the_literal_model(races):
    X, y = races
    options = {"covariates": ["grid", "tyre"], "by_item": ["wet"], "alpha": 0}
    model = RankOrderedLogit("race", ["driver", "car"], **options).fit(X, y)
    items = [f"car:{n}" for n in range(3)] + [f"driver:{n}" for n in range(5)]
    assert list(model.coefficients().index) == ["grid", "tyre[soft]", *(f"wet:{i}" for i in items)]
    members = np.column_stack([np.eye(3)[X.car], np.eye(5)[X.driver]])
    slopes = members * (X[["wet"]].to_numpy() - model.by_item_means_)
    design = np.column_stack([members, X.grid, X.tyre == "soft", slopes])
    fields = [np.flatnonzero(X.race == race) for race in range(90)]

    def likelihood(w):
        return sum(oracles.plackett_luce(design[rows] @ w, y.to_numpy()[rows]) for rows in fields)

    point = np.append(model.scores_, model.coef_)
    assert model.log_likelihood_ == pytest.approx(likelihood(point))
    assert_allclose(approx_fprime(point, likelihood, 1e-7), 0, atol=1e-3)
    worths = pd.Series(np.exp(design @ point), X.index)
    pd.testing.assert_series_equal(
        model.predict_proba(X), worths / worths.groupby(X.race).transform("sum")
    )
    assert (model.predict(X) == worths.groupby(X.race).rank(method="first", ascending=False)).all()


def test_new_items_time_and_cross_validation(races):
    X, y = races
    model = RankOrderedLogit("race", "driver", covariates=["grid"], time="race")
    assert cross_val_score(model, X, y, groups=X.race, cv=GroupKFold(3)).mean() > -2.2
    new = pd.DataFrame({"race": 99, "driver": [0, 77, 4], "grid": 0})
    assert model.fit(X, y).predict(new).tolist() == [1, 2, 3]
    assert set(model.history()["item"]) == set(range(5))


def test_choices_may_be_booleans_or_ranks(races):
    X = races[0]
    y = races[1] == 1
    fits = (RankOrderedLogit("race", covariates=["grid"]).fit(X, marks) for marks in (y, 2 - y))
    assert_allclose(*(fit.coef_ for fit in fits))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["wet"]}, "of 'wet': it is the same throughout each contest"),
        ({"item": "driver", "by_item": ["grid"]}, "by_item column 'grid' must be the same"),
        ({"item": "driver", "cluster": "car"}, "'car' must be the same throughout a contest"),
        ({"item": "driver", "covariates": ["driver"]}, "of 'driver': it follows from which items"),
        ({"item": "car"}, r"\(column 'car'\) is in its contest a second time in row"),
        ({"item": "rare", "by_item": ["wet"]}, "of 'wet:9'"),
        ({"covariates": ["typo"]}, r"'typo' holds 'n/a' in row \d+ \(position 0\)"),
        ({"covariates": ["grid"], "time": "race"}, "need item="),
        ({}, "nothing to fit"),
    ],
)
def test_errors(races, options, message):
    X, y = races
    X = X.assign(rare=[9, *X.driver.iloc[1:]], typo=["n/a", *X.grid.iloc[1:]])
    with pytest.raises(ValueError, match=message):
        RankOrderedLogit("race", **options).fit(X, y.fillna(4) + 0.1 * X.driver)


def test_ranks_start_at_one(races):
    with pytest.raises(ValueError, match=r"y holds 0 in row .* ranks start at 1"):
        RankOrderedLogit("race", "driver").fit(races[0], races[1] - 1)


def assert_reference(model, coefficients, errors, likelihood):
    table = model.coefficients()[: len(errors)]
    assert_allclose(table[["coefficient", "standard_error"]].T, [coefficients, errors], atol=1e-5)
    assert model.log_likelihood_ == pytest.approx(likelihood, abs=1e-3)


def test_electricity_as_in_xlogit(data_dir):
    X = pd.read_csv(data_dir / "models" / "electricity_long.csv.gz")
    model = RankOrderedLogit("chid", covariates=SUPPLY, alpha=0).fit(X, X.choice)
    values = [-0.62523, -0.10830, 1.44224, 0.99550, -5.46276, -5.84003]
    assert_reference(
        model, values, [0.02322, 0.00824, 0.05056, 0.04478, 0.18371, 0.18668], -4958.649
    )
    sandwich = np.array([0.03344, 0.01400, 0.07876, 0.06378, 0.27777, 0.27234])
    model.set_params(cluster="id").fit(X, X.choice)
    assert_reference(model, values, sandwich * np.sqrt(361 / 360), -4958.649)


def test_fishing_and_games_as_in_mlogit(data_dir):
    X = pd.read_csv(data_dir / "models" / "fishing_long.csv.gz")
    model = RankOrderedLogit("id", covariates=["price", "catch"], alpha=0).fit(X, X.choice)
    assert_reference(model, [-0.020477, 0.953097], [0.001223, 0.089413], -1311.980)
    X = pd.read_csv(data_dir / "models" / "game_long.csv")
    model = RankOrderedLogit(
        "chid", "platform", covariates=["own"], by_item=["hours", "age"], alpha=0
    )
    assert_reference(model.fit(X, X.ch), [0.96337], [0.19040], -516.552)
    values = model.coefficients()["coefficient"]
    assert values["hours:GameBoy"] - values["hours:PC"] == pytest.approx(-0.23561, abs=1e-5)
