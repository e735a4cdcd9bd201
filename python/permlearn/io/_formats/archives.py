"""Compressed files, and zip archives of one table."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from pathlib import PurePosixPath
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from permlearn._utils.memory import CHUNK_BYTES, require_memory
from permlearn.io._cells import show_all

ZIP_SIGNATURE = b"PK\x03\x04"
# Peak memory as a multiple of the file's size: its bytes, its text and its cells.
COPIES = 8
_COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh[0-9]1AY": bz2, rb"\xfd7zXZ": lzma}
_PACKAGING = re.compile(r"(?i)\.|readme|licen[cs]e|thumbs\.db|desktop\.ini")
# zipfile raises RuntimeError for a password, and NotImplementedError for an unknown method.
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile, RuntimeError)


def unpacked(content: bytes) -> bytes:
    """The file inside, or the content itself if it is not packed or is a workbook."""
    try:
        for signature, module in _COMPRESSED.items():
            if re.match(signature, content):
                return _expanded(module.open(io.BytesIO(content)))
        return _unzipped(content) if content.startswith(ZIP_SIGNATURE) else content
    except _DAMAGE as error:
        raise ValueError(f"The compressed file is damaged ({error}). Get it again.") from None


def _unzipped(content: bytes) -> bytes:
    try:
        archive = ZipFile(io.BytesIO(content))
    except BadZipFile:
        return content  # The reader of workbooks says what is wrong.
    with archive:
        names = archive.namelist()
        if any(name.startswith("xl/") for name in names):
            return content
        if "mimetype" in names:
            raise ValueError("The file is an OpenDocument file. Save it as CSV or xlsx.")
        members = list(filter(_may_be_table, archive.infolist()))
        if len(members) != 1:
            raise ValueError(
                f"The zip archive holds {show_all([one.filename for one in members] or names)}. "
                "Unzip it, and give the file with the rankings."
            )
        [member] = members
        require_memory(COPIES * member.file_size, "The zipped file", "Split it.")
        # zipfile expands a whole block of the other methods at once, however large it turns out.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError("The zip archive is not packed in the usual way. Unzip it.")
        return _expanded(archive.open(member))


def _may_be_table(member: ZipInfo) -> bool:
    return not member.is_dir() and not _PACKAGING.match(PurePosixPath(member.filename).name)


def _expanded(stream: IO[bytes]) -> bytes:
    """Decompress in pieces, so that a file that expands past the memory limit is refused early."""
    whole = io.BytesIO()
    while whole.write(stream.read(CHUNK_BYTES // COPIES)):
        require_memory(COPIES * whole.tell(), "The start of the expanded file", "Split it.")
    return whole.getvalue()
