from typing import Any, final

from permlearn._utils.typing import Array, Floats, Ints, Mask

__all__ = [
    "MAX_ITEMS",
    "MAX_ORDERING_ITEMS",
    "Kernel",
    "NeighborIndex",
    "any_reaches",
    "check_forest",
    "count_pairs",
    "decay_with_distance",
    "decode_lehmer",
    "embed_hamming",
    "embed_kemeny",
    "embed_lehmer",
    "embed_weak_order",
    "grow_forest",
    "hash_rows",
    "interpolate_columns",
    "left_out_moments",
    "list_distinct",
    "list_groups",
    "list_preferences",
    "list_rows",
    "minimize_logistic",
    "mix_forest",
    "neighbor_means",
    "number_hashes",
    "pairwise_preferences",
    "plackett_luce",
    "positions",
    "prune_forest",
    "simd_backend",
    "solve_assignments",
    "solve_orderings",
    "summarize_columns",
    "weighted_tau_by_row",
]

MAX_ITEMS: int
MAX_ORDERING_ITEMS: int

@final
class Kernel:
    @staticmethod
    def kendall(normalize: bool, interleave: bool) -> Kernel: ...
    @staticmethod
    def mallows(gamma: float) -> Kernel: ...
    @staticmethod
    def distance(normalize: bool) -> Kernel: ...
    @staticmethod
    def tau_b() -> Kernel: ...
    @staticmethod
    def average() -> Kernel: ...
    @staticmethod
    def additive(discount: Floats) -> Kernel: ...
    @staticmethod
    def multiplicative(discount: Floats) -> Kernel: ...
    @staticmethod
    def matrix(weights: Floats) -> Kernel: ...
    @staticmethod
    def tensor(weights: Floats) -> Kernel: ...
    @staticmethod
    def subsets(order: int) -> Kernel: ...
    @staticmethod
    def weighted_tau(discount: Floats, additive: bool) -> Kernel: ...
    def gram(
        self, x: Array, y: Array | None, divisor: float, out: Floats, threads: int
    ) -> None: ...
    def diagonal(self, x: Array, divisor: float, out: Floats, threads: int) -> None: ...

@final
class NeighborIndex:
    def __new__(cls, points: Floats, threads: int) -> NeighborIndex: ...
    def search(
        self, points: Floats, queries: Floats, distances: Floats, rows: Ints, threads: int
    ) -> None: ...

def simd_backend() -> str: ...
def positions(rankings: Array, dense: bool, out: Floats) -> None: ...
def count_pairs(x: Array, y: Array, out: Array) -> None: ...
def pairwise_preferences(rankings: Array, weights: Floats, or_tied: bool, out: Floats) -> None: ...
def embed_kemeny(rankings: Array, interleave: bool, out: Floats, threads: int) -> None: ...
def embed_hamming(rankings: Array, out: Floats, threads: int) -> None: ...
def embed_lehmer(rankings: Array, tie_weight: float, out: Floats, threads: int) -> None: ...
def embed_weak_order(rankings: Array, out: Floats, threads: int) -> None: ...
def decode_lehmer(codes: Floats, out: Ints, threads: int) -> None: ...
def solve_assignments(costs: Floats, maximize: bool, out: Ints, threads: int) -> None: ...
def solve_orderings(
    problems: Floats,
    layout: str,
    ties: bool,
    work: float,
    time_limit: float,
    out: Ints,
    threads: int,
) -> tuple[Floats, Floats, Mask]: ...
def list_distinct(lists: Any, weights: Floats) -> tuple[Ints, Floats]: ...
def list_groups(lists: Any, ties_join: bool) -> Array: ...
def list_preferences(lists: Any, weights: Floats, out: Floats) -> None: ...
def list_rows(rankings: Array, items: Array, places: Array) -> None: ...
def plackett_luce(
    lists: Any,
    weights: Floats,
    scores: Floats,
    by_entry: bool,
    davidson: tuple[Ints, Floats] | None,
    out: tuple[Floats, Floats],
    threads: int,
) -> float: ...
def grow_forest(
    rows: tuple[Array, Array, Array],
    drawn: tuple[int, float, float],
    n_trees: int,
    leaf: int,
    threads: int,
) -> tuple[tuple[Array, Array, Array, Array, Floats], Floats]: ...
def check_forest(arrays: Any) -> None: ...
def mix_forest(
    arrays: Any,
    features: Array,
    leaf: int,
    own: tuple[tuple[int, float, float], Array, Floats] | None,
    threads: int,
) -> tuple[Array, Array, Floats]: ...
def weighted_tau_by_row(
    x: Array, y: Array, discount: Floats, additive: bool, symmetric: bool, out: Floats
) -> None: ...
def any_reaches(values: Floats, bound: float) -> bool: ...
def prune_forest(arrays: Any, leaf: int) -> tuple[Array, Array, Array, Array, Floats]: ...
def neighbor_means(
    votes: Any, count: float, fallback: Floats, out: Floats, threads: int
) -> None: ...
def left_out_moments(
    votes: Any, counts: list[int], own: Any, threads: int
) -> list[list[float]]: ...
def decay_with_distance(
    products: Floats, left: Floats, right: Floats, gamma: float, is_gaussian: bool
) -> None: ...
def minimize_logistic(
    design: Array,
    targets: Array,
    weights: Array,
    penalties: Floats,
    coefficients: Floats,
    threads: int,
) -> None: ...
def hash_rows(values: Array, hashes: Array) -> None: ...
def number_hashes(hashes: Array, numbers: Array, firsts: Array) -> int: ...
def summarize_columns(values: Floats, weights: Floats, out: Floats) -> None: ...
def interpolate_columns(
    values: Floats, knots: Floats, images: Floats, out: Array, threads: int
) -> None: ...
