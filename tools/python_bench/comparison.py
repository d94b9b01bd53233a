"""jitney beside SGLang: the bytes first, then the times."""

import statistics
from collections.abc import Iterable
from typing import Any

import torch

import equality
import jitney
import peer
import timings
from grid import LAYERS, ONE_EXTENT, PAGED, POOL_BYTES, TYPICAL_MISSES
from timer import copy_rate
from timings import Cell
from workload import pinned_pools

_MEASURES = ("bytes", "jitney_us", "sglang_us")


def _table(title: str, cells: Iterable[Cell], ceiling: float) -> list[Cell]:
    """Prints each cell as it is measured."""
    print(f"\n{title}", flush=True)
    measured: list[Cell] = []
    for cell in cells:
        labels = {name: value for name, value in cell.items() if name not in _MEASURES}
        if not measured:
            names = [*labels, "SGLang us", "jitney us", "speed-up", "GB/s", "of ceiling"]
            print(*(f"{name:>12}" for name in names))
        ours, theirs = cell["jitney_us"], cell["sglang_us"]
        rate = cell["bytes"] / ours / 1e3
        print(
            *(f"{value:>12}" for value in labels.values()),
            f"{theirs:12.2f} {ours:12.2f} {theirs / ours:12.2f}",
            f"{rate:12.1f} {rate / ceiling:12.0%}",
            flush=True,
        )
        measured.append(cell)
    return measured


def _speedup(cells: Iterable[Cell]) -> float:
    return statistics.geometric_mean(cell["sglang_us"] / cell["jitney_us"] for cell in cells)


def compare() -> dict[str, Any]:
    """The report. It has no times unless every check of the bytes passed."""
    sglang = peer.load()
    report: dict[str, Any] = {
        "gpu": torch.cuda.get_device_name(),
        "versions": {
            "jitney": jitney.__version__,
            "sglang": peer.VERSION,
            "torch": torch.__version__,
        },
        "checks": equality.check_all(sglang),
    }
    for check in report["checks"]:
        print(f"{'ok' if check['passed'] else 'MISMATCH':9}{check['op']}: {check['result']}")
    report["passed"] = all(check["passed"] for check in report["checks"])
    if not report["passed"]:
        return report

    pools = pinned_pools(LAYERS, POOL_BYTES)
    link = copy_rate(pools[0, : 128 << 20])
    copy = 2 * copy_rate(torch.empty(2 << 30, dtype=torch.uint8, device="cuda"))
    report["ceilings_gb_per_s"] = {"link": link, "copy": copy}
    print(f"\n{report['gpu']}: link {link:.1f} GB/s, device copy {copy:.0f} GB/s")

    grid = report["grid"] = _table(
        "Swap-in, per layer", timings.swap_in(sglang, pools, PAGED), link
    )
    typical = [c for c in grid if (c["row_bytes"], c["misses"]) == (656, TYPICAL_MISSES)]
    means = report["speedups"] = {
        "batch_1": _speedup(
            c for c in grid if (c["batch"], c["step"], c["form"]) == (1, "own", "plain")
        ),
        "large_batches": _speedup(
            c for c in typical if c["batch"] >= 16 and c["form"] == "workspace"
        ),
    }
    print("Geometric means:", ", ".join(f"{mean:.2f} at {name}" for name, mean in means.items()))
    cells = timings.swap_in(sglang, pools, ONE_EXTENT)
    report["large_pool"] = _table(
        "Swap-in with one extent for each request, per layer", cells, link
    )
    report["back_up"] = _table("Back-up of all layers", timings.back_up(sglang, pools), link)
    report["store"] = _table("FP8 store", timings.store(sglang), copy)
    return report
