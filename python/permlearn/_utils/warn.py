"""Warnings that point at the user's own line, however deep in the package they arise."""

import inspect
import warnings
from pathlib import Path

# Pickles of 0.3.0 name the class by this module.
from permlearn.exceptions import UnconnectedWarning as UnconnectedWarning

_PACKAGE = str(Path(__file__).parents[1])


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)
