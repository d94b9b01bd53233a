"""Makes tensors as an `Input` declares them, for its static buffer and for eager steps."""

from typing import Any

import torch

from jitney._convert import refusal
from jitney._graphs import conform
from jitney._graphs.declarations import Axis, CountUp, Input, Sizes


def shape_for(given: Input, sizes: Sizes) -> list[int]:
    return [size.length(sizes) if isinstance(size, Axis) else size for size in given.shape]


def tensor_for(
    name: str, given: Input, value: Any, place: torch.device | None = None
) -> torch.Tensor:
    tensor = conform.exactly(name, value, torch.empty(0, dtype=given.dtype, device=place))
    if tensor.dtype != given.dtype:
        raise refusal(name, f"expected {given.dtype}, got {tensor.dtype}")
    return tensor


def pad_element(name: str, given: Input) -> torch.Tensor:
    value = given.pad if isinstance(given.pad, int | float) else 0
    return tensor_for(f"{name}'s pad", given, value)


def padding(name: str, given: Input, shape: list[int], place: torch.device) -> torch.Tensor:
    return torch.full(shape, pad_element(name, given).item(), dtype=given.dtype, device=place)


def widened(name: str, given: Input, tensor: torch.Tensor) -> torch.Tensor:
    """Pads the fixed axes on which it is short, as they are padded for a graph."""
    if tensor.ndim != len(given.shape):
        raise refusal(name, f"expected {len(given.shape)} axes, got {[*tensor.shape]}")
    for axis, size in enumerate(given.shape):
        if isinstance(size, int) and (missing := size - tensor.shape[axis]) > 0:
            tail = padding(
                name,
                given,
                [*tensor.shape[:axis], missing, *tensor.shape[axis + 1 :]],
                tensor.device,
            )
            if tensor.shape[axis] and not isinstance(given.pad, int | float):
                tail.copy_(tensor.narrow(axis, -1, 1))
            if isinstance(given.pad, CountUp):
                tail += given.pad.step * torch.arange(1, missing + 1).to(tail)
            tensor = torch.cat([tensor, tail], axis)
    return tensor
