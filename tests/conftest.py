import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_dir():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PERMLEARN_DATA", default))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set PERMLEARN_DATA to their folder")
    return folder
