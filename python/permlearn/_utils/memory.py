"""Refuse work that cannot fit in memory, and cut the rest into chunks that do."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CHUNK_BYTES = 32 * 2**20
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class TooLargeError(ValueError, MemoryError):
    """Both kinds, since callers reasonably catch either for oversized input."""


def memory_limit() -> int:
    """The least of the physical memory, the container's limit and the address-space limit."""
    if sys.platform == "win32":
        return 2**40  # Windows does not overcommit, so NumPy fails cleanly by itself.
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require_memory(n_bytes: float, what: str, alternative: str) -> None:
    """Raise, with the size and an alternative, if `what` needs more memory than there is."""
    if n_bytes > CHUNK_BYTES and n_bytes > (limit := memory_limit()):
        raise TooLargeError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, but the limit here is "
            f"{limit / 1e9:,.1f} GB. {alternative}"
        )


def row_chunks(n_rows: int, floats_per_row: int) -> Iterator[slice]:
    """Slices that cover the rows, each worth about `CHUNK_BYTES`."""
    step = max(1, CHUNK_BYTES // (8 * max(1, floats_per_row)))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))
