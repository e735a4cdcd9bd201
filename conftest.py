"""For the examples in docstrings and docs, as well as the tests."""

from collections.abc import Iterator

import matplotlib.pyplot as plt
import pytest

import permlearn

plt.switch_backend("Agg")
# doctest looks for examples in the module that exports a name, and sees no name that loads lazily.
vars(permlearn).update({name: getattr(permlearn, name) for name in permlearn.__all__})


@pytest.fixture(autouse=True)
def _close_figures() -> Iterator[None]:
    yield
    plt.close("all")
