import dataclasses
import itertools
import random

import pytest

import jitney

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu


def int32(values):
    return torch.tensor(values, dtype=torch.int32, device="cuda")


def metadata_for(contexts, **fields):
    """Each context is a token's slots, ending with its own."""
    return jitney.StaticAttentionMetadata(
        slot_mapping=int32([context[-1] for context in contexts]),
        paged_kv_indptr=int32([0, *itertools.accumulate(map(len, contexts))]),
        paged_kv_indices=int32([slot for context in contexts for slot in context]),
        paged_kv_last_page_len=int32([1] * len(contexts)),
        **fields,
    )


@pytest.mark.parametrize("width", [1, 3])
def test_transformer_logits_equal_eager_ones_on_the_padded_input(width):
    from transformer import MAX_LENGTH, VOCABULARY, Transformer

    model, rng = Transformer(), random.Random(width)
    (graphed, graphed_cache), (eager, eager_cache) = model.decoder(2048), model.decoder(2048)
    runner = jitney.DecodeGraphRunner(graphed, "cuda", 20, MAX_LENGTH, num_decoding_tokens=width)
    runner.warmup()
    assert not graphed_cache[:, :, 1:].any()

    sequences, free_slots = [[] for _ in range(20)], iter(rng.sample(range(1, 2048), 2047))
    for batch in [20, 17, 1, 3, *rng.choices(range(1, 21), k=20)]:
        contexts = []
        for sequence in rng.sample(sequences, batch):
            for _ in range(width):
                sequence.append(next(free_slots))
                contexts.append(list(sequence))
        ids = rng.choices(range(VOCABULARY), k=len(contexts))
        positions = [len(context) - 1 for context in contexts]

        assert runner.can_execute(int32(ids))
        logits = runner.execute(int32(ids), int32(positions).long(), metadata_for(contexts))
        pad = [0] * (runner.choose_bucket(len(ids)) * width - len(ids))
        padded = metadata_for(contexts + [[0]] * len(pad))
        assert torch.equal(
            logits, eager(int32(ids + pad), int32(positions + pad), padded)[: len(ids)]
        )
    assert torch.equal(graphed_cache[:, :, 1:], eager_cache[:, :, 1:])


class Echo:
    """A model that returns its ids, and keeps the metadata of its last call from Python."""

    def __init__(self):
        self.calls = 0

    def __call__(self, input_ids, positions, metadata):
        self.calls += 1
        self.metadata = metadata
        return {"ids": input_ids + 0, "pair": (positions + 0, None)}


def step(tokens, **fields):
    ids = int32(list(range(1, tokens + 1)))
    return ids, ids * 10, metadata_for([[50 + i, 60 + i] for i in range(tokens)], **fields)


def test_staging_pads_every_input():
    runner = jitney.DecodeGraphRunner(Echo(), "cuda", 8, 64, page_size=16, pad_slot=-7, pad_page=9)
    runner.warmup()
    runner.execute(*step(8))
    lengths = {"kv_cu_seq_lens": int32([0, 17, 34, 51]), "kv_seq_lens_host": torch.tensor([17] * 3)}
    staged = runner.stage(*step(3, **lengths))
    assert staged.slot_mapping.tolist() == [60, 61, 62, -7]
    assert staged.paged_kv_indptr.tolist() == [0, 2, 4, 6, 7]
    assert staged.paged_kv_indices[:7].tolist() == [50, 60, 51, 61, 52, 62, 9]
    assert staged.paged_kv_last_page_len.tolist() == [1, 1, 1, 1]
    assert staged.kv_cu_seq_lens.tolist() == [0, 17, 34, 51, 52]
    assert staged.kv_seq_lens_host.tolist() == [17, 17, 17, 1]
    assert (runner.real_sequences.item(), runner.real_tokens.item()) == (3, 3)

    output = runner.launch()
    assert (output["ids"].tolist(), output["pair"][0].tolist()) == ([1, 2, 3], [10, 20, 30])
    with pytest.raises(RuntimeError, match="no step is staged"):
        runner.launch()


