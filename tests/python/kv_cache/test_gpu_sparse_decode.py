"""A sparse-attention model decodes the same with its KV cache on the host as on the GPU."""

import random

import pytest

import jitney

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu

LAYERS, REQUESTS, MAX_LENGTH, TOP_K, SLOTS, WIDTH = 4, 8, 512, 32, 64, 576
ROW_BYTES = 2 * WIDTH
PAD_ROW = REQUESTS  # a state row that no request has
STEPS = 400


def selects(layer):
    """The other layers reuse the selection of the layer before."""
    return layer % 2 == 0


def zeros(*shape, dtype=torch.bfloat16):
    return torch.zeros(shape, dtype=dtype, device="cuda")


def shuffled_rows(per_request):
    return torch.randperm((REQUESTS + 1) * per_request, device="cuda").view(-1, per_request)


class GpuCache:
    def __init__(self):
        self.rows = zeros(LAYERS, REQUESTS + 1, MAX_LENGTH, WIDTH)

    def admit(self, request, prompt):
        self.rows[:, request, : prompt.shape[1]] = prompt

    def append_and_select(self, layer, requests, positions, new_rows, tokens):
        self.rows[layer, requests, positions] = new_rows
        return self.rows[layer, requests[:, None], tokens]

    def end_step(self, requests, positions):
        pass


class HostCache:
    def __init__(self):
        self.host_locs, self.device_locs = shuffled_rows(MAX_LENGTH), shuffled_rows(SLOTS + 1).int()
        self.host = zeros(LAYERS, self.host_locs.numel(), WIDTH).cpu().pin_memory()
        self.device = zeros(LAYERS, self.device_locs.numel(), WIDTH)
        self.host_ptrs, self.device_ptrs = self.addresses(self.host), self.addresses(self.device)
        self.tags = zeros(LAYERS, REQUESTS + 1, SLOTS, dtype=torch.int32)
        self.lru = zeros(LAYERS, REQUESTS + 1, SLOTS, dtype=torch.int16)
        self.counters = zeros(4, dtype=torch.int64)
        self.runner = None

    @staticmethod
    def addresses(pools):
        return torch.tensor([pool.data_ptr() for pool in pools], device="cuda")

    def admit(self, request, prompt):
        length = prompt.shape[1]
        rows = torch.arange(length, device="cuda")
        jitney.transfer_cache_dsv4_mla(
            self.addresses(prompt),
            self.host_ptrs,
            rows,
            self.host_locs[request, :length],
            item_size_bytes=ROW_BYTES,
        )
        if length <= SLOTS:
            self.device[:, self.device_locs[request, :length]] = prompt
        row, lengths = torch.tensor([[request], [length]], device="cuda")
        jitney.release_requests(row, self.tags, self.lru)
        jitney.admit_requests(row, lengths, self.tags, self.lru)

    def newest_rows(self, requests, positions):
        return self.device_locs[requests, positions.clamp(max=SLOTS)]

    def append_and_select(self, layer, requests, positions, new_rows, tokens):
        self.device[layer, self.newest_rows(requests, positions)] = new_rows
        pools = {
            "host_cache": self.host[layer],
            "device_buffer": self.device[layer],
            "item_size_bytes": ROW_BYTES,
            "num_real_reqs": self.runner.real_sequences,
        }
        if selects(layer):
            self.selected_rows = torch.empty_like(tokens)
            self.plan = {
                "miss_src": torch.empty_like(tokens, dtype=torch.int64),
                "miss_dst": torch.empty_like(tokens),
                "miss_count": torch.empty_like(requests),
            }
            jitney.load_cache_to_device_buffer_mla(
                top_k_tokens=tokens,
                device_buffer_tokens=self.tags[layer],
                host_cache_locs=self.host_locs,
                device_buffer_locs=self.device_locs,
                top_k_device_locs=self.selected_rows,
                req_pool_indices=requests,
                seq_lens=positions + 1,
                lru_slots=self.lru[layer],
                num_top_k=TOP_K,
                hot_buffer_size=SLOTS,
                counters=self.counters,
                **pools,
                **self.plan,
            )
        else:
            jitney.copy_cache_planned_mla(**pools, **self.plan)
        return self.device[layer, self.selected_rows]

    def end_step(self, requests, positions):
        jitney.back_up_new_tokens(
            req_pool_indices=requests,
            seq_lens=positions + 1,
            device_buffer_locs=self.device_locs,
            host_cache_locs=self.host_locs,
            device_ptrs=self.device_ptrs,
            host_ptrs=self.host_ptrs,
            item_size_bytes=ROW_BYTES,
            hot_buffer_size=SLOTS,
            num_real_reqs=self.runner.real_sequences,
        )


