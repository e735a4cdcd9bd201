"""Probability models of rankings. Where items have scores, a larger score is preferred.

They are scikit-learn estimators, and their sample weights are counts. `BradleyTerry` and
`RankOrderedLogit` take a table whose columns they name, and the others take rankings.
"""

from permlearn.models._bradley_terry import BradleyTerry
from permlearn.models._mallows import Mallows
from permlearn.models._mixture import Mixture
from permlearn.models._plackett_luce import PlackettLuce
from permlearn.models._rank_ordered_logit import RankOrderedLogit

__all__ = ["BradleyTerry", "Mallows", "Mixture", "PlackettLuce", "RankOrderedLogit"]
