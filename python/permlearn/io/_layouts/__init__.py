"""Carries a plan out. Each module here is a layout, with a function `read` that guesses nothing."""

import pkgutil
from collections.abc import Callable
from importlib import import_module

from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Table

LAYOUTS: dict[str, Callable[[Plan, Table, Options], Found]] = {
    module.name: import_module(f"{__name__}.{module.name}").read
    for module in pkgutil.iter_modules(__path__)
}
