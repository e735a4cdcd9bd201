"""Refuse work that cannot fit in memory, and cut the rest into chunks that do."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# Pickles of 0.3.0 name the class by this module.
from permlearn.exceptions import TooLargeError as TooLargeError

CHUNK_BYTES = 32 * 2**20
# Room kept for work in chunks, and for the buffers of NumPy and the native code.
_SCRATCH_CHUNKS = 6
# Where cgroups v2 and v1 are mounted, and the file in which each keeps a group's limit.
_CGROUP_FILES = {
    "": ("/sys/fs/cgroup", "memory.max"),
    "memory": ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def _cgroup_limit_files() -> Iterator[Path]:
    """A limit may be set on the process's own group, as Slurm does, or on any group above it."""
    groups = dict.fromkeys(_CGROUP_FILES, "/")
    with suppress(OSError, ValueError):
        for line in Path("/proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            _, controllers, group = line.split(":", 2)
            groups |= dict.fromkeys(controllers.split(","), group)
    for controller, (mount, name) in _CGROUP_FILES.items():
        own = Path(groups[controller].lstrip("/"))
        yield from (Path(mount, group, name) for group in (own, *own.parents))


def available_memory() -> int:
    """The room left under the machine's, the container's and the address space's limits."""
    held = psutil.Process().memory_info()
    limits = [psutil.virtual_memory().total]
    for path in _cgroup_limit_files():
        with suppress(OSError, ValueError):
            limits.append(int(path.read_text(encoding="ascii")))
    room = int(min(limits) - held.rss)
    if sys.platform == "linux":
        address_space = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            room = min(room, address_space - held.vms)
    return room


def has_room(n_bytes: float) -> bool:
    # Asking the system takes longer than small work does.
    return n_bytes <= CHUNK_BYTES or n_bytes + _SCRATCH_CHUNKS * CHUNK_BYTES <= available_memory()


def require_memory(n_bytes: float, what: str, alternative: str) -> None:
    """Raise, with the size and an alternative, unless `what` fits beside what is held already.

    `n_bytes` is the peak of all its arrays together, apart from work done in `row_chunks`.
    """
    if not has_room(n_bytes):
        room = max(available_memory() - _SCRATCH_CHUNKS * CHUNK_BYTES, 0)
        raise TooLargeError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, but the limit here leaves "
            f"{room / 1e9:,.1f} GB. {alternative}"
        )


def row_chunks(n_rows: int, floats_per_row: int) -> Iterator[slice]:
    """Slices that cover the rows, each worth about `CHUNK_BYTES`."""
    step = max(1, CHUNK_BYTES // (8 * max(1, floats_per_row)))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))
