"""Every argument of the ops' Python functions reaches its kernel, on a GPU or on the emulator.

The C++ tests cover the kernels' own cases. The sizes here are those that the emulator is built for.
"""

from types import SimpleNamespace as Like

import numpy
import pytest
from numpy import float32, int16, int32, int64, uint8

import jitney

PAGE, DSV4_PAGE_BYTES = 64, 37_440


def bf16(rows, width, first_values=()):
    values = numpy.zeros((rows, width), float32)
    values[:, : len(first_values)] = first_values
    return (values.view(numpy.uint32) >> 16).astype(numpy.uint16)


def random_bytes(*shape):
    return numpy.random.default_rng(shape).integers(1, 256, shape, uint8)


def zeros(device, *shape, dtype=uint8):
    return device.put(numpy.zeros(shape, dtype))


def ints(device, values, dtype=int32):
    return device.put(numpy.array(values, dtype))


@pytest.mark.parametrize(
    ("options", "byte", "scale_bits"),
    [
        ({}, 0x7B, 0x3B1DB6DB),
        ({"rounding": "divide"}, 0x7A, 0x3B1DB6DB),
        ({"scale_format": "ue8m0"}, 0x75, 0x3B800000),
    ],
)
def test_store_and_gather(device, options, byte, scale_bits):
    key, cache = device.put(bf16(1, 128, [1.078125, 0.80859375])), zeros(device, 2, 132 * PAGE)
    jitney.fused_store_index_k_cache(key, cache, ints(device, [PAGE + 2], int64), **options)
    assert device.get(cache)[1, 2 * 128 + 1] == byte

    values, scales = zeros(device, 3, 128), zeros(device, 3, dtype=float32)
    jitney.gather_index_k(cache, ints(device, [[1]]), ints(device, [0, 3]), values, scales)
    assert device.get(values)[:, 1].tolist() == [0, 0, byte]
    assert device.get(scales).view(int32).tolist() == [0, 0, scale_bits]


@pytest.mark.parametrize("columns", [slice(0, 256, 2), slice(1, 129)], ids=["gaps", "misaligned"])
def test_an_input_that_the_kernel_cannot_take_is_copied(device, columns):
    wide = bf16(2, 256)
    wide[:, columns] = bf16(2, 128, [448, -1])
    cache = zeros(device, 1, 132 * PAGE)
    jitney.fused_store_index_k_cache(
        device.put(wide)[:, columns], cache, ints(device, [1, 0], int64)
    )
    assert device.get(cache)[0, :256].reshape(2, 128)[:, :3].tolist() == [[0x7E, 0xB8, 0]] * 2


def test_such_an_output_is_refused(device):
    key, cache = device.put(bf16(1, 128, [1])), zeros(device, 1, 2 * 132 * PAGE)
    with pytest.raises(ValueError, match="store_index_k: index_k_with_scale: expected"):
        jitney.fused_store_index_k_cache(key, cache[:, ::2], ints(device, [0], int64))
    assert not device.get(cache).any()


def test_can_use_loads_the_kernel_of_the_next_call(device, empty_cache):
    assert jitney.can_use_nsa_fused_store(numpy.float16, "torch.int32", 1) is True
    assert jitney.statistics()["compiled"] > 0
    before = jitney.statistics()
    key, cache = zeros(device, 1, 128, dtype=numpy.float16), zeros(device, 1, 132)
    jitney.fused_store_index_k_cache(key, cache, ints(device, [0]), page_size=1)
    assert device.get(cache)[0, 128:].view(int32) == 0x346FACAD
    assert jitney.statistics() == before


@pytest.mark.parametrize(
    ("scale_format", "byte", "scales"),
    [("fp32", 0x7E, [0.75, 0, 0, 0]), ("ue8m0", 0x7A, [1, 2**-13, 2**-13, 2**-13])],
)
def test_mla_store(device, scale_format, byte, scales):
    nope, rope, cache = bf16(1, 512, [336]), bf16(1, 64, [1, 2]), zeros(device, 3, 656)
    jitney.store_mla_fp8(
        device.put(nope), device.put(rope), cache, ints(device, [2]), scale_format=scale_format
    )
    row = device.get(cache)[2]
    assert (row[0], row[512:528].view(float32).tolist()) == (byte, scales)
    assert row[528:].tobytes() == rope.tobytes()


