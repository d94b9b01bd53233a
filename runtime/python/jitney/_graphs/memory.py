"""Lets the outputs of all buckets lie in the same memory, as only the last step's need to last."""

import math
import traceback
import weakref
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

_ALIGNMENT = 512  # as of PyTorch's own allocations

_workspace_pools: dict[tuple[torch.device, int], Any] = {}  # by stream


def graph_memory(device: torch.device) -> "GraphMemory":
    if torch.cuda.get_allocator_backend() == "cudaMallocAsync":
        return _CopiedOutputs(device)
    # Before PyTorch 2.8 only a graph can hold a pool, so each bucket keeps its own outputs.
    return _PooledOutputs(device) if hasattr(torch._C, "_cuda_endAllocateToPool") else GraphMemory()


def view_of_memory(address: int, size: int, device: torch.device, owner: object) -> torch.Tensor:
    """Bytes that PyTorch's allocator does not count as taken. They hold `owner` instead."""
    interface = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
    memory = SimpleNamespace(__cuda_array_interface__=interface, owner=owner)
    return torch.as_tensor(memory, device=device)


class GraphMemory:
    """The pool that an executor's graphs allocate from."""

    needs_warm_up = False

    def __init__(self) -> None:
        self.pool = torch.cuda.graph_pool_handle()

    def prepare_warm_up(self) -> None:
        """Runs on the stream of the warm-up."""

    def note_warm_up(self, outputs: Iterable[Any]) -> None:
        pass

    def prepare_capture(self) -> None:
        pass

    def stand_ins(self, outputs: Iterable[Any]) -> dict[int, torch.Tensor]:
        """During a capture: what to keep, by id, in place of the outputs that it allocated."""
        return {}

    def abandon_capture(self, error: BaseException) -> None:
        pass


class _PooledOutputs(GraphMemory):
    """Keeps only the addresses of a graph's outputs, so that the next graph reuses their memory."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._device = device
        # The outputs hold this object, and so it must hold the pool for longer than the graphs do.
        torch._C._cuda_beginAllocateToPool(device.index, self.pool)
        torch._C._cuda_endAllocateToPool(device.index, self.pool)
        weakref.finalize(self, torch._C._cuda_releasePool, device.index, self.pool).atexit = False

    def prepare_warm_up(self) -> None:
        """The compiler's mode "reduce-overhead" frees cuBLAS's workspaces under any graph.

        So they are made here, in a pool that is never released and that nothing else draws from.
        """
        stream = torch.cuda.current_stream().cuda_stream
        pool = _workspace_pools.setdefault((self._device, stream), torch.cuda.graph_pool_handle())
        square = torch.zeros(16, 16, dtype=torch.float16, device=self._device)
        product = torch.empty_like(square)
        torch._C._cuda_beginAllocateCurrentStreamToPool(self._device.index, pool)
        try:
            torch.cuda.current_blas_handle()
            torch.addmm(square[0], square, square, out=product)  # with a bias it takes cuBLASLt
        finally:
            torch._C._cuda_endAllocateToPool(self._device.index, pool)

    def stand_ins(self, outputs: Iterable[Any]) -> dict[int, torch.Tensor]:
        segments = [
            range(segment["address"], segment["address"] + segment["total_size"])
            for segment in torch.cuda.memory_snapshot()
            if tuple(segment["segment_pool_id"]) == self.pool
        ]
        return {
            id(tensor): self._alias(tensor)
            for tensor in filter(_is_plain, outputs)
            if any(tensor.data_ptr() in segment for segment in segments)
        }

    def _alias(self, tensor: torch.Tensor) -> torch.Tensor:
        storage = tensor.untyped_storage()
        memory = view_of_memory(storage.data_ptr(), storage.nbytes(), self._device, owner=self)
        layout = tensor.storage_offset(), tensor.shape, tensor.stride()
        return tensor.new_empty(0).set_(memory.untyped_storage(), *layout)


class _CopiedOutputs(GraphMemory):
    """Under cudaMallocAsync each graph owns what it allocates, and freeing that from outside aborts
    if the graph never ran. So a graph ends by copying its outputs to one buffer, and frees them.
    """

    needs_warm_up = True

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._buffer = torch.empty(0, dtype=torch.uint8, device=device)
        self._runs: list[list[tuple[StorageWeakRef, int]]] = []
        self._lasting: set[StorageWeakRef] = set()  # inputs, and the model's state

    def note_warm_up(self, outputs: Iterable[Any]) -> None:
        self._runs.append([(_storage_of(t), _room_for(t)) for t in filter(_is_plain, outputs)])

    def prepare_capture(self) -> None:
        runs, self._runs = self._runs, []
        self._lasting |= {storage for run in runs for storage, _ in run if not storage.expired()}
        needs = (sum(room for storage, room in run if storage.expired()) for run in runs)
        if (needed := max(needs, default=0)) > len(self._buffer):
            self._buffer = self._buffer.new_empty(needed)

    def stand_ins(self, outputs: Iterable[Any]) -> dict[int, torch.Tensor]:
        copies, free = {}, self._buffer
        for tensor in filter(_is_plain, outputs):
            if _storage_of(tensor) not in self._lasting and _room_for(tensor) <= len(free):
                room, free = free[: tensor.nbytes], free[_room_for(tensor) :]
                copies[id(tensor)] = room.view(tensor.dtype).view(tensor.shape).copy_(tensor)
        return copies

    def abandon_capture(self, error: BaseException) -> None:
        traceback.clear_frames(error.__traceback__)  # whose tensors must be freed in the capture


def _is_plain(output: Any) -> bool:
    """Whether it is no more than an address, a dtype and strides on a GPU."""
    return (
        type(output) is torch.Tensor
        and output.is_cuda
        and output.layout == torch.strided
        and output.numel() > 0
        and not (output.is_conj() or output.is_neg() or output.is_nested or output.is_quantized)
    )


def _storage_of(tensor: torch.Tensor) -> StorageWeakRef:
    return StorageWeakRef(tensor.untyped_storage())


def _room_for(tensor: torch.Tensor) -> int:
    return math.ceil(tensor.nbytes / _ALIGNMENT) * _ALIGNMENT
