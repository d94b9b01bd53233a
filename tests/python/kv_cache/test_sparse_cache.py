"""SparseKVCache, on a GPU or, with PyTorch's CPU tensors, on the emulator.

tests/kv_cache has the random lives of the cache that it wraps.
"""

import json

import pytest

import jitney

torch = pytest.importorskip("torch")

from kv_cache.engine import DSV4, LINEAR, TOP_K, Engine, integers  # noqa: E402

ONE_LAYER = {**LINEAR, "indexer_types": ["full"]}
NO_ROPE = {**ONE_LAYER, "qk_rope_head_dim": 0}


def normal(cache, *shape):
    return torch.randn(shape, device=cache.device).bfloat16()


def expect_fault(cache, cause):
    cache.counters.cpu()  # waits for the GPU
    with pytest.raises(jitney.Error, match=cause):
        jitney.check_faults()


@pytest.mark.parametrize(
    ("config", "options"),
    [(LINEAR, {}), (LINEAR, {"queries": 3, "dtype": "bf16"}), (DSV4, {})],
)
def test_every_selected_row_holds_its_token(make_cache, config, options):
    engine = Engine(make_cache(config, **options))
    engine.admit(135)
    for step in range(12):
        engine.step(["load", "halves", "attend"][step % 3], side_stream=step % 2)
        engine.churn()
    assert min(engine.cache.counters.tolist()[:2]) > 0
    assert engine.cache.layers == ([0, 2] if config is DSV4 else list(range(6)))


@pytest.mark.gpu
def test_a_large_batch_of_long_requests_copies_layers_in_pairs(make_cache):
    config = {**LINEAR, "index_topk": 2048, "indexer_types": ["full", *["shared"] * 4]}
    engine = Engine(make_cache(config, max_requests=20, max_length=66_000, hot_buffer_size=2048))
    for _ in range(20):
        engine.admit(3000)
    for way in "load", "halves", "attend":
        engine.step(way)


@pytest.mark.gpu
@pytest.mark.parametrize("queries", [2, 4, 6])
def test_drafts_at_a_real_top_k(make_cache, queries):
    config = {**ONE_LAYER, "index_topk": 2048}
    engine = Engine(make_cache(config, max_requests=2, max_length=40_000, queries=queries))
    engine.admit(39_000)
    for _ in range(3):
        engine.step()
    engine.admit(3000)
    for _ in range(3):
        engine.step()


def test_a_stage_is_given_the_selection_of_an_earlier_one(make_cache, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(LINEAR))
    engine = Engine(cache := make_cache(tmp_path, layers=range(2, 5), max_requests=1))
    assert {n: cache.selects(n) for n in cache.layers} == {2: True, 3: False, 4: True}
    engine.admit(100)
    engine.step()
    cache.counters.cpu()
    status = cache.status()
    assert (status.free_requests, status.slots) == (0, [64])
    assert {n: status.hits[n] + status.misses[n] for n in status.hits} == {2: 7, 4: 7}


@pytest.mark.parametrize(
    ("config", "options", "rope", "error"),
    [
        (ONE_LAYER, {}, 64, 1 / 16),
        (ONE_LAYER, {"scale_format": "ue8m0"}, 64, 1 / 16),
        (ONE_LAYER, {"queries": 3, "dtype": "bf16"}, 64, 0),
        (NO_ROPE, {"policy": "frequency"}, 0, 1 / 16),
        (DSV4, {}, 64, 1 / 16),
    ],
)
def test_a_read_gives_what_was_stored(make_cache, config, options, rope, error):
    cache = make_cache(config, extent_tokens=64, **options)
    values = normal(cache, 140, 512 + rope * (config is not DSV4))
    request = cache.admit(90)
    for layer in cache.layers:
        cache.store_prompt(request, layer, *values[:90].tensor_split([len(values[0]) - rope], 1))
    cache.extend(request, 90, 140)
    cache.store_prompt(request, 0, *values[90:].tensor_split([len(values[0]) - rope], 1))

    read = cache.read(request, 0, range(140))
    assert torch.allclose(read.float(), values.float(), rtol=1.1 * error, atol=error / 1000)
    chosen = cache.read(request, 0, integers(cache, [[139, -1], [0, 64]]))
    assert torch.equal(chosen.flatten(0, 1), torch.stack([read[139], 0 * read[0], *read[[0, 64]]]))
    assert not cache.pool(0)[-1].any()
    if config is not DSV4:
        raw = cache.read(request, 0, slice(3, 50), raw=True)
        assert torch.equal(raw, cache.pool(0)[3:50].view(torch.uint8))


