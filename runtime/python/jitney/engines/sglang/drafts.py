"""SGLang's loader for speculative decoding.

jitney keeps the slots' ages where SGLang's kernel keeps its policy, and leaves that kernel's index
of the tags stale. So once jitney has served a state, SGLang's kernel must never see it.
"""

from typing import Any

from torch import Tensor

import jitney
from jitney._ops.scratch import plan_for
from jitney.engines._hook import require


def state_of(*, state: Any, **_: object) -> object:
    """The memory behind the policies of all layers, which outlives any view of it."""
    return state.cache_policy.untyped_storage()


def load_cache_to_device_buffer_spec_mla(
    *,
    top_k_tokens: Tensor,
    device_buffer_tokens: Tensor,
    host_cache_locs: Tensor,
    device_buffer_locs: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    state: Any,
    num_real_reqs: Tensor,
    miss_src: Tensor | None = None,
    miss_dst: Tensor | None = None,
    miss_count: Tensor | None = None,
    device_locs: Tensor | None = None,
    host_binding: Tensor | None = None,
) -> None:
    require(device_locs is None and host_binding is None, "it has device_locs or host_binding")
    if miss_src is None or miss_dst is None or miss_count is None:
        require(miss_src is miss_dst is miss_count, "it has only a part of a plan")
        batch, queries, top_k = top_k_tokens.shape
        miss_src, miss_dst, miss_count = plan_for(top_k_tokens, batch, queries * top_k).values()
    jitney.load_with_drafts(
        top_k_tokens=top_k_tokens,
        top_k_device_locs=top_k_device_locs,
        req_pool_indices=req_pool_indices,
        seq_lens=seq_lens,
        device_buffer_tokens=device_buffer_tokens,
        device_buffer_locs=device_buffer_locs,
        slot_ages=state.cache_policy[1:],  # SGLang zeroes row r + 1 when it admits request r
        scratch_locs=state.scratch_locs,
        host_cache_locs=host_cache_locs,
        host_cache=host_cache,
        device_buffer=device_buffer,
        miss_src=miss_src,
        miss_dst=miss_dst,
        miss_count=miss_count,
        item_size_bytes=device_buffer.stride(0) * device_buffer.element_size(),
        num_real_reqs=num_real_reqs,
    )
