"""`load_with_drafts` passes every argument on, and names the one that it refuses."""

import numpy
import pytest
from numpy import int32, int64, uint8

import jitney

HOST = numpy.random.default_rng(0).integers(1, 256, (2, 90, 7), uint8)


def arguments(device, **changes):
    """The example of the op's docstring, with a padded row and two layers."""
    arrays = {
        "top_k_tokens": numpy.array([[[1, 7], [7, 31], [32, 9]]] * 2, int32),
        "top_k_device_locs": numpy.full((2, 3, 2), -7, int32),
        "req_pool_indices": numpy.zeros(2, int64),
        "seq_lens": numpy.array([31, 32, 33] * 2, int32),
        "device_buffer_tokens": numpy.array([[0, 1, 2, 3, 29, 30, 31, 32]], int32),
        "device_buffer_locs": numpy.arange(10, 18, dtype=int32)[None],
        "slot_ages": numpy.zeros((1, 4), int32),
        "scratch_locs": numpy.array([[20, 21]], int32),
        "host_cache_locs": numpy.arange(50, 90)[None],
        "device_buffer": numpy.zeros((2, 22, 7), uint8),
        "miss_src": numpy.zeros((2, 6), int64),
        "miss_dst": numpy.zeros((2, 6), int32),
        "miss_count": numpy.ones(2, int32),
        "num_real_reqs": numpy.ones(1, int32),
    } | {name: numpy.zeros(shape, int32) for name, shape in changes.items()}
    tensors = {name: device.put(array) for name, array in arrays.items()}
    return {**tensors, "host_cache": device.pin(HOST), "item_size_bytes": 7, "num_layers": 2}


@pytest.mark.parametrize("skip_io", [False, True])
def test_the_manuals_example(device, skip_io):
    given = arguments(device)
    jitney.load_with_drafts(**given, skip_io=skip_io)

    def got(name):
        return device.get(given[name]).tolist()

    assert got("top_k_device_locs") == [[[11, 10], [10, 16], [17, 12]], [[0, 0]] * 3]
    assert got("device_buffer_tokens") == [[7, 1, 9, 3, 29, 30, 31, 32]]
    assert got("slot_ages") == [[0, 0, 0, 1]]
    assert got("miss_count") == [2, 0]
    assert (got("miss_src")[0][:2], got("miss_dst")[0][:2]) == ([57, 59], [10, 12])
    pool = numpy.zeros((2, 22, 7), uint8)
    if not skip_io:
        pool[:, [10, 12]] = HOST[:, [57, 59]]
    assert got("device_buffer") == pool.tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"top_k_tokens": (2, 6)}, r"top_k_tokens: expected the shape \[B, Q, K\]"),
        ({"top_k_tokens": (2, 9, 2)}, "queries: expected an integer from 1 to 8, got 9"),
        ({"top_k_tokens": (2, 3, 6000)}, "top_k: expected at most 16384 over all queries"),
        ({"top_k_device_locs": (2, 2, 3)}, "top_k_device_locs: expected the shape"),
        ({"seq_lens": (2,)}, r"seq_lens: expected the shape \[6\], a length for each query"),
        ({"seq_lens": (8,)}, r"seq_lens: expected the shape \[6\]"),
        ({"device_buffer_tokens": (1, 3)}, "device_buffer_tokens: expected the shape"),
        ({"device_buffer_tokens": (1, 69)}, "expected at most 64 slots past the 4 of slot_ages"),
        ({"device_buffer_locs": (1, 7)}, "device_buffer_locs: expected the shape"),
        ({"scratch_locs": (1, 1)}, r"scratch_locs: expected the shape \[>= 0, >= 2\]"),
        ({"miss_dst": (2, 5)}, "miss_dst: expected the shape"),
    ],
)
def test_a_wrong_shape_is_refused_before_anything_is_written(device, changes, message):
    given = arguments(device, **changes)
    with pytest.raises(ValueError, match=message):
        jitney.load_with_drafts(**given)
    assert device.get(given["miss_count"]).tolist() == [1, 1]
