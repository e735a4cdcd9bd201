"""Read rankings and matches from the files that people have."""

from permlearn._core.data import RankingData
from permlearn.io._functions import read_matches, read_rankings

__all__ = ["RankingData", "read_matches", "read_rankings"]
