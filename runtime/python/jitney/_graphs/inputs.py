"""An executor's declared inputs: their static buffers, and how a step's values map onto them."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch

from jitney._convert import refusal
from jitney._graphs import conform
from jitney._graphs.buffers import lease_buffer
from jitney._graphs.declarations import Axis, CountUp, Input, Sizes
from jitney._graphs.padding import pad_element, padding, shape_for, tensor_for, widened
from jitney._graphs.trees import Path, flatten, is_container, leaves_of, name_of, parts_of, pick

Conform: TypeAlias = Callable[[str, Any, torch.Tensor], torch.Tensor]


class NativeSpec(NamedTuple):
    """An input, in the order in which the binding reads it."""

    name: str
    shape: Sequence[int]
    like: torch.Tensor  # has the dtype, and is on the host if the buffer is
    varies: str = "never"
    axis: int = 0
    if_left_out: str = "kept"
    pad: str = "value"
    pad_value: int = 0
    takes_int64: bool = False
    pad_page_size: int = 0


class BucketInputs(NamedTuple):
    tensors: list[Any]  # in the order of the specs
    # Both nest them anew, since a step function may change the containers that it gets.
    nested: Callable[[], Any]
    nested_for_capture: Callable[[], Any]


class StaticInputs(NamedTuple):
    specs: list[NativeSpec]
    conform: Conform
    of_bucket: Callable[[Sizes], BucketInputs]
    leases: Sequence[object] = ()


class DeclaredInputs:
    def __init__(self, declared: Any) -> None:
        leaves, self._nest = flatten(declared, _is_declaration)
        self._paths = leaves.keys()
        self._inputs: list[tuple[str, Input]] = [
            (name_of(path) or "inputs", given) for path, given in leaves.items()
        ]
        for name, given in self._inputs:
            if not isinstance(given, Input):
                raise refusal(name, f"expected an Input, got {type(given).__name__}", TypeError)
            if not isinstance(given.dtype, torch.dtype):
                raise refusal(name, f"expected a torch.dtype, got {given.dtype!r}", TypeError)
        is_flat = isinstance(declared, dict) and all(len(path) == 1 for path in leaves)
        self._keys = dict.fromkeys(key for (key,) in leaves).keys() if is_flat else None
        self._varying = [
            (position, index, size)
            for position, given in enumerate(leaves.values())
            for index, size in enumerate(given.shape)
            if isinstance(size, Axis)
        ]

    def values_in(self, inputs: Any) -> list[Any]:
        """In the order of the declarations, with None for what is left out."""
        if self._keys is not None and type(inputs) is dict and inputs.keys() <= self._keys:
            return [*map(inputs.get, self._keys)]
        return [*map(dict(pick(inputs, self._paths)).get, self._paths)]

    def count(self, values: list[Any], what: str) -> int | None:
        """The step's "tokens" or "sequences", if one of its values has an axis of them."""
        for position, index, axis in self._varying:
            if axis.varies == what and (value := values[position]) is not None:
                name, given = self._inputs[position]
                shape = (value if hasattr(value, "shape") else tensor_for(name, given, value)).shape
                if len(shape) <= index or shape[index] < axis.size:
                    raise refusal(name, f"expected the {what} on axis {index}, got {[*shape]}")
                return int(shape[index] - axis.size)
        return None

    def for_eager_step(self, values: list[Any], device: torch.device, is_idle: bool) -> Any:
        """The step's own tensors, where the step function expects them."""

        def prepare(name: str, given: Input, value: Any) -> torch.Tensor | None:
            place = torch.device("cpu") if given.on_host else device
            if value is not None:
                return widened(name, given, tensor_for(name, given, value, place).to(place))
            if given.optional:
                return None
            if not is_idle:
                raise refusal(name, "expected a tensor, got none")
            return padding(name, given, shape_for(given, Sizes(0, 0)), place)

        pairs = zip(self._inputs, values, strict=True)
        return self._nest(prepare(name, given, value) for (name, given), value in pairs)

    def allocate(self, device: torch.device, top: Sizes, shared: bool) -> StaticInputs:
        """Each input gets one buffer, of the top bucket's size. Every bucket views its start."""
        specs, leases = [], []
        for name, given in self._inputs:
            elements = math.prod(shape_for(given, top))
            place = torch.device("cpu") if given.on_host else device
            buffer = padding(name, given, [elements], place)
            if shared and elements and not (given.optional or given.on_host):
                lease, _, buffer = lease_buffer(name, buffer)
                leases.append(lease)
            specs.append(_native_spec(name, given, buffer))

        def of_bucket(sizes: Sizes) -> BucketInputs:
            shapes = (shape_for(given, sizes) for _, given in self._inputs)
            pairs = zip(specs, shapes, strict=True)
            views = [spec.like[: math.prod(shape)].view(shape) for spec, shape in pairs]
            guarded = [
                _HostInput(name, view) if given.on_host else view
                for (name, given), view in zip(self._inputs, views, strict=True)
            ]
            return BucketInputs(
                views, lambda: self._nest(iter(views)), lambda: self._nest(iter(guarded))
            )

        return StaticInputs(specs, conform.exactly, of_bucket, leases)


class _HostInput:
    """Stands for an input on the host during a capture, which would freeze whatever it read."""

    def __init__(self, name: str, tensor: torch.Tensor) -> None:
        self._name = name
        self.shape, self.ndim, self.dtype = tensor.shape, tensor.ndim, tensor.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def _refuse(self, *_: object) -> Any:
        problem = "expected no use in a capture, which would freeze its value as it is on the host"
        raise refusal(self._name, problem)

    __getattr__ = __getitem__ = __bool__ = __eq__ = __index__ = __float__ = _refuse

    @classmethod
    def __torch_function__(cls, _function: Any, _types: Any, *arguments: Any) -> Any:
        guards = leaves_of(arguments, lambda _, argument: isinstance(argument, cls))
        next(iter(guards.values()))._refuse()


def _is_declaration(_: Path, value: Any) -> bool:
    """True also for what is wrong in a declaration's place, so that it is refused."""
    return isinstance(value, Input) or not (value is None or is_container(value) or parts_of(value))


def _native_spec(name: str, given: Input, buffer: torch.Tensor) -> NativeSpec:
    if_left_out = "padded" if given.optional else "refused"
    spec = NativeSpec(name, shape_for(given, Sizes(0, 0)), buffer, if_left_out=if_left_out)
    for index, size in enumerate(given.shape):
        if isinstance(size, Axis):
            spec = spec._replace(varies=size.varies, axis=index)
    if isinstance(given.pad, CountUp):
        return spec._replace(pad="count_up", pad_value=given.pad.step)
    if isinstance(given.pad, str):
        return spec._replace(pad=given.pad)
    element = pad_element(name, given).reshape(1)
    bits = bytes(element.view(torch.uint8).tolist())
    is_signed = len(bits) >= 8 or given.dtype in (torch.int8, torch.int16, torch.int32)
    return spec._replace(pad_value=int.from_bytes(bits, sys.byteorder, signed=is_signed))
