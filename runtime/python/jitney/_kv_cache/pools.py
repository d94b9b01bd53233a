"""The pools of a SparseKVCache, in the layout that swaps in fastest."""

import weakref
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from jitney._errors import Error
from jitney._types import Json

_FOR_ALL_GPUS = 1  # cudaHostRegisterPortable
_FP8_ROW_BYTES = 656
_DSV4_PAGE_ROWS, _DSV4_PAGE_BYTES, _DSV4_VALUE_BYTES = 64, 37_440, 576


@dataclass
class Group:
    """A layer that selects, and those that reuse its selection. They are the pools' first axis."""

    number: int
    layers: list[int]
    host: Tensor
    device: Tensor


def _pinned(owner: "Pools", *shape: int) -> Tensor:
    """Pinned for the life of `owner`. PyTorch's own would round the size up to a power of two."""
    memory = torch.empty(shape, dtype=torch.uint8, device="cpu")
    runtime: Any = torch.cuda.cudart()
    if status := int(runtime.cudaHostRegister(memory.data_ptr(), memory.nbytes, _FOR_ALL_GPUS)):
        raise MemoryError(f"cannot pin {memory.nbytes} bytes of host memory: CUDA error {status}")
    device = owner.device

    def unpin() -> None:
        torch.cuda.synchronize(device)
        runtime.cudaHostUnregister(memory.data_ptr())

    weakref.finalize(owner, unpin).atexit = False
    return memory


def _layer_groups(model: Json) -> list[list[int]]:
    if model["sparse_block_size"] is not None:
        raise ValueError(
            "config: expected a model that selects tokens, got one that selects blocks"
        )
    if model["layout"] == "linear" and model["row_bytes"][0] != _FP8_ROW_BYTES:
        raise ValueError(f"config: expected FP8 rows of 656 bytes, got {model['row_bytes'][0]}")
    groups: list[list[int]] = []
    for layer, reuses in enumerate(model["reuses_selection"]):
        if reuses:
            groups[-1].append(layer)
        elif model["has_selection"][layer]:
            groups.append([layer])
    if not groups:
        raise ValueError("config: expected a model in which some layer selects, got none")
    if ratios := model["compress_ratios"]:
        kept = sorted({ratios[layer] for group in groups for layer in group})
        if len(kept) > 1:
            raise ValueError(
                f"config: expected layers of one length, got the compress_ratios {kept}"
            )
    return groups


class Pools:
    """On the host, a token's rows in a group's layers lie side by side, to be read in one piece."""

    def __init__(self, model: Json, host_rows: int, device_rows: int, device: torch.device) -> None:
        self.device = device
        self.layout: Literal["linear", "dsv4"] = model["layout"]
        self.row_bytes: int = model["row_bytes"][0]
        self.host_rows, self.device_rows = host_rows, device_rows
        self.groups: list[Group] = []
        for number, layers in enumerate(_layer_groups(model)):
            if self.layout == "linear":
                host = _pinned(self, host_rows, len(layers), self.row_bytes).transpose(0, 1)
            else:
                host = _pinned(self, len(layers), *self.shape(host_rows))
            on_gpu = torch.zeros(
                len(layers), *self.shape(device_rows), dtype=torch.uint8, device=device
            )
            self.groups.append(Group(number, layers, host, on_gpu))
        self.layers = [layer for group in self.groups for layer in group.layers]
        self._places = {layer: (g, i) for g in self.groups for i, layer in enumerate(g.layers)}

        hosts = [pool for group in self.groups for pool in group.host]
        self.host_ptrs = self.addresses(hosts)
        self.device_ptrs = self.addresses([pool for group in self.groups for pool in group.device])
        row_stride = self.row_bytes if self.layout == "linear" else _DSV4_VALUE_BYTES
        self.host_strides = torch.tensor(
            [(pool.stride(0), row_stride) for pool in hosts], device=device
        )
        self.lost = _pinned(self, 4).view(torch.int32).zero_()

    def shape(self, rows: int) -> tuple[int, int]:
        if self.layout == "linear":
            return rows, self.row_bytes
        return -(-rows // _DSV4_PAGE_ROWS), _DSV4_PAGE_BYTES

    def addresses(self, pools: list[Tensor]) -> Tensor:
        return torch.tensor([pool.data_ptr() for pool in pools], device=self.device)

    def place_of(self, layer: int) -> tuple[Group, int]:
        """A layer's group, and its position there."""
        if layer not in self._places:
            raise ValueError(
                f"layer: expected one with a selection, of {self.layers}, got {layer!r}"
            )
        return self._places[layer]

    def on_device(self, layer: int) -> Tensor:
        group, position = self.place_of(layer)
        return group.device[position]

    def expect_nothing_lost(self) -> None:
        """Reads what the steps that have run so far wrote to the host, and waits for none."""
        if self.lost.item():
            self.lost.zero_()
            raise Error(
                "a step had a request that was not admitted, or longer than its reserved length, "
                "so its newest token was lost"
            )
