"""Every option of the stores reaches its kernel, on a GPU or on the emulator."""

import numpy
import pytest
from numpy import float32, int64, uint32

import jitney
from test_ops import bf16, ints, zeros

# Tokens 0 to 2 become the locations 0, 4 and 5, of which only 4 is stored, in row 2.
ROUTE = {"num_shards": 2, "shard": 0, "skip_location_zero": True}
MAP = [5, 4, 0]


def test_a_kv_write_in_one_launch(device):
    latent, cache = device.put(bf16(3, 512, [3])), zeros(device, 3, 528)
    jitney.store_mla_fp8(
        latent,
        latent[:, :0],
        cache,
        ints(device, [2, 1, 0]),
        item_size_bytes=528,
        location_map=ints(device, MAP, int64),
        scale_by_reciprocal=True,
        saturate_nan=True,
        **ROUTE,
    )
    rows = device.get(cache)
    assert rows.any(axis=1).tolist() == [False, False, True]
    assert (rows[2, 512:].view(uint32)[0], rows[2, 128]) == (0x3BDB6DB8, 0x7E)


@pytest.mark.parametrize("width", [512, 576])
def test_bf16_rows(device, width):
    values = numpy.arange(3 * width, dtype=numpy.uint16).reshape(3, width)
    tokens, cache = device.put(values), zeros(device, 3, 1, 2 * width)
    locations, mapping = ints(device, [2, 1, 0]), ints(device, MAP)
    jitney.store_mla_bf16(
        tokens[:, :512], tokens[:, 512:], cache, locations, location_map=mapping, **ROUTE
    )
    assert device.get(cache).tobytes() == bytes(4 * width) + values[1].tobytes()


def test_the_index_store_has_shards_and_exponent_bytes(device):
    keys, cache = device.put(bf16(2, 128, [896, numpy.nan])), zeros(device, 1, 132 * 64)
    options = {"scale_format": "mxfp8", "num_shards": 2, "shard": 1, "saturate_nan": True}
    jitney.fused_store_index_k_cache(keys, cache, ints(device, [0, 3], int64), **options)
    page = device.get(cache)[0]
    assert page[64 * 128 :][:8].tolist() == [0] * 4 + [128] * 4
    assert page[128:131].tolist() == [0x7E, 0x7E, 0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {1: 0x7E}),
        ({"rope_pairs": "halves", "page_size": 1}, {32: 0x7E}),
        ({"hadamard": True, "page_size": 1}, {i: 0x7E + i % 2 * 0x80 for i in range(128)}),
    ],
)
def test_the_fused_index_store(device, options, expected):
    """A constant key leaves only the bias, whose one value a quarter turn moves to its partner."""
    cache = zeros(device, 1, 132 * options.get("page_size", 64))
    angles = numpy.zeros((2, 64), float32)
    angles[1, 32:] = 1
    jitney.norm_rope_store_index_k(
        device.put(bf16(1, 128, [2] * 128)),
        cache,
        ints(device, [0]),
        weight=device.put(numpy.ones(128, float32)),
        bias=device.put(numpy.eye(128, dtype=float32)[0]),
        eps=1e-6,
        cos_sin_cache=device.put(angles),
        positions=ints(device, [1]),
        **options,
    )
    assert {i: byte for i, byte in enumerate(device.get(cache)[0, :128]) if byte} == expected


def test_the_fused_kv_store(device):
    """With eps 7, values of 3 have a norm of 4. A weight of 2 makes them 1.5, or 384 / 2^8."""
    cache = device.put(numpy.full((1, 1728), 9, numpy.uint8))
    jitney.norm_rope_store_mla(
        device.put(bf16(1, 512, [3] * 512)),
        cache,
        ints(device, [1]),
        weight=device.put(bf16(1, 512, [2] * 512)[0]),
        eps=7,
        freqs_cis=device.put(numpy.tile(float32([0, 1]), (1, 32, 1))),
        positions=ints(device, [0]),
        pool_page_size=2,
    )
    page = device.get(cache)[0]
    assert page[576:1024].tolist() == [0x7C] * 448
    assert page[1024:1152].tobytes() == bf16(1, 64, [-1.5, 1.5] * 32).tobytes()
    assert page[1160:1168].tolist() == [119] * 7 + [9]


def test_bad_data_is_raised_once_unless_it_is_ignored(device):
    key, cache = device.put(bf16(1, 128, [1])), zeros(device, 1, 132 * 64)

    def store(location):
        jitney.fused_store_index_k_cache(key, cache, ints(device, [location], int64))
        device.get(cache)

    store(-1)
    with jitney.ignore_faults():
        store(64)
    store(64)
    with pytest.raises(jitney.Error, match=r"an earlier call.*store_index_k met a location"):
        store(0)
    store(64)
    with pytest.raises(jitney.Error, match="an earlier call"):
        jitney.check_faults()
