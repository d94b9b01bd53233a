"""Your own CUDA kernels, compiled and cached like the built-in ones."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from jitney import _native
from jitney._compiler.keys import BY_KEY, key_within, new_key
from jitney._compiler.options import native_options
from jitney._convert import from_json, several
from jitney._types import Json, Path


class Occupancy(NamedTuple):
    """How many blocks can run at once."""

    blocks_per_sm: int
    blocks: int


class Kernel:
    """A `__global__` function. Making one starts its compile in the background.

    It is thread-safe, and all methods but `read` and `write` may run during stream capture. A graph
    may outlive it. It has its own variables, so keep it: code that uses any is loaded anew for each
    Kernel, and never unloaded.

    Args:
        code: CUDA C++ text. Give this, `source` or `cubin`.
        entry: the function, with any template arguments, such as "scale<float, 4>".
        source: the path of a CUDA C++ file.
        defines: macros by name. A value of None defines the name alone.
        options: the compiler's options, such as "--use_fast_math".
        include_paths: folders to search for headers. The toolkit's need none.
        headers: the text of headers that are not files, by the name that #include uses.
        device: the ordinal of the GPU that runs it; by default the current one.
        arch: a target such as "sm_90a". With one and no `device`, it compiles without a GPU, and
            its first launch takes the current one.
        compiler: "nvrtc", the default, or "nvcc" for a source that has host code too.
        siblings: further entries, which share this one's variables. `sibling` returns them.
        cubin: code that was built elsewhere, or the path of its file. `entry` is then a symbol, or
            its demangled name.
        convert: has no effect, since launches always convert.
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
        compiler: str | None = None,
        siblings: str | Iterable[str] = (),
        cubin: bytes | Path | None = None,
        convert: bool = False,
    ) -> None:
        if isinstance(cubin, str | os.PathLike):
            with open(cubin, "rb") as file:
                cubin = file.read()
        given = (code, source, entry, defines, options, include_paths, headers, arch, device)
        siblings = several(siblings)
        fields = native_options(*given, compiler, siblings)
        handle = _native.kernel_create(cubin, *fields)
        self._adopt(handle, new_key(entry, (*fields, convert), cubin), [entry, *siblings], None)

    def _adopt(
        self, handle: object, key: str, entries: Sequence[Any], values: Mapping[str, Any] | None
    ) -> "Kernel":
        self._handle, self._key = handle, key
        self._entry, self._values = entries[0], values  # with values, the entry is a pattern
        self._siblings: dict[str, Kernel] = {}
        BY_KEY[key] = self
        if len(entries) > 1:  # now, since torch.compile cannot trace their making
            for entry in entries:
                self.sibling(entry)._siblings = self._siblings
        return self

    def __repr__(self) -> str:
        name = self._entry if self._values is None else _filled(self._entry, self._values)
        return f"<jitney.Kernel {name}{'' if self.done() else ', compiling'}>"

    def done(self) -> bool:
        """Whether the compile has ended, well or badly. Does not block."""
        return _native.kernel_poll(self._handle)

    def wait(self) -> "Kernel":
        """Returns the kernel once it is ready, or raises CompileError. Other methods wait too.

        Ctrl-C interrupts it.
        """
        _native.kernel_wait(self._handle)
        return self

    def info(self) -> Json:
        """Its target, where it came from and the log; on a GPU also its use of registers."""
        return from_json(_native.kernel_info(self._handle))

    def cubin(self) -> bytes:
        """The compiled code, as `cuobjdump` reads it."""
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
        is a null pointer. A ctypes structure, a NumPy record or the result of `struct.pack` is
        passed as its bytes. A grid with no blocks does nothing.

        A number is converted to its parameter's type, and a tensor of another type is refused.
        Where that type is unknown, as in an `extern "C"` cubin, pass `numpy.float32(3)` for 3.

        `stream` is a stream of PyTorch's or CuPy's, anything with `__cuda_stream__`, or an address.

        `grid`, `block` and `cluster` have one to three sizes. A cluster needs sm_90, and has up to
        8 blocks, or 16 where the GPU has room. `shared_bytes` is dynamic shared memory, up to all
        that the GPU has: the kernel's limit is raised for you. With `cooperative`, the whole grid
        may synchronise. `dependent` asks for a programmatic dependent launch, where the GPU has it:
        the kernel may start early, and must wait for its predecessor with `griddepcontrol.wait`.
        """
        _native.kernel_launch(
            self._handle,
            self._key,
            args,
            grid,
            block,
            cluster,
            shared_bytes,
            cooperative,
            dependent,
            stream,
        )

    def sibling(self, entry: str) -> "Kernel":
        """One of the `siblings`, named as it was there."""
        if entry not in self._siblings:
            handle = _native.kernel_sibling(self._handle, entry)
            self._siblings[entry] = kernel_of(
                handle, key_within(self._key, entry), [entry], self._values
            )
        return self._siblings[entry]

    def read(self, name: str, *, stream: object = None) -> bytes:
        """A `__device__` or `__constant__` variable, once the stream's earlier work has ended."""
        return _native.kernel_read(self._handle, name, stream)

    def write(self, name: str, data: object, *, stream: object = None) -> None:
        """Sets a whole variable from bytes, a NumPy array or a ctypes object, and waits."""
        _native.kernel_write(self._handle, name, data, stream)

    def occupancy(
        self, *, block: int | Sequence[int], shared_bytes: int = 0, cluster: int | Sequence[int] = 1
    ) -> Occupancy:
        """How many blocks of such a launch can run at once, on one SM and on the whole GPU."""
        return Occupancy(*_native.kernel_occupancy(self._handle, block, cluster, shared_bytes))

    def handle(self) -> int:
        """The driver's CUkernel, which lasts as long as the process."""
        return _native.kernel_handle(self._handle)


def kernel_of(
    handle: object, key: str, entries: Sequence[Any], values: Mapping[str, Any] | None
) -> Kernel:
    return Kernel.__new__(Kernel)._adopt(handle, key, entries, values)


def _filled(pattern: str, values: Mapping[str, Any]) -> str:
    """The entry, and then the values that only its siblings and defines have."""
    compact = re.sub(r"\{\s*(\w+)\s*\}", r"{\1}", pattern)
    others = [f", {name}={value}" for name, value in values.items() if f"{{{name}}}" not in compact]
    return compact.format_map(values) + "".join(others)