def test_mla_store_in_the_dsv4_layout(device):
    latent, page = device.put(bf16(1, 512, [448])), zeros(device, 1, DSV4_PAGE_BYTES)
    jitney.store_mla_fp8(latent[:, :448], latent[:, 448:], page, ints(device, [1]), layout="dsv4")
    assert device.get(page)[0, 64 * 576 + 8 :][:8].tolist() == [127] + [105] * 6 + [0]


def load_example(device):
    """The guide's example, in which token 7 misses and goes to device row 22."""
    return {
        "top_k_tokens": ints(device, [[1, 7, 8, -1]]),
        "device_buffer_tokens": ints(device, [[5, 0, 3, 1]]),
        "host_cache_locs": ints(device, [range(10, 19)], int64),
        "device_buffer_locs": ints(device, [[20, 21, 22, 23, 24]]),
        "host_cache": device.pin(random_bytes(20, 7)),
        "device_buffer": zeros(device, 25, 7),
        "top_k_device_locs": ints(device, [[0, 0, 0, 0]]),
        "req_pool_indices": ints(device, [0]),
        "seq_lens": ints(device, [9], int64),
        "lru_slots": ints(device, [[2, 0, 3, 1]], int16),
        "item_size_bytes": 7,
        "num_top_k": 4,
        "hot_buffer_size": 4,
    }


def load_options(device, top_k=4):
    return {
        "num_real_reqs": ints(device, [1]),
        "miss_src": zeros(device, 1, top_k, dtype=int64),
        "miss_dst": zeros(device, 1, top_k, dtype=int32),
        "miss_count": ints(device, [0]),
    }


def test_load_with_separate_values_and_counters(device):
    call = load_example(device)
    values = {
        "host_cache_v": device.pin(random_bytes(21, 7)[1:]),
        "device_buffer_v": zeros(device, 25, 7),
    }
    counters = zeros(device, 4, dtype=int64)
    jitney.load_cache_to_device_buffer_mla(*call.values(), **values, counters=counters)

    assert device.get(call["top_k_device_locs"]).tolist() == [[23, 22, 24, -1]]
    assert device.get(call["device_buffer_tokens"]).tolist() == [[5, 0, 7, 1]]
    assert device.get(call["lru_slots"]).tolist() == [[0, 1, 2, 3]]
    assert device.get(counters)[:3].tolist() == [1, 1, 0]
    for host, buffer in (call["host_cache"], call["device_buffer"]), values.values():
        assert device.get(buffer)[22].tolist() == device.get(host)[17].tolist()


def test_load_of_blocks_in_a_short_and_a_long_row(device):
    hosts = [device.pin(random_bytes(700, 256)[first:]) for first in (0, 1)]
    buffers = [zeros(device, 513, 256) for _ in hosts]
    results = zeros(device, 2, 512, dtype=int32)
    jitney.load_blocks_to_device_buffer_mha(
        ints(device, [[2, 0, 1], [3, -1, 0]]), ints(device, [[-1] * 512] * 2),
        ints(device, [range(600)] * 2, int64), ints(device, [range(513)] * 2), *hosts, *buffers,
        results, ints(device, [0, 1]), ints(device, [300, 600]),
        ints(device, [range(512)] * 2, int16), 256, 512, 128,
    )  # fmt: skip

    short, long = device.get(results)[:, :384].tolist()
    assert short == [*range(256, 300), *[-1] * 84, *range(256)]
    assert long == [*range(128), *[-1] * 128, *range(128, 256)]
    for host, buffer in zip(hosts, buffers, strict=True):
        assert (device.get(buffer)[:256] == device.get(host)[[*range(384, 512), *range(128)]]).all()


