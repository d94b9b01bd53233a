"""Runs a step function for PyTorch to warm up and capture."""

import collections
import contextlib
import gc
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import torch

from jitney._errors import Error
from jitney._graphs.host_draws import HostDraws
from jitney._graphs.memory import graph_memory
from jitney._graphs.outputs import ROOT
from jitney._graphs.random import Draws
from jitney._graphs.reads import Survivors
from jitney._graphs.trees import Path, is_array, leaves_of
from jitney._graphs.undo import UndoLog
from jitney._graphs.watch import Observer, watching

_Result = TypeVar("_Result")

# Before PyTorch 2.8 a graph's handle is out of reach.
_HAS_RAW_GRAPHS = hasattr(torch.cuda.CUDAGraph, "raw_cuda_graph")

# A capture takes over the device's default generator, so threads must take turns.
_turns: dict[int, threading.RLock] = {}

# PyTorch keeps a cuBLAS workspace for good for each stream. Executors that are open need their own,
# as their graphs may run at the same time, but a new one can inherit that of one that has closed.
_spare_streams: dict[int, collections.deque[torch.cuda.Stream]] = {}


class Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    raw_graph: int | None  # None if PyTorch must replay it
    output: Any


class Capturer:
    """Holds what an executor's graphs share: a stream, a memory pool, and the mode they run in."""

    def __init__(self, device: torch.device, stream: torch.cuda.Stream | None) -> None:
        self.memory = graph_memory(device)
        self.on_device = torch.empty(1, device=device)  # tells the binding the current stream
        self.survivors = Survivors()
        self._device = device
        self._in_inference_mode = torch.is_inference_mode_enabled()
        self._stream = self._borrow_stream() if stream is None else stream

    def mode(self) -> contextlib.AbstractContextManager[Any]:
        if self._in_inference_mode or torch.is_inference_mode_enabled():
            return torch.inference_mode()
        return torch.no_grad()

    def synchronize(self) -> None:
        """Waits for one stream, as a wait for the device would break another thread's capture."""
        torch.cuda.current_stream(self._device).synchronize()

    def free_cached_memory(self) -> None:
        """Memory that PyTorch has cached for one stream or pool is of no use to another."""
        with self._turn():
            torch.cuda.empty_cache()

    def warm_up(self, step: Callable[[], Any], runs: int) -> dict[Path, tuple[int, ...]]:
        """Returns the shapes of the outputs, and leaves the model's small tensors as they were."""

        def observe() -> dict[Path, tuple[int, ...]]:
            with _no_cached_casts(), watching(self.survivors):
                outputs = leaves_of(step(), is_array, ROOT)
            self.survivors.note_outputs(outputs.values())
            self.memory.note_warm_up(outputs.values())
            return {path: tuple(output.shape) for path, output in outputs.items()}

        with self._turn():
            self.memory.prepare_warm_up()
            if runs == 0 and self.memory.needs_warm_up:  # a capture shows as much, and runs nothing
                with self._recording(_new_graph(), pool=None):
                    return observe()
            return _run_and_undo(observe, runs, UndoLog(self._device)) if runs else {}

    def capture(
        self,
        step: Callable[[], Any],
        observer: Observer,
        keep: Callable[[Any], Any],
        generators: Sequence[torch.Generator],
    ) -> Captured:
        """`keep` turns the step's output into what outlives the capture."""
        with self._turn(), torch.cuda.nvtx.range("jitney capture"):
            graph = _new_graph()
            draws = Draws(graph, generators)
            with self._recording(graph, self.memory.pool), draws:
                output = keep(self._run_for_capture(step, observer))
            if _HAS_RAW_GRAPHS and not draws.are_possible():
                return Captured(graph, graph.raw_cuda_graph(), output)
            if _HAS_RAW_GRAPHS:
                graph.instantiate()  # or the first step would
            return Captured(graph, None, output)

    def _run_for_capture(self, step: Callable[[], Any], observer: Observer) -> Any:
        on_host = HostDraws()
        with _no_cached_casts(), watching(observer, on_host), on_host:
            return step()

    def _borrow_stream(self) -> torch.cuda.Stream:
        spares = _spare_streams.setdefault(self._device.index, collections.deque())
        try:
            stream = spares.pop()
        except IndexError:
            stream = torch.cuda.Stream(self._device)
        weakref.finalize(self, spares.append, stream)
        return stream

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        lock = _turns.setdefault(self._device.index, threading.RLock())
        with lock, torch.cuda.device(self._device), self.mode():
            main = torch.cuda.current_stream()
            self._stream.wait_stream(main)
            try:
                with torch.cuda.stream(self._stream):
                    yield
            except Exception as error:
                _explain_nested_graphs(error)
                raise
            finally:
                main.wait_stream(self._stream)

    @contextlib.contextmanager
    def _recording(self, graph: torch.cuda.CUDAGraph, pool: Any) -> Iterator[None]:
        with _no_garbage_collection():
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                yield
            except BaseException as error:
                self.memory.abandon_capture(error)
                with contextlib.suppress(RuntimeError):  # the first error is the one to report
                    _end_capture(graph, pool)
                raise
            _end_capture(graph, pool)


def _run_and_undo(run: Callable[[], _Result], runs: int, log: UndoLog) -> _Result:
    def logged() -> _Result:
        with log.run():
            return run()

    for _ in range(runs):
        result = logged()
    # Only a second run tells set-up from what every step writes. Ranks must all run alike.
    has_ranks = torch.distributed.is_available() and torch.distributed.is_initialized()
    if runs == 1 and (log or has_ranks):
        result = logged()
    log.undo()
    return result


def _new_graph() -> torch.cuda.CUDAGraph:
    return torch.cuda.CUDAGraph(keep_graph=True) if _HAS_RAW_GRAPHS else torch.cuda.CUDAGraph()


def _explain_nested_graphs(error: BaseException) -> None:
    modules = (
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    )
    if "torch._inductor.cudagraph_trees" in modules:
        advice = "compile it in the default mode, or in 'max-autotune-no-cudagraphs'"
        raise Error(f"the step is compiled to capture graphs of its own: {advice}") from error


def _end_capture(graph: torch.cuda.CUDAGraph, pool: Any) -> None:
    try:
        graph.capture_end()
    except RuntimeError:
        # PyTorch leaves its allocator and its generator in capture mode when a capture was
        # invalidated. Ending the one and completing another capture brings both back.
        with contextlib.suppress(RuntimeError, AttributeError, TypeError):
            torch._C._cuda_endAllocateToPool(torch.cuda.current_device(), pool)
            spare = torch.cuda.CUDAGraph()
            spare.capture_begin(capture_error_mode="thread_local")
            torch.zeros(1, device="cuda")
            spare.capture_end()
        raise


@contextlib.contextmanager
def _no_cached_casts() -> Iterator[None]:
    """A graph must cast the weights itself. The step's own autocast may turn the cache back on."""
    was_enabled = torch.is_autocast_cache_enabled()
    torch.set_autocast_cache_enabled(False)
    torch.clear_autocast_cache()
    try:
        yield
    finally:
        torch.clear_autocast_cache()
        torch.set_autocast_cache_enabled(was_enabled)


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Collecting a dead graph or executor in the middle of a capture would invalidate it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
