"""SGLang's writes of index keys and KV rows."""

from torch import Tensor

import jitney
from jitney.engines._hook import require


def fused_store_index_k_cache(
    key: Tensor,
    index_k_with_scale: Tensor,
    out_cache_loc: Tensor,
    page_size: int = 64,
    dcp_size: int = 1,
    dcp_rank: int = 0,
) -> None:
    require(dcp_size == 1, "its pool is split between ranks")
    jitney.fused_store_index_k_cache(key, index_k_with_scale, out_cache_loc, page_size)
