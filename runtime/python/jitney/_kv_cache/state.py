"""All that a SparseKVCache holds on its GPU, which the cache and its steps share."""

import dataclasses
import functools
from typing import Literal

import torch
from torch import Tensor

from jitney._kv_cache.pools import Pools
from jitney._ops.functions import store_mla_fp8


@dataclasses.dataclass
class State:
    """The tables have a row for each request, and `tags` and `policy_state` that for each group."""

    top_k: int
    queries: int
    hot_buffer_size: int
    policy: Literal["lru", "frequency"]
    scale_format: Literal["fp32", "ue8m0"]
    pools: Pools
    counters: Tensor
    slot_rows: Tensor
    host_rows: Tensor
    tags: Tensor
    policy_state: Tensor

    @functools.cached_property
    def side_stream(self) -> torch.cuda.Stream:
        return torch.cuda.Stream(self.pools.device, priority=-1)

    def store(self, k_nope: Tensor, k_rope: Tensor, pool: Tensor, rows: Tensor) -> None:
        store_mla_fp8(
            k_nope, k_rope, pool, rows, layout=self.pools.layout, scale_format=self.scale_format
        )
