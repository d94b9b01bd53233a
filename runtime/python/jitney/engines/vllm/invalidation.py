"""Forgets the rows of recycled host blocks in one launch, where vLLM takes seven for each layer."""

from typing import Any

import numpy
from torch import Tensor

import jitney
from jitney.engines._hook import require
from jitney.engines.vllm.uploads import per_binding, upload


def invalidate_blocks(self: Any, block_ids: list[int], request_state_indices: Tensor) -> None:
    if not block_ids:
        return
    require(min(block_ids) >= 0, "a block's number is negative")
    tags = per_binding(self, _tag_tables)
    device = tags["tag_ptrs"].device
    stale = numpy.zeros(max(block_ids) + 1, numpy.uint8)
    stale[block_ids] = 1
    jitney.invalidate_host_blocks(
        req_pool_indices=request_state_indices.to(device),
        stale_blocks=upload(stale, device),
        **tags,
    )


def _tag_tables(worker: Any) -> dict[str, Any]:
    tables = [runtime.index_group.device_global_indices for runtime in worker.leader_runtimes]
    state_rows, slots = tables[0].shape
    is_alike = all(table.shape == tables[0].shape and table.is_contiguous() for table in tables)
    require(is_alike, "its layers' tags differ in shape")
    return {
        "tag_ptrs": upload([table.data_ptr() for table in tables], tables[0].device),
        "state_rows": state_rows,
        "hot_buffer_size": slots,
        "page_size": worker.kernel_block_size,
    }
