"""The private paths that pickles of formats 1 and 2 name, and that no longer exist."""

import sys
from collections.abc import Callable
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, ClassVar

PART_KEY = "_part"

# Each former name leads to today's "module:name", or to the name that its part is stored under.
_FORMER_NAMES = {
    "permlearn._consensus": {
        "_ConsensusResult": "permlearn:ConsensusResult",
        "consensus": "permlearn:consensus",
    },
    "permlearn._feature_encoder": {"FeatureEncoder": "encoder"},
    "permlearn._label_ranking.auto.features": {"FeatureEncoder": "encoder"},
    "permlearn._label_ranking.auto.forest": {"ForestMember": "forest"},
    "permlearn._label_ranking.auto.logistic": {"LogisticMember": "logistic"},
    "permlearn._label_ranking.auto.ridge": {"RidgeMember": "ridge"},
    "permlearn._label_ranking.auto.scores": {
        "ScoreMember": "scores",
        "ScoreForestMember": "score_forest",
    },
    "permlearn._label_ranking.auto.ranker": {"AutoLabelRanker": "permlearn:AutoLabelRanker"},
    "permlearn._label_ranking.generic": {"LabelRanker": "permlearn:LabelRanker"},
    "permlearn._label_ranking.neighbors": {
        "KNeighborsLabelRanker": "permlearn:KNeighborsLabelRanker",
        "KNeighborsLabelRankerCV": "permlearn:KNeighborsLabelRankerCV",
    },
    "permlearn._label_ranking.ridge": {
        "KernelRidgeLabelRanker": "permlearn:KernelRidgeLabelRanker",
        "KernelRidgeLabelRankerCV": "permlearn:KernelRidgeLabelRankerCV",
    },
    "permlearn._label_ranking.neighbor_search": {"TreeIndex": "tree"},
    "permlearn.io._read": {"read_rankings": "permlearn.io:read_rankings"},
    "permlearn._memory": {"TooLargeError": "permlearn._utils.memory:TooLargeError"},
    "permlearn.solvers": {"_KemenyResult": "permlearn.solvers:KemenyResult"},
    "permlearn.stats": {"_TestResult": "permlearn.stats:TestResult"},
}
# The other modules above still exist, and set `__getattr__ = renamed_in(__name__)`.
_GONE_MODULES = (
    "permlearn._feature_encoder",
    *(name for name in _FORMER_NAMES if name.startswith("permlearn._label_ranking")),
    "permlearn._memory",
)


def part(stored_as: str, **state: Any) -> dict[str, Any]:
    """A private helper in its stored form, for an upgrade to fill in."""
    return {PART_KEY: stored_as} | state


class FormerPart:
    """Holds the attributes of a private object until its owner's upgrade converts them."""

    _stored_as: ClassVar[str]

    def __init__(self, *arguments: Any) -> None:
        """A few were pickled as a call."""
        self.arguments = arguments


def renamed_in(module: str) -> Callable[[str], Any]:
    def find(name: str) -> Any:
        target = _FORMER_NAMES[module].get(name)
        if target is None:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if ":" in target:
            return resolve_name(target)
        return type(name, (FormerPart,), {"_stored_as": target})

    return find


def register_gone_modules() -> None:
    for name in _GONE_MODULES:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["__getattr__"] = renamed_in(name)
