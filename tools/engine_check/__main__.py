"""Runs a whole vLLM or SGLang on a model with random weights, with the plugin off and on.

    python -m tools.engine_check vllm

It needs a GPU, and the engine and jitney installed. It exits 1 if any check fails.
"""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from jitney.engines import ENGINES, plugin_for
from tools.engine_check import outputs, steps
from tools.engine_check.models import MODELS


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.engine_check", description=__doc__)
    add = parser.add_argument
    add("engine", choices=ENGINES)
    add("--only", choices=["outputs", "steps"], help="compare outputs, or time steps; default both")
    add("--logs", type=Path, help="keep each engine's log and results in this folder")

    add = parser.add_argument_group("outputs").add_argument
    add("--case", choices=outputs.CASES, action="append", help="default all")
    add("--jobs", type=int, default=4, help="engines at a time; default %(default)s")

    add = parser.add_argument_group("steps").add_argument
    add("--model", choices=MODELS, default="GLM-5.2")
    add("--layers", type=int, default=18, help="0 is the model's full depth; default %(default)s")
    add("--context", type=int, default=12288, help="tokens in a request; default %(default)s")
    add("--batch", type=int, default=64, help="the largest; 16 and 1 follow; default %(default)s")
    add("--without", action="append", default=[], metavar="HOOK", help="also time jitney less this")
    add("--profile", type=int, metavar="BATCH", help="list its kernels, which slows later steps")
    given = parser.parse_args()
    hooks = [hook.name for hook in plugin_for(given.engine).hooks]
    if unknown := {name for names in given.without for name in names.split(",")} - set(hooks):
        parser.error(f"--without: expected any of {', '.join(hooks)}, got {', '.join(unknown)}")
    return given


def main() -> bool:
    given = arguments()
    with contextlib.ExitStack() as stack:
        folder = (given.logs or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        passed = True
        if given.only != "steps":
            passed &= outputs.compare(given.engine, given.case or outputs.CASES, given.jobs, folder)
        if given.only != "outputs":
            passed &= steps.compare(given, folder)
        return passed


sys.exit(0 if main() else 1)
