"""How much of a planned copy hides behind matrix multiplies on another stream."""

from collections.abc import Callable
from typing import Any

import torch

import jitney
from grid import CONTEXT, LAYERS, POOL_BYTES, TYPICAL_MISSES
from timer import as_graph, best_medians
from workload import Random, pinned_pools

BATCH = 64
ROW_BYTES = 1152
COPY_SMS = 4
HIDDEN_SIZE = 7168
# Rows of the activations, and how many products take somewhat longer than one copy.
MULTIPLIES = {"decode": (BATCH, 16), "prefill": (4096, 1)}


def _planned_copies(pools: torch.Tensor) -> Callable[[int], None]:
    """Each layer has a pool and a plan of its own, and each request one extent."""
    tokens = Random(0).permutations(LAYERS, BATCH, CONTEXT)[..., :TYPICAL_MISSES]
    sources = tokens + CONTEXT * torch.arange(BATCH, device="cuda")[:, None]
    rows = BATCH * TYPICAL_MISSES
    destinations = torch.arange(rows, dtype=torch.int32, device="cuda").view(BATCH, -1)
    counts = torch.full((BATCH,), TYPICAL_MISSES, dtype=torch.int32, device="cuda")
    real_requests = torch.tensor([BATCH], dtype=torch.int32, device="cuda")
    buffer = torch.empty(rows, ROW_BYTES, dtype=torch.uint8, device="cuda")
    return lambda layer: jitney.copy_cache_planned_mla(
        miss_src=sources[layer],
        miss_dst=destinations,
        miss_count=counts,
        num_real_reqs=real_requests,
        host_cache=pools[layer],
        device_buffer=buffer,
        item_size_bytes=ROW_BYTES,
        num_blocks=COPY_SMS,
    )


def _cell(copy: Callable[[int], None], rows: int, products: int) -> dict[str, float]:
    activations = torch.randn(rows, HIDDEN_SIZE, device="cuda").bfloat16()
    weights = torch.randn(products, HIDDEN_SIZE, HIDDEN_SIZE, device="cuda").bfloat16()
    side = torch.cuda.Stream(priority=-1)

    def layers(copies: bool, multiplies: bool) -> None:
        for layer in range(LAYERS):
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                if copies:
                    copy(layer)
            for weight in weights if multiplies else ():
                torch.mm(activations, weight.T)
            torch.cuda.current_stream().wait_stream(side)

    layers(True, True)  # cuBLAS sets itself up on first use, which a capture forbids
    graphs = {
        "copy_us": as_graph(lambda: layers(True, False)),
        "multiply_us": as_graph(lambda: layers(False, True)),
        "both_us": as_graph(lambda: layers(True, True)),
    }
    cell = {name: time / LAYERS for name, time in best_medians(graphs).items()}
    return {**cell, "hidden": 1 - (cell["both_us"] - cell["multiply_us"]) / cell["copy_us"]}


def measure_overlap() -> dict[str, Any]:
    copy = _planned_copies(pinned_pools(LAYERS, POOL_BYTES))
    report: dict[str, Any] = {"gpu": torch.cuda.get_device_name()}
    for name, sizes in MULTIPLIES.items():
        cell = report[name] = _cell(copy, *sizes)
        print(
            f"{name}: copy {cell['copy_us']:.0f} us, multiplies {cell['multiply_us']:.0f} us, "
            f"both {cell['both_us']:.0f} us: {cell['hidden']:.0%} of the copy is hidden"
        )
    return report
