import pickle
import pickletools

import pytest
from pickles import KINDS
from sklearn.exceptions import InconsistentVersionWarning

from permlearn._stored.format import FORMAT, Part
from permlearn.models import PlackettLuce


def opened(**stamps):
    state = PlackettLuce().fit([[1, 2], [2, 1]]).__getstate__() | stamps
    object.__new__(PlackettLuce).__setstate__({k: v for k, v in state.items() if v is not None})


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match=f"in format {FORMAT + 1}.*Upgrade permlearn"):
        opened(_permlearn_format=FORMAT + 1)
    with pytest.raises(ValueError, match=r"by permlearn 9\.0"):
        opened(_permlearn_format=None, _permlearn_version="9.0")


def test_another_scikit_learn_gets_its_warning():
    with pytest.warns(InconsistentVersionWarning):
        opened(_sklearn_version="0.1")


@pytest.mark.filterwarnings("ignore")
def test_the_next_fixtures_hold_every_part_and_name_no_private_module():
    seen = set()
    for model, _ in (entry for kind in KINDS for entry in kind()):
        words = {word for _, word, _ in pickletools.genops(pickle.dumps(model))}
        paths = {word for word in words if isinstance(word, str) and word.startswith("permlearn.")}
        assert isinstance(model, MemoryError) or not any("._" in path for path in paths), model
        seen |= words
    assert seen >= set(Part._by_name)
