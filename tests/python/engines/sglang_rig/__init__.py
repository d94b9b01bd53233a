"""Runs SGLang's real KV pools, allocator and HiSparse coordinator, with no server around them.

    python -m sglang_rig cuda|cpu SCENARIO...

prints a report as JSON. The plugin starts as in SGLang's scheduler, if JITNEY_ENGINES says so.
"""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

needs_sglang = pytest.mark.skipif(
    not (importlib.util.find_spec("sglang") and importlib.util.find_spec("torch")),
    reason="needs SGLang and PyTorch",
)


def python(*arguments, folders=(), **variables):
    """Runs Python with the given folders, this package and the tests' helpers first on its path."""
    path = [*folders, *Path(__file__).parents[1:3], os.environ.get("PYTHONPATH")]
    variables["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, path)))
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "JITNEY_ENGINES": "", **variables}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def run(scenarios, device, **settings):
    """Each scenario's report, from one new process."""
    result = python("-m", __name__, device, *scenarios, **settings)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])
