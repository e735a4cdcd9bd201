"""Objects to store, and what each must give when it is opened again.

Run as a script, with a name, it stores the installed release's in `stored/`.
"""

import dataclasses
import io
import lzma
import pickle
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from scipy.sparse import csr_array
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR

import permlearn
from permlearn import embeddings, kernels, models

FOLDER = Path(__file__).parent / "stored"
METHODS = ["predict", "predict_pairwise", "decision_function", "transform"]
METHODS += ["predict_interval", "predict_proba", "score_samples"]
ATTRIBUTES = ["coef_", "intercept_", "standard_errors_", "intercept_standard_errors_", "alpha_"]
ATTRIBUTES += ["feature_importances_", "ignored_features_", "coef_names_", "n_neighbors_"]
ATTRIBUTES += ["scores_", "ranks_", "tie_weights_", "log_likelihood_", "weights_", "threshold_"]


def results(model, X, methods=METHODS):
    """Each of the methods and fitted attributes that the object has, and its result."""
    if dataclasses.is_dataclass(model):
        return {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}
    if isinstance(model, Exception):
        return {"args": model.args}
    if callable(model):
        return {"__call__": model(X)}
    found = {name: np.asarray(getattr(model, name)(X)) for name in methods if hasattr(model, name)}
    found |= {name: getattr(model, name) for name in ATTRIBUTES if hasattr(model, name)}
    if isinstance(model, models.PlackettLuce):
        found["summary"] = model.summary()
        found["pairwise_probabilities"] = np.asarray(model.pairwise_probabilities())
    if isinstance(model, models.Mixture) and hasattr(model.components_[0], "summary"):
        found["summary"] = pd.concat([one.summary() for one in model.components_])
    if hasattr(model, "coefficients"):
        found |= {"summary": model.summary(), "coefficients": model.coefficients()}
    if getattr(model, "person", None) is not None:
        found["person_coefficients"] = model.person_coefficients()
    if getattr(model, "time", None) is not None:
        found["history"] = model.history()
    if getattr(model, "_knows_costs", False):
        found["predict_costs"] = np.asarray(model.predict_costs(X))
    if hasattr(model, "bic"):
        found |= {"bic": model.bic(X), "sample": np.asarray(model.sample(3, random_state=0))}
    return found


def automatic_rankers():
    """Between them, these keep every kind of member and of feature."""
    rng = np.random.default_rng(0)
    X, Y = permlearn.datasets.make_label_ranking(40, 3, 3, noise=0.5, random_state=0)
    Y = pd.DataFrame(np.where(X[:, :1] * X[:, 1:2] > 0, Y, -Y), columns=list("abc"))
    table = pd.DataFrame(X, columns=list("uvw")).assign(
        town=rng.choice(["north", "south", None], 40),
        age=[*map(str, range(20, 59)), "prefer not to say"],
        joined=pd.date_range("2020-01-01", periods=40),
        day=pd.date_range("2020-01-01", periods=40).date,
    )
    yield permlearn.AutoLabelRanker(random_state=0).fit(table, Y.mask(X > 1.2)), table[:8]
    X, Y = permlearn.datasets.make_label_ranking(30, 2, 3, noise=0.3, random_state=0)
    wide = np.tile(X, 40)
    yield permlearn.AutoLabelRanker(embedding="hamming", random_state=0).fit(wide, Y), wide[:8]


