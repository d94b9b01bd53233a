# Generated from kernels/<op>/description.py by `python3 -m tools.opgen`.
from typing import Literal

from jitney._types import Tensor

def store_index_k(
    key: Tensor,
    index_k_with_scale: Tensor,
    out_cache_loc: Tensor,
    page_size: int | None,
    scale_format: Literal["fp32", "ue8m0"],
    rounding: Literal["reciprocal", "divide"],
    /,
) -> None: ...
def gather_index_k(
    index_k_with_scale: Tensor,
    block_table: Tensor,
    cu_seq_lens: Tensor,
    key_out: Tensor,
    scale_out: Tensor,
    page_size: int | None,
    /,
) -> None: ...
def store_mla_fp8(
    k_nope: Tensor,
    k_rope: Tensor,
    kv_cache: Tensor,
    out_cache_loc: Tensor,
    layout: Literal["linear", "dsv4"],
    scale_format: Literal["fp32", "ue8m0"],
    /,
) -> None: ...
def hisparse_load(
    top_k_tokens: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    device_buffer_tokens: Tensor,
    device_buffer_locs: Tensor,
    lru_slots: Tensor,
    host_cache_locs: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    num_real_reqs: Tensor | None,
    host_cache_v: Tensor | None,
    device_buffer_v: Tensor | None,
    miss_src: Tensor | None,
    miss_dst: Tensor | None,
    miss_count: Tensor | None,
    counters: Tensor | None,
    item_size_bytes: int,
    num_top_k: int | None,
    hot_buffer_size: int | None,
    layout: Literal["linear", "dsv4"],
    skip_io: bool,
    /,
) -> None: ...
def hisparse_copy(
    miss_src: Tensor,
    miss_dst: Tensor,
    miss_count: Tensor,
    num_real_reqs: Tensor | None,
    host_cache: Tensor,
    device_buffer: Tensor,
    host_cache_v: Tensor | None,
    device_buffer_v: Tensor | None,
    item_size_bytes: int,
    layout: Literal["linear", "dsv4"],
    num_blocks: int | None,
    /,
) -> None: ...
def hisparse_transfer(
    src_ptrs: Tensor,
    dst_ptrs: Tensor,
    src_indices: Tensor,
    dst_indices: Tensor,
    item_size_bytes: int | None,
    src_rows: int | None,
    dst_rows: int | None,
    layout: Literal["linear", "dsv4"],
    num_blocks: int | None,
    /,
) -> None: ...
def hisparse_reset(
    req_pool_indices: Tensor,
    seq_lens: Tensor | None,
    device_buffer_tokens: Tensor,
    lru_slots: Tensor,
    hot_buffer_size: int | None,
    /,
) -> None: ...
