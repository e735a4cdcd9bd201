"""From a file to a table. The format is told from the content, and has a module of its own."""

import codecs
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar

import chardet
import pandas as pd

from permlearn._utils.memory import require_memory
from permlearn._utils.spelling import option
from permlearn.io._cells import show, show_all
from permlearn.io._formats import arff, delimited, frame, preflib, xlsx
from permlearn.io._options import Options
from permlearn.io._table import Table

Source: TypeAlias = str | os.PathLike[str] | IO[Any] | pd.DataFrame
Selection = TypeVar("Selection")

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "cp1252"]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    rb"\x1f\x8b|BZh[0-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed",
    rb"%PDF": "a PDF",
    rb"PAR1|ARROW1|SQLite format|\$FL[23]@": "in a binary format",
    rb"""(\xef\xbb\xbf)?\s*(\[\s*)?(\{\s*"[^"\n]*"\s*:|\[\s*\[)""": "JSON",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "XML or HTML",
}
# The bytes, their text, and the cells made of it.
_COPIES = 8


class Loaded(NamedTuple):
    format: str
    tables: dict[str, Callable[[], Table]]
    """A workbook has one for each sheet, largest first."""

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
    if isinstance(source, pd.DataFrame):
        return Loaded("frame", {"": partial(frame.read, source, options)})
    content = _content(source)
    if isinstance(content, bytes) and content.startswith(xlsx.SIGNATURE):
        return Loaded("xlsx", xlsx.read(content, options))
    text = _plain_text(content, options.encoding)
    for name, module in (("arff", arff), ("preflib", preflib)):
        if module.START.match(text):
            return Loaded(name, {"": partial(module.read, text)})
    return Loaded("delimited", {"": partial(delimited.read, text, options)})


def _content(source: Source) -> bytes | str:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        require_memory(_COPIES * path.stat().st_size, "Reading the file", "Split it.")
        return path.read_bytes()
    if not hasattr(source, "read"):
        raise TypeError(
            f"Expected a path, an open file or a DataFrame, not {type(source).__name__}."
        )
    content = source.read()
    return content if isinstance(content, str) else bytes(content)


def _plain_text(content: bytes | str, encoding: str | None) -> bytes:
    """The same lines in UTF-8, each ending in a line feed, without padding at the end."""
    start = content[:200].encode(errors="replace") if isinstance(content, str) else content[:200]
    for signature, kind in _OTHER_FORMATS.items():
        if re.match(signature, start):
            raise ValueError(f"The file is {kind}. Save it as CSV or xlsx, or load it with pandas.")
    if isinstance(content, str):
        data = content.encode(errors="replace")
    else:
        data = _as_utf8(content.removesuffix(b"\x1a"), encoding)
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.startswith(b"```"):  # Pasted with its Markdown fence.
        data = re.sub(rb"(?m)^```.*", b"", data)
    if not re.fullmatch(rb"[^\n \x1a]\n", data[-2:]):  # A large file is spared two copies.
        data = data.rstrip(b"\n \x1a") + b"\n"
    if data.isspace():
        raise ValueError("The file is empty.")
    return data


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    encoding = (
        encoding
        or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) or 1)["encoding"]
    )
    if encoding == "ascii" and data.isascii():
        return data  # It is UTF-8 as it stands, and a large file is spared two copies.
    try:
        return data.decode(encoding or "utf-8").encode(errors="replace")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"The file cannot be decoded ({error}). Give its {option('encoding')}."
        ) from None
