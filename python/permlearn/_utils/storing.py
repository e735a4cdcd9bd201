"""Keeps pickles independent of the package's layout, and of arguments that were added later."""

import inspect
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

_Named = TypeVar("_Named", bound=Callable[..., Any])
_VERSION_KEY = "_permlearn_version"


def public(module: str) -> Callable[[_Named], _Named]:
    """Have pickles and messages name a class or function by the module that exports it."""

    def rename(value: _Named) -> _Named:
        value.__module__ = module
        return value

    return rename


@cache
def _installed_version() -> str:
    return version("permlearn")


class Stored:
    """For estimators and kernels. Its pickles carry the version that wrote them.

    Fitted state that a release adds needs a class attribute, which is its value in older pickles.
    """

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {_VERSION_KEY: _installed_version()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        arguments = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in arguments if p.default is not p.empty}
        # A user's subclass may keep an argument behind a property.
        vars(self).update({k: v for k, v in defaults.items() if not hasattr(type(self), k)} | state)
        vars(self).pop(_VERSION_KEY, None)
