"""Times graphs on the GPU with a cold L2 cache, the rivals in turn."""

import functools
import statistics
from collections.abc import Callable, Mapping

import torch
from torch import Tensor

REPLAYS = 7
ROUNDS = 3

Work = Callable[[], object]


@functools.cache
def _flush_buffer() -> Tensor:
    """Larger than any L2 cache, and so slow to write that the host queues the rest meanwhile."""
    return torch.empty(512 << 20, dtype=torch.uint8, device="cuda")


def other_work() -> None:
    """A small ordinary kernel. In an engine no load follows another, whose launch it could hide."""
    _flush_buffer()[:1].add_(1)


def as_graph(work: Work) -> Work:
    other_work()  # which allocates on its first call
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        work()
        graph.capture_end()
    return graph.replay


def time_once(work: Work) -> float:
    """Microseconds."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    _flush_buffer().zero_()
    start.record()
    work()
    end.record()
    end.synchronize()
    return 1e3 * float(start.elapsed_time(end))


def best_medians(rivals: Mapping[str, Work], prepare: Work = lambda: None) -> dict[str, float]:
    """Microseconds for each rival. A busy host slows single rounds, so the best one counts."""

    def once(work: Work) -> float:
        prepare()
        return time_once(work)

    rounds = [
        {
            name: statistics.median(once(work) for _ in range(REPLAYS))
            for name, work in rivals.items()
        }
        for _ in range(ROUNDS)
    ]
    return {name: min(medians[name] for medians in rounds) for name in rivals}


def copy_rate(source: Tensor) -> float:
    """GB/s of a copy of these bytes to the GPU."""
    target = torch.empty_like(source, device="cuda")
    microseconds = best_medians({"copy": lambda: target.copy_(source, non_blocking=True)})["copy"]
    return source.nbytes / microseconds / 1e3
