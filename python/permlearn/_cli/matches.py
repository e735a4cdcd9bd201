"""The matches of `permlearn rate`, from one file or from several, such as one for each season."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from permlearn._cli.files import naming, reading_options
from permlearn._cli.labels import find_column
from permlearn._cli.messages import tell
from permlearn._tables.names import name_key, natural_order
from permlearn._utils.text import listed
from permlearn.io._read import MatchTable, read_match_table

# With this many wins of the first side and no loss, a file lists the winner first.
_LEAST_WINS = 20
# In a folder, these are the tables. Notes, pages and pictures may lie beside them.
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet")
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")


def with_folders_listed(paths: list[str]) -> list[str]:
    """The paths, with each folder replaced by its tables."""
    files = []
    for path in paths:
        files += _tables_in(path) if Path(path).is_dir() else [path]
    return files


def _tables_in(folder: str) -> list[str]:
    with naming(folder):
        # Excel keeps a lock file, whose name starts with "~$", beside a workbook that is open.
        entries = [one for one in Path(folder).iterdir() if not one.name.startswith((".", "~$"))]
    tables = natural_order([str(one) for one in entries if _is_table(one)])
    if not tables:
        raise ValueError(
            f"The folder {folder} has no file that ends in {', '.join(_TABLE_SUFFIXES)}. Name the "
            "files themselves."
        )
    by_stem: dict[str, str] = {}
    for table in tables:
        name = Path(table).name
        stem = Path(name).stem if Path(name).suffix.lower() in _COMPRESSED_SUFFIXES else name
        if (twin := by_stem.setdefault(Path(stem).stem, table)) != table:
            raise ValueError(
                f"{twin} and {table} may hold the same matches, which would count double. Name "
                "the files to read."
            )
    if others := sorted(one.name for one in entries if not _is_table(one)):
        tell(f"Not read in {folder}: {listed(others)}. To read such a file, name it.")
    return tables


def _is_table(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in _COMPRESSED_SUFFIXES:
        suffix = Path(path.stem).suffix.lower()
    return suffix in _TABLE_SUFFIXES and path.is_file()


def read_all(options: Namespace) -> MatchTable:
    paths = options.files
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise ValueError("A file is named twice, so its matches would count double.")
    tables = [_read(path, options) for path in paths]
    if len(tables) == 1:
        return tables[0]
    _require_same_order(paths, tables)
    return _joined(paths, tables)


def _read(path: str, options: Namespace) -> MatchTable:
    with naming(path):
        matches = read_match_table(path, replace(reading_options(options), sparse=True))
        for flag in ("time", "neutral", "by"):
            if name := getattr(options, flag):
                find_column(matches.X.iloc[:, 2:], name, f"--{flag}")
    tell(f"Read {path}: {matches.description}")
    return matches


def _require_same_order(paths: list[str], tables: list[MatchTable]) -> None:
    by_winner = [one.y.min() > 0 and (one.y == 1).sum() >= _LEAST_WINS for one in tables]
    by_side = [one.y.min() == 0 for one in tables]
    if any(by_winner) and any(by_side):
        raise ValueError(
            f"{paths[by_winner.index(True)]} lists the winner first and "
            f"{paths[by_side.index(True)]} does not, which would pass for an advantage of the "
            "first side. Write them alike."
        )


def _joined(paths: list[str], tables: list[MatchTable]) -> MatchTable:
    """A column has the heading of the first file that has it, however the others spell it."""
    headings: dict[str, object] = {}
    frames = []
    for one in tables:
        keys = {name: name_key(str(name)) for name in one.X}
        is_unique = len(set(keys.values())) == len(keys)
        names = {name: headings.setdefault(key, name) for name, key in keys.items()}
        frames.append(one.X.rename(columns=names) if is_unique else one.X)
    lines = [
        f"{line} of {path}" for path, one in zip(paths, tables, strict=True) for line in one.lines
    ]
    margins = [
        np.full(len(one.y), np.nan) if one.margins is None else one.margins for one in tables
    ]
    clusters = [one.clusters for one in tables if one.clusters is not None]
    counts = set.intersection(*(set(one.possible_counts) for one in tables))
    return tables[0]._replace(
        X=pd.concat(frames, ignore_index=True),
        y=pd.concat([one.y for one in tables], ignore_index=True),
        weights=np.concatenate([one.weights for one in tables]),
        lines=np.array(lines, object),
        margins=None if all(one.margins is None for one in tables) else np.concatenate(margins),
        clusters=pd.concat(clusters).rename(clusters[0].name)
        if len(clusters) == len(tables)
        else None,
        possible_counts={
            name: np.concatenate([one.possible_counts[name] for one in tables]) for name in counts
        },
    )
