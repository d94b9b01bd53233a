"""The tensors that a load needs only while it runs.

Make new ones for each call, so that two streams never share one. PyTorch hands the memory out again
only to later work of the same stream. Under capture it comes from the graph's own pool.
"""

import torch
from torch import Tensor

_WORKSPACE_BYTES_PER_COLUMN = 16


def workspace_for(like: Tensor, all_columns: int) -> Tensor:
    return like.new_empty(_WORKSPACE_BYTES_PER_COLUMN * all_columns, dtype=torch.uint8)


def plan_for(like: Tensor, batch: int, columns: int) -> dict[str, Tensor]:
    return {
        "miss_src": like.new_empty(batch, columns, dtype=torch.int64),
        "miss_dst": like.new_empty(batch, columns, dtype=torch.int32),
        "miss_count": like.new_empty(batch, dtype=torch.int32),
    }
