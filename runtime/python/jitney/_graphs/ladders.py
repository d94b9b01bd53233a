"""Ladders: the ascending lists of sizes for which an executor keeps a graph. They need no GPU.

Each ends at its maximum. `multiple_of` rounds every rung up, the maximum included.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from jitney import _native
from jitney._convert import rename_argument


def _ladder(
    kind: str,
    multiple_of: int,
    *,
    max_size: int | None = None,
    min_size: int | None = None,
    count: int | None = None,
    sizes: Iterable[int] = (),
    costs: Sequence[float] = (),
) -> list[int]:
    histogram = Counter(sizes).items()
    try:
        return _native.ladder(kind, max_size, min_size, count, multiple_of, histogram, costs)
    except ValueError as error:
        rename_argument(
            error, max="max_size", min="min_size", steps="sizes", cost_count="len(costs)"
        )
        raise


def decode_ladder(max_size: int, *, multiple_of: int = 1) -> list[int]:
    """1, 2, 4, 8, then the multiples of 16, then `max_size`."""
    return _ladder("decode", multiple_of, max_size=max_size)


def linear_ladder(
    max_size: int, *, count: int = 10, min_size: int = 32, multiple_of: int = 1
) -> list[int]:
    """`count` even steps from `min_size`, the last replaced by `max_size`, without repeats."""
    return _ladder("linear", multiple_of, max_size=max_size, min_size=min_size, count=count)


def explicit_ladder(sizes: Iterable[int], *, multiple_of: int = 1) -> list[int]:
    """The given sizes, sorted and without repeats."""
    return _ladder("explicit", multiple_of, sizes=sizes)


def fitted_ladder(
    sizes: Iterable[int] | Mapping[int, int],
    *,
    count: int = 10,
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
    return _ladder("fitted", multiple_of, max_size=max_size, count=count, sizes=sizes, costs=costs)