@pytest.mark.parametrize(
    ("config", "options", "has_mantissas"),
    [
        (ONE_LAYER, {"scale_format": "fp32"}, True),
        (ONE_LAYER, {"scale_format": "ue8m0"}, False),
        ({**ONE_LAYER, "quantization_config": {"scale_fmt": "ue8m0"}}, {}, False),
    ],
)
def test_scale_formats(make_cache, config, options, has_mantissas):
    cache = make_cache(config, **options)
    cache.store_prompt(cache.admit(5), 0, normal(cache, 5, 512), normal(cache, 5, 64))
    scales = cache.read(0, 0, range(5), raw=True)[:, 512:528].contiguous().view(torch.int32)
    assert bool((scales & 0x7FFFFF).any()) == has_mantissas


def test_index_keys_follow_a_request(make_cache):
    cache = make_cache(ONE_LAYER, index_keys=True, extent_tokens=64)
    keys = normal(cache, 101, 128)
    expected = torch.zeros(2, 64 * 132, dtype=torch.uint8, device=cache.device)
    scaled = keys.float() / keys.float().abs().amax(1, keepdim=True) * 448

    def expect_keys(request):
        pages = cache.index_keys(0)[cache.block_table[request, : len(expected)]]
        values = pages[:, : 64 * 128].reshape(-1, 128)[:101].view(torch.float8_e4m3fn).float()
        assert torch.allclose(values, scaled, rtol=0.07, atol=0.01)

    cache.admit(0)
    request = cache.admit(100)
    latents = normal(cache, 101, 576).split([512, 64], 1)
    cache.store_prompt(request, 0, *(x[:100] for x in latents), index_key=keys[:100])
    with cache.step(integers(cache, [request]), integers(cache, [101])) as step:
        step.store(0, *(x[100:] for x in latents), index_key=keys[100:])
    child = cache.fork(request, 101)
    free = cache.status().free_index_tokens
    cache.park(request, 101)
    assert cache.status().free_index_tokens > free
    other = cache.admit(100)
    cache.store_prompt(other, 0, *(x[:100] for x in latents), index_key=-keys[:100])
    cache.resume(request)
    expect_keys(request)
    expect_keys(child)
    assert not cache.index_keys(0)[cache.block_table[-1]].any()


def test_a_store_of_your_own_gives_the_same_keys(make_cache):
    cache = make_cache(ONE_LAYER, index_keys="mxfp8")
    requests, values = integers(cache, [cache.admit(0)]), normal(cache, 1, 704).split(128, 1)
    with cache.step(requests, requests + 1) as step:
        step.store(0, torch.cat(values[:4], 1), values[5], index_key=values[4])
    with cache.step(requests, requests + 2) as step:
        step.store(0, torch.cat(values[:4], 1), values[5])
        keys = cache.index_keys(0)
        jitney.fused_store_index_k_cache(
            values[4], keys, step.index_locations, scale_format="mxfp8"
        )
    page = keys[cache.block_table[0, 0]]
    assert torch.equal(page[:128], page[128:256])
    assert page[64 * 128 :][:8].tolist() == [page[64 * 128].item()] * 8 != [0] * 8


