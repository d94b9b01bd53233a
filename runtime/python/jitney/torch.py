"""The ops as PyTorch custom ops, `torch.ops.jitney.*`, which declare what they mutate.

Once this module is imported, `torch.compile` traces jitney's functions, and the launches of your
own kernels, into those ops. Outside a compiled region they still bypass PyTorch's dispatcher.

`transfer_cache_dsv4_mla`, `back_up_new_tokens` and `invalidate_host_blocks` get only the addresses
of what they touch, so the compiler cannot see it. Call them outside any compiled region that uses
that memory.

In a compiled function, a launch takes tensors, tensor maps, numbers, bytes and None, and
no `stream`. Launches keep their order. A tensor counts as written unless its parameter is a pointer
to const, and that of a tensor map unless the map has `read_only=True`. PyTorch compiles the
function again for each new value of a float, and by default gives up after eight, so pass a float
that varies in a tensor.

A graph that is saved, as by `torch.export`, holds no code. The process that runs it must first make
and keep its `Kernel` or family, with the same arguments; otherwise the launch raises LookupError.
Those that were made with equal arguments are matched in the order of their making.
"""

import itertools
from typing import Any

import torch

from jitney import _native
from jitney._compiler import traced_launch
from jitney._ops.probe import can_use_nsa_fused_store
from jitney._ops.table import ARGUMENTS

__all__: list[str] = []

# Not torch.library.custom_op, which fails on a mutated argument that PyTorch has dropped for being
# last and equal to its default.
_LIBRARY = torch.library.Library("jitney", "FRAGMENT")

# The ops read the strides that they get. Asking for exact ones can crash PyTorch 2.11's compiler.
_TAGS = torch.Tag.pt2_compliant_tag, torch.Tag.needs_fixed_stride_order


def _register(name: str) -> None:
    native = getattr(_native, name)
    _LIBRARY.define(f"{name}({ARGUMENTS[name]}) -> ()", tags=_TAGS)
    overload = getattr(torch.ops.jitney, name).default
    defaults = tuple(argument.default_value for argument in overload._schema.arguments)
    mutated = [argument.is_write for argument in overload._schema.arguments]

    def run(*args: Any) -> None:
        native(*args, *defaults[len(args) :])  # PyTorch drops the last ones that equal these
        written = [tensor for tensor in itertools.compress(args, mutated) if tensor is not None]
        torch.autograd.graph.increment_version(written)

    _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"jitney::{name}", lambda *args: None, lib=_LIBRARY)

    @torch.compiler.substitute_in_graph(native, skip_signature_check=True)
    def traced(*args: Any) -> None:
        overload(*args)


for _name in ARGUMENTS:
    _register(_name)
traced_launch.register(_LIBRARY)

torch.compiler.assume_constant_result(can_use_nsa_fused_store)
