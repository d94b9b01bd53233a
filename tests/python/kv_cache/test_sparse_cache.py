"""SparseKVCache, on a GPU or, with PyTorch's CPU tensors, on the emulator."""

import json
import random

import pytest

import devices
import jitney
from jitney import _native
from jitney._kv_cache.extents import Extents

torch = pytest.importorskip("torch")

TOP_K = 8
LINEAR = {
    "index_topk": TOP_K,
    "kv_lora_rank": 512,
    "qk_rope_head_dim": 64,
    "indexer_types": ["full", "full", "shared", "shared", "full", "shared"],
}
DSV4 = {
    "index_topk": TOP_K,
    "head_dim": 512,
    "num_hidden_layers": 3,
    "compress_ratios": [4, 128, 4],
}


def emulate(monkeypatch, *other_ops):
    """Shows the library PyTorch's CPU tensors as the emulator's."""
    emulator = devices.Emulator()
    pinned = set()

    def pin(owner, *shape):
        memory = torch.from_numpy(emulator.pin(torch.zeros(shape, dtype=torch.uint8).numpy()))
        pinned.add(memory.data_ptr())
        return memory

    def convert(value):
        if not torch.is_tensor(value) or value.untyped_storage().data_ptr() in pinned:
            return value
        return devices.EmulatedTensor(
            (value.view(torch.uint16) if value.dtype == torch.bfloat16 else value).numpy()
        )

    monkeypatch.setattr("jitney._kv_cache.pools._pinned", pin)
    for name in (
        "store_mla_fp8",
        *(f"hisparse_{op}" for op in ("load", "transfer", "reset", "backup")),
        *other_ops,
    ):
        op = getattr(_native, name)
        monkeypatch.setattr(_native, name, lambda *args, op=op: op(*map(convert, args)))


@pytest.fixture
def make_cache(device, tmp_path, monkeypatch):
    emulated = isinstance(device, devices.Emulator)
    if emulated:
        emulate(monkeypatch)

    def make(config=LINEAR, **options):
        if emulated and options.get("queries") == 3:
            pytest.skip("needs a GPU")
        (tmp_path / "config.json").write_text(json.dumps(config))
        options = {"max_requests": 9, "max_length": 60, **options}
        return jitney.SparseKVCache(tmp_path, device="cpu" if emulated else "cuda", **options)

    return make


