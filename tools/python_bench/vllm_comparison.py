"""The vLLM plugin's ops beside vLLM's own, on vLLM's layout: the bytes first, then the times."""

import functools
import importlib
import sys
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from grid import CONTEXT, LAYERS, POOL_BYTES, TYPICAL_MISSES
from jitney.engines._plugin import installed_version
from jitney.engines.vllm import PLUGIN
from jitney.engines.vllm.layer_ops import LayerOps
from timer import as_graph, best_medians, other_work
from workload import PAGE_TOKENS, ROW_BYTES, TOP_K, Random, pinned_pools

PAGES = CONTEXT // PAGE_TOKENS
RESIDENT_PAGES = 2  # the last ones, which vLLM never moves to the host
OWN_TOKENS = 205  # of a query, which its request's other queries do not select
BOTH = ("resolve", "gather")

# Batch, queries, and misses of a request. With none, every page is resident.
CELLS = [
    *((batch, 1, misses) for batch in (1, 4, 16, 64) for misses in (2, TYPICAL_MISSES)),
    *((batch, 4, TYPICAL_MISSES) for batch in (1, 16)),
    *((batch, 1, 0) for batch in (1, 16)),
]


class Slab:
    """Layers with host pools and state of their own, whose pages lie side by side on the GPU."""

    def __init__(self, pools: Tensor, batch: int, queries: int, all_resident: bool) -> None:
        self.random = random = Random(batch)
        self.host = pools[:, : POOL_BYTES // (PAGE_TOKENS * ROW_BYTES) * PAGE_TOKENS * ROW_BYTES]
        self.host = self.host.unflatten(1, (-1, ROW_BYTES))
        self.queries, self.slots = queries, (queries + 1) * TOP_K
        resident = PAGES if all_resident else RESIDENT_PAGES
        host_blocks = 1 + random.permutations(self.host.shape[1] // PAGE_TOKENS - 1).int()
        self.host_table = host_blocks[: batch * PAGES].view(batch, -1)
        blocks = 1 + random.permutations(batch * (self.slots // PAGE_TOKENS + resident)).int()
        self.slot_table = blocks.view(batch, -1)[:, resident:].contiguous()
        self.resident_table = torch.nn.functional.pad(
            blocks.view(batch, -1)[:, :resident], (PAGES - resident, 0)
        )
        self.state_rows = torch.arange(batch, dtype=torch.int32, device="cuda")
        self.requests = self.state_rows.repeat_interleave(queries)
        self.real_rows = self.requests.new_tensor([batch * queries])

        self.order = random.permutations(LAYERS, batch, CONTEXT - RESIDENT_PAGES * PAGE_TOKENS)
        self.union = self.order[..., : TOP_K - 1 + (queries - 1) * OWN_TOKENS].clone()
        self.seen = self.union.shape[-1]
        self.selected = blocks.new_full((LAYERS, batch, queries, TOP_K), CONTEXT - 1)
        by_query = self.selected.flatten(1, 2)
        self.state = {
            "slab": random.bytes(len(blocks) + 1, LAYERS, PAGE_TOKENS, ROW_BYTES).transpose(0, 1),
            "tags": blocks.new_full((LAYERS, batch, self.slots), -1),
            "lru": random.permutations(LAYERS, batch, self.slots).short(),
            "stats": torch.zeros(LAYERS, 2, dtype=torch.int64, device="cuda"),
            **{name: torch.zeros_like(by_query) for name in ("rows", "strided", "from", "to")},
            **{name: blocks.new_zeros(by_query.shape[:2]) for name in ("valid", "counts")},
        }

    def advance(self, misses: int) -> None:
        """Replaces that many tokens by ones that left long ago. The last column stays resident."""
        fresh = torch.arange(self.seen, self.seen + misses, device="cuda") % self.order.shape[-1]
        self.seen += misses
        self.union[..., :misses] = self.order[..., fresh]
        self.union = self.random.shuffled(self.union)
        common = TOP_K - 1 - OWN_TOKENS
        self.selected[..., :common] = self.union[:, :, None, :common]
        self.selected[..., common:-1] = self.union[..., common:].unflatten(-1, (self.queries, -1))

    def run(self, ops: Any, parts: Sequence[str], state: dict[str, Tensor] | None = None) -> None:
        for layer, host in enumerate(self.host):
            own = {name: tensor[layer] for name, tensor in (state or self.state).items()}
            plan = own["from"], own["to"], own["counts"]
            if "resolve" in parts:
                ops.hisparse_resolve_residency(
                    host, own["slab"], self.slot_table, self.selected[layer].flatten(0, 1),
                    own["rows"], own["tags"], own["lru"], self.state_rows, self.slots,
                    self.queries * TOP_K, own["stats"].view(torch.uint64), own["strided"],
                    LAYERS * PAGE_TOKENS, self.requests, self.host_table, PAGE_TOKENS,
                    own["valid"], *plan, self.resident_table, PAGE_TOKENS, self.real_rows,
                )  # fmt: skip
            if "gather" in parts:
                ops.hisparse_gather_compact(host, own["slab"], *plan)
            other_work()

    def agree(self, ours: Any, vllm: Any) -> bool:
        """Also fills the slots. In the last step, jitney only gathers."""
        theirs = {name: tensor.clone() for name, tensor in self.state.items()}
        for step, misses in enumerate([0, *[self.union.shape[-1]] * 3, 2, *[TYPICAL_MISSES] * 2]):
            self.advance(misses)
            self.run(vllm, BOTH, theirs)
            if step < 6:
                self.run(ours, BOTH)
            else:
                self.run(vllm, ["resolve"])
                self.run(ours, ["gather"])
            if differing := [n for n in theirs if not torch.equal(theirs[n], self.state[n])]:
                print(f"MISMATCH in step {step}: {', '.join(differing)}")
                return False
        return True

    def time(self, rivals: dict[str, Any], misses: int) -> Iterator[dict[str, Any]]:
        resolve = as_graph(functools.partial(self.run, rivals["vllm"], ["resolve"]))

        def prepare(parts: Sequence[str]) -> None:
            self.advance(misses)
            if "resolve" not in parts:
                resolve()

        for parts in [BOTH, ("gather",)] if misses else [BOTH]:
            graphs = {
                f"{name}_us": as_graph(functools.partial(self.run, ops, parts))
                for name, ops in rivals.items()
            }
            times = best_medians(graphs, functools.partial(prepare, parts))
            yield {"ops": " and ".join(parts)} | {n: us / LAYERS for n, us in times.items()}


def compare() -> dict[str, Any]:
    if installed_version("vllm") not in PLUGIN.tested_versions:
        sys.exit(f"The comparison needs vLLM {' or '.join(PLUGIN.tested_versions)}.")
    importlib.import_module("vllm._C_stable_libtorch")
    vllm = torch.ops._C_cache_ops
    runtime = SimpleNamespace(device=torch.device("cuda"), eager_host_mirror=True)
    ours = LayerOps(vllm, runtime, *PLUGIN.hooks[:2])
    pools = pinned_pools(LAYERS, POOL_BYTES)
    for seed, pool in enumerate(pools):
        pool.copy_(Random(seed).bytes(len(pool)))

    report: dict[str, Any] = {"gpu": torch.cuda.get_device_name(), "passed": True, "cells": []}
    print(f"{report['gpu']}, in us for each layer:")
    print("batch queries misses      vLLM    jitney speed-up")
    for batch, queries, misses in CELLS:
        slab = Slab(pools, batch, queries, all_resident=misses == 0)
        if not slab.agree(ours, vllm) or any(hook.declined for hook in PLUGIN.hooks):
            return report | {"passed": False}
        for cell in slab.time({"vllm": vllm, "jitney": ours}, misses):
            theirs_us, ours_us = cell["vllm_us"], cell["jitney_us"]
            print(
                f"{batch:5} {queries:7} {misses:6} {theirs_us:9.1f} {ours_us:9.1f}",
                f"{theirs_us / ours_us:8.2f}  {cell['ops']}",
                flush=True,
            )
            report["cells"].append({"batch": batch, "queries": queries, "misses": misses} | cell)
    return report
