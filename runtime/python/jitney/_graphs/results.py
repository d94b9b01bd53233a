"""Hands out what a bucket's graph wrote, without its padding, as views or as copies."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from jitney._convert import refusal
from jitney._graphs.declarations import Key, Sizes
from jitney._graphs.outputs import Cuts
from jitney._graphs.trees import Build


class Part(NamedTuple):
    """One tensor of an output."""

    tensor: Any
    cuts: Cuts | None  # None if unknown, in a bucket that only an idle step pads
    is_overwritten: bool  # by a later step, as it lies in the graph's memory or its inputs


class BucketOutput(NamedTuple):
    """The parts that a step hands out anew, and what holds them."""

    sizes: Sizes
    parts: list[Part]
    nest: Build


class Results(dict[Key, Callable[[], Any]]):
    """Maps a step's variant, bucket and tokens to a function that gives its outputs.

    Slicing is slow, so it is done once for each key. Each step still gets tensors and containers of
    its own, as the caller may change them.
    """

    def __init__(
        self, outputs: dict[tuple[int, int], BucketOutput], copy_on: torch.device | None
    ) -> None:
        super().__init__()
        self._outputs = outputs
        self._copy_on = copy_on  # None for views

    def __missing__(self, key: Key) -> Callable[[], Any]:
        variant, bucket, tokens = key
        sizes, parts, nest = self._outputs[variant, bucket]
        real = Sizes(tokens * sizes.sequences // sizes.tokens, tokens)
        givers = [self._giver(_cut(part, real), part.is_overwritten) for part in parts]
        self[key] = givers[0] if nest is next else lambda: nest(give() for give in givers)
        return self[key]

    def _giver(self, array: Any, is_overwritten: bool) -> Callable[[], Any]:
        return _copier(array, self._copy_on) if self._copy_on and is_overwritten else _viewer(array)


def _cut(part: Part, real: Sizes) -> Any:
    tensor, cuts, _ = part
    if cuts is None and real.tokens == 0:
        raise refusal("outputs", "expected their shapes, to cut the padding of an idle step")
    if not cuts:
        return tensor
    ends = (cuts[axis].length(real) if axis in cuts else None for axis in range(tensor.ndim))
    return tensor[tuple(map(slice, ends))]


def _viewer(array: Any) -> Callable[[], Any]:
    return getattr(array, "detach", None) or functools.partial(array.__getitem__, ...)


def _copier(array: Any, device: torch.device) -> Callable[[], Any]:
    if not isinstance(array, torch.Tensor):
        return functools.partial(array.copy)
    if array.is_cpu and array.is_pinned():
        return functools.partial(_copy_once_written, array, device)
    return array.detach().clone


def _copy_once_written(pinned: torch.Tensor, device: torch.device) -> torch.Tensor:
    torch.cuda.current_stream(device).synchronize()
    return pinned.clone()
