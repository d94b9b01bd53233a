"""The ops as PyTorch custom ops, `torch.ops.jitney.*`, which declare what they mutate.

Once this module is imported, `torch.compile` traces jitney's functions into those ops. Outside a
compiled region they still bypass PyTorch's dispatcher.
"""

from typing import Any

import torch

from jitney import _native
from jitney._fp8 import can_use_nsa_fused_store
from jitney._op_table import ARGUMENTS

__all__: list[str] = []


def _register(name: str) -> None:
    native = getattr(_native, name)
    arguments = ARGUMENTS[name]
    op = torch.library.custom_op(
        f"jitney::{name}",
        native,
        mutates_args=[argument for argument, (_, mutated, _) in arguments.items() if mutated],
        schema=f"({', '.join(schema for schema, _, _ in arguments.values())}) -> ()",
    )
    op.register_fake(lambda *args: None)
    overload = getattr(torch.ops.jitney, name).default

    @torch.compiler.substitute_in_graph(native, skip_signature_check=True)
    def traced(*args: Any) -> None:
        overload(*args)


for _name in ARGUMENTS:
    _register(_name)

torch.compiler.assume_constant_result(can_use_nsa_fused_store)
