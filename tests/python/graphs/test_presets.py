"""What the runner and the scheduler add to the executor."""

import types
import weakref

import numpy
import pytest

import jitney

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("graphs")


def warm_runner(model, max_batch=32, **options):
    runner = jitney.DecodeGraphRunner(model, "cuda", max_batch, **{"max_model_len": 16, **options})
    runner.warmup()
    return runner


def step(tokens, **fields):
    rows = torch.arange(tokens + 1, dtype=torch.int32)
    ids = rows[1:]
    return ids, ids, jitney.StaticAttentionMetadata(ids, rows, ids, torch.ones_like(ids), **fields)


@pytest.mark.filterwarnings("error")
def test_the_runner_cuts_the_axis_that_follows_the_bucket():
    def model(ids, *_):
        return torch.ones(16), types.SimpleNamespace(logits=ids * 2), ids.repeat(16, 1)

    fixed, named, second = warm_runner(model).execute(*step(9))
    assert (fixed.shape, named.logits.shape, second.shape) == ((16,), (9,), (16, 9))
    assert warm_runner(model, 1).execute(*step(1))[1].logits.tolist() == [2]


def test_the_runner_refuses_an_output_whose_padding_it_cannot_know():
    def model(ids, *_):
        return ids[:, None].repeat(1, 2 * len(ids))

    with pytest.raises(ValueError, match="cannot tell which axes of output hold padding"):
        warm_runner(model)
    runner = warm_runner(model, outputs={"output": [jitney.TOKENS, None]})
    assert runner.execute(*step(3)).shape == (3, 8)


def test_a_bucket_of_one_token_needs_declared_outputs_only_for_idle_steps():
    with pytest.raises(ValueError, match="outputs: expected their shapes"):
        warm_runner(lambda ids, *_: ids + 0, 1).execute(*step(0))
    with pytest.raises(ValueError, match="cannot tell which axes"):
        warm_runner(lambda ids, *_: ids + 0, 2, dp_size=2)


@pytest.mark.parametrize("read", [max, torch.max, lambda x: numpy.asarray(x)[0], lambda x: x == 1])
def test_the_runners_model_may_not_read_the_lengths_on_the_host(read):
    def model(ids, _, metadata):
        return ids + int(read(metadata.kv_seq_lens_host))

    with pytest.raises(ValueError, match="kv_seq_lens_host: expected no use in a capture"):
        warm_runner(model, 1)


def test_the_presets_results_are_the_callers_to_keep():
    runner = warm_runner(lambda ids, positions, _: positions * 2)
    scheduler = warm_scheduler(lambda inputs: inputs["x"] * 2, lambda n: {"x": torch.zeros(n)})
    ids, _, metadata = step(1)
    for copy, expected in ({}, [2, 4]), ({"copy": False}, [4, 4]):
        executed = [runner.execute(ids, [n], metadata, **copy) for n in (1, 2)]
        replayed = [scheduler.replay(0, {"x": n}, **copy) for n in (1, 2)]
        assert [y.item() for y in executed] == [y[0].item() for y in replayed] == expected


def test_the_runner_takes_a_ladder_wide_ids_rows_of_positions_and_extra_inputs():
    def model(ids, positions, _, *, lora, rope):
        assert (ids.dtype, positions.dtype) == (torch.int64, torch.int64)
        return ids + positions + lora + rope[0] * rope[1], lora.min()

    angles = jitney.Input([jitney.TOKENS], torch.int64, 0)
    runner = warm_runner(
        model,
        buckets=jitney.fitted_ladder([3, 3, 3, 32], count=2),
        token_dtype=torch.int64,
        position_dtype="int64",
        position_rows=3,
        extra_inputs={"lora": jitney.Input([jitney.TOKENS], torch.int8, -1), "rope": (angles,) * 2},
    )
    assert runner.buckets == [3, 32]
    arguments = [2**40, 0], torch.tensor([[1, 2], [3, 4], [5, 6]]), step(2)[2]
    output, least = runner.execute(*arguments, lora=[10, 20], rope=([1, 2], [100, 100]))
    assert output.tolist() == [[2**40 + 111 + 2 * row, 222 + 2 * row] for row in range(3)]
    assert least == -1
    with pytest.raises(ValueError, match="lora: expected a tensor, got none"):
        runner.execute(*arguments)
    with pytest.raises(ValueError, match="lore: expected no such input"):
        runner.execute(*arguments, lore=[1, 2])
    with pytest.raises(ValueError, match="positions: expected 3 rows, got 1"):
        runner.execute(arguments[0], [[1, 2]], arguments[2])