def label_rankers():
    X, Y = permlearn.datasets.make_label_ranking(2000, 2, 3, random_state=0)
    yield permlearn.KNeighborsLabelRanker().fit(X, Y), X[:5] + 0.01
    X = X.round(1)
    yield permlearn.KNeighborsLabelRanker(weights="distance").fit(X, Y), X[:5]
    X, Y = permlearn.datasets.make_label_ranking(15, 3, 3, random_state=0)
    named = pd.DataFrame(Y, columns=list("abc"))
    gaps = np.where(X > 1, np.nan, Y)
    for ranker in [
        permlearn.LabelRanker(),
        permlearn.LabelRanker(SVR(), embedding=embeddings.KemenyEmbedding("average")),
        permlearn.KNeighborsLabelRanker(3, metric="manhattan"),
        permlearn.KNeighborsLabelRankerCV(embedding="lehmer"),
        permlearn.KernelRidgeLabelRanker(kernel="poly", embedding="hamming"),
        permlearn.KernelRidgeLabelRanker(kernel=kernels.MallowsKernel(), embedding="weak_order"),
        permlearn.KernelRidgeLabelRankerCV(n_components=5, random_state=0),
        make_pipeline(StandardScaler(), permlearn.KernelRidgeLabelRankerCV()),
    ]:
        yield ranker.fit(X + 3, named), X + 3.1
    yield permlearn.KernelRidgeLabelRankerCV().fit(X, gaps, np.arange(15)), X
    yield permlearn.KernelRidgeLabelRanker(kernel="precomputed").fit(X @ X.T, Y), X[:4] @ X.T
    scoring = permlearn.metrics.get_scorer("tau_x")
    grid = {"n_neighbors": [1, 3]}
    yield GridSearchCV(permlearn.KNeighborsLabelRanker(), grid, scoring=scoring).fit(X, Y), X


def models_of_rankings():
    Y = permlearn.datasets.make_mallows(20, 3, dispersion=1, random_state=0)
    for learner in [permlearn.LearnedWeightsClassifier(), permlearn.LearnedWeightsRegressor()]:
        yield learner.fit(Y, Y[:, 0] > 1), Y
    yield permlearn.LearnedWeightsClassifier(order=1, solver="svd").fit(Y, Y[:, 0]), Y
    yield SVC(kernel=kernels.KendallKernel()).fit(Y, Y[:, 0] > 1), Y
    yield GaussianProcessRegressor(2 * kernels.MallowsKernel(), alpha=0.1).fit(Y, Y[:, 0]), Y
    named = pd.DataFrame(Y, columns=list("abc"))
    for name in embeddings.__all__:
        yield getattr(embeddings, name)().fit(named), named[["c", "a", "b"]]
    required = {
        "TopKKendallKernel": [2],
        "WeightedKendallKernel": [Y[:3]],
        "HighOrderKernel": [Y[0]],
    }
    for name in kernels.__all__:
        yield getattr(kernels, name)(*required.get(name, [])), Y


def score_models():
    X, Y = permlearn.datasets.make_label_ranking(60, 2, 12, noise=0.3, random_state=0)
    few = np.where(np.random.default_rng(0).random(Y.shape).argsort(axis=1) < 3, Y, np.nan)
    yield permlearn.AutoLabelRanker(random_state=0).fit(np.sign(X), few), X[:5]
    for kernel in ("linear", "rbf"):
        yield permlearn.PlackettLuceRanker(kernel=kernel, random_state=0).fit(X, few), X[:5]
    own = FunctionTransformer(np.negative, np.negative, check_inverse=False)
    for embedding in ("position", own):
        yield permlearn.LabelRanker(embedding=embedding).fit(X, Y), X[:5]
    sure = permlearn.ConformalLabelRanker(permlearn.LabelRanker(), random_state=0)
    yield sure.fit(X, Y), X[:5]
    tied = Y[:, :4] // 4
    for model in [
        models.PlackettLuce(),
        models.PlackettLuce(ties="davidson"),
        models.Mallows(),
        models.Mixture(models.Mallows(), 2, n_init=2, random_state=0),
    ]:
        yield model.fit(tied), tied[:5]
    yield permlearn.rankings.to_orderings, permlearn.rankings.from_comparisons(["a"], ["b"])


