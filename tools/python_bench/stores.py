"""The stores beside SGLang's, inside a graph: the bytes first, then the times."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

import jitney
import peer
from timer import Work, as_graph, best_medians
from workload import INDEX_PAGE_BYTES, Random

ROWS = 1 << 16
POSITIONS = 4096
LAYERS = 64
EPS = 1e-6
WINDOW_PAGE, WINDOW_PAGE_BYTES = 256, 149_760

Store = Callable[[Tensor], object]
# A pool's shape, and how jitney and SGLang write one layer's tokens into it.
Rivals = tuple[tuple[int, ...], Store, Store]


class Layer:
    """One layer's inputs. Of more than 16 tokens, one is zero and one has a NaN."""

    def __init__(self, tokens: int, seed: int) -> None:
        random = Random(seed)
        self.values = random.activations(tokens, 576)
        if tokens > 16:
            self.values[1], self.values[2, 3] = 0, torch.nan
        self.key, self.latent = self.values[:, :128], self.values[:, :512]
        self.dense_key, self.dense_latent = self.key.contiguous(), self.latent.contiguous()
        self.locations = random.permutations(ROWS)[:tokens].clone()
        self.locations32 = self.locations.int()
        self.map = random.permutations(ROWS)
        if tokens > 16:
            self.map[self.locations[::9]] = 0
        self.positions = (POSITIONS * random.uniform(tokens)).long()
        self.angles = 2 * random.uniform(POSITIONS, 64) - 1
        self.weight, self.bias = 0.5 + random.uniform(128), random.uniform(128) - 0.5
        self.kv_weight = (0.5 + random.uniform(512)).bfloat16()


def kv_write(layer: Layer, row_bytes: int, ue8m0: bool = False) -> Rivals:
    sglang, fp8 = peer.load(), row_bytes < 1024
    rope = layer.values[:, 512 : 512 if row_bytes == 528 else 576]
    route: dict[str, Any] = {"location_map": layer.map, "skip_location_zero": True}
    if fp8:
        route |= {"item_size_bytes": row_bytes, "scale_format": "ue8m0" if ue8m0 else "fp32"}
        route |= {"scale_by_reciprocal": True, "saturate_nan": True}

    def ours(pool: Tensor) -> None:
        store: Any = jitney.store_mla_fp8 if fp8 else jitney.store_mla_bf16
        store(layer.latent, rope, pool, layer.locations, **route)

    # SGLang would copy slices, in two more launches.
    parts = layer.dense_latent[:, None], rope.contiguous()[:, None]

    def theirs(pool: Tensor) -> None:
        rows = sglang.translate_padded_hisparse_locations(layer.map, layer.locations)
        encoded = sglang.quantize_k_cache_separate(*parts, scale_ue8m0=ue8m0) if fp8 else parts
        sglang.set_mla_kv_buffer_triton(pool.view(encoded[0].dtype), rows, *encoded)

    return (ROWS, 1, row_bytes), ours, theirs


