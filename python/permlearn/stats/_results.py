"""What the tests return."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from permlearn._stored.format import public


@public("permlearn.stats")
@dataclass(frozen=True)
class TestResult:
    """The outcome of a hypothesis test.

    Attributes
    ----------
    statistic : float
        As the test defines it.
    pvalue : float
        The chance, under the null hypothesis, of a statistic at least this large.

    See Also
    --------
    two_sample_test, kendall_w : Return it.

    Examples
    --------
    >>> from permlearn.stats import two_sample_test
    >>> two_sample_test([[1, 2]], [[1, 2]])
    TestResult(statistic=0.0, pvalue=1.0)
    """

    __test__ = False  # pytest would otherwise collect it wherever it is imported.

    statistic: float
    pvalue: float


@public("permlearn.stats")
@dataclass(frozen=True, eq=False)
class GroupComparison:
    """What `compare_groups` returns.

    Attributes
    ----------
    statistic : float
        The variance between the groups' mean rankings, in the kernel's space.
    pvalue : float
        The chance of a statistic at least this large, if the groups rank alike.
    items : DataFrame
        A row for each item: its mean rank in each group, and a ``pvalue`` for their difference that
        is adjusted for looking at every item.

    See Also
    --------
    compare_groups : Returns it.

    Examples
    --------
    >>> from permlearn.stats import compare_groups
    >>> compare_groups([[1, 2], [1, 2]], ["old", "young"]).items
          old  young  pvalue
    item
    0     1.0    1.0     1.0
    1     2.0    2.0     1.0
    """

    statistic: float
    pvalue: float
    items: pd.DataFrame


@public("permlearn.stats")
@dataclass(frozen=True, eq=False)
class ItemComparison:
    """What `compare_items` returns.

    Attributes
    ----------
    pvalue : float
        Of the test that any items differ: Friedman's or, with gaps, that of Skillings and Mack.
    mean_ranks : Series
        By item, best first. With gaps, it is the expected rank among all the items under a
        Plackett–Luce model, so that meeting only weak ones is no advantage. An item that no row
        ranks has NaN.
    pvalues : DataFrame
        For each two items, with Holm's correction. Two that never meet have 1.
    cliques : list of lists
        The longest runs of two or more items, in the order of `mean_ranks`, that no test tells
        apart.

    See Also
    --------
    compare_items : Returns it.

    Examples
    --------
    >>> from permlearn.stats import compare_items
    >>> compare_items([[1, 2, 3], [1, 3, 2]]).mean_ranks.tolist()
    [1.0, 2.5, 2.5]
    """

    pvalue: float
    mean_ranks: pd.Series
    pvalues: pd.DataFrame
    cliques: list[list[Any]]
