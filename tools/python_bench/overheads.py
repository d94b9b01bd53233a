"""What calls from Python cost the host, beside the driver's own cost and PyTorch's."""

import ctypes
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch

import jitney
from workload import HOT_BUFFER_SIZE, INDEX_PAGE_BYTES, TOP_K

CALLS = 200  # few enough that the driver's queue never fills
BATCHES = 51

# Through ctypes each launch would cost more than what is being measured.
_BARE_LOOP = """
typedef int Launch(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void*, void**, void**);
int launch_many(Launch* launch, void* function, void* stream, int count) {
  void* pointer = 0;
  void* arguments[] = {&pointer};
  int failed = 0;
  while (count--) failed |= launch(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, 0);
  return failed;
}
"""

Batch = Callable[[], None]  # makes CALLS calls


def bare_launches(kernel: jitney.Kernel) -> Batch:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "bare.so")
        command = ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", str(library)]
        subprocess.run(command, input=_BARE_LOOP, text=True, check=True)
        launch_many = ctypes.CDLL(str(library)).launch_many
    driver = ctypes.CDLL("libcuda.so.1")
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuModuleLoadData(ctypes.byref(module), kernel.cubin())
    driver.cuModuleGetFunction(ctypes.byref(function), module, kernel.info()["symbol"].encode())
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)

    def batch() -> None:
        if error := launch_many(driver.cuLaunchKernel, function, stream, CALLS):
            raise RuntimeError(f"cuLaunchKernel gave {error}")

    return batch


def _zeros(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    return torch.zeros(shape, dtype=dtype, device="cuda")


def _stores() -> Batch:
    key, cache = _zeros(torch.bfloat16, 8, 128), _zeros(torch.uint8, 4, INDEX_PAGE_BYTES)
    locations = torch.arange(8, device="cuda")

    def batch() -> None:
        for _ in range(CALLS):
            jitney.fused_store_index_k_cache(key, cache, locations)

    return batch


def _loads() -> Batch:
    slots, length = HOT_BUFFER_SIZE, 2 * HOT_BUFFER_SIZE
    tokens = torch.arange(TOP_K, dtype=torch.int32, device="cuda")[None]
    tags, lru = _zeros(torch.int32, 1, slots), _zeros(torch.int16, 1, slots)
    rows, lengths = _zeros(torch.int64, 1), _zeros(torch.int64, 1) + length
    jitney.admit_requests(rows, lengths, tags, lru)
    arguments = (
        tokens,
        tags,
        _zeros(torch.int64, 1, length),
        _zeros(torch.int32, 1, slots + 1),
        torch.zeros(1, 656, dtype=torch.uint8, pin_memory=True),
        _zeros(torch.uint8, 1, 656),
        torch.empty_like(tokens),
        rows,
        lengths,
        lru,
    )

    def batch() -> None:
        for _ in range(CALLS):
            jitney.load_cache_to_device_buffer_mla(*arguments, 656, TOP_K, slots)

    return batch


def _kernel_launches(kernel: jitney.Kernel) -> Batch:
    tensor = _zeros(torch.float32, 1)

    def batch() -> None:
        for _ in range(CALLS):
            kernel.launch(tensor, grid=1, block=32)

    return batch


def _sample(tokens: int) -> dict[str, torch.Tensor]:
    return {name: _zeros(torch.float32, tokens, 64) for name in "abcdef"}


def _forward(inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    return sum(inputs.values(), start=inputs["a"])


def _scheduler_replays(tokens: int, copy: bool) -> Batch:
    scheduler = jitney.SparsityScheduler(64, n_buckets=1)
    scheduler.warmup(_forward, _sample)
    inputs = _sample(tokens)

    def batch() -> None:
        for _ in range(CALLS):
            scheduler.replay(0, inputs, copy=copy)

    return batch


def _torch_replays() -> Batch:
    static, inputs, graph = _sample(64), _sample(64), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        _forward(static)

    def batch() -> None:
        for _ in range(CALLS // 4):  # seven entries of the queue each
            for name, tensor in inputs.items():
                static[name].copy_(tensor)
            graph.replay()

    return batch


def _decode_steps(copy: bool) -> Batch:
    runner = jitney.DecodeGraphRunner(lambda ids, positions, _: ids + positions, "cuda", 8)
    runner.warmup()
    ones = _zeros(torch.int32, 5) + 1
    indptr = torch.arange(6, dtype=torch.int32, device="cuda")
    metadata = jitney.StaticAttentionMetadata(ones, indptr, ones, ones)

    def batch() -> None:
        for _ in range(CALLS):
            runner.execute(ones, ones, metadata, copy=copy)

    return batch


def _executor_steps(copy: bool) -> Batch:
    inputs = dict.fromkeys("abcdef", jitney.Input([jitney.TOKENS, 64], torch.float32, pad=0))
    executor = jitney.Executor(lambda frame: _forward(frame.inputs), inputs, buckets=[32, 64])
    executor.warmup()
    values = _sample(50)

    def batch() -> None:
        for _ in range(CALLS):
            executor.step(values, copy=copy)

    return batch


def _import_milliseconds() -> float:
    code = "import time; t = time.perf_counter(); import jitney; print(time.perf_counter() - t)"
    runs = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(9))
    return 1e3 * statistics.median(map(float, runs))


def median_microseconds(batches: dict[str, tuple[Batch, int]]) -> dict[str, float]:
    """For one call of each batch, given with its number of calls. The batches take turns."""
    samples: dict[str, list[float]] = {name: [] for name in batches}
    shuffled = random.Random(0).sample  # since a batch's time depends on the one before it
    for _ in range(BATCHES):
        for name, (batch, calls) in shuffled(list(batches.items()), len(batches)):
            torch.cuda.synchronize()
            start = time.perf_counter()
            batch()
            samples[name].append(1e6 * (time.perf_counter() - start) / calls)
    return {f"{name} (us)": statistics.median(times) for name, times in samples.items()}


def measure() -> dict[str, float]:
    """The median host time of each kind of call, over batches that take turns."""
    kernel = jitney.Kernel("__global__ void empty(float*) {}", "empty")
    with torch.cuda.stream(torch.cuda.Stream()):
        batches = {
            "bare cuLaunchKernel, from C": (bare_launches(kernel), CALLS),
            "fused_store_index_k_cache": (_stores(), CALLS),
            "load_cache_to_device_buffer_mla": (_loads(), CALLS),
            "Kernel.launch": (_kernel_launches(kernel), CALLS),
            "PyTorch's copies and replay, 6 inputs": (_torch_replays(), CALLS // 4),
        }
        for copy in False, True:
            steps = {
                "SparsityScheduler.replay, 6 inputs": _scheduler_replays(64, copy),
                "SparsityScheduler.replay, 6 padded inputs": _scheduler_replays(50, copy),
                "Executor.step, 6 padded inputs": _executor_steps(copy),
                "DecodeGraphRunner.execute": _decode_steps(copy),
            }
            batches |= {f"{name}, copy={copy}": (step, CALLS) for name, step in steps.items()}
        report = median_microseconds(batches)

    report["import jitney (ms)"] = _import_milliseconds()
    for name, value in report.items():
        print(f"{value:8.2f}  {name}")
    return report
