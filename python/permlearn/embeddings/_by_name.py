"""The names that `embedding=` takes."""

from permlearn.embeddings._base import Embedding
from permlearn.embeddings._cost import CostEmbedding
from permlearn.embeddings._hamming import HammingEmbedding
from permlearn.embeddings._kemeny import KemenyEmbedding
from permlearn.embeddings._lehmer import LehmerEmbedding
from permlearn.embeddings._position import PositionEmbedding
from permlearn.embeddings._weak_order import WeakOrderEmbedding

BY_NAME: dict[str, type[Embedding]] = {
    "kemeny": KemenyEmbedding,
    "hamming": HammingEmbedding,
    "lehmer": LehmerEmbedding,
    "position": PositionEmbedding,
    "weak_order": WeakOrderEmbedding,
    "cost": CostEmbedding,
}
