"""Two processes on one GPU share a host pool. Run as a program, this is one of them."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import devices
import jitney


def serve(pool, folder, rank, manner, emulated):
    import torch

    from kv_cache import emulation
    from kv_cache.engine import LINEAR, Engine

    def shared(size):
        return torch.from_file(pool, shared=True, size=size, dtype=torch.uint8)

    if emulated:
        emulation.emulate(pytest.MonkeyPatch())
    options = {"host_memory": shared, "rank": rank, "ranks": 2, "timeout": 4}
    engine = Engine(jitney.SparseKVCache(LINEAR, max_requests=3, max_length=150, **options))
    Path(folder, f"ready{rank}").touch()
    while not Path(folder, f"ready{1 - rank}").exists():
        time.sleep(0.01)

    engine.admit(135 - (manner == "disagrees"))
    for step in range(10):
        if manner == "dies" and step == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.2 * (manner == "late"))
        engine.step()
        engine.churn()  # which reuses host rows that the other rank may still have to read


@pytest.fixture
def errors_of(device, tmp_path):
    pytest.importorskip("torch")
    with open(os.memfd_create("pool")) as pool:

        def start(rank, manner):
            path, emulated = f"/proc/self/fd/{pool.fileno()}", isinstance(device, devices.Emulator)
            arguments = path, str(tmp_path), rank, manner, emulated
            command = [sys.executable, "-c", f"import {__name__} as m; m.serve{arguments}"]
            variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
            pipes = {"stderr": subprocess.PIPE, "text": True, "pass_fds": [pool.fileno()]}
            return subprocess.Popen(command, env=variables, **pipes)

        def run(*manners):
            ranks = [start(*each) for each in enumerate(manners)]
            try:
                errors = [rank.communicate(timeout=120)[1] for rank in ranks]
            finally:
                for rank in ranks:
                    rank.kill()
            return [rank.returncode and error for rank, error in zip(ranks, errors, strict=True)]

        yield run


@pytest.mark.parametrize("manners", [("late", "prompt"), ("prompt", "late")])
def test_a_late_rank_changes_no_row(errors_of, manners):
    assert errors_of(*manners) == [0, 0]


def test_ranks_that_make_other_calls_are_told(errors_of):
    assert all(
        "kv_meet met" in error.splitlines()[-1] for error in errors_of("prompt", "disagrees")
    )


def test_a_rank_that_was_killed_is_a_fault(errors_of):
    assert "timeout" in errors_of("dies", "prompt")[1].splitlines()[-1]
