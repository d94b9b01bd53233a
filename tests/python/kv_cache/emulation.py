"""Shows the library PyTorch's CPU tensors as the emulator's."""

import numpy
import torch

import devices
from jitney import _native


def emulate(monkeypatch, *other_ops):
    """Returns a function that pins a tensor."""
    emulator = devices.Emulator()
    pinned = set()

    def allocate(size, _):
        return torch.from_numpy(emulator.pin(numpy.zeros(size, numpy.uint8)))

    def pin(tensor):
        copy = torch.from_numpy(emulator.pin(tensor.numpy()))
        pinned.add(copy.data_ptr())
        return copy

    def is_on_the_host(tensor):
        return tensor.is_shared() or tensor.untyped_storage().data_ptr() in pinned

    def convert(value):
        if callable(value):
            return lambda *args: convert(value(*args))
        if not torch.is_tensor(value) or is_on_the_host(value):
            return value
        bits = value.view(torch.uint16) if value.dtype == torch.bfloat16 else value
        return devices.EmulatedTensor(bits.numpy())

    monkeypatch.setattr("jitney._kv_cache.memory.allocate", allocate)
    for name in *(name for name in vars(_native) if name.startswith("kv_")), *other_ops:
        op = getattr(_native, name)
        monkeypatch.setattr(_native, name, lambda *args, op=op: op(*map(convert, args)))
    return pin
