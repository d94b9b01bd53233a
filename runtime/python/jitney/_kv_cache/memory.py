"""A cache's GPU memory, which is PyTorch's, and its parts as tensors."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack, to_dlpack  # type: ignore[attr-defined]

from jitney._convert import refusal

_DTYPES = {8: torch.uint8, 16: torch.bfloat16, 32: torch.int32, 64: torch.int64}


def allocate(size: int, device: Any) -> Tensor:
    if torch.device(device).type != "cuda":
        raise refusal("device", f"expected a GPU, got {device!r}")
    try:
        return torch.empty(size, dtype=torch.uint8, device=device)
    except torch.cuda.OutOfMemoryError as error:
        raise MemoryError(f"the cache needs {size >> 20} MiB of GPU memory: {error}") from None


def view(memory: Tensor, address: int, bits: int, shape: list[int]) -> Tensor:
    """It has a storage of its own, so that nothing which saves or restores it reaches the rest."""
    start = address - memory.data_ptr()
    part = memory[start : start + math.prod(shape) * bits // 8]
    return from_dlpack(to_dlpack(part)).view(_DTYPES[bits]).view(shape)
