"""SGLang's loaders. The LRU ones keep the same state as jitney's, so either may take any call."""

from torch import Tensor

import jitney
from jitney._ops.scratch import workspace_for
from jitney.engines._copies import copy_blocks
from jitney.engines._hook import require

_DSV4_PAGE_SIZE = 64  # the only one that SGLang's kernels have


def load_cache_to_device_buffer_mla(
    top_k_tokens: Tensor,
    device_buffer_tokens: Tensor,
    host_cache_locs: Tensor,
    device_buffer_locs: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    lru_slots: Tensor,
    item_size_bytes: int,
    num_top_k: int,
    hot_buffer_size: int,
    page_size: int = 1,
    block_size: int = 256,
    num_real_reqs: Tensor | None = None,
    miss_src: Tensor | None = None,
    miss_dst: Tensor | None = None,
    miss_count: Tensor | None = None,
    skip_io: bool = False,
    device_locs: Tensor | None = None,
    host_binding: Tensor | None = None,
) -> None:
    require(device_locs is None and host_binding is None, "it has device_locs or host_binding")
    jitney.load_cache_to_device_buffer_mla(
        top_k_tokens, device_buffer_tokens, host_cache_locs, device_buffer_locs,
        host_cache, device_buffer, top_k_device_locs, req_pool_indices, seq_lens, lru_slots,
        item_size_bytes, num_top_k, hot_buffer_size, page_size, block_size,
        num_real_reqs, miss_src, miss_dst, miss_count, skip_io,
        workspace=workspace_for(top_k_tokens, top_k_tokens.numel()),
    )  # fmt: skip


def load_cache_to_device_buffer_dsv4_mla(
    top_k_tokens: Tensor,
    device_buffer_tokens: Tensor,
    host_cache_locs: Tensor,
    device_buffer_locs: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    lru_slots: Tensor,
    item_size_bytes: int,
    num_top_k: int,
    hot_buffer_size: int,
    page_size: int = 1,
    block_size: int = 256,
    num_real_reqs: Tensor | None = None,
    miss_src: Tensor | None = None,
    miss_dst: Tensor | None = None,
    miss_count: Tensor | None = None,
    skip_io: bool = False,
) -> None:
    jitney.load_cache_to_device_buffer_dsv4_mla(
        top_k_tokens, device_buffer_tokens, host_cache_locs, device_buffer_locs,
        host_cache, device_buffer, top_k_device_locs, req_pool_indices, seq_lens, lru_slots,
        item_size_bytes, num_top_k, hot_buffer_size, page_size, block_size,
        num_real_reqs, miss_src, miss_dst, miss_count, skip_io,
        pool_page_size=_DSV4_PAGE_SIZE, workspace=workspace_for(top_k_tokens, top_k_tokens.numel()),
    )  # fmt: skip


def load_blocks_to_device_buffer_mha(
    top_k_blocks: Tensor,
    device_buffer_tokens: Tensor,
    host_cache_locs: Tensor,
    device_buffer_locs: Tensor,
    host_cache_k: Tensor,
    host_cache_v: Tensor,
    device_buffer_k: Tensor,
    device_buffer_v: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    lru_slots: Tensor,
    item_size_bytes: int,
    hot_buffer_size: int,
    sparse_block_size: int,
    page_size: int = 1,
    block_size: int = 256,
    num_real_reqs: Tensor | None = None,
    skip_io: bool = False,
) -> None:
    jitney.load_blocks_to_device_buffer_mha(
        top_k_blocks, device_buffer_tokens, host_cache_locs, device_buffer_locs,
        host_cache_k, host_cache_v, device_buffer_k, device_buffer_v,
        top_k_device_locs, req_pool_indices, seq_lens, lru_slots,
        item_size_bytes, hot_buffer_size, sparse_block_size, page_size, block_size,
        num_real_reqs, skip_io,
    )  # fmt: skip


def copy_cache_planned_mla(
    *,
    miss_src: Tensor,
    miss_dst: Tensor,
    miss_count: Tensor,
    num_real_reqs: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    item_size_bytes: int,
    num_blocks: int = 4,
    block_size: int = 1024,
    is_dsv4_layout: bool = False,
    skip_io: bool = False,
) -> None:
    jitney.copy_cache_planned_mla(
        miss_src=miss_src,
        miss_dst=miss_dst,
        miss_count=miss_count,
        num_real_reqs=num_real_reqs,
        host_cache=host_cache,
        device_buffer=device_buffer,
        item_size_bytes=item_size_bytes,
        num_blocks=copy_blocks(len(miss_count), num_blocks),
        is_dsv4_layout=is_dsv4_layout,
        skip_io=skip_io,
        pool_page_size=_DSV4_PAGE_SIZE if is_dsv4_layout else None,
    )
