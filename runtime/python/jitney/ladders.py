"""Ladders: the ascending lists of sizes for which an executor keeps a graph. They need no GPU.

Each ends at its maximum. `multiple_of` rounds every rung up, the maximum included.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from jitney import _native


def decode_ladder(max_size: int, *, multiple_of: int = 1) -> list[int]:
    """1, 2, 4, 8, then the multiples of 16, then `max_size`."""
    return _native.ladder("decode", max_size, None, None, multiple_of, (), ())


def linear_ladder(
    max_size: int, count: int = 10, min_size: int = 32, *, multiple_of: int = 1
) -> list[int]:
    """`count` even steps from `min_size`, the last replaced by `max_size`, without repeats."""
    return _native.ladder("linear", max_size, min_size, count, multiple_of, (), ())


def explicit_ladder(sizes: Iterable[int], *, multiple_of: int = 1) -> list[int]:
    """The given sizes, sorted and without repeats."""
    return _native.ladder("explicit", None, None, None, multiple_of, Counter(sizes).items(), ())


def fitted_ladder(
    sizes: Iterable[int] | Mapping[int, int],
    count: int = 10,
    *,
    max_size: int | None = None,
    multiple_of: int = 1,
    costs: Sequence[float] = (),
) -> list[int]:
    """The ladder of at most `count` rungs on which the recorded steps cost least.

    Args:
        sizes: the size of each step, or the number of steps of each size.
        count: the most rungs.
        max_size: the top rung; by default the largest size.
        multiple_of: what every rung is a multiple of.
        costs: `costs[r]` is the cost of a step in a bucket of r rows; by default r.
    """
    histogram = Counter(sizes).items()
    return _native.ladder("fitted", max_size, None, count, multiple_of, histogram, costs)
