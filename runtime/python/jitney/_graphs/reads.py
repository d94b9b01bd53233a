"""Tells the model's tensors, which a capture uses, from those that the capture makes."""

import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

from jitney._errors import Error
from jitney._graphs.watch import Call, Observer, storage_of


class Survivors(Observer):
    """The storages that the warm-ups have come across, and that still live."""

    def __init__(self) -> None:
        self.storages = weakref.WeakSet[Any]()
        self.has_seen_a_run = False

    def after(self, call: Call, results: list[Any]) -> None:
        self.storages.update(storages_of([*call.arguments, *results]))

    def note_outputs(self, outputs: Iterable[Any]) -> None:
        self.storages.update(storages_of(outputs))
        self.has_seen_a_run = True


class Read(NamedTuple):
    storage: "weakref.ref[Any]"
    description: str
    frozen: range  # the bytes whose values the graph holds, as they are on the host


class Reads(Observer):
    """Watches one capture."""

    def __init__(self, device: torch.device, survivors: Survivors) -> None:
        self.of_the_model: list[Read] = []
        self._device = device
        self._survivors = survivors
        self._made = weakref.WeakSet[Any]()
        self._reads: dict[Read, bool] = {}  # with whether it is known to be older than the capture

    def after(self, call: Call, results: list[Any]) -> None:
        given, returned = storages_of(call.arguments), storages_of(results)
        if call.op is torch.ops.aten.lift_fresh.default:  # how a literal tensor first shows
            given = set()
        self._made.update(returned - given)
        if getattr(call.op, "is_view", False) and returned <= given:
            return
        for tensor in filter(self._is_models, call.arguments):
            storage, is_frozen = storage_of(tensor), self._is_frozen(tensor)
            runs_on_host = call.op and (is_frozen or (tensor.is_cpu and not self._uses_gpu(call)))
            is_old = storage in self._survivors.storages
            if runs_on_host and is_old and any(tensor is w for w in call.written):
                raise Error(
                    f"the step changes {_describe(tensor)} on the host, which no replay would do: "
                    "keep it on the GPU"
                )
            frozen = _bytes_of(tensor) if is_frozen else range(0)
            read = Read(weakref.ref(storage), _describe(tensor), frozen)
            self._reads[read] = is_old

    def finish(self) -> None:
        """Once the outputs are dropped. What died unknown was a temporary of compiled code."""
        reads = self._reads.items()
        self.of_the_model = [read for read, is_old in reads if is_old or read.storage() is not None]

    def existed(self, array: Any) -> bool:
        """Whether its memory is older than the capture."""
        if not isinstance(array, torch.Tensor):
            return not hasattr(array, "__cuda_array_interface__")
        if self._survivors.has_seen_a_run:
            return storage_of(array) in self._survivors.storages
        return self._is_models(array)

    def _is_models(self, value: Any) -> bool:
        storage = storage_of(value)
        return storage is not None and storage not in self._made and value.numel() > 0

    def _uses_gpu(self, call: Call) -> bool:
        return any(getattr(value, "device", None) == self._device for value in call.arguments)

    def _is_frozen(self, tensor: torch.Tensor) -> bool:
        """A graph copies pinned memory anew in each replay."""
        return tensor.is_cpu and tensor.device != self._device and not tensor.is_pinned()


def storages_of(values: Iterable[Any]) -> set[Any]:
    return set(map(storage_of, values)) - {None}


def _describe(tensor: torch.Tensor) -> str:
    return f"a tensor of {str(tensor.dtype).removeprefix('torch.')} {[*tensor.shape]}"


def _bytes_of(tensor: torch.Tensor) -> range:
    first = int(tensor.storage_offset())
    reach = sum(stride * (n - 1) for n, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return range(first * tensor.itemsize, (first + reach + 1) * tensor.itemsize)
