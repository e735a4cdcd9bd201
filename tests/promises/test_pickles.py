"""What a release stored still opens, and gives the same results.

These tests need the library versions in `versions.txt`, and fail without them: `make test` installs
those apart, and a plain `pytest` leaves this file out.
"""

import lzma
import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_equal
from pickles import FOLDER, opened, results
from sklearn.base import clone


def read(path):
    version, entries = pickle.loads(lzma.decompress(path.read_bytes()))
    assert version == sklearn.__version__
    return entries


ENTRIES = [
    pytest.param(*entry, id=f"{path.name}-{number}")
    for path in sorted(FOLDER.iterdir())
    for number, entry in enumerate(read(path))
]


@pytest.mark.parametrize(("stored", "X", "expected"), ENTRIES)
def test_stored_objects_give_their_stored_results(stored, X, expected):
    first = opened(stored)
    for model in (first, pickle.loads(pickle.dumps(first))):
        found = results(model, X) if expected else {}
        # The oldest file lists its results without their names.
        named = expected if isinstance(expected, dict) else dict(zip(found, expected, strict=False))
        for name, values in named.items():
            if name == "predict_pairwise":
                # 0.1.0 gave chances of exactly 0 and 1, which was a fault.
                values = values.clip(0.001, 0.999)
            if isinstance(values, pd.DataFrame):
                pd.testing.assert_frame_equal(found[name], values)
            elif isinstance(values, np.ndarray | float):
                # Standard errors come from differences of gradients, which are good to 1e-7.
                rtol = 1e-6 if "errors" in name else 1e-7
                assert_allclose(1.0 * found[name], 1.0 * values, rtol, atol=1e-9)
            else:
                assert_equal(found[name], values)
    if hasattr(first, "get_params"):
        assert repr(clone(first)) == repr(first)


def test_the_stored_files_hold_the_private_classes_too():
    stored = [entry.values[0] for entry in ENTRIES if not entry.values[0].startswith(b"PK")]
    words = {word for one in stored for _, word, _ in pickletools.genops(one) if type(word) is str}
    assert words >= {"FeatureEncoder", "ForestMember", "LogisticMember", "RidgeMember", "TreeIndex"}
    assert words >= {"ScoreForestMember", "ScoreMember", "SparseRankings"}


def test_a_model_from_before_expected_costs_asks_to_be_refitted():
    models = ((pickle.loads(one.values[0]), one.values[1]) for one in ENTRIES if "0.3.0" in one.id)
    on_costs = [(model, X) for model, X in models if hasattr(model, "predict_costs")]
    assert on_costs
    for model, X in on_costs:
        with pytest.raises(ValueError, match="must be refitted"):
            model.predict_costs(X)
