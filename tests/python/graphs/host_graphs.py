"""Stands in for PyTorch's graphs, so that executors run on the emulator, with tensors on the host.

As in a real graph, the outputs stay where they are, and a replay overwrites them.
"""

import ctypes

import numpy
import torch

from jitney._graphs import capture
from jitney._graphs.memory import GraphMemory
from jitney._graphs.reads import Survivors
from jitney._graphs.trees import flatten, is_array
from jitney._graphs.undo import UndoLog


class Graph:
    def __init__(self, step, output, mode):
        self.step, self.output, self.mode = step, output, mode

    def replay(self):
        with self.mode():
            static, new = (flatten(value, is_array)[0] for value in (self.output, self.step()))
            for path, tensor in static.items():
                tensor.copy_(new[path].clone())


class Capturer(capture.Capturer):
    def __init__(self, device, stream):
        self.memory, self.on_device = GraphMemory.__new__(GraphMemory), numpy.zeros(1)
        self.survivors, self._device = Survivors(), device
        self._in_inference_mode = torch.is_inference_mode_enabled()

    def _turn(self):
        return self.mode()

    def synchronize(self):
        pass

    def capture(self, step, observer, keep, generators):
        log = UndoLog(self._device)  # as a capture runs no kernel
        with log.run():
            output = self._run_for_capture(step, observer)
        log.undo()
        return capture.Captured(Graph(step, output, self.mode), None, keep(output))


def view_of_memory(address, size, device, owner):
    return torch.frombuffer((ctypes.c_uint8 * size).from_address(address), dtype=torch.uint8)


def install(monkeypatch):
    monkeypatch.setattr("jitney._graphs.gpu.Capturer", Capturer)
    monkeypatch.setattr("jitney._graphs.gpu.view_of_memory", view_of_memory)
    monkeypatch.setattr("jitney._graphs.gpu.find_gpu", lambda _: torch.device("cpu"))
    monkeypatch.setattr("jitney._graphs.presets.samples._is_on_gpu", torch.is_tensor)
    for preset in "runner", "scheduler":
        monkeypatch.setattr(f"jitney._graphs.presets.{preset}.cuda_is_available", lambda: True)
