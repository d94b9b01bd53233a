"""The copy of a decode step's new rows to the host, in one launch for all layers.

vLLM fills a DMA descriptor for each row of each layer, in a loop of NumPy calls. This stands in for
that method of its connector's worker, on the same stream and between the same events.
"""

from collections.abc import Sequence
from typing import Any

import numpy
import torch

import jitney
from jitney.engines._hook import require
from jitney.engines._rows import row_bytes_of
from jitney.engines.vllm.uploads import per_binding, upload


def is_short(self: Any, layer_indices: Sequence[int], ready_event: Any = None) -> bool:
    """No longer than a decode step's. Long runs of rows are better left to the copy engines."""
    most_rows = self.cache_handles[0].runtime.max_swap_rows
    return bool(
        layer_indices and self.is_host_writer and 0 < self._row_mirror_num_rows <= most_rows
    )


def _enqueue_row_dma(self: Any, layer_indices: Sequence[int], ready_event: Any = None) -> None:
    stream = self.dma_stream
    compute_stream = torch.accelerator.current_stream()
    with stream:
        layers = per_binding(self, _Layers, tuple(layer_indices))
        rows = upload(layers.rows_to_copy(self), layers.device)  # before the wait, beside the step
        if ready_event is None:
            stream.wait_stream(compute_stream)
        else:
            stream.wait_event(ready_event)
        jitney.transfer_cache_dsv4_mla(src_indices=rows[1:], dst_indices=rows[0], **layers.pools)
        self.host_write_event.record(stream)
    self._dma_submitted = True


class _Layers:
    """The pools of some of a worker's layers."""

    def __init__(self, worker: Any, indices: Sequence[int]) -> None:
        handles = [worker.cache_handles[index] for index in indices]
        devices = [handle.view.cache for handle in handles]
        hosts = [worker.host_caches[index] for index in indices]
        sizes = set(map(row_bytes_of, devices))
        require(len(sizes) == 1, "its layers' rows differ in size")
        (row_bytes,) = sizes
        self.device = devices[0].device
        self._groups = [_resident_group(handle.runtime) for handle in handles]
        self._page_size = worker.kernel_block_size
        self._device_rows = min(map(len, devices)) * self._page_size
        self._host_rows = min(map(len, hosts))
        strides = [[pool.stride(0) * pool.element_size(), row_bytes] for pool in devices]
        self.pools: dict[str, Any] = {
            "src_ptrs": upload([pool.data_ptr() for pool in devices], self.device),
            "dst_ptrs": upload([pool.data_ptr() for pool in hosts], self.device),
            "src_strides": upload(strides, self.device),
            "item_size_bytes": row_bytes,
            "pool_page_size": self._page_size,
        }

    def rows_to_copy(self, worker: Any) -> Any:
        """[1 + layers, rows]: the host rows, and then each layer's device rows."""
        counts, sources = worker._row_mirror_counts, worker._row_mirror_source_starts
        require(max(self._groups) < sources.shape[1], "a layer has no source rows")
        starts = numpy.vstack([worker._row_mirror_destination_starts, sources.T[self._groups]])
        ends = starts + counts
        require(
            starts.min() >= 0
            and ends[0].max() <= self._host_rows
            and ends[1:].max() <= self._device_rows
            and (sources % self._page_size + counts[:, None]).max() <= self._page_size,
            "a run of rows leaves its pool or its page",
        )
        offsets = numpy.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        return starts.repeat(counts, axis=1) + offsets


def _resident_group(runtime: Any) -> int:
    """Each group of layers has resident pages of its own. 0.35 has the second name for it."""
    name = (
        "device_group_index" if hasattr(runtime, "device_group_index") else "resident_source_index"
    )
    return int(getattr(runtime, name))
