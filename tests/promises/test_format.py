import pickle
import pickletools
import warnings

import numpy as np
import pytest
from numpy.testing import assert_equal
from pickles import KINDS, is_saved, opened, results, saved
from sklearn.exceptions import InconsistentVersionWarning

import permlearn
from permlearn._stored.format import FORMAT, Part
from permlearn.models import PlackettLuce


def restamped(**stamps):
    state = PlackettLuce().fit([[1, 2], [2, 1]]).__getstate__() | stamps
    object.__new__(PlackettLuce).__setstate__({k: v for k, v in state.items() if v is not None})


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match=f"in format {FORMAT + 1}.*Upgrade permlearn"):
        restamped(_permlearn_format=FORMAT + 1)
    with pytest.raises(ValueError, match=r"by permlearn 9\.0"):
        restamped(_permlearn_format=None, _permlearn_version="9.0")


def test_another_scikit_learn_gets_its_warning():
    with pytest.warns(InconsistentVersionWarning):
        restamped(_sklearn_version="0.1")


@pytest.fixture(scope="module")
def entries():
    """What the next release's fixtures will hold."""
    with warnings.catch_warnings(action="ignore"):
        return [entry for kind in KINDS for entry in kind()]


def test_pickles_hold_every_part_and_name_no_private_module(entries):
    seen = set()
    for model, _ in entries:
        arguments = (word for _, word, _ in pickletools.genops(pickle.dumps(model)))
        words = {word for word in arguments if isinstance(word, str)}
        paths = {word for word in words if word.startswith("permlearn.")}
        assert isinstance(model, MemoryError) or not any("._" in path for path in paths), model
        seen |= words
    assert seen >= {name for name, kind in Part._by_name.items() if "permlearn" in kind.__module__}


@pytest.mark.filterwarnings("ignore")
def test_every_public_estimator_is_saved_and_loaded(entries):
    kinds = set()
    for model, X in entries:
        if is_saved(model):
            expected = results(model, X)
            for name, found in results(opened(saved(model)), X).items():
                assert_equal(np.asarray(found), np.asarray(expected[name]))
            kinds.add(type(model))
    for module in (permlearn, permlearn.embeddings, permlearn.kernels, permlearn.models):
        values = (getattr(module, name) for name in module.__all__)
        assert kinds >= {value for value in values if hasattr(value, "get_params")}


def test_a_stored_name_cannot_be_taken_twice():
    permlearn.ForestLabelRanker()
    with pytest.raises(TypeError, match="already stored as 'forest'"):

        class Other(Part, stored_as="forest"):
            pass
