"""Seeded random tensors on the GPU, for the checks and the timings."""

from typing import Any

import torch
from torch import Tensor

TOP_K = 2048
HOT_BUFFER_SIZE = 4096
PAGE_TOKENS = 64
INDEX_PAGE_BYTES = 132 * PAGE_TOKENS
ROW_BYTES = 656
DSV4_ROW_BYTES = 584
DSV4_PAGE_BYTES = 37_440

# SGLang is timed at both, and the faster counts.
PEER_BLOCK_SIZES = (960, 1024)

_PINNED: list[Tensor] = []


class Random:
    def __init__(self, seed: int) -> None:
        self._generator = torch.Generator("cuda").manual_seed(seed)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, device="cuda", generator=self._generator)

    def permutations(self, *shape: int) -> Tensor:
        """Each row along the last axis is one."""
        return self.uniform(*shape).argsort()

    def shuffled(self, rows: Tensor) -> Tensor:
        return rows.gather(-1, self.permutations(*rows.shape))

    def bytes(self, *shape: int) -> Tensor:
        return torch.randint(
            256, shape, dtype=torch.uint8, device="cuda", generator=self._generator
        )

    def activations(self, rows: int, width: int) -> Tensor:
        """bf16 rows whose magnitudes span 2^-20 to 2^12."""
        normal = torch.randn(rows, width, device="cuda", generator=self._generator)
        return normal.mul_(torch.exp2(32 * self.uniform(rows, 1) - 20)).bfloat16()

    def placement(self, tokens: int, extent: int, pool_rows: int) -> Tensor:
        """The rows of `tokens` tokens, which lie in extents at random places of a pool."""
        starts = self.permutations(pool_rows // extent)[: -(-tokens // extent)] * extent
        return (starts[:, None] + torch.arange(extent, device="cuda")).flatten()[:tokens]


def addresses(pools: Tensor) -> Tensor:
    return torch.tensor([pool.data_ptr() for pool in pools], dtype=torch.uint64, device="cuda")


def pinned_pools(count: int, size: int) -> Tensor:
    """uint8 [count, size], pinned for good. PyTorch's own would round up to a power of two."""
    pools = torch.empty(count, size, dtype=torch.uint8).fill_(1)
    runtime: Any = torch.cuda.cudart()
    torch.cuda.check_error(runtime.cudaHostRegister(pools.data_ptr(), pools.nbytes, 0))
    _PINNED.append(pools)
    return pools


def pinned_copy(tensor: Tensor) -> Tensor:
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True).copy_(tensor)