class Engine:
    """Serves random latents, and keeps the RoPE values that each row should hold."""

    def __init__(self, cache, config):
        self.cache, self.random = cache, random.Random(0)
        self.is_dsv4 = config is DSV4
        self.reuses = [kind == "shared" for kind in config.get("indexer_types", "123")]
        self.ropes = {}  # by request: [layers, length, 64]

    def latents(self, *shape):
        values = torch.randn(
            *shape, 512 if self.is_dsv4 else 576, device=self.cache.device
        ).bfloat16()
        return values[..., :-64], values[..., -64:]

    def admit(self, length):
        request = self.cache.admit(length)
        nope, rope = self.latents(len(self.reuses), length)
        cut = self.random.randint(0, length)
        for layer in self.cache.layers:
            self.cache.store_prompt(request, layer, nope[layer, :cut], rope[layer, :cut])
            self.cache.store_prompt(request, layer, nope[layer, cut:], rope[layer, cut:], start=cut)
        self.ropes[request] = rope

    def release(self, request):
        self.cache.release(request)
        del self.ropes[request]

    def next_inputs(self):
        """Requests, lengths, latents and selections, which hold each request's newest token."""
        cache, requests = self.cache, list(self.ropes)
        nope, rope = self.latents(len(self.reuses), len(requests), cache.queries)
        for row, request in enumerate(requests):
            self.ropes[request] = torch.cat([self.ropes[request], rope[:, row]], 1)
        lengths = [self.ropes[request].shape[1] for request in requests]

        def select(length):
            older = self.random.sample(range(length - 1), min(length, TOP_K) - 1)
            return [length - 1, *older, *[-1] * (TOP_K - length)]

        tokens = [[[select(n) for _ in range(cache.queries)] for n in lengths] for _ in self.reuses]
        requests, lengths, tokens = (
            torch.tensor(v, dtype=torch.int32, device=cache.device)
            for v in (requests, lengths, tokens)
        )
        return requests, lengths, nope.flatten(1, 2), rope.flatten(1, 2), tokens

    def forward(self, requests, lengths, nope, rope, tokens, **options):
        """Returns the RoPE values that attention would read, [B, layers, Q, K, 64]."""
        read = []
        with self.cache.step(requests, lengths, **options) as step:
            for layer in self.cache.layers:
                step.store(layer, nope[layer], rope[layer])
                rows = (
                    step.load(layer, None if self.reuses[layer] else tokens[layer])
                    .long()
                    .clamp(min=0)
                )
                pool = self.cache.pool(layer)
                values = (
                    pool[:, : 64 * 576].view(-1, 64, 576)[rows // 64, rows % 64]
                    if self.is_dsv4
                    else pool[rows]
                )
                read.append(values[..., -128:].contiguous().view(torch.bfloat16))
        return torch.stack(read, 1)

    def check(self, tokens, read):
        for row, ropes in enumerate(self.ropes.values()):
            for position, layer in enumerate(self.cache.layers):
                if not self.reuses[layer]:
                    selected = tokens[layer, row].long()
                assert torch.equal(
                    read[row, position][selected >= 0], ropes[layer][selected[selected >= 0]]
                )

    def churn(self):
        """Rejects drafts, and lets requests come and go."""
        for request, ropes in list(self.ropes.items()):
            self.ropes[request] = ropes[
                :, : ropes.shape[1] - self.random.randrange(self.cache.queries)
            ]
            if ropes.shape[1] > 50 or self.random.random() < 0.05:
                self.release(request)
        for _ in range(
            self.random.randint(not self.ropes, self.cache.max_requests - len(self.ropes))
        ):
            self.admit(self.random.choice([0, 3, self.cache.hot_buffer_size - 2, 17, 45]))


@pytest.mark.parametrize(
    ("config", "options"),
    [
        (LINEAR, {}),
        (LINEAR, {"policy": "frequency"}),
        (LINEAR, {"queries": 3}),
        (DSV4, {}),
    ],
)
def test_every_selected_row_holds_its_token(make_cache, config, options):
    engine = Engine(make_cache(config, **options), config)
    for step in range(14):
        engine.churn()
        inputs = engine.next_inputs()
        engine.check(
            inputs[-1], engine.forward(*inputs, side_stream=inputs[0].is_cuda and step % 2)
        )
    assert min(engine.cache.counters.tolist()[:2]) > 0
    assert engine.cache.layers == ([0, 2] if config is DSV4 else list(range(6)))


def test_every_draft_of_a_padded_row_has_the_location_of_padding(make_cache):
    cache = make_cache(queries=2)
    requests, lengths = torch.tensor([[-1], [5]], dtype=torch.int32, device=cache.device)
    with cache.step(requests, lengths, side_stream=False) as step:
        assert step.locations.tolist() == [-1, -1]


def test_an_earlier_fault_costs_no_request_its_place(make_cache):
    cache = make_cache(max_requests=1)
    stray = torch.tensor([7], device=cache.device)
    jitney.release_requests(stray, stray.int()[None], stray.short()[None])
    stray.tolist()
    with pytest.raises(jitney.Error, match="an earlier call"):
        cache.admit(3)
    assert cache.admit(3) == 0


@pytest.mark.gpu
@pytest.mark.parametrize("side_stream", [False, True])
def test_the_decode_runner_replays_its_steps(make_cache, side_stream):
    engine = Engine(make_cache(), LINEAR)
    nope, rope = engine.latents(6, 16)
    tokens = torch.zeros(6, 16, 1, TOP_K, dtype=torch.int32, device="cuda")

    def model(requests, positions, metadata):
        own = [tensor[:, : len(requests)] for tensor in (nope, rope, tokens)]
        return engine.forward(
            requests,
            positions + 1,
            *own,
            num_real_reqs=runner.real_sequences,
            side_stream=side_stream,
        )

    with jitney.DecodeGraphRunner(model, "cuda", max_batch=16) as runner:
        engine.admit(30)  # which the warm-up must leave alone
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


def test_a_full_cache_changes_nothing(make_cache):
    cache = make_cache(max_requests=3, max_length=10_000, host_tokens=3 * 4096)
    first = cache.admit(1, max_length=5000)
    with pytest.raises(
        MemoryError, match="8192 more tokens are needed, and 4096 of its 12288 are free"
    ):
        cache.admit(5000, max_length=5000)
    assert cache.admit(1, max_length=10) == first + 1
    with pytest.raises(MemoryError, match="host pool is full"):
        cache.reserve(first, 9000)
    cache.release(first + 1)
    cache.reserve(first, 9000)


def test_extents_go_lowest_first_and_requests_run_out():
    extents = Extents(rows=35, extent_rows=10, max_requests=2)
    assert (extents.admit(11), extents.admit(1)) == (0, 1)
    with pytest.raises(MemoryError, match="all 2 requests"):
        extents.admit(1)
    extents.release(0)
    extents.grow(1, 40)
    assert extents.first_rows(1) == [20, 0, 10, 30]
    with pytest.raises(ValueError, match="request: expected one that is admitted, got 0"):
        extents.release(0)


def test_a_token_past_its_reservation_is_an_error(make_cache):
    cache = make_cache()
    request = torch.tensor([cache.admit(0)], device=cache.device)
    with cache.step(request, request + 61, side_stream=False):
        pass
    cache.counters.cpu()  # waits for the step
    with pytest.raises(jitney.Error, match="longer than its reserved length"):
        cache.admit(1)


@pytest.mark.gpu
def test_a_mask_is_refused_with_drafts(make_cache):
    cache = make_cache(queries=2)
    padding = torch.full((1,), -1, device="cuda")
    with cache.step(padding, padding) as step, pytest.raises(ValueError, match="where: expected"):
        step.store(0, None, None, where=padding > 0)


def test_misuse_is_named(make_cache):
    with pytest.raises(ValueError, match="hot_buffer_size: expected at least 8"):
        make_cache(hot_buffer_size=7)
    with pytest.raises(ValueError, match="config: expected FP8 rows of 656 bytes, got 528"):
        make_cache({**LINEAR, "qk_rope_head_dim": 0})
    with pytest.raises(ValueError, match=r"the compress_ratios \[1, 2\]"):
        make_cache({**DSV4, "compress_ratios": [2, 2, 1], "index_source_layer_ids": [0, 2]})
    with pytest.raises(ValueError, match="top_k: expected at most"):
        make_cache({**LINEAR, "index_topk": 2048}, queries=8)
    cache = make_cache()
    request = cache.admit(2)
    with pytest.raises(ValueError, match=r"len\(k_nope\): expected at most 1, got 2"):
        cache.store_prompt(request, 0, *Engine(cache, LINEAR).latents(2), start=1)
    one = torch.ones(1, dtype=torch.int32, device=cache.device)
    with cache.step(one * request, one * 3, side_stream=False) as step:
        with pytest.raises(jitney.Error, match="selection of layer 1: load that first"):
            step.load(2)
        with pytest.raises(ValueError, match="for layer 2, expected none"):
            step.load(2, one)
        with pytest.raises(ValueError, match=r"tokens: expected the shape \[1, 8\]"):
            step.load(0, one)
        with pytest.raises(ValueError, match="layer: expected one with a selection"):
            step.load(6, one)
