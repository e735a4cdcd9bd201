"""What the tests return."""

from dataclasses import dataclass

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
