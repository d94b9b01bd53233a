"""SGLang's copies of the same rows in every layer."""

import functools

import torch
from torch import Tensor

import jitney
from jitney.engines._hook import require


def transfer_cache_dsv4_mla(
    src_ptrs: Tensor,
    dst_ptrs: Tensor,
    src_indices: Tensor,
    dst_indices: Tensor,
    block_size: int = 1024,
) -> None:
    jitney.transfer_cache_dsv4_mla(src_ptrs, dst_ptrs, src_indices, dst_indices)


def transfer_hicache_all_layer_mla(
    ptr_dst: Tensor,
    indices_dst: Tensor,
    ptr_src: Tensor,
    indices_src: Tensor,
    *,
    cache_src_stride_bytes: int,
    cache_dst_stride_bytes: int,
    element_size: int | None = None,
    unroll: int | None = None,
    block_quota: int | None = None,
    page_size: int | None = None,
) -> None:
    if element_size is None:
        require(cache_src_stride_bytes == cache_dst_stride_bytes, "the size of a row is unknown")
        element_size = cache_src_stride_bytes
    jitney.transfer_cache_dsv4_mla(
        ptr_src,
        ptr_dst,
        indices_src,
        indices_dst,
        item_size_bytes=element_size,
        num_blocks=block_quota or None,
        src_strides=_strides_of(ptr_src, cache_src_stride_bytes, element_size),
        dst_strides=_strides_of(ptr_dst, cache_dst_stride_bytes, element_size),
    )


def _strides_of(pools: Tensor, stride: int, row_bytes: int) -> Tensor | None:
    if stride == row_bytes:
        return None
    return _stride_table(stride, pools.device).expand(len(pools), 2)


@functools.cache  # for good, since a graph may hold its address
def _stride_table(stride: int, device: torch.device) -> Tensor:
    is_capturing = device.type == "cuda" and torch.cuda.is_current_stream_capturing()
    require(not is_capturing, "its first call with these strides is being captured")
    return torch.tensor(
        [[stride, stride]], device=device
    )  # a blocking copy: any stream may read it
