"""jitney's paged load and planned copy under the names and signatures of vLLM's HiSparse ops.

Both sides keep the same state, so any one call may go to either.
"""

import functools
from typing import Any

import torch
from torch import Tensor

import jitney
from jitney.engines._copies import copy_blocks
from jitney.engines._hook import Hook, require
from jitney.engines._rows import row_bytes_of


@functools.cache
def _overflows_on(device: torch.device) -> Tensor:
    """Made by a warm-up's load, not with the cache, whose memory vLLM's sleep mode discards."""
    return torch.zeros(1, dtype=torch.int64, device=device)


class LayerOps:
    """What a layer's `HiSparseRuntime` calls. Every op without a hook is vLLM's own."""

    def __init__(self, own_ops: Any, runtime: Any, load: Hook, copy: Hook) -> None:
        self._own_ops = own_ops
        self._load, self._copy = load, copy
        self._device = runtime.device
        self._invalidates_each_step = runtime.eager_host_mirror
        self._copied: tuple[int, int] | None = None  # the pool and the plan of the last load

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own_ops, name)

    def hisparse_resolve_residency(self, *args: Any) -> None:
        self._copied = None
        self._run(self._load, *args)

    def hisparse_gather_compact(self, *args: Any) -> None:
        self._run(self._copy, *args)

    def hisparse_invalidate_written_slots(self, *args: Any) -> None:
        """vLLM calls this between a step's forward pass and its sampling, outside any graph."""
        if not self._load.left_because:
            self._fail_on_overflow()
        self._own_ops.hisparse_invalidate_written_slots(*args)

    def load(
        self,
        host_cache: Tensor,
        hot_cache: Tensor,
        hot_block_table: Tensor,
        global_indices: Tensor,
        hot_indices: Tensor,
        device_global_indices: Tensor,
        lru_slots: Tensor,
        request_state_indices: Tensor,
        hot_buffer_stride: int,
        max_union_rows: int,
        stats: Tensor | None,
        attention_indices: Tensor | None,
        attention_block_stride: int,
        request_ids: Tensor,
        host_block_table: Tensor,
        host_block_size: int,
        valid_counts: Tensor | None,
        swap_host_physical_rows: Tensor,
        swap_device_physical_rows: Tensor,
        swap_counts: Tensor,
        device_block_table: Tensor | None,
        device_block_size: int,
        num_valid_rows: Tensor | None,
    ) -> None:
        """Resolves, and also copies this layer's rows, which saves a launch."""
        page_size, top_k = hot_cache.shape[1], global_indices.shape[-1]
        require(host_block_size == page_size, "the host's pages differ from the GPU's")
        require(
            device_block_table is None or device_block_size == page_size,
            "the resident pages differ from the hot ones",
        )
        require(top_k and max_union_rows % top_k == 0, "max_union_rows is not whole queries")
        require(swap_host_physical_rows is not None, "no plan is recorded")
        jitney.load_paged(
            top_k_tokens=global_indices,
            top_k_device_locs=hot_indices,
            request_ids=request_ids,
            req_pool_indices=request_state_indices,
            device_buffer_tags=device_global_indices,
            lru_slots=lru_slots,
            host_block_table=host_block_table,
            slot_block_table=hot_block_table,
            host_cache=host_cache,
            device_buffer=hot_cache,
            item_size_bytes=row_bytes_of(hot_cache),
            resident_block_table=device_block_table,
            num_real_queries=num_valid_rows,
            strided_locs=attention_indices,
            valid_counts=valid_counts,
            miss_src=swap_host_physical_rows,
            miss_dst=swap_device_physical_rows,
            miss_count=swap_counts,
            counters=stats,
            overflows=_overflows_on(self._device),
            hot_buffer_size=hot_buffer_stride,
            queries=max_union_rows // top_k,
            page_size=page_size,
            page_stride=attention_block_stride,
        )
        self._copied = hot_cache.data_ptr(), swap_host_physical_rows.data_ptr()
        if not self._invalidates_each_step:
            self._fail_on_overflow()

    def copy(
        self,
        host_cache: Tensor,
        hot_cache: Tensor,
        miss_global_indices: Tensor,
        miss_hot_indices: Tensor,
        miss_counts: Tensor,
    ) -> None:
        copied, self._copied = self._copied, None
        if copied != (hot_cache.data_ptr(), miss_global_indices.data_ptr()):
            jitney.copy_cache_planned_mla(
                miss_src=miss_global_indices,
                miss_dst=miss_hot_indices,
                miss_count=miss_counts,
                num_real_reqs=None,
                host_cache=host_cache,
                device_buffer=hot_cache,
                item_size_bytes=row_bytes_of(hot_cache),
                num_blocks=copy_blocks(len(miss_counts)),
            )

    def _run(self, hook: Hook, *args: Any) -> None:
        hook(lambda _, *same: getattr(self._own_ops, hook.name)(*same), self, *args)

    def _fail_on_overflow(self) -> None:
        """Stops the GPU's work, as vLLM's own kernel does, without waiting for it."""
        torch._assert_async(
            _overflows_on(self._device) == 0,
            "jitney: a request selected more rows than it has slots for",
        )
