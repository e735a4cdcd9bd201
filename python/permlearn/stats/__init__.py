"""Hypothesis tests on rankings."""

from permlearn._moved import renamed_in as _renamed_in
from permlearn.stats._two_sample import TestResult, two_sample_test

__all__ = ["TestResult", "two_sample_test"]
__getattr__ = _renamed_in(__name__)