def test_steps_that_no_graph_serves_run_eagerly_and_are_counted():
    model = Echo()
    runner = jitney.DecodeGraphRunner(model, None, 4, max_model_len=16)
    runner.warmup("cuda")
    captures = model.calls
    runner.warmup()
    runner.execute(*step(4))
    assert model.calls == captures

    assert not runner.can_execute(step(5)[0])
    for call in step(5), step(2, is_prefill=True), step(1, kv_seq_lens_host=[17]):
        assert torch.equal(runner.execute(*call)["ids"], call[0])
        assert model.metadata is call[2]
        assert runner.real_sequences.item() == len(call[0])
    statistics = runner.statistics()
    fallbacks = statistics["fallbacks"]
    assert (fallbacks["over_capacity"], fallbacks["not_replayable"]) == (1, 2)
    assert (statistics["steps"], statistics["sizes"]) == (4, [[4, 1], [5, 1]])


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_an_eager_step_runs_in_the_mode_of_the_capture(mode):
    def model(input_ids, positions, metadata):
        modes.add((torch.is_grad_enabled(), torch.is_inference_mode_enabled()))
        return input_ids + 0

    modes = set()
    runner = jitney.DecodeGraphRunner(model, "cuda", 2)
    with mode():
        runner.warmup()
    assert runner.execute(*step(3)).tolist() == [1, 2, 3]
    assert modes == {(False, mode is torch.inference_mode)}

    runner.close()
    runner.warmup()
    assert not any(runner.statistics()["fallbacks"].values())


def test_converting_inputs_does_not_wait_for_the_gpu():
    runner = jitney.DecodeGraphRunner(Echo(), "cuda", 4)
    runner.warmup()
    _, positions, metadata = step(2)
    metadata.slot_mapping = torch.tensor([60, 61])
    torch.cuda.set_sync_debug_mode("error")
    try:
        output = runner.execute([7, 8], positions.long(), metadata)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert (output["ids"].tolist(), output["pair"][0].tolist()) == ([7, 8], [10, 20])


def test_a_rank_pads_to_the_largest_count():
    model = Echo()
    runner = jitney.DecodeGraphRunner(model, "cuda", 16, dp_size=2, dp_rank=1)
    runner.warmup()
    assert (model.metadata.dp_token_counts, model.metadata.dp_is_decode) == ([1, 1], [1, 1])
    for own in 2, 0:
        call = step(own, dp_token_counts=[7, own], dp_is_decode=[1, 1])
        assert runner.stage(*call).slot_mapping.tolist() == [60, 61][:own] + [0] * (8 - own)
        assert runner.launch()["ids"].tolist() == [1, 2][:own]
    with pytest.raises(RuntimeError, match="expected"):
        runner.execute(*step(2, dp_token_counts=[7, 3], dp_is_decode=[1, 1]))


def test_bad_inputs_are_named():
    runner = jitney.DecodeGraphRunner(Echo(), "cuda", 4)
    runner.warmup()
    ids, positions, metadata = step(2)
    with pytest.raises(ValueError, match="positions: expected integers"):
        runner.execute(ids, positions.float(), metadata)
    with pytest.raises(ValueError, match="positions: expected int32 values, got 4294967296"):
        runner.execute(ids, [0, 2**32], metadata)
    with pytest.raises(ValueError, match="kv_seq_lens_host: expected values on the host"):
        runner.execute(ids, positions, dataclasses.replace(metadata, kv_seq_lens_host=ids))
    for bad in None, int32([1]), int32([1, 2, 3]):
        with pytest.raises(ValueError, match="slot_mapping"):
            runner.execute(ids, positions, dataclasses.replace(metadata, slot_mapping=bad))
    runner.close()
    assert not runner.can_execute(ids)
    with pytest.raises(RuntimeError, match="warmup"):
        runner.execute(ids, positions, metadata)
