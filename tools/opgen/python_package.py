"""Python's side: the binding, its type stubs, and the schemas for PyTorch."""

import json
import string
from collections.abc import Iterator, Sequence

from tools.opgen.description import (
    Access,
    Argument,
    Choice,
    Flag,
    Integer,
    Op,
    Real,
    Tensor,
    is_required,
)

BINDING = """\
#include <jitney/ops.h>

#include "runtime/python/binding/op_call.hpp"

namespace jitney::python {{
namespace {{

{}
}}  // namespace

Methods op_methods() {{
  return {{
{}  }};
}}

}}  // namespace jitney::python
"""


def reading(argument: Argument) -> str:
    name = f'"{argument.name}"'
    match argument:
        case Tensor(access=Access.IN | Access.ADDRESSES):
            return f"call.input({name})"
        case Tensor():
            return f"call.{'output' if argument.written else 'in_place'}({name})"
        case Real():
            return f"args.real({name})"
        case Integer(default=0):
            return f"args.skip_none() ? 0 : args.integer<int{argument.bits}_t>({name})"
        case Integer():
            reader = "integer" if is_required(argument) else "positive_or_none"
            return f"args.{reader}<int{argument.bits}_t>({name})"
        case Choice():
            return f"args.choice({name}, {{{json.dumps(list(argument.constants.names))[1:-1]}}})"
    return "args.flag() ? 1 : 0"


def bound_function(op: Op) -> str:
    tensors = sum(isinstance(a, Tensor) for a in op.all_arguments)
    listed = ",".join(f"\n      .{a.name} = {reading(a)}" for a in op.all_arguments)
    return f"""\
Object {op.name}(Arguments& args) {{
  OpCall<{tensors}> call(args);
  return call.run(jitney_{op.name}, {{{listed}}});
}}
"""


def binding(ops: Sequence[Op]) -> str:
    methods = "".join(f'      method<{op.name}>("{op.name}"),\n' for op in ops)
    return BINDING.format("\n".join(map(bound_function, ops)), methods)


def default_of(argument: Argument) -> str:
    if isinstance(argument, Choice):
        return json.dumps(next(iter(argument.constants.names)))
    return "False" if isinstance(argument, Flag) else "None"


def annotation(argument: Argument) -> str:
    if isinstance(argument, Choice):
        return f"Literal{json.dumps(list(argument.constants.names))}"
    if isinstance(argument, Flag | Real):
        return "bool" if isinstance(argument, Flag) else "float"
    kind = "Tensor" if isinstance(argument, Tensor) else "int"
    return kind if is_required(argument) else f"{kind} | None"


def stub(op: Op) -> str:
    listed = "".join(f"    {a.name}: {annotation(a)},\n" for a in op.all_arguments)
    return f"def {op.name}(\n{listed}    /,\n) -> None: ...\n"


def stubs(ops: Sequence[Op]) -> str:
    imports = "from typing import Literal\n\nfrom jitney._types import Tensor\n\n"
    return imports + "".join(map(stub, ops))


def is_mutated(argument: Argument) -> bool:
    return isinstance(argument, Tensor) and (
        argument.written or argument.access is Access.ADDRESSES
    )


def schema_type(argument: Argument, aliases: Iterator[str]) -> str:
    if isinstance(argument, Choice | Flag):
        return "str" if isinstance(argument, Choice) else "bool"
    if isinstance(argument, Real):
        return "float"
    kind = "SymInt" if isinstance(argument, Integer) else "Tensor"
    alias = f"({next(aliases)}!)" if is_mutated(argument) else ""
    return kind + alias + "?" * (not is_required(argument))


def schema(op: Op) -> str:
    """PyTorch allows defaults only after the last argument that has none."""
    aliases = iter(string.ascii_lowercase)
    last_required = max(i for i, argument in enumerate(op.all_arguments) if is_required(argument))
    return ", ".join(
        f"{schema_type(a, aliases)} {a.name}" + f"={default_of(a)}" * (i > last_required)
        for i, a in enumerate(op.all_arguments)
    )


def table(ops: Sequence[Op]) -> str:
    entries = "".join(f"    {op.name!r}: {schema(op)!r},\n" for op in ops)
    return f"""\
# ruff: noqa: E501
# fmt: off
# Each op's arguments, as in PyTorch's schema.
ARGUMENTS = {{
{entries}}}
"""
