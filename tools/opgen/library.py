"""The library's side: each op's checked arguments, and the export that reads them."""

from collections.abc import Sequence

from tools.opgen.description import Argument, Choice, Flag, Integer, Op, Real, Tensor

ARGS_HEADER = """\
// Each op's arguments as its enqueue() gets them: with dtypes, devices and choices checked, and
// defaults filled in. Shapes and strides are left for the op to check.
#pragma once

#include "kernels/host/argument_reader.hpp"
#include "kernels/host/catalog.hpp"

namespace jitney::core {{

class Runtime;

{}
}}  // namespace jitney::core
"""

EXPORTS = """\
#include "kernels/host/ops.hpp"

#include <jitney/ops.h>

#include "kernels/kv_cache/ops.hpp"
#include "kernels/stage/stage.hpp"
#include "runtime/capi/handles.hpp"

using namespace jitney;
using namespace jitney::core;

std::span<const Op* const> jitney::core::builtin_ops() {{
  static constexpr std::array kOps{{
{}      &kStageOp,
      &kKvBegin, &kKvLocate, &kKvLoad, &kKvEnd, &kKvMove, &kKvRead, &kKvWrite, &kKvResize,
      &kKvSettle, &kKvMeet}};
  return kOps;
}}

{}"""

DTYPES = {
    "uint8": "kUInt8",
    "uint64": "kUInt64",
    "int16": "kInt16",
    "int32": "kInt32",
    "int64": "kInt64",
    "e4m3": "kFloat8E4M3FN",
    "fp16": "kFloat16",
    "bf16": "kBFloat16",
    "fp32": "kFloat32",
}


def element_type(tensor: Tensor) -> str:
    known = tensor.dtypes in DTYPES and "int" in tensor.dtypes
    return "const " * (not tensor.written) + (f"{tensor.dtypes}_t" if known else "void")


def member_type(argument: Argument) -> str:
    if isinstance(argument, Tensor):
        return f"{'Optional' * argument.optional}TensorOf<{element_type(argument)}>"
    if isinstance(argument, Real):
        return "double"
    return "bool" if isinstance(argument, Flag) else f"int{argument.bits}_t"


def reading(argument: Argument) -> str:
    name, given = f'"{argument.name}"', f"given.{argument.name}"
    match argument:
        case Tensor():
            dtypes = ", ".join(DTYPES[dtype] for dtype in argument.dtypes.split())
            reader = f"{'optional' if argument.optional else 'tensor'}<{element_type(argument)}>"
            return f"read.{reader}({name}, {given}, {{{dtypes}}}{', kAnyDevice' * argument.pinned})"
        case Choice():
            names = ", ".join(f'"{choice}"' for choice in argument.constants.names)
            return f"checked_choice({name}, {given}, {{{names}}})"
        case Integer(default=int(default)) if default != 0:
            return f"{given} != 0 ? {given} : {default}"
    return f"{given} != 0" if isinstance(argument, Flag) else given


def declaration(op: Op) -> str:
    members = "".join(f"  {member_type(a)} {a.name};\n" for a in op.all_arguments)
    return f"""\
struct {op.type_name}Args {{
{members}  int gpu;
}};

extern const Op k{op.type_name};
void enqueue(Runtime& runtime, const {op.type_name}Args& args, jitney_stream stream);
"""


def export(op: Op) -> str:
    members = "".join(f"        .{a.name} = {reading(a)},\n" for a in op.all_arguments)
    return f"""\
jitney_status jitney_{op.name}(
    jitney_runtime* runtime, const jitney_{op.name}_args* args, jitney_stream stream) {{
  return guarded("{op.name}", [&] {{
    Runtime& owner = unwrap(runtime);
    const auto given = read_struct<{op.first_struct_size}>(args, "args");
    ArgumentReader read;
    const {op.type_name}Args checked{{
{members}        .gpu = read.gpu()}};
    enqueue(owner, checked, stream);
  }});
}}
"""


def args_header(ops: Sequence[Op]) -> str:
    return ARGS_HEADER.format("\n".join(map(declaration, ops)))


def exports(ops: Sequence[Op]) -> str:
    listed = "".join(f"      &k{op.type_name},\n" for op in ops)
    return EXPORTS.format(listed, "\n".join(map(export, ops)))