def test_paged_load(device):
    """The example of the op's docstring."""
    host, buffer = device.pin(random_bytes(16, 7)), zeros(device, 7, 2, 7)
    outputs = {
        "top_k_device_locs": ([[0] * 4], [[13, 2, 6, -1]]),
        "strided_locs": ([[0] * 4], [[61, 10, 30, -1]]),
        "device_buffer_tags": ([[-1, -1, 9, -1]], [[14, -1, 9, -1]]),
        "valid_counts": ([0], [3]),
        "miss_src": ([[0] * 4], [[14, 0, 0, 0]]),
        "miss_dst": ([[0] * 4], [[6, 0, 0, 0]]),
        "miss_count": ([0], [1]),
    }
    tensors = {name: ints(device, before) for name, (before, _) in outputs.items()}
    counters, overflows = (zeros(device, size, dtype=int64) for size in (2, 1))
    jitney.load_paged(
        top_k_tokens=ints(device, [[5, 1, 2, -1]]),
        request_ids=ints(device, [0]),
        req_pool_indices=ints(device, [0]),
        lru_slots=ints(device, [range(4)], int16),
        host_block_table=ints(device, [[4, 7, 0]]),
        resident_block_table=ints(device, [[0, 0, 6]]),
        slot_block_table=ints(device, [[3, 1]]),
        num_real_queries=ints(device, [1]),
        host_cache=host,
        device_buffer=buffer,
        counters=counters,
        overflows=overflows,
        item_size_bytes=7,
        queries=2,
        page_size=2,
        page_stride=10,
        **tensors,
    )

    for name, (_, after) in outputs.items():
        assert device.get(tensors[name]).tolist() == after, name
    assert [*device.get(counters), *device.get(overflows)] == [1, 1, 0]
    assert device.get(buffer)[3, 0].tolist() == device.get(host)[14].tolist()


@pytest.mark.parametrize("dsv4", [False, True])
def test_admit_plan_copy_and_release(device, dsv4):
    top_k, slots, pool = (128, 256, (5, DSV4_PAGE_BYTES)) if dsv4 else (100, 300, (301, 656))
    row, length = ints(device, [1]), ints(device, [slots + 9])
    tags, lru = zeros(device, 2, slots, dtype=int32), zeros(device, 2, slots, dtype=int16)
    jitney.admit_requests(row, length, tags, lru)
    assert device.get(tags).tolist() == [[0] * slots, [-1] * slots]

    host = random_bytes(*pool)
    plan = load_options(device, top_k)
    pools = {"host_cache": device.pin(host), "device_buffer": zeros(device, *pool)}
    pools["item_size_bytes"] = 584 if dsv4 else 656
    load = getattr(jitney, f"load_cache_to_device_buffer{'_dsv4' * dsv4}_mla")
    load(
        top_k_tokens=ints(device, [[5] + [-1] * (top_k - 1)]),
        top_k_device_locs=zeros(device, 1, top_k, dtype=int32),
        host_cache_locs=ints(device, [range(slots + 9)] * 2, int64),
        device_buffer_locs=ints(device, [range(slots + 1)] * 2),
        req_pool_indices=row,
        seq_lens=length,
        device_buffer_tokens=tags,
        lru_slots=lru,
        num_top_k=top_k,
        hot_buffer_size=slots,
        skip_io=True,
        **plan,
        **pools,
    )
    jitney.copy_cache_planned_mla(**plan, **pools, is_dsv4_layout=dsv4, skip_io=True)
    assert [device.get(tensor).flat[0] for tensor in plan.values()] == [1, 5, 0, 1]
    assert not device.get(pools["device_buffer"]).any()

    jitney.copy_cache_planned_mla(**plan, **pools, is_dsv4_layout=dsv4)
    copied = device.get(pools["device_buffer"]).ravel()
    for start, size in [(0, 576), (64 * 576, 8)] if dsv4 else [(0, 656)]:
        assert copied[start:][:size].tolist() == host.ravel()[start + 5 * size :][:size].tolist()

    jitney.release_requests(row, tags, lru)
    assert device.get(tags).tolist() == [[0] * slots, [-1] * slots]


