"""From a table to rankings. Each module here has a class `Layout`, named after the module."""

import pkgutil
from importlib import import_module

from permlearn.io._layout import BaseLayout

LAYOUTS: dict[str, BaseLayout] = {
    module.name: import_module(f"{__name__}.{module.name}").Layout(module.name)
    for module in pkgutil.iter_modules(__path__)
}