def runner_on(cache):
    torch.manual_seed(0)
    embedding = torch.randn(100, WIDTH, device="cuda").bfloat16()
    weights = torch.randn(LAYERS, 2, WIDTH, WIDTH, device="cuda").bfloat16() / WIDTH**0.5
    indexer = torch.randn(LAYERS, WIDTH, MAX_LENGTH, device="cuda")

    def model(input_ids, positions, metadata):
        requests, x = metadata.slot_mapping, embedding[input_ids]
        future = torch.arange(MAX_LENGTH, device="cuda") > positions[:, None]
        for layer in range(LAYERS):
            query, new_rows = torch.nn.functional.layer_norm(x, [WIDTH]) @ weights[layer]
            if selects(layer):
                scores = (query.float() @ indexer[layer]).masked_fill(future, -torch.inf)
                tokens = scores.topk(TOP_K).indices.int()
                tokens = tokens.masked_fill(tokens > positions[:, None], -1)
            rows = cache.append_and_select(layer, requests, positions, new_rows, tokens)
            rows = rows.masked_fill(tokens[..., None] < 0, 0)
            logits = (rows @ query[..., None] / WIDTH**0.5).squeeze(2)
            x = x + (logits.masked_fill(tokens < 0, -torch.inf).softmax(1)[:, None] @ rows)[:, 0]
        cache.end_step(requests, positions)
        return x

    cache.runner = jitney.DecodeGraphRunner(model, "cuda", REQUESTS, pad_slot=PAD_ROW)
    cache.runner.warmup()
    return cache.runner


def test_a_host_cache_decodes_like_a_gpu_cache_as_requests_come_and_go():
    rng, caches = random.Random(0), (GpuCache(), HostCache())
    runners = [runner_on(cache) for cache in caches]
    lengths, ends, admitted, outgrown = {}, {}, 0, 0
    for step in range(STEPS):
        for request in range(REQUESTS):
            if request not in lengths and (rng.random() < 0.05 or not lengths):
                lengths[request] = rng.choice([3, 20, SLOTS - 9, SLOTS, SLOTS + 1, 200, 400])
                ends[request] = lengths[request] + rng.randrange(1, 100)
                prompt = torch.randn(LAYERS, lengths[request], WIDTH, device="cuda").bfloat16()
                for cache in caches:
                    cache.admit(request, prompt)
                admitted += 1

        batch = rng.sample(sorted(lengths), len(lengths))
        ids, positions = rng.choices(range(100), k=len(batch)), [lengths[r] for r in batch]
        ones = [1] * len(batch)
        metadata = jitney.StaticAttentionMetadata(batch, range(len(batch) + 1), ones, ones)
        expected, output = (runner.execute(ids, positions, metadata) for runner in runners)
        assert expected.isfinite().all()
        assert torch.equal(output, expected), f"step {step}"

        outgrown += positions.count(SLOTS)
        lengths = {r: length + 1 for r, length in lengths.items() if length + 1 < ends[r]}

    hits, misses, overflows, _ = caches[1].counters.tolist()
    assert admitted > 3 * REQUESTS
    assert outgrown > 5
    assert min(hits, misses) > 10 * STEPS
    assert overflows == 0
