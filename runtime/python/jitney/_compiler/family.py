"""The specialisations of one source, found by their values."""

from collections.abc import Iterable, Mapping

from jitney import _native
from jitney._compiler.kernel import Kernel, kernel_of
from jitney._compiler.keys import BY_KEY, key_within, new_key
from jitney._compiler.options import native_options
from jitney._convert import several
from jitney._types import Path


class KernelFamily:
    """Takes `Kernel`'s arguments, with parameters in braces: `entry="gemm<{T}, {M}>"`.

    Siblings and defines may have parameters too, and "{{" and "}}" are plain braces. The source and
    its headers are read once, now: to see a later change to them, make another family. After
    such a change, a kernel that is not cached yet fails to compile.

    Attributes:
        parameters: their names, in the order in which they first appear.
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
    ) -> None:
        given = (code, source, entry, defines, options, include_paths, headers, arch, device)
        siblings = several(siblings)
        fields = native_options(*given, compiler, siblings)
        key = self._key = new_key(entry, ("family", (*fields, True)))  # as saved graphs have it
        entries = self._entries = [entry, *siblings]

        def wrap(handle: object, values: tuple[int | str, ...]) -> Kernel:
            by_name = dict(zip(parameters, values, strict=True))
            return kernel_of(handle, key_within(key, values), entries, by_name)

        self._handle, parameters = _native.family_create(wrap, *fields)
        self.parameters = parameters
        BY_KEY[key] = self

    def __call__(self, /, *values: object, **named: object) -> Kernel:
        """The kernel for these values: integers, bools, dtypes, or names such as "cutlass::half_t".

        They go by name, or by position in the order of `parameters`. The first call for them starts
        the compile and returns, so kernels that are found before any is waited for compile side by
        side. The source must include the header of a dtype such as bfloat16.
        """
        kernel: Kernel = _native.family_find(self._handle, self._key, values, named)
        return kernel
