"""Times an engine's decode steps, from inside its process. Every `yield` waits for one step."""

import random
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from statistics import mean
from typing import Any, TypeVar
from unittest import mock

import torch
from torch import Tensor

from tools.engine_check import weights
from tools.engine_check.models import PAGE, VOCABULARY
from tools.engine_check.runs import Result, Run
from tools.engine_check.sides import Sides, what_ran

T = TypeVar("T")
Stepping = Generator[None, None, T]

MISSES = 274  # of a request's 2,048 selected tokens, as is typical of a model
TURNS, STEPS_IN_A_TURN = 6, 16


@dataclass
class Engine:
    model: Any
    tags: Callable[[int], Tensor]  # of a layer's slots
    batch_size: Callable[[], int]
    end_all_but: Callable[[int], None]


def prompts_of(run: Run) -> list[list[int]]:
    """Their lengths differ, so that the requests take new pages in different steps."""
    dice = random.Random(1)
    lengths = [run.context - 37 * number % PAGE for number in range(run.batch)]
    return [dice.choices(range(2, VOCABULARY), k=length) for length in lengths]


def measure(run: Run, engine: Engine, sides: Sides) -> Stepping[None]:
    while engine.batch_size() < run.batch:
        yield
    if run.side != "resident":
        yield from _calibrate(engine)
    torch.cuda.synchronize()
    run.wait_to_be_alone()

    batches = {}
    for size in run.batch_sizes:
        engine.end_all_but(size)
        yield from _steps(16)
        batches[size] = yield from _take_turns(run, engine, sides)
        if engine.batch_size() != size:
            raise RuntimeError(f"expected a batch of {size}, got {engine.batch_size()}")
    sides.use(run.side)
    run.save({"gpu": torch.cuda.get_device_name(), "batches": batches, **what_ran(run)})
    engine.end_all_but(0)


def _steps(count: int) -> Iterator[None]:
    for _ in range(count):
        yield


def _calibrate(engine: Engine) -> Stepping[None]:
    for _ in range(8):
        yield from _steps(9)
        misses = yield from _count_misses(engine)
        for layer, indexer in weights.indexers_of(engine.model).items():
            weights.steady(indexer, min(max(misses[layer] / MISSES, 0.25), 4) ** 0.4)
        torch.cuda.synchronize()


def _count_misses(engine: Engine) -> Stepping[dict[int, float]]:
    """Of a request in each layer that selects: the tags that one step changes."""
    torch.cuda.synchronize()
    before = {layer: engine.tags(layer).clone() for layer in weights.indexers_of(engine.model)}
    torch.cuda.synchronize()
    yield
    torch.cuda.synchronize()
    size = engine.batch_size()
    return {layer: int((engine.tags(layer) != old).sum()) / size for layer, old in before.items()}


def _take_turns(run: Run, engine: Engine, sides: Sides) -> Stepping[Result]:
    """In the order ABBA, so that a drift favours neither."""
    cells: Result = {side: {"step": [], "graph": [], "misses": []} for side in sides.names}
    for turn in range(TURNS):
        for side in sides.names[:: -1 if turn % 2 else 1]:
            sides.use(side)
            yield from _steps(3)  # which refill the engine's pipeline
            step, graph = yield from _time_a_turn()
            cells[side]["step"].append(step)
            cells[side]["graph"].append(graph)
            if run.side != "resident":
                cells[side]["misses"].append(mean((yield from _count_misses(engine)).values()))
    for side in sides.names if run.profile == engine.batch_size() else []:
        sides.use(side)
        yield from _steps(3)
        cells[side]["kernels"] = yield from _profile()
    return cells


def _time_a_turn() -> Stepping[tuple[float, float]]:
    """The mean ms from one step to the next, and of the GPU's time in the model's graph."""
    own_replay, marks = torch.cuda.CUDAGraph.replay, []

    def replay(graph: torch.cuda.CUDAGraph) -> None:
        begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        begin.record()
        own_replay(graph)
        end.record()
        marks.append((begin, end))

    with mock.patch.object(torch.cuda.CUDAGraph, "replay", replay):
        start = time.perf_counter()
        yield from _steps(STEPS_IN_A_TURN)
        elapsed = time.perf_counter() - start
    torch.cuda.synchronize()
    graphs = sum(begin.elapsed_time(end) for begin, end in marks)
    return 1e3 * elapsed / STEPS_IN_A_TURN, graphs / STEPS_IN_A_TURN


def _profile(steps: int = 4) -> Stepping[list[tuple[str, float, float]]]:
    """Each kernel's µs and launches in a step, the costliest first."""
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        yield from _steps(steps)
        torch.cuda.synchronize()
    times: Counter[str] = Counter()
    launches: Counter[str] = Counter()
    for event in profile.events():
        if event.device_type.name == "CUDA":
            times[event.name] += event.device_time
            launches[event.name] += 1
    return [(name, total / steps, launches[name] / steps) for name, total in times.most_common()]