def test_a_compressed_cache_adds_an_entry_in_some_steps(make_cache):
    engine = Engine(cache := make_cache(DSV4, max_requests=2))
    requests = integers(cache, [engine.admit(62), engine.admit(100)])
    for step_number in range(12):
        nope, rope = engine.latents(3, 2)
        adds = [(step_number + request) % 4 == 0 for request in engine.ropes]
        for request, ropes in engine.ropes.items():
            engine.ropes[request] = torch.cat([ropes, *[rope[:, [request]]] * adds[request]], 1)
        lengths = [ropes.shape[1] for ropes in engine.ropes.values()]
        tokens = integers(cache, [[engine.select(length) for length in lengths]] * 3)
        read = []
        with cache.step(requests, integers(cache, lengths)) as step:
            for layer in cache.layers:
                step.store(layer, nope[layer], rope[layer], where=integers(cache, adds) > 0)
                read.append(engine.load(step, layer, tokens[layer])[..., -64:])
        engine.check(tokens, torch.stack(read, 1))


def test_taking_the_locations_counts_as_storing(make_cache):
    engine = Engine(cache := make_cache(ONE_LAYER, queries=3, dtype="bf16"))
    requests = integers(cache, [engine.admit(100), -1])
    rows = normal(cache, 3, 576)
    with cache.step(requests, integers(cache, [103, 5])) as step:
        assert step.locations[3:].tolist() == [-1] * 3
        cache.pool(0)[step.locations[:3]] = rows
    assert torch.equal(cache.read(0, 0, range(100, 103)), rows)


def test_a_step_may_have_a_prefill_beside_it(make_cache):
    engine = Engine(cache := make_cache(ONE_LAYER))
    engine.admit(100)
    other = cache.admit(70)
    requests, lengths, nope, rope, tokens = engine.next_inputs()
    prompt = engine.latents(70)
    with cache.step(requests, lengths) as step:
        step.store(0, nope[0], rope[0])
        cache.store_prompt(other, 0, *prompt)
        assert torch.equal(cache.read(other, 0, range(70))[:, 512:], prompt[1])
        engine.check(tokens, engine.load(step, 0, tokens[0])[:, None, ..., -64:])


def test_an_abandoned_step_that_added_no_entry_can_be_repeated(make_cache):
    engine = Engine(cache := make_cache(DSV4))
    engine.admit(100)
    engine.step()
    requests, lengths, nothing = (integers(cache, [n]) for n in (0, 101, 0))
    with pytest.raises(KeyError), cache.step(requests, lengths):
        raise KeyError
    with cache.step(requests, lengths) as step:
        for layer in cache.layers:
            step.store(layer, *engine.latents(1), where=nothing > 0)
    engine.step()


def test_an_exception_abandons_a_step(make_cache):
    engine = Engine(cache := make_cache())
    engine.admit(100)
    inputs = engine.next_inputs()
    with pytest.raises(ZeroDivisionError), cache.step(*inputs[:2]) as step:  # noqa: PT012
        step.store(0, inputs[2][0], inputs[3][0])
        step.attend(0, lambda part: inputs[4][0, part], lambda *_: 1 / 0)
    engine.check(inputs[-1], engine.forward(*inputs))


@pytest.mark.parametrize("layer", [0, 3], ids=["selecting", "shared"])
@pytest.mark.parametrize(
    "awaited", [[], [(0, 2)], [(1, 3)], [(2, 3), (0, 1)], [(1, 2), (1, 1)]], ids=str
)
def test_a_layer_that_does_not_wait_for_its_rows_abandons_the_step(make_cache, layer, awaited):
    engine = Engine(cache := make_cache(max_requests=3))
    for _ in range(3):
        engine.admit(100)
    inputs = engine.next_inputs()

    def forgetful(step, number, tokens):
        if number != layer:
            return engine.load(step, number, tokens)
        if cache.selects(layer):
            step.start_load(layer, tokens)
        for part in awaited:
            step.wait(layer, part=slice(*part))
        return tokens

    engine.forgetful = forgetful
    with pytest.raises(jitney.Error, match=f"layer {layer} has not waited for all its rows"):
        engine.forward(*inputs, "forgetful")
    engine.check(inputs[-1], engine.forward(*inputs))
    engine.step()


