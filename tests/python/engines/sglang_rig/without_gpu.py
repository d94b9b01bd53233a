"""Runs the rig on CPU tensors: jitney's kernels in its emulator, and Triton's in its interpreter.

SGLang's CUDA kernels cannot run here, so a call that is left to one of them fails.
"""

import functools
from unittest.mock import MagicMock

import torch

from devices import EmulatedTensor
from jitney import _native
from jitney._ops.table import ARGUMENTS


def as_if_on_a_gpu(op, *arguments):
    op(*(EmulatedTensor(each) if type(each) is torch.Tensor else each for each in arguments))


def install():
    from sglang.srt.managers import hisparse_coordinator
    from sglang.srt.mem_cache.pool_host import common, mla

    for name in ARGUMENTS:
        setattr(_native, name, functools.partial(as_if_on_a_gpu, getattr(_native, name)))

    hisparse_coordinator.device_module = MagicMock()  # its streams and events
    common.ALLOC_MEMORY_FUNCS["cpu"] = lambda shape, dtype, **_: torch.zeros(shape, dtype=dtype)
    mla._is_cuda, mla.can_use_hicache_jit_kernel = True, lambda **_: True
    tensor = torch.tensor
    torch.tensor = lambda *args, pin_memory=False, **kwargs: tensor(*args, **kwargs)
