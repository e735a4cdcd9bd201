"""The commands' input and output files."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path

import safer

from permlearn.io import _read
from permlearn.io._options import Options
from permlearn.io._read import RankingData


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except OSError as error:
        raise OSError(f"{path}: {error.strerror or error}") from None


def reading_options(arguments: Namespace) -> Options:
    names = {field.name for field in fields(Options)}
    return Options(**{name: value for name, value in vars(arguments).items() if name in names})


def read(path: str, arguments: Namespace) -> RankingData:
    options = reading_options(arguments)
    if options.columns is not None and len(options.columns) == 1:
        options = replace(options, columns=options.columns[0])
    with naming(path):
        return _read.read(path, options)


def read_training_data(path: str, options: Namespace) -> RankingData:
    data = read(path, options)
    if data.features.shape[1] == 0:
        raise ValueError(
            f"{path} holds rankings but no features to learn from. "
            "`permlearn consensus` sums up such a file."
        )
    return data


def check_output(path: str, inputs: list[str]) -> None:
    """Refuse, before any work, an output that would be lost or would destroy an input."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is not a regular file.")
    if target.exists() and any(Path(name).exists() and target.samefile(name) for name in inputs):
        raise ValueError(f"Will not write over the input file {path}. Choose another output.")


def write_whole(path: str, content: bytes) -> None:
    """Replace the file in one step, so that a failure leaves it as it was."""
    with naming(path), safer.open(Path(path).resolve(), "wb", temp_file=True) as file:
        file.write(content)
