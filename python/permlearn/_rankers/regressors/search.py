"""Finds the best of a row of settings without trying them all."""

from collections.abc import Callable

# A walk goes on while the error is within this share of the least. That takes it across a plateau,
# and over the small bumps that a coarse grid makes.
PLATEAU = 0.003


def walk_downhill(
    error: Callable[[int], float], n_steps: int, start: int | None = None, slack: float = PLATEAU
) -> int:
    """The step with the least error on a walk from `start`, which is the middle by default.

    With a negative `slack`, each step must lower the error by that share.
    """
    start = (n_steps - 1) // 2 if start is None else start
    best = start
    first_error = error(start)
    least = first_error
    for direction in (1, -1):
        for step in range(start + direction, n_steps if direction > 0 else -1, direction):
            found = error(step)
            is_last = found > least + slack * abs(least)
            if found < least:
                best = step
                least = found
            if is_last:
                break
        if first_error > least + max(slack, 0) * abs(least):
            break
    return best
