"""The timed cells: decode steps over the grid, the bulk back-up, and the FP8 store."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

import jitney
from grid import CONTEXT, LAYERS, LAYERS_IN_A_GROUP, Line
from jitney.engines._copies import copy_blocks
from timer import as_graph, best_medians, other_work
from workload import (
    HOT_BUFFER_SIZE,
    INDEX_PAGE_BYTES,
    PAGE_TOKENS,
    PEER_BLOCK_SIZES,
    TOP_K,
    Random,
    addresses,
)

STORE_BYTES_PER_TOKEN = 256 + 8 + 132
# The SMs of a planned copy: SGLang's own choice, and one that leaves it no excuse.
COPY_BLOCKS = (4, 8)

Cell = dict[str, Any]


class SwapIn:
    """Layers with pools, full buffers and state of their own. The rivals take turns on them."""

    def __init__(
        self, pools: Tensor, row_bytes: int, batch: int, extent: int, shared: bool
    ) -> None:
        self.batch = batch
        self.random = random = Random(batch)
        slots = HOT_BUFFER_SIZE
        self.group = LAYERS_IN_A_GROUP if shared else 1
        pool_rows = pools.shape[1] // row_bytes
        self.host = pools[:, : pool_rows * row_bytes].unflatten(1, (pool_rows, row_bytes))
        by_group = pools.view(LAYERS // self.group, -1)[:, : pool_rows * self.group * row_bytes]
        self.side_by_side = by_group.unflatten(1, (pool_rows, self.group, row_bytes)).transpose(
            1, 2
        )
        self.device = torch.empty(
            LAYERS, batch * (slots + 1), row_bytes, dtype=torch.uint8, device="cuda"
        )
        self.common: dict[str, Any] = {
            "num_real_reqs": torch.tensor([batch], dtype=torch.int32, device="cuda"),
            "item_size_bytes": row_bytes,
        }
        self.tables: dict[str, Any] = {
            "host_cache_locs": random.placement(batch * CONTEXT, extent, pool_rows).view(batch, -1),
            "device_buffer_locs": torch.arange(batch * (slots + 1)).view(batch, -1).int().cuda(),
            "req_pool_indices": torch.arange(batch, device="cuda"),
            "seq_lens": torch.full((batch,), CONTEXT, device="cuda"),
            "num_top_k": TOP_K,
            "hot_buffer_size": slots,
        }
        self.plan = {
            "miss_src": torch.empty(batch, TOP_K, dtype=torch.int64, device="cuda"),
            "miss_dst": torch.empty(batch, TOP_K, dtype=torch.int32, device="cuda"),
            "miss_count": torch.empty(batch, dtype=torch.int32, device="cuda"),
        }
        self.workspace = torch.empty(16 * batch * TOP_K, dtype=torch.uint8, device="cuda")

        # The order in which each request of each selecting layer comes to its tokens.
        selecting = LAYERS // self.group
        self.order = random.permutations(selecting, batch, CONTEXT - 1).int()
        self.seen = slots
        self.selected = self.order[..., :TOP_K].clone()
        self.states = {
            "top_k_tokens": self.selected,
            "top_k_device_locs": torch.empty_like(self.selected),
            "device_buffer_tokens": torch.nn.functional.pad(
                random.shuffled(self.order[..., :slots]), (0, 1), value=-1
            ),
            "lru_slots": random.permutations(selecting, batch, slots).short(),
        }

    def advance(self, misses: int) -> None:
        """Replaces that many of each selection by tokens that left long ago, and shuffles it."""
        fresh = torch.arange(self.seen, self.seen + misses, device="cuda") % (CONTEXT - 1)
        self.selected[..., :misses] = self.order[..., fresh]
        self.selected.copy_(self.random.shuffled(self.selected))
        self.seen += misses

    def _load_arguments(self, layer: int) -> dict[str, Any]:
        state = {name: tensor[layer // self.group] for name, tensor in self.states.items()}
        return {**self.common, **self.tables, **state}

    def run(self, library: Any, blocks: int | None = None, **options: Any) -> None:
        plan = self.plan if self.group > 1 else {}
        for layer in range(LAYERS):
            pools = {"host_cache": self.host[layer], "device_buffer": self.device[layer]}
            if layer % self.group == 0:
                library.load_cache_to_device_buffer_mla(
                    **self._load_arguments(layer), **pools, **plan, **options
                )
            else:
                library.copy_cache_planned_mla(
                    **self.common, **pools, **plan, num_blocks=blocks or copy_blocks(self.batch)
                )
            other_work()

    def run_form(self, form: str, **options: Any) -> None:
        if form == "plain":
            self.run(jitney, **options)
        elif form == "workspace":
            self.run(jitney, workspace=self.workspace, **options)
        else:
            for layer in range(0, LAYERS, self.group):
                jitney.load_cache_to_device_buffer_mla(
                    **self._load_arguments(layer),
                    host_cache=self.side_by_side[layer // self.group],
                    device_buffer=self.device[layer : layer + self.group],
                    num_layers=self.group,
                    workspace=self.workspace,
                    **options,
                )
                for _ in range(self.group):
                    other_work()

    def expect_misses(self, misses: int) -> None:
        self.advance(misses)
        counters = torch.zeros(4, dtype=torch.int64, device="cuda")
        self.run(jitney, counters=counters)
        # A token that stayed selected until its turn came again is no miss, but that is rare.
        if not 0.999 <= int(counters[1]) / (misses * self.selected[..., 0].numel()) <= 1:
            raise RuntimeError(f"the workload should miss {misses} a request: {counters.tolist()}")


def _swap_in(peer: Any, pools: Tensor, line: Line, batch: int, misses: int) -> Iterator[Cell]:
    rig = SwapIn(pools, line.row_bytes, batch, line.extent, line.step == "shared")
    rivals = {form: as_graph(functools.partial(rig.run_form, form)) for form in line.forms}
    for size, blocks in itertools.product(PEER_BLOCK_SIZES, COPY_BLOCKS[: rig.group]):
        rivals[f"{size} {blocks}"] = as_graph(
            functools.partial(rig.run, peer, blocks, block_size=size)
        )
    times = best_medians(rivals, functools.partial(rig.advance, misses))
    rig.expect_misses(misses)
    ours = {form: times.pop(form) for form in line.forms}
    for form, time in ours.items():
        yield {
            "step": line.step,
            "form": form,
            "row_bytes": line.row_bytes,
            "batch": batch,
            "misses": misses,
            "bytes": batch * misses * line.row_bytes,
            "jitney_us": time / LAYERS,
            "sglang_us": min(times.values()) / LAYERS,
        }


def swap_in(peer: Any, pools: Tensor, lines: list[Line]) -> Iterator[Cell]:
    for line in lines:
        for batch, misses in itertools.product(line.batches, line.misses):
            yield from _swap_in(peer, pools, line, batch, misses)


def back_up(peer: Any, pools: Tensor) -> Iterator[Cell]:
    """Rows of 1152 bytes to the host, in every layer. SGLang's kernel takes no 656-byte row."""
    row_bytes, most = 1152, 4096
    device = Random(0).bytes(LAYERS, most, row_bytes)
    sources, targets = addresses(device), addresses(pools)
    for tokens in 64, most:
        rows = torch.arange(tokens, device="cuda")
        host_rows = Random(tokens).placement(
            tokens, 1 if tokens < most else PAGE_TOKENS, pools.shape[1] // row_bytes
        )
        ours = functools.partial(
            jitney.transfer_cache_dsv4_mla,
            sources,
            targets,
            rows,
            host_rows,
            item_size_bytes=row_bytes,
        )
        theirs = functools.partial(
            peer.transfer_hicache_all_layer_mla,
            targets,
            host_rows,
            sources,
            rows,
            cache_src_stride_bytes=row_bytes,
            cache_dst_stride_bytes=row_bytes,
        )
        times = best_medians({"jitney_us": as_graph(ours), "sglang_us": as_graph(theirs)})
        yield {"tokens": tokens, "bytes": LAYERS * tokens * row_bytes, **times}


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
