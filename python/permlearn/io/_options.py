"""What the caller has said about a file."""

from dataclasses import dataclass
from typing import Any

OUTCOMES = ("share", "index", "scores", "wins")


@dataclass(frozen=True)
class Options:
    """As in `read_rankings`. Those after `sparse` are for the commands."""

    layout: str | None = None
    columns: Any = None
    unranked: str | None = None
    duplicates: str = "raise"
    sheet: str | None = None
    weights: Any = None
    weight_kind: str | None = None
    cluster: Any = None
    outcome: str | None = None
    mirrored: bool | None = None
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
    wants_matches: bool = False
    """Whether only matches will do. Unlike `layout="pairs"`, it gives the order no meaning."""

    @property
    def with_roles(self) -> tuple[str, ...]:
        """The columns to which the caller has given a role outside the rankings."""
        cluster = (str(self.cluster),) if names_a_column(self.cluster) else ()
        return self.features + self.labels + cluster


def names_a_column(value: Any) -> bool:
    """For `weights` and `cluster`, where 0 is a column and False is none."""
    return value is not None and value is not False
