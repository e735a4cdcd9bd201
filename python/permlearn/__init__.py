"""Machine learning on rankings: label ranking, kernels on rankings, and exact consensus."""

from importlib import import_module as _import_module
from importlib.metadata import version as _version
from types import ModuleType as _ModuleType

from permlearn import datasets, embeddings, io, kernels, metrics, rankings, solvers, stats
from permlearn._consensus import consensus
from permlearn._label_ranking.auto.ranker import AutoLabelRanker
from permlearn._label_ranking.generic import LabelRanker
from permlearn._label_ranking.neighbors import KNeighborsLabelRanker, KNeighborsLabelRankerCV
from permlearn._label_ranking.ridge import KernelRidgeLabelRanker, KernelRidgeLabelRankerCV
from permlearn._learned.estimators import LearnedWeightsClassifier, LearnedWeightsRegressor

__version__ = _version("permlearn")

__all__ = [
    "AutoLabelRanker",
    "KNeighborsLabelRanker",
    "KNeighborsLabelRankerCV",
    "KernelRidgeLabelRanker",
    "KernelRidgeLabelRankerCV",
    "LabelRanker",
    "LearnedWeightsClassifier",
    "LearnedWeightsRegressor",
    "consensus",
    "datasets",
    "embeddings",
    "io",
    "kernels",
    "metrics",
    "rankings",
    "solvers",
    "stats",
]


def __getattr__(name: str) -> _ModuleType:
    # These need an extra, so they load on first use.
    if name in ("distributed", "plot"):
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
