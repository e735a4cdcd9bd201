"""The commands' input and output files."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path

from permlearn._cli.messages import tell
from permlearn._utils.files import write_whole
from permlearn._utils.text import listed
from permlearn.io import RankingData, _read
from permlearn.io._options import Options


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Prefix any error raised inside with the file's path."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except OSError as error:
        raise OSError(f"{path}: {error.strerror or error}") from None


def reading_options(arguments: Namespace) -> Options:
    names = {field.name for field in fields(Options)}
    options = Options(**{name: value for name, value in vars(arguments).items() if name in names})
    features = [
        *getattr(arguments, "covariates", ()),
        *(getattr(arguments, flag, None) for flag in ("time", "neutral")),
    ]
    options = replace(
        options,
        labels=tuple(filter(None, [getattr(arguments, "by", None)])),
        features=tuple(filter(None, features)),
        # A command without the flag has no use for clusters.
        cluster=getattr(arguments, "cluster", False),
    )
    is_prefix = options.columns is not None and len(options.columns) == 1
    return replace(options, columns=options.columns[0]) if is_prefix else options


def read(path: str, arguments: Namespace) -> RankingData:
    with naming(path):
        data = _read.read(path, reading_options(arguments))
    tell(f"Read {path}: {data.description}")
    return data


def read_training_data(path: str, options: Namespace) -> RankingData:
    data = read(path, options)
    took_every_number = data.layout == "ranks" and data.features.select_dtypes("number").empty
    if options.costs and options.columns is None and took_every_number:
        advice = (
            f"Every column of numbers was taken for an item's cost: {listed(data.rankings.columns)}"
            ". If some are features, name only the costs with --columns."
        )
        if data.features.shape[1] == 0:
            raise ValueError(f"{path} has no features to learn from. {advice}")
        tell(advice)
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


def write_output(path: str, content: bytes) -> None:
    with naming(path):
        write_whole(path, content)


def telling_about(path: str) -> Callable[[str], None]:
    return lambda sentence: tell(f"Read {path}: {sentence}")
