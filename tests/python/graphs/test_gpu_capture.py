"""What only real graphs can show: their memory, random numbers, threads and priorities."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import jitney

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu

MIB = 1 << 20
IDS = jitney.Input([jitney.TOKENS], torch.int64, pad=0)


def warm(step, generators=(), **options):
    executor = jitney.Executor(lambda frame: step(frame.inputs), IDS, **{"max_batch": 8, **options})
    executor.warmup(generators=generators)
    return executor


def reserved():
    torch.cuda.empty_cache()
    return torch.cuda.memory_reserved()


@pytest.mark.parametrize("on_first_use", [False, True])
@pytest.mark.parametrize("is_output", [False, True])
def test_all_buckets_fit_in_the_top_ones_memory_from_the_warm_up_on(is_output, on_first_use):
    def step(frame):
        rows = frame.inputs[:, None] * weights  # 256 MiB in the top bucket
        return {"rows": rows[:, 1:]} if is_output else {"rows": rows[:, :1] + 0}

    weights = torch.ones(1, MIB // 4, device="cuda")
    before = reserved()
    torch.cuda.reset_peak_memory_stats()
    with jitney.Executor(step, IDS, max_batch=256, capture_on_first_use=on_first_use) as executor:
        executor.warmup([] if on_first_use else [0, 1])
        for tokens in executor.buckets:
            rows = executor.step(range(tokens), copy=False)["rows"]
            assert rows[:, -1].tolist() == list(range(tokens))
    assert 256 * MIB <= torch.cuda.max_memory_reserved() - before <= 1.25 * 256 * MIB


def test_memory_does_not_grow_over_100_captures():
    weights, used = torch.ones(64, 64, device="cuda"), []
    for _ in range(100):
        with warm(lambda ids: weights[ids] @ weights, max_batch=2) as executor:
            assert executor.step([1]).eq(64).all()
        used.append(reserved())
    assert used[-1] == used[0]


def test_open_executors_capture_on_streams_of_their_own_and_so_share_no_workspace():
    streams = set()
    executors = [
        warm(lambda ids: streams.add(torch.cuda.current_stream()) or ids + 1) for _ in "ab"
    ]
    assert len(streams) == len(executors)


def test_an_output_outlives_its_executor_and_then_frees_its_memory():
    warm(torch.neg).close()  # which leaves a stream, with its workspace
    before = reserved()
    with warm(lambda ids: ids[:, None].repeat(1, MIB)) as executor:
        output = executor.step([7], copy=False)
    assert reserved() >= before + 64 * MIB
    torch.zeros(8, MIB, dtype=torch.int64, device="cuda")
    assert output.eq(7).all()
    del output
    assert reserved() == before


def noise(generator=None):
    return lambda ids: torch.rand(len(ids), 8, device="cuda", generator=generator)


def test_a_generator_that_is_named_draws_what_it_would_eagerly():
    generator = torch.Generator("cuda")
    executor = warm(noise(generator), generators=[generator])
    generator.manual_seed(1)
    replayed = [executor.step([0] * 4) for _ in range(2)]
    generator.manual_seed(1)
    assert all(torch.equal(draw, noise(generator)([0] * 4)) for draw in replayed)


def test_a_generator_that_is_not_named_is_refused_or_draws_new_numbers():
    try:
        executor, outcome = warm(noise(torch.Generator("cuda"))), None
    except jitney.Error as error:
        outcome = str(error)
    if outcome:
        assert "warmup(generators=" in outcome
    else:
        assert not torch.equal(executor.step([0]), executor.step([0]))
    with pytest.raises(ValueError, match="generators: expected generators on the GPU"):
        warm(noise(), generators=[torch.Generator()])


def test_a_draw_that_no_warm_up_showed_is_new_in_each_step():
    def step(ids):
        is_capturing = torch.cuda.is_current_stream_capturing()
        return noise()(ids) if is_capturing else torch.zeros(len(ids), 8, device="cuda")

    executor = warm(step)
    assert not torch.equal(executor.step([0]), executor.step([0]))


def test_a_copy_is_made_before_a_step_on_another_stream():
    ones = torch.ones(16 * MIB, device="cuda")
    executor = warm(lambda ids: ids[:, None] * ones, max_batch=2)
    batches = torch.tensor([[1, 1], [2, 2]], device="cuda")
    streams = torch.cuda.Stream(), torch.cuda.Stream(priority=-1)
    for _ in range(5):
        torch.cuda.synchronize()
        outputs = []
        for stream, ids in zip(streams, batches, strict=True):
            with torch.cuda.stream(stream):
                outputs.append(executor.step(ids))
        torch.cuda.synchronize()
        assert outputs[0].eq(1).all()


def test_the_executor_itself_replays_a_graph_that_draws_nothing(monkeypatch):
    executor = warm(lambda ids: ids + 1)
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", None)
    assert executor.step([1]).tolist() == [2]


def test_threads_warm_up_side_by_side_and_meet_in_their_hooks():
    def slow(ids):
        time.sleep(0.005)
        return ids + torch.rand(len(ids), device="cuda").long()

    barrier = threading.Barrier(2, timeout=60)
    with ThreadPoolExecutor(3) as threads:
        hooks = [lambda *_: barrier.wait()] * 2 + [None]
        executors = [*threads.map(lambda hook: warm(slow, max_batch=64, hook=hook), hooks)]
    assert [executor.step([1, 2, 3]).tolist() for executor in executors] == [[1, 2, 3]] * 3


UNDER_MALLOC_ASYNC = """
import contextlib, torch, jitney
from test_gpu_capture import warm

