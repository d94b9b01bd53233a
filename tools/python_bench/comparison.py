"""jitney beside SGLang: the bytes first, then the times."""

import statistics
from collections.abc import Iterable
from typing import Any

import torch

import equality
import jitney
import kernels
import peer
from kernels import Cell
from timer import copy_rate

_MEASURES = ("bytes", "jitney_us", "sglang_us")


def _table(title: str, cells: Iterable[Cell], ceiling: float) -> list[Cell]:
    """Prints each cell as it is measured."""
    print(f"\n{title}", flush=True)
    measured: list[Cell] = []
    for cell in cells:
        labels = {name: value for name, value in cell.items() if name not in _MEASURES}
        if not measured:
            names = [*labels, "SGLang us", "jitney us", "speed-up", "GB/s", "of ceiling"]
            print(*(f"{name:>10}" for name in names))
        ours, theirs = cell["jitney_us"], cell["sglang_us"]
        rate = cell["bytes"] / ours / 1e3
        print(
            *(f"{value:10}" for value in labels.values()),
            f"{theirs:10.2f} {ours:10.2f} {theirs / ours:10.2f}",
            f"{rate:10.1f} {rate / ceiling:10.0%}",
            flush=True,
        )
        measured.append(cell)
    return measured


def _speedup(cells: Iterable[Cell]) -> float:
    return statistics.geometric_mean(cell["sglang_us"] / cell["jitney_us"] for cell in cells)


def compare(with_large_pool: bool) -> dict[str, Any]:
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

    pool_bytes = kernels.LARGE_POOL_BYTES if with_large_pool else kernels.GRID_POOL_BYTES
    pool = torch.empty(pool_bytes, dtype=torch.uint8, pin_memory=True)
    link = copy_rate(pool[: 128 << 20])
    copy = 2 * copy_rate(torch.empty(2 << 30, dtype=torch.uint8, device="cuda"))
    report["ceilings_gb_per_s"] = {"link": link, "copy": copy}
    print(f"\n{report['gpu']}: link {link:.1f} GB/s, device copy {copy:.0f} GB/s")

    grid = report["grid"] = _table("Swap-in, per layer", kernels.grid(sglang, pool), link)
    means = report["speedups"] = {
        "batch_1": _speedup(cell for cell in grid if cell["batch"] == 1),
        "grid": _speedup(grid),
    }
    print(f"Geometric means: {means['batch_1']:.2f} at batch 1, {means['grid']:.2f} over the grid")
    if with_large_pool:
        cells = kernels.large_pool(sglang, pool)
        report["large_pool"] = _table("Swap-in from a pool of 16 GiB, per layer", cells, link)
    report["store"] = _table("FP8 store", kernels.store(sglang), copy)
    return report
