"""The process-wide registry that lets several graph runners share their static inputs.

Buffers are not shared between frameworks, nor with C or C++ code.
"""

import dataclasses
import sys
from typing import Any, TypeVar, cast

from jitney import _native

_Tensor = TypeVar("_Tensor")

# One lease on each entry, by its name and the identity of its tensor.
_leases: dict[tuple[str, int], object] = {}
_sharing = True


def share_input_buffer(name: str, tensor: _Tensor) -> _Tensor:
    """The registry's buffer of this name, element count, dtype and device, as `tensor` is laid out.

    The first tensor registered becomes that buffer; a later one's contents are not copied. A
    layout that would overrun the buffer raises ValueError. The registry holds the buffer until
    `release_input_buffers`. Thread-safe.
    """
    if not _sharing or 0 in getattr(tensor, "shape", ()):
        return tensor
    if not isinstance(name, str):
        raise TypeError(f"name: expected a string, got {type(name).__name__}")
    lease, first, view = lease_buffer(name, tensor)
    _leases.setdefault((name, id(first)), lease)
    return view


def lease_buffer(name: str, tensor: _Tensor) -> tuple[object, object, _Tensor]:
    """Returns a lease that keeps the entry registered, the entry's tensor, and the view of it."""
    if not _sharing:
        return None, tensor, tensor
    # One framework cannot view another's tensor, and C or C++ code must not end a Python lease.
    lease, first = _native.buffer_acquire(f"{name} (Python, {_framework(tensor)})", tensor)
    return lease, first, tensor if first is tensor else cast(_Tensor, _view_like(first, tensor))


def _framework(tensor: object) -> str:
    """The package of the tensor's class, or of the class that a user's own derives from."""
    exporters = (base for base in reversed(type(tensor).__mro__) if hasattr(base, "__dlpack__"))
    return next(exporters, type(tensor)).__module__.partition(".")[0]


def _view_like(memory: Any, layout: Any) -> object:
    if hasattr(memory, "as_strided"):
        return memory.as_strided(layout.shape, layout.stride())
    framework = sys.modules[_framework(memory)]  # NumPy or CuPy
    return framework.lib.stride_tricks.as_strided(memory, layout.shape, layout.strides)


def release_input_buffers(name: str | None = None) -> None:
    """Unregisters the buffers of one name, or all. Each is freed with its last view."""
    for key in list(_leases):
        if name in (None, key[0]):
            _leases.pop(key, None)


def set_input_buffer_sharing(enabled: bool) -> bool:
    """While sharing is off, `share_input_buffer` returns its argument. Returns the old setting."""
    global _sharing
    was_enabled, _sharing = _sharing, bool(enabled)
    return was_enabled


@dataclasses.dataclass
class ForwardInputBuffers:
    """A base for dataclasses of static inputs."""

    def share_buffers(self) -> None:
        """Replaces each tensor field by its view of the registry.

        None is skipped, and the tensors in a dict or dataclass are shared as "field.sub". Any
        other value raises TypeError, before anything is replaced.
        """
        for name, container, key, tensor in _tensors_in(self, ""):
            shared = share_input_buffer(name, tensor)
            if isinstance(container, dict):
                container[key] = shared
            else:
                object.__setattr__(container, key, shared)  # frozen dataclasses too


def _tensors_in(container: Any, prefix: str) -> list[tuple[str, Any, Any, Any]]:
    """Each tensor's name, the container and key that hold it, and the tensor."""
    if isinstance(container, dict):
        items = container
    else:
        items = {f.name: getattr(container, f.name) for f in dataclasses.fields(container)}

    found = []
    for key, value in items.items():
        name = f"{prefix}{key}"
        if hasattr(value, "__dlpack__"):
            found.append((name, container, key, value))
        elif isinstance(value, dict) or dataclasses.is_dataclass(value):
            found += _tensors_in(value, f"{name}.")
        elif value is not None:
            raise TypeError(
                f"{name}: expected a tensor, a dict, a dataclass or None, "
                f"got {type(value).__name__}"
            )
    return found
