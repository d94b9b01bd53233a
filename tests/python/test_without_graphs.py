"""What the runner and the scheduler do around their graphs, with the capture left out."""

import dataclasses
import weakref

import pytest

import jitney
from jitney.runner import _cut

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("tokens", "is_prefill", "sequences"),
    [(20, False, 5), (7, False, 7), (8, True, 8)],
    ids=["over capacity", "uneven", "prefill"],
)
def test_an_eager_step_sees_its_own_counts(tokens, is_prefill, sequences):
    def model(*_):
        return runner.real_sequences.item(), runner.real_tokens.item()

    runner = jitney.DecodeGraphRunner(model, None, 4, num_decoding_tokens=4)
    runner._outputs = dict.fromkeys(runner.buckets)
    with torch.inference_mode():
        runner.real_sequences, runner.real_tokens = torch.zeros(2, 1, dtype=torch.int32)
    metadata = jitney.StaticAttentionMetadata(None, None, None, None, is_prefill=is_prefill)
    assert runner.execute([0] * tokens, None, metadata) == (sequences, tokens)


def test_what_a_graph_reads_lives_until_close(monkeypatch):
    monkeypatch.setattr("jitney.scheduler.cuda_is_available", lambda: True)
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
