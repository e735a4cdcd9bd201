"""What the caller has said about a file."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Options:
    """As in `read_rankings`."""

    layout: str | None = None
    columns: Any = None
    unranked: str | None = None
    duplicates: str = "raise"
    sheet: str | None = None
    weights: Any = None
    missing: tuple[str, ...] = ()
    higher_is_better: bool | None = None
    header: bool = True
    encoding: str | None = None
    sparse: bool | None = False
    """`None` leaves it to the size of the table."""
    features: tuple[str, ...] = ()
    """Columns that are known to be no part of the rankings."""
    labels: tuple[str, ...] = ()
    """More such columns, whose cells are names even if they look like numbers."""
    costs: bool = False
    """Whether the rankings keep the file's numbers, negated if higher is better."""
    keeps_empty_rows: bool = False
    """Whether an empty row between others keeps its place."""