def test_an_earlier_fault_costs_no_request_its_place(make_cache):
    cache = make_cache(max_requests=1)
    with cache.step(integers(cache, [0]), integers(cache, [1])):
        pass
    cache.counters.cpu()
    with pytest.raises(jitney.Error, match="an earlier call"):
        cache.admit(3)
    assert cache.admit(3) == 0
    cache.read(0, 0, range(3)).cpu()  # of a prompt that is not stored
    with pytest.raises(jitney.Error, match="an earlier call"):
        cache.release(0)
    assert cache.admit(3) == 0


def test_the_status_names_a_broken_request(make_cache):
    engine = Engine(cache := make_cache(ONE_LAYER))
    engine.admit(10)
    cache.park(engine.admit(10), 11)
    expect_fault(cache, "which breaks it")
    assert cache.status().broken == [1]
    engine.release(1)
    assert (engine.admit(10), cache.status().broken) == (1, [])


def test_a_token_past_its_reservation_is_an_error(make_cache):
    engine = Engine(cache := make_cache(max_length=20))
    engine.admit(20)
    assert not engine.forward(*engine.next_inputs()).any()
    expect_fault(cache, "reserv")


@pytest.mark.gpu
@pytest.mark.parametrize("side_stream", [False, True])
@pytest.mark.parametrize("way", ["load", "halves", "attend"])
def test_the_decode_runner_replays_its_steps(make_cache, way, side_stream):
    engine = Engine(make_cache())
    nope, rope = engine.latents(6, 16)
    tokens = torch.zeros(6, 16, 1, TOP_K, dtype=torch.int32, device="cuda")

    def model(requests, positions, metadata):
        own = [tensor[:, : len(requests)] for tensor in (nope, rope, tokens)]
        options = {"num_real_reqs": runner.real_sequences, "side_stream": side_stream}
        return engine.forward(requests, positions + 1, *own, way, **options)

    with jitney.DecodeGraphRunner(model, "cuda", max_batch=16) as runner:
        engine.admit(100)  # which the warm-up must leave alone
        runner.warmup()
        for _ in range(30):
            requests, lengths, *new = engine.next_inputs()
            for static, values in zip((nope, rope, tokens), new, strict=True):
                static[:, : len(requests)] = values
            rows = torch.arange(len(requests) + 1, dtype=torch.int32, device="cuda")
            metadata = jitney.StaticAttentionMetadata(rows[1:], rows, rows[1:], rows[1:])
            engine.check(new[-1], runner.execute(requests, lengths - 1, metadata))
            engine.churn()
        assert not any(runner.statistics()["fallbacks"].values())


@pytest.mark.gpu
def test_no_call_waits_for_the_gpu(make_cache):
    engine = Engine(cache := make_cache())
    nope, rope = engine.latents(100)
    torch.cuda._sleep(1 << 31)
    (asleep := torch.cuda.Event()).record()
    request = cache.admit(100)
    for layer in cache.layers:
        cache.store_prompt(request, layer, nope, rope)
    child = cache.fork(request, 90)
    cache.truncate(request, 10)
    cache.park(child, 90)
    cache.resume(child)
    cache.release(request)
    assert not asleep.query()


@pytest.mark.gpu
def test_an_eager_step_may_wait_while_another_stream_takes_its_slots(make_cache):
    engine = Engine(cache := make_cache(ONE_LAYER, max_requests=2, timeout=3))
    engine.admit(120)
    requests, lengths, nope, rope, tokens = engine.next_inputs()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(1 << 28)
        cache.admit(5)
    with cache.step(requests, lengths) as step:
        step.store(0, nope[0], rope[0])
        torch.cuda.synchronize()
        engine.check(tokens, engine.load(step, 0, tokens[0])[:, None, ..., -64:])


