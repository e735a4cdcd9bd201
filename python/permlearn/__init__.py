"""Machine learning on rankings: label ranking, kernels on rankings, and exact consensus."""

from importlib.metadata import version as _version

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