def test_the_runner_stages_each_field_under_its_name_and_launches_once():
    runner = warm_runner(
        lambda ids, _, metadata: ids + metadata.slot_mapping, 4, page_size=8, pad_slot=8, pad_page=9
    )
    optional = {
        "qo_indptr": [0, 1, 2, 3],
        "q_cu_seq_lens": [0, 2, 4, 6],
        "kv_cu_seq_lens": [0, 3, 6, 9],
        "kv_seq_lens_host": [5, 6, 7],
    }
    padded = vars(runner.stage(*step(3, **optional)))
    assert {name: value.tolist() for name, value in padded.items() if torch.is_tensor(value)} == {
        "slot_mapping": [1, 2, 3, 8],
        "paged_kv_indptr": [0, 1, 2, 3, 4],
        "paged_kv_indices": [1, 2, 3, 9, 9, 9, 9, 9],
        "paged_kv_last_page_len": [1, 1, 1, 1],
        "qo_indptr": [0, 1, 2, 3, 4],
        "q_cu_seq_lens": [0, 2, 4, 6, 7],
        "kv_cu_seq_lens": [0, 3, 6, 9, 10],
        "kv_seq_lens_host": [5, 6, 7, 1],
    }
    assert runner.launch().tolist() == [2, 4, 6]
    with pytest.raises(jitney.Error, match="no step is staged"):
        runner.launch()


def test_a_model_may_replace_a_field_of_its_metadata():
    def model(ids, positions, metadata):
        metadata.slot_mapping = metadata.slot_mapping.long()
        return metadata.slot_mapping + metadata.kv_seq_lens_host.ndim

    assert warm_runner(model).execute(*step(3)).tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("tokens", "is_prefill", "sequences"),
    [(20, False, 5), (7, False, 7), (8, True, 8)],
    ids=["over capacity", "uneven", "prefill"],
)
def test_an_eager_step_sees_its_own_counts(tokens, is_prefill, sequences):
    def model(*_):
        return torch.cat([runner.real_sequences, runner.real_tokens])

    runner = jitney.DecodeGraphRunner(model, "cuda", 4, num_decoding_tokens=4)
    runner.warmup()
    assert runner.execute(*step(tokens, is_prefill=is_prefill)).tolist() == [sequences, tokens]


def test_eager_steps_are_counted_with_their_sizes_over_capacity():
    runner = warm_runner(lambda ids, *_: ids + 0, 4, num_decoding_tokens=2)
    for tokens in 10, 10, 200_000, 7:
        runner.execute(*step(tokens))
    runner.execute(*step(12, is_prefill=True))
    runner.execute(*step(2, kv_seq_lens_host=[17, 17]))
    assert runner.stage(*step(12)) is None
    assert not runner.can_execute([0] * 14)  # a question is no step

    statistics = runner.statistics()
    assert statistics["sizes"] == [[5, 2], [6, 1], [100_000, 1]]
    assert (statistics["steps"], statistics["refused"]) == (7, 0)
    reasons = {reason: count for reason, count in statistics["fallbacks"].items() if count}
    assert reasons == {"over_capacity": 4, "uneven_tokens": 1, "not_replayable": 2}


