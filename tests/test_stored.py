"""Pickles from earlier releases still open and give the same results.

Run as a script, with a name, it stores the present release's.
"""

import lzma
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose

import permlearn
from permlearn import embeddings, kernels

FOLDER = Path(__file__).parent / "data" / "stored"


def results(model, X):
    if callable(model):
        return [model(X)]
    methods = ["predict", "predict_pairwise", "decision_function", "transform"]
    return [np.asarray(getattr(model, name)(X)) for name in methods if hasattr(model, name)]


def fitted_models():
    X, Y = permlearn.datasets.make_label_ranking(2000, 3, 3, random_state=0)
    X, named = X.round(2), pd.DataFrame(Y[:12], columns=list("abc"))
    yield permlearn.KNeighborsLabelRanker(weights="distance").fit(X, Y), X[:5]
    X, Y = X[:12], Y[:12]
    table = [[*row, "odd" if number % 2 else "even"] for number, row in enumerate(X.tolist())]
    yield permlearn.AutoLabelRanker(random_state=0).fit(table, named), table
    for ranker in [
        permlearn.LabelRanker(embedding="hamming"),
        permlearn.KNeighborsLabelRankerCV(weights="distance", embedding="lehmer"),
        permlearn.KernelRidgeLabelRanker(kernel=kernels.MallowsKernel(), embedding="weak_order"),
        permlearn.KernelRidgeLabelRankerCV(n_components=5, random_state=0),
    ]:
        yield ranker.fit(X, named), X
    for learner in [permlearn.LearnedWeightsClassifier(), permlearn.LearnedWeightsRegressor()]:
        yield learner.fit(Y, Y[:, 0] > 1), Y
    for name in embeddings.__all__:
        yield getattr(embeddings, name)().fit(named), Y
    required = {
        "TopKKendallKernel": [2],
        "WeightedKendallKernel": [X[:3]],
        "HighOrderKernel": [X[0]],
    }
    for name in kernels.__all__:
        yield getattr(kernels, name)(*required.get(name, [])), Y


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_stored_models_give_their_stored_results(path):
    version, entries = pickle.loads(lzma.decompress(path.read_bytes()))
    if version != sklearn.__version__:
        pytest.skip(f"these pickles need scikit-learn {version}")
    assert entries
    for stored, X, expected in entries:
        for found, values in zip(results(pickle.loads(stored), X), expected, strict=True):
            assert_allclose(1.0 * found, 1.0 * values, atol=1e-9)


if __name__ == "__main__":
    entries = [(pickle.dumps(model), X, results(model, X)) for model, X in fitted_models()]
    with (FOLDER / f"{sys.argv[1]}.pickle.xz").open("xb") as file:
        file.write(lzma.compress(pickle.dumps((sklearn.__version__, entries))))
