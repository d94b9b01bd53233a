"""Finds tensors that share memory, with one another or within themselves."""

import itertools
from collections.abc import Mapping
from typing import TypeVar

import torch

_Name = TypeVar("_Name")


def overlapping(tensors: Mapping[_Name, torch.Tensor]) -> list[_Name]:
    """Those that overlap themselves, or an earlier one that does not."""
    sound: list[torch.Tensor] = []
    found = []
    for name, tensor in tensors.items():
        if tensor.numel() == 0:
            continue
        neighbours = [other for other in sound if _spans_meet(tensor, other)]
        if (neighbours or _may_repeat(tensor)) and _elements_overlap([tensor, *neighbours]):
            found.append(name)
        else:
            sound.append(tensor)
    return found


def _axes(tensor: torch.Tensor) -> list[tuple[int, int]]:
    """The stride in bytes and the size of each axis that has several entries, finest first."""
    axes = zip(tensor.stride(), tensor.shape, strict=True)
    return sorted((stride * tensor.itemsize, size) for stride, size in axes if size > 1)


def _may_repeat(tensor: torch.Tensor) -> bool:
    axes = [(tensor.itemsize, 1), *_axes(tensor)]
    return any(outer < inner * size for (inner, size), (outer, _) in itertools.pairwise(axes))


def _spans_meet(one: torch.Tensor, other: torch.Tensor) -> bool:
    def end(tensor: torch.Tensor) -> int:
        reach = sum(stride * (size - 1) for stride, size in _axes(tensor))
        return tensor.data_ptr() + reach + tensor.itemsize

    return one.data_ptr() < end(other) and other.data_ptr() < end(one)


def _elements_overlap(tensors: list[torch.Tensor]) -> bool:
    """Exact, since interleaved views, such as the thirds of one QKV buffer, must stay views."""
    runs = torch.cat([_runs(tensor) for tensor in tensors])
    starts, ends = runs[runs[:, 0].argsort()].T
    return bool((starts[1:] < ends[:-1]).any())


def _runs(tensor: torch.Tensor) -> torch.Tensor:
    """The first address and the end of each stretch of adjacent elements."""
    axes, length = _axes(tensor), tensor.itemsize
    while axes and axes[0][0] == length:
        length *= axes.pop(0)[1]
    runs = tensor.data_ptr() + torch.tensor([[0, length]], device="cpu")
    for stride, size in axes:
        steps = torch.arange(size if stride else 2, device="cpu")  # one repeat shows an expansion
        runs = (runs + stride * steps[:, None, None]).flatten(0, 1)
    return runs
