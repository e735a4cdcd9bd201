"""For the examples in docstrings and docs, as well as the tests."""

import shutil
from collections.abc import Iterator
from pathlib import Path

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


@pytest.fixture(autouse=True)
def _pages_write_elsewhere(request: pytest.FixtureRequest) -> None:
    """The manual's pages save files, so they run in a folder that has only the examples."""
    if request.path.suffix == ".md":
        folder = request.getfixturevalue("tmp_path")
        shutil.copytree(Path(__file__).parent / "examples", folder / "examples")
        request.getfixturevalue("monkeypatch").chdir(folder)
