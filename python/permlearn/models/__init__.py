"""Probability models of rankings. Where items have scores, a larger score is preferred.

They are scikit-learn estimators in the manner of ``GaussianMixture``. Sample weights are counts.
"""

from permlearn.models._mallows import Mallows
from permlearn.models._mixture import Mixture
from permlearn.models._plackett_luce import PlackettLuce

__all__ = ["Mallows", "Mixture", "PlackettLuce"]
