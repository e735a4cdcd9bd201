"""Spells an option in a message as its reader types it: as a keyword, or as a flag."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_FLAGS: ContextVar[dict[str, str] | None] = ContextVar("flags", default=None)


@contextmanager
def as_flags(**renamed: str) -> Iterator[None]:
    """Within this, messages name flags. `renamed` has those that differ from their keyword."""
    token = _FLAGS.set(renamed)
    try:
        yield
    finally:
        _FLAGS.reset(token)


def option(name: str, value: Any = None) -> str:
    """`layout="ranks"` or `--layout ranks`; without a value, `layout=` or `--layout`."""
    renamed = _FLAGS.get()
    if renamed is None:
        return _as_keyword(name, value)
    flag = renamed.get(name, name).replace("_", "-")
    if name == "higher_is_better" and value is False:
        return "--lower-is-better"
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    values = value if isinstance(value, list) else [value]
    return f"--{flag} {shlex.join(map(str, values))}"


def _as_keyword(name: str, value: Any) -> str:
    if value is None:
        return f"{name}="
    is_word = isinstance(value, str) and value.isidentifier()
    return f'{name}="{value}"' if is_word else f"{name}={value!r}"