@pytest.mark.parametrize(
    ("options", "row_bytes", "copied_bytes"),
    [
        ({}, 576, 2 * 584),
        ({"item_size_bytes": 656}, 656, 2 * 656),
        ({"item_size_bytes": 656, "num_blocks": 1}, 656, 2 * 656),
        ({"item_size_bytes": 656, "src_rows": 9}, 656, 656),
        ({"item_size_bytes": 656, "dst_rows": 4}, 656, 656),
    ],
)
def test_transfer(device, options, row_bytes, copied_bytes):
    rows = random_bytes(DSV4_PAGE_BYTES)
    source, target = device.put(rows), device.pin(numpy.zeros_like(rows))
    pointers = (ints(device, [device.address(pool)], numpy.uint64) for pool in (source, target))
    indices = (ints(device, values, int64) for values in ([5, 9], [0, 4]))
    jitney.transfer_cache_dsv4_mla(*pointers, *indices, **options)
    assert device.get(target)[:row_bytes].tolist() == rows[5 * row_bytes :][:row_bytes].tolist()
    assert numpy.count_nonzero(device.get(target)) == copied_bytes
    if options.keys() & {"src_rows", "dst_rows"}:
        with pytest.raises(jitney.Error, match="row outside its pool"):
            jitney.check_faults()


def test_each_bad_tensor_of_the_load_is_named_and_nothing_is_written(device):
    call = load_example(device) | load_options(device)
    tensors = [name for name, value in call.items() if not isinstance(value, int)]
    for name in tensors:
        with pytest.raises(TypeError, match=f"{name}: expected a tensor.*, got list"):
            jitney.load_cache_to_device_buffer_mla(**call | {name: [1]})
        pageable = device.get(call[name]).copy()
        with pytest.raises(ValueError, match=f"hisparse_load: {name}: expected"):
            jitney.load_cache_to_device_buffer_mla(**call | {name: pageable})
    assert device.get(call["device_buffer_tokens"]).tolist() == [[5, 0, 3, 1]]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"page_size": 0}, ValueError, "page_size: expected at least 1, got 0"),
        ({"page_size": 48}, ValueError, "page_size: expected"),
        ({"page_size": 64.0}, TypeError, "page_size: expected an integer, got float"),
        ({"rounding": "up"}, ValueError, "rounding: expected 'reciprocal' or 'divide', got 'up'"),
    ],
)
def test_bad_options_are_named(device, options, error, message):
    tensors = device.put(bf16(1, 128)), zeros(device, 1, 132 * PAGE), ints(device, [0])
    with pytest.raises(error, match=message):
        jitney.fused_store_index_k_cache(*tensors, **options)


@pytest.mark.parametrize(
    ("arguments", "shape", "error", "message"),
    [
        ((None,), {}, TypeError, "expected the kernel's 2 arguments, got 1"),
        ((None, 65536), {}, ValueError, "int16 holds, as f takes, got 65536"),
        ((2**64, 1), {}, ValueError, "argument 0: expected an integer of 8 bytes"),
        ((None, "1"), {}, TypeError, "argument 1: expected a tensor, a number"),
        ((None, b"four"), {}, ValueError, "expected the 2 bytes that f takes, got 4"),
        ((numpy.zeros(1), 1), {}, ValueError, "argument 0: expected a tensor on GPU 0"),
        ((None, 1), {"stream": "main"}, TypeError, "stream: expected a stream or its .*, got str"),
        ((None, 1), {"stream": Like(ptr=1)}, TypeError, "stream: expected a stream"),
        # A bad address shows which attribute was read.
        ((None, 1), {"stream": -1}, ValueError, "stream: expected at least 0, got -1"),
        ((None, 1), {"stream": Like(cuda_stream=-2)}, ValueError, "stream: .* got -2"),
        ((None, 1), {"stream": Like(ptr=-3, synchronize=None)}, ValueError, "stream: .* got -3"),
        ((None, 1), {"stream": Like(__cuda_stream__=lambda: (0, -4))}, ValueError, "got -4"),
        ((None, 1), {"block": 0}, ValueError, "block: expected at least 1"),
        ((None, 1), {"grid": (1, 1, 1, 1)}, ValueError, "grid: expected 1 to 3 sizes"),
    ],
)
def test_a_bad_launch_of_a_users_kernel_is_refused(device, arguments, shape, error, message):
    kernel = jitney.Kernel("__global__ void f(int* out, short value) { *out = value; }", "f")
    kernel.launch(2**64 - 1, -32768, grid=(4, 0), block=1)  # an empty grid, with values that fit
    with pytest.raises(error, match=message):
        kernel.launch(*arguments, **{"grid": 1, "block": 1} | shape)
