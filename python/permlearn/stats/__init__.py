"""How sure a consensus is, which items differ, and whether groups rank alike."""

from permlearn._stored.paths import renamed_in as _renamed_in
from permlearn.stats._concordance import kendall_w
from permlearn.stats._describe import describe
from permlearn.stats._groups import compare_groups
from permlearn.stats._items import compare_items
from permlearn.stats._results import GroupComparison, ItemComparison, TestResult
from permlearn.stats._two_sample import two_sample_test

__all__ = [
    "GroupComparison",
    "ItemComparison",
    "TestResult",
    "compare_groups",
    "compare_items",
    "describe",
    "kendall_w",
    "two_sample_test",
]
__getattr__ = _renamed_in(__name__)
