"""The ops that keep a KV cache on the host and its hot rows on the GPU. See docs/ops.md.

`page_size` and `block_size` are there for SGLang's callers, and never change a result.
"""

from typing import Literal

from jitney import _native
from jitney._ops.docstrings import takes_arguments_of
from jitney._types import Tensor


@takes_arguments_of("hisparse_load")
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
    *,
    host_cache_v: Tensor | None = None,
    device_buffer_v: Tensor | None = None,
    counters: Tensor | None = None,
    num_layers: int | None = None,
    workspace: Tensor | None = None,
    policy: Literal["lru", "frequency"] = "lru",
) -> None:
    """Makes the selected tokens resident in each request's buffer, and says where they are."""
    _native.hisparse_load(
        top_k_tokens, top_k_device_locs, req_pool_indices, seq_lens,
        device_buffer_tokens, device_buffer_locs, lru_slots, host_cache_locs,
        host_cache, device_buffer, num_real_reqs, host_cache_v, device_buffer_v,
        miss_src, miss_dst, miss_count, counters,
        item_size_bytes, num_top_k, hot_buffer_size, "linear", skip_io,
        None, num_layers, workspace, policy, None,
    )  # fmt: skip


@takes_arguments_of("hisparse_load")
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
    *,
    counters: Tensor | None = None,
    pool_page_size: int | None = None,
    num_layers: int | None = None,
    workspace: Tensor | None = None,
    policy: Literal["lru", "frequency"] = "lru",
) -> None:
    """`load_cache_to_device_buffer_mla` for pools in DeepSeek-V4's pages."""
    _native.hisparse_load(
        top_k_tokens, top_k_device_locs, req_pool_indices, seq_lens,
        device_buffer_tokens, device_buffer_locs, lru_slots, host_cache_locs,
        host_cache, device_buffer, num_real_reqs, None, None,
        miss_src, miss_dst, miss_count, counters,
        item_size_bytes, num_top_k, hot_buffer_size, "dsv4", skip_io,
        pool_page_size, num_layers, workspace, policy, None,
    )  # fmt: skip


@takes_arguments_of("hisparse_load")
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
    *,
    counters: Tensor | None = None,
    workspace: Tensor | None = None,
) -> None:
    """`load_cache_to_device_buffer_mla` for selected blocks of tokens, with separate K and V.

    `top_k_blocks` is int32 [B, n], and `top_k_device_locs` [B, >= n * sparse_block_size].
    """
    if not sparse_block_size:
        raise ValueError(f"sparse_block_size: expected at least 1, got {sparse_block_size}")
    _native.hisparse_load(
        top_k_blocks, top_k_device_locs, req_pool_indices, seq_lens,
        device_buffer_tokens, device_buffer_locs, lru_slots, host_cache_locs,
        host_cache_k, device_buffer_k, num_real_reqs, host_cache_v, device_buffer_v,
        None, None, None, counters,
        item_size_bytes, None, hot_buffer_size, "linear", skip_io,
        None, None, workspace, "lru", sparse_block_size,
    )  # fmt: skip


@takes_arguments_of("hisparse_load_paged")
def load_paged(
    *,
    top_k_tokens: Tensor,
    top_k_device_locs: Tensor,
    request_ids: Tensor,
    req_pool_indices: Tensor,
    device_buffer_tags: Tensor,
    lru_slots: Tensor,
    host_block_table: Tensor,
    slot_block_table: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    item_size_bytes: int,
    resident_block_table: Tensor | None = None,
    num_real_queries: Tensor | None = None,
    strided_locs: Tensor | None = None,
    valid_counts: Tensor | None = None,
    miss_src: Tensor | None = None,
    miss_dst: Tensor | None = None,
    miss_count: Tensor | None = None,
    counters: Tensor | None = None,
    overflows: Tensor | None = None,
    hot_buffer_size: int | None = None,
    queries: int = 1,
    page_size: int = 64,
    page_stride: int | None = None,
) -> None:
    """Makes the selected tokens resident in a cache with block tables. See docs/paged.md."""
    _native.hisparse_load_paged(
        top_k_tokens, top_k_device_locs, request_ids, req_pool_indices,
        device_buffer_tags, lru_slots, host_block_table, slot_block_table,
        host_cache, device_buffer, resident_block_table, num_real_queries,
        strided_locs, valid_counts, miss_src, miss_dst, miss_count, counters, overflows,
        item_size_bytes, hot_buffer_size, queries, page_size, page_stride,
    )  # fmt: skip