def unusual_features():
    """Features whose treatment a later default may change: uneven scales, identifiers, text."""
    rng = np.random.default_rng(0)
    X, Y = permlearn.datasets.make_label_ranking(60, 3, 4, noise=0.3, random_state=0)
    uneven = pd.DataFrame(X * [1, 1e3, 1e-2] + [0, 1e9, 0], columns=list("uvw")).assign(
        id=range(60)
    )
    counts = rng.integers(1, 4, 60)
    for kind in [
        permlearn.KNeighborsLabelRanker,
        permlearn.KNeighborsLabelRankerCV,
        permlearn.KernelRidgeLabelRanker,
        permlearn.KernelRidgeLabelRankerCV,
        permlearn.PlackettLuceRanker,
    ]:
        yield kind().fit(uneven, Y, counts), uneven[:6] + 0.1
        yield kind().fit(csr_array(X * (X > 0)), Y), X[:6]
    for kernel in ("cosine", "poly", "chi2", kernels.MallowsKernel()):
        yield permlearn.PlackettLuceRanker(kernel=kernel, alpha=1).fit(abs(X), Y), abs(X[:6])
    yield permlearn.PlackettLuceRanker(kernel="poly", alpha=1).fit(csr_array(X), Y), X[:6]
    yield permlearn.PlackettLuceRanker(kernel="precomputed").fit(X @ X.T, Y), X[:6] @ X.T
    yield permlearn.PlackettLuceRanker(alpha=0).fit(X[:, :1], Y), X[:6, :1]
    yield permlearn.PlackettLuceRanker(alpha=2).fit(X[:, [0, 1, 1]], Y // 2), X[:6]
    gaps = np.where(X > 1.5, np.nan, X)
    yield permlearn.KNeighborsLabelRanker(metric="nan_euclidean").fit(gaps, Y), gaps[:9]
    table = uneven.assign(
        name=[f"R{row}" for row in range(60)],
        town=np.where(Y[:, 0] < 3, "North", np.where(Y[:, 1] < 3, "north", "south")),
        grade=rng.choice(["1", "2", "3"], 60),
        day=pd.date_range("2020-01-01", periods=60).astype(str),
        u=gaps[:, 0],
    )
    new = table[:12].assign(v=np.nan, grade=["1", "9", None] * 4)
    yield permlearn.AutoLabelRanker(random_state=1).fit(table, Y), new
    yield permlearn.ConformalLabelRanker(confidence=0.8, random_state=1).fit(X, Y), X[:6]


def ratings():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 6, 80)
    sides = np.array(list("abcdef"))[[first, (first + rng.integers(1, 3, 80)) % 6]]
    matches = permlearn.rankings.from_comparisons(*sides, draws=rng.random(80) < 0.3)
    tops = np.where(
        permlearn.datasets.make_mallows(40, 5, dispersion=0.6, random_state=0) < 3, 1, 2
    )
    tops[0] = 1
    for Y in (matches, tops):
        for options in [{}, {"alpha": 0}, {"alpha": 0.5, "ties": "davidson"}]:
            yield models.PlackettLuce(**options).fit(Y, None, rng.integers(1, 4, len(Y))), Y[1:6]
    yield models.Mixture(n_init=2, random_state=0).fit(tops), tops[1:6]
    asked = models.PlackettLuce().fit(matches)
    asked.summary()
    yield asked, matches[:5]


def table_models():
    rng = np.random.default_rng(0)
    players = np.array(list("abcdef"))[rng.random((120, 6)).argsort(axis=1)[:, :4]]
    X = pd.DataFrame(players, columns=["a1", "a2", "b1", "b2"]).assign(
        x=rng.normal(size=120),
        age=rng.normal(size=40).repeat(3),
        day=pd.date_range("2020-01-01", periods=40).astype(str).repeat(3),
        colour=rng.choice(["red", "blue"], 120),
    )
    y = rng.integers(0, 3, 120)
    new = X[:6].replace("a", "newcomer")
    yield models.BradleyTerry("a1", "b1", covariates=["x"], time="day").fit(X, y / 2), new
    yield models.BradleyTerry(["a1", "a2"], ["b1", "b2"], cluster="day").fit(X, y > 0), new
    choices = models.RankOrderedLogit("day", "a1", covariates=["x", "colour"], by_item=["age"])
    yield choices.fit(X, y + 1), new


