"""PyTorch: a request's life in a SparseKVCache. Give it a model's config.json."""

import sys

import torch

import jitney

cache = jitney.SparseKVCache(sys.argv[1], max_requests=2, max_length=10_000, policy="frequency")
reuses_selection = jitney.read_model(sys.argv[1])["reuses_selection"]


def latents(tokens: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Stands in for a layer's projections."""
    values = torch.randn(tokens, 576, device="cuda").bfloat16()
    return values[:, :512], values[:, 512:]


request = cache.admit(prompt_length=9000)
for layer in cache.layers:
    cache.store_prompt(request, layer, *latents(9000))

requests = torch.tensor([request], device="cuda")
for length in range(9001, 9011):
    with cache.step(requests, torch.tensor([length], device="cuda")) as step:
        for layer in cache.layers:
            step.store(layer, *latents(1))
            selection = torch.randperm(length, device="cuda")[None, : cache.top_k].int()
            rows = step.load(layer, None if reuses_selection[layer] else selection)
            selected = cache.pool(layer)[rows]  # what attention reads
cache.release(request)
print(f"{cache.counters[0]} hits and {cache.counters[1]} misses")
