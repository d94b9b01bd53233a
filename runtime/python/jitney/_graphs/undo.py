"""Takes back what a warm-up's runs wrote to the model's small tensors, such as a cache's length."""

import collections
import contextlib
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from jitney._graphs.watch import Call, Observer, is_wrapper, storage_of, watching

MOST_BYTES = 1 << 20  # of a tensor that is restored


class _Place(NamedTuple):
    """A tensor's bytes within its storage. Unlike a view, it does not keep that alive."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def of(tensor: torch.Tensor) -> "_Place":
        size = tensor.itemsize
        axes = [
            (n, stride * size)
            for n, stride in zip(tensor.shape, tensor.stride(), strict=True)
            if stride
        ]
        return _Place(int(tensor.storage_offset()) * size, *zip(*axes, (size, 1), strict=True))

    def bytes_in(self, storage: Any) -> torch.Tensor:
        return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage, *self)


class _Write(NamedTuple):
    run: int
    place: _Place
    overwritten: torch.Tensor


class UndoLog(Observer):
    """The writes of one bucket's runs. Those to a temporary are forgotten with it."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._runs = 0
        self._writes = weakref.WeakKeyDictionary[Any, list[_Write]]()  # by storage

    def __bool__(self) -> bool:
        return bool(self._writes)

    @contextlib.contextmanager
    def run(self) -> Iterator[None]:
        self._runs += 1
        with watching(self):
            yield

    def before(self, call: Call) -> None:
        # It may count its meetings with other ranks, whose side of them cannot be taken back.
        if call.is_kernel and _has_other_ranks():
            return
        for tensor in filter(self._is_restorable, call.written):
            storage, place = storage_of(tensor), _Place.of(tensor)
            write = _Write(self._runs, place, place.bytes_in(storage).clone())
            self._writes.setdefault(storage, []).append(write)

    def undo(self) -> None:
        """The last run shows what every step writes. Whatever else was written is set-up."""
        for storage, writes in list(self._writes.items()):
            usual = collections.Counter(write.place for write in writes if write.run == self._runs)
            undone = collections.Counter[tuple[int, _Place]]()
            for run, place, overwritten in reversed(writes):
                undone[run, place] += 1
                if undone[run, place] <= usual[place]:
                    _restore(place.bytes_in(storage), overwritten)

    def _is_restorable(self, tensor: Any) -> bool:
        return (
            storage_of(tensor) is not None
            and not is_wrapper(type(tensor))
            and tensor.device == self._device
            and 0 < tensor.nbytes <= MOST_BYTES
        )


def _has_other_ranks() -> bool:
    ranks = torch.distributed
    return ranks.is_available() and ranks.is_initialized() and ranks.get_world_size() > 1


def _restore(memory: torch.Tensor, contents: torch.Tensor) -> None:
    if not torch.equal(memory, contents):  # a kernel may only have read it
        memory.copy_(contents)
