"""Lets PyTorch capture a graph for each bucket, and hands the graphs to an executor."""

import contextlib
import gc
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from jitney import _native

# Before PyTorch 2.8 a graph's handle is out of reach.
_HAS_RAW_GRAPHS = hasattr(torch.cuda.CUDAGraph, "raw_cuda_graph")


class Bucket(NamedTuple):
    size: int
    inputs: Sequence[torch.Tensor | None]  # in the order of the executor's declarations
    forward: Callable[[], Any]


def capture(
    executor: object, buckets: Sequence[Bucket], device: torch.device, warmup_runs: int
) -> dict[int, Any]:
    """Returns each bucket's static output. The graphs share one memory pool."""
    largest_first = sorted(buckets, key=lambda bucket: bucket.size, reverse=True)
    outputs = {}
    with _side_stream(device), torch.no_grad(), _no_autocast_cache():
        # All run before any is captured, since a small one may grow a workspace that all use.
        may_sample = [_warm_up(bucket.forward, warmup_runs) for bucket in largest_first]
        torch.cuda.synchronize()

        pool = torch.cuda.graph_pool_handle()
        with _no_garbage_collection():
            for bucket, samples in zip(largest_first, may_sample, strict=True):
                # Only PyTorch's own replay advances its random-number generator.
                raw = _HAS_RAW_GRAPHS and not samples
                graph = torch.cuda.CUDAGraph(keep_graph=True) if raw else torch.cuda.CUDAGraph()
                outputs[bucket.size] = _record(graph, bucket.forward, pool)
                handle = graph.raw_cuda_graph() if raw else None
                _native.executor_adopt(executor, bucket.size, bucket.inputs, graph, handle)
    return outputs


def _warm_up(forward: Callable[[], Any], runs: int) -> bool:
    """Returns whether `forward` may draw random numbers, which only a run can rule out."""
    generator = torch.cuda.default_generators[torch.cuda.current_device()]
    offset = generator.get_offset()
    for _ in range(runs):
        forward()
    return runs == 0 or generator.get_offset() != offset


def _record(graph: torch.cuda.CUDAGraph, forward: Callable[[], Any], pool: Any) -> Any:
    graph.capture_begin(pool, capture_error_mode="thread_local")
    try:
        output = forward()
    except BaseException:
        with contextlib.suppress(RuntimeError):  # the first error is the one to report
            _end_capture(graph, pool)
        raise
    _end_capture(graph, pool)
    return output


def _end_capture(graph: torch.cuda.CUDAGraph, pool: Any) -> None:
    try:
        graph.capture_end()
    except RuntimeError:
        # PyTorch leaves its allocator and its generator in capture mode when a capture was
        # invalidated. Ending the one and completing another capture brings both back.
        with contextlib.suppress(RuntimeError, AttributeError):
            torch._C._cuda_endAllocateToPool(torch.cuda.current_device(), pool)
            spare = torch.cuda.CUDAGraph()
            spare.capture_begin(capture_error_mode="thread_local")
            torch.zeros(1, device="cuda")
            spare.capture_end()
        raise


@contextlib.contextmanager
def _side_stream(device: torch.device) -> Iterator[None]:
    with torch.cuda.device(device):
        main, side = torch.cuda.current_stream(), torch.cuda.Stream()
        side.wait_stream(main)
        try:
            with torch.cuda.stream(side):
                yield
        finally:
            main.wait_stream(side)


@contextlib.contextmanager
def _no_autocast_cache() -> Iterator[None]:
    """A graph would read the cached casts of the weights, which are freed when autocast ends."""
    was_enabled = torch.is_autocast_cache_enabled()
    torch.set_autocast_cache_enabled(False)
    try:
        yield
    finally:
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
