"""The timed cells: swap-in over the grid and in a large pool, and the FP8 store."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

import jitney
from timer import as_graph, best_medians
from workload import HOT_BUFFER_SIZE, INDEX_PAGE_BYTES, PAGE_TOKENS, PEER_BLOCK_SIZES, TOP_K, Random

LAYERS = 8
CONTEXT = 32_768
ROW_BYTES = (656, 1152)
TYPICAL_MISSES = 274
GRID_POOL_BYTES = 64 * CONTEXT * max(ROW_BYTES)
LARGE_POOL_BYTES = 16 << 30
STORE_BYTES_PER_TOKEN = 256 + 8 + 132

Cell = dict[str, Any]


class SwapIn:
    """Layers with full buffers and state of their own. The rivals take turns on that state."""

    def __init__(self, pool: Tensor, row_bytes: int, batch: int, extent: int) -> None:
        self.random = random = Random(batch)
        slots = HOT_BUFFER_SIZE
        pool_rows = len(pool) // row_bytes
        self.shared: dict[str, Any] = {
            "host_cache": pool[: pool_rows * row_bytes].view(-1, row_bytes),
            "host_cache_locs": random.placement(batch * CONTEXT, extent, pool_rows).view(batch, -1),
            "device_buffer_locs": torch.arange(batch * (slots + 1)).view(batch, -1).int().cuda(),
            "req_pool_indices": torch.arange(batch, device="cuda"),
            "seq_lens": torch.full((batch,), CONTEXT, device="cuda"),
            "num_real_reqs": torch.tensor([batch], dtype=torch.int32, device="cuda"),
            "item_size_bytes": row_bytes,
            "num_top_k": TOP_K,
            "hot_buffer_size": slots,
        }
        # The order in which each request of each layer comes to its tokens.
        self.order = random.permutations(LAYERS, batch, CONTEXT - 1).int()
        self.seen = slots
        self.selected = self.order[..., :TOP_K].clone()
        self.layers = {
            "top_k_tokens": self.selected,
            "top_k_device_locs": torch.empty_like(self.selected),
            "device_buffer_tokens": torch.nn.functional.pad(
                random.shuffled(self.order[..., :slots]), (0, 1), value=-1
            ),
            "lru_slots": random.permutations(LAYERS, batch, slots).short(),
            "device_buffer": torch.empty(
                LAYERS, batch * (slots + 1), row_bytes, dtype=torch.uint8, device="cuda"
            ),
        }

    def advance(self, misses: int) -> None:
        """Replaces that many of each selection by unseen tokens, and shuffles it."""
        self.selected[..., :misses] = self.order[..., self.seen : self.seen + misses]
        self.selected.copy_(self.random.shuffled(self.selected))
        self.seen += misses

    def run(self, library: Any, **options: Any) -> None:
        for layer in range(LAYERS):
            own = {name: tensor[layer] for name, tensor in self.layers.items()}
            library.load_cache_to_device_buffer_mla(**self.shared, **own, **options)

    def expect_misses(self, misses: int) -> None:
        self.advance(misses)
        counters = torch.zeros(4, dtype=torch.int64, device="cuda")
        self.run(jitney, counters=counters)
        if int(counters[1]) != misses * self.selected[..., 0].numel():
            raise RuntimeError(f"the workload should miss {misses} a request: {counters.tolist()}")


def _swap_in(peer: Any, pool: Tensor, row_bytes: int, batch: int, misses: int, extent: int) -> Cell:
    rig = SwapIn(pool, row_bytes, batch, extent)
    rivals = {"jitney": as_graph(functools.partial(rig.run, jitney))}
    for size in PEER_BLOCK_SIZES:
        rivals[f"sglang {size}"] = as_graph(functools.partial(rig.run, peer, block_size=size))
    times = best_medians(rivals, functools.partial(rig.advance, misses))
    rig.expect_misses(misses)
    return {
        "row_bytes": row_bytes,
        "batch": batch,
        "misses": misses,
        "bytes": batch * misses * row_bytes,
        "jitney_us": times.pop("jitney") / LAYERS,
        "sglang_us": min(times.values()) / LAYERS,
    }


def grid(peer: Any, pool: Tensor) -> Iterator[Cell]:
    for cell in itertools.product(ROW_BYTES, (1, 4, 16, 64), (2, 102, TYPICAL_MISSES)):
        yield _swap_in(peer, pool[:GRID_POOL_BYTES], *cell, extent=PAGE_TOKENS)


def large_pool(peer: Any, pool: Tensor) -> Iterator[Cell]:
    for row_bytes, batch, extent in itertools.product(ROW_BYTES, (16, 64), (PAGE_TOKENS, CONTEXT)):
        yield {"extent": extent, **_swap_in(peer, pool, row_bytes, batch, TYPICAL_MISSES, extent)}


def _store(peer: Any, tokens: int) -> Cell:
    random = Random(tokens)
    launches = 32 if tokens <= 65_536 else 4
    pages = launches * -(-tokens // PAGE_TOKENS)
    cache = torch.empty(pages, INDEX_PAGE_BYTES, dtype=torch.uint8, device="cuda")
    keys = [random.activations(tokens, 128) for _ in range(launches)]
    rows = random.placement(pages * PAGE_TOKENS, PAGE_TOKENS, pages * PAGE_TOKENS)

    def run(library: Any) -> None:
        for key, locations in zip(keys, rows.view(launches, -1), strict=True):
            library.fused_store_index_k_cache(key, cache, locations[:tokens])

    times = best_medians(
        {"jitney": as_graph(lambda: run(jitney)), "sglang": as_graph(lambda: run(peer))}
    )
    return {
        "tokens": tokens,
        "bytes": tokens * STORE_BYTES_PER_TOKEN,
        **{f"{name}_us": time / launches for name, time in times.items()},
    }


def store(peer: Any) -> Iterator[Cell]:
    for tokens in 1, 64, 4096, 65_536, 1_048_576:
        yield _store(peer, tokens)
