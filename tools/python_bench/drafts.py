"""The load for draft tokens beside SGLang's: every selected row's bytes first, then the times."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

import jitney
import peer
from grid import LAYERS, POOL_BYTES
from timer import as_graph, best_medians, other_work
from workload import HOT_BUFFER_SIZE, PAGE_TOKENS, ROW_BYTES, TOP_K, Random, pinned_pools

QUERIES = 4
CONTEXT = 65_536
NEW_IN_A_QUERY = 95
CHECKED_STEPS = 12  # enough to fill the slots, and then to replace them all
COLUMNS = QUERIES * TOP_K
TAGGED = HOT_BUFFER_SIZE + PAGE_TOKENS
SCRATCH = COLUMNS - HOT_BUFFER_SIZE

Load = Callable[..., None]


def _ints(value: int, *shape: int, dtype: torch.dtype = torch.int32) -> Tensor:
    return torch.full(shape, value, dtype=dtype, device="cuda")


def _contents(layer: int, host_rows: Tensor) -> Tensor:
    """What those rows hold, as int32. No two rows of any layers are equal."""
    words = torch.arange(ROW_BYTES // 4, device="cuda") * 0x9E3779B1
    return ((host_rows[..., None] * LAYERS + layer) * 0x85EBCA6B + words).int()


class Requests:
    """Each query selects a window of its request's shuffled tokens, and its own draft."""

    def __init__(self, pools: Tensor, batch: int) -> None:
        random = Random(batch)
        pool_rows = POOL_BYTES // ROW_BYTES
        self.batch = batch
        self.pools = pools[:, : pool_rows * ROW_BYTES].view(LAYERS, pool_rows, ROW_BYTES)
        self.host_rows = random.placement(batch * CONTEXT, PAGE_TOKENS, pool_rows).view(batch, -1)
        self.drafts = torch.arange(CONTEXT - QUERIES, CONTEXT, dtype=torch.int32, device="cuda")
        self.order = random.permutations(LAYERS, batch, CONTEXT - QUERIES).int()
        self.columns = random.permutations(TOP_K)

        checked = self.order[..., : TOP_K + CHECKED_STEPS * QUERIES * NEW_IN_A_QUERY]
        for layer, tokens in enumerate(checked):
            rows = self.host_rows.gather(1, tokens.long())
            self.pools[layer].view(torch.int32)[rows.cpu()] = _contents(layer, rows).cpu()

    def selections(self, step: int) -> Tensor:
        """A token keeps its column from query to query, which saves SGLang lookups."""
        starts = NEW_IN_A_QUERY * (step * QUERIES + torch.arange(QUERIES, device="cuda"))[:, None]
        tokens = self.order[..., starts + (self.columns - starts) % TOP_K]
        tokens[..., 0] = self.drafts
        return tokens


