"""Saves fitted estimators in files that can be opened without running any code from them.

The file is a skops archive, with one more member that gives our format's number.
"""

import importlib
import io
import json
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from permlearn._stored.format import FORMAT, NewerFormatError, public, require_known_format
from permlearn._utils.files import write_whole
from permlearn._utils.memory import require_memory
from permlearn._utils.text import listed

_MANIFEST = "permlearn.json"
_SCHEMA = "schema.json"
_ZIP_SIGNATURE = b"PK\x03\x04"
# A pickle starts with the byte 0x80 and the number of its protocol. That byte alone is also the
# euro sign of Windows-1252. The oldest two protocols start an estimator with the name of a module.
_PICKLED_MODEL = re.compile(rb"\x80[\x02-\x08]|ccopy_?reg\n")
# Those two start any other object with the name of a function.
_TEXT_PICKLE = re.compile(rb"c[\w.]+\n[\w.]+\n[pq(]")
# Arrays are read and then copied, and parsed JSON takes several times the room of its text.
_BYTES_PER_ARRAY_BYTE = 3
_BYTES_PER_JSON_BYTE = 10
# Trees and coefficients shrink hardly any further at the slower levels.
_COMPRESSION_LEVEL = 3
_MODULES = ("permlearn", "permlearn.embeddings", "permlearn.kernels", "permlearn.models")


class Saved(NamedTuple):
    model: Any
    notes: dict[str, Any]
    """What the command that fitted it needs to know again."""


@public("permlearn")
def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to one compressed file, which is safe to pass around.

    The file is replaced in one step, so a failure leaves it as it was. It opens in every later
    release, under the same scikit-learn.

    Parameters
    ----------
    model : estimator
        Any fitted estimator or kernel of permlearn's, alone or within one of scikit-learn's.
    path : str or path-like
        Where to write it.

    See Also
    --------
    load : Opens it again.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from permlearn import KNeighborsLabelRanker
    >>> ranker = KNeighborsLabelRanker(1).fit([[0], [9]], [[1, 2], [2, 1]])
    >>> with TemporaryDirectory() as folder:
    ...     save(ranker, f"{folder}/ranker.skops")
    ...     load(f"{folder}/ranker.skops").predict([[8]])
    array([[2, 1]])
    """
    write_whole(path, to_bytes(Saved(model, {})))


@public("permlearn")
def load(path: str | PathLike[str], *, trusted: Iterable[Any] = ()) -> Any:
    """Open a file that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path-like
        The file.
    trusted : iterable of str, type or function, default=()
        What to allow besides permlearn's public classes and the types that skops trusts. The error
        for any other names it. Allow only what you know, since the model may call it.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        For a pickle, a type that is not trusted, a damaged file, or a newer format.

    See Also
    --------
    save : Writes such a file.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.gaussian_process.kernels import RBF
    >>> from permlearn import KernelRidgeLabelRanker
    >>> ranker = KernelRidgeLabelRanker(kernel=RBF()).fit([[0], [9]], [[1, 2], [2, 1]])
    >>> with TemporaryDirectory() as folder:
    ...     save(ranker, f"{folder}/ranker.skops")
    ...     load(f"{folder}/ranker.skops", trusted=[RBF]).kernel
    RBF(length_scale=1)
    """
    return read_saved(path, trusted).model


def to_bytes(saved: Saved) -> bytes:
    from sklearn.utils.validation import check_is_fitted
    from skops import io as skops

    name = type(saved.model).__name__
    if isinstance(saved.model, str | PathLike):
        raise ValueError("save takes the model first, and then the path.")
    if hasattr(saved.model, "fit"):
        check_is_fitted(saved.model)
    try:
        content = skops.dumps(
            saved.model, compression=ZIP_DEFLATED, compresslevel=_COMPRESSION_LEVEL
        )
        # skops stores a function by its name, and only loading shows whether that finds it again.
        skops.loads(content, trusted=skops.get_untrusted_types(data=content))
    except (TypeError, AttributeError, ImportError) as error:
        raise ValueError(
            f"This {name} holds something that cannot be saved ({error}). Define any function or "
            "class of your own at the top of a module, and use text or numbers as names."
        ) from None
    file = io.BytesIO(content)
    with ZipFile(file, "a") as archive:
        archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, "notes": saved.notes}))
    return file.getvalue()


def holds_model(path: str | PathLike[str]) -> bool:
    """Whether the file starts as a saved or a pickled model does, and not as a table."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        start = file.read(100)
    if not start.startswith(_ZIP_SIGNATURE):
        return bool(_PICKLED_MODEL.match(start))
    # A zip file starts with the header of its first member, which has the name's length at byte 26.
    name = start[30 : 30 + int.from_bytes(start[26:28], "little")]
    return name.endswith((b".npy", b".bin")) or name == _SCHEMA.encode()


