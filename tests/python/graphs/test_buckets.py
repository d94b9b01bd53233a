"""Ladders, and the choices of the scheduler and the runner. None of it needs torch or a GPU."""

import re

import pytest

import jitney


def test_ladders():
    assert jitney.decode_ladder(50) == [1, 2, 4, 8, 16, 32, 48, 50]
    assert jitney.decode_ladder(18, multiple_of=4) == [4, 8, 16, 20]
    assert jitney.linear_ladder(100, count=3, min_size=10) == [10, 40, 100]
    assert jitney.explicit_ladder(iter([9, 2, 9, 5])) == [2, 5, 9]


def test_a_fitted_ladder_follows_the_traffic_and_the_costs():
    assert jitney.fitted_ladder([3, 3, 3, 7, 10], count=2) == [3, 10]
    assert jitney.fitted_ladder({3: 1, 7: 50, 10: 1}, count=2, max_size=12) == [7, 12]
    flat_until_7 = [1.0] * 8 + [5.0] * 3
    assert jitney.fitted_ladder([3, 3, 3, 7, 10], count=2, costs=flat_until_7) == [7, 10]


def test_the_scheduler_snaps_to_its_buckets():
    scheduler = jitney.make_scheduler(576)
    assert scheduler.buckets == [32, 86, 140, 195, 249, 304, 358, 412, 467, 576]
    assert [scheduler.snap_to_bucket(n) for n in (0, 32, 33, 576, 999)] == [32, 32, 86, 576, 576]
    assert [scheduler.get_bucket_idx(n) for n in (1, 87, 999)] == [0, 2, 9]
    assert str(scheduler.buckets) in scheduler.summary()
    assert jitney.SparsityScheduler(20).buckets == [20]


@pytest.mark.parametrize(
    ("call", "error", "name"),
    [
        (lambda: jitney.SparsityScheduler(0), ValueError, "n_vis_max"),
        (lambda: jitney.SparsityScheduler(2**30), ValueError, "n_vis_max"),
        (lambda: jitney.SparsityScheduler(None), ValueError, "n_vis_max"),
        (lambda: jitney.SparsityScheduler(64, 0), ValueError, "n_buckets"),
        (lambda: jitney.SparsityScheduler(64, 2**30), ValueError, "n_buckets"),
        (lambda: jitney.make_scheduler(64, 4, 0.5), TypeError, "min_tokens"),
        (lambda: jitney.make_scheduler(64, 4, 2**30), ValueError, "min_tokens"),
        (lambda: jitney.make_scheduler(64).warmup(None, None, -1), ValueError, "n_warmup"),
        (lambda: jitney.make_scheduler(64).warmup(None, None, 1.0), TypeError, "n_warmup"),
        (lambda: jitney.decode_ladder(2**30), ValueError, "max_size"),
        (lambda: jitney.fitted_ladder([5], costs=[1.0]), ValueError, "len(costs)"),
        (lambda: runner().choose_bucket(-1), RuntimeError, "num_tokens"),
        (lambda: runner().choose_bucket(2**40), RuntimeError, "num_tokens"),
        (lambda: runner(dp_size=2).choose_bucket(3, [3]), RuntimeError, "dp_token_counts"),
        (lambda: runner(dp_size=2).choose_bucket(3, [4, 3]), RuntimeError, "dp_token_counts[0]"),
    ],
)
def test_an_error_names_the_argument_as_the_caller_does(call, error, name):
    with pytest.raises(error, match=rf"\b{re.escape(name)}: expected"):
        call()


def runner(max_batch=64, **options):
    return jitney.DecodeGraphRunner(None, "cuda", max_batch, **options)


def test_nothing_replays_before_warmup():
    assert runner().can_execute([1]) is False
    with pytest.raises(RuntimeError, match="warmup"):
        runner().execute([1], [0], None)
    with pytest.raises(RuntimeError, match="warmup"):
        jitney.SparsityScheduler(64).replay(0, {})


def test_a_replicas_capacity():
    limited = runner(65, dp_size=2, decode_batch_size_limit=20)
    assert (limited.max_batch, limited.buckets) == (33, [1, 2, 4, 8, 16, 20])
    assert [runner(100).choose_bucket(n) for n in (97, 101)] == [100, None]
    assert [runner(num_decoding_tokens=4).choose_bucket(n) for n in (132, 133)] == [48, None]


@pytest.mark.parametrize(
    ("counts", "flags", "bucket"),
    [
        ([3, 17], [1, 1], 32),
        ([3, 17], None, 32),
        ([0, 5], [0, 1], 8),
        ([3, 5], [1, 0], None),
        ([3, 33], [1, 1], None),
    ],
)
def test_all_ranks_choose_alike(counts, flags, bucket):
    for rank, own in enumerate(counts):
        assert runner(dp_size=2, dp_rank=rank).choose_bucket(own, counts, flags) == bucket


@pytest.mark.parametrize(
    ("counts", "flags"),
    [(None, None), ([3], [1]), ([3, -1], [1, 1]), ([4, 3], [1, 1]), ([3, 3], [1])],
)
def test_bad_counts_are_a_runtime_error(counts, flags):
    with pytest.raises(RuntimeError, match="expected"):
        runner(dp_size=2).choose_bucket(3, counts, flags)


@pytest.mark.parametrize(
    "options",
    [
        {"dp_size": 0},
        {"dp_rank": -1},
        {"dp_rank": 2, "dp_size": 2},
        {"max_batch": 0},
        {"num_decoding_tokens": 0},
        {"page_size": 0},
        {"pad_slot": 2**31},
        {"pad_page": -1},
        {"position_dtype": "int16"},
    ],
)
def test_bad_options_are_a_value_error(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}: expected"):
        runner(**options)