class Side:
    """One library's state in all layers, as SGLang admits a request whose rows are on the host."""

    def __init__(self, requests: Requests, load: Load) -> None:
        batch = requests.batch
        self.requests, self.load, self.step = requests, load, 0
        rows = torch.arange(batch * (TAGGED + SCRATCH), device="cuda").int().view(batch, -1)
        self.shared = {
            "host_cache_locs": requests.host_rows,
            "req_pool_indices": torch.arange(batch, device="cuda"),
            "seq_lens": (requests.drafts + 1).repeat(batch),
            "num_real_reqs": _ints(batch, 1),
            "scratch_state": _ints(-1, batch + 1, 5 * COLUMNS),
            "miss_src": _ints(0, batch, COLUMNS, dtype=torch.int64),
            "miss_dst": _ints(0, batch, COLUMNS),
        }
        self.layers = {
            "top_k_tokens": requests.selections(0),
            "top_k_device_locs": _ints(-1, LAYERS, batch, QUERIES, TOP_K),
            "device_buffer_tokens": _ints(-1, LAYERS, batch, TAGGED),
            "device_buffer_locs": rows[:, :TAGGED].repeat(LAYERS, 1, 1),
            "scratch_locs": rows[:, TAGGED:].repeat(LAYERS, 1, 1),
            "cache_index": _ints(-1, LAYERS, batch, 2, 2 * HOT_BUFFER_SIZE, dtype=torch.int64),
            "cache_policy": _ints(0, LAYERS, batch + 1, HOT_BUFFER_SIZE),
            "miss_count": _ints(0, LAYERS, batch),
            "host_cache": requests.pools,
            "device_buffer": _ints(0, LAYERS, rows.numel(), ROW_BYTES, dtype=torch.uint8),
        }
        self.shared["scratch_state"][0] = 0
        draft_slots = slice(HOT_BUFFER_SIZE + 1, HOT_BUFFER_SIZE + 1 + QUERIES)
        self.layers["device_buffer_tokens"][..., draft_slots] = requests.drafts
        for layer, pool in enumerate(self.layers["device_buffer"].view(torch.int32)):
            pool[rows[:, draft_slots]] = _contents(layer, requests.host_rows[:, -QUERIES:])

    def select(self) -> None:
        self.layers["top_k_tokens"].copy_(self.requests.selections(self.step))

    def run(self) -> None:
        for layer in range(LAYERS):
            self.load(**self.shared, **{name: own[layer] for name, own in self.layers.items()})
            other_work()

    def advance(self, work: Callable[[], object]) -> None:
        work()
        self.step += 1

    def wrong_rows(self) -> int:
        wrong = 0
        for layer in range(LAYERS):
            tokens, results = (
                self.layers[name][layer].flatten(1).long()
                for name in ("top_k_tokens", "top_k_device_locs")
            )
            held = self.layers["device_buffer"][layer].view(torch.int32)[results]
            expected = _contents(layer, self.requests.host_rows.gather(1, tokens))
            wrong += int(((held != expected).any(-1) | (results < 0)).sum())
        return wrong


def _jitney(cache_index: Tensor, cache_policy: Tensor, scratch_state: Tensor, **rest: Any) -> None:
    jitney.load_with_drafts(**rest, slot_ages=cache_policy[1:], item_size_bytes=ROW_BYTES)


def _sglang(sglang: SimpleNamespace, **given: Tensor) -> None:
    """It records no plan, which only jitney needs, and leaves its count in its state."""
    state = sglang.HiSparseSpecState(*map(given.pop, sglang.HiSparseSpecState._fields))
    rest = {name: tensor for name, tensor in given.items() if not name.startswith("miss_")}
    sglang.load_cache_to_device_buffer_spec_mla(**rest, state=state)


def _measure(sglang: SimpleNamespace, requests: Requests) -> dict[str, float]:
    ours, theirs = Side(requests, _jitney), Side(requests, functools.partial(_sglang, sglang))
    sides = {"jitney": ours, "sglang": theirs}
    cell: dict[str, float] = {"batch": requests.batch}
    for name, side in sides.items():
        cell[f"{name}_wrong_rows"] = 0
        for _ in range(CHECKED_STEPS):
            side.select()
            side.advance(side.run)
            cell[f"{name}_wrong_rows"] += side.wrong_rows()
    if cell["jitney_wrong_rows"] or cell["sglang_wrong_rows"]:
        return cell

    def select() -> None:
        for side in sides.values():
            side.select()

    times = best_medians(
        {name: functools.partial(side.advance, as_graph(side.run)) for name, side in sides.items()},
        prepare=select,
    )
    return cell | {
        **{f"{name}_us": time / LAYERS for name, time in times.items()},
        "jitney_misses": float(ours.layers["miss_count"][-1].float().mean()),
        "sglang_misses": float(theirs.shared["scratch_state"][0, : requests.batch].float().mean()),
    }


def measure() -> dict[str, Any]:
    """Times are for each layer, and misses for each request in the last layer's last step."""
    sglang = peer.load()
    pools = pinned_pools(LAYERS, POOL_BYTES)
    cells = []
    for batch in 1, 4, 16:
        cells.append(_measure(sglang, Requests(pools, batch)))
        print(*(f"{name} {value:.4g}" for name, value in cells[-1].items()), sep=", ", flush=True)
    passed = all("jitney_us" in cell for cell in cells)
    return {"gpu": torch.cuda.get_device_name(), "passed": passed, "cells": cells}
