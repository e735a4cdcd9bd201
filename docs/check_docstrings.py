"""Fails unless every parameter of every public function, class and method is described."""

import inspect
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from numpydoc.docscrape import NumpyDocString

import permlearn


def public_objects() -> Iterator[tuple[str, Any]]:
    modules = [
        value for name in dir(permlearn) if inspect.ismodule(value := getattr(permlearn, name))
    ]
    modules += [
        import_module(f"permlearn.{needs_extra}") for needs_extra in ("distributed", "plot")
    ]
    for module in [permlearn, *modules]:
        for name in module.__all__:
            value = getattr(module, name)
            if callable(value):
                yield f"{module.__name__}.{name}", value
            for member, method in inspect.getmembers(value) if inspect.isclass(value) else []:
                is_ours = inspect.isroutine(method) and str(
                    getattr(method, "__module__", "")
                ).startswith("permlearn")
                if is_ours and (member == "__call__" or not member.startswith("_")):
                    yield f"{module.__name__}.{name}.{member}", method


def undescribed(value: Any) -> list[str]:
    docstring = NumpyDocString(inspect.getdoc(value) or "")
    # A result's parameters are its attributes.
    entries = docstring["Parameters"] or docstring["Attributes"]
    described = {
        name.strip("* ") for entry in entries if entry.desc for name in entry.name.split(",")
    }
    is_error = inspect.isclass(value) and issubclass(value, BaseException)
    parameters = [] if is_error else inspect.signature(value).parameters
    return [name for name in parameters if name not in {"self", *described} and name[0] != "_"]


if __name__ == "__main__":
    faults = [
        f"{name} does not describe {', '.join(missing)}"
        for name, value in public_objects()
        if (missing := undescribed(value))
    ]
    sys.exit("\n".join(faults) or None)
