"""What the runner and the scheduler do around their graphs, with the capture left out."""

import dataclasses
import weakref

import numpy
import pytest

import jitney
from jitney._runner import _conform, _cut

torch = pytest.importorskip("torch")


def runner_without_graphs(model, **options):
    runner = jitney.DecodeGraphRunner(model, None, 4, **options)
    runner._executor = runner._create(None)
    runner._outputs = dict.fromkeys(runner.buckets)
    with torch.inference_mode():
        runner.real_sequences, runner.real_tokens = torch.zeros(2, 1, dtype=torch.int32)
    return runner


def metadata(**fields):
    return jitney.StaticAttentionMetadata(None, None, None, None, **fields)


@pytest.mark.parametrize(
    ("tokens", "is_prefill", "sequences"),
    [(20, False, 5), (7, False, 7), (8, True, 8)],
    ids=["over capacity", "uneven", "prefill"],
)
def test_an_eager_step_sees_its_own_counts(tokens, is_prefill, sequences):
    def model(*_):
        return runner.real_sequences.item(), runner.real_tokens.item()

    runner = runner_without_graphs(model, num_decoding_tokens=4)
    counts = runner.execute([0] * tokens, None, metadata(is_prefill=is_prefill))
    assert counts == (sequences, tokens)


def test_eager_steps_are_counted_with_their_sizes_over_capacity():
    runner = runner_without_graphs(lambda *_: None, num_decoding_tokens=2, max_model_len=16)
    for tokens in 10, 10, 200_000, 7:
        runner.execute([0] * tokens, None, metadata())
    runner.execute([0] * 12, None, metadata(is_prefill=True))
    runner.execute([0] * 2, None, metadata(kv_seq_lens_host=[17, 17]))
    assert runner.stage([0] * 12, None, metadata()) is None
    assert not runner.can_execute([0] * 14)  # a question is no step

    statistics = runner.statistics()
    assert statistics["sizes"] == [[5, 2], [6, 1], [100_000, 1]]
    assert (statistics["steps"], statistics["refused"]) == (7, 0)
    reasons = {reason: count for reason, count in statistics["fallbacks"].items() if count}
    assert reasons == {"over_capacity": 4, "uneven_tokens": 1, "not_replayable": 2}


def test_the_size_of_a_step_is_that_of_its_busiest_rank():
    runner = runner_without_graphs(lambda *_: None, dp_size=2)
    runner.execute([0], None, metadata(dp_token_counts=[1, 9], dp_is_decode=[1, 1]))
    assert runner.statistics()["sizes"] == [[9, 1]]


def test_an_eager_step_records_no_gradients():
    weight = torch.ones(1, requires_grad=True)
    runner = runner_without_graphs(lambda *_: weight * 2)
    assert not runner.execute([0] * 5, None, metadata()).requires_grad
    assert torch.is_grad_enabled()


def test_a_flag_that_contradicts_the_step_is_named():
    prefill = metadata(is_prefill=True, dp_token_counts=[1, 1], dp_is_decode=[1, 1])
    with pytest.raises(RuntimeError, match=r"dp_is_decode\[0\]: expected"):
        runner_without_graphs(None, dp_size=2).execute([0], None, prefill)


STATIC = torch.zeros(4, dtype=torch.int32)


@pytest.mark.parametrize("form", [list, numpy.array, torch.tensor])
def test_host_integers_that_fit_become_int32(form):
    narrow = _conform("positions", form([-(2**31), 2**31 - 1]), STATIC)
    assert (narrow.dtype, narrow.tolist()) == (torch.int32, [-(2**31), 2**31 - 1])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2**31], "int32 values, got 2147483648"),
        (torch.tensor([0, -(2**31) - 1]), "int32 values, got -2147483649"),
        (numpy.array([2**31], numpy.uint32), "int32 values, got 2147483648"),
        (numpy.array([2**64 - 1], numpy.uint64), "int32 values, got 18446744073709551615"),
        ([2**70], "int32 values"),
        (["1"], "int32 values"),
        ([0.5], "integers"),
    ],
)
def test_other_host_values_are_refused(values, message):
    with pytest.raises(ValueError, match=f"positions: expected {message}"):
        _conform("positions", values, STATIC)


def test_a_number_reaches_the_scheduler_with_the_precision_of_its_input():
    static = torch.zeros(2, dtype=torch.float64)
    assert jitney._scheduler._conform("x", 0.1, static).tolist() == [0.1, 0.1]
    with pytest.raises(ValueError, match="x: expected a tensor or numbers"):
        jitney._scheduler._conform("x", "0.1", static)


def test_what_a_graph_reads_lives_until_close(monkeypatch):
    monkeypatch.setattr("jitney._scheduler.cuda_is_available", lambda: True)
    monkeypatch.setattr("jitney._capture.capture", lambda *_: {4: None})
    on_host = torch.empty(1)
    monkeypatch.setattr(torch, "empty", lambda *_, **__: on_host)

    def remembered(tensor):
        references.append(weakref.ref(tensor))
        return tensor

    references = []
    scheduler = jitney.SparsityScheduler(4, 1)
    scheduler.warmup(
        remembered(torch.ones(4)).mul,
        lambda n: {"x": torch.ones(n), "rotary": (remembered(torch.ones(n)),)},
    )
    assert [reference() is not None for reference in references] == [True, True]
    scheduler.close()
    assert [reference() is None for reference in references] == [True, True]


@dataclasses.dataclass(frozen=True)
class Output:
    logits: object
    hidden_by_layer: object


def test_padded_rows_are_cut_from_any_container_and_the_static_one_keeps_them():
    static = Output(torch.zeros(8, 2), {0: [torch.zeros(8)], 1: None})
    cut = _cut(static, {8: 5})
    assert (len(cut.logits), len(cut.hidden_by_layer[0][0]), cut.hidden_by_layer[1]) == (5, 5, None)
    assert (len(static.logits), len(static.hidden_by_layer[0][0])) == (8, 8)
