"""The load for speculative decoding. See docs/drafts.md."""

from jitney import _native
from jitney._ops.docstrings import takes_arguments_of
from jitney._types import Tensor


@takes_arguments_of("hisparse_load_drafts")
def load_with_drafts(
    *,
    top_k_tokens: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    device_buffer_tokens: Tensor,
    device_buffer_locs: Tensor,
    slot_ages: Tensor,
    scratch_locs: Tensor,
    host_cache_locs: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    miss_src: Tensor,
    miss_dst: Tensor,
    miss_count: Tensor,
    item_size_bytes: int,
    num_real_reqs: Tensor | None = None,
    num_layers: int | None = None,
    skip_io: bool = False,
) -> None:
    """Makes the selections of a request's draft tokens resident, even if they outnumber its slots.

    The copies are made from the plan, so `miss_src`, `miss_dst` and `miss_count` are required.
    """
    _native.hisparse_load_drafts(
        top_k_tokens, top_k_device_locs, req_pool_indices, seq_lens,
        device_buffer_tokens, device_buffer_locs, slot_ages, scratch_locs, host_cache_locs,
        host_cache, device_buffer, miss_src, miss_dst, miss_count, num_real_reqs,
        item_size_bytes, num_layers, skip_io,
    )  # fmt: skip