def forests_and_costs():
    X, Y = permlearn.datasets.make_label_ranking(40, 3, 4, noise=0.3, random_state=0)
    table = pd.DataFrame(X, columns=list("uvw")).assign(id=range(40), town=["a", "b"] * 20)
    table["day"] = pd.date_range("2020-01-01", periods=40).strftime("%d/%m/%Y")
    gaps = pd.DataFrame(Y, columns=list("abcd")).mask(np.eye(40, 4, dtype=bool))
    for embedding in ("kemeny", "weak_order", "position", "cost"):
        forest = permlearn.ForestLabelRanker(5, embedding=embedding, random_state=0)
        yield forest.fit(table, gaps**2), table[:6]
    yield permlearn.AutoLabelRanker(embedding="cost", random_state=0).fit(X, Y**3), X[:6]
    X, Y = permlearn.datasets.make_label_ranking(150, 2, 201, noise=0.3, random_state=0)
    few = np.where(np.random.default_rng(0).random(Y.shape).argsort(axis=1) < 15, Y, np.nan)
    yield permlearn.AutoLabelRanker(random_state=0).fit(X, few), X[:1]


def written_columns():
    """Columns whose reading a later release may change, and new rows that write them otherwise."""
    rng = np.random.default_rng(0)
    X, Y = permlearn.datasets.make_label_ranking(70, 6, 3, noise=0.2, random_state=0)
    sizes = X.argsort(axis=0).argsort(axis=0)
    days = pd.Timestamp("2020-01-13") + pd.to_timedelta(3 * sizes[:, 1], "D")
    table = pd.DataFrame(
        {
            "price": [f"${97 * size:,}.50" for size in sizes[:, 0]],
            "day": days.strftime("%d/%m/%Y"),
            "iso": days.strftime("%Y-%m-%d"),
            "sheet": days.strftime("%d-%b-%y"),
            "weight": [f"{size // 2} kg" for size in sizes[:, 2]],
            "age": [*map(str, sizes[1:, 3]), "refused"],
            "prompt": [f"please write about topic {size} today" for size in sizes[:, 4]],
            "shop": [f"Store {size % 60}" for size in sizes[:, 5]],
            "genotype": rng.choice(["AA", "Aa", "aa", "_part"], 70),
            "response": 100 + 7 * sizes[:, 0],
            "stray": np.r_[999, X[1:, 1]],
        }
    )
    new = table[:8].copy()
    odd = ["12.345%", "2020-03-01", "13/03/2020", "x", "3 KG", "1,200", "x", "store 7", "bb", 1, 50]
    new.loc[0] = odd
    new.loc[1, ["price", "day", "age"]] = "1e3", "14 Mar 2020", "REFUSED"
    yield permlearn.AutoLabelRanker(random_state=0).fit(table, Y), new
    yield permlearn.ForestLabelRanker(10, random_state=0).fit(table, Y), new
    yield permlearn.KNeighborsLabelRanker(scale=True).fit(table, Y), new
    yield permlearn.KNeighborsLabelRankerCV(metric="nan_euclidean").fit(table, Y), new
    yield permlearn.KernelRidgeLabelRankerCV().fit(table, Y), new
    yield permlearn.PlackettLuceRanker(random_state=0).fit(table, Y), new
    sure = permlearn.ConformalLabelRanker(permlearn.ForestLabelRanker(5), random_state=0)
    yield sure.fit(table, Y), new


def unused_columns():
    """Identifiers, which new rows may leave out, and columns that could be taken for them."""
    X, Y = permlearn.datasets.make_label_ranking(30, 2, 3, noise=0.2, random_state=0)
    table = pd.DataFrame({"u": X[:, 0], "vector": list(X), "name": [f"r{n}" for n in range(30)]})
    yield permlearn.ForestLabelRanker(5, random_state=0).fit(table, Y), table[["u", "vector"]]
    cells = table[["name", "u"]].to_numpy()
    yield permlearn.KNeighborsLabelRanker().fit(cells, Y), cells[:5]


def written_matches():
    rng = np.random.default_rng(0)
    names = np.array(["Ajax", "ajax", "P10", "P2", "a", "A"])
    sides = names[rng.random((90, 6)).argsort(axis=1)[:, :2]]
    days = pd.date_range("2020-01-13", periods=30, freq="20D").repeat(3)
    X = pd.DataFrame(sides, columns=["home", "away"]).assign(
        day=days.strftime("%d/%m/%Y"),
        digits=days.strftime("%Y%m%d").astype(int),
        week=np.arange(90) // 3,
        price=rng.choice(["$1.00", "$2.00", "$4.00"], 90),
        colour=rng.choice(["Red", "red", "blue"], 90),
        car=names[rng.integers(2, 5, 90)],
    )
    y = rng.integers(0, 2, 90)
    new = X[-6:].replace("P2", "p2")
    for time in ("day", "digits", "week"):
        yield models.BradleyTerry("home", "away", time=time, drift=0.3).fit(X, y), new
    choices = models.RankOrderedLogit("week", ["home", "car"], covariates=["price", "colour"])
    X = X.drop_duplicates(["week", "home", "car"])
    yield choices.fit(X, y[: len(X)] + 1), X[-6:]


