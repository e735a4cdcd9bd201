"""The errors and warnings that a program may want to catch."""

__all__ = [
    "AmbiguousFileError",
    "BadCellError",
    "NoRankingsError",
    "TooLargeError",
    "UnconnectedWarning",
]


class NoRankingsError(ValueError):
    """A file, or a sheet of it, holds nothing that reads as rankings.

    See Also
    --------
    AmbiguousFileError : It holds rankings, in more than one way.

    Examples
    --------
    >>> from io import StringIO
    >>> from permlearn.io import read_matches
    >>> read_matches(StringIO("home,away\\nAjax,PSV\\n"))
    Traceback (most recent call last):
    permlearn.exceptions.NoRankingsError: No column clearly says who won ...
    """


class AmbiguousFileError(ValueError):
    """A file allows several readings. The message names the option that settles it.

    See Also
    --------
    NoRankingsError : It allows none.

    Examples
    --------
    >>> from io import StringIO
    >>> from permlearn.io import read_rankings
    >>> read_rankings(StringIO("rank1,rank2\\n2,1\\n"))
    Traceback (most recent call last):
    permlearn.exceptions.AmbiguousFileError: The file can be read in more than one way. ...
    """


class BadCellError(ValueError):
    """A cell or a row does not fit the rest of its file. The message gives its line and value.

    See Also
    --------
    NoRankingsError : Most of the file does not fit.

    Examples
    --------
    >>> from io import StringIO
    >>> from permlearn.io import read_rankings
    >>> read_rankings(StringIO("L1,L2\\n1,2\\n2,x\\n"))
    Traceback (most recent call last):
    permlearn.exceptions.BadCellError: Line 3: 'x' in column 'L2' is not a rank. ...
    """


class TooLargeError(ValueError, MemoryError):
    """The work cannot fit in memory, and was not started.

    It is both a `ValueError` and a `MemoryError`, since callers reasonably catch either.

    See Also
    --------
    permlearn.rankings.SparseRankings : Holds rankings of many items in little memory.

    Examples
    --------
    >>> issubclass(TooLargeError, MemoryError)
    True
    """


class UnconnectedWarning(UserWarning):
    """Some items are never compared with the rest, so the data cannot place them.

    See Also
    --------
    permlearn.consensus : Gives it.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=UnconnectedWarning):
    ...     pass
    """
