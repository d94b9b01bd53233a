"""Tensor maps, for the tensor memory accelerator (TMA) of sm_90 and later."""

from collections.abc import Sequence

from jitney import _native
from jitney._types import Tensor


class TensorMap:
    """The argument for a kernel's CUtensorMap. Each launch checks and encodes it anew.

    For a struct, take its `bytes()`. There a CUtensorMap is aligned to 128 bytes with CUDA 13, and
    to 64 with CUDA 12. ctypes and NumPy do not know that, so add padding: each map's offset, and
    the size of the struct, must be multiples of that number.

    Args:
        tensor: on a GPU, with 1 to 5 axes. The last has stride 1, and is the first coordinate in
            the kernel. The address and the other strides are multiples of 16 bytes.
        box: what one copy moves: 1 to 256 elements along each axis, in the tensor's order.
        swizzle_bytes: 0, or 32, 64 or 128 and at least the bytes of the box's last size.
        l2_promotion_bytes: 0, 64, 128 or 256: how much L2 fetches at once.
        read_only: a promise to torch.compile that the kernel never writes through this map.
    """

    # Not a frozen dataclass, which takes several times as long to make, at every launch.
    __slots__ = ("_fields",)

    def __init__(
        self,
        tensor: Tensor,
        box: Sequence[int],
        *,
        swizzle_bytes: int = 0,
        l2_promotion_bytes: int = 0,
        read_only: bool = False,
    ) -> None:
        self._fields = (tensor, box, swizzle_bytes, l2_promotion_bytes, read_only)

    @property
    def tensor(self) -> Tensor:
        return self._fields[0]

    @property
    def box(self) -> Sequence[int]:
        return self._fields[1]

    @property
    def swizzle_bytes(self) -> int:
        return self._fields[2]

    @property
    def l2_promotion_bytes(self) -> int:
        return self._fields[3]

    @property
    def read_only(self) -> bool:
        return self._fields[4]

    def __bytes__(self) -> bytes:
        """The CUtensorMap, for a struct's field. It holds the tensor's address, not the tensor."""
        return _native.tensor_map_bytes(self)
