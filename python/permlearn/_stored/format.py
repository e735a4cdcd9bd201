"""What a pickle holds: public classes, plain data, and the number of its format.

Private helpers are stored as dictionaries, so that a pickle names no private path and they can be
moved or renamed freely.
"""

import inspect
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from permlearn._stored.paths import PART_KEY, FormerPart, part
from permlearn._stored.upgrades import UPGRADES, State

FORMAT = len(UPGRADES) + 1
_FORMAT_KEY = "_permlearn_format"
_SKLEARN_KEY = "_sklearn_version"
_SPARSE = "sparse_matrix"
# Formats 1 and 2 have no number. They are told apart by the release that is stamped on them.
_RELEASE_KEY = "_permlearn_version"
_FORMAT_OF_RELEASE = {"0.1.0": 1, "0.2.0": 2}

_Named = TypeVar("_Named", bound=Callable[..., Any])


class NewerFormatError(ValueError):
    pass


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

    def __init_subclass__(cls, stored_as: str | None = None) -> None:
        """An abstract class has no name to be stored under."""
        if stored_as is None:
            return
        owner = Part._by_name.get(stored_as, cls)
        # A module that is loaded again defines the same class again.
        if (owner.__module__, owner.__qualname__) != (cls.__module__, cls.__qualname__):
            raise TypeError(f"{owner.__qualname__} is already stored as {stored_as!r}.")
        cls._stored_as = stored_as
        Part._by_name[stored_as] = cls

    def _state(self) -> State:
        """The attributes to store, without cached properties."""
        cls = type(self)
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(cls, name, None), cached_property)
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
        import sklearn  # It is slow to import, and reading a file needs none of it.

        state = {name: value for name, value in vars(self).items() if name != "_cache"}
        return stamped(state) | {_SKLEARN_KEY: sklearn.__version__}

    def __setstate__(self, state: State) -> None:
        import sklearn
        from sklearn.exceptions import InconsistentVersionWarning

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
        defaults = {name: defaults[name] for name in defaults if not hasattr(type(self), name)}
        vars(self).update(defaults | state)


def stamped(state: State) -> State:
    """An object's attributes as they are stored."""
    return _map_private(_flattened, state) | {_FORMAT_KEY: FORMAT}


def upgraded(cls: type, stored: State) -> State:
    """The attributes of an object of this class, from what any release has stored."""
    state = _map_private(_from_former_parts, stored)
    release = state.pop(_RELEASE_KEY, "0.1.0")
    number = state.pop(_FORMAT_KEY, _FORMAT_OF_RELEASE.get(release))
    if number is None:
        raise _newer(f"This {cls.__name__}", f"by permlearn {release}")
    require_known_format(number, f"This {cls.__name__}")
    names = {base.__name__ for base in cls.__mro__ if base.__module__.startswith("permlearn")}
    for upgrade in UPGRADES[number - 1 :]:
        upgrade(names, state)
    return _map_private(_revived, state)


def require_known_format(number: int, what: str) -> None:
    if number > FORMAT:
        raise _newer(what, f"in format {number}")


def _newer(what: str, writer: str) -> NewerFormatError:
    return NewerFormatError(
        f"{what} was stored {writer}, which is newer than the format {FORMAT} that this permlearn "
        "reads. Upgrade permlearn to open it."
    )


def _map_private(convert: Callable[[Any], Any], state: State) -> State:
    return {key: convert(value) if key[0] == "_" else value for key, value in state.items()}


def _from_former_parts(value: Any) -> Any:
    """Formats 1 and 2 pickled private objects, which the upgrades take as dictionaries."""
    if isinstance(value, FormerPart):
        return part(value._stored_as, **_from_former_parts(vars(value)))
    if type(value) is dict:
        return {key: _from_former_parts(entry) for key, entry in value.items()}
    return value


def _flattened(value: Any) -> Any:
    if isinstance(value, Part):
        if "_stored_as" not in vars(type(value)):
            raise TypeError(f"To store a {type(value).__name__}, give its class a stored_as name.")
        return _flattened(value._state()) | {PART_KEY: value._stored_as}
    if getattr(value, "format", None) == "csr":
        arrays = value.data, value.indices, value.indptr
        return part(_SPARSE, arrays=arrays, shape=value.shape)
    if type(value) is dict:
        return {key: _flattened(entry) for key, entry in value.items()}
    return value


def _revived(value: Any) -> Any:
    if type(value) is not dict:
        return value
    state = {key: _revived(entry) for key, entry in value.items() if key != PART_KEY}
    if PART_KEY not in value:
        return state
    if value[PART_KEY] == _SPARSE:
        return _sparse_matrix(**state)
    revived = object.__new__(Part._by_name[value[PART_KEY]])
    revived._restore(state)
    return revived


def _sparse_matrix(arrays: Any, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array(arrays, shape=shape)
    matrix.check_format(full_check=True)
    return matrix
