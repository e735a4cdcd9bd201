"""Every public name is documented with an example, which runs as a doctest."""

import importlib
import inspect

import pytest

MODULES = ["datasets", "distributed", "embeddings", "io", "kernels", "metrics", "plot"]
MODULES += ["exceptions", "models", "rankings", "solvers", "stats"]


@pytest.mark.parametrize("module", ["", *(f".{name}" for name in MODULES)])
def test_public_names_have_examples_and_point_to_their_siblings(module):
    module = importlib.import_module(f"permlearn{module}")
    for value in (getattr(module, name) for name in module.__all__):
        if not inspect.ismodule(value):
            assert "Examples\n" in value.__doc__, value
            assert "See Also\n" in value.__doc__, value
