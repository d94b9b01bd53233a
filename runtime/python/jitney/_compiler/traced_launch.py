"""Launches of users' kernels under torch.compile, as the custom op `jitney::launch_kernel`."""

import ast
import functools
import hashlib
import types
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar, statically_known_true

from jitney import _native
from jitney._compiler.kernel import Kernel
from jitney._compiler.keys import owner_of
from jitney._compiler.tensor_map import TensorMap
from jitney._errors import NotCachedError

# A kernel may also write its variables, or memory of which it has only an address. So each launch
# claims to write its device's tensor here, and the compiler neither drops nor reorders launches.
_ORDERS = types.SimpleNamespace()

# The kernels that were found while tracing, which can read an object but cannot be handed one.
_FOUND = types.SimpleNamespace()

# `form` is a literal of the launch's values, in which each tensor and number is only a letter:
# a list for a sequence, a tuple for a tensor map, {letter: strides} for a tensor, {'scalar': 'r'}
# for a scalar of NumPy's, and {'halves': [high, low]} for an integer that may need all 64 bits.
_SCHEMA = (
    "(str key, str form, Tensor(a!) order, Tensor(b!)[] written, Tensor[] read,"
    " SymInt[] integers, float[] floats) -> ()"
)


class _Operands:
    """Sorts a launch's values into the op's lists."""

    def __init__(self) -> None:
        self.lists: dict[str, list[Any]] = {"w": [], "r": [], "i": [], "f": []}
        self.has_scalars = False

    def take(self, letter: str, value: object) -> str:
        self.lists[letter].append(value)
        return f"'{letter}'"

    def form_of_argument(self, value: Any, is_const: bool) -> str:
        # The op's integers are signed. Asking whether a size fits would constrain an export.
        if isinstance(value, int | torch.SymInt) and not statically_known_true(value < 2**63):
            return f"{{'halves':{self.form_of([value // 2**32, value % 2**32])}}}"
        return self.form_of(value, is_const)

    def form_of(self, value: object, is_const: bool = False) -> str:
        if isinstance(value, torch.Tensor):
            letter = self.take("r" if is_const else "w", value)
            return f"{{{letter}:{self.form_of(value.stride())}}}"
        # Tracing holds NumPy's scalars as tensors, and takes them for arrays with no axes.
        if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
            self.has_scalars = True
            return f"{{'scalar':{self.take('r', torch.as_tensor(value, device='cpu'))}}}"
        if value is None or isinstance(value, bool | bytes):
            return f"{value!r}"
        if isinstance(value, int | torch.SymInt):
            return self.take("i", value)
        if isinstance(value, float | torch.SymFloat):
            return self.take("f", value)
        if isinstance(value, TensorMap):
            tensor = self.form_of(value.tensor, value.read_only)
            rest = self.form_of([value.box, value.swizzle_bytes, value.l2_promotion_bytes])
            return f"({tensor},{rest})"
        if not isinstance(value, tuple | list):
            raise TypeError(
                "under torch.compile, a launch takes tensors, tensor maps, numbers, bytes and None"
            )
        items = "".join([self.form_of(item) + "," for item in value])
        return f"[{items}]"


_parse = functools.cache(ast.literal_eval)


def _with_strides(tensor: torch.Tensor, strides: list[int]) -> torch.Tensor:
    """The kernel was told the strides that tracing saw, but the compiler keeps only their order.

    Asking it to keep them exactly fails in PyTorch 2.11, once it clones a tensor of dynamic size.
    """
    axes = zip(tensor.shape, tensor.stride(), strides, strict=True)
    if all(size == 1 or given == wanted for size, given, wanted in axes):
        return tensor
    copy = tensor.new_empty_strided(tensor.shape, strides)
    distinct = tuple(slice(None if stride else 1) for stride in strides)
    copy[distinct] = tensor[distinct]
    return copy


