"""Serves random latents from a cache, and keeps the RoPE values that each row should hold."""

import random

import torch

import jitney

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


def integers(cache, values):
    return torch.tensor(values, dtype=torch.int32, device=cache.device)


class Engine:
    """Engines with one seed make the same calls."""

    def __init__(self, cache):
        self.cache, self.random = cache, random.Random(0)
        self.generator = torch.Generator().manual_seed(0)
        self.depth = cache.layers[-1] + 1
        self.width = cache.read_rows(cache.layers[0], integers(cache, [])).shape[1]
        self.ropes = {}  # by request: [layers, length, 64]

    def latents(self, *shape):
        values = torch.randn(*shape, self.width, generator=self.generator, device="cpu")
        return values.bfloat16().to(self.cache.device).split([self.width - 64, 64], -1)

    def admit(self, length):
        request = self.cache.admit(length)
        nope, rope = self.latents(self.depth, length)
        cut = self.random.randint(0, length)
        for layer in self.cache.layers:
            self.cache.store_prompt(request, layer, nope[layer, cut:], rope[layer, cut:], start=cut)
            self.cache.store_prompt(request, layer, nope[layer, :cut], rope[layer, :cut])
        self.ropes[request] = rope
        return request

    def release(self, request):
        self.cache.release(request)
        del self.ropes[request]

    def next_inputs(self):
        """Requests, lengths, latents and selections, which hold each request's newest token."""
        cache, requests = self.cache, list(self.ropes)
        nope, rope = self.latents(self.depth, len(requests), cache.queries)
        for row, request in enumerate(requests):
            self.ropes[request] = torch.cat([self.ropes[request], rope[:, row]], 1)
        lengths = [self.ropes[request].shape[1] for request in requests]
        tokens = [
            [[self.select(length) for _ in range(cache.queries)] for length in lengths]
            for _ in range(self.depth)
        ]
        requests, lengths, tokens = (integers(cache, v) for v in (requests, lengths, tokens))
        return requests, lengths, nope.flatten(1, 2), rope.flatten(1, 2), tokens

    def select(self, length):
        top_k = self.cache.top_k
        older = self.random.sample(range(length - 1), min(length, top_k) - 1)
        return self.random.sample([length - 1, *older, *[-1] * (top_k - length)], top_k)

    def forward(self, requests, lengths, nope, rope, tokens, way="load", **options):
        """Returns the RoPE values that attention would read, [B, layers, Q, K, 64]."""
        read = []
        with self.cache.step(requests, lengths, **options) as step:
            for layer in self.cache.layers:
                step.store(layer, nope[layer], rope[layer])
                read.append(getattr(self, way)(step, layer, tokens[layer])[..., -64:])
        return torch.stack(read, 1)

    def load(self, step, layer, tokens):
        rows = step.load(layer, tokens if self.cache.selects(layer) else None)
        return self.cache.read_rows(layer, rows)

    def halves(self, step, layer, tokens):
        parts = slice(None, len(tokens) // 2), slice(len(tokens) // 2, None)
        for part in parts:
            step.start_load(layer, tokens[part] if self.cache.selects(layer) else None, part=part)
        return torch.cat([self.cache.read_rows(layer, step.wait(layer, part=p)) for p in parts])

    def attend(self, step, layer, tokens):
        def read(_, rows):
            return self.cache.read_rows(layer, rows)

        parts = step.attend(layer, lambda part: tokens[part].clone(), read, parts=3)
        return torch.cat(parts)

    def check(self, tokens, read):
        for row, ropes in enumerate(self.ropes.values()):
            for position, layer in enumerate(self.cache.layers):
                if self.cache.selects(layer):
                    selected = tokens[layer, row].long()
                expected = ropes[layer][selected] * (selected >= 0)[..., None]
                assert torch.equal(read[row, position], expected)

    def step(self, way="load", **options):
        inputs = self.next_inputs()
        read = self.forward(*inputs, way, **options)
        read.cpu()  # waits for the step's faults
        jitney.check_faults()
        self.check(inputs[-1], read)

    def churn(self):
        """Rejects drafts, and lets requests come, fork, pause and go."""
        cache, chance = self.cache, self.random.random
        for request, ropes in list(self.ropes.items()):
            length = ropes.shape[1] - self.random.randrange(cache.queries)
            self.ropes[request] = ropes[:, :length]
            if length > cache.max_length - 10 or chance() < 0.1:
                self.release(request)
            elif chance() < 0.1:
                cache.park(request, length)
                cache.resume(request)
            elif chance() < 0.2 and cache.status().free_requests:
                self.ropes[cache.fork(request, length)] = self.ropes[request]
        for _ in range(self.random.randint(not self.ropes, cache.status().free_requests)):
            self.admit(self.random.choice([0, 3, cache.hot_buffer_size - 2, 100, 135]))
