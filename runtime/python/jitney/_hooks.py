"""What the native module asks of Python. None of it runs on a warm call from a recent PyTorch."""

import sys
from typing import Any

from jitney import _errors

_CUDA_HOST = 3  # DLPack's device type
_LOG_WARNING = 1

_EXCEPTIONS_BY_STATUS: dict[int, type[Exception]] = {
    1: ValueError,
    2: _errors.UnavailableError,
    3: _errors.CompileError,
    4: _errors.NotCachedError,
    6: OSError,
    9: MemoryError,
}

_TYPE_NAMES = {
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned int",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float8_e4m3fn": "__nv_fp8_e4m3",
    "float8_e5m2": "__nv_fp8_e5m2",
    "bfloat16": "__nv_bfloat16",
    "float16": "__half",
    "float32": "float",
    "float64": "double",
}


def exception_type(status: int) -> type[Exception]:
    return _EXCEPTIONS_BY_STATUS.get(status, _errors.Error)


def argument_error(kind: type[Exception], message: str, argument: str, problem: str) -> Exception:
    error = kind(message)
    vars(error).update(argument=argument, problem=problem)
    return error


def logger() -> Any:
    import logging  # a third of the time that importing jitney may take

    return logging.getLogger("jitney")


def log(level: int, message: str) -> None:
    (logger().warning if level == _LOG_WARNING else logger().info)("%s", message)


def _is_instance(value: object, module: str, name: str) -> bool:
    """Like isinstance, for a class of a module that should not be imported just to ask."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _is_torch(tensor: object) -> bool:
    return _is_instance(tensor, "torch", "Tensor")


def _is_cupy(tensor: object) -> bool:
    return _is_instance(tensor, "cupy", "ndarray")


def type_name(dtype: Any) -> str | None:
    """What CUDA C++ calls a dtype of PyTorch's or NumPy's. None for anything that is no dtype."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(dtype, type) and issubclass(dtype, numpy.generic):
        dtype = numpy.dtype(dtype)
    if not _is_instance(dtype, "torch", "dtype") and not _is_instance(dtype, "numpy", "dtype"):
        return None
    if (name := _TYPE_NAMES.get(str(dtype).removeprefix("torch."))) is None:
        raise ValueError(f"no type in C++ is known for the dtype {dtype}, so give the type's name")
    return name


def export(tensor: Any) -> object:
    """A DLPack capsule whose data is ready on `current_stream(tensor, ...)`."""
    if _is_torch(tensor):
        return sys.modules["torch"].utils.dlpack.to_dlpack(tensor.detach())
    # -1 asks for no synchronisation, and no stream for the legacy default one.
    options = {"stream": -1} if _is_cupy(tensor) else {}
    try:
        return tensor.__dlpack__(max_version=(1, 3), **options)
    except TypeError:  # a framework from before DLPack 1.0
        return tensor.__dlpack__(**options)


def current_stream(tensor: object, device: int | None) -> int:
    """The current stream of the tensor's framework, or without a tensor of the one in use."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and (_is_torch(tensor) or (tensor is None and torch.cuda.is_initialized())):
        return int(torch.cuda.current_stream(device).cuda_stream)
    if cupy and (_is_cupy(tensor) or tensor is None):
        return int(cupy.cuda.get_current_stream(-1 if device is None else device).ptr)
    return 0


def stream_address(stream: Any) -> object:
    """The CUstream of a framework's stream. Anything else is returned for the caller to refuse."""
    if hasattr(stream, "cuda_stream"):  # PyTorch
        return stream.cuda_stream
    if hasattr(stream, "ptr") and hasattr(stream, "synchronize"):  # CuPy, whose memory has ptr too
        return stream.ptr
    if hasattr(stream, "__cuda_stream__"):
        _version, address = stream.__cuda_stream__()
        return address
    return stream


def dense_copy(tensor: Any) -> object:
    if _is_torch(tensor):
        return tensor.detach().clone(memory_format=sys.modules["torch"].contiguous_format)
    return tensor.copy()


def is_pinned(tensor: Any) -> bool:
    if _is_torch(tensor):
        return bool(tensor.is_pinned())
    # CuPy's pinned arrays are NumPy views of its pinned memory.
    base = tensor
    while (parent := getattr(base, "base", None)) is not None:
        base = parent
    return bool(tensor.__dlpack_device__()[0] == _CUDA_HOST) or (
        "cupy" in sys.modules and isinstance(base, sys.modules["cupy"].cuda.PinnedMemoryPointer)
    )
