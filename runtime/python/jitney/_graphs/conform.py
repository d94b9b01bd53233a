"""Converts a step's value that its static buffer does not take as it is.

Each function gets the input's name, the value and the buffer.
"""

from collections.abc import Container
from typing import Any

import torch

from jitney._convert import refusal


def exactly(name: str, value: Any, static: torch.Tensor) -> torch.Tensor:
    """Casts no tensor: if its dtype or its device is wrong, the step goes on to refuse it."""
    if isinstance(value, torch.Tensor):
        return value.resolve_conj().contiguous()
    if not (static.is_floating_point() or static.is_complex()):
        return as_integers(name, value, static)
    try:
        return torch.as_tensor(value, dtype=static.dtype, device=_place_of(value, static))
    except (TypeError, ValueError, RuntimeError) as error:
        raise refusal(name, f"expected a tensor or numbers: {error}") from None


def as_integers(name: str, value: Any, static: torch.Tensor) -> torch.Tensor:
    """Casts integers where they are. Wide ones on the GPU are left for staging to narrow."""
    expected = f"expected {str(static.dtype).removeprefix('torch.')} values"
    try:
        given = torch.as_tensor(value, device=_place_of(value, static))
    except (TypeError, ValueError, RuntimeError) as error:
        raise refusal(name, f"{expected}: {error}") from None
    if given.numel() and (given.is_floating_point() or given.is_complex()):
        raise refusal(name, f"expected integers, got {given.dtype}")
    if not given.is_cpu:
        if not static.is_cuda:
            raise refusal(name, f"expected values on the host, got them on {given.device}")
        fits = given.dtype.itemsize < static.dtype.itemsize or given.dtype == static.dtype
        return given.to(static.device, static.dtype if fits else torch.int64).contiguous()

    cast = given.to(static.dtype).contiguous()
    changed = cast.double() != given.double()  # the one type that all integers compare in
    if changed.any():
        first = given.flatten()[int(changed.byte().argmax())].item()
        raise refusal(name, f"{expected}, got {first}")
    return cast


def like_copy(
    name: str, value: Any, static: torch.Tensor, fixed_axes: Container[int] | None
) -> torch.Tensor:
    """Casts as `Tensor.copy_` would, and broadcasts over missing axes and the fixed ones.

    On the others one entry is one token, which the step pads. None means that they are unknown.
    """
    try:
        given = torch.as_tensor(value, dtype=static.dtype, device=static.device)
    except (TypeError, ValueError) as error:
        raise refusal(name, f"expected a tensor or numbers: {error}") from None
    if (missing := static.ndim - given.ndim) < 0:
        return given
    shape = [*static.shape[:missing], *given.shape]
    for axis, full in enumerate(static.shape):
        if shape[axis] == 1 and full != 1:
            if fixed_axes is None:
                problem = f"expected more than 1 entry on axis {axis}, as one bucket cannot show "
                raise refusal(name, f"{problem}whether to repeat or pad it: do so yourself")
            shape[axis] = full if axis in fixed_axes else 1
    return given.expand(shape).resolve_conj().contiguous()


def _place_of(value: Any, static: torch.Tensor) -> torch.device | str:
    if isinstance(value, torch.Tensor):
        return value.device
    return static.device if hasattr(value, "__cuda_array_interface__") else "cpu"
