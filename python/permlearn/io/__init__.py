"""Read rankings from the files that people have."""

from permlearn.io._read import RankingData, read_rankings

__all__ = ["RankingData", "read_rankings"]