def test_a_step_has_the_size_of_its_busiest_rank_and_a_flag_that_contradicts_it_is_named():
    runner = warm_runner(lambda ids, *_: ids + 0, 4, dp_size=2)
    runner.execute(*step(1, dp_token_counts=[1, 9], dp_is_decode=[1, 1]))
    assert runner.statistics()["sizes"] == [[9, 1]]
    with pytest.raises(RuntimeError, match=r"dp_is_decode\[0\]: expected"):
        runner.execute(*step(1, is_prefill=True, dp_token_counts=[1, 1], dp_is_decode=[1, 1]))


def test_an_eager_step_records_no_gradients():
    weight = torch.ones(1, requires_grad=True)
    assert not warm_runner(lambda *_: weight * 2, 4).execute(*step(5)).requires_grad
    assert torch.is_grad_enabled()


def warm_scheduler(forward, sample):
    scheduler = jitney.SparsityScheduler(8, buckets=[4, 8])
    scheduler.warmup(forward, sample)
    return scheduler


SHARING = {
    "one tensor": lambda n: [torch.zeros(n, 2)] * 2,
    "shifted": lambda n: torch.zeros(n + 1, 2).unfold(0, n, 1).mT,
    "expanded": lambda n: [torch.zeros(1, 2).expand(n, 2), torch.zeros(n, 1).expand(n, 2)],
    "windows": lambda n: [torch.zeros(n + 1).unfold(0, 2, 1), torch.zeros(n, 2)],
}


@pytest.mark.parametrize("kind", SHARING)
def test_samples_that_share_memory_become_inputs_of_their_own(kind):
    scheduler = warm_scheduler(
        lambda inputs: inputs["a"] - inputs["b"],
        lambda n: dict(zip("ab", SHARING[kind](n), strict=True)),
    )
    a, b = torch.rand(2, 4, 2)
    assert torch.equal(scheduler.replay(0, {"a": a, "b": b}), a - b)
    assert not any(scheduler.statistics()["fallbacks"].values())


def test_the_callers_own_tensors_are_not_copied_though_they_overlap():
    cache, weight = torch.zeros(2), torch.ones(1)
    scheduler = warm_scheduler(
        lambda inputs: inputs["layers"][1].add_(inputs["weight"].sum()),
        lambda n: {"cache": cache, "layers": list(cache), "weight": weight.expand(n)},
    )
    cache.zero_(), weight.fill_(5)
    scheduler.replay(0, {"layers": list(cache)})
    assert cache.tolist() == [0, 20]
    with pytest.raises(ValueError, match="weight: expected the sample's value"):
        scheduler.replay(0, {"weight": torch.arange(4.0)})


def test_the_scheduler_refuses_an_unknown_name():
    scheduler = warm_scheduler(lambda inputs: inputs["x"] + 0, lambda n: {"x": torch.ones(n)})
    for value in 1, None, {}:
        with pytest.raises(ValueError, match=r"y: expected no such input.* only: x"):
            scheduler.replay(0, {"x": 2, "y": value})
    assert scheduler.replay(0, {}).tolist() == [1] * 4


@pytest.mark.parametrize(("shape", "rows"), [([1, 1, 4], 1), ([1, 3, 1], 3), ([1, 4], 1), ([4], 4)])
def test_the_scheduler_pads_the_axis_of_tokens_and_broadcasts_the_others(shape, rows):
    scheduler = warm_scheduler(lambda inputs: inputs["x"], lambda n: {"x": torch.ones(2, n, 4)})
    expected = torch.zeros(2, 4, 4)
    expected[:, :rows] = 1
    assert torch.equal(scheduler.replay(0, {"x": torch.ones(shape)}), expected)


def test_with_one_bucket_the_scheduler_refuses_an_axis_of_one_entry():
    scheduler = jitney.SparsityScheduler(4, n_buckets=1)
    scheduler.warmup(lambda inputs: inputs["x"], lambda n: {"x": torch.ones(n)})
    with pytest.raises(ValueError, match="x: expected more than 1 entry on axis 0"):
        scheduler.replay(0, {"x": torch.ones(1)})


def test_interleaved_samples_stay_the_static_inputs():
    fused = torch.zeros(8, 4)
    scheduler = warm_scheduler(
        lambda inputs: fused.sum(), lambda n: dict(zip("ab", fused[:n].chunk(2, 1), strict=True))
    )
    assert scheduler.replay(0, {"a": 1, "b": 2}) == 24


