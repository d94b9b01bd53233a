"""The rows of an engine's pools."""

from torch import Tensor


def row_bytes_of(pool: Tensor) -> int:
    return pool.shape[-1] * pool.element_size()
