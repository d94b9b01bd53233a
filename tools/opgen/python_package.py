"""Python's side: the binding, its type stubs, and the table for docstrings and PyTorch."""

import itertools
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
    either,
    explain,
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
    fields = [f".{a.name} = {reading(a)}" for a in op.arguments]
    # PyTorch drops trailing arguments that equal their defaults.
    fields += [f".{a.name} = args.left() > 0 ? {reading(a)} : {zero(a)}" for a in op.added]
    tensors = sum(isinstance(a, Tensor) for a in op.all_arguments)
    listed = ",".join(f"\n      {field}" for field in fields)
    return f"""\
Object {op.name}(Arguments& args) {{
  OpCall<{tensors}> call(args);
  return call.run(jitney_{op.name}, {{{listed}}});
}}
"""


def zero(argument: Argument) -> str:
    return "nullptr" if isinstance(argument, Tensor) else "0"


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
    parameters = [f"{a.name}: {annotation(a)}" for a in op.arguments]
    parameters += [f"{a.name}: {annotation(a)} = {default_of(a)}" for a in op.added]
    listed = "".join(f"    {parameter},\n" for parameter in [*parameters, "/"])
    return f"def {op.name}(\n{listed}) -> None: ...\n"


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


def python_doc(argument: Argument) -> str:
    names = list(argument.constants.names) if isinstance(argument, Choice) else []
    return "; ".join(filter(None, [either([f"'{name}'" for name in names]), explain(argument)]))


def table_rows(op: Op) -> Iterator[str]:
    aliases = iter(string.ascii_lowercase)
    defaults = itertools.chain([""] * len(op.arguments), (f"={default_of(a)}" for a in op.added))
    for argument, default in zip(op.all_arguments, defaults, strict=True):
        schema = f"{schema_type(argument, aliases)} {argument.name}{default}"
        row = schema, is_mutated(argument), python_doc(argument)
        yield f"        {argument.name!r}: {row},\n"


def table(ops: Sequence[Op]) -> str:
    entries = "".join(f"    {op.name!r}: {{\n{''.join(table_rows(op))}    }},\n" for op in ops)
    return f"""\
# ruff: noqa: E501
# fmt: off
# For each argument: its part of PyTorch's schema, whether the op mutates it, and what it is.
ARGUMENTS: dict[str, dict[str, tuple[str, bool, str]]] = {{
{entries}}}
"""