def read_saved(path: str | PathLike[str], trusted: Iterable[Any] = ()) -> Saved:
    from skops import io as skops

    if isinstance(trusted, bool):
        raise ValueError("trusted must list the types to allow; the error for a file names them.")
    if isinstance(trusted, str):
        trusted = [trusted]
    allowed = _own_classes() | set(map(_full_name, trusted))
    notes = _check_archive(path)
    try:
        needed = skops.get_untrusted_types(file=path)
        if allowed.issuperset(needed):
            return Saved(skops.load(path, trusted=needed), notes)
    except (NewerFormatError, MemoryError, Warning):
        raise
    except Exception as error:  # Damaged contents can fail in any way, inside any library.
        raise _damaged(path, error) from None
    unknown = sorted(set(needed) - allowed)
    raise ValueError(
        f"{path} holds {listed(unknown, 20)}, which load does not trust. If you know what that is "
        f"and where the file came from, pass trusted={unknown!r}."
    )


def _check_archive(path: str | PathLike[str]) -> dict[str, Any]:
    """Refuse what is no whole archive of a known format, or is too large. Returns its notes."""
    with Path(path).open("rb") as file:
        start = file.read(200)
    if _PICKLED_MODEL.match(start) or _TEXT_PICKLE.match(start):
        raise ValueError(
            f"{path} is a pickle, which would run code when it is opened. If you trust it, open it "
            "with pickle.load or joblib.load, and write it again with permlearn.save."
        )
    if not start.startswith(_ZIP_SIGNATURE):
        raise ValueError(f"{path} was not written by permlearn.save, or its start is damaged.")
    try:
        with ZipFile(path) as archive:
            # The zip library never gives more than the size that a member declares.
            size = sum(map(_bytes_to_open, archive.infolist()))
            require_memory(size, f"Opening {path}", "Open it on a larger machine.")
            if _MANIFEST not in archive.namelist():
                return {}
            manifest = json.loads(archive.read(_MANIFEST))
        require_known_format(manifest["format"], str(path))
        return dict(manifest["notes"])
    except (NewerFormatError, MemoryError):
        raise
    except Exception as error:  # A damaged archive can fail in any way.
        raise _damaged(path, error) from None


def _bytes_to_open(member: ZipInfo) -> int:
    is_json = member.filename.endswith(".json")
    return member.file_size * (_BYTES_PER_JSON_BYTE if is_json else _BYTES_PER_ARRAY_BYTE)


def _damaged(path: str | PathLike[str], error: Exception) -> ValueError:
    return ValueError(f"{path} is damaged ({error}). Copy it again, or fit the model again.")


def _own_classes() -> set[str]:
    names = {"permlearn.rankings.SparseRankings"}
    for module in map(importlib.import_module, _MODULES):
        values = (getattr(module, name) for name in module.__all__)
        names |= {_full_name(value) for value in values if isinstance(value, type)}
    return names


def _full_name(value: Any) -> str:
    return value if isinstance(value, str) else f"{value.__module__}.{value.__name__}"