def _run(key: str, form: str, _order: torch.Tensor, *lists: Sequence[Any]) -> None:
    operands = dict(zip("wrif", map(iter, lists), strict=True))
    written = []

    def value_of(part: Any) -> Any:
        match part:
            case str():
                return next(operands[part])
            case list():
                return [value_of(item) for item in part]
            case tuple():
                tensor, (box, swizzle, promotion) = map(value_of, part)
                return TensorMap(tensor, box, swizzle_bytes=swizzle, l2_promotion_bytes=promotion)
            case {"halves": _}:
                return next(operands["i"]) * 2**32 + next(operands["i"])
            case {"scalar": letter}:
                return value_of(letter).numpy(force=True)[()]
            case {"r": strides}:
                return _with_strides(value_of("r"), value_of(strides))
            case {"w": strides}:
                written.append(_with_strides(value_of("w"), value_of(strides)))
                return written[-1]
        return part

    args, options = value_of(_parse(form))
    _native.kernel_launch(owner_of(key)._handle, key, tuple(args), *options)
    for tensor, passed in zip(lists[0], written, strict=True):
        if passed is not tensor:
            tensor.copy_(passed)
    torch.autograd.graph.increment_version(lists[0])


def _load(kernel: Kernel) -> tuple[str, list[int]]:
    consts = _native.kernel_const_pointers(kernel._handle)
    return f"cuda:{kernel.info()['device']}", consts


def _device_and_const_pointers(key: str) -> tuple[str, tuple[int, ...]]:
    device, consts = _load(owner_of(key))
    if not hasattr(_ORDERS, device):
        with torch.inference_mode(False):
            setattr(_ORDERS, device, torch.empty(1, device=device))
        torch._dynamo.mark_static_address(getattr(_ORDERS, device))
    return device, tuple(consts)


def _name_in_found(key: str, values: tuple[Any, ...], named: tuple[Any, ...]) -> str:
    kernel = owner_of(key)(*values, **dict(named))
    name = "kernel_" + hashlib.sha256(kernel._key.encode()).hexdigest()
    setattr(_FOUND, name, kernel)
    return name


def _name_of_choice(key: str, problem: tuple[Any, ...]) -> str:
    choice = owner_of(key).find(**dict(problem))
    if choice is None:
        raise NotCachedError(
            f"the problem {dict(problem)} has no choice in the cache, and torch.compile cannot"
            " tune. Make this call once outside the compiled function, on real data"
        )
    name = "choice_" + hashlib.sha256(ascii((key, problem)).encode()).hexdigest()
    setattr(_FOUND, name, choice)
    return name


def _constant(value: Any) -> Any:
    return value if isinstance(value, str | torch.dtype | type) else guard_scalar(value)


def _define(library: torch.library.Library, name: str, *tags: torch.Tag) -> Any:
    tags = (torch.Tag.pt2_compliant_tag, torch.Tag.needs_fixed_stride_order, *tags)
    library.define(name + _SCHEMA, tags=tags)
    library.impl(name, _run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"jitney::{name}", lambda *args: None, lib=library)
    return getattr(torch.ops.jitney, name).default


def register(library: torch.library.Library) -> None:
    plain = _define(library, "launch_kernel")
    # The host reads a scalar's tensor, so a CUDA graph would keep its first value for good.
    with_scalars = _define(library, "launch_kernel_with_scalars", torch.Tag.cudagraph_unsafe)
    for function in (_device_and_const_pointers, _name_in_found, _name_of_choice):
        torch.compiler.assume_constant_result(function)

    @torch.compiler.substitute_in_graph(_native.kernel_launch, skip_signature_check=True)
    def launch(_handle: object, key: str, args: tuple[Any, ...], *options: Any) -> None:
        if options[-1] is not None:
            raise TypeError("under torch.compile, a launch takes no stream")
        device, consts = _device_and_const_pointers(key)
        operands = _Operands()
        forms = [
            operands.form_of_argument(value, i in consts) + "," for i, value in enumerate(args)
        ]
        form = f"[[{''.join(forms)}],{operands.form_of(options)}]"
        overload = with_scalars if operands.has_scalars else plain
        overload(key, form, getattr(_ORDERS, device), *operands.lists.values())

    @torch.compiler.substitute_in_graph(_native.family_find, skip_signature_check=True)
    def find(_handle: object, key: str, values: tuple[Any, ...], named: dict[str, Any]) -> Kernel:
        in_order = tuple([_constant(value) for value in values])
        by_name = tuple([(name, _constant(value)) for name, value in named.items()])
        kernel: Kernel = getattr(_FOUND, _name_in_found(key, in_order, by_name))
        return kernel

    @torch.compiler.substitute_in_graph(_native.tuned_find, skip_signature_check=True)
    def find_choice(_handle: object, key: str, problem: dict[str, Any]) -> Any:
        by_name = tuple([(name, _constant(value)) for name, value in problem.items()])
        return getattr(_FOUND, _name_of_choice(key, by_name))
