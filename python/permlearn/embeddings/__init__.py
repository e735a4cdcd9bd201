"""Embeddings of rankings, as scikit-learn transformers.

``transform`` embeds. ``inverse_transform`` decodes: for any real vector, it finds the ranking whose
embedding is nearest. A ranking with ties or unranked items embeds as the mean over the full
rankings that agree with it, except where a class says otherwise. Fitting is optional; it fixes the
number of items and their names.

References
----------
Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.
"""

from permlearn.embeddings._cost import CostEmbedding
from permlearn.embeddings._hamming import HammingEmbedding
from permlearn.embeddings._kemeny import KemenyEmbedding
from permlearn.embeddings._lehmer import LehmerEmbedding
from permlearn.embeddings._position import PositionEmbedding
from permlearn.embeddings._weak_order import WeakOrderEmbedding

__all__ = [
    "CostEmbedding",
    "HammingEmbedding",
    "KemenyEmbedding",
    "LehmerEmbedding",
    "PositionEmbedding",
    "WeakOrderEmbedding",
]
