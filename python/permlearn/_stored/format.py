"""What a pickle holds: public classes, plain data, and the number of its format.

Private helpers are stored as dictionaries, so that a pickle names no private path and they can be
moved or renamed freely.
"""

import inspect
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import sklearn
from sklearn.exceptions import InconsistentVersionWarning

from permlearn._stored.paths import PART_KEY, FormerPart
from permlearn._stored.upgrades import UPGRADES, State

FORMAT = len(UPGRADES) + 1
_FORMAT_KEY, _SKLEARN_KEY = "_permlearn_format", "_sklearn_version"
# Formats 1 and 2 have no number. They are told apart by the release that is stamped on them.
_RELEASE_KEY, _FORMAT_OF_RELEASE = "_permlearn_version", {"0.1.0": 1, "0.2.0": 2}

_Named = TypeVar("_Named", bound=Callable[..., Any])


def public(module: str) -> Callable[[_Named], _Named]:
    """Have pickles and messages name a class or function by the module that exports it."""

    def rename(value: _Named) -> _Named:
        value.__module__ = module
        return value

    return rename


class Part:
    """A private helper within fitted state. It is stored as a dictionary of its attributes."""

    _by_name: ClassVar[dict[str, type["Part"]]] = {}
    _stored_as: ClassVar[str]

    def __init_subclass__(cls, stored_as: str) -> None:
        cls._stored_as = stored_as
        Part._by_name[stored_as] = cls

    def _state(self) -> State:
        """The attributes to store, without cached properties."""
        kind = type(self)
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(kind, name, None), cached_property)
        }

    def _restore(self, state: State) -> None:
        vars(self).update(state)


class Stored:
    """For estimators and kernels: pickles carry their format, and are upgraded on opening."""

    @cached_property
    def _cache(self) -> dict[str, Any]:
        """A cache of values computed on first use. It is not stored, and `fit` must replace it."""
        return {}

    def __getstate__(self) -> State:
        state = {name: value for name, value in vars(self).items() if name != "_cache"}
        return stamped(state) | {_SKLEARN_KEY: sklearn.__version__}

    def __setstate__(self, state: State) -> None:
        state = upgraded(type(self), state)
        if (written_with := state.pop(_SKLEARN_KEY, sklearn.__version__)) != sklearn.__version__:
            warning = InconsistentVersionWarning(
                estimator_name=type(self).__name__,
                current_sklearn_version=sklearn.__version__,
                original_sklearn_version=written_with,
            )
            warnings.warn(warning, stacklevel=2)
        # An argument that was added later gets its default, unless a subclass has it as a property.
        arguments = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in arguments if p.default is not p.empty}
        vars(self).update({k: v for k, v in defaults.items() if not hasattr(type(self), k)} | state)


def stamped(state: State) -> State:
    """An object's attributes as they are stored."""
    return _map_private(_flattened, state) | {_FORMAT_KEY: FORMAT}


def upgraded(kind: type, stored: State) -> State:
    """The attributes of an object of this class, from what any release has stored."""
    state = _map_private(_flattened, stored)
    release = state.pop(_RELEASE_KEY, "0.1.0")
    number = state.pop(_FORMAT_KEY, _FORMAT_OF_RELEASE.get(release))
    if number is None or number > FORMAT:
        writer = f"by permlearn {release}" if number is None else f"in format {number}"
        raise ValueError(
            f"This {kind.__name__} was stored {writer}, which is newer than the format {FORMAT} "
            "that this permlearn reads. Upgrade permlearn to open it."
        )
    names = {base.__name__ for base in kind.__mro__ if base.__module__.startswith("permlearn")}
    for upgrade in UPGRADES[number - 1 :]:
        upgrade(names, state)
    return _map_private(_revived, state)


def _map_private(convert: Callable[[Any], Any], state: State) -> State:
    return {key: convert(value) if key[0] == "_" else value for key, value in state.items()}


def _flattened(value: Any) -> Any:
    if isinstance(value, Part | FormerPart):
        return _flattened(value._state()) | {PART_KEY: value._stored_as}
    if type(value) is dict:
        return {key: _flattened(entry) for key, entry in value.items()}
    return value


def _revived(value: Any) -> Any:
    if type(value) is not dict:
        return value
    state = {key: _revived(entry) for key, entry in value.items() if key != PART_KEY}
    if PART_KEY not in value:
        return state
    part = object.__new__(Part._by_name[value[PART_KEY]])
    part._restore(state)
    return part
