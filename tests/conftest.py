import os
import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from sklearn.base import clone

import permlearn
from permlearn import kernels
from permlearn._cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_dir():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PERMLEARN_DATA", default))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set PERMLEARN_DATA to their folder")
    return folder


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return call


def _shared_depth(a, b, a2, b2):
    return 1 / np.maximum(b, b2)


_KERNELS = [
    kernels.KendallKernel(),
    kernels.MallowsKernel(),
    kernels.TopKKendallKernel(3),
    kernels.AverageKendallKernel(),
    kernels.AdditiveKendallKernel(),
    kernels.MultiplicativeKendallKernel("log"),
    kernels.WeightedKendallKernel(np.arange(25.0).reshape(5, 5)),
    kernels.WeightedKendallKernel(_shared_depth),
    kernels.HighOrderKernel(np.sin(np.arange(125.0) ** 2).reshape(5, 5, 5)),
    kernels.HighOrderKendallKernel(),
]


@pytest.fixture(params=_KERNELS, ids=lambda kernel: type(kernel).__name__)
def kernel(request):
    """Each kernel, for rankings of five items."""
    return clone(request.param)


_RANKERS = [
    permlearn.AutoLabelRanker(random_state=0),
    permlearn.ForestLabelRanker(random_state=0),
    permlearn.LabelRanker(),
    permlearn.KNeighborsLabelRanker(),
    permlearn.KNeighborsLabelRankerCV(),
    permlearn.KernelRidgeLabelRanker(),
    permlearn.KernelRidgeLabelRankerCV(),
    permlearn.KernelRidgeLabelRankerCV(gammas=[0.1, 1], n_components=25, random_state=0),
]


@pytest.fixture(params=_RANKERS, ids=lambda ranker: type(ranker).__name__)
def ranker(request):
    return clone(request.param)
