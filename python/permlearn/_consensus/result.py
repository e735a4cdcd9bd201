"""What `consensus` returns."""

import math
from dataclasses import dataclass, field
from typing import Any

from permlearn._consensus.search import is_unique
from permlearn._stored.format import public, stamped, upgraded
from permlearn._utils.typing import Floats, Ints


class _HiddenState:
    # A slot stays out of `vars()` and `asdict()`, which programs turn into JSON.
    __slots__ = ("_uniqueness",)
    _uniqueness: bool | tuple[Floats, Ints, float, float] | None
    """The value of `unique` or, until it is first asked for, the arguments of `is_unique`."""


@public("permlearn")
@dataclass(frozen=True, eq=False)
class ConsensusResult(_HiddenState):
    """What `consensus` returns.

    Attributes
    ----------
    ranks : ndarray of shape (n_items,)
        Each item's position, from 1.
    order : list
        The items, best first. A tuple is a tie.
    cost : float
        The weight of the preferences that it goes against, or for "weak_order" the summed Kendall
        distance.
    lower_bound : float or None
        No ranking costs less. None for the methods that prove nothing about that cost.
    optimal : bool or None
        Whether the cost is proved to be the least; None likewise.
    items : list
        The names that `ranks` goes with, or the column indices if there are none.
    agreement : float
        The share of the strict pairwise preferences that the order follows; NaN if there are none.
    method : str
        The method that was used, which is never "auto".

    See Also
    --------
    permlearn.stats.describe : How far the data support the order.

    Examples
    --------
    >>> from permlearn import consensus
    >>> result = consensus([[2, 1, 3], [1, 2, 3]])
    >>> result.optimal, result.unique, round(result.agreement, 2)
    (True, False, 0.83)
    """

    ranks: Ints
    order: list[Any]
    cost: float
    lower_bound: float | None
    optimal: bool | None
    items: list[Any] = field(default_factory=list)
    agreement: float = math.nan
    method: str | None = None

    @property
    def unique(self) -> bool | None:
        """Whether no other ranking has the same Kemeny cost.

        It is None where that is not proved, and for the other methods. On first use it solves a
        second problem, within the limits of the first.
        """
        state = getattr(self, "_uniqueness", None)
        answer = is_unique(*state) if isinstance(state, tuple) else state
        self._keep(answer)
        return answer

    def _keep(self, uniqueness: Any) -> None:
        object.__setattr__(self, "_uniqueness", uniqueness)

    def __getstate__(self) -> dict[str, Any]:
        return stamped(vars(self) | {"_uniqueness": getattr(self, "_uniqueness", None)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in upgraded(type(self), state).items():
            object.__setattr__(self, name, value)
