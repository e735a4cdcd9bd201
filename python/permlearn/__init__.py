"""Machine learning on rankings: label ranking, kernels on rankings, and exact consensus."""

import lazy_loader as _lazy_loader

from permlearn._stored import paths as _paths

_paths.register_gone_modules()
# Each name in __init__.pyi loads on first use, so that the command starts at once.
_load, _, _names = _lazy_loader.attach_stub(__name__, __file__)
# These two modules need optional dependencies, so `import *` and `help` must not load them.
__all__ = [name for name in _names if name not in ("distributed", "plot")]


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("permlearn")
    return _load(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
