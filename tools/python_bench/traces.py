"""Recorded selections, and what each policy misses of them."""

from pathlib import Path
from typing import Any, Literal

import numpy
import torch
from torch import Tensor

import jitney
from workload import TOP_K, Random

FOLDER = Path(__file__).resolve().parents[2] / "tests/traces"
TRACES, NARROW_TRACES = FOLDER / "selections.npz", FOLDER / "selections_128.npz"
TRACE_TOKENS, FIRST_LENGTH, WARM_STEPS = 8192, 7553, 128
Policy = Literal["lru", "frequency"]
POLICIES: tuple[Policy, ...] = "lru", "frequency"


def read_traces(path: Path) -> Tensor:
    """The selected tokens, int32 [traces, steps, K]."""
    bits = numpy.stack([numpy.unpackbits(trace, axis=1).T for trace in numpy.load(path).values()])
    return torch.from_numpy(bits.nonzero()[2]).view(*bits.shape[:2], -1).int().cuda()


class JoinedTraces:
    """Selections of 2048 tokens in a longer context: each joins traces, from steps of their own on.

    Four of 512 tokens span 32K, and sixteen of 128 span 128K. Mixtures span what lies between.
    """

    def __init__(self, context: int, steps: int, *shape: int) -> None:
        random, pieces = Random(0), context // TRACE_TOKENS
        wide = (16 - pieces) // 3
        self._kinds, first = [], 0
        for path, count in (TRACES, wide), (NARROW_TRACES, pieces - wide):
            traces = read_traces(path)
            chosen = random.permutations(*shape, len(traces))[..., :count]
            starts = ((traces.shape[1] - steps) * random.uniform(*shape, count)).long()
            offsets = TRACE_TOKENS * torch.arange(first, first + count, device="cuda")[:, None]
            self._kinds.append((traces, chosen, starts, offsets))
            first += count
        if self.at(0).shape[-1] != TOP_K:
            raise ValueError(f"no mixture of traces spans {context} tokens")

    def at(self, step: int) -> Tensor:
        """int64 [*shape, 2048]."""
        parts = [traces[chosen, starts + step] + at for traces, chosen, starts, at in self._kinds]
        return torch.cat([part.flatten(-2) for part in parts], -1)


def miss_rate(traces: Tensor, policy: Policy) -> float:
    """Of hisparse_load, with twice as many slots as selected tokens."""
    batch, steps, top_k = traces.shape
    slots = 2 * top_k
    requests = torch.arange(batch, device="cuda")
    tags, state = traces.new_empty(batch, slots), traces.new_empty(batch, slots, dtype=torch.int16)
    jitney.release_requests(requests, tags, state)
    rows, pool = requests.new_zeros(batch, TRACE_TOKENS), requests.new_zeros(2)
    counters = requests.new_zeros(steps, 4)
    for step in range(steps):
        jitney.load_cache_to_device_buffer_mla(
            traces[:, step], tags, rows, rows.int(), pool, pool, traces.new_empty(batch, top_k),
            requests, requests.new_full((batch,), FIRST_LENGTH + step), state,
            pool.nbytes, top_k, slots, skip_io=True, counters=counters[step], policy=policy,
        )  # fmt: skip
    return int(counters[WARM_STEPS:, 1].sum()) / traces[:, WARM_STEPS:].numel()


def cache_miss_rate(traces: Tensor, policy: Policy, slots_per_token: int = 2) -> float:
    """Of a SparseKVCache."""
    batch, steps, top_k = traces.shape
    cache = jitney.SparseKVCache(
        {"index_topk": top_k, "kv_lora_rank": 512, "qk_rope_head_dim": 64},
        max_requests=batch,
        max_length=TRACE_TOKENS,
        hot_buffer_size=slots_per_token * top_k,
        policy=policy,
    )
    values = torch.randn(FIRST_LENGTH - 1, 576, device="cuda").bfloat16()
    requests = torch.tensor([cache.admit(len(values)) for _ in range(batch)], device="cuda")
    for request in range(batch):
        cache.store_prompt(request, 0, *values.split([512, 64], 1))
    for number in range(steps):
        if number == WARM_STEPS:
            cache.counters.zero_()
        with cache.step(requests, requests.new_full((batch,), FIRST_LENGTH + number)) as step:
            step.store(0, *values[:batch].split([512, 64], 1))
            step.load(0, traces[:, number])
    return int(cache.counters[1]) / traces[:, WARM_STEPS:].numel()


def measure() -> dict[str, Any]:
    traces = read_traces(TRACES)
    rates = {f"hisparse_load, {policy}": miss_rate(traces, policy) for policy in POLICIES}
    for slots in 2, 4, 8:
        for policy in POLICIES:
            name = f"SparseKVCache, {policy}, {slots} slots a token"
            rates[name] = cache_miss_rate(traces, policy, slots)
    for name, rate in rates.items():
        print(f"{rate:7.2%}  {name}")
    return {"miss_rates": rates}
