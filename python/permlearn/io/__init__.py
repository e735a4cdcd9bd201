"""Read rankings from the files that people have."""

from permlearn.io._read import read_rankings

__all__ = ["read_rankings"]
