"""The commands' input and output files."""

import os
import shutil
import uuid
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from permlearn.io._read import RankingData, read_rankings


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except OSError as error:
        raise OSError(f"{path}: {error.strerror or error}") from None


def read(path: str, options: Namespace) -> RankingData:
    names = "layout", "unranked", "duplicates", "sheet"
    read_with = partial(read_rankings, path, **{name: getattr(options, name) for name in names})
    with naming(path):
        if options.columns is None or len(options.columns) > 1:
            return read_with(columns=options.columns)
        [text] = options.columns
        if "," not in text:
            return read_with(columns=text)
        # A comma may belong to a survey question, or separate names.
        with suppress(ValueError):
            return read_with(columns=text)
        return read_with(columns=text.split(","))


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


def write_whole(path: str, text: str) -> None:
    """Replace the file in one step, so that a failure leaves it as it was."""
    target = Path(path).resolve()
    draft = target.with_name(f".permlearn-{uuid.uuid4().hex}")
    with naming(path):
        try:
            with draft.open("x", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
