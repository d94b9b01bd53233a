"""What the runner and the scheduler do around their graphs, with the capture left out."""

import pytest

import jitney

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
