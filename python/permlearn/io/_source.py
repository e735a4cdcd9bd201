"""From a path or an open file to plain UTF-8 text."""

import codecs
import os
import re
from pathlib import Path
from typing import IO, Any, TypeAlias

Source: TypeAlias = str | os.PathLike[str] | IO[Any]

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"\x1f\x8b": "compressed with gzip",
    b"%PDF": "a PDF",
    b"PAR1": "in Parquet format",
}


def read_bytes(source: Source) -> bytes:
    """The whole content; that of a text file is encoded as UTF-8."""
    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser().read_bytes()
    if not hasattr(source, "read"):
        raise TypeError(f"Expected a path or an open file, but got {type(source).__name__}.")
    content = source.read()
    return content.encode(errors="replace") if isinstance(content, str) else bytes(content)


def plain_text(data: bytes) -> bytes:
    """The same lines in UTF-8, each ending in a line feed, without padding at the end."""
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise ValueError(f"The file is {kind}. Save it as CSV or xlsx.")
    data = _to_utf8(data).removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.startswith(b"```"):  # Pasted with its Markdown fence.
        data = re.sub(rb"(?m)^```.*", b"", data)
    if not re.fullmatch(rb"[^\n \x1a]\n", data[-2:]):  # Checked first, to spare two copies.
        data = data.rstrip(b"\n \x1a") + b"\n"
    if data.isspace():
        raise ValueError("The file is empty.")
    return data


def _to_utf8(data: bytes) -> bytes:
    if encoding := _wide_encoding(data):
        try:
            return data.decode(encoding).encode()
        except UnicodeDecodeError as error:
            raise ValueError(
                f"The file starts as {encoding} text but breaks off at byte {error.start}. "
                "Save it again as CSV or xlsx."
            ) from None
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        return _from_windows_1252(data, first_bad_byte=error.start)
    return data


def _wide_encoding(data: bytes) -> str | None:
    for marks, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(marks):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte.
    start = data[:200]
    for offset, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if start[offset::2].count(0) > len(start) / 4:
            return encoding
    return None


def _from_windows_1252(data: bytes, first_bad_byte: int) -> bytes:
    # After real UTF-8, a change of encoding would give one item two spellings.
    if data[:first_bad_byte].isascii():
        try:
            return data.decode("cp1252").encode()
        except UnicodeDecodeError as error:
            first_bad_byte = error.start
    line = data.count(b"\n", 0, first_bad_byte) + 1
    raise ValueError(
        f"Line {line}: the byte {data[first_bad_byte]:#x} does not fit the encoding of the rest. "
        "Save the file as UTF-8, or pass it already opened with its encoding."
    )
