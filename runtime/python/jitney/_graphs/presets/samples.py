"""The scheduler's sample inputs: their GPU tensors are static inputs, and the rest is frozen."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import torch

from jitney._convert import refusal
from jitney._graphs.conform import like_copy
from jitney._graphs.declarations import Sizes
from jitney._graphs.inputs import BucketInputs, NativeSpec, StaticInputs
from jitney._graphs.presets.overlap import overlapping
from jitney._graphs.trees import (
    Path,
    flatten,
    is_array,
    is_container,
    leaves_of,
    name_of,
    parts_of,
    pick,
)

_MOST_COMPARED = 1 << 16  # elements of an array on the host. A larger one counts by its identity


class _Sample:
    def __init__(self, make: Callable[[], Mapping[str, Any]]) -> None:
        self.leaves, self.nest = flatten(dict(make()), _is_leaf)
        self.tensors = {path: leaf for path, leaf in self.leaves.items() if _is_static(leaf)}
        self.frozen: dict[Path, object] = {}  # snapshots
        if unsound := overlapping(self.tensors):
            self._separate(unsound, again=leaves_of(dict(make()), _is_leaf))

    def _separate(self, paths: list[Path], again: dict[Path, Any]) -> None:
        """What another sample has too is the caller's own, such as a cache: it is frozen."""
        for path in paths:
            tensor = self.tensors.pop(path)
            if not tensor.is_set_to(again.get(path, tensor)):
                copy = tensor.detach().clone(memory_format=torch.contiguous_format)
                self.tensors[path] = self.leaves[path] = copy


class Samples:
    def __init__(self, make: Callable[[int], Mapping[str, Any]], sizes: Iterable[int]) -> None:
        self._samples = {size: _Sample(functools.partial(make, size)) for size in sizes}
        samples = self._samples.values()
        self._tensors = {path: t for sample in samples for path, t in sample.tensors.items()}
        self.device = next((t.device for t in self._tensors.values() if t.is_cuda), "cuda")
        # A step that brings none of the first needs no look: its values are those of the second.
        self.intricate_keys = {
            path[0]
            for sample in samples
            for path, leaf in sample.leaves.items()
            if len(path) > 1 or path not in sample.tensors or not _is_on_gpu(leaf)
        }
        self.plain_keys: list[Any] = [path[0] if len(path) == 1 else path for path in self._tensors]

    def static_inputs(self) -> StaticInputs:
        def of_bucket(sizes: Sizes) -> BucketInputs:
            tensors = self._samples[sizes.sequences].tensors
            nested = functools.partial(self.inputs, sizes.sequences, {})
            return BucketInputs([*map(tensors.get, self._tensors)], nested, nested)

        specs = [NativeSpec(name_of(path), t.shape, t) for path, t in self._tensors.items()]
        return StaticInputs(specs, like_copy, of_bucket)

    def note_captured(self) -> None:
        for sample in self._samples.values():
            constants = sample.leaves.keys() - sample.tensors.keys()
            sample.frozen = {path: _snapshot(sample.leaves[path], set()) for path in constants}

    def inputs(self, size: int, changed: dict[Path, Any]) -> Any:
        sample = self._samples[size]
        return sample.nest(iter((sample.leaves | changed).values()))

    def split(self, size: int, inputs: Mapping[str, Any]) -> tuple[list[Any], dict[Path, Any]]:
        """Returns the values for the static inputs, and those that differ from frozen ones."""
        sample = self._samples[size]
        values = {(key,): inputs.get(key) for key in self.plain_keys}
        changed = {}
        for key in self.intricate_keys.intersection(inputs):
            for path, value in pick(inputs[key], sample.leaves, (key,)):
                leaf, is_static = sample.leaves[path], path in sample.tensors
                values[path] = value if is_static else None
                if value is not None and is_static and not _is_on_gpu(leaf):
                    # The last replay may not have read it yet.
                    torch.cuda.current_stream(self.device).synchronize()
                elif not is_static and _differs(path, value, leaf, sample.frozen[path]):
                    changed[path] = value
        return [*map(values.get, self._tensors)], changed


def _is_on_gpu(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.is_cuda


def _is_static(value: object) -> bool:
    """A graph reads a pinned tensor anew if it copies it to the GPU, but a scalar by its value."""
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return False
    return _is_on_gpu(value) or (value.ndim > 0 and value.is_pinned())


def _is_leaf(path: Path, value: Any) -> bool:
    """A tensor, or one constant. An object that is more than a record, such as a cache, is that."""
    is_record = dataclasses.is_dataclass(value) or isinstance(value, SimpleNamespace)
    if not path or not (is_record or is_container(value)):
        return bool(path)
    return not leaves_of(value, lambda _, part: isinstance(part, torch.Tensor))


def _differs(path: Path, value: Any, leaf: Any, frozen: object) -> bool:
    if isinstance(leaf, torch.Tensor) and value is None:
        return False
    if not isinstance(leaf, torch.Tensor) or _is_on_gpu(leaf):
        return _snapshot(value, set()) != frozen
    if _snapshot(like_copy(name_of(path), value, leaf), set()) == frozen:
        return False
    problem = "expected the sample's value, which the graph has frozen as it is on the host"
    raise refusal(name_of(path), f"{problem}. To change it, put the sample on the GPU")


def _snapshot(value: Any, seen: set[int]) -> object:
    """All that a graph could have frozen of it, even if it is later changed in place."""
    if isinstance(value, int | float | str | None):
        return repr(value)  # by which NaN equals itself
    if _is_on_gpu(value):
        return (value.data_ptr(), value.shape, value.stride()) if _is_static(value) else id(value)
    if is_array((), value):
        is_on_host = not hasattr(value, "__cuda_array_interface__") and hasattr(value, "tolist")
        is_read = is_on_host and math.prod(value.shape) <= _MOST_COMPARED
        return repr(value.tolist()) if is_read else id(value)
    if id(value) in seen:
        return None
    parts = parts_of(value)
    if not parts and not is_container(value):
        return value
    seen.add(id(value))
    return {key: _snapshot(part, seen) for key, part in parts.items()}
