from . import datasets as datasets
from . import distributed as distributed
from . import embeddings as embeddings
from . import io as io
from . import kernels as kernels
from . import metrics as metrics
from . import models as models
from . import plot as plot
from . import rankings as rankings
from . import solvers as solvers
from . import stats as stats
from ._consensus.find import consensus as consensus
from ._consensus.result import ConsensusResult as ConsensusResult
from ._label_ranking.auto.ranker import AutoLabelRanker as AutoLabelRanker
from ._label_ranking.conformal import ConformalLabelRanker as ConformalLabelRanker
from ._label_ranking.forest import ForestLabelRanker as ForestLabelRanker
from ._label_ranking.generic import LabelRanker as LabelRanker
from ._label_ranking.neighbors import KNeighborsLabelRanker as KNeighborsLabelRanker
from ._label_ranking.neighbors import KNeighborsLabelRankerCV as KNeighborsLabelRankerCV
from ._label_ranking.plackett_luce import PlackettLuceRanker as PlackettLuceRanker
from ._label_ranking.ridge import KernelRidgeLabelRanker as KernelRidgeLabelRanker
from ._label_ranking.ridge import KernelRidgeLabelRankerCV as KernelRidgeLabelRankerCV
from ._learned.estimators import LearnedWeightsClassifier as LearnedWeightsClassifier
from ._learned.estimators import LearnedWeightsRegressor as LearnedWeightsRegressor
from ._report.report import Report as Report
from ._report.summarize import summarize as summarize

__version__: str
