"""From a file to a table. The format is told from the content, and has a module of its own."""

import codecs
import io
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
from permlearn._utils.tables import as_pandas
from permlearn.exceptions import AmbiguousFileError, NoRankingsError
from permlearn.io._cells import show, show_all
from permlearn.io._formats import (
    archives,
    arff,
    delimited,
    frame,
    json_text,
    parquet,
    preflib,
    xlsx,
)
from permlearn.io._options import Options
from permlearn.io._table import Table

Source: TypeAlias = str | os.PathLike[str] | IO[Any] | pd.DataFrame
Selection = TypeVar("Selection")

_UNICODE = ["ascii", "utf-8", "utf-8-sig"]
_UNICODE += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_CODE_PAGES = ["cp932", "cp949", "gb18030", "big5hkscs"]
_CODE_PAGES += [f"cp{number}" for number in range(1250, 1257)]
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd": "compressed twice, or not as .zip, .gz, .bz2 or .xz",
    rb"%PDF": "a PDF",
    rb"(?s)ARROW1|SQLite format|\$FL[23]@|.{257}ustar[ \0]": "in a binary format",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "XML or HTML",
}


class Loaded(NamedTuple):
    format: str
    tables: dict[str, Callable[[], Table]]
    """A workbook has one for each sheet, largest first. Other formats have one, with no name."""
    labels: pd.Index | None = None
    """The labels of the rows, if the source has its own."""
    encoding: str | None = None
    """Unless it is UTF-8."""

    def select(self, choose: Callable[[Table], Selection]) -> tuple[str, Selection]:
        """The one sheet in which `choose` finds something, and what it finds.

        A sheet with a mistake in it may be the one that was meant, so that stops the search.
        """
        selections = {}
        errors = []
        for name, read in self.tables.items():
            try:
                selections[name] = choose(read())
            except ValueError as error:
                if len(self.tables) == 1:
                    raise
                errors.append(_in_sheet(name, error))
                if not isinstance(error, NoRankingsError):
                    raise errors[-1] from None
        if len(selections) > 1:
            raise AmbiguousFileError(
                f"The sheets {show_all(list(selections))} could each be meant. Choose one with "
                f"{option('sheet')}."
            )
        if not selections:
            raise errors[0]
        return next(iter(selections.items()))


def _in_sheet(name: str, error: ValueError) -> ValueError:
    error.args = (f"Sheet {show(name)}: {error}\nTo read another sheet, pass {option('sheet')}.",)
    return error


def load(source: Source, options: Options) -> Loaded:
    if isinstance(table := as_pandas(source, exact=True), pd.DataFrame):
        return _from_frame(table, options)
    content = _content(source)
    if isinstance(content, bytes):
        if content.startswith(archives.ZIP_SIGNATURE):
            return Loaded("xlsx", xlsx.read(content, options))
        if content.startswith(parquet.SIGNATURE):
            return _from_frame(parquet.read(content), options)
        for signature, kind in _OTHER_FORMATS.items():
            if re.match(signature, content):
                raise ValueError(f"The file is {kind}. Save it as CSV or xlsx.")
        if options.encoding is None and (table := json_text.read_lines(content)) is not None:
            del content
            table = frame.from_arrow(table)
            return _from_frame(table, options)
    text, encoding = _plain_text(content, options.encoding)
    del content
    return _from_text(text, options)._replace(encoding=encoding)


def _from_text(text: bytes, options: Options) -> Loaded:
    if json_text.START.match(text):
        return _from_frame(json_text.read(text), options)
    for name, module in (("arff", arff), ("preflib", preflib)):
        if module.START.match(text):
            return Loaded(name, {"": partial(module.read, text)})
    return Loaded("delimited", {"": partial(delimited.read, text, options)})


def _from_frame(table: pd.DataFrame, options: Options) -> Loaded:
    return Loaded("frame", {"": partial(frame.read, table, options)}, table.index)


def _content(source: Source) -> bytes | str:
    if isinstance(source, str | os.PathLike):
        with Path(source).expanduser().open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            require_memory(archives.COPIES * size, "The file", "Split it.")
            return _content(file)
    if not hasattr(source, "read"):
        raise TypeError(f"Expected a path, an open file or a table, not {type(source).__name__}.")
    content = source.read()
    return content if isinstance(content, str) else archives.unpacked(bytes(content))


def _plain_text(content: bytes | str, encoding: str | None) -> tuple[bytes, str | None]:
    """The same lines in UTF-8, each ending in a line feed; and the encoding, if it was another."""
    if isinstance(content, str):
        content = content.encode(errors="replace")
        encoding = "utf-8"
    options: dict[str, Any] = {
        "include_encodings": _UNICODE + _CODE_PAGES,
        "max_bytes": len(content) or 1,
    }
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
        raise NoRankingsError("The file is empty.")
    name = codecs.lookup(encoding).name
    is_utf8 = name in ("ascii", "utf-8", "utf-8-sig")
    return text.encode(errors="replace") + b"\n", None if is_utf8 else name
