"""The ops' public Python functions."""

import textwrap
from collections.abc import Sequence

from tools.opgen.description import (
    Argument,
    Choice,
    Function,
    Integer,
    Op,
    either,
    explain,
    is_required,
)
from tools.opgen.python_package import annotation, default_of

MODULE = '''\
"""The ops' functions. docs/reference/ops.md explains them.

They run on the current stream of their tensors' framework, and can be captured in a graph. An input
whose strides a kernel cannot take is copied; such an output raises ValueError.
"""

from typing import Literal

from jitney import _native
from jitney._types import Tensor


'''

INDENT = " " * 4


def parameters(op: Op, function: Function) -> tuple[list[Argument], list[Argument]]:
    """Those that may be given by position, and the keywords, of which the required come first."""
    left = {argument.name: argument for argument in op.all_arguments}
    for name in *function.without.split(), *function.passes:
        del left[name]
    left |= {argument.name: argument for argument in function.own}
    positional = [left.pop(name) for name in function.positional.split()]
    return positional, sorted(left.values(), key=lambda argument: has_default(function, argument))


def has_default(function: Function, argument: Argument) -> bool:
    return not (is_required(argument) or argument.name in function.no_default.split())


def declaration(function: Function, argument: Argument) -> str:
    if not has_default(function, argument):
        return f"{argument.name}: {annotation(argument)}"
    if isinstance(argument, Integer) and isinstance(argument.default, int):
        return f"{argument.name}: int = {argument.default}"
    return f"{argument.name}: {annotation(argument)} = {default_of(argument)}"


def entry(argument: Argument) -> list[str]:
    """Its lines in the docstring."""
    names = argument.constants.names if isinstance(argument, Choice) else {}
    text = "; ".join(filter(None, [either([f"'{name}'" for name in names]), explain(argument)]))
    return textwrap.wrap(
        f"{argument.name}: {text}", 96, initial_indent=INDENT, subsequent_indent=2 * INDENT
    )


def passed(function: Function, argument: Argument) -> str:
    name = argument.name
    value = default_of(argument) if name in function.without.split() else function.passes.get(name)
    return f"{name}," if value is None else f"{value},  # {name}"


def indented(lines: Sequence[str]) -> str:
    return textwrap.indent("\n".join(lines), INDENT)


def definition(op: Op, function: Function) -> str:
    positional, keywords = parameters(op, function)
    signature = [f"{declaration(function, a)}," for a in [*positional, *keywords]]
    if keywords:
        signature.insert(len(positional), "*,")
    entries = [line for argument in [*positional, *keywords] for line in entry(argument)]
    details = [*op.details.splitlines(), ""] if op.details and function is op.python[0] else []
    body = [f'"""{function.doc or op.summary}', "", *details, "Args:", *entries, '"""']
    if function.guard:
        condition, statement = function.guard
        body += [f"if {condition}:", INDENT + statement]
    body += [f"_native.{op.name}(", indented([passed(function, a) for a in op.all_arguments]), ")"]
    return f"def {function.name}(\n{indented(signature)}\n) -> None:\n{indented(body)}\n"


def module(ops: Sequence[Op]) -> str:
    return MODULE + "\n\n".join(definition(op, function) for op in ops for function in op.python)
