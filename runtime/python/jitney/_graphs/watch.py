"""Shows observers which tensors a step's own thread hands to ops, kernels and compiled code."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch._inductor.output_code import CompiledFxGraph
from torch.utils._python_dispatch import TorchDispatchMode

from jitney import _native

# In an older PyTorch, a mode would keep torch.compile from compiling.
_CAN_WATCH_OPS = hasattr(TorchDispatchMode, "ignore_compile_internals")
_WRITTEN_UNDECLARED = "running_mean", "running_var"  # by batch normalisation


class Call(NamedTuple):
    op: Any  # None unless it is one of PyTorch's
    arguments: list[Any]
    written: list[Any]  # for a kernel, all that it could write
    is_kernel: bool = False


class Observer:
    def before(self, call: Call) -> None:
        pass

    def after(self, call: Call, results: list[Any]) -> None:
        pass


@contextlib.contextmanager
def watching(*observers: Observer) -> Iterator[None]:
    outer = _thread.observers
    _thread.observers = (*outer, *observers)
    try:
        with _taps, _Ops() if _CAN_WATCH_OPS and not outer else contextlib.nullcontext():  # type: ignore[no-untyped-call]
            yield
    finally:
        _thread.observers = outer


def storage_of(value: object) -> Any:
    """The same object for all views of one allocation, for as long as that lives. Or None."""
    if isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested:
        return torch._C.TensorBase.untyped_storage(value)  # which a lazy parameter allows too
    return None


def is_wrapper(kind: Any) -> bool:
    """Whether tensors of this class stand for others, as sharded and quantised ones do."""
    return kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


class _Thread(threading.local):
    observers: tuple[Observer, ...] = ()


_thread = _Thread()


def _report(call: Call, results: list[Any] | None = None) -> None:
    with _unwatched() as observers:  # whose own ops are not the step's
        for observer in observers:
            if results is None:
                observer.before(call)
            else:
                observer.after(call, results)


@contextlib.contextmanager
def _unwatched() -> Iterator[tuple[Observer, ...]]:
    observers, _thread.observers = _thread.observers, ()
    try:
        yield observers
    finally:
        _thread.observers = observers


def _observed(call: Call, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    _report(call)
    result = function(*args, **kwargs)
    _report(call, _flat([result]))
    return result


def _flat(values: Iterable[Any]) -> list[Any]:
    flat = []
    for value in values:
        flat += _flat(value) if isinstance(value, list | tuple) else [value]
    return flat


class _Ops(TorchDispatchMode):
    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(map(is_wrapper, types)):
            return NotImplemented  # it comes back with the tensors inside
        kwargs = kwargs or {}
        written = [args[i] if i < len(args) else kwargs.get(name) for i, name in _written_by(op)]
        call = Call(op, _flat([*args, *kwargs.values()]), _flat(written))
        return _observed(call, op, *args, **kwargs)


@functools.cache
def _written_by(op: Any) -> list[tuple[int, str]]:
    if not isinstance(op, torch._ops.OpOverload) or torch.Tag.inplace_view in op.tags:
        return []
    return [
        (position, argument.name)
        for position, argument in enumerate(op._schema.arguments)
        if argument.is_write or argument.name in _WRITTEN_UNDECLARED
    ]


def _run_compiled(run: Callable[..., Any], graph: Any, inputs: list[Any]) -> Any:
    written = [inputs[position] for position in graph.mutated_input_idxs]
    return _observed(Call(None, [*inputs], written), run, graph, inputs)


def _run_triton(run: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    _note_launch(*args, *kwargs.values())
    with _unwatched():  # or an autotuner's trials would be slowed
        return run(*args, **kwargs)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _note_launch(*arguments: Any) -> None:
    call = Call(None, _flat(arguments), _flat(arguments), is_kernel=True)
    _report(call)
    _report(call, [])


class _Taps:
    """Reports the calls that bypass PyTorch's dispatcher, while any thread is being watched."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._removal = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._tap(CompiledFxGraph, "__call__", _run_compiled)
                if triton := sys.modules.get("triton"):
                    self._tap(triton.JITFunction, "run", _run_triton)
                    self._tap(triton.runtime.Autotuner, "run", _run_triton)
                _native.watch_borrows(_note_launch)
                self._removal.callback(_native.watch_borrows, None)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._removal.close()

    def _tap(self, owner: type, name: str, runner: Callable[..., Any]) -> None:
        method = getattr(owner, name)

        def tapped(*args: Any, **kwargs: Any) -> Any:
            return runner(method, *args, **kwargs)

        setattr(owner, name, torch.compiler.disable(tapped))
        self._removal.callback(setattr, owner, name, method)


_taps = _Taps()
