"""Tuning real kernels."""

import importlib
import time

import pytest

import jitney

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("empty_cache")]

CODE = """
template <class T, int kThreads, int kNaps>
__global__ void add(T* sum, int* count, const T* x, int n) {
  static_assert(kThreads != 13);
  for (int i = 0; i < kNaps; ++i) __nanosleep(2000);
  const int i = blockIdx.x * kThreads + threadIdx.x;
  if (i < n) sum[i] += x[i];
  if (i == 0) ++*count;
}"""


def launch(kernel, total, count, x, threads, naps):
    kernel.launch(total, count, x, len(x), grid=len(x) // threads, block=threads)


def tuned_add(threads=(128, 256), naps=(40, 0), launch=launch, scratch="count"):
    family = jitney.KernelFamily(CODE, "add<{T}, {threads}, {naps}>")
    candidates = {"threads": threads, "naps": naps}
    return jitney.TunedFamily(
        family, candidates, launch, outputs="total", scratch=scratch, sizes="n"
    )


def tensors(n=4096):
    count = torch.zeros(1, dtype=torch.int32, device="cuda")
    return torch.ones(n, device="cuda"), count, torch.arange(n, device="cuda").float()


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_the_fastest_runs_once_after_the_streams_earlier_work(on_side_stream):
    tuned = tuned_add(threads=(13, 2048, 128, 256))
    with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else None):
        total, count, x = tensors()
        torch.cuda._sleep(100_000_000)
        total.fill_(3)
        tuned(total, count, x, T=x.dtype, n=len(x))
        assert torch.equal(total, x + 3)
        assert count.item() == 1
    report = tuned.report(T=x.dtype, n=len(x))
    assert report["choice"]["naps"] == 0
    assert ["skipped" in one for one in report["candidates"]] == [True] * 4 + [False] * 4


def test_the_hosts_time_does_not_count():
    def slow_launch(kernel, total, count, x, threads, naps):
        if naps == 0:
            time.sleep(0.0003)
        launch(kernel, total, count, x, threads, naps)

    tuned = tuned_add(threads=128, launch=slow_launch)
    tuned(*tensors(), T="float", n=0)
    assert tuned.find(T="float", n=0).values["naps"] == 0


def test_a_wrong_candidate_and_an_unnamed_write_are_errors_that_leave_no_trace():
    total, count, x = tensors(4096 + 128)  # the grid of 256 threads misses the end
    with pytest.raises(
        ValueError, match=r"element 4096 of total is 4097 with threads=128.* 1 with"
    ):
        tuned_add()(total, count, x, T=x.dtype, n=len(x))
    with pytest.raises(ValueError, match=r"may write to arguments\[1\]"):
        tuned_add(scratch=())(total, count, x, T=x.dtype, n=len(x))
    assert torch.equal(total, torch.ones_like(x))
    assert count.item() == 0


def test_a_graph_and_torch_compile_take_a_stored_choice():
    importlib.import_module("jitney.torch")
    total, count, x = tensors()
    tuned_add()(total, count, x, T=x.dtype, n=len(x))
    tuned, graph = tuned_add(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(jitney.NotCachedError, match="a capture cannot tune"):
            tuned(total, count, x, T=x.dtype, n=1)
        tuned(total, count, x, T=x.dtype, n=len(x))
    graph.replay()

    @torch.compile(backend="aot_eager", fullgraph=True)
    def step(total, count, x):
        tuned(total, count, x, T=x.dtype, n=len(x))

    step(total, count, x)
    assert torch.equal(total, 3 * x + 1)
    assert count.item() == 3
