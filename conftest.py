"""For the examples in docstrings and docs, as well as the tests."""

from collections.abc import Iterator

import matplotlib.pyplot as plt
import pytest

plt.switch_backend("Agg")


@pytest.fixture(autouse=True)
def _close_figures() -> Iterator[None]:
    yield
    plt.close("all")
