"""Tunes RMSNorm over 24 candidates, beside Triton's autotuner. It needs Triton and `cc`."""

import functools
import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import jitney
from timer import as_graph, time_once

CODE = """
#include <cuda_bf16.h>

template <class T, int kWidth, int kThreads, int kItems>
__global__ void rms_norm(T* out, const T* x, const T* weight) {
  struct alignas(sizeof(T) * kItems) Pack { T items[kItems]; };
  const Pack* row = reinterpret_cast<const Pack*>(x + long{blockIdx.x} * kWidth);
  float squares = 0;
  for (int i = threadIdx.x; i < kWidth / kItems; i += kThreads) {
    const Pack pack = row[i];
    for (const T item : pack.items) squares += float(item) * float(item);
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) squares += __shfl_xor_sync(~0u, squares, lanes);
  __shared__ float of_warps[kThreads / 32];
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = squares;
  __syncthreads();
  squares = 0;
  for (const float part : of_warps) squares += part;
  const float scale = rsqrtf(squares / kWidth + 1e-6f);
  for (int i = threadIdx.x; i < kWidth / kItems; i += kThreads) {
    Pack pack = row[i];
    const Pack weights = reinterpret_cast<const Pack*>(weight)[i];
    for (int j = 0; j < kItems; ++j)
      pack.items[j] = float(pack.items[j]) * scale * float(weights.items[j]);
    reinterpret_cast<Pack*>(out + long{blockIdx.x} * kWidth)[i] = pack;
  }
}"""
ENTRY = "rms_norm<{T}, {width}, {threads}, {items}>"
THREADS, ITEMS = [32, 64, 128, 256, 512, 1024], [1, 2, 4, 8]  # later_process.c has these too
CANDIDATES = list(itertools.product(THREADS, ITEMS))
SHAPES = [(1024, 7168), (16, 7168), (256, 2048), (16384, 512), (4096, 4096)]
LONG_RUNS = 101


def _tensors(rows: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
    x = torch.randn(rows, width, dtype=torch.bfloat16, device="cuda")
    return torch.zeros_like(x), x, torch.randn_like(x[0])


def _launch(
    kernel: jitney.Kernel, out: Tensor, x: Tensor, weight: Tensor, threads: int, items: int
) -> None:
    kernel.launch(out, x, weight, grid=len(x), block=threads)


def _seconds(norm: Callable[[Tensor, Tensor, Tensor], object], rows: int, width: int) -> float:
    """For one call, whose result must be right."""
    out, x, weight = _tensors(rows, width)
    torch.cuda.synchronize()
    start = time.perf_counter()
    norm(out, x, weight)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    expected = torch.rms_norm(x.float(), [width], weight.float(), 1e-6)
    torch.testing.assert_close(out.float(), expected, rtol=0.02, atol=1e-3)
    return seconds


def _tritons_seconds(cache: Path) -> float:
    """Without its start-up, such as building its launcher, which one other kernel pays for."""
    os.environ["TRITON_CACHE_DIR"] = str(cache)
    from triton_norm import tune_and_launch

    _seconds(functools.partial(tune_and_launch, CANDIDATES[:1]), 16, 64)
    return _seconds(functools.partial(tune_and_launch, CANDIDATES), *SHAPES[0])


def _pick(family: jitney.KernelFamily, tuned: jitney.TunedFamily, rows: int, width: int) -> Any:
    """The choice beside the best of all candidates, each timed at length by another timer."""
    tensors = _tensors(rows, width)
    graphs = {
        one: as_graph(
            functools.partial(_launch, family(torch.bfloat16, width, *one).wait(), *tensors, *one)
        )
        for one in CANDIDATES
    }
    runs = [{one: time_once(graph) for one, graph in graphs.items()} for _ in range(LONG_RUNS)]
    times = {one: statistics.median(run[one] for run in runs) for one in CANDIDATES}
    values = tuned.report(T=torch.bfloat16, width=width, rows=rows)["choice"]
    picked, best = times[values["threads"], values["items"]], min(times.values())
    return {
        "choice": values,
        "picked (us)": round(picked, 2),
        "best (us)": round(best, 2),
        "median (us)": round(statistics.median(times.values()), 2),
        "above the best (%)": round(100 * (picked / best - 1), 2),
    }


def _later_process(folder: Path) -> Any:
    prefix, program, source = Path(jitney.get_prefix()), folder / "later", folder / "norm.cu"
    source.write_text(CODE)
    inputs = [Path(__file__).with_name("later_process.c"), prefix / "lib" / "libjitney.so.0"]
    options = ["-O2", f"-I{prefix / 'include'}", f"-Wl,-rpath,{prefix / 'lib'}"]
    subprocess.run(["cc", *options, *inputs, "-o", program], check=True)
    variables = {
        "JITNEY_CACHE_DIR": str(folder / "jitney"),
        "JITNEY_NVRTC": jitney.diagnose()["nvrtc"]["path"],
    }
    problems = [str(size) for rows, width in SHAPES for size in (width, rows)]
    output = subprocess.check_output([program, source, *problems], env=os.environ | variables)
    return json.loads(output)


def _find_microseconds(tuned: jitney.TunedFamily) -> float:
    rows, width = SHAPES[0]
    names = {"tuned": tuned, "dtype": torch.bfloat16}
    timer = timeit.Timer(f"tuned.find(T=dtype, width={width}, rows={rows})", globals=names)
    return 1e6 * statistics.median(timer.repeat(9, 20_000)) / 20_000


def measure() -> dict[str, Any]:
    """Both caches start empty. jitney's first call includes the start of NVRTC."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        jitney.configure(cache_dir=folder / "jitney")
        family = jitney.KernelFamily(CODE, ENTRY)
        candidates = {"threads": THREADS, "items": ITEMS}
        tuned = jitney.TunedFamily(family, candidates, _launch, outputs="out", sizes="rows")

        def norm(out: Tensor, x: Tensor, weight: Tensor) -> None:
            tuned(out, x, weight, T=x.dtype, width=x.shape[1], rows=len(x))

        report: dict[str, Any] = {}

        def note(label: str, value: object) -> None:
            report[label] = value
            print(f"{label}: {value}", flush=True)

        first_calls = [round(_seconds(norm, *shape), 3) for shape in SHAPES]
        note("first call (s)", first_calls[0])
        note("first calls of further shapes (s)", first_calls[1:])
        for rows, width in SHAPES:
            note(f"the pick for {rows} x {width}", _pick(family, tuned, rows, width))
        note("finding the choice in Python (us)", round(_find_microseconds(tuned), 3))
        later = _later_process(folder)
        note("finding the choice in C (us)", round(later["find"], 3))
        note("a later process's trials", later["trials"])
        note("a later process's compiles", later["statistics"]["compiled"])
        note("Triton's first call (s)", round(_tritons_seconds(folder / "triton"), 3))
    return report
