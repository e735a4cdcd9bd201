"""The one table of the paths that stored pickles name and that no longer exist."""

import sys
from collections.abc import Callable
from importlib import import_module
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# Modules that are gone, and the module that now has their names.
_MODULES = {
    "permlearn._feature_encoder": "permlearn._label_ranking.auto.features",
    "permlearn._memory": "permlearn._utils.memory",
}
# Where a module's former names are. That module sets `__getattr__ = renamed_in(__name__)`.
_NAMES = {
    ("permlearn._consensus", "_ConsensusResult"): "permlearn:ConsensusResult",
    ("permlearn._consensus", "consensus"): "permlearn:consensus",
    ("permlearn.solvers", "_KemenyResult"): "permlearn.solvers:KemenyResult",
    ("permlearn.stats", "_TestResult"): "permlearn.stats:TestResult",
}


class _GoneModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        # Tools that walk sys.modules ask for such names, and must not cause an import.
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(_MODULES[self.__name__]), name)


def register_gone_modules() -> None:
    sys.modules.update({name: _GoneModule(name) for name in _MODULES})


def renamed_in(module: str) -> Callable[[str], Any]:
    def find(name: str) -> Any:
        if (module, name) not in _NAMES:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return resolve_name(_NAMES[module, name])

    return find
