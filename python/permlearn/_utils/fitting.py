"""Keeps an estimator whole when its `fit` fails."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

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
