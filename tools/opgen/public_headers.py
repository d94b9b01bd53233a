"""include/jitney/ops.h and ops.hpp."""

import textwrap
from collections.abc import Sequence

from tools.opgen.description import Argument, Choice, Constants, Flag, Op, Real, Tensor, explain

C_HEADER = """\
/* The built-in ops. docs/reference/ops.md explains them, and the comments here give the details.
 *
 * Each function checks its arguments and enqueues its work on `stream`, which must be of the GPU
 * that holds the tensors. Its first use with a set of parameters loads or compiles a kernel. All
 * are thread-safe and may run during stream capture. The tensor structs are read only during the
 * call; the memory that they describe must stay valid until the work has run.
 *
 * Tensors are on the GPU unless their comment says otherwise, and optional ones may be NULL.
 * An "index" tensor is int32 or int64.
 *
 * The stores let the next kernel start early, so one that follows a store by programmatic dependent
 * launch must wait before it reads the cache. No other op does. */
#ifndef JITNEY_OPS_H
#define JITNEY_OPS_H

#include <jitney/core.h>

{}
#endif /* JITNEY_OPS_H */
"""

CPP_HEADER = """\
// The built-in ops, for C++. ops.h has the details. These fill in `struct_size`, so a call names
// only the fields that it needs: `store_index_k(runtime, {{.key = key, ...}}, stream)`.
#pragma once

#include <jitney/ops.h>
#include <jitney/runtime.hpp>

JITNEY_BEGIN_NAMESPACE

{}
JITNEY_END_NAMESPACE
"""


def comment(text: str, indent: str = "") -> str:
    lines = textwrap.wrap(text, 93 - len(indent))
    return f"{indent}/* " + f"\n{indent} * ".join(lines) + " */\n" if lines else ""


def commented(lines: Sequence[tuple[str, str]]) -> str:
    """Each comment stands beside its line if all of them fit there, and else above it."""
    width = max(len(code) for code, _ in lines)
    if all(width + len(text) <= 91 for _, text in lines):
        return "".join(f"  {code:{width}} {comment(text)}".rstrip() + "\n" for code, text in lines)
    return "".join(f"{comment(text, '  ')}  {code}\n" for code, text in lines)


def c_enum(constants: Constants) -> str:
    last = len(constants.names) - 1
    lines = [
        (f"JITNEY_{constants.prefix}_{name.upper()} = {value}{',' * (value < last)}", doc)
        for value, (name, doc) in enumerate(constants.names.items())
    ]
    return f"{comment(constants.doc)}enum {{\n{commented(lines)}}};\n"


def c_field(argument: Argument) -> tuple[str, str]:
    text = explain(argument)
    if isinstance(argument, Tensor):
        return f"const jitney_tensor* {argument.name};", text
    if isinstance(argument, Real):
        return f"double {argument.name};", text
    if isinstance(argument, Choice):
        text = "; ".join(filter(None, [f"JITNEY_{argument.constants.prefix}_*", text]))
    elif isinstance(argument, Flag):
        text = f"non-zero: {text}"
    return f"int{argument.bits}_t {argument.name};", text


def description(op: Op) -> str:
    if not op.details:
        return comment(op.summary)
    lines = [f" * {line}".rstrip() for line in ["", *op.details.splitlines()]]
    return "\n".join([f"/* {op.summary}", *lines]) + " */\n"


def c_declaration(op: Op) -> str:
    fields = commented([("size_t struct_size;", ""), *map(c_field, op.all_arguments)])
    return f"""\
typedef struct jitney_{op.name}_args {{
{fields}}} jitney_{op.name}_args;

{description(op)}JITNEY_API jitney_status jitney_{op.name}(
    jitney_runtime* runtime, const jitney_{op.name}_args* args, jitney_stream stream);
"""


def c_header(ops: Sequence[Op]) -> str:
    chosen = [a.constants for op in ops for a in op.all_arguments if isinstance(a, Choice)]
    constants = {c.prefix: c for c in [*chosen, *(c for op in ops for c in op.constants)]}
    return C_HEADER.format("\n".join([*map(c_enum, constants.values()), *map(c_declaration, ops)]))


def cpp_function(op: Op) -> str:
    return f"""\
inline void {op.name}(
    const Runtime& runtime, const jitney_{op.name}_args& args, jitney_stream stream) {{
  const auto sized = detail::with_size(args);
  check(jitney_{op.name}(runtime.get(), &sized, stream));
}}
"""


def cpp_header(ops: Sequence[Op]) -> str:
    return CPP_HEADER.format("\n".join(map(cpp_function, ops)))