def regressors():
    """Each regressor, with each embedding that changes what it stores."""
    X, Y = permlearn.datasets.make_label_ranking(50, 3, 4, noise=0.3, random_state=0)
    is_gap = np.random.default_rng(0).random(Y.shape) < 0.3
    costs = pd.DataFrame(Y**2 + X[:, :1], columns=list("abcd"))
    for y in (costs, costs.mask(is_gap)):
        yield permlearn.AutoLabelRanker(embedding="cost", random_state=0).fit(X, y), X[:6]
        yield permlearn.KNeighborsLabelRankerCV(embedding="cost").fit(X, y), X[:6]
        yield permlearn.KernelRidgeLabelRankerCV(embedding="cost").fit(X, y), X[:6]
        yield permlearn.LabelRanker(embedding="cost").fit(X, y), X[:6]
    few = np.where(np.random.default_rng(0).random(Y.shape).argsort(axis=1) < 2, Y, np.nan)
    for embedding in ("position", "weak_order"):
        yield permlearn.AutoLabelRanker(embedding=embedding, random_state=0).fit(X, few), X[:6]
    own = FunctionTransformer(np.negative, np.negative, check_inverse=False)
    yield permlearn.ForestLabelRanker(5, embedding=own, random_state=0).fit(X, Y), X[:6]
    yield permlearn.KNeighborsLabelRanker(metric="cosine").fit(X, few), X[:6]
    distances = abs(X[:, :1] - X[:, 0])
    nearest = permlearn.KNeighborsLabelRanker(metric="precomputed")
    yield nearest.fit(distances, Y, np.arange(50) % 3), distances[:6]
    # On a grid many neighbours are equally near, and the search decides which of them vote.
    grid = np.random.default_rng(0).integers(4, size=(50, 3)).astype(float)
    yield permlearn.KNeighborsLabelRanker().fit(grid, Y), grid[:20] + 0.5
    X, Y = permlearn.datasets.make_label_ranking(2100, 2, 3, noise=1, random_state=0)
    grid = np.column_stack(np.divmod(np.arange(2100.0), 50))
    yield permlearn.KNeighborsLabelRanker(3).fit(grid, Y), grid[::50] + 0.5


def later_regressors():
    """What 0.4.0 added to the rankers."""
    X, Y = permlearn.datasets.make_label_ranking(2100, 2, 3, noise=0.3, random_state=0)
    yield permlearn.KNeighborsLabelRanker(metric="manhattan").fit(X, Y), X[:5] + 0.01
    costs = np.where(np.eye(3)[np.arange(40) % 3], Y[:40], np.nan)
    for ranker in (
        permlearn.LabelRanker(SVR(kernel="precomputed")),
        permlearn.KNeighborsLabelRanker(metric="precomputed"),
    ):
        similar = np.exp(-abs(X[:40, :1] - X[:40, 0]))
        yield ranker.set_params(embedding="cost").fit(similar, costs), similar[:5]
    gains = embeddings.CostEmbedding(higher_is_better=True)
    yield permlearn.KNeighborsLabelRanker(embedding=gains).fit(X[:40], Y[:40] ** 2), X[:5]
    costs[:, 0] = np.nan
    with warnings.catch_warnings(action="ignore"):
        yield (
            permlearn.ForestLabelRanker(5, embedding="cost", random_state=0).fit(X[:40], costs),
            X[:5],
        )


