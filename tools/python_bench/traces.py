"""Recorded selections: what each policy misses, and whole steps of a SparseKVCache on them."""

import functools
import itertools
import json
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy
import torch
from torch import Tensor

import jitney
import peer
from grid import CONTEXT, LAYERS, LAYERS_IN_A_GROUP, POOL_BYTES
from overlap import HIDDEN_SIZE
from timer import Work, as_graph, copy_rate, other_work, time_once
from timings import COPY_BLOCKS, SwapIn
from workload import PAGE_TOKENS, PEER_BLOCK_SIZES, TOP_K, Random, pinned_pools

TRACES = Path(__file__).resolve().parents[2] / "tests/traces/selections.npz"
TRACE_TOKENS, FIRST_LENGTH, WARM_STEPS = 8192, 7553, 128
TIMED_STEPS = 32
BATCH = 64
GROUPS = LAYERS // LAYERS_IN_A_GROUP
PRODUCTS = 8  # for each layer: about as long as its copies
Policy = Literal["lru", "frequency"]


def read_traces(path: Path) -> Tensor:
    """The selected tokens, int32 [traces, steps, K]."""
    bits = numpy.stack([numpy.unpackbits(trace, axis=1).T for trace in numpy.load(path).values()])
    return torch.from_numpy(bits.nonzero()[2]).view(*bits.shape[:2], -1).int().cuda()


def miss_rate(traces: Tensor, policy: Policy) -> float:
    """With twice as many slots as selected tokens."""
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


class Selections:
    """Each request of each selecting layer joins four traces, from a step of its own on."""

    def __init__(self, traces: Tensor) -> None:
        self.traces, self.random = traces, Random(0)
        parts = TOP_K // traces.shape[2]
        self.chosen = self.random.permutations(GROUPS, BATCH, len(traces))[..., :parts]
        latest = traces.shape[1] - WARM_STEPS - TIMED_STEPS
        self.first_steps = (latest * self.random.uniform(GROUPS, BATCH, parts)).long()
        self.offsets = TRACE_TOKENS * torch.arange(parts, device="cuda")[:, None]
        self.tokens = traces.new_zeros(GROUPS, BATCH, TOP_K)
        self.lengths = torch.full((BATCH,), CONTEXT + 1, device="cuda")

    def move_to(self, step: int) -> None:
        joined = self.traces[self.chosen, self.first_steps + step] + self.offsets
        self.tokens.copy_(self.random.shuffled(joined.flatten(2)))
        self.lengths.fill_(CONTEXT + 1 + step)


def _cache(policy: Policy) -> jitney.SparseKVCache:
    types = ["shared" if layer % LAYERS_IN_A_GROUP else "full" for layer in range(LAYERS)]
    config = {
        "index_topk": TOP_K,
        "kv_lora_rank": 512,
        "qk_rope_head_dim": 64,
        "indexer_types": types,
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        cache = jitney.SparseKVCache(
            folder,
            max_requests=BATCH,
            max_length=CONTEXT + WARM_STEPS + TIMED_STEPS + 1,
            policy=policy,
        )
    for _ in range(BATCH):
        cache.admit(CONTEXT)
    return cache


def _cache_step(
    cache: jitney.SparseKVCache,
    selections: Selections,
    compute: Callable[[], object] = other_work,
    side_stream: bool = False,
) -> None:
    """The loads and the back-up, without the stores."""
    with cache.step(
        torch.arange(BATCH, device="cuda"), selections.lengths, side_stream=side_stream
    ) as step:
        for layer in range(LAYERS):
            group, position = divmod(layer, LAYERS_IN_A_GROUP)
            step.load(layer, None if position else selections.tokens[group])
            compute()


def _sglang_step(
    sglang: Any, pools: Tensor, selections: Selections, extent: int, size: int, blocks: int
) -> Callable[[], None]:
    """Its loads and planned copies alone."""
    rig = SwapIn(pools, 656, BATCH, extent, shared=True)
    rig.states["top_k_tokens"] = selections.tokens
    rig.states["device_buffer_tokens"].fill_(-1)
    return functools.partial(rig.run, sglang, blocks, block_size=size)


def measure() -> dict[str, Any]:
    traces = read_traces(TRACES)
    rates = {"lru": miss_rate(traces, "lru"), "frequency": miss_rate(traces, "frequency")}
    print(
        f"Misses on {len(traces)} traces:", *(f"{name} {rate:.2%}" for name, rate in rates.items())
    )

    selections, sglang = Selections(traces), peer.load()
    pools = pinned_pools(LAYERS, POOL_BYTES)
    activations = torch.randn(BATCH, HIDDEN_SIZE, device="cuda").bfloat16()
    weights = torch.randn(PRODUCTS, HIDDEN_SIZE, HIDDEN_SIZE, device="cuda").bfloat16()

    def multiply() -> list[Tensor]:
        return [torch.mm(activations, weight.T) for weight in weights]

    multiply()  # cuBLAS sets itself up on first use, which a capture forbids
    by_frequency = functools.partial(_cache_step, _cache("frequency"), selections)
    steps: dict[str, Callable[[], object]] = {}
    for extent, size, blocks in itertools.product(
        (PAGE_TOKENS, CONTEXT), PEER_BLOCK_SIZES, COPY_BLOCKS
    ):
        name = f"SGLang: extents of {extent}, blocks of {size}, copies on {blocks} SMs"
        steps[name] = _sglang_step(sglang, pools, selections, extent, size, blocks)
    steps["lru, at once"] = functools.partial(_cache_step, _cache("lru"), selections)
    steps["frequency, at once"] = by_frequency
    steps["frequency, side stream"] = functools.partial(by_frequency, side_stream=True)
    steps["multiplies alone"] = lambda: [multiply() for _ in range(LAYERS)]
    steps["multiplies, at once"] = functools.partial(by_frequency, multiply)
    steps["multiplies, side stream"] = functools.partial(by_frequency, multiply, True)
    graphs = {name: as_graph(step) for name, step in steps.items()}

    def median_step(graph: Work) -> float:
        samples = []
        for step in range(WARM_STEPS + TIMED_STEPS):
            selections.move_to(step)
            samples.append(time_once(graph) / LAYERS)
        return statistics.median(samples[WARM_STEPS:])

    rounds = [{name: median_step(graph) for name, graph in graphs.items()} for _ in range(2)]
    times = {name: min(medians[name] for medians in rounds) for name in graphs}
    link = copy_rate(pools[0, : 128 << 20])
    print(f"Batch {BATCH}, us for each layer, with a link of {link:.1f} GB/s:")
    for name, time in times.items():
        print(f"{time:8.1f}  {name}")
    return {"gpu": torch.cuda.get_device_name(), "link": link, "miss_rates": rates, "us": times}
