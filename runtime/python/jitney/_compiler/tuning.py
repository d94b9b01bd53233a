"""A family that times candidates once for each problem, and keeps its choice in the cache."""

import itertools
import math
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from jitney import _native
from jitney._compiler.family import KernelFamily
from jitney._compiler.kernel import Kernel, kernel_of
from jitney._compiler.keys import BY_KEY, new_key
from jitney._convert import from_json, refusal, several
from jitney._errors import Error
from jitney._hooks import type_name
from jitney._types import Json

_MAX_CANDIDATES = 4096  # as in the library, but before a product is written out
_OK, _INVALID_ARGUMENT, _CUDA = 0, 1, 5  # jitney_status


class Choice(NamedTuple):
    """The fastest candidate for one problem."""

    kernel: Kernel
    values: Mapping[str, Any]


class TunedFamily:
    """Launches the fastest of a family's candidates, which it finds on each problem's first call.

    Tuning waits for the GPU, and leaves no trace. It uses the current stream of the first output's
    framework, as `launch` must. Strict mode, a capture and `torch.compile` never tune: they use the
    choice in the cache, or fail.

    Args:
        family: the kernels.
        candidates: lists of values by name, which stand for every combination, or several such
            mappings. A name that is no parameter of the family goes only to `launch`.
        launch: called as `launch(kernel, *args, **candidate)`. A ValueError, such as that of a
            block that is too large, skips the candidate.
        outputs: the parameters of `launch` that hold results: each a tensor with no gaps, a list of
            them, or None. Every candidate's must agree with the first's.
        scratch: the parameters that hold anything else that is written. They are not compared.
        sizes: the names of further values on which the choice depends, such as a matrix's rows.
        tolerance: floats agree if they differ by at most this share of their magnitude plus that of
            a typical element. It follows the dtype by default: 1e-4 for float32, 0.002 for float16
            and 0.016 for bfloat16. NaN equals NaN, and integers must be equal.

    Attributes:
        problem: the names of the family's other parameters, and then the sizes.
    """

    def __init__(
        self,
        family: KernelFamily,
        candidates: Mapping[str, Any] | Iterable[Mapping[str, Any]],
        launch: Callable[..., object],
        *,
        outputs: str | Iterable[str],
        scratch: str | Iterable[str] = (),
        sizes: str | Iterable[str] = (),
        tolerance: float | None = None,
    ) -> None:
        import inspect  # too slow for `import jitney`

        rows = self._rows = _combinations(candidates)
        self._family, self._launch = family, launch
        _, *parameters = inspect.signature(launch).parameters.values()
        self._outputs = _positions("outputs", outputs, parameters)
        self._scratch = _positions("scratch", scratch, parameters)
        names = list(rows[0])
        sizes = several(sizes)
        own = [name for name in family.parameters if name not in names]
        for p in parameters:
            if p.name in (*own, *sizes) and p.default is not p.empty:
                problem = f"expected no default for {p.name}, as a problem's values do not reach it"
                raise refusal("launch", f"{problem}: pass it among the call's arguments too")

        def wrap(index: int, problem: tuple[int | str, ...]) -> Choice:
            values = dict(zip(own, problem, strict=False)) | rows[index]
            return Choice(family(*(values[name] for name in family.parameters)), rows[index])

        flat = [row[name] for row in rows for name in names]
        if tolerance == 0:  # which to the library is the default
            tolerance = sys.float_info.min
        self._handle, self.problem = _native.tuned_create(
            family._handle, wrap, names, flat, sizes, tolerance or 0.0
        )
        self._key = new_key("tuned", (family._key, rows, sizes))
        BY_KEY[self._key] = self

    def __call__(self, /, *args: Any, **problem: Any) -> None:
        """Launches the problem's choice on `args`. If there is none, it first tunes on them."""
        choice = _native.tuned_find(self._handle, self._key, problem)
        if choice is None:
            self._tune_and_launch(args, problem)
        else:
            self._launch(choice.kernel, *args, **choice.values)

    def find(self, /, **problem: Any) -> Choice | None:
        """The problem's `kernel` and `values`, or None if it has not been tuned."""
        choice: Choice | None = _native.tuned_find(self._handle, self._key, problem)
        return choice

    def report(self, /, **problem: Any) -> Json:
        """The "choice", and the "candidates", each with its "microseconds" or why "skipped"."""
        return from_json(_native.tuned_report(self._handle, problem))

    def _tune_and_launch(self, args: Sequence[Any], problem: dict[str, Any]) -> None:
        misfit: Exception | None = None
        kernels: dict[int, Kernel] = {}  # by address, since a trial's is not the family's own

        def attempt(handle: object, address: int, index: int) -> int:
            nonlocal misfit
            family, row = self._family, self._rows[index]
            if address not in kernels:
                values = {name: (problem | row)[name] for name in family.parameters}
                named = {name: type_name(value) or value for name, value in values.items()}
                kernels[address] = kernel_of(handle, new_key("trial", None), family._entries, named)
            try:
                self._launch(kernels[address], *args, **row)
            except (ValueError, Error) as error:
                if isinstance(error, Error) and type(error) is not Error:
                    raise
                misfit = error
                return _CUDA if isinstance(error, Error) else _INVALID_ARGUMENT
            misfit = None
            return _OK

        outputs, scratch = _tensors(self._outputs, args), _tensors(self._scratch, args)
        try:
            _native.tuned_launch(self._handle, problem, attempt, outputs, scratch)
        except (ValueError, Error) as error:
            error.args = (_with_names(str(error), outputs=outputs, scratch=scratch),)
            if misfit is None:
                raise
            if isinstance(error, Error):  # the choice itself has failed
                raise misfit from None
            raise error from misfit


def _combinations(candidates: Any) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for group in [candidates] if isinstance(candidates, Mapping) else candidates:
        if not isinstance(group, Mapping):
            raise refusal("candidates", f"expected values by name, got {group!r}", TypeError)
        if rows and group.keys() != rows[0].keys():
            raise refusal("candidates", f"expected {list(rows[0])} in each, got {list(group)}")
        axes = [several(values) for values in group.values()]
        count = math.prod(map(len, axes))
        if count == 0 or len(rows) + count > _MAX_CANDIDATES:
            problem = f"expected 1 to {_MAX_CANDIDATES}, got {count and len(rows) + count}"
            raise refusal("candidates", problem)
        rows += (dict(zip(group, row, strict=True)) for row in itertools.product(*axes))
    if not rows or not rows[0]:
        raise refusal("candidates", "expected at least one value, got none")
    return rows


def _positions(argument: str, names: str | Iterable[str], parameters: list[Any]) -> dict[str, int]:
    """Where each of those parameters is among a call's arguments."""
    known = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    names = several(names)
    for name in names:
        if name not in known:
            raise refusal(argument, f"expected one of launch's parameters {known}, got {name!r}")
    return {name: known.index(name) for name in names}


def _tensors(positions: Mapping[str, int], args: Sequence[Any]) -> list[tuple[str, object]]:
    tensors = []
    for name, position in positions.items():
        if position >= len(args):
            raise refusal(name, "expected it among the call's arguments", TypeError)
        given = args[position]
        group = given if isinstance(given, list | tuple) else [given]
        tensors += [(name, tensor) for tensor in group if tensor is not None]
    return tensors


def _with_names(message: str, **lists: list[tuple[str, object]]) -> str:
    """The library knows a tensor only by its position."""
    found = re.match(r"(?:\w+: |.* element \d+ of )((outputs|scratch)\[(\d+)\])", message)
    return message.replace(found[1], lists[found[2]][int(found[3])][0], 1) if found else message