def histories():
    """Scores that revert, margins, a softened fit without time, and items of two kinds."""
    rng = np.random.default_rng(0)
    skills = np.zeros((40, 8))
    for year in range(40):
        skills[year] = 0.5 * skills[year - 1] + rng.normal(size=8)
    a, b, c = rng.random((1200, 8)).argsort(axis=1)[:, :3].T
    years = np.arange(1200) // 30
    margins = np.round(3 * (skills[years, a] - skills[years, b] + rng.logistic(size=1200)))
    X = pd.DataFrame({"a": a, "b": b, "year": years, "margin": margins, "home": 1})
    y = (np.sign(margins) + 1) / 2
    new = X[-6:].assign(year=[3.5, 39, 39, 40, 45, 45], b=[*b[-6:-1], 99])
    for time in ("year", None):
        model = models.BradleyTerry("a", "b", covariates="home", time=time, margin="margin")
        yield model.fit(X, y), new
    races = pd.DataFrame({"race": np.arange(180) // 3, "team": np.array(list("xyz"))[c[:180] % 3]})
    races["driver"] = np.column_stack([a, b, c])[:60].ravel()
    yield models.RankOrderedLogit("race", ["driver", "team"]).fit(races, [1, 2, 3] * 60), races[:6]


def tastes():
    """Each person's own coefficients and item scores, for known people and a new one."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"task": np.arange(360) // 3, "brand": list("abc") * 120})
    X = X.assign(who=X.task // 6, home=X.task // 12, price=rng.normal(size=360))
    utilities = rng.normal(-1, 1, 20)[X.who] * X.price + rng.gumbel(size=360)
    places = utilities.groupby(X.task).rank(ascending=False)
    for cluster in (None, "home"):
        model = models.RankOrderedLogit(
            "task", "brand", covariates="price", person="who", cluster=cluster
        )
        yield model.fit(X, places), X[-24:].replace({"who": {19: 99}})


def outcomes():
    Y = [[1, 2, 3], [2, 1, 3], [1, 3, 2]]
    yield permlearn.consensus(Y), None
    yield permlearn.solvers.solve_kemeny(Y), None
    yield permlearn.stats.two_sample_test(Y, Y[:2]), None
    yield permlearn.stats.compare_groups(Y, [0, 0, 1], random_state=0), None
    yield permlearn.io.read_rankings(io.StringIO("age,ranking\n3,a>b\n4,b>a\n")), None
    yield partial(permlearn.rankings.top_k, k=1), Y
    try:
        embeddings.HammingEmbedding().transform([range(5_000_000)])
    except MemoryError as error:
        yield error, None


KINDS = [automatic_rankers, label_rankers, models_of_rankings, score_models, outcomes]
KINDS += [unusual_features, ratings, table_models, forests_and_costs]
KINDS += [
    written_columns,
    unused_columns,
    written_matches,
    regressors,
    histories,
    tastes,
    later_regressors,
]


def is_saved(model):
    """Whether it is ours through and through, so that `permlearn.load` needs no `trusted`."""
    if not (hasattr(model, "get_params") and type(model).__module__.startswith("permlearn")):
        return False
    return not any(isinstance(value, FunctionTransformer) for value in model.get_params().values())


def saved(model):
    with tempfile.TemporaryDirectory() as folder:
        permlearn.save(model, Path(folder, "model"))
        return Path(folder, "model").read_bytes()


def opened(content):
    """From a pickle, or from a file that `permlearn.save` wrote."""
    if not content.startswith(b"PK"):
        return pickle.loads(content)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model").write_bytes(content)
        return permlearn.load(Path(folder, "model"))


def store(name, *only):
    """Store every kind of object, or only the kinds that are named."""
    kinds = [kind for kind in KINDS if kind.__name__ in only or not only]
    entries = [(pickle.dumps(m), X, results(m, X)) for kind in kinds for m, X in kind()]
    models_again = ((pickle.loads(stored), X, found) for stored, X, found in list(entries))
    entries += [(saved(model), X, found) for model, X, found in models_again if is_saved(model)]
    functions = permlearn.consensus, permlearn.io.read_rankings, permlearn.stats.two_sample_test
    entries += [(pickle.dumps(function), None, {}) for function in functions]
    with (FOLDER / f"{name}.pickle.xz").open("xb") as file:
        file.write(lzma.compress(pickle.dumps((sklearn.__version__, entries))))


if __name__ == "__main__":
    store(*sys.argv[1:])
