"""Selection by blocks beside SGLang's, with MiniMax-M3's sizes: the bytes first, then the times."""

import functools
import itertools
from typing import Any

import torch
from torch import Tensor

import jitney
import peer
from grid import CONTEXT, LAYERS, POOL_BYTES
from timer import as_graph, best_medians, copy_rate, other_work
from workload import HOT_BUFFER_SIZE, PAGE_TOKENS, PEER_BLOCK_SIZES, Random, pinned_pools

BLOCK_TOKENS = 128
SELECTED_BLOCKS = 16
ROW_BYTES = 256
BATCHES = (1, 16)
MISSING_BLOCKS = (0, 2, 4)


class BlockSwapIn:
    """Layers with K and V pools and state of their own. The rivals take turns on them."""

    def __init__(self, pools: Tensor, batch: int) -> None:
        self.random = random = Random(batch)
        slots = HOT_BUFFER_SIZE
        self.host = pools.view(LAYERS, 2, -1, ROW_BYTES)
        self.tables = {
            "host_cache_locs": random.placement(
                batch * CONTEXT, PAGE_TOKENS, self.host.shape[2]
            ).view(batch, -1),
            "device_buffer_locs": torch.arange(batch * (slots + 1)).view(batch, -1).int().cuda(),
            "req_pool_indices": torch.arange(batch, device="cuda"),
            "seq_lens": torch.full((batch,), CONTEXT, device="cuda"),
            "num_real_reqs": torch.tensor([batch], dtype=torch.int32, device="cuda"),
        }
        # The last block holds the newest token, which no load copies.
        self.order = random.permutations(LAYERS, batch, CONTEXT // BLOCK_TOKENS - 1).int()
        self.selected = self.order[..., :SELECTED_BLOCKS].clone()
        self.seen = 0
        self.state = {
            "device_buffer_tokens": self.order.new_full((LAYERS, batch, slots + 1), -1),
            "lru_slots": random.permutations(LAYERS, batch, slots).short(),
            "top_k_device_locs": self.order.new_zeros(
                LAYERS, batch, SELECTED_BLOCKS * BLOCK_TOKENS
            ),
            "device_buffer_k": random.bytes(LAYERS, batch * (slots + 1), ROW_BYTES),
            "device_buffer_v": random.bytes(LAYERS, batch * (slots + 1), ROW_BYTES),
        }

    def advance(self, blocks: int) -> None:
        """Replaces the oldest selected blocks by ones that left long ago."""
        self.seen += blocks
        window = torch.arange(self.seen, self.seen + SELECTED_BLOCKS, device="cuda")
        self.selected.copy_(self.random.shuffled(self.order[..., window % self.order.shape[-1]]))

    def run(self, library: Any, state: dict[str, Tensor] | None = None, **options: Any) -> None:
        for layer in range(LAYERS):
            library.load_blocks_to_device_buffer_mha(
                top_k_blocks=self.selected[layer],
                host_cache_k=self.host[layer, 0],
                host_cache_v=self.host[layer, 1],
                item_size_bytes=ROW_BYTES,
                hot_buffer_size=HOT_BUFFER_SIZE,
                sparse_block_size=BLOCK_TOKENS,
                **self.tables,
                **{name: tensor[layer] for name, tensor in (state or self.state).items()},
                **options,
            )
            other_work()

    def agrees_with(self, sglang: Any) -> bool:
        """Also fills the buffers, and compiles every kernel that is timed."""
        theirs = {name: tensor.clone() for name, tensor in self.state.items()}
        for step, blocks in enumerate((0, SELECTED_BLOCKS, 1, 2, 4, 8)):
            self.advance(blocks)
            self.run(jitney)
            self.run(sglang, theirs, block_size=PEER_BLOCK_SIZES[step % 2])
            if not all(torch.equal(theirs[name], self.state[name]) for name in theirs):
                return False
        return True

    def count_misses(self, blocks: int) -> float:
        """Of a request in a layer, in the next step."""
        self.advance(blocks)
        counters = torch.zeros(4, dtype=torch.int64, device="cuda")
        self.run(jitney, counters=counters)
        return int(counters[1]) / self.selected[..., 0].numel()


def compare() -> dict[str, Any]:
    sglang = peer.load()
    pools = pinned_pools(LAYERS, POOL_BYTES // 4)
    for seed, pool in enumerate(pools):
        pool.copy_(Random(seed).bytes(len(pool)))
    rigs = {batch: BlockSwapIn(pools, batch) for batch in BATCHES}
    passed = all(rig.agrees_with(sglang) for rig in rigs.values())
    report: dict[str, Any] = {"gpu": torch.cuda.get_device_name(), "passed": passed, "cells": []}
    if not passed:
        return report

    report["link"] = copy_rate(pools[0, : 128 << 20])
    print(f"The link is {report['link']:.1f} GB/s.")
    print(f"{report['gpu']}: results, state and bytes equal SGLang's. In us for each layer:")
    print(*(f"{name:>12}" for name in ("batch", "misses", "SGLang", "jitney")))
    for (batch, rig), blocks in itertools.product(rigs.items(), MISSING_BLOCKS):
        rivals = {
            "jitney": functools.partial(rig.run, jitney),
            **{str(n): functools.partial(rig.run, sglang, block_size=n) for n in PEER_BLOCK_SIZES},
        }
        times = best_medians(
            {name: as_graph(work) for name, work in rivals.items()},
            functools.partial(rig.advance, blocks),
        )
        cell = {
            "batch": batch,
            "misses": rig.count_misses(blocks),
            "sglang_us": min(times[str(size)] for size in PEER_BLOCK_SIZES) / LAYERS,
            "jitney_us": times["jitney"] / LAYERS,
        }
        print(*(f"{value:12.1f}" for value in cell.values()), flush=True)
        report["cells"].append(cell)
    return report
