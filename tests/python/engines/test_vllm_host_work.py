"""What the vLLM plugin does for the connector's worker in each step, on a made-up worker."""

from types import SimpleNamespace
from unittest.mock import MagicMock, call

import numpy
import pytest

import jitney
from jitney.engines._hook import Declined

torch = pytest.importorskip("torch")
back_up = pytest.importorskip("jitney.engines.vllm.back_up")
invalidation = pytest.importorskip("jitney.engines.vllm.invalidation")

PAGE, ROW = 4, 16


@pytest.fixture
def events(monkeypatch):
    """Records, in order, all that happens to a stream or an event, and each op."""
    events = MagicMock()
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(torch.accelerator, "current_stream", lambda: "compute")
    monkeypatch.setattr(jitney, "transfer_cache_dsv4_mla", events.transfer)
    monkeypatch.setattr(jitney, "invalidate_host_blocks", events.invalidate)
    return events


def worker_of(events, group_name="device_group_index"):
    """Three layers in two resident groups, and two requests that write one row and two."""
    slab = torch.zeros(10, 2, PAGE, ROW // 2, dtype=torch.bfloat16)
    handles = [
        SimpleNamespace(
            view=SimpleNamespace(cache=slab[:, place]),
            runtime=SimpleNamespace(max_swap_rows=4, **{group_name: group}),
        )
        for group, place in [(0, 0), (0, 1), (1, 0)]
    ]
    tags = [torch.zeros(5, 8, dtype=torch.int32) for _ in range(2)]
    return SimpleNamespace(
        cache_handles=handles,
        host_caches=tuple(torch.zeros(3, 24, ROW // 2, dtype=torch.bfloat16)),
        leader_runtimes=[
            SimpleNamespace(index_group=SimpleNamespace(device_global_indices=each))
            for each in tags
        ],
        kernel_block_size=PAGE,
        is_host_writer=True,
        dma_stream=events.stream,
        host_write_event=events.written,
        _dma_submitted=False,
        _row_mirror_source_starts=numpy.array([[7, 23], [13, 37]]),
        _row_mirror_destination_starts=numpy.array([19, 5]),
        _row_mirror_counts=numpy.array([1, 2]),
        _row_mirror_num_rows=3,
    )


@pytest.mark.parametrize("group_name", ["resident_source_index", "device_group_index"])
def test_each_layer_is_backed_up_from_its_own_groups_rows(events, group_name):
    worker = worker_of(events, group_name)
    for layers, rows in ((0, 1, 2), [[7, 13, 14]] * 2 + [[23, 37, 38]]), ((2,), [[23, 37, 38]]):
        back_up._enqueue_row_dma(worker, layers)
        given = {
            name: numpy.asarray(value).tolist()
            for name, value in events.transfer.call_args.kwargs.items()
        }
        assert given == {
            "src_indices": rows,
            "dst_indices": [19, 5, 6],
            "src_ptrs": [worker.cache_handles[layer].view.cache.data_ptr() for layer in layers],
            "dst_ptrs": [worker.host_caches[layer].data_ptr() for layer in layers],
            "src_strides": [[2 * PAGE * ROW, ROW]] * len(layers),
            "item_size_bytes": ROW,
            "pool_page_size": PAGE,
        }


@pytest.mark.parametrize(
    ("ready", "wait"),
    [(None, call.stream.wait_stream("compute")), ("ready", call.stream.wait_event("ready"))],
)
def test_the_back_up_keeps_vllms_order(events, ready, wait):
    worker = worker_of(events)
    back_up._enqueue_row_dma(worker, (0,), ready_event=ready)
    _, first, launch, record, _ = events.mock_calls  # inside the stream's context
    assert (first, launch[0], record) == (wait, "transfer", call.written.record(events.stream))
    assert worker._dma_submitted


def test_prefill_and_other_ranks_stay_with_vllm(events):
    worker = worker_of(events)
    assert back_up.is_short(worker, (0,))
    assert not back_up.is_short(worker, ())
    for name, value in (
        ("is_host_writer", False),
        ("_row_mirror_num_rows", 5),
        ("_row_mirror_num_rows", 0),
    ):
        assert not back_up.is_short(SimpleNamespace(**vars(worker) | {name: value}), (0,))


@pytest.mark.parametrize(
    ("table", "value"),
    [("source", -2), ("source", 40), ("source", 15), ("destination", -1), ("destination", 23)],
)
def test_rows_that_vllm_would_refuse_are_left_to_it(events, table, value):
    worker = worker_of(events)
    getattr(worker, f"_row_mirror_{table}_starts")[1] = value
    with pytest.raises(Declined, match="leaves its pool or its page"):
        back_up._enqueue_row_dma(worker, (0, 2))
    events.transfer.assert_not_called()


def test_new_pools_get_new_tables(events):
    worker = worker_of(events)
    for _ in range(2):
        worker.host_caches = tuple(pool.clone() for pool in worker.host_caches)
        back_up._enqueue_row_dma(worker, (1,))
        assert (
            events.transfer.call_args.kwargs["dst_ptrs"].item() == worker.host_caches[1].data_ptr()
        )


def test_recycled_blocks_are_invalidated_in_all_layers_at_once(events):
    worker = worker_of(events)
    invalidation.invalidate_blocks(worker, [], torch.tensor([4, 0]))
    invalidation.invalidate_blocks(worker, [5, 2, 5], torch.tensor([4, 0]))
    (launch,) = events.invalidate.call_args_list
    tables = [runtime.index_group.device_global_indices for runtime in worker.leader_runtimes]
    assert {name: numpy.asarray(value).tolist() for name, value in launch.kwargs.items()} == {
        "tag_ptrs": [table.data_ptr() for table in tables],
        "req_pool_indices": [4, 0],
        "stale_blocks": [0, 0, 1, 0, 0, 1],
        "state_rows": 5,
        "hot_buffer_size": 8,
        "page_size": PAGE,
    }
