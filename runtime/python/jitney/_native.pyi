"""The native module, runtime/python/binding. Its functions take their arguments by position."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from jitney._native_kernels import *  # noqa: F403
from jitney._native_ops import *  # noqa: F403
from jitney._types import Tensor

_Handle: TypeAlias = object
_Conform: TypeAlias = Callable[[str, Any, Any], Any]

def version() -> str: ...
def configure(
    cache_dir: str | None,
    cache_layers: str,
    nvrtc: str | None,
    toolkit_include: str,
    record: str | None,
    max_cache_bytes: int | None,
    lock_timeout_ms: int | None,
    compile_threads: int | None,
    strict: bool | None,
    /,
) -> None: ...
def statistics() -> str: ...
def recording() -> str: ...
def diagnose() -> str: ...
def prewarm(request: str, progress: Callable[[int, int, str], None], /) -> str: ...
def cache_command(command: str, argument: str | None, /) -> str: ...
def list_ops() -> str: ...
def read_model(path: str, /) -> str: ...
def ladder(
    kind: str,
    max_size: int | None,
    min_size: int | None,
    count: int | None,
    multiple_of: int,
    histogram: Iterable[tuple[int, int]],
    costs: Iterable[float],
    /,
) -> list[int]: ...
def buffer_acquire(name: str, tensor: object, /) -> tuple[_Handle, object]: ...
def decode_inputs(
    policy: Iterable[object],
    page_size: int,
    pad_slot: int,
    pad_page: int,
    token_dtype: str,
    position_dtype: str,
    /,
) -> str: ...
def executor_create(
    policy: Iterable[object],
    inputs: Iterable[Iterable[object]] = ...,
    conform: _Conform = ...,
    on_device: Tensor = ...,
    /,
) -> _Handle: ...
def executor_adopt(
    executor: _Handle,
    variant: int,
    bucket: int,
    inputs: Iterable[Tensor | None],
    graph: object,
    raw_graph: int | None,
    /,
) -> None: ...
def executor_statistics(executor: _Handle, /) -> str: ...
def executor_close(executor: _Handle, /) -> None: ...
def executor_step_full(executor: _Handle, bucket: int, /, *inputs: object) -> None: ...
def executor_stage_full(executor: _Handle, bucket: int, /, *inputs: object) -> None: ...
def executor_stage_idle(executor: _Handle, variant: int, bucket: int, /) -> tuple[int, int]: ...
def executor_launch(executor: _Handle, /) -> None: ...

# These take tokens, variant, eager, longest_context and votes; then any inputs. A key is the chosen
# variant, the bucket or 0, and the step's tokens.
_Key: TypeAlias = tuple[int, int, int]

def executor_vote(executor: _Handle, /, *step: object) -> tuple[int, int, int]: ...
def executor_choose(executor: _Handle, /, *step: object) -> _Key: ...
def executor_fall_back(executor: _Handle, /, *step: object) -> None: ...
def executor_step(executor: _Handle, /, *step_and_inputs: object) -> _Key | None: ...
def executor_stage(executor: _Handle, /, *step_and_inputs: object) -> _Key | None: ...