def index_store(layer: Layer, shards: int = 1) -> Rivals:
    key, places, last = layer.dense_key, layer.locations, shards - 1
    return (
        (ROWS // 64, INDEX_PAGE_BYTES),
        lambda pool: jitney.fused_store_index_k_cache(
            key, pool, places, num_shards=shards, shard=last, saturate_nan=True
        ),
        lambda pool: peer.load().fused_store_index_k_cache(key, pool, places, 64, shards, last),
    )


def dsv4_store(layer: Layer) -> Rivals:
    kv, places = layer.dense_latent, layer.locations32
    options: dict[str, Any] = {"layout": "dsv4", "pool_page_size": WINDOW_PAGE}
    return (
        (ROWS // WINDOW_PAGE, WINDOW_PAGE_BYTES),
        lambda pool: jitney.store_mla_fp8(
            kv[:, :448], kv[:, 448:], pool, places, saturate_nan=True, **options
        ),
        lambda pool: peer.load().fused_store_cache(
            kv, pool, places, page_size=WINDOW_PAGE, type="flashmla"
        ),
    )


def fused_index_store(layer: Layer, neox: bool) -> Rivals:
    prologue: dict[str, Any] = {"weight": layer.weight, "bias": layer.bias, "eps": EPS}
    prologue |= {"cos_sin_cache": layer.angles, "positions": layer.positions, "hadamard": neox}
    return (
        (ROWS // 64, INDEX_PAGE_BYTES),
        lambda pool: jitney.norm_rope_store_index_k(
            layer.key,
            pool,
            layer.locations,
            rope_pairs="halves" if neox else "adjacent",
            **prologue,
        ),
        lambda pool: peer.load().fused_k_indexer_norm_rope_store(
            layer.key, pool, layer.locations, page_size=64, neox_style=neox, **prologue
        ),
    )


def fused_dsv4_store(layer: Layer) -> Rivals:
    kv, weight, places = layer.latent, layer.kv_weight, layer.locations32
    pairs = layer.angles.view(-1, 32, 2)
    common: dict[str, Any] = {"eps": EPS, "positions": layer.positions}
    return (
        (ROWS // WINDOW_PAGE, WINDOW_PAGE_BYTES),
        lambda pool: jitney.norm_rope_store_mla(
            kv, pool, places, weight=weight, freqs_cis=pairs, pool_page_size=WINDOW_PAGE, **common
        ),
        lambda pool: peer.load().fused_k_norm_rope_flashmla(
            kv,
            weight,
            freqs_cis=torch.view_as_complex(pairs),
            out_loc=places,
            kvcache=pool,
            page_size=WINDOW_PAGE,
            **common,
        ),
    )


TIMED: dict[str, Callable[[Layer], Rivals]] = {
    "KV write, 656 bytes": functools.partial(kv_write, row_bytes=656),
    "KV write, bf16": functools.partial(kv_write, row_bytes=1152),
    "index store": index_store,
    "dsv4 store": dsv4_store,
    "fused index store": functools.partial(fused_index_store, neox=False),
    "fused index store, NeoX": functools.partial(fused_index_store, neox=True),
    "fused dsv4 store": fused_dsv4_store,
}
CHECKED = TIMED | {
    "KV write, ue8m0": functools.partial(kv_write, row_bytes=656, ue8m0=True),
    "KV write, 528 bytes": functools.partial(kv_write, row_bytes=528),
    "index store, 4 shards": functools.partial(index_store, shards=4),
}


def different_bytes(name: str) -> int:
    """In a small batch and a large one, which take different paths."""
    different = 0
    for tokens in 48, 16_384:
        shape, ours, theirs = CHECKED[name](Layer(tokens, seed=tokens))
        pools = Random(0).bytes(*shape).expand(2, *shape).clone()
        if name == "dsv4 store":
            pools.zero_()  # jitney clears the unused scale byte, and SGLang leaves it
        ours(pools[0])
        theirs(pools[1])
        different += int((pools[0] != pools[1]).sum())
    return different


def warm_medians(graphs: dict[str, Work]) -> dict[str, float]:
    """What each replay after the first adds, by which time the L2 holds all that it touches."""

    def repeated(times: int) -> dict[str, float]:
        def repeat(graph: Work) -> Work:
            return lambda: [graph() for _ in range(times)]

        return best_medians({name: repeat(graph) for name, graph in graphs.items()})

    few, many = repeated(2), repeated(6)
    return {name: (many[name] - few[name]) / 4 for name in graphs}


def timed(name: str, layers: list[Layer]) -> dict[str, float]:
    """Microseconds for each layer. Each has inputs and a pool of its own."""
    shapes, *sides = zip(*map(TIMED[name], layers), strict=True)
    pools = torch.empty(LAYERS, *shapes[0], dtype=torch.uint8, device="cuda")

    def graph_of(stores: tuple[Store, ...]) -> Work:
        def run() -> None:
            for store, pool in zip(stores, pools, strict=True):
                store(pool)

        run()  # Triton compiles again for a single token
        return as_graph(run)

    graphs = dict(zip(("jitney", "sglang"), map(graph_of, sides), strict=True))
    return {
        f"{side}_{cache}_us": time / LAYERS
        for cache, medians in (("warm", warm_medians), ("cold", best_medians))
        for side, time in medians(graphs).items()
    }


def measure() -> dict[str, Any]:
    peer.load()
    with ThreadPoolExecutor(len(CHECKED)) as pool:  # so that nvcc runs side by side
        checks = dict(zip(CHECKED, pool.map(different_bytes, CHECKED), strict=True))
    for name, different in checks.items():
        print(f"{name:26}{f'{different} bytes differ' if different else 'equal'}")
    report: dict[str, Any] = {"gpu": torch.cuda.get_device_name(), "different_bytes": checks}
    report |= {"passed": not any(checks.values()), "cells": []}
    if not report["passed"]:
        return report

    print(f"\n{report['gpu']}, us for each layer: SGLang / jitney")
    for batch in 1, 16:
        layers = [Layer(batch, seed) for seed in range(LAYERS)]
        for name in TIMED:
            times = timed(name, layers)
            report["cells"].append({"store": name, "batch": batch, **times})
            figures = (
                f"{cache} {times[f'sglang_{cache}_us']:5.2f} / {times[f'jitney_{cache}_us']:5.2f}"
                for cache in ("warm", "cold")
            )
            print(f"{name:26}batch {batch:2}", *figures, sep="   ", flush=True)
    return report