def test_an_input_may_lie_in_its_own_buffer():
    scheduler = jitney.SparsityScheduler(1 << 18, n_buckets=1)
    scheduler.warmup(lambda inputs: inputs["x"], lambda n: {"x": torch.zeros(n)})
    values = torch.arange(float(1 << 18))
    shifted = scheduler.replay(0, {"x": scheduler.replay(0, {"x": values}, copy=False)[1:]})
    assert torch.equal(shifted, values.roll(-1))


def test_nested_samples_are_inputs_and_a_part_that_is_left_out_stays():
    scheduler = warm_scheduler(
        lambda inputs: inputs["rope"][0] + inputs["rope"][1]["sin"],
        lambda n: {"rope": (torch.zeros(n), {"sin": torch.zeros(n)})},
    )
    assert scheduler.replay(0, {"rope": (1, {"sin": [1, 2]})}).tolist() == [2, 3, 1, 1]
    assert scheduler.replay(0, {"rope": (5, None)}).tolist() == [6, 7, 5, 5]
    with pytest.raises(ValueError, match=r"rope\.1\.cos: expected no such input"):
        scheduler.replay(0, {"rope": (1, {"cos": 1})})


@pytest.mark.parametrize(
    ("make", "read", "change"),
    [
        (lambda: [2], sum, lambda gain: gain.append(1)),
        (lambda: numpy.array([1, 1]), lambda gain: int(gain.sum()), lambda gain: gain.put(0, 2)),
        (lambda: Settings(2), lambda gain: gain.value, lambda gain: gain.__init__(3)),
    ],
    ids=["list", "array", "object"],
)
def test_another_value_for_a_constant_is_refused(make, read, change):
    gain = make()
    scheduler = warm_scheduler(
        lambda inputs: inputs["x"] * read(inputs["gain"]),
        lambda n: {"x": torch.ones(n), "gain": gain},
    )
    assert scheduler.replay(0, {"x": 5, "gain": make()}).tolist() == [10] * 4
    change(gain)
    with pytest.raises(ValueError, match=r"gain: expected the sample's value, .* frozen"):
        scheduler.replay(0, {"x": 3, "gain": gain})


class Settings:
    def __init__(self, value):
        self.value = value


@pytest.mark.gpu
def test_a_pinned_sample_that_the_graph_copies_is_an_input():
    scheduler = warm_scheduler(
        lambda inputs: torch.cuda._sleep(10**7) or inputs["x"].to("cuda", non_blocking=True),
        lambda n: {"x": torch.ones(n, device="cpu", pin_memory=True)},
    )
    outputs = [scheduler.replay(0, {"x": value}) for value in (2, 3)]
    assert [output.tolist() for output in outputs] == [[2] * 4, [3] * 4]


@pytest.mark.gpu
def test_another_value_for_a_tensor_on_the_host_is_refused():
    gain = torch.tensor(2.0, device="cpu")
    scheduler = warm_scheduler(
        lambda inputs: inputs["x"] * inputs["gain"], lambda n: {"x": torch.ones(n), "gain": gain}
    )
    assert scheduler.replay(0, {"gain": 2}).tolist() == [2] * 4
    with pytest.raises(ValueError, match=r"gain: expected the sample's value, .* frozen"):
        scheduler.replay(0, {"gain": gain.fill_(5)})


def test_what_a_graph_reads_lives_until_close():
    def remembered(tensor):
        references.append(weakref.ref(tensor))
        return tensor

    references = []
    scheduler = warm_scheduler(
        lambda inputs, weight=remembered(torch.ones(1)): inputs["x"] * weight,  # noqa: B008
        lambda n: {"x": torch.ones(n), "rotary": (remembered(torch.ones(n)),)},
    )
    assert [reference() is not None for reference in references] == [True] * 3
    scheduler.close()
    assert [reference() is None for reference in references] == [True] * 3
