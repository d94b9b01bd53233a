"""Writes the glue of the built-in ops from their descriptions: python3 -m tools.opgen

Its output is committed, so that building jitney needs no Python.
"""

import importlib
from pathlib import Path

from tools.opgen import library, public_headers, python_functions, python_package
from tools.opgen.description import Op

ROOT = Path(__file__).parents[2]

WRITERS = {
    "include/jitney/ops.h": public_headers.c_header,
    "include/jitney/ops.hpp": public_headers.cpp_header,
    "kernels/host/ops.hpp": library.args_header,
    "runtime/capi/ops.cpp": library.exports,
    "runtime/python/binding/ops.cpp": python_package.binding,
    "runtime/python/jitney/_native_ops.pyi": python_package.stubs,
    "runtime/python/jitney/_ops/functions.py": python_functions.module,
    "runtime/python/jitney/_ops/table.py": python_package.table,
}

NOTICE = "Generated from kernels/<op>/description.py by `python3 -m tools.opgen`."


def banner(path: str) -> str:
    return f"# {NOTICE}\n" if ".py" in path else f"/* {NOTICE} */\n/* clang-format off */\n"


def described_ops() -> list[Op]:
    folders = [path.parent.name for path in ROOT.glob("kernels/*/description.py")]
    ops = [importlib.import_module(f"kernels.{folder}.description").OP for folder in folders]
    return sorted(ops, key=lambda op: (op.number, op.name))


def generate() -> dict[Path, str]:
    ops = described_ops()
    return {ROOT / path: banner(path) + writer(ops) for path, writer in WRITERS.items()}


if __name__ == "__main__":
    for file, text in generate().items():
        if not file.exists() or file.read_text() != text:  # an untouched file is not rebuilt
            file.write_text(text)
