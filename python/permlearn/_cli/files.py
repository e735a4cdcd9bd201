"""The commands' input and output files."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path

import safer

from permlearn._cli.messages import counted
from permlearn._core.batch import weigh_only
from permlearn._core.checks import check_lists
from permlearn.io import _read
from permlearn.io._options import Options
from permlearn.io._read import RankingData
from permlearn.rankings import fill_unranked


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
    with naming(path):
        data = _read_columns(path, replace(options, unranked="unknown"))
        return _with_rest_last(data) if options.unranked == "last" else data


def _read_columns(path: str, options: Options) -> RankingData:
    if options.columns is None or len(options.columns) > 1:
        return _read.read(path, options)
    [text] = options.columns
    try:
        return _read.read(path, replace(options, columns=text))
    except ValueError:
        # A comma may belong to a survey question, or separate names.
        if "," not in text:
            raise
    return _read.read(path, replace(options, columns=text.split(",")))


def _with_rest_last(data: RankingData) -> RankingData:
    """A blank row gets no weight, as it would otherwise count as an answer that ties every item."""
    weights = weigh_only(data.weights, check_lists(data.rankings).lengths > 0)
    if n_blank := int((weights != data.weights).sum()):
        warnings.warn(f"Left out: {counted(n_blank, 'row')} with no item ranked.", stacklevel=1)
    return replace(data, rankings=fill_unranked(data.rankings), weights=weights)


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
