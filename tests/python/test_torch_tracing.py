"""What torch.compile makes of the ops, which it can trace without running them."""

import importlib
import subprocess
import sys
from types import SimpleNamespace

import numpy
import pytest

import jitney

torch = pytest.importorskip("torch")
importlib.import_module("jitney.torch")

LOAD_STATE = ["top_k_device_locs", "device_buffer_tokens", "lru_slots", "device_buffer"]
PLAN = ["miss_src", "miss_dst", "miss_count"]
LOAD_INPUTS = [
    *("top_k_tokens", "host_cache_locs", "device_buffer_locs", "host_cache"),
    *("req_pool_indices", "seq_lens", "num_real_reqs"),
]
SIZES = {"item_size_bytes": 8, "num_top_k": 2, "hot_buffer_size": 4, "skip_io": True}

# Each function's tensors that are read, those that are written, and its other arguments.
CALLS = {
    "fused_store_index_k_cache": (
        ["key", "out_cache_loc"],
        ["index_k_with_scale"],
        {"page_size": 16, "scale_format": "ue8m0", "rounding": "divide"},
    ),
    "gather_index_k": (
        ["index_k_with_scale", "block_table", "cu_seq_lens"],
        ["key_out", "scale_out"],
        {"page_size": 16},
    ),
    "store_mla_fp8": (
        ["k_nope", "k_rope", "out_cache_loc"],
        ["kv_cache"],
        {"layout": "dsv4", "scale_format": "ue8m0"},
    ),
    "store_mla_bf16": (
        ["k_nope", "k_rope", "out_cache_loc", "location_map"],
        ["kv_cache"],
        {"num_shards": 4, "shard": 3, "skip_location_zero": True},
    ),
    "norm_rope_store_index_k": (
        ["key", "out_cache_loc", "weight", "bias", "cos_sin_cache", "positions"],
        ["index_k_with_scale"],
        {"eps": 0.5, "page_size": 16, "rope_pairs": "halves", "hadamard": True},
    ),
    "norm_rope_store_mla": (
        ["kv", "out_cache_loc", "weight", "freqs_cis", "positions"],
        ["kv_cache"],
        {"eps": 0.5, "pool_page_size": 256},
    ),
    "load_cache_to_device_buffer_mla": (
        [*LOAD_INPUTS, "host_cache_v"],
        [*LOAD_STATE, *PLAN, "device_buffer_v", "counters", "workspace"],
        {**SIZES, "num_layers": 2, "policy": "frequency"},
    ),
    "load_cache_to_device_buffer_dsv4_mla": (LOAD_INPUTS, LOAD_STATE, SIZES),
    "copy_cache_planned_mla": (
        [*PLAN, "num_real_reqs", "host_cache"],
        ["device_buffer"],
        {"item_size_bytes": 8, "num_blocks": 3},
    ),
    "transfer_cache_dsv4_mla": (
        ["src_ptrs", "src_indices", "dst_indices"],
        ["dst_ptrs"],
        {"item_size_bytes": 8, "src_rows": 5, "dst_rows": 6, "num_blocks": 3},
    ),
    "back_up_new_tokens": (
        [
            *("req_pool_indices", "seq_lens", "device_buffer_locs", "host_cache_locs"),
            *("device_ptrs", "device_strides", "host_strides", "accepted", "num_real_reqs"),
        ],
        ["host_ptrs", "lost"],
        {
            "item_size_bytes": 8,
            "hot_buffer_size": 4,
            "queries": 2,
            "device_rows": 5,
            "host_rows": 6,
            "pool_page_size": 16,
            "layout": "dsv4",
            "num_blocks": 3,
        },
    ),
    "admit_requests": (
        ["req_pool_indices", "seq_lens"],
        ["device_buffer_tokens", "lru_slots"],
        {"hot_buffer_size": 4},
    ),
    "release_requests": (
        ["req_pool_indices"],
        ["device_buffer_tokens", "lru_slots"],
        {"hot_buffer_size": 4},
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_each_function_is_one_op_that_declares_what_it_writes(name):
    read, written, others = CALLS[name]
    function = getattr(jitney, name)
    tensors = {key: torch.zeros(2) for key in read + written}
    names = {id(tensor): key for key, tensor in tensors.items()}

    def backend(module, inputs):
        *placeholders, call, _ = module.graph.nodes
        given = {node: names[id(tensor)] for node, tensor in zip(placeholders, inputs, strict=True)}
        for parameter, argument in zip(call.target._schema.arguments, call.args, strict=True):
            if isinstance(argument, torch.fx.Node):
                assert given[argument] == parameter.name
                writes[parameter.name] = parameter.is_write
            elif parameter.name in others:
                values[parameter.name] = argument
        return lambda *inputs: ()

    writes, values = {}, {}
    torch.compiler.reset()
    torch.compile(lambda: function(**tensors, **others), backend=backend, fullgraph=True)()
    assert writes == {key: key in written for key in tensors}
    assert values == others


def test_the_custom_op_reaches_the_library():
    key, cache, locations = torch.zeros(1, 128), torch.zeros(1, 132), torch.zeros(1)
    compiled = torch.compile(jitney.fused_store_index_k_cache, backend="aot_eager", fullgraph=True)
    with pytest.raises(ValueError, match=r"store_index_k: \w+: expected a tensor on a GPU"):
        compiled(key, cache, locations)


def test_a_traced_launch_keeps_its_values_and_its_place(monkeypatch):
    code = "template <int N> __global__ void f() {}"
    family = jitney.KernelFamily(code, "f<{N}>", arch="sm_90")
    seen = []

    # Stands in for the GPU, behind the custom op.
    def launch(_handle, key, args, *shape):
        seen.append((key, *args[2:], *shape))
        if args[1] is not None:
            args[1].tensor.add_(args[0])

    def step(x):
        y = torch.ones_like(x)
        family(N=1).launch(x, None, 2.5, b"ab", grid=1, block=1)  # writes no tensor
        family(len(x)).launch(x, jitney.TensorMap(y, (4,)), len(x), grid=(len(x), 2), block=3)
        return 2 * y

    monkeypatch.setattr(
        jitney._compiler.traced_launch, "_native", SimpleNamespace(kernel_launch=launch)
    )
    monkeypatch.setattr(jitney._compiler.traced_launch, "_load", lambda kernel: ("cpu", [0]))
    compiled = torch.compile(step, backend="aot_eager", fullgraph=True, dynamic=True)
    for size in (2, 3):
        assert compiled(torch.arange(size)).tolist() == [2, 4, 6][:size]
        assert seen == [
            (family(1)._key, 2.5, b"ab", 1, 1, 1, 0, False, False, None),
            (family(size)._key, size, [size, 2], 3, 1, 0, False, False, None),
        ]
        seen.clear()


@pytest.mark.parametrize("strides", [(1, 2), (8, 2), (0, 1)])
def test_a_traced_launch_gets_the_strides_that_tracing_saw(monkeypatch, strides):
    kernel = jitney.Kernel("__global__ void f() {}", "f", arch="sm_90")

    def launch(_handle, _key, args, *options):
        assert [tensor.stride() for tensor in args] == [(1, 2), strides]
        args[0].add_(args[1])

    monkeypatch.setattr(
        jitney._compiler.traced_launch, "_native", SimpleNamespace(kernel_launch=launch)
    )
    out, x = torch.ones(2, 3), torch.arange(3.0).repeat(2, 1)
    form = "[[{'w': ['i', 'i']}, {'r': ['i', 'i']}], []]"
    torch.ops.jitney.launch_kernel(
        kernel._key, form, torch.empty(1), [out], [x], [1, 2, *strides], []
    )
    assert out.tolist() == [[1, 2, 3]] * 2


@pytest.fixture
def launches(monkeypatch):
    """The key and the arguments of each launch that reaches the custom op."""
    seen = []
    native = SimpleNamespace(kernel_launch=lambda _, key, args, *shape: seen.append((key, *args)))
    monkeypatch.setattr(jitney._compiler.traced_launch, "_native", native)
    monkeypatch.setattr(jitney._compiler.traced_launch, "_load", lambda kernel: ("cpu", []))
    torch.compiler.reset()
    return seen


def test_a_kernel_that_tracing_finds_is_the_real_one_and_has_its_siblings(launches):
    code = "template <int N> __global__ void f() {} __global__ void g() {}"
    family = jitney.KernelFamily(code, "f<{N}>", siblings="g", arch="sm_90")
    outside = family(1)

    @torch.compile(backend="aot_eager", fullgraph=True)
    def step():
        outside.sibling("g").launch(grid=1, block=1)
        family(2).sibling("g").sibling("f<{N}>").launch(grid=1, block=1)
        return family(2)

    assert step() is family(2)
    assert launches == [(outside.sibling("g")._key,), (family(2).sibling("f<{N}>")._key,)]


def test_a_traced_launch_takes_all_64_bits_and_leaves_a_read_only_map_unwritten(launches):
    kernel = jitney.Kernel("__global__ void f() {}", "f", arch="sm_90")
    read, written = torch.ones(4), torch.ones(4)

    @torch.compile(backend="aot_eager", fullgraph=True)
    def step(seed):
        maps = jitney.TensorMap(read, (4,), read_only=True), jitney.TensorMap(written, (4,))
        kernel.launch(seed, *maps, grid=1, block=1)

    seeds = [2**64 - 1, 2**63, -(2**63)]
    for seed in seeds:
        step(seed)
    assert [launch[1] for launch in launches] == seeds
    assert read._version == 0 < written._version


def test_a_traced_launch_keeps_the_types_of_numpys_scalars(launches):
    kernel = jitney.Kernel("__global__ void f() {}", "f", arch="sm_90")

    def step(given, x):
        made = numpy.float32(3), numpy.float64(0.1), numpy.uint32(7), numpy.int32(len(x))
        kernel.launch(given, *made, numpy.bool_(True), grid=1, block=1)

    compiled = torch.compile(step, backend="aot_eager", fullgraph=True, dynamic=True)
    for given, size in (numpy.float32(2), 2), (numpy.float32(5), 3), (numpy.int64(2**40), 3):
        compiled(given, torch.ones(size))
        _, *seen = launches.pop()
        assert seen == [given, 3, 0.1, 7, size, True]
        types = [type(given), numpy.float32, numpy.float64, numpy.uint32, numpy.int32, numpy.bool_]
        assert [type(value) for value in seen] == types


def test_an_exported_launch_leaves_a_size_free(launches):
    kernel = jitney.Kernel("__global__ void f() {}", "f", arch="sm_90")

    class Model(torch.nn.Module):
        def forward(self, x):
            kernel.launch(x.shape[0], grid=x.shape[0], block=1)
            return x + 1

    shapes = ({0: torch.export.Dim("size")},)
    exported = torch.export.export(Model(), (torch.ones(4),), dynamic_shapes=shapes, strict=True)
    exported.module()(torch.ones(5))
    assert launches == [(kernel._key, 5)]


def test_a_saved_graph_finds_its_kernel_in_another_process_or_says_that_it_cannot(launches):
    code = "template <int N> __global__ void saved() {}"
    make = f"jitney.KernelFamily({code!r}, 'saved<{{N}}>', arch='sm_90')"
    script = f"import jitney; family = {make}; family(9); print(family(3)._key, end='')"
    key = subprocess.check_output([sys.executable, "-c", script], text=True)

    def run_graph():
        torch.ops.jitney.launch_kernel(key, "[[], []]", torch.empty(1), [], [], [], [])

    with pytest.raises(LookupError, match=r"does not have \('saved<\{N\}>'"):
        run_graph()
    family = jitney.KernelFamily(code, "saved<{N}>", arch="sm_90")
    run_graph()
    assert jitney._compiler.keys.BY_KEY[key] is family(3)
