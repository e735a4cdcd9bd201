"""One ranking that sums up many."""

from permlearn._stored.paths import renamed_in

__getattr__ = renamed_in(__name__)
