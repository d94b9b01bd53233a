"""The ops and users' kernels inside PyTorch and CuPy: views, streams, graphs, torch.compile."""

import pytest

import devices
import jitney
from test_ops import load_example

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu

PAGE = 64


def gpu(values, dtype=torch.int32):
    return torch.tensor(values, dtype=dtype, device="cuda")


def zeros(*shape, dtype=torch.uint8):
    return torch.zeros(shape, dtype=dtype, device="cuda")


def expected_index_cache(key, locations, pages):
    key = key.cpu().float()  # only there is a division by a constant a true one
    scales = key.abs().amax(1, keepdim=True).clamp(min=1e-4) / 448
    values = (key * (1 / scales)).to(torch.float8_e4m3fn).view(torch.uint8).cuda()
    cache = zeros(pages, 132 * PAGE)
    page, place = locations // PAGE, locations % PAGE
    cache[:, : 128 * PAGE].view(pages, PAGE, 128)[page, place] = values
    cache[:, 128 * PAGE :].view(torch.float32)[page, place] = scales[:, 0].cuda()
    return cache


KEYS = {
    "dense": lambda key: key,
    "three axes": lambda key: key.view(10, 10, 128),
    "rows with gaps": lambda key: torch.cat([key, key], 1)[:, :128],
    "transposed": lambda key: key.T.contiguous().T,
    "misaligned": lambda key: torch.cat([key[0, :1], key.flatten()])[1:].view(-1, 128),
    "fp32 with a gradient": lambda key: key.float().requires_grad_(),
}


@pytest.mark.parametrize("form", KEYS)
def test_store_takes_any_form_of_key(form):
    key = torch.randn(100, 128, device="cuda").bfloat16()
    locations = torch.randperm(4 * PAGE, device="cuda")[:200:2]
    cache = zeros(4, 132 * PAGE)
    jitney.fused_store_index_k_cache(KEYS[form](key), cache, locations)
    assert torch.equal(cache, expected_index_cache(key, locations, 4))


def test_can_use_loads_the_kernel(empty_cache):
    assert jitney.can_use_nsa_fused_store(torch.float16, torch.int32, 16) is True
    compiled = jitney.statistics()["compiled"]
    key = zeros(1, 128, dtype=torch.float16)
    jitney.fused_store_index_k_cache(key, zeros(1, 132 * 16), gpu([0]), 16)
    assert jitney.statistics()["compiled"] == compiled > 0


def test_ops_run_on_the_current_stream():
    key, cache, locations = zeros(1, 128, dtype=torch.bfloat16), zeros(1, 132 * PAGE), gpu([3])
    jitney.fused_store_index_k_cache(key, cache, locations)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        key.fill_(2)
        jitney.fused_store_index_k_cache(key, cache, locations)
    torch.cuda.synchronize()
    assert torch.equal(cache, expected_index_cache(key, locations, 1))


def test_first_use_may_be_inside_a_graph_capture(empty_cache):
    key = zeros(128, 5, dtype=torch.bfloat16).T  # its copy is captured too
    cache, locations = zeros(1, 132 * PAGE), gpu([9, 1, 2, 30, 4])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        jitney.fused_store_index_k_cache(key, cache, locations)
    key.normal_()
    assert not cache.any()
    graph.replay()
    assert torch.equal(cache, expected_index_cache(key, locations, 1))


def test_tensors_without_the_exchange_api():
    class OldTensor(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    key = torch.randn(3, 128, device="cuda")
    cache, locations = zeros(1, 132 * PAGE), gpu([5, 6, 0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        jitney.fused_store_index_k_cache(
            *(t.as_subclass(OldTensor) for t in (key, cache, locations))
        )
    assert not cache.any()
    graph.replay()
    assert torch.equal(cache, expected_index_cache(key, locations, 1))


def test_cupy_arrays_on_cupys_stream():
    cupy = pytest.importorskip("cupy")
    key, cache, locations = torch.randn(3, 128).cuda(), zeros(1, 132 * PAGE), gpu([5, 6, 0])
    arrays = [cupy.from_dlpack(tensor) for tensor in (key, cache, locations)]
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        jitney.fused_store_index_k_cache(*arrays)
        graph = stream.end_capture()
        assert not cache.any()
        graph.launch(stream)
        stream.synchronize()
    assert torch.equal(cache, expected_index_cache(key, locations, 1))

    cache.zero_()
    jitney.fused_store_index_k_cache(cupy.asfortranarray(arrays[0]), *arrays[1:])
    assert torch.equal(cache, expected_index_cache(key, locations, 1))


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_ops_under_torch_compile(backend):
    import jitney.torch

    def step(key, cache, locations, load):
        assert jitney.can_use_nsa_fused_store(key.dtype, locations.dtype, PAGE)
        jitney.fused_store_index_k_cache(key * 2, cache, locations)
        jitney.load_cache_to_device_buffer_mla(**load)
        return cache.sum(), load["device_buffer"][load["top_k_device_locs"][0, 1:2]]

    key, cache, locations = torch.randn(2, 128).cuda(), zeros(1, 132 * PAGE), gpu([7, 3])
    load = load_example(devices.Torch())
    total, row = torch.compile(step, backend=backend, fullgraph=True)(key, cache, locations, load)
    assert torch.equal(cache, expected_index_cache(key * 2, locations, 1))
    assert total == cache.sum()
    assert torch.equal(row[0].cpu(), load["host_cache"][17])
    assert load["lru_slots"].tolist() == [[0, 1, 2, 3]]


AXPY = """
template <class T>
__global__ void axpy(T* y, const T* x, T a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
"""


@pytest.mark.parametrize(("name", "dtype"), [("float", torch.float32), ("double", torch.float64)])
def test_a_users_kernel_in_a_graph(name, dtype):
    kernel = jitney.Kernel(AXPY, f"axpy<{name}>")
    x, y = torch.arange(1000, dtype=dtype).pin_memory(), zeros(1000, dtype=dtype)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel.launch(y, x, 0.25, 1000, grid=4, block=256)
    graph.replay()
    graph.replay()
    assert torch.equal(y.cpu(), x / 2)
    assert kernel.info()["registers"] > 0
    with pytest.raises(ValueError, match=r"argument 1: expected.*pinned"):
        kernel.launch(y, torch.zeros(1000, dtype=dtype), 0.25, 1000, grid=4, block=256)


@pytest.mark.parametrize("form", ["PyTorch", "CuPy", "an address"])
def test_a_users_kernel_on_a_given_stream(form):
    kernel = jitney.Kernel(AXPY, "axpy<float>").wait()
    x, y = torch.ones(4, device="cuda"), zeros(4, dtype=torch.float32)
    side = torch.cuda.Stream()
    stream = side if form == "PyTorch" else side.cuda_stream
    if form == "CuPy":
        stream = pytest.importorskip("cupy").cuda.ExternalStream(stream)
    elsewhere, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side), torch.cuda.stream(elsewhere):
        kernel.launch(y, x, 2.0, 4, grid=1, block=4, stream=stream)
    assert not y.any()
    graph.replay()
    assert y.tolist() == [2] * 4