state = torch.zeros(8, device="cuda")
with warm(lambda ids: (ids * 2 + 1, state[: len(ids)], ids.repeat(2, 1).T)) as executor:
    executor.step([9] * 8)
    odd, rows, pairs = executor.step([1, 2, 3])
assert (odd.tolist(), pairs[2].tolist(), rows.data_ptr()) == ([3, 5, 7], [3, 3], state.data_ptr())

with jitney.SparsityScheduler(64, 2) as scheduler:
    scheduler.warmup(lambda x: x["x"] + 1, lambda n: {"x": torch.ones(n).cuda()}, n_warmup=0)
    assert scheduler.replay(0, {}).eq(2).all()

def failing(ids):
    held = ids + 1
    return {False: held}[torch.cuda.is_current_stream_capturing()]

with contextlib.suppress(KeyError):
    warm(failing)
"""


def test_closing_works_under_the_asynchronous_allocator():
    variables = {**os.environ, "PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}
    command = [sys.executable, "-c", UNDER_MALLOC_ASYNC]
    result = subprocess.run(
        command, env=variables, cwd=os.path.dirname(__file__), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


# Each block takes a multiprocessor for a millisecond, so only an urgent kernel gets in between.
QUEUE = """
__global__ void queue(int* started) {
  if (threadIdx.x == 0) atomicAdd(started, 1);
  for (const long long end = clock64() + 2000000; clock64() < end;) {}
}"""


@pytest.mark.parametrize("urgent_in", ["capture", "launch", "neither"])
def test_a_step_overtakes_other_work_if_its_stream_had_priority(urgent_in):
    blocks = 200 * torch.cuda.get_device_properties().multi_processor_count
    started = torch.zeros(1, dtype=torch.int32, device="cuda")
    kernel = jitney.Kernel(QUEUE, "queue")
    capture, launch, other = (
        torch.cuda.Stream(priority=-1 if use == urgent_in else 0)
        for use in ("capture", "launch", "other")
    )
    executor = warm(lambda ids: ids + started, capture_stream=capture)
    ids = torch.zeros(1, dtype=torch.int64, device="cuda")
    executor.step(ids)
    torch.cuda.synchronize()

    kernel.launch(started, grid=blocks, block=1024, stream=other)
    with torch.cuda.stream(launch):
        seen = executor.step(ids).item()
    torch.cuda.synchronize()
    assert (seen < blocks / 2) == (urgent_in != "neither")