@takes_arguments_of("hisparse_invalidate")
def invalidate_host_blocks(
    *,
    tag_ptrs: Tensor,
    req_pool_indices: Tensor,
    stale_blocks: Tensor,
    state_rows: int,
    hot_buffer_size: int,
    page_size: int = 64,
) -> None:
    """Empties the slots of a paged load that hold rows of stale host blocks, in all layers."""
    _native.hisparse_invalidate(
        tag_ptrs, req_pool_indices, stale_blocks, state_rows, hot_buffer_size, page_size
    )


@takes_arguments_of("hisparse_copy")
def copy_cache_planned_mla(
    *,
    miss_src: Tensor,
    miss_dst: Tensor,
    miss_count: Tensor,
    num_real_reqs: Tensor | None,
    host_cache: Tensor,
    device_buffer: Tensor,
    item_size_bytes: int,
    num_blocks: int = 4,
    block_size: int = 1024,
    is_dsv4_layout: bool = False,
    skip_io: bool = False,
    host_cache_v: Tensor | None = None,
    device_buffer_v: Tensor | None = None,
    pool_page_size: int | None = None,
    num_layers: int | None = None,
) -> None:
    """Makes the copies that a load recorded, between another layer's pools.

    It takes at most `num_blocks` SMs, so that it can run beside compute on a second stream.
    """
    if not skip_io:
        _native.hisparse_copy(
            miss_src, miss_dst, miss_count, num_real_reqs,
            host_cache, device_buffer, host_cache_v, device_buffer_v,
            item_size_bytes, "dsv4" if is_dsv4_layout else "linear", num_blocks,
            pool_page_size, num_layers,
        )  # fmt: skip


@takes_arguments_of("hisparse_transfer")
def transfer_cache_dsv4_mla(
    src_ptrs: Tensor,
    dst_ptrs: Tensor,
    src_indices: Tensor,
    dst_indices: Tensor,
    block_size: int = 1024,
    *,
    item_size_bytes: int | None = None,
    src_rows: int | None = None,
    dst_rows: int | None = None,
    num_blocks: int | None = None,
    src_strides: Tensor | None = None,
    dst_strides: Tensor | None = None,
    pool_page_size: int | None = None,
) -> None:
    """Copies the same rows in every layer, to the host or from it."""
    _native.hisparse_transfer(
        src_ptrs, dst_ptrs, src_indices, dst_indices,
        item_size_bytes, src_rows, dst_rows,
        "dsv4" if item_size_bytes is None else "linear", num_blocks,
        src_strides, dst_strides, pool_page_size,
    )  # fmt: skip


@takes_arguments_of("hisparse_backup")
def back_up_new_tokens(
    *,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    device_buffer_locs: Tensor,
    host_cache_locs: Tensor,
    device_ptrs: Tensor,
    host_ptrs: Tensor,
    item_size_bytes: int,
    hot_buffer_size: int,
    device_strides: Tensor | None = None,
    host_strides: Tensor | None = None,
    queries: int = 1,
    accepted: Tensor | None = None,
    num_real_reqs: Tensor | None = None,
    lost: Tensor | None = None,
    device_rows: int | None = None,
    host_rows: int | None = None,
    layout: Literal["linear", "dsv4"] = "linear",
    pool_page_size: int | None = None,
    num_blocks: int | None = None,
) -> None:
    """Copies each request's newest or accepted tokens to the host, in all layers."""
    _native.hisparse_backup(
        req_pool_indices, seq_lens, device_buffer_locs, host_cache_locs,
        device_ptrs, host_ptrs, device_strides, host_strides, accepted, num_real_reqs, lost,
        item_size_bytes, hot_buffer_size, queries, device_rows, host_rows, pool_page_size,
        layout, num_blocks,
    )  # fmt: skip


@takes_arguments_of("hisparse_reset")
def admit_requests(
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    device_buffer_tokens: Tensor,
    lru_slots: Tensor,
    *,
    hot_buffer_size: int | None = None,
) -> None:
    """Sets up the state rows of new requests. H is by default the width of `lru_slots`.

    A request of at most H tokens holds token t in slot t. A longer one starts with no token.
    """
    if seq_lens is None:
        raise TypeError("seq_lens: expected a tensor, got None")
    _native.hisparse_reset(
        req_pool_indices, seq_lens, device_buffer_tokens, lru_slots, hot_buffer_size
    )


@takes_arguments_of("hisparse_reset")
def release_requests(
    req_pool_indices: Tensor,
    device_buffer_tokens: Tensor,
    lru_slots: Tensor,
    *,
    hot_buffer_size: int | None = None,
) -> None:
    """Clears the state rows of finished requests."""
    _native.hisparse_reset(req_pool_indices, None, device_buffer_tokens, lru_slots, hot_buffer_size)
