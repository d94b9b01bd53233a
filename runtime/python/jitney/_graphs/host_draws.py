"""Refuses a random draw on the host during a capture, which every replay would repeat.

Other threads, such as a data loader's, may draw meanwhile, so a changed state alone proves nothing.
"""

import pickle
import random
import sys
import threading
import traceback
from types import BuiltinMethodType, CodeType, FrameType, MethodType
from typing import Any

import torch
from torch._dynamo.eval_frame import skip_code

from jitney._errors import Error
from jitney._graphs.watch import Call, Observer


class HostDraws(Observer):
    """Sees PyTorch's draws as an observer, and the others as the profiler of its thread."""

    def __init__(self) -> None:
        self._source: str | None = None
        self._torch_state = b""
        self._states: dict[Any, object] = {}  # of the generators that this thread could reach
        self._inspected: set[CodeType] = set()
        self._numpy: Any = sys.modules.get("numpy.random")

    def __enter__(self) -> "HostDraws":
        self._is_profiling = sys.getprofile() is None
        if threading.active_count() == 1 or not self._is_profiling:
            self._note(random)
            self._note(self._numpy)
        if self._is_profiling:
            sys.setprofile(self._on_event)
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._is_profiling:
            sys.setprofile(None)
        for generator, state in self._states.items():
            if _state_of(generator) != state:
                self._source = "random" if generator is random else "NumPy"
        if self._source and error is None:
            raise Error(
                f"the step draws from {self._source} on the host, so every replay would repeat the "
                "numbers: draw them on the GPU, or make them an input"
            )

    def before(self, call: Call) -> None:
        self._torch_state = _torch_state_for(call)

    def after(self, call: Call, results: list[Any]) -> None:
        is_on_host = results and getattr(results[0], "is_cpu", False)
        if is_on_host and call.op and _torch_state_for(call) != self._torch_state:
            self._source = "PyTorch"

    def _on_event(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and isinstance(function.__self__, random.Random):
            self._note_draw(frame, function.__name__)
        elif event == "call" and self._numpy and frame.f_code not in self._inspected:
            self._note_names_in(frame)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _note_draw(self, frame: FrameType, method: str) -> None:
        callers = {caller.f_globals.get("__name__") for caller, _ in traceback.walk_stack(frame)}
        if method in ("random", "getrandbits") and "tempfile" not in callers:  # as compilers do
            self._source = "random"

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _note_names_in(self, frame: FrameType) -> None:
        """NumPy's calls are hidden from a profiler, so this finds the generators that it names."""
        self._inspected.add(frame.f_code)
        names, own = frame.f_code.co_names, frame.f_locals
        values: list[Any] = [*own.values(), *map(frame.f_globals.get, names)]
        keys = [*names, *(word for word in frame.f_code.co_consts if isinstance(word, str))]
        for holder in list(values):
            values += map((holder if type(holder) is dict else _attributes_of(holder)).get, keys)
        for value in values:
            is_method = type(value) in (MethodType, BuiltinMethodType)
            owner = value.__self__ if is_method else value
            if owner is self._numpy or type(owner) in (
                self._numpy.Generator,
                self._numpy.RandomState,
            ):
                self._note(owner)

    def _note(self, generator: Any) -> None:
        if generator is not None and generator not in self._states:
            self._states[generator] = _state_of(generator)


skip_code(HostDraws._on_event.__code__)  # which also runs within compiled functions


def _attributes_of(value: object) -> dict[str, Any]:
    """Runs none of its code, as it may be half made."""
    try:
        attributes: dict[str, Any] = object.__getattribute__(value, "__dict__")
        return attributes
    except AttributeError:
        return {}


def _state_of(generator: Any) -> object:
    if generator is random:
        return random.getstate()
    is_legacy = hasattr(generator, "get_state")
    state = generator.get_state(legacy=False) if is_legacy else generator.bit_generator.state
    return pickle.dumps(state)


def _torch_state_for(call: Call) -> bytes:
    """Empty unless the op may draw from a generator on the host."""
    if torch.Tag.nondeterministic_seeded not in getattr(call.op, "tags", ()):
        return b""
    given = (value for value in call.arguments if isinstance(value, torch.Generator))
    generator = next(given, torch.default_generator)
    return bytes(generator.get_state().tolist()) if generator.device.type == "cpu" else b""
