"""Small tables that a step sends to the GPU, and those that last while a worker's pools do."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")


def upload(values: Any, device: torch.device) -> Tensor:
    """On the current stream, and without waiting for it."""
    return torch.as_tensor(values, device="cpu").pin_memory().to(device, non_blocking=True)


def per_binding(worker: Any, make: Callable[..., T], *arguments: Hashable) -> T:
    """make(worker, *arguments), kept until vLLM gives the worker other pools."""
    if getattr(worker, "_jitney_pools", None) is not worker.host_caches:
        worker._jitney_pools, worker._jitney_tables = worker.host_caches, {}
    kept = worker._jitney_tables
    if (make, arguments) not in kept:
        kept[make, arguments] = make(worker, *arguments)
    result: T = kept[make, arguments]
    return result
