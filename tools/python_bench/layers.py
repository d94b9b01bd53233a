"""What offloading the KV cache adds to a layer."""

from typing import Any

import torch

from decoder import TIMED_STEPS, WARM_STEPS, Case, Decoder, Offloaded, Resident, time_layers

SHORT, LONG = 32 << 10, 128 << 10
CASES = [
    *(Case(64, context, shared) for shared in (True, False) for context in (LONG, SHORT)),
    Case(64, LONG, micro_batches=2),
    *(Case(batch, context) for batch in (16, 1) for context in (LONG, SHORT)),
    Case(64, 3 << 10),
    *(Case(64, 3 << 10, max_length=LONG, parts=parts) for parts in (None, 1)),
    *(Case(64, LONG, shared, heads=64) for shared in (True, False)),
]


def measure_case(case: Case) -> dict[str, Any]:
    decoder = Decoder(case)
    offloaded = Offloaded(decoder)
    times = time_layers(decoder, {"resident": Resident(decoder).step, "offloaded": offloaded.step})
    status, added = offloaded.cache.status(), times["offloaded"] - times["resident"]
    misses = (
        sum(status.misses.values()) / len(status.misses) / case.batch / (WARM_STEPS + TIMED_STEPS)
    )
    print(
        f"{case}  {status.slots[0]:6} {misses:7.0f} {times['resident']:9.1f} {added:7.1f}"
        f" {added / times['resident']:7.1%}"
    )
    return {**vars(case), "slots": status.slots[0], "misses": misses, **times}


def measure() -> dict[str, Any]:
    print(f"{'us for a layer':32}{'slots':>8}{'misses':>8}{'resident':>10}{'added':>8}")
    return {"gpu": torch.cuda.get_device_name(), "cases": [measure_case(case) for case in CASES]}
