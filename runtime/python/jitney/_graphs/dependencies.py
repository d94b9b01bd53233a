"""Notices when a tensor that the graphs use is freed or replaced, at no cost to a step."""

import ctypes
import functools
import weakref
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import torch
from torch.nn.modules import module as modules

from jitney._errors import Error
from jitney._graphs.reads import Read
from jitney._graphs.watch import storage_of

_Doubt: TypeAlias = Callable[[], str | None]  # says what is wrong, if anything is

_MOST_COMPARED = 1 << 16  # bytes of a tensor on the host, in each step
_IN_PLACE = "update it in place, as with copy_()"
_MOVED = "a tensor that the graphs use was resized: give it its largest size from the start"

_open: list["weakref.ref[Dependencies]"] = []


class Dependencies:
    """Holds no tensor, so that weights which are replaced are freed as they would be eagerly."""

    def __init__(self) -> None:
        self.doubts: list[_Doubt] = []  # a step calls `check` if there are any
        self._watched = weakref.WeakKeyDictionary[Any, int]()  # each storage's address
        self._alarms: list[object] = []
        self._frozen: dict[Read, bytes] = {}
        self._compare = functools.partial(_changed_on_host, self._frozen)
        _watch_modules()
        _open.append(weakref.ref(self, _open.remove))

    def add(self, reads: Iterable[Read]) -> None:
        for read in reads:
            self._watch(read)
            if 0 < len(read.frozen) <= _MOST_COMPARED:
                self._frozen[read] = b""
        if any(storage.data_ptr() != address for storage, address in self._watched.items()):
            self.doubts.append(lambda: _MOVED)
        # Only now, as a hook may give each bucket's capture a value of its own.
        self._frozen.update({read: _contents(read) for read in self._frozen})
        if self._frozen and self._compare not in self.doubts:
            self.doubts.append(self._compare)
        self.check()

    def check(self) -> None:
        for doubt in list(self.doubts):
            if problem := doubt():
                raise Error(f"{problem}, or else call close() and warm up again")
            if doubt is not self._compare:  # nothing announces a write on the host
                self.doubts.remove(doubt)

    def note_replacement(self, module: torch.nn.Module, name: str, old: Any) -> None:
        if used := {t.data_ptr() for t in _tensors_of(old) if storage_of(t) in self._watched}:
            self.doubts.append(functools.partial(_replaced, weakref.ref(module), name, used))

    def _watch(self, read: Read) -> None:
        def freed() -> str:
            return f"{read.description} that the graphs use was freed or assigned anew: {_IN_PLACE}"

        doubts, storage = self.doubts, read.storage()
        if storage is None:
            doubts.append(freed)
        elif storage not in self._watched:
            self._watched[storage] = storage.data_ptr()
            self._alarms.append(weakref.ref(storage, lambda _: doubts.append(freed)))


def _contents(read: Read) -> bytes:
    storage = read.storage()
    if storage is None or storage.nbytes() < read.frozen.stop:
        return b""
    return ctypes.string_at(storage.data_ptr() + read.frozen.start, len(read.frozen))


def _changed_on_host(frozen: dict[Read, bytes]) -> str | None:
    for read, contents in frozen.items():
        if _contents(read) != contents:
            problem = "on the host has changed, whose value the graphs have frozen"
            return f"{read.description} {problem}: keep it on the GPU"
    return None


def _replaced(owner: "weakref.ref[torch.nn.Module]", name: str, used: set[int]) -> str | None:
    """It may have been put back since, or replaced by something that holds the same tensors."""
    module = owner()
    if module is None or used <= {t.data_ptr() for t in _tensors_of(_member(module, name))}:
        return None
    return f"{type(module).__name__}.{name}, which the graphs use, was assigned anew: {_IN_PLACE}"


def _member(module: torch.nn.Module, name: str) -> Any:
    tables = (vars(module).get(table, {}) for table in ("_parameters", "_buffers", "_modules"))
    return next((table[name] for table in tables if name in table), None)


def _tensors_of(member: Any) -> list[torch.Tensor]:
    is_module = isinstance(member, torch.nn.Module)
    tensors = [*member.parameters(), *member.buffers()] if is_module else [member]
    return [tensor for tensor in tensors if storage_of(tensor) is not None]


def _before_assignment(module: torch.nn.Module, name: str, new: Any) -> None:
    if torch.compiler.is_compiling() or (old := _member(module, name)) is None or old is new:
        return
    for reference in list(_open):
        if dependencies := reference():
            dependencies.note_replacement(module, name, old)


@functools.cache
def _watch_modules() -> None:
    """For a replaced weight that something else keeps alive, such as a state dict."""
    modules.register_module_parameter_registration_hook(_before_assignment)
    modules.register_module_buffer_registration_hook(_before_assignment)
    modules.register_module_module_registration_hook(_before_assignment)
