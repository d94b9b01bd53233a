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

    def nested(self) -> Any:
        return self.nest(iter(self.leaves.values()))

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
        # A step that brings only the first needs no look: its values are those of the second.
        self.simple_keys = {
            path[0]
            for path in self._tensors
            if len(path) == 1 and all(_is_on_gpu(sample.tensors.get(path)) for sample in samples)
        }
        self.plain_keys: list[Any] = [path[0] if len(path) == 1 else path for path in self._tensors]

    def static_inputs(self) -> StaticInputs:
        def of_bucket(sizes: Sizes) -> BucketInputs:
            sample = self._samples[sizes.sequences]
            tensors = [*map(sample.tensors.get, self._tensors)]
            return BucketInputs(tensors, sample.nested, sample.nested)

        def conform(name: str, value: Any, static: torch.Tensor) -> torch.Tensor:
            return like_copy(name, value, static, fixed_axes[name])

        fixed_axes = {name_of(path): self._fixed_axes(path) for path in self._tensors}
        specs = [
            NativeSpec(name_of(path), tensor.shape, tensor)
            for path, tensor in self._tensors.items()
        ]
        return StaticInputs(specs, conform, of_bucket)

    def note_captured(self) -> None:
        for sample in self._samples.values():
            constants = sample.leaves.keys() - sample.tensors.keys()
            sample.frozen = {path: _snapshot(sample.leaves[path], set()) for path in constants}

    def values_in(self, size: int, inputs: Mapping[str, Any]) -> list[Any]:
        """Those for the static inputs. Any other must be what the graph has frozen."""
        sample, values = self._samples[size], {}
        for key in inputs.keys() - {path[0] for path in sample.leaves}:
            known = ", ".join(map(name_of, sample.leaves))
            raise refusal(str(key), f"expected no such input, as there are only: {known}")
        for path, value in pick(inputs, sample.leaves):
            leaf = sample.leaves[path]
            if path not in sample.tensors:
                _expect_frozen(name_of(path), value, leaf, sample.frozen[path])
                continue
            values[path] = value
            if value is not None and not _is_on_gpu(leaf):
                # The last replay may not have read it yet.
                torch.cuda.current_stream(self.device).synchronize()
        return [*map(values.get, self._tensors)]

    def _fixed_axes(self, path: Path) -> set[int] | None:
        """Those that are as long in every bucket, or None if there is nothing to compare."""
        shapes = [s.tensors[path].shape for s in self._samples.values() if path in s.tensors]
        if len(shapes) == 1:
            return None
        lengths = zip(*shapes, strict=False)
        return {axis for axis, seen in enumerate(lengths) if len(set(seen)) == 1}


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


def _expect_frozen(name: str, value: Any, leaf: Any, frozen: object) -> None:
    if isinstance(leaf, torch.Tensor) and value is None:
        return
    if isinstance(leaf, torch.Tensor) and not _is_on_gpu(leaf):
        value = like_copy(name, value, leaf, range(leaf.ndim))
    if _snapshot(value, set()) != frozen:
        problem = "expected the sample's value, which the graph has frozen"
        raise refusal(name, f"{problem}. To change it, make it a tensor of its own on the GPU")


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
