"""From a file to a table. The format is told from the content, and has a module of its own."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar

import chardet
import pandas as pd

from permlearn._utils.memory import CHUNK_BYTES, require_memory
from permlearn._utils.spelling import option
from permlearn._utils.tables import as_pandas
from permlearn.io._cells import show, show_all
from permlearn.io._formats import arff, delimited, frame, preflib, typed, xlsx
from permlearn.io._options import Options
from permlearn.io._table import Table

Source: TypeAlias = str | os.PathLike[str] | IO[Any] | pd.DataFrame
Selection = TypeVar("Selection")

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "cp1252"]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh[0-9]1AY": bz2, rb"\xfd7zXZ": lzma}
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd": "compressed twice, or not as .gz, .bz2 or .xz",
    rb"%PDF": "a PDF",
    rb"(?s)ARROW1|SQLite format|\$FL[23]@|.{257}ustar[ \0]": "in a binary format",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "XML or HTML",
}
# Peak memory as a multiple of the file's size: its bytes, its text and its cells.
_COPIES = 8


class Loaded(NamedTuple):
    format: str
    tables: dict[str, Callable[[], Table]]
    """A workbook has one for each sheet, largest first."""
    labels: pd.Index | None = None
    """The labels of the rows, if the source has its own."""

    def select(self, choose: Callable[[Table], Selection]) -> Selection:
        """Apply `choose` to the one table that it accepts."""
        selections, errors = {}, []
        for name, read in self.tables.items():
            try:
                selections[name] = choose(read())
            except ValueError as error:
                if len(self.tables) == 1:
                    raise
                errors.append(f"Sheet {show(name)}: {error}")
        if len(selections) > 1:
            names = show_all(list(selections))
            raise ValueError(
                f"The sheets {names} could each be meant. Choose one with {option('sheet')}."
            )
        if not selections:
            raise ValueError(errors[0])
        return next(iter(selections.values()))


def load(source: Source, options: Options) -> Loaded:
    if isinstance(table := as_pandas(source, exact=True), pd.DataFrame):
        return _from_frame(table, options)
    content = _content(source)
    if isinstance(content, bytes):
        if content.startswith(xlsx.SIGNATURE):
            return Loaded("xlsx", xlsx.read(content, options))
        if content.startswith(typed.PARQUET_SIGNATURE):
            return _from_frame(typed.read_parquet(content), options)
        for signature, kind in _OTHER_FORMATS.items():
            if re.match(signature, content):
                raise ValueError(f"The file is {kind}. Save it as CSV or xlsx.")
    text = _plain_text(content, options.encoding)
    if typed.JSON_START.match(text):
        return _from_frame(typed.read_json(text), options)
    for name, module in (("arff", arff), ("preflib", preflib)):
        if module.START.match(text):
            return Loaded(name, {"": partial(module.read, text)})
    return Loaded("delimited", {"": partial(delimited.read, text, options)})


def _from_frame(table: pd.DataFrame, options: Options) -> Loaded:
    return Loaded("frame", {"": partial(frame.read, table, options)}, table.index)


def _content(source: Source) -> bytes | str:
    if isinstance(source, str | os.PathLike):
        with Path(source).expanduser().open("rb") as file:
            require_memory(_COPIES * os.fstat(file.fileno()).st_size, "The file", "Split it.")
            return _content(file)
    if not hasattr(source, "read"):
        raise TypeError(f"Expected a path, an open file or a table, not {type(source).__name__}.")
    if isinstance(content := source.read(), str):
        return content
    for signature, module in _COMPRESSED.items():
        if re.match(signature, content):
            return _expanded(module.open(io.BytesIO(content)))
    return bytes(content)


def _expanded(stream: IO[bytes]) -> bytes:
    """Decompress in pieces, so that a file that expands past the memory limit is refused early."""
    whole = io.BytesIO()
    try:
        while whole.write(stream.read(CHUNK_BYTES // _COPIES)):
            require_memory(_COPIES * whole.tell(), "The start of the expanded file", "Split it.")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"The compressed file is damaged ({error}). Get it again.") from None
    return whole.getvalue()


def _plain_text(content: bytes | str, encoding: str | None) -> bytes:
    """The same lines in UTF-8, each ending in a line feed."""
    if isinstance(content, str):
        content, encoding = content.encode(errors="replace"), "utf-8"
    options: dict[str, Any] = {"include_encodings": _ENCODINGS, "max_bytes": len(content) or 1}
    encoding = encoding or chardet.detect(content, **options)["encoding"] or "utf-8"
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"The file cannot be decoded ({error}). Give its {option('encoding')}."
        ) from None
    if (text := text.removeprefix("\ufeff")).startswith("```"):  # Pasted from Markdown.
        text = re.sub(r"(?m)^```.*", "", text)
    if not (text := text.rstrip("\n \x1a\0")):
        raise ValueError("The file is empty.")
    return text.encode(errors="replace") + b"\n"
