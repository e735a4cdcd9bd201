"""What the estimators share as scikit-learn objects."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

_Fit = TypeVar("_Fit", bound=Callable[..., Any])


def all_or_nothing(fit: _Fit) -> _Fit:
    """Restore the earlier state on an error or Ctrl-C, so that two fits never mix."""

    @wraps(fit)
    def guarded(estimator: Any, *arguments: Any, **options: Any) -> Any:
        earlier = dict(vars(estimator))
        try:
            return fit(estimator, *arguments, **options)
        except BaseException:
            estimator.__dict__ = earlier
            raise

    return cast(_Fit, guarded)


class ComputedOnUse:
    """Keeps `dir` and a notebook's display from computing the attributes that take long.

    scikit-learn's `dir` evaluates every attribute, and its display every one that `dir` lists.
    """

    _COMPUTED_ON_USE: ClassVar[tuple[str, ...]] = ("standard_errors_",)

    def __dir__(self) -> list[str]:
        names = object.__dir__(self)
        return [name for name in names if name not in self._COMPUTED_ON_USE and hasattr(self, name)]


class SettableDefaults:
    """Lets `set_params` reach into a model that `None` or a name stands for."""

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of a default or named inner model included.

        Parameters
        ----------
        **params : dict
            By name, with ``inner__name`` for those of an inner model.
        """
        for name in {key.partition("__")[0] for key in params if "__" in key} & set(vars(self)):
            value = params.get(name, getattr(self, name))
            if value is None or isinstance(value, str):
                params[name] = self._stand_in(name, value)
        return super().set_params(**params)  # type: ignore[misc,no-any-return]

    def _stand_in(self, name: str, value: str | None) -> Any:
        """A new model that does what this value of a parameter means."""
        raise ValueError(f"{name}={value!r} has no parameters of its own to set.")