@pytest.mark.gpu
def test_a_cache_that_is_dropped_outlives_its_kernels(make_cache):
    engine = Engine(make_cache())
    nope, rope = engine.latents(100)
    torch.cuda._sleep(1 << 28)
    engine.cache.store_prompt(engine.cache.admit(100), 0, nope, rope)
    read = engine.cache.read(0, 0, range(100))
    del engine
    assert torch.equal(read[:, 512:], rope)


def test_a_full_cache_changes_nothing(make_cache):
    cache = make_cache(ONE_LAYER, max_requests=3, max_length=10_000, host_tokens=3 * 4096)
    first = cache.admit(1, max_length=5000)
    before = cache.status()
    with pytest.raises(MemoryError, match="8192 more tokens are needed, and 4096 of its 12288"):
        cache.admit(5000, max_length=5000)
    assert cache.status() == before
    assert cache.admit(1, max_length=10) == first + 1
    with pytest.raises(MemoryError, match="host pool is full"):
        cache.reserve(first, 9000)
    cache.release(first + 1)
    cache.reserve(first, 9000)


@pytest.mark.parametrize(
    ("config", "options", "cause"),
    [
        (LINEAR, {"hot_buffer_size": 7}, "hot_buffer_size: expected at least 8"),
        (LINEAR, {"gpu_bytes": 1000}, "gpu_bytes: expected at least"),
        (LINEAR, {"layers": range(0, 6, 2)}, "layers: expected a range"),
        (LINEAR, {"layers": range(0)}, "layers: expected"),
        (LINEAR, {"dtype": "fp16"}, "dtype: expected"),
        (LINEAR, {"ranks": 2}, "host_memory: expected"),
        ({**LINEAR, "kv_lora_rank": 256}, {}, "config: expected latents of 512"),
        ({**LINEAR, "index_topk": 2048}, {"queries": 8}, "top_k: expected at most"),
        (
            {**DSV4, "compress_ratios": [2, 2, 1], "index_source_layer_ids": [0, 2]},
            {},
            "the compress_ratios 1 and 2",
        ),
    ],
)
def test_bad_options_are_named(make_cache, config, options, cause):
    with pytest.raises(ValueError, match=cause):
        make_cache(config, **options)


def test_host_memory_serves_one_cache_at_a_time(make_cache):
    memory = torch.zeros(8 << 20, dtype=torch.uint8).share_memory_()

    def make():
        return make_cache(ONE_LAYER, host_memory=lambda size: memory[:size])

    for _ in range(2):
        engine = Engine(make())
        engine.admit(100)
        for _ in range(2):
            with pytest.raises(ValueError, match="no other cache of rank 0 uses"):
                make()
        engine.step("attend")
        del engine


def test_misuse_is_named(make_cache):
    engine = Engine(cache := make_cache())
    with pytest.raises(ValueError, match=r"len\(k_nope\): expected at most 1, got 2"):
        cache.store_prompt(cache.admit(2), 0, *engine.latents(2), start=1)
    with pytest.raises(ValueError, match="layer: expected one with index keys"):
        cache.index_keys(0)
    with pytest.raises(ValueError, match="tokens: expected an end of 0 or more"):
        cache.read(0, 0, slice(0, -1))
    padding = integers(cache, [-1])
    with cache.step(padding, padding) as step:
        with pytest.raises(jitney.Error, match="selection of layer 1: load that first"):
            step.load(2)
        with pytest.raises(jitney.Error, match="layer 0 has not stored"):
            step.load(0, padding.repeat(1, TOP_K))
        with pytest.raises(ValueError, match="for layer 2, expected none"):
            step.load(2, padding)
        with pytest.raises(ValueError, match=r"tokens: expected the shape \[1, 8\]"):
            step.load(0, padding)
        with pytest.raises(ValueError, match="layer: expected one with a selection"):
            step.load(6, padding)
        with pytest.raises(ValueError, match="part: expected a slice with a step of 1"):
            step.wait(0, part=slice(None, None, 2))
        with pytest.raises(jitney.Error, match="a step is open"):
            cache.admit(1)
