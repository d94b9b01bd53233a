"""Users' own kernels on a GPU."""

import ctypes
import importlib

import numpy
import pytest

import jitney

torch = pytest.importorskip("torch")
importlib.import_module("jitney.torch")

pytestmark = pytest.mark.gpu

AXPY = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <class T> __global__ void axpy(T* y, const T* x, T a, int n, long x_stride) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = y[i] + a * x[i * x_stride];
}"""

COUNTERS = """
__constant__ int steps[2];
namespace stats { __device__ int total; }
template <int kStep> __global__ void add() { stats::total += steps[kStep]; }
extern "C" __global__ void report(int* out) { *out = stats::total; }
"""

# Copies the box at (row, column) of one map to the corner of another, through shared memory.
COPY_BOX = r"""
struct alignas(64) Map { long opaque[16]; };
__global__ void copy_box(const __grid_constant__ Map from, const __grid_constant__ Map to,
                         int row, int column, int bytes) {
  __shared__ alignas(1024) char box[4096];
  __shared__ long arrived;
  const unsigned tile = __cvta_generic_to_shared(box), barrier = __cvta_generic_to_shared(&arrived);
  asm volatile(R"({
    .reg .pred done;
    mbarrier.init.shared.b64 [%1], 1;
    fence.proxy.async;
    mbarrier.arrive.expect_tx.shared.b64 _, [%1], %6;
    cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
        [%0], [%2, {%4, %5}], [%1];
    wait: mbarrier.try_wait.parity.shared.b64 done, [%1], 0;
    @!done bra wait;
    cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%3, {0, 0}], [%0];
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group 0;
  })" :: "r"(tile), "r"(barrier), "l"(&from), "l"(&to), "r"(column), "r"(row), "r"(bytes)
      : "memory");
}"""

RANKS = "__global__ void {} ranks(int* x) {{ x[blockIdx.x] = __clusterRelativeBlockRank(); }}"


@pytest.fixture
def hopper():
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs sm_90")


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("float", torch.float32), ("__half", torch.float16), ("__nv_bfloat16", torch.bfloat16)],
)
def test_a_family_converts_numbers_and_refuses_other_floats(name, dtype):
    axpy = jitney.KernelFamily(AXPY, "axpy<{T}>")(name)
    for factor in (3, 0.1, -1e-6):
        x, y = torch.ones(4, dtype=dtype, device="cuda"), torch.zeros(4, dtype=dtype, device="cuda")
        axpy.launch(y, x, factor, 4, 1, grid=1, block=4)
        assert torch.equal(y, torch.full_like(y, factor))
    for other in (torch.float64, torch.float8_e5m2):
        with pytest.raises(ValueError, match=f"got a pointer to {str(other)[6:]}"):
            axpy.launch(y, x.to(other), 1, 4, 1, grid=1, block=4)


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_an_extern_c_kernel_converts_and_its_cubin_takes_numpys_scalars(mode):
    kernel = jitney.Kernel('extern "C" __global__ void put(float* y, float x) { *y = x; }', "put")
    out = torch.zeros(1, device="cuda")
    kernel.launch(out, 3, grid=1, block=1)
    assert out.item() == 3
    given = jitney.Kernel(cubin=kernel.cubin(), entry="put")

    def step(x, value):
        y = x + 1
        given.launch(y, value, grid=1, block=1)
        return x + y

    for run in step, torch.compile(step, fullgraph=True, mode=mode):
        assert [run(out, numpy.float32(value)).item() for value in range(4)] == [3, 4, 5, 6]


def test_equal_kernels_have_their_own_variables():
    kernels = [jitney.Kernel(COUNTERS, "add<0>") for _ in range(2)]
    for step, kernel in enumerate(kernels, start=2):
        kernel.write("steps", numpy.int32([step, 0]))
    for kernel in kernels:
        kernel.launch(grid=1, block=1)
    assert [kernel.read("stats::total")[0] for kernel in kernels] == [2, 3]


def test_a_struct_is_a_ctypes_structure_or_a_numpy_record():
    code = "struct P { char a; int* out; short b; }; __global__ void f(P p) { *p.out = p.a * p.b; }"
    kernel, out = jitney.Kernel(code, "f"), torch.zeros(1, dtype=torch.int32, device="cuda")

    class Params(ctypes.Structure):
        _fields_ = (("a", ctypes.c_byte), ("out", ctypes.c_void_p), ("b", ctypes.c_short))

    records = numpy.array(
        [(a, out.data_ptr(), 7) for a in (2, 3)], numpy.dtype("i1,u8,i2", align=True)
    )
    for params, expected in (Params(1, out.data_ptr(), 7), 7), (records[0], 14), (records[1:], 21):
        kernel.launch(params, grid=1, block=1)
        assert out.item() == expected


@pytest.mark.parametrize("origin", ["source", "cubin"])
def test_siblings_share_variables(origin):
    entries = {"entry": "add<0>", "siblings": ["add<1>", "report"]}
    first = jitney.Kernel(COUNTERS, **entries)
    if origin == "cubin":
        first = jitney.Kernel(cubin=first.cubin(), **entries)
    first.write("steps", numpy.int32([1, 20]))
    first.write("stats::total", ctypes.c_int(100))
    first.launch(grid=1, block=1)
    first.sibling("add<1>").launch(grid=1, block=1)
    out = torch.zeros(1, dtype=torch.int32, device="cuda")
    first.sibling("report").launch(out, grid=1, block=1)
    assert out.item() == int.from_bytes(first.read("stats::total"), "little") == 121


@pytest.mark.usefixtures("hopper")
@pytest.mark.parametrize("swizzle", [0, 128])
def test_a_tensor_map_moves_its_box(swizzle):
    kernel = jitney.KernelFamily(COPY_BOX, "copy_box", arch="sm_90a")()
    source = torch.randn(50, 128, device="cuda")[:, :100]

    def corner():
        box = torch.ones(16, 32, device="cuda")
        maps = [
            jitney.TensorMap(source, (16, 32), swizzle_bytes=swizzle, read_only=True),
            jitney.TensorMap(box, (16, 32), swizzle_bytes=swizzle),
        ]
        kernel.launch(*maps, 40, 80, 16 * 32 * 4, grid=1, block=1)
        return box + 1

    expected = torch.nn.functional.pad(source[40:, 80:], (0, 12, 0, 6)) + 1
    assert torch.equal(corner(), expected)
    assert torch.equal(torch.compile(corner, fullgraph=True)(), expected)


@pytest.mark.usefixtures("hopper")
@pytest.mark.parametrize(("declared", "cluster"), [("", 16), ("__cluster_dims__(16)", 1)])
def test_clusters_of_16(declared, cluster):
    kernel = jitney.Kernel(RANKS.format(declared), "ranks")
    ranks = torch.zeros(32, dtype=torch.int32, device="cuda")
    kernel.launch(ranks, grid=32, block=32, cluster=cluster)
    assert ranks.tolist() == 2 * list(range(16))
    blocks = kernel.occupancy(block=32, cluster=cluster, shared_bytes=200_000).blocks
    assert 0 < blocks <= torch.cuda.get_device_properties(0).multi_processor_count
    assert blocks % 16 == 0
    with pytest.raises(ValueError, match=r"cluster: expected .*16"):
        kernel.launch(ranks, grid=32, block=32, cluster=32)
    with pytest.raises(ValueError, match="grid: expected whole clusters"):
        kernel.launch(ranks, grid=8, block=32, cluster=cluster)


def test_occupancy_is_the_largest_cooperative_grid():
    kernel = jitney.Kernel("__global__ void f() {}", "f")
    shape = {"block": 64, "shared_bytes": 60_000}
    blocks = kernel.occupancy(**shape).blocks
    kernel.launch(grid=blocks, cooperative=True, **shape)
    with pytest.raises(jitney.Error, match="COOPERATIVE_LAUNCH_TOO_LARGE"):
        kernel.launch(grid=blocks + 1, cooperative=True, **shape)


def test_the_driver_knows_the_handle():
    name, handle = ctypes.c_char_p(), jitney.Kernel("__global__ void f() {}", "f").handle()
    ctypes.CDLL("libcuda.so.1").cuKernelGetName(ctypes.byref(name), ctypes.c_void_p(handle))
    assert name.value == b"_Z1fv"


@pytest.mark.parametrize("options", [{}, {"dynamic": True}, {"mode": "reduce-overhead"}])
def test_a_compiled_function_sees_what_its_kernels_write(options):
    family = jitney.KernelFamily(AXPY, "axpy<{T}>")
    axpy = jitney.Kernel(AXPY, "axpy<float>")

    def step(x, state):
        y, n = x[:, 0] + 1, len(x)
        before = y * 2
        column = (x * 3)[:, 1]
        axpy.launch(y, column, 2.0, n, column.stride(0), grid=(n + 31) // 32, block=32)
        family(T="float").launch(state[1], y, 5, n, 1, grid=n, block=1)
        return before + y, state.sum()

    torch.compiler.reset()
    compiled = torch.compile(step, fullgraph=True, **options)
    states = {n: torch.empty(2, n, device="cuda") for n in (40, 70)}
    torch._dynamo.mark_static_address(states[40])  # or no CUDA graph is made
    for n in (40, 40, 40, 70):
        x, state = torch.randint(9, (n, 2), device="cuda").float(), states[n].fill_(1)
        y = x[:, 0] + 1 + 6 * x[:, 1]
        results = compiled(x, state)
        assert torch.equal(state, torch.stack([torch.ones_like(y), 1 + 5 * y]))
        assert torch.equal(results[0], 2 * (x[:, 0] + 1) + y)
        assert results[1] == state.sum()


def test_a_compiled_function_keeps_launches_that_write_only_variables():
    add = jitney.Kernel(COUNTERS, "add<1>", siblings="report")
    add.write("steps", numpy.int32([0, 5]))
    report = add.sibling("report")

    @torch.compile(fullgraph=True)
    def totals():
        before, after = (torch.empty(1, dtype=torch.int32, device="cuda") for _ in range(2))
        report.launch(before, grid=1, block=1)
        add.launch(grid=1, block=1)
        add.launch(grid=1, block=1)
        report.launch(after, grid=1, block=1)
        return after - before

    assert totals().item() == 10
