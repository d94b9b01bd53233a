"""Your own CUDA kernels, compiled and cached like the built-in ones."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from jitney import _native
from jitney._convert import from_json, optional_path, several
from jitney._errors import Error
from jitney._types import Json, Path


class Kernel:
    """A `__global__` function. Making one starts its compile in the background.

    Args:
        code: CUDA C++ text. Give either this or `source`.
        entry: the function, with any template arguments, such as "scale<float, 4>".
        source: the path of a CUDA C++ file.
        defines: macros by name. A value of None defines the name alone.
        options: NVRTC's options, such as "--use_fast_math".
        include_paths: folders to search for headers. The toolkit's need none.
        headers: the text of headers that are not files, by the name that #include uses.
        device: the ordinal of the GPU that runs it; by default the current one.
        arch: a target such as "sm_90a". With one and no `device`, it compiles without a GPU.
    """

    def __init__(
        self,
        code: str | None = None,
        entry: str | None = None,
        *,
        source: Path | None = None,
        defines: Mapping[str, object] | None = None,
        options: str | Iterable[str] = (),
        include_paths: Path | Iterable[Path] = (),
        headers: Mapping[str, str] | None = None,
        device: int | None = None,
        arch: str | None = None,
    ) -> None:
        self._handle = _native.kernel_create(
            code,
            optional_path(source),
            entry,
            [_define(name, value) for name, value in (defines or {}).items()],
            several(options),
            [os.fsdecode(path) for path in several(include_paths)],
            (headers or {}).items(),
            arch,
            device,
        )

    def done(self) -> bool:
        """Whether the compile has ended, well or badly. Does not block."""
        return _native.kernel_poll(self._handle)

    def wait(self) -> "Kernel":
        """Returns the kernel once it is ready, or raises CompileError. Other methods wait too."""
        _native.kernel_wait(self._handle)
        return self

    def info(self) -> Json:
        """Its target, where it came from and NVRTC's log; on a GPU also its use of registers."""
        return from_json(_native.kernel_info(self._handle))

    def cubin(self) -> bytes:
        """The compiled code."""
        return _native.kernel_cubin(self._handle)

    def launch(
        self,
        *args: Any,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        shared_bytes: int = 0,
        cluster: int | Sequence[int] = 1,
        cooperative: bool = False,
        dependent: bool = False,
        stream: object = None,
    ) -> None:
        """Enqueues the kernel, by default on the current stream of its tensors' framework.

        A tensor is passed as the address of its first element, so pass any strides yourself. None
        is a null pointer. An int or a float takes its parameter's width but keeps its own kind:
        write 2.0 for a float. Anything else, such as a NumPy scalar or the result of
        `struct.pack`, is passed as its bytes. A grid with no blocks does nothing.

        `stream` is a stream of PyTorch's or CuPy's, anything with `__cuda_stream__`, or an address.
        `dependent` asks for a programmatic dependent launch, where the GPU has it.
        """
        device, sizes = self._signature
        _native.kernel_launch(
            self._handle,
            device,
            sizes,
            grid,
            block,
            cluster,
            shared_bytes,
            cooperative,
            dependent,
            stream,
            *args,
        )

    @cached_property
    def _signature(self) -> tuple[int, tuple[int, ...]]:
        info = self.info()
        if "device" not in info:
            raise Error(f"{info['name']} was made with an arch and no device, so it cannot launch")
        return info["device"], tuple(info["parameter_sizes"])


def _define(name: str, value: object) -> str:
    if value is None:
        return name
    return f"{name}={int(value) if isinstance(value, bool) else value}"
